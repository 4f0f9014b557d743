//! Injects one fault at each write, sync and spawn of a request's life, and of the recovery from a
//! crash.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::thread;

use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::Review;
use airlock_tests::Signal;

use super::clients::{Agent, Observations, Owner};
use super::invariants::recover_and_check;
use super::rig::{Rig, Snapshot};
use super::tracer::{Fault, Kind, Point, Tracer};

/// How often a run is tried. It can differ from the recorded run and miss its fault, for example
/// when one thread wakes another.
pub const TRIES: usize = 10;

#[derive(Clone, Copy, Debug)]
enum Story {
    /// A request is created, approved, run and verified.
    Reviewed,
    /// A request is approved by two reviewers, one after the other, and then run and verified.
    TwoPeople,
    /// A batch of two steps is created and approved, and each step is run and verified in its turn.
    Batch,
    /// A file is written without a review.
    Local,
    /// A file is written by a command in the sandbox.
    Sandboxed,
    /// The daemon starts after a crash that interrupted a reviewed and a local action, and verifies
    /// the reviewed one.
    Recovery,
}

struct Sweep {
    rig: Rig,
    story: Story,
    start: (Snapshot, Observations),
}

impl Sweep {
    fn new(story: Story) -> Self {
        let rig = match story {
            Story::Sandboxed => Rig::new().with_sandbox(),
            Story::TwoPeople => Rig::new().with_two_reviewers(),
            _ => Rig::new(),
        };
        Self {
            start: (rig.snapshot(), Observations::default()),
            rig,
            story,
        }
    }

    fn after_a_crash() -> Self {
        let Self { mut rig, start, .. } = Self::new(Story::Local);
        let crash = |rig: &mut Rig, observed: &Mutex<Observations>, at: Option<&Point>| {
            rig.restore(&start.0);
            rig.prepare_traceable();
            rig.daemon().signal(Signal::CONT);
            assert!(rig.becomes_ready());
            let mut agent = Agent::connect(&rig.gate, observed);
            let mut owner = Owner::log_in(&rig.gate, observed);
            let id = agent.ask_to_mark("hangs").unwrap();
            owner.approve(id).unwrap();
            while !rig.effect_counts().contains_key("hangs") {
                owner.queue();
            }
            let points = trace(
                Tracer::new(rig.daemon()),
                at.map(|at| (at, Fault::Kill)),
                move || agent.write_file("file").is_some(),
            );
            rig.kill();
            points
        };
        let points = crash(&mut rig, &Mutex::default(), None);
        let effect = points.iter().rposition(|point| !point.in_store).unwrap();
        let observed = Mutex::default();
        let struck = crash(&mut rig, &observed, Some(&points[effect + 1]));
        assert_eq!(
            (struck.len(), rig.effect_counts().len()),
            (1, 2),
            "the crash did not catch both after their effects"
        );
        Self {
            start: (rig.snapshot(), observed.into_inner().unwrap()),
            rig,
            story: Story::Recovery,
        }
    }

    /// Plays the story from its start and checks the invariants. Returns the result of [`trace`].
    fn play(&mut self, fault: Option<(&Point, Fault)>) -> Vec<Point> {
        self.rig.restore(&self.start.0);
        self.rig.prepare_traceable();
        let rig = &self.rig;
        let observed = &Mutex::new(self.start.1.clone());
        let mut tracer = Tracer::new(rig.daemon());
        let connect = || {
            rig.daemon().signal(Signal::CONT);
            assert!(rig.becomes_ready());
            Agent::connect(&rig.gate, observed)
        };
        let points = match self.story {
            Story::Reviewed | Story::TwoPeople => {
                let mut agent = connect();
                let log_in = |&name| Owner::log_in_as(name, &rig.gate, observed);
                let mut reviewers: Vec<Owner> = rig.reviewers.iter().map(log_in).collect();
                let mut story = move || {
                    let id = agent.ask_to_mark("mark")?;
                    for reviewer in &mut reviewers {
                        reviewer.approve(id)?;
                    }
                    let verdict = reviewers[0].await_attempt(id)?.request.verification;
                    Some((agent.state(id)?, verdict))
                };
                trace(tracer, fault, move || {
                    story() == Some((State::Executed, Some(Verdict::Confirmed)))
                })
            }
            Story::Batch => {
                let mut agent = connect();
                let mut owner = Owner::log_in(&rig.gate, observed);
                trace(tracer, fault, move || {
                    let steps = agent
                        .ask_to_mark_all(&["first", "second"], false)
                        .and_then(|ids| owner.execute_together(&ids));
                    let is_confirmed = |step: &Review| {
                        step.request.state == State::Executed
                            && step.request.verification == Some(Verdict::Confirmed)
                    };
                    steps.is_some_and(|steps| steps.iter().all(is_confirmed))
                })
            }
            Story::Local => {
                let mut agent = connect();
                trace(tracer, fault, move || {
                    agent.write_file("file") == Some(State::Executed)
                })
            }
            Story::Sandboxed => {
                let mut agent = connect();
                trace(tracer, fault, move || {
                    agent.write_file_in_sandbox() == Some(State::Executed)
                })
            }
            Story::Recovery => {
                tracer.stop_at_start();
                let ends = [
                    r#"action="test.mark" state=closed"#,
                    "a verdict could not be stored",
                ];
                trace(tracer, fault, move || {
                    rig.daemon().first_said(&ends) == Some(ends[0])
                })
            }
        };
        let log = self.rig.kill();
        assert!(points.is_empty() || !log.contains("panicked"), "{log}");
        recover_and_check(&mut self.rig, observed);
        points
    }

