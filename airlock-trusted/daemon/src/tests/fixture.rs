//! A scratch home, and the daemon's core on clocks that the test moves.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use airlock_proto::cause::Cause;
use airlock_proto::digest::Digest;
use airlock_proto::message::Refusal;
use airlock_proto::passkey::Passkey;
use airlock_proto::reviewer::{AttemptCode, BypassScope, BypassTerms, Rejection};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;
use totp_rs::Totp;

use crate::admin::{self, PassphraseHash};
use crate::auth::{Entrance, Reviewer};
use crate::config::Name;
use crate::gate::{Asked, Created, Gate, Intake, Session};
use crate::home::{self, Home};
use crate::model::Outcome;
use crate::os::Clock;
use crate::policy::Settings;
use crate::server::Core;
use crate::store::{Permit, Store};

pub const ADD: &str = "github.add_collaborator";
pub const ORIGIN: &str = "https://box.example";
const REVIEWER: &str = "owner";
const PASSPHRASE: &str = "correct horse";

pub fn session() -> Session {
    Session {
        agent: "default".into(),
        uid: 0,
        id: "session".to_owned(),
    }
}

pub fn collaborator(user: &str) -> Value {
    json!({"repo": "acme/app", "user": user, "reason": "They joined the team."})
}

/// How an attempt ends when GitHub refuses it.
pub fn refusal(cause: Cause) -> Outcome {
    let mut outcome = Outcome::failed_because(AttemptCode::NonzeroExit, cause);
    outcome.http_status = Some(422);
    outcome
}

/// A passkey for [`ORIGIN`], with this Ed25519 key in DER form.
pub fn passkey(reviewer: &str, public_key: &[u8]) -> Passkey {
    serde_json::from_value(json!({
        "reviewer": reviewer,
        "credential_id": URL_SAFE_NO_PAD.encode([7; 16]),
        "algorithm": "Ed25519",
        "public_key": URL_SAFE_NO_PAD.encode(public_key),
        "origin": ORIGIN,
        "fingerprint": Digest::of_bytes(public_key),
    }))
    .unwrap()
}

/// Terms that let the agent add any collaborator for as long as a bypass can last.
pub fn bypass_for_adding() -> BypassTerms {
    let scope = BypassScope::Stated {
        agent: "default".to_owned(),
        action: ADD.to_owned(),
        args: Vec::new(),
    };
    BypassTerms {
        scope,
        seconds: 600,
        uses: 10,
    }
}

/// A home with one reviewer, and the agent `default` with a workspace.
pub struct Scratch {
    pub home: Home,
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self::without_store();
        let name = Name::try_from(REVIEWER.to_owned()).unwrap();
        let hash = PassphraseHash::new(PASSPHRASE).unwrap();
        admin::init(&scratch.home, name, hash, None).unwrap();
        scratch
    }

    pub fn without_store() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("workspace")).unwrap();
        let home = Home::new(folder.path().canonicalize().unwrap().join("home"));
        home::create_dir(home.root(), 0o700).unwrap();
        let scratch = Self { home, folder };
        scratch.configure("");
        scratch
    }

    /// Writes the configuration, with these tables after the agent's.
    pub fn configure(&self, tables: &str) {
        let workspace = self.folder.path().join("workspace");
        let text = format!(
            "[agents.default]\nworkspace = '{}'\nactions = ['{ADD}', 'fs.read_file', 'screen.*', 'clipboard.read']\n{tables}",
            workspace.display()
        );
        home::write_file(&self.home.config(), text.as_bytes(), 0o600).unwrap();
    }

    pub fn settings(&self) -> Arc<Settings> {
        Arc::new(Settings::load(&self.home).unwrap())
    }

    /// Runs SQL as another program would.
    pub fn edit_database(&self, sql: &str) {
        let db = rusqlite::Connection::open(self.home.database()).unwrap();
        db.execute_batch(sql).unwrap();
    }

    pub fn store(&self) -> Store {
        Store::open(&self.home, self.home.lock().unwrap()).unwrap()
    }
}

