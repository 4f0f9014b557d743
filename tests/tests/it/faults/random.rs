//! Kills the daemon at seeded random moments, while several agents and reviewers are at work.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::thread;

use airlock_proto::ledger::{Entry, Source};
use airlock_tests::{DEADLINE, Signal};

use super::clients::{Agent, Notes, Owner};
use super::invariants::recover_and_check;
use super::rig::Rig;
use crate::chance::{seed, setting};

/// The home is reset after this many kills, because each check reads the whole ledger.
const KILLS_TO_A_HOME: u64 = 4;
const WORKERS: usize = 4;
/// The kill comes after a random number of steps, up to this many.
const STEPS: u64 = 24;

fn dice(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

#[test]
fn kills_under_load_break_no_invariant() {
    let kills = setting("AIRLOCK_KILLS", 12);
    let seed = seed();
    let mut rig = Rig::new();
    let mut notes = Mutex::<Notes>::default();
    let empty = rig.snapshot();
    let mut effects = 0;
    let mut interrupted = 0;
    for kill in 1..=kills {
        rig.serve();
        work_until_killed(&rig, &notes, (seed, kill));
        let log = rig.kill();
        assert!(!log.contains("panicked"), "{log}");
        recover_and_check(&mut rig, &notes);
        if kill % KILLS_TO_A_HOME == 0 || kill == kills {
            effects += rig.traces().len();
            let recovered = |entry: &&Entry| entry.source == Some(Source::Recovery);
            interrupted += rig.gate.ledger().iter().filter(recovered).count();
            println!(
                "seed {seed}: {kill} kills, {effects} effects, {interrupted} runs interrupted"
            );
            rig.restore(&empty);
            notes = Mutex::default();
        }
    }
    assert!(effects > 0, "nothing ran");
}

fn work_until_killed(rig: &Rig, notes: &Mutex<Notes>, round: (u64, u64)) {
    let connect = |_| {
        (
            Agent::connect(&rig.gate, notes),
            Owner::log_in(&rig.gate, notes),
        )
    };
    let workers: Vec<_> = (0..WORKERS).map(connect).collect();
    let (step, steps) = channel();
    thread::scope(|scope| {
        for (worker, (mut agent, mut owner)) in workers.into_iter().enumerate() {
            let step = step.clone();
            scope.spawn(move || {
                (0..).try_for_each(|n| {
                    let name = format!("{}-{worker}-{n}", round.1);
                    one_request(
                        &mut agent,
                        &mut owner,
                        &name,
                        dice((round, worker, n)),
                        || _ = step.send(()),
                    )
                })
            });
        }
        let reached = (0..=dice(round) % STEPS).try_for_each(|_| steps.recv_timeout(DEADLINE));
        rig.daemon().signal(Signal::KILL);
        reached.expect("the work to go on until the kill");
    });
}

fn one_request(
    agent: &mut Agent<'_>,
    owner: &mut Owner<'_>,
    name: &str,
    dice: u64,
    step: impl Fn(),
) -> Option<()> {
    if dice % 8 < 3 {
        agent.write_file(name)?;
    } else {
        let id = agent.ask_to_mark(&format!(
            "{}-{name}",
            if dice % 8 == 3 { "fails" } else { "works" }
        ))?;
        step();
        match dice / 8 % 8 {
            0 => owner.deny(id)?,
            1 => _ = agent.cancel(id)?,
            _ => {
                owner.approve(id)?;
                step();
                owner.await_attempt(id)?;
            }
        }
    }
    step();
    Some(())
}
