//! Keeps track of what reviewers were shown, for the ledger's record of an attempt.

use std::collections::HashMap;

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Condition, Subject};

use super::Gate;
use crate::actions::github::SubjectProbe;
use crate::auth::Reviewer;
use crate::model::{Actor, Shown};
use crate::store::Record;

/// The subject that was last sent to each reviewer, by request. None of its text is kept.
#[derive(Default)]
pub(super) struct SentSubjects(HashMap<RequestId, HashMap<String, SentSubject>>);

struct SentSubject {
    digest: Digest,
    warnings: Vec<String>,
}

impl SentSubjects {
    pub fn forget(&mut self, id: RequestId) {
        self.0.remove(&id);
    }
}

impl Gate {
    /// Says how to fetch a request's subject. One that can't be planned has none, since `gh` may then not be
    /// safe to run.
    pub fn subject_probe(&mut self, id: RequestId) -> Option<SubjectProbe> {
        let record = self.load_intact(id).ok()??;
        if record.state().is_final() {
            return None;
        }
        self.current_plan(&record).ok()?;
        let action = self.current_action(&record).ok()?;
        action.subject(self.arguments(&record))
    }

    /// A subject that is sent after the decision had no part in it, and is not noted.
    pub fn note_subject_sent(&mut self, to: &Reviewer, id: RequestId, subject: &Subject) {
        if !self.queue.phase(id).awaits_reviewer() {
            return;
        }
        let by_reviewer = self.sent_subjects.0.entry(id).or_default();
        match subject {
            Subject::Fetched(fetched) => {
                let sent = SentSubject {
                    digest: Digest::of_json(fetched),
                    warnings: fetched.facts.warnings.clone(),
                };
                by_reviewer.insert(to.name().to_owned(), sent);
            }
            Subject::Loading | Subject::Failed(_) => drop(by_reviewer.remove(to.name())),
        }
    }

    /// What the review of this request shows to the one who decides it. Where the arguments are not stored,
    /// this is not either.
    pub(super) fn shown(&self, record: &Record, by: &Actor) -> Shown {
        if !self
            .properties_of(record)
            .is_some_and(|it| it.stores_arguments)
        {
            return Shown::default();
        }
        let facts = record.facts();
        let mut shown = Shown {
            summary: facts.summary.clone(),
            warnings: self.warnings(record),
            ..Shown::default()
        };
        if let Some(earlier) = facts.earlier {
            let repeat = format!("The same was attempted as {earlier}.");
            shown.warnings.insert(0, repeat);
        }
        if let Some(changes) = facts.prepared.changes(&self.registry().place(&facts.agent)) {
            shown.warnings.extend(changes.warnings);
            shown.commits = rows(&changes.commits);
            shown.removed_commits = rows(&changes.removed);
            shown.files = rows(&changes.files);
            shown.diff_digest = Some(Digest::of_bytes(changes.diff.as_bytes()));
        }
        let by_reviewer = self.sent_subjects.0.get(&facts.id);
        if let Some(sent) = by_reviewer.and_then(|sent| sent.get(by.reviewer.as_ref()?)) {
            shown.warnings.extend(sent.warnings.iter().cloned());
            shown.subject_digest = Some(sent.digest);
        }
        shown
    }
}

fn rows(list: &[Condition]) -> Vec<String> {
    list.iter()
        .map(|row| format!("{} {}", row.label, row.text))
        .collect()
}
