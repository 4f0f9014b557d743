//! A gate with three reviewers who are logged in, and the steps that they take.

use std::fs;
use std::sync::LazyLock;

use airlock_proto::batch::Step;
use airlock_proto::ledger::Entry;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Bound, Phase, Rejection, RejectionCode, Summary, View};
use serde_json::{Value, json};

use crate::auth::{Entrance, Reviewer};
use crate::gate::{AskedBatch, BatchIntake, Gate};
use crate::home;
use crate::model::{Finding, Outcome};
use crate::store::Permit;
use crate::tests::fixture::{ADD, InProcess, Scratch, collaborator, session};

pub const EVERYONE: &str = "[roles.team]\nmembers = ['owner', 'dana', 'erin']\n";

pub fn rule(effect: &str, keys: &str) -> String {
    format!("[[rules]]\nagent = 'default'\neffect = '{effect}'\naction = '{ADD}'\n{keys}\n")
}

pub fn approvals_of(count: usize) -> String {
    EVERYONE.to_owned() + &rule("review", &format!("approvals = {count}"))
}

/// What all tests start from, since hashing a passphrase is slow on purpose.
struct Template {
    key: Vec<u8>,
    database: Vec<u8>,
    reviewers: [Reviewer; 3],
}

static TEMPLATE: LazyLock<Template> = LazyLock::new(|| {
    let scratch = Scratch::new();
    let mut daemon = InProcess::open(&scratch);
    let console = Entrance::Socket(View::Console);
    let owner = daemon.log_in(&console).unwrap();
    let [dana, erin] = ["dana", "erin"].map(|name| {
        daemon.add_reviewer(&owner, name);
        daemon.log_in_as(name, &console).unwrap()
    });
    drop(daemon);
    Template {
        key: fs::read(scratch.home.signing_key()).unwrap(),
        database: fs::read(scratch.home.database()).unwrap(),
        reviewers: [owner, dana, erin],
    }
});

pub fn owner() -> &'static Reviewer {
    &TEMPLATE.reviewers[0]
}

pub fn dana() -> &'static Reviewer {
    &TEMPLATE.reviewers[1]
}

pub fn erin() -> &'static Reviewer {
    &TEMPLATE.reviewers[2]
}

pub type Decided = Result<Option<Permit>, Rejection>;

#[track_caller]
pub fn assert_rejected<T>(result: Result<T, Rejection>, code: RejectionCode, words: &str) {
    let rejection = result.err().expect("it was not rejected");
    assert_eq!(rejection.code, code, "{}", rejection.message);
    assert!(rejection.message.contains(words), "{}", rejection.message);
}

#[track_caller]
pub fn assert_runs(decided: Decided) {
    assert!(decided.unwrap().is_some(), "there is no permit");
}

#[track_caller]
pub fn assert_waits(decided: Decided) {
    assert!(decided.unwrap().is_none(), "there is a permit");
}

pub struct Team {
    pub daemon: InProcess,
    pub scratch: Scratch,
}

impl Team {
    pub fn with(tables: &str) -> Self {
        let scratch = Scratch::without_store();
        for (path, content) in [
            (scratch.home.signing_key(), &TEMPLATE.key),
            (scratch.home.database(), &TEMPLATE.database),
        ] {
            home::create_dir(path.parent().unwrap(), 0o700).unwrap();
            home::write_file(&path, content, 0o600).unwrap();
        }
        scratch.configure(tables);
        Self {
            daemon: InProcess::open(&scratch),
            scratch,
        }
    }

    pub fn gate(&mut self) -> &mut Gate {
        &mut self.daemon.core.gate
    }

    pub fn reload(&mut self, tables: &str) {
        self.scratch.configure(tables);
        self.daemon.core.gate.reload(self.scratch.settings());
    }

    /// From now on, no entry of this kind can be stored, because an index on it can't be computed.
    pub fn fail_to_store(&self, kind: &str) {
        let index = format!("CREATE INDEX fails ON ledger (json(kind)) WHERE kind = '{kind}'");
        self.scratch.edit_database(&index);
    }

