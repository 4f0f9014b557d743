//! The daemon's gate and store inside the test, on clocks that the test moves. It runs nothing.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use airlock_proto::reviewer::Rejection;
use airlock_trusted::actions::Registry;
use airlock_trusted::gate::{self, Asked, Clock, Created, Entrance, Intake, Reviewer, Session};
use airlock_trusted::home::Home;
use airlock_trusted::store::{Permit, Store};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{Gate, PASSPHRASE, REVIEWER};

pub struct InProcess {
    pub gate: gate::Gate,
    clock: Hands,
}

#[derive(Clone)]
struct Hands(Arc<Mutex<(Timestamp, Duration)>>);

impl Clock for Hands {
    fn now(&self) -> Timestamp {
        self.0.lock().unwrap().0
    }

    fn uptime(&self) -> Duration {
        self.0.lock().unwrap().1
    }
}

impl InProcess {
    /// In a home that is set up and has no daemon.
    pub fn open(scratch: &Gate) -> Self {
        Self::open_at(
            scratch,
            Hands(Arc::new(Mutex::new((
                Timestamp::now(),
                Duration::from_secs(1000),
            )))),
        )
    }

    /// Forgets all that was in memory. The clocks go on.
    pub fn restart(self, scratch: &Gate) -> Self {
        drop(self.gate);
        Self::open_at(scratch, self.clock)
    }

    fn open_at(scratch: &Gate, clock: Hands) -> Self {
        let home = Home::new(scratch.home().canonicalize().unwrap());
        // A child that another test is starting holds a copy of an earlier lock until it has become its program.
        let lock = File::open(home.private().join("daemon.lock")).unwrap();
        lock.lock().and_then(|()| lock.unlock()).unwrap();
        let store = Store::open(&home, home.lock().unwrap()).unwrap();
        Self {
            gate: gate::Gate::open(
                store,
                Registry::load(&home).unwrap(),
                Box::new(clock.clone()),
            )
            .unwrap(),
            clock,
        }
    }

    pub fn second(&self) -> u64 {
        self.clock.now().as_second().unsigned_abs()
    }

    pub fn pass(&mut self, seconds: u32) {
        self.clock.0.lock().unwrap().1 += Duration::from_secs(seconds.into());
        self.move_wall_clock(seconds.into());
    }

    pub fn move_wall_clock(&mut self, seconds: i64) {
        self.clock.0.lock().unwrap().0 += SignedDuration::from_secs(seconds);
        self.gate.catch_up();
    }

    pub fn log_in(&mut self, entrance: &Entrance) -> Result<Reviewer, Rejection> {
        let response = self
            .gate
            .begin_login(Some(REVIEWER), entrance)?
            .answer(PASSPHRASE);
        self.gate.finish_login(response, entrance)
    }

    /// As the agent `default`. There is a permit if nobody has to be asked.
    #[track_caller]
    pub fn create(&mut self, action: &str, arguments: Value) -> (Created, Option<Permit>) {
        let session = Session {
            agent: "default".into(),
            uid: 0,
            id: "session".to_owned(),
        };
        let sent = arguments.as_object().unwrap().clone();
        match self.gate.create(
            &session,
            &Asked {
                message: (1, 1),
                action: action.to_owned(),
                sent,
                can_wait: true,
            },
            None,
        ) {
            Ok(Intake::Taken(created, permit)) => (created, permit),
            Ok(Intake::Prepare(_)) => panic!("{action} needs a probe"),
            Err(refusal) => panic!("{refusal:?}"),
        }
    }
}
