//! Reads a workflow run.

use airlock_proto::reviewer::{Name, SubjectFacts, Target, WorkflowRun};
use serde::Deserialize;

use super::{Account, login};

#[derive(Deserialize)]
pub(super) struct Reply {
    path: Option<Name>,
    display_title: Name,
    event: Name,
    head_branch: Option<Name>,
    head_sha: String,
    actor: Option<Account>,
    status: Option<Name>,
    conclusion: Option<Name>,
}

pub(super) fn facts(run: Reply) -> SubjectFacts {
    let mut warnings = Vec::new();
    if run.conclusion.is_none() {
        warnings.push("It has not ended yet, and only a run that has can be repeated.".to_owned());
    }
    SubjectFacts {
        target: Target::WorkflowRun(WorkflowRun {
            workflow: run.path,
            title: run.display_title,
            event: run.event,
            branch: run.head_branch,
            commit: format!("{:.12}", run.head_sha).into(),
            author: login(run.actor),
            result: run.conclusion.or(run.status),
        }),
        warnings,
        edits: Vec::new(),
    }
}
