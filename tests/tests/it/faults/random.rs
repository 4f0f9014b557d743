//! Kills the daemon at seeded random moments, while several agents and reviewers are at work.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::thread;

use airlock_proto::ledger::{Entry, Source};
use airlock_tests::{DEADLINE, Signal};

use super::clients::{Agent, Observations, Owner};
use super::invariants::recover_and_check;
use super::rig::Rig;
use crate::chance::{seed, setting};

/// The home is reset after this many kills, because each check reads the whole ledger.
const KILLS_PER_HOME: u64 = 4;
const WORKERS: usize = 4;
/// The kill comes after a random number of steps, up to this many.
const STEPS: u64 = 24;

fn seeded_number(seed: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish()
}

#[test]
fn kills_under_load_break_no_invariant() {
    let kills = setting("AIRLOCK_KILLS", 12);
    let seed = seed();
    let mut rig = Rig::new();
    let mut observed = Mutex::<Observations>::default();
    let empty = rig.snapshot();
    let mut effects = 0;
    let mut interrupted = 0;
    for kill in 1..=kills {
        rig.serve();
        work_until_killed(&rig, &observed, (seed, kill));
        let log = rig.kill();
        assert!(!log.contains("panicked"), "{log}");
        recover_and_check(&mut rig, &observed);
        if kill % KILLS_PER_HOME == 0 || kill == kills {
            effects += rig.effect_counts().len();
            let recovered = |entry: &&Entry| entry.source == Some(Source::Recovery);
            interrupted += rig.gate.ledger().iter().filter(recovered).count();
            println!(
                "seed {seed}: {kill} kills, {effects} effects, {interrupted} runs interrupted"
            );
            rig.restore(&empty);
            observed = Mutex::default();
        }
    }
    assert!(effects > 0, "nothing ran");
}

fn work_until_killed(rig: &Rig, observed: &Mutex<Observations>, round: (u64, u64)) {
    let connect = |_| {
        (
            Agent::connect(&rig.gate, observed),
            Owner::log_in(&rig.gate, observed),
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
                        seeded_number((round, worker, n)),
                        || _ = step.send(()),
                    )
                })
            });
        }
        let reached =
            (0..=seeded_number(round) % STEPS).try_for_each(|_| steps.recv_timeout(DEADLINE));
        rig.daemon().signal(Signal::KILL);
        reached.expect("the work to go on until the kill");
    });
}

/// Plays one request or batch, and calls `step` at each moment after which the kill may come.
///
/// Of eight choices, three write a file, one leaves a mark that fails, three leave one that works, and one is a batch.
fn one_request(
    agent: &mut Agent<'_>,
    owner: &mut Owner<'_>,
    name: &str,
    choice: u64,
    step: impl Fn(),
) -> Option<()> {
    if choice % 8 < 3 {
        agent.write_file(name)?;
    } else if choice % 8 == 7 {
        let middle = if (choice / 8).is_multiple_of(4) {
            "fails"
        } else {
            "works"
        };
        let names = [
            format!("works-{name}-a"),
            format!("{middle}-{name}-b"),
            format!("works-{name}-c"),
        ];
        let independent = (choice / 32).is_multiple_of(2);
        let ids = agent.ask_to_mark_all(&names.each_ref().map(String::as_str), independent)?;
        step();
        owner.execute_together(&ids)?;
    } else {
        let id = agent.ask_to_mark(&format!(
            "{}-{name}",
            if choice % 8 == 3 { "fails" } else { "works" }
        ))?;
        step();
        match choice / 8 % 8 {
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
