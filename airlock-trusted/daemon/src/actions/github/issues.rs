//! The action that opens an issue.

use airlock_proto::request::Verdict;
use airlock_proto::text::{excerpt, time};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::labels::{Label, has_label};
use super::reader::{Checked, Likeness, Reader, may_be_rewritten, same_text};
use super::{
    ApiCall, Endpoint, NameKind, Operation, PUBLISHES_TEXT, User, action, limits, repo_param,
};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

pub(super) fn actions() -> Vec<Action> {
    vec![action::<Create>(
        "create_issue",
        "Open a GitHub issue.",
        vec![
            repo_param(),
            Param::required("title", ParamKind::Text, ""),
            Param::optional("body", ParamKind::Text, ""),
            Param::optional("labels", ParamKind::list(NameKind::Label), ""),
        ],
    )]
}

pub(super) fn issues(repo: &str) -> Endpoint {
    Endpoint::repo(repo).join("issues")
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
    /// GitHub drops the labels of a login that may not set them. The issue then exists, but not as it was asked for.
    fn judge_labels(&self, issue: &NewIssue, made: Finding) -> Finding {
        let mut wanted = self.labels.iter().flatten();
        if wanted.all(|name| has_label(&issue.labels, name)) {
            return made;
        }
        Finding {
            verdict: Verdict::Unknown,
            ..made
        }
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
        .returning_id_at("/number")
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

    fn check_limits(&self) -> Result<(), String> {
        limits::check_length("title", Some(&self.title), limits::TITLE_CHARS)?;
        limits::check_labels("labels", self.labels.as_deref())
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        if let Some(number) = github.made() {
            return Ok(match github.get(issues(&self.repo).join(number))? {
                Some(issue) => self.judge_labels(&issue, Finding::made(number).with_reference()),
                None => github.not_listed(),
            });
        }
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
        let created = new.iter().find(|issue| finding.found == Some(issue.number));
        Ok(created.map_or(finding, |issue| self.judge_labels(issue, finding)))
    }
}