    fn run(mut self, fault: Fault) {
        let mut points = self.play(None);
        check_points(self.story, &points);
        points.retain(|point| fault == Fault::Kill || point.kind != Kind::Spawn);
        for point in &points {
            let _reporter = PointReporter(point);
            let struck = (0..TRIES).any(|_| !self.play(Some((point, fault))).is_empty());
            assert!(struck, "the fault never struck");
        }
        let count = |kind| points.iter().filter(|point| point.kind == kind).count();
        let [writes, syncs, spawns] = [Kind::Write, Kind::Sync, Kind::Spawn].map(count);
        println!(
            "{:?}, {fault:?}: {writes} writes, {syncs} syncs, {spawns} spawns",
            self.story
        );
    }
}

/// Runs `clients`, which returns whether all went well. Returns the point that the fault struck, or
/// all points if there is no fault.
pub fn trace(
    tracer: Tracer<'_>,
    fault: Option<(&Point, Fault)>,
    clients: impl FnOnce() -> bool + Send,
) -> Vec<Point> {
    let daemon = tracer.daemon;
    let story_end = tracer.story_end();
    let (go, begun) = channel();
    thread::scope(|scope| {
        let clients = scope.spawn(move || {
            let went_well = begun.recv().is_ok() && clients();
            // If the clients failed, the fault struck, and the tracer learns that from strace.
            if went_well || fault.is_none() {
                story_end.announce();
            }
            assert!(
                went_well || fault.is_some(),
                "the story fails with no fault"
            );
        });
        let begin = move || go.send(()).unwrap();
        let points = match fault {
            None => tracer.list_points(begin),
            Some((point, fault)) => {
                Vec::from_iter(tracer.inject(point, fault, begin).then(|| point.clone()))
            }
        };
        if points.is_empty() {
            // The fault may have struck a call that no disk can fail, such as the waking of a
            // thread.
            daemon.signal(Signal::KILL);
        }
        clients.join().unwrap();
        points
    })
}

/// Checks that there are points to sweep, and that a receipt is synced before its effect begins. A
/// kill alone can't show the latter.
fn check_points(story: Story, points: &[Point]) {
    let count = |kind| points.iter().filter(|point| point.kind == kind).count();
    let (commits, spawns) = match story {
        Story::Reviewed => (4, 2),
        // The last vote shares its commit with the receipt.
        Story::TwoPeople => (5, 2),
        // The request and the decision, then each step's receipt, outcome and verdict.
        Story::Batch => (8, 4),
        Story::Local => (2, 0),
        Story::Sandboxed | Story::Recovery => (2, 1),
    };
    assert!(
        count(Kind::Write) > commits
            && count(Kind::Sync) >= commits
            && count(Kind::Spawn) == spawns,
        "{points:#?}"
    );
    if !matches!(story, Story::Recovery) {
        let syncs = points
            .iter()
            .filter(|point| point.in_store && point.kind == Kind::Sync);
        assert_eq!(syncs.count(), commits, "a commit takes one sync");
        let effect = points
            .iter()
            .position(|point| !point.in_store)
            .expect("an effect");
        assert_eq!(
            points[..effect].last().map(|point| point.kind),
            Some(Kind::Sync),
            "an effect before the sync"
        );
    }
}

/// Prints the fault's point if a check fails.
pub struct PointReporter<'a>(pub &'a Point);

impl Drop for PointReporter<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("with the fault at {:?}", self.0);
        }
    }
}

macro_rules! sweeps {
    ($($story:ident: $sweep:expr;)+) => {$(
        mod $story {
            use super::*;

            #[test]
            #[ignore = "needs strace and bubblewrap"]
            fn survives_a_kill_at_every_point() {
                $sweep.run(Fault::Kill);
            }

            #[test]
            #[ignore = "needs strace and bubblewrap"]
            fn survives_a_full_disk_at_every_write() {
                $sweep.run(Fault::Error("ENOSPC"));
            }

            #[test]
            #[ignore = "needs strace and bubblewrap"]
            fn survives_an_io_error_at_every_write() {
                $sweep.run(Fault::Error("EIO"));
            }
        }
    )+};
}

sweeps! {
    a_reviewed_request: Sweep::new(Story::Reviewed);
    a_two_person_request: Sweep::new(Story::TwoPeople);
    a_batch: Sweep::new(Story::Batch);
    a_local_action: Sweep::new(Story::Local);
    a_sandboxed_command: Sweep::new(Story::Sandboxed);
    recovery: Sweep::after_a_crash();
}
