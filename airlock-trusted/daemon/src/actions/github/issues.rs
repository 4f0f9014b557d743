//! The actions that open, change and comment on issues.

use airlock_proto::request::Verdict;
use airlock_proto::text::{excerpt, time};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::reader::{Checked, Likeness, Reader, Unsure, may_be_rewritten, same_names, same_text};
use super::{ApiCall, Endpoint, NameKind, Operation, User, action, destructive, repo_param};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

pub(super) const PUBLISHES_TEXT: &str =
    "Publishes this text under your name, and notifies anyone it mentions.";

pub(super) fn actions() -> Vec<Action> {
    let number = || Param::required("number", NameKind::Number, "Of the issue or pull request");
    let replacing = |name, kind: NameKind| {
        Param::optional(
            name,
            ParamKind::Replacement(Box::new(kind.into())),
            "Replaces them all; [] removes all",
        )
    };
    vec![
        action::<Create>(
            "create_issue",
            "Open a GitHub issue.",
            vec![
                repo_param(),
                Param::required("title", ParamKind::Text, ""),
                Param::optional("body", ParamKind::Text, ""),
                Param::optional("labels", ParamKind::list(NameKind::Label), ""),
            ],
        ),
        action::<Comment>(
            "comment",
            "Comment on a GitHub issue or pull request.",
            vec![
                repo_param(),
                number(),
                Param::required("body", ParamKind::Text, ""),
            ],
        ),
        destructive(action::<Update>(
            "update_issue",
            "Close, reopen, retitle, label or assign a GitHub issue or pull request.",
            vec![
                repo_param(),
                number(),
                Param::optional("state", ParamKind::choice(&["open", "closed"]), ""),
                Param::optional("title", ParamKind::Text, ""),
                replacing("labels", NameKind::Label),
                replacing("assignees", NameKind::Login),
            ],
        )),
    ]
}

