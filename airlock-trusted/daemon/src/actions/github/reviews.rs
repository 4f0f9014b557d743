//! The action that reviews a pull request.

use airlock_proto::text::excerpt;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reader::{Checked, Likeness, Reader, same_text};
use super::subject::{PullUse, SubjectProbe};
use super::{
    ApiCall, Endpoint, NameKind, Operation, PUBLISHES_TEXT, PullRef, User, action,
    pull_number_param, repo_param,
};
use crate::actions::{Action, Counterpart, Param, ParamKind};

pub(super) fn actions() -> Vec<Action> {
    let comment = ParamKind::Object(vec![
        Param::required("path", ParamKind::Text, ""),
        Param::required("line", NameKind::Number, ""),
        Param::required("body", ParamKind::Text, ""),
        Param::optional("side", ParamKind::choice(&["left", "right"]), ""),
    ]);
    let events = ParamKind::choice(&["comment", "approve", "request_changes"]);
    vec![
        action::<Submit>(
            "review_pull_request",
            "Review a GitHub pull request.",
            vec![
                repo_param(),
                pull_number_param(),
                Param::required("sha", NameKind::Sha, "The commit reviewed, in full"),
                Param::required("event", events, ""),
                Param::optional("body", ParamKind::Text, "Needed unless approving"),
                Param::optional("comments", ParamKind::list(comment), ""),
            ],
        )
        .with_effect_of(
            "github.comment",
            &[("body", Counterpart::AlsoIn("comments"))],
        ),
    ]
}

#[derive(Deserialize)]
pub(super) struct Review {
    id: u64,
    pub user: Option<User>,
    body: Option<String>,
    state: String,
    commit_id: Option<String>,
    submitted_at: Option<Timestamp>,
}

impl Review {
    pub(super) fn was_submitted_since(&self, since: Timestamp) -> bool {
        self.submitted_at.is_some_and(|at| at >= since)
    }
}

pub(super) fn reviews(pull: &PullRef) -> Endpoint {
    pull.endpoint().join("reviews")
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Event {
    Approve,
    RequestChanges,
    Comment,
}

impl Event {
    fn api_name(self) -> &'static str {
        match self {
            Self::Approve => "APPROVE",
            Self::RequestChanges => "REQUEST_CHANGES",
            Self::Comment => "COMMENT",
        }
    }

    fn resulting_state(self) -> &'static str {
        match self {
            Self::Approve => "APPROVED",
            Self::RequestChanges => "CHANGES_REQUESTED",
            Self::Comment => "COMMENTED",
        }
    }
}

#[derive(Deserialize)]
struct LineComment {
    path: String,
    line: u64,
    body: String,
    side: Option<String>,
}

impl LineComment {
    fn to_api(&self) -> Value {
        let mut comment = json!({"path": self.path, "line": self.line, "body": self.body});
        if let Some(side) = &self.side {
            comment["side"] = side.to_uppercase().into();
        }
        comment
    }
}

#[derive(Deserialize)]
struct Submit {
    #[serde(flatten)]
    pull: PullRef,
    sha: String,
    event: Event,
    body: Option<String>,
    #[serde(default)]
    comments: Vec<LineComment>,
}

impl Submit {
    /// A review doesn't say whether it was edited, so one with other text may still be ours.
    fn likeness(&self, review: &Review) -> Likeness {
        let is_same_state = review.state == self.event.resulting_state();
        if review
            .commit_id
            .as_ref()
            .is_some_and(|commit| *commit != self.sha)
            || !(is_same_state || review.state == "DISMISSED")
        {
            Likeness::Other
        } else if is_same_state && same_text(self.body.as_deref(), review.body.as_deref()) {
            Likeness::Same
        } else {
            Likeness::Doubtful
        }
    }
}

impl Operation for Submit {
    fn call(&self) -> ApiCall {
        let comments: Vec<Value> = self.comments.iter().map(LineComment::to_api).collect();
        let review = json!({
            "commit_id": self.sha, "event": self.event.api_name(), "body": self.body,
            "comments": (!comments.is_empty()).then_some(comments),
        });
        ApiCall::send("POST", reviews(&self.pull), review).returning_id_at("/id")
    }

    fn summary(&self) -> String {
        let verb = match self.event {
            Event::Approve => "Approve",
            Event::RequestChanges => "Request changes to",
            Event::Comment => "Review, without approving,",
        };
        let comments = match self.comments.len() {
            0 => String::new(),
            1 => ", with 1 line comment".to_owned(),
            count => format!(", with {count} line comments"),
        };
        let text = self
            .body
            .as_ref()
            .map(|body| format!(": {}", excerpt(body)))
            .unwrap_or_default();
        format!(
            "{verb} pull request {} at commit {:.12}{comments}{text}",
            self.pull, self.sha
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let sha = self.sha.clone();
        Some(SubjectProbe::Pull(
            self.pull.clone(),
            PullUse::Review { sha },
        ))
    }

    fn page(&self) -> String {
        format!("{}/files", self.pull.page())
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        match self.event {
            Event::Approve => warnings.push(
                "Counts as your approval, and may let it merge at once, even with later commits. Its changes are not shown here: see the link.",
            ),
            Event::RequestChanges => warnings.push("May block the merge until you approve or the review is dismissed."),
            Event::Comment => {}
        }
        if self.body.is_some() || !self.comments.is_empty() {
            warnings.push(PUBLISHES_TEXT);
        }
        warnings
    }

    fn check_limits(&self) -> Result<(), String> {
        if self.event != Event::Approve && self.body.is_none() {
            return Err("GitHub needs a `body` for a review that doesn't approve".to_owned());
        }
        Ok(())
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        if let Some(id) = github.made() {
            return github.judge_made(reviews(&self.pull), id);
        }
        let since = github.since();
        let all: Vec<Review> = github.all(&reviews(&self.pull))?;
        let new = all
            .iter()
            .filter(|review| review.was_submitted_since(since))
            .map(|review| (review.id, self.likeness(review), review.user.as_ref()));
        github.judge_posted(new.collect())
    }
}