/// The wall clock, the uptime and the name of the boot.
#[derive(Clone)]
struct TestClock(Arc<Mutex<(Timestamp, Duration)>>, &'static str);

impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        self.0.lock().unwrap().0
    }

    fn uptime(&self) -> Duration {
        self.0.lock().unwrap().1
    }

    fn boot(&self) -> &str {
        self.1
    }
}

pub struct InProcess {
    pub core: Core,
    clock: TestClock,
}

impl InProcess {
    pub fn open(scratch: &Scratch) -> Self {
        let start = (Timestamp::now(), Duration::from_secs(1000));
        Self::open_at(scratch, TestClock(Arc::new(Mutex::new(start)), "first"))
    }

    /// Forgets all that was in memory. The clocks go on.
    pub fn restart(self, scratch: &Scratch) -> Self {
        drop(self.core);
        Self::open_at(scratch, self.clock)
    }

    /// Like a restart, after which earlier uptimes mean nothing.
    pub fn reboot(mut self, scratch: &Scratch) -> Self {
        self.clock.1 = "second";
        self.restart(scratch)
    }

    fn open_at(scratch: &Scratch, clock: TestClock) -> Self {
        let gate =
            Gate::open(scratch.store(), scratch.settings(), Box::new(clock.clone())).unwrap();
        Self {
            core: Core::new(gate),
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
        self.move_wall_clock_unnoticed(seconds);
        self.core.catch_up();
    }

    /// Leaves the writes that are due unmade, as a store that fails would.
    pub fn move_wall_clock_unnoticed(&mut self, seconds: i64) {
        self.clock.0.lock().unwrap().0 += SignedDuration::from_secs(seconds);
    }

    pub fn log_in(&mut self, entrance: &Entrance) -> Result<Reviewer, Rejection> {
        self.log_in_as(REVIEWER, entrance)
    }

    /// Adds an account with the same passphrase.
    pub fn add_reviewer(&mut self, by: &Reviewer, name: &str) {
        let hash = PassphraseHash::new(PASSPHRASE).unwrap();
        self.core.add_reviewer(by, name, hash).unwrap();
    }

    pub fn log_in_as(&mut self, name: &str, entrance: &Entrance) -> Result<Reviewer, Rejection> {
        let mut auth = self.core.auth();
        let claim = auth.begin_login(Some(name), entrance)?.check(PASSPHRASE);
        auth.finish_login(claim, entrance)
    }

    pub fn enrol(&mut self, reviewer: &Reviewer) -> Authenticator {
        let enrolment = self.core.begin_enrolment(reviewer, None).unwrap();
        let app = Authenticator(Totp::from_url(&*enrolment.uri).unwrap());
        let code = app.code_at(self.second());
        self.core.finish_enrolment(reviewer, &code).unwrap();
        app
    }

    /// Asks as the agent `default`. There is a permit if nobody has to be asked.
    #[track_caller]
    pub fn create(&mut self, action: &str, arguments: Value) -> (Created, Option<Permit>) {
        self.try_create(action, arguments).unwrap()
    }

    #[track_caller]
    pub fn try_create(
        &mut self,
        action: &str,
        arguments: Value,
    ) -> Result<(Created, Option<Permit>), Refusal> {
        let asked = Asked {
            message: (1, 1),
            action: action.to_owned(),
            sent: arguments.as_object().unwrap().clone(),
            can_wait: true,
        };
        match self.core.gate.create(&session(), &asked, None)? {
            Intake::Taken(created, permit) => Ok((created, permit)),
            Intake::Prepare(_) => panic!("{action} needs a probe"),
        }
    }
}

/// A reviewer's authenticator app.
pub struct Authenticator(Totp);

impl Authenticator {
    pub fn code_at(&self, second: u64) -> String {
        self.0.generate(second).to_string()
    }
}
