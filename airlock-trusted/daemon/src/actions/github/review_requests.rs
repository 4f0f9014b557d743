//! The action that asks people and teams to review a pull request.

use airlock_proto::request::Verdict;
use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde_json::json;

use super::reader::{Checked, Reader, Unsure};
use super::reviews::{Review, reviews};
use super::subject::{PullUse, SubjectProbe};
use super::{
    ApiCall, BOT_SUFFIX, Endpoint, NameKind, Operation, PullRef, User, action, pull_number_param,
    repo_param,
};
use crate::actions::{Action, Param, ParamKind};

pub(super) fn actions() -> Vec<Action> {
    vec![action::<Request>(
        "request_reviewers",
        "Request reviews of a GitHub pull request.",
        vec![
            repo_param(),
            pull_number_param(),
            Param::optional("reviewers", ParamKind::list(NameKind::LoginOrBot), "Logins"),
            Param::optional("teams", ParamKind::list(NameKind::Team), "Slugs"),
        ],
    )]
}

#[derive(Deserialize)]
struct Request {
    #[serde(flatten)]
    pull: PullRef,
    reviewers: Option<Vec<String>>,
    teams: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Requested {
    users: Vec<User>,
    teams: Vec<Team>,
}

#[derive(Deserialize)]
struct Team {
    slug: String,
}

impl Request {
    fn endpoint(&self) -> Endpoint {
        self.pull.endpoint().join("requested_reviewers")
    }
}

impl Operation for Request {
    fn call(&self) -> ApiCall {
        let body = json!({"reviewers": self.reviewers, "team_reviewers": self.teams});
        ApiCall::send("POST", self.endpoint(), body)
    }

    fn summary(&self) -> String {
        let people = self.reviewers.iter().flatten().cloned();
        let teams = self
            .teams
            .iter()
            .flatten()
            .map(|slug| format!("team {slug}"));
        let names: Vec<String> = people.chain(teams).collect();
        format!(
            "Request a review of {} from {}",
            self.pull,
            excerpt(&names.join(", "))
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        Some(SubjectProbe::Pull(self.pull.clone(), PullUse::Other))
    }

    fn page(&self) -> String {
        self.pull.page()
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Notifies each of them in your name, and every member of a team."]
    }

    fn problem(&self) -> Option<&'static str> {
        (self.reviewers.is_none() && self.teams.is_none())
            .then_some("nobody would be asked: give `reviewers` or `teams`")
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let requested: Requested = github.get(self.endpoint())?.ok_or(Unsure)?;
        let mut missing: Vec<&String> = self.reviewers.iter().flatten().collect();
        missing.retain(|login| !requested.users.iter().any(|user| user.is(login)));
        if !missing.is_empty() {
            // Whoever has answered the request is no longer listed.
            let since = github.since();
            let mut answers: Vec<Review> = github.all(&reviews(&self.pull))?;
            answers.retain(|review| review.was_submitted_since(since));
            let authors: Vec<&User> = answers
                .iter()
                .filter_map(|review| review.user.as_ref())
                .collect();
            missing.retain(|login| !authors.iter().any(|author| author.is(login)));
        }
        if missing.iter().any(|login| !login.ends_with(BOT_SUFFIX)) {
            return Ok(github.not_listed());
        }
        let is_listed = |slug: &String| {
            requested
                .teams
                .iter()
                .any(|team| team.slug.eq_ignore_ascii_case(slug))
        };
        if missing.is_empty() && self.teams.iter().flatten().all(is_listed) {
            return Ok(Verdict::Confirmed.into());
        }
        // GitHub may replace a team with some of its members, and shows some apps under another name.
        Ok(github.once_lists_are_current(Verdict::Unknown))
    }
}