    pub fn ask(&mut self, user: &str) -> RequestId {
        self.daemon.create(ADD, collaborator(user)).0.id
    }

    /// Each step depends on the one before it.
    pub fn ask_batch<const N: usize>(&mut self, users: [&str; N]) -> [RequestId; N] {
        let fields = |object: Value| object.as_object().unwrap().clone();
        let steps = users.map(|user| Step {
            action: ADD.to_owned(),
            arguments: fields(collaborator(user)),
            source: None,
        });
        let options = fields(json!({"reason": "The team has grown."}));
        let mut asked = AskedBatch::new((1, 1), steps.into(), options).unwrap();
        match self.gate().create_batch(&session(), &mut asked).unwrap() {
            BatchIntake::Taken { id, .. } => std::array::from_fn(|index| id.step(index + 1)),
            BatchIntake::Prepare(_) => panic!("it wants a probe"),
        }
    }

    pub fn open(&mut self, by: &Reviewer, id: RequestId) -> Bound {
        self.gate().open_review(by, id).unwrap().bound().unwrap()
    }

    /// Opens the review, and reads it to its end.
    pub fn read(&mut self, by: &Reviewer, id: RequestId) -> Bound {
        let review = self.gate().open_review(by, id).unwrap();
        self.gate().ready(by, &[review.shown().unwrap()]).unwrap();
        review.bound().unwrap()
    }

    pub fn approve(&mut self, by: &Reviewer, ids: &[RequestId]) -> Decided {
        let read: Vec<Bound> = ids.iter().map(|id| self.read(by, *id)).collect();
        self.gate().approve(by, &read, None)
    }

    pub fn retry(&mut self, by: &Reviewer, id: RequestId, checked: bool) -> Decided {
        let binding = self.read(by, id).binding;
        self.gate().retry(by, id, binding, None, checked, None)
    }

    pub fn deny(&mut self, by: &Reviewer, id: RequestId, note: &str) -> Result<(), Rejection> {
        let opened = self.open(by, id);
        self.gate().deny(by, &[opened], Some(note.to_owned()))
    }

    /// Makes a request whose one attempt ended like this.
    pub fn attempted(&mut self, user: &str, outcome: Outcome) -> RequestId {
        let id = self.ask(user);
        assert_runs(self.approve(owner(), &[id]));
        self.gate().finish(id, outcome);
        id
    }

    pub fn start_next(&mut self) -> Option<RequestId> {
        self.gate().start_next().map(|permit| permit.request())
    }

    /// Stores the first verdict on the attempt that has just ended.
    pub fn verify(&mut self, id: RequestId, finding: Finding) {
        let job = self.gate().first_verify_job(id).unwrap();
        self.gate().store_verdict(job.subject, finding).unwrap();
    }

    pub fn phase(&mut self, id: RequestId) -> Phase {
        self.gate().phase(id)
    }

    /// The request as the store has it.
    pub fn stored(&mut self, id: RequestId) -> Summary {
        self.gate().review(owner(), id).unwrap().request
    }

    /// The request as this reviewer's queue shows it.
    pub fn listed(&mut self, by: &Reviewer, id: RequestId) -> Summary {
        let queue = self.gate().queue(by);
        queue.into_iter().find(|request| request.id == id).unwrap()
    }

    /// One detail of each ledger entry of this kind, oldest first.
    pub fn logged(&mut self, kind: &str, detail: &str) -> Vec<Value> {
        let entries = self.entries(kind).into_iter();
        entries
            .map(|mut entry| entry.details.remove(detail).unwrap_or_default())
            .collect()
    }

    pub fn entries(&mut self, kind: &str) -> Vec<Entry> {
        let mut entries = self.gate().log(None, 1000).unwrap();
        entries.retain(|entry| entry.kind == kind);
        entries
    }
}
