//! Sweeps a request whose runs are too slow for a fault at every page that a commit writes.
//!
//! Of like calls in a row, the first gets the fault. With `AIRLOCK_SCALE` above 1, each of them does.

use std::sync::Mutex;

use airlock_proto::request::{RequestId, State};
use airlock_tests::Signal;

use super::clients::{Observations, Owner};
use super::invariants::recover_and_check;
use super::rig::{Rig, Snapshot};
use super::sweep::{PointReporter, TRIES, trace};
use super::tracer::{Fault, Kind, Point, Tracer};
use crate::chance::setting;

/// The request, its receipt and its outcome.
const COMMITS: usize = 3;

/// A request that a reviewer approves, and what it needs outside the daemon.
pub trait Scenario: Sync {
    /// Undoes what the last run did outside the store.
    fn reset(&self, _rig: &Rig) {}

    /// Waits for what the daemon does by itself after its start.
    fn await_quiet(&self, _rig: &Rig) {}

    /// Gives `None` if the fault kept the request from being made.
    fn ask(&self, rig: &Rig, observed: &Mutex<Observations>) -> Option<RequestId>;

    /// Checks more than the common invariants, once every request has ended.
    fn check(&self, _rig: &mut Rig) {}
}

pub struct ShortSweep<S> {
    rig: Rig,
    scenario: S,
    start: Snapshot,
}

impl<S: Scenario> ShortSweep<S> {
    pub fn new(rig: Rig, scenario: S) -> Self {
        Self {
            start: rig.snapshot(),
            rig,
            scenario,
        }
    }

    /// Lists the calls of a run with no fault, up to the commit of its outcome. What follows that has no fixed order.
    pub fn points(&mut self) -> Vec<Point> {
        let mut points = self.play(None);
        let commits: Vec<usize> = (0..points.len())
            .filter(|index| points[*index].in_store && points[*index].kind == Kind::Sync)
            .collect();
        assert!(commits.len() >= COMMITS, "{points:#?}");
        let spawns = |from: usize, to: usize| {
            let between = &points[commits[from]..commits[to]];
            between
                .iter()
                .filter(|point| point.kind == Kind::Spawn)
                .count()
        };
        assert_eq!(
            (spawns(0, 1), spawns(1, 2)),
            (0, 1),
            "the run starts once, after its receipt is synced"
        );
        points.truncate(commits[COMMITS - 1] + 1);
        points
    }

    pub fn kill_at_each_step(mut self) {
        let points = self.chosen_points();
        // The kernel's cache survives a kill, so the sync of a file changes nothing that one could show.
        let points = points
            .iter()
            .filter(|point| point.in_store || point.kind != Kind::Sync);
        self.strike(points.map(|point| (point, Fault::Kill)));
    }

    pub fn fail_each_write(mut self) {
        let points = self.chosen_points();
        self.strike(points.iter().filter_map(|point| match point.kind {
            Kind::Write => Some((point, Fault::Error("ENOSPC"))),
            Kind::Sync => Some((point, Fault::Error("EIO"))),
            Kind::Spawn => None,
        }));
    }

    fn chosen_points(&mut self) -> Vec<Point> {
        let mut points = self.points();
        if setting("AIRLOCK_SCALE", 1) == 1 {
            points.dedup_by(|next, first| {
                let are_alike = next.kind == first.kind && next.in_store == first.in_store;
                are_alike && (first.in_store || first.kind == Kind::Sync)
            });
        }
        points
    }

    fn strike<'a>(&mut self, faults: impl Iterator<Item = (&'a Point, Fault)>) {
        for (point, fault) in faults {
            let _reporter = PointReporter(point);
            let struck = (1..=TRIES).find(|_| !self.play(Some((point, fault))).is_empty());
            let tries = struck.expect("the fault never struck");
            println!("{fault:?} at {point:?}, in try {tries}");
        }
    }

    fn play(&mut self, fault: Option<(&Point, Fault)>) -> Vec<Point> {
        self.rig.restore(&self.start);
        self.scenario.reset(&self.rig);
        self.rig.prepare_traceable();
        let Self { rig, scenario, .. } = &*self;
        let observed = &Mutex::default();
        rig.daemon().signal(Signal::CONT);
        assert!(rig.becomes_ready());
        let mut owner = Owner::log_in(&rig.gate, observed);
        scenario.await_quiet(rig);
        let mut story = move || {
            let id = scenario.ask(rig, observed)?;
            owner.approve(id)?;
            Some(owner.await_attempt(id)?.request.state)
        };
        let points = trace(Tracer::new(rig.daemon()), fault, move || {
            story() == Some(State::Executed)
        });
        let log = self.rig.kill();
        assert!(points.is_empty() || !log.contains("panicked"), "{log}");
        recover_and_check(&mut self.rig, observed);
        self.scenario.check(&mut self.rig);
        points
    }
}