fn issues(repo: &str) -> Endpoint {
    Endpoint::repo(repo).join("issues")
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct NewIssue {
    number: u64,
    title: String,
    body: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
    pull_request: Option<IgnoredAny>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct Create {
    repo: String,
    title: String,
    body: Option<String>,
    labels: Option<Vec<String>>,
}

impl Create {
    fn has_all_labels(&self, issue: &NewIssue) -> bool {
        let found: Vec<String> = issue
            .labels
            .iter()
            .map(|label| label.name.to_lowercase())
            .collect();
        self.labels
            .iter()
            .flatten()
            .all(|wanted| found.contains(&wanted.to_lowercase()))
    }

    fn likeness(&self, issue: &NewIssue) -> Likeness {
        let same_title = same_text(Some(&self.title), Some(&issue.title));
        let same_body = same_text(self.body.as_deref(), issue.body.as_deref());
        let was_edited = issue.updated_at.is_some_and(|at| at > issue.created_at);
        match (same_title, same_body) {
            (true, true) => Likeness::Same,
            _ if same_title || was_edited || may_be_rewritten(&self.title) => Likeness::Doubtful,
            _ => Likeness::Other,
        }
    }
}

impl Operation for Create {
    fn call(&self) -> ApiCall {
        ApiCall::send(
            "POST",
            issues(&self.repo),
            json!({"title": self.title, "body": self.body, "labels": self.labels}),
        )
    }

    fn summary(&self) -> String {
        format!("Open an issue in {}: {}", self.repo, excerpt(&self.title))
    }

    fn page(&self) -> String {
        "/issues".to_owned()
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES_TEXT]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let since = github.since();
        let mut new: Vec<NewIssue> = github.all(
            &issues(&self.repo)
                .query("state", "all")
                .query("since", time(since)),
        )?;
        new.retain(|issue| issue.pull_request.is_none() && issue.created_at >= since);
        let compared = new
            .iter()
            .map(|issue| (issue.number, self.likeness(issue), issue.user.as_ref()));
        let finding = github.judge_posted(compared.collect())?.with_reference();
        // GitHub drops the labels of a login that may not set them. The issue exists, but not as it was asked for.
        let created = new
            .iter()
            .filter(|issue| finding.found == Some(issue.number));
        for issue in created {
            if !self.has_all_labels(issue) {
                return Ok(Finding {
                    verdict: Verdict::Unknown,
                    ..finding
                });
            }
        }
        Ok(finding)
    }
}

#[derive(Deserialize)]
struct Comment {
    repo: String,
    number: u64,
    body: String,
}

#[derive(Deserialize)]
struct NewComment {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
}

impl Comment {
    fn comments(&self) -> Endpoint {
        issues(&self.repo).join(self.number).join("comments")
    }

    fn likeness(&self, comment: &NewComment) -> Likeness {
        let was_edited = comment.updated_at.is_some_and(|at| at > comment.created_at);
        match same_text(Some(&self.body), comment.body.as_deref()) {
            true => Likeness::Same,
            false if was_edited || may_be_rewritten(&self.body) => Likeness::Doubtful,
            false => Likeness::Other,
        }
    }
}

impl Operation for Comment {
    fn call(&self) -> ApiCall {
        ApiCall::send("POST", self.comments(), json!({"body": self.body}))
    }

    fn summary(&self) -> String {
        format!(
            "Comment on {}#{}: {}",
            self.repo,
            self.number,
            excerpt(&self.body)
        )
    }

    fn page(&self) -> String {
        format!("/issues/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES_TEXT]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let since = github.since();
        let comments: Vec<NewComment> = github.all(&self.comments().query("since", time(since)))?;
        let new = comments
            .iter()
            .filter(|comment| comment.created_at >= since);
        github.judge_posted(
            new.map(|comment| (comment.id, self.likeness(comment), comment.user.as_ref()))
                .collect(),
        )
    }
}

#[derive(Deserialize)]
struct Update {
    repo: String,
    number: u64,
    state: Option<String>,
    title: Option<String>,
    labels: Option<Vec<String>>,
    assignees: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Issue {
    state: String,
    title: String,
    #[serde(default)]
    labels: Vec<Label>,
    assignees: Option<Vec<User>>,
}

impl Update {
    fn changes(&self) -> Vec<String> {
        let replace = |what: &str, names: &Vec<String>| match names.as_slice() {
            [] => format!("remove all {what}"),
            names => format!("set {what} to {}", excerpt(&names.join(", "))),
        };
        let mut changes = Vec::new();
        match self.state.as_deref() {
            Some("open") => changes.push("reopen it".to_owned()),
            Some(_) => changes.push("close it".to_owned()),
            None => {}
        }
        if let Some(title) = &self.title {
            changes.push(format!("retitle it {}", excerpt(title)));
        }
        if let Some(labels) = &self.labels {
            changes.push(replace("labels", labels));
        }
        if let Some(assignees) = &self.assignees {
            changes.push(replace("assignees", assignees));
        }
        changes
    }
}

impl Operation for Update {
    fn call(&self) -> ApiCall {
        let body = json!({"state": self.state, "title": self.title, "labels": self.labels, "assignees": self.assignees});
        ApiCall::send("PATCH", issues(&self.repo).join(self.number), body)
    }

    fn summary(&self) -> String {
        format!(
            "Change {}#{}: {}",
            self.repo,
            self.number,
            self.changes().join("; ")
        )
    }

    fn page(&self) -> String {
        format!("/issues/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if self.labels.is_some() {
            warnings.push("Every label that it has now will be replaced.");
        }
        if self.assignees.is_some() {
            warnings.push("Everyone assigned now will be replaced.");
        }
        warnings
    }

    fn problem(&self) -> Option<&'static str> {
        self.changes()
            .is_empty()
            .then_some("nothing would change: give `state`, `title`, `labels` or `assignees`")
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let Some(issue) = github.get::<Issue>(issues(&self.repo).join(self.number))? else {
            return Ok(Verdict::Contradicted.into());
        };
        let other_title = self
            .title
            .as_deref()
            .filter(|title| !same_text(Some(title), Some(&issue.title)));
        if other_title.is_some_and(may_be_rewritten) {
            return Err(Unsure);
        }
        let labels = issue.labels.iter().map(|label| &*label.name);
        let assignees = issue.assignees.iter().flatten().map(|user| &*user.login);
        let state_matches = self.state.as_ref().is_none_or(|sent| *sent == issue.state);
        let labels_match = self
            .labels
            .as_ref()
            .is_none_or(|sent| same_names(sent, labels));
        let assignees_match = self
            .assignees
            .as_ref()
            .is_none_or(|sent| same_names(sent, assignees));
        Ok(Finding::confirmed_if(
            other_title.is_none() && state_matches && labels_match && assignees_match,
        ))
    }
}
