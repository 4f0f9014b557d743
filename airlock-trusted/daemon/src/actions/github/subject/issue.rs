//! Reads an issue, and compares it with what a request would make of it.

use airlock_proto::reviewer::{Edit, Issue, IssueState, Name, Passage, SubjectFacts, Target};
use serde::Deserialize;

use super::{Account, MAX_NAMES, Named, login, names};

/// What a request would change. A comment changes none of this.
#[derive(Default, PartialEq)]
pub struct IssueChange {
    pub title: Option<String>,
    pub body: Option<String>,
    pub labels: Option<NamesChange>,
    pub assignees: Option<NamesChange>,
}

#[derive(PartialEq)]
pub enum NamesChange {
    Replace(Vec<String>),
    Remove(String),
}

#[derive(Deserialize)]
pub(super) struct Reply {
    title: Name,
    body: Option<Passage>,
    user: Option<Account>,
    state: IssueState,
    #[serde(default)]
    labels: Vec<Named>,
    assignees: Option<Vec<Account>>,
    pull_request: Option<AsPull>,
}

#[derive(Deserialize)]
struct AsPull {
    merged_at: Option<Name>,
}

pub(super) fn facts(issue: Reply, change: &IssueChange) -> SubjectFacts {
    let labels = names(issue.labels);
    let assignees = issue.assignees.into_iter().flatten().take(MAX_NAMES);
    let assignees: Vec<Name> = assignees.map(|account| account.login).collect();

    let mut warnings = Vec::new();
    if let Some(NamesChange::Remove(label)) = &change.labels
        && !labels.iter().any(|name| is_same(name, label))
    {
        warnings.push("It does not have that label now.".to_owned());
    }
    let text_edit = |field: &str, old: Passage, new: &Option<String>| {
        Some(Edit::Text {
            field: field.to_owned(),
            old,
            new: new.clone()?,
        })
    };
    let edits = [
        text_edit("title", issue.title.as_str().into(), &change.title),
        text_edit("body", issue.body.unwrap_or_default(), &change.body),
        list_edit("labels", &labels, change.labels.as_ref()),
        list_edit("assignees", &assignees, change.assignees.as_ref()),
    ];
    let state = match &issue.pull_request {
        Some(AsPull { merged_at: Some(_) }) => IssueState::Merged,
        _ => issue.state,
    };
    SubjectFacts {
        target: Target::Issue(Issue {
            is_pull_request: issue.pull_request.is_some(),
            title: issue.title,
            author: login(issue.user),
            state,
            labels,
        }),
        warnings,
        edits: edits.into_iter().flatten().collect(),
    }
}

fn list_edit(field: &str, old: &[Name], change: Option<&NamesChange>) -> Option<Edit> {
    let change = change?;
    let (kept, removed) = old.iter().cloned().partition(|name| match change {
        NamesChange::Replace(new) => new.iter().any(|sent| is_same(name, sent)),
        NamesChange::Remove(sent) => !is_same(name, sent),
    });
    let added = match change {
        NamesChange::Replace(new) => new
            .iter()
            .filter(|sent| !old.iter().any(|name| is_same(name, sent)))
            .map(|sent| sent.as_str().into())
            .collect(),
        NamesChange::Remove(_) => Vec::new(),
    };
    Some(Edit::List {
        field: field.to_owned(),
        removed,
        added,
        kept,
    })
}

/// GitHub ignores the case of labels and logins.
fn is_same(name: &Name, sent: &str) -> bool {
    name.as_str().to_lowercase() == sent.to_lowercase()
}
