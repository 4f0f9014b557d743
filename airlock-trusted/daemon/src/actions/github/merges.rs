//! The action that merges a pull request, or adds it to the merge queue.

use airlock_proto::cause::Remark;
use airlock_proto::request::Verdict;
use serde::Deserialize;
use serde_json::json;

use super::issues::issues;
use super::reader::{Checked, Reader, Unsure};
use super::subject::{PullUse, SubjectProbe};
use super::{
    ApiCall, NameKind, Operation, Pull, PullRef, action, destructive, pull_number_param, repo_param,
};
use crate::actions::{Action, Counterpart, Param, ParamKind, Preparation, Registry};
use crate::model::{Finding, Plan, Precondition, Prepared};

const ADDED_TO_QUEUE: &str = "added_to_merge_queue";
const REMOVED_FROM_QUEUE: &str = "removed_from_merge_queue";

pub(super) fn actions() -> Vec<Action> {
    let methods = ParamKind::choice(&["merge", "squash", "rebase"]);
    vec![
        destructive(action::<Merge>(
            "merge_pull_request",
            "Merge a GitHub pull request, if its head is still sha.",
            vec![
                repo_param(),
                pull_number_param(),
                Param::required("sha", NameKind::Sha, "The head commit, in full"),
                Param::optional("method", methods, "").implying("merge"),
                Param::optional("title", ParamKind::Text, "Of the commit").added_later(),
                Param::optional("message", ParamKind::Text, "").added_later(),
                Param::optional(
                    "queue",
                    ParamKind::Boolean,
                    "Only add it to the merge queue",
                )
                .implying(false)
                .added_later(),
            ],
        ))
        // The queue chooses the method, so a rule against any method binds it.
        .with_effect_of(
            "github.merge_pull_request",
            &[("method", Counterpart::UnknownIf("queue"))],
        ),
    ]
}

#[derive(Deserialize)]
struct Merge {
    #[serde(flatten)]
    pull: PullRef,
    sha: String,
    method: Option<String>,
    title: Option<String>,
    message: Option<String>,
    #[serde(default)]
    queue: bool,
}

#[derive(Deserialize)]
struct TimelineEvent {
    event: Option<String>,
}

impl Merge {
    /// GitHub accepts the call before it checks its rules, so only the timeline shows that the queue took it.
    fn check_queued(&self, github: &mut Reader<'_>) -> Checked {
        let pull: Pull = github.get(self.pull.endpoint())?.ok_or(Unsure)?;
        if pull.head.sha != self.sha {
            return Ok(Verdict::Contradicted.into());
        }
        if pull.state.as_deref() == Some("closed") {
            // The queue may have merged it a moment ago.
            return Ok(Finding::confirmed_if(self.is_merged(github)?));
        }
        let timeline = issues(&self.pull.repo)
            .join(self.pull.number)
            .join("timeline");
        let Ok(events) = github.all::<TimelineEvent>(&timeline) else {
            return Ok(Finding::from(Verdict::Unknown).with_remark(Remark::OnlyQueued));
        };
        let mut names = events.iter().filter_map(|entry| entry.event.as_deref());
        Ok(
            match names.rfind(|name| [ADDED_TO_QUEUE, REMOVED_FROM_QUEUE].contains(name)) {
                Some(ADDED_TO_QUEUE) => {
                    Finding::from(Verdict::Confirmed).with_remark(Remark::OnlyQueued)
                }
                _ => github.not_listed(),
            },
        )
    }

    fn is_merged(&self, github: &mut Reader<'_>) -> Checked<bool> {
        github.holds(self.pull.endpoint().join("merge"))
    }
}

impl Operation for Merge {
    fn call(&self) -> ApiCall {
        if self.queue {
            let body = json!({"sha": self.sha, "merge_action": "merge_queue"});
            return ApiCall::send("PUT", self.pull.endpoint().join("merge-async"), body);
        }
        let body = json!({
            "sha": self.sha, "merge_method": self.method, "commit_title": self.title, "commit_message": self.message,
        });
        ApiCall::send("PUT", self.pull.endpoint().join("merge"), body)
    }

    /// Unlike the direct call, `merge-async` also merges the pull requests below this one in a stack.
    fn preparation(&self) -> Option<Preparation> {
        self.queue
            .then(|| Preparation::MergesAlone(self.pull.clone()))
    }

    fn plan(&self, _: &Prepared, registry: &Registry) -> Plan {
        let mut plan = self.call().plan(registry);
        if self.queue {
            let probes = self.pull.stack_probes(registry);
            plan.precondition = Some(Precondition::MergesAlone(Box::new(probes)));
        }
        plan
    }

    fn summary(&self) -> String {
        let subject = format!("pull request {} at commit {:.12}", self.pull, self.sha);
        match self.method.as_deref() {
            _ if self.queue => format!("Add {subject} to the merge queue"),
            Some("squash") => format!("Squash and merge {subject}"),
            Some("rebase") => format!("Rebase and merge {subject}"),
            _ => format!("Merge {subject}"),
        }
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let sha = self.sha.clone();
        Some(SubjectProbe::Pull(
            self.pull.clone(),
            PullUse::Merge { sha },
        ))
    }

    fn page(&self) -> String {
        self.pull.page()
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if self.queue {
            warnings.push("This only enqueues it. The queue merges it later, with no further approval, if its checks pass.");
        }
        warnings.push("Publishes its changes to the base branch. See the link for them.");
        if self.title.is_some() || self.message.is_some() {
            warnings.push(
                "The commit's text stays in the history, and can close the issues that it names.",
            );
        }
        warnings
    }

    fn problem(&self) -> Option<&'static str> {
        let has_text = self.title.is_some() || self.message.is_some();
        if self.queue && (has_text || self.method.is_some()) {
            return Some(
                "the merge queue chooses how to merge: with `queue`, leave out `method`, `title` and `message`",
            );
        }
        (has_text && self.method.as_deref() == Some("rebase"))
            .then_some("a rebase makes no commit of its own: leave out `title` and `message`")
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        if self.queue {
            return self.check_queued(github);
        }
        if !self.is_merged(github)? {
            return Ok(Verdict::Contradicted.into());
        }
        // Someone else may have merged it at another commit.
        let pull: Pull = github.get(self.pull.endpoint())?.ok_or(Unsure)?;
        Ok(Finding::confirmed_if(pull.head.sha == self.sha))
    }
}
