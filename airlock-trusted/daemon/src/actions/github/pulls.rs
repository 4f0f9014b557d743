//! The actions that open a pull request and mark a draft as ready.

use airlock_proto::text::excerpt;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::call::encode_ref;
use super::pull_state::pulls;
use super::reader::{Checked, Likeness, Reader, Unsure, same_text};
use super::subject::{PullUse, SubjectProbe};
use super::{
    ApiCall, Endpoint, NameKind, Operation, PUBLISHES_TEXT, Pull, PullRef, action, limits,
    pull_number_param, repo_param,
};
use crate::actions::{Action, Counterpart, Param, ParamKind, Preparation, Registry};
use crate::model::{Finding, Plan, Prepared};

pub(super) fn actions() -> Vec<Action> {
    vec![
        action::<Create>(
            "create_pull_request",
            "Open a GitHub pull request.",
            vec![
                repo_param(),
                Param::required(
                    "head",
                    NameKind::Head,
                    "Branch with the changes, or owner:branch",
                ),
                Param::required("base", NameKind::Branch, "Branch to merge into"),
                Param::required("title", ParamKind::Text, ""),
                Param::optional("body", ParamKind::Text, ""),
                Param::optional("draft", ParamKind::Boolean, "").implying(false),
            ],
        ),
        action::<MarkReady>(
            "mark_ready",
            "Mark a draft GitHub pull request as ready for review.",
            vec![repo_param(), pull_number_param()],
        )
        .with_effect_of(
            "github.create_pull_request",
            &[
                ("draft", Counterpart::False),
                ("head", Counterpart::Unknown),
                ("base", Counterpart::Unknown),
            ],
        ),
    ]
}

#[derive(Deserialize)]
struct Create {
    repo: String,
    head: String,
    base: String,
    title: String,
    body: Option<String>,
    draft: Option<bool>,
}

#[derive(Deserialize)]
struct NewPull {
    number: u64,
    title: String,
    created_at: Timestamp,
}

impl Operation for Create {
    fn call(&self) -> ApiCall {
        let Self {
            repo,
            head,
            base,
            title,
            body,
            draft,
        } = self;
        ApiCall::send(
            "POST",
            pulls(repo),
            json!({"head": head, "base": base, "title": title, "body": body, "draft": draft}),
        )
        .returning_id_at("/number")
    }

    fn summary(&self) -> String {
        let kind = if self.draft == Some(true) {
            "draft pull request"
        } else {
            "pull request"
        };
        format!(
            "Open a {kind} in {}, {} into {}: {}",
            self.repo,
            self.head,
            self.base,
            excerpt(&self.title)
        )
    }

    fn page(&self) -> String {
        format!(
            "/compare/{}...{}",
            encode_ref(&self.base),
            encode_ref(&self.head)
        )
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES_TEXT]
    }

    fn check_limits(&self) -> Result<(), String> {
        if self.head == self.base {
            return Err("`head` and `base` are the same branch; for a branch of a fork, write `head` as owner:branch".to_owned());
        }
        limits::check_length("title", Some(&self.title), limits::TITLE_CHARS)
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        if let Some(number) = github.made() {
            return Ok(github
                .judge_made(pulls(&self.repo), number)?
                .with_reference());
        }
        // GitHub ignores a `head` that doesn't name its owner.
        let owner = self.repo.split('/').next().unwrap_or_default();
        let head = if self.head.contains(':') {
            self.head.clone()
        } else {
            format!("{owner}:{}", self.head)
        };
        let found: Vec<NewPull> = github.all(
            &pulls(&self.repo)
                .query("head", head)
                .query("base", &self.base)
                .query("state", "all"),
        )?;
        let new = found
            .iter()
            .filter(|pull| pull.created_at >= github.since())
            .map(|pull| {
                let is_same = same_text(Some(&self.title), Some(&pull.title));
                let likeness = if is_same {
                    Likeness::Same
                } else {
                    Likeness::Doubtful
                };
                (pull.number, likeness)
            });
        Ok(github.judge_created(new).with_reference())
    }
}

#[derive(Deserialize)]
struct MarkReady {
    #[serde(flatten)]
    pull: PullRef,
}

/// The REST API can't do this. The query is fixed, and the id is passed beside it.
fn mark_ready(node_id: &str) -> ApiCall {
    const MUTATION: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }";
    let body = json!({"query": MUTATION, "variables": {"id": node_id}});
    ApiCall::send("POST", Endpoint::root("graphql"), body)
}

impl Operation for MarkReady {
    /// If nothing was looked up, as in `explain`, the call names a placeholder.
    fn call(&self) -> ApiCall {
        mark_ready("NODE_ID")
    }

    fn preparation(&self) -> Option<Preparation> {
        Some(Preparation::NodeIdOf(self.pull.clone()))
    }

    fn plan(&self, prepared: &Prepared, registry: &Registry) -> Plan {
        match prepared {
            Prepared::PullRequest(id) => mark_ready(id.as_str()).plan(registry),
            _ => self.call().plan(registry),
        }
    }

    fn summary(&self) -> String {
        format!("Mark pull request {} as ready for review", self.pull)
    }

    fn subject(&self) -> Option<SubjectProbe> {
        Some(SubjectProbe::Pull(self.pull.clone(), PullUse::Other))
    }

    fn page(&self) -> String {
        self.pull.page()
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![
            "Its code owners are asked for a review, workflows may start, and it can then be merged.",
        ]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let pull: Pull = github.get(self.pull.endpoint())?.ok_or(Unsure)?;
        Ok(Finding::confirmed_if(!pull.draft.ok_or(Unsure)?))
    }
}
