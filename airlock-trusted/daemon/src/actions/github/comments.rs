//! The actions that comment on an issue and reply to a review's comment.

use airlock_proto::text::{excerpt, time};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::issues::issues;
use super::pull_state::pulls;
use super::reader::{Checked, Likeness, Reader, may_be_rewritten, same_text};
use super::subject::{IssueChange, SubjectProbe};
use super::{
    ApiCall, Endpoint, NameKind, Operation, PUBLISHES_TEXT, User, action, number_param,
    pull_number_param, repo_param,
};
use crate::actions::{Action, Param, ParamKind};

pub(super) fn actions() -> Vec<Action> {
    let body = || Param::required("body", ParamKind::Text, "");
    vec![
        action::<Comment>(
            "comment",
            "Comment on a GitHub issue or pull request.",
            vec![repo_param(), number_param(), body()],
        ),
        action::<Reply>(
            "reply_to_review",
            "Reply to a review comment on a GitHub pull request.",
            vec![
                repo_param(),
                pull_number_param(),
                Param::required(
                    "comment",
                    NameKind::Number,
                    "Id of the thread's first comment",
                ),
                body(),
            ],
        )
        .with_effect_of("github.comment", &[]),
    ]
}

#[derive(Deserialize)]
struct NewComment {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    in_reply_to_id: Option<u64>,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
}

impl NewComment {
    fn likeness(&self, sent: &str) -> Likeness {
        let was_edited = self.updated_at.is_some_and(|at| at > self.created_at);
        match same_text(Some(sent), self.body.as_deref()) {
            true => Likeness::Same,
            false if was_edited || may_be_rewritten(sent) => Likeness::Doubtful,
            false => Likeness::Other,
        }
    }
}

/// Searches a list for a new comment with this text, in the thread that `in_reply_to` starts.
fn search(
    github: &mut Reader<'_>,
    list: Endpoint,
    sent: &str,
    in_reply_to: Option<u64>,
) -> Checked {
    let since = github.since();
    let comments: Vec<NewComment> = github.all(&list.query("since", time(since)))?;
    let new = comments
        .iter()
        .filter(|comment| comment.created_at >= since && comment.in_reply_to_id == in_reply_to)
        .map(|comment| (comment.id, comment.likeness(sent), comment.user.as_ref()));
    github.judge_posted(new.collect())
}

#[derive(Deserialize)]
struct Comment {
    repo: String,
    number: u64,
    body: String,
}

impl Comment {
    fn comments(&self) -> Endpoint {
        issues(&self.repo).join(self.number).join("comments")
    }
}

impl Operation for Comment {
    fn call(&self) -> ApiCall {
        ApiCall::send("POST", self.comments(), json!({"body": self.body})).returning_id_at("/id")
    }

    fn summary(&self) -> String {
        format!(
            "Comment on {}#{}: {}",
            self.repo,
            self.number,
            excerpt(&self.body)
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let issue = issues(&self.repo).join(self.number);
        Some(SubjectProbe::Issue(issue, IssueChange::default()))
    }

    fn page(&self) -> String {
        format!("/issues/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES_TEXT]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let finding = match github.made() {
            Some(id) => github.judge_made(issues(&self.repo).join("comments"), id)?,
            None => search(github, self.comments(), &self.body, None)?,
        };
        Ok(finding.with_reference())
    }
}

#[derive(Deserialize)]
struct Reply {
    repo: String,
    number: u64,
    comment: u64,
    body: String,
}

impl Reply {
    fn comments(&self) -> Endpoint {
        pulls(&self.repo).join(self.number).join("comments")
    }
}

impl Operation for Reply {
    fn call(&self) -> ApiCall {
        let replies = self.comments().join(self.comment).join("replies");
        ApiCall::send("POST", replies, json!({"body": self.body})).returning_id_at("/id")
    }

    fn summary(&self) -> String {
        format!(
            "Reply to review comment {} on {}#{}: {}",
            self.comment,
            self.repo,
            self.number,
            excerpt(&self.body)
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let comment = pulls(&self.repo).join("comments").join(self.comment);
        Some(SubjectProbe::ReviewComment(comment))
    }

    fn page(&self) -> String {
        format!("/pull/{}#discussion_r{}", self.number, self.comment)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES_TEXT]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        match github.made() {
            Some(id) => github.judge_made(pulls(&self.repo).join("comments"), id),
            None => search(github, self.comments(), &self.body, Some(self.comment)),
        }
    }
}
