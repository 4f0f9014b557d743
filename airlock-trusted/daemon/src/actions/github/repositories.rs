//! The actions that create a repository, change its visibility and archive it.

use airlock_proto::request::Verdict;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reader::{Checked, Reader, Unsure};
use super::{
    ApiCall, Endpoint, NameKind, Operation, action, destructive, limits, repo_param, who_am_i,
};
use crate::actions::{Action, Param, ParamKind, Preparation, Registry};
use crate::model::{Finding, Plan, Precondition, Prepared};

pub(super) fn actions() -> Vec<Action> {
    let visibility = || {
        Param::optional(
            "visibility",
            ParamKind::choice(&["private", "internal", "public"]),
            "",
        )
    };
    vec![
        action::<Create>(
            "create_repo",
            "Create a GitHub repository.",
            vec![
                Param::required("repo", NameKind::NewRepo, "owner/name"),
                visibility().defaulting("private"),
                Param::optional("description", ParamKind::Text, ""),
            ],
        ),
        destructive(action::<Update>(
            "update_repo",
            "Change a GitHub repository's visibility, or archive it.",
            vec![
                repo_param(),
                visibility(),
                Param::optional("archived", ParamKind::Boolean, ""),
            ],
        )),
    ]
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
    visibility: String,
    #[serde(default)]
    archived: bool,
    created_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Create {
    repo: String,
    visibility: String,
    description: Option<String>,
}

impl Create {
    fn owner_and_name(&self) -> (&str, &str) {
        self.repo.split_once('/').unwrap_or_default()
    }

    /// `private` is always sent, since GitHub's default is public.
    fn body(&self, visibility: Option<&str>) -> Value {
        let name = self.owner_and_name().1;
        let private = self.visibility != "public";
        json!({"name": name, "private": private, "visibility": visibility, "description": self.description})
    }
}

impl Operation for Create {
    /// This call fails if the owner is not an organisation, so it can't create the repository under the wrong
    /// account.
    fn call(&self) -> ApiCall {
        let endpoint = Endpoint::root("orgs")
            .join(self.owner_and_name().0)
            .join("repos");
        ApiCall::send("POST", endpoint, self.body(Some(&self.visibility)))
    }

    /// A personal account has no internal repositories, so one of those needs no look-up.
    fn preparation(&self) -> Option<Preparation> {
        let owner = self.owner_and_name().0.to_owned();
        (self.visibility != "internal").then_some(Preparation::WhoseAccount(owner))
    }

    /// `user/repos` creates it under whoever is logged in, so that is checked again before it runs.
    fn plan(&self, prepared: &Prepared, registry: &Registry) -> Plan {
        if *prepared != Prepared::OwnAccount {
            return self.call().plan(registry);
        }
        let call = ApiCall::send(
            "POST",
            Endpoint::root("user").join("repos"),
            self.body(None),
        );
        let account = (self.owner_and_name().0.to_owned(), who_am_i(registry));
        Plan {
            precondition: Some(Precondition::LoggedInAs(Box::new(account))),
            ..call.plan(registry)
        }
    }

    fn summary(&self) -> String {
        format!("Create the {} repository {}", self.visibility, self.repo)
    }

    fn page(&self) -> String {
        String::new()
    }

    fn warnings(&self) -> Vec<&'static str> {
        match self.visibility.as_str() {
            "public" => vec!["Everyone will be able to see it, and all that is pushed to it."],
            "internal" => vec!["Everyone in the enterprise will be able to see it."],
            _ => Vec::new(),
        }
    }

    fn check_limits(&self) -> Result<(), String> {
        let description = self.description.as_deref();
        if description.is_some_and(|text| text.trim().contains(char::is_control)) {
            return Err(
                "`description` must be one line, since GitHub takes no control characters in it"
                    .to_owned(),
            );
        }
        limits::check_length("description", description, limits::REPO_DESCRIPTION_CHARS)
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let found: Repository = github.get(Endpoint::repo(&self.repo))?.ok_or(Unsure)?;
        // GitHub redirects an old name to the renamed repository, which is not the one that was asked for.
        if !found.full_name.eq_ignore_ascii_case(&self.repo)
            || found.created_at.ok_or(Unsure)? < github.since()
        {
            return Ok(Verdict::Contradicted.into());
        }
        Ok(Finding::confirmed_if(found.visibility == self.visibility))
    }
}

#[derive(Deserialize)]
struct Update {
    repo: String,
    visibility: Option<String>,
    archived: Option<bool>,
}

impl Operation for Update {
    fn call(&self) -> ApiCall {
        let body = json!({"visibility": self.visibility, "archived": self.archived});
        ApiCall::send("PATCH", Endpoint::repo(&self.repo), body)
    }

    fn summary(&self) -> String {
        let repo = &self.repo;
        match (&self.visibility, self.archived) {
            (Some(visibility), None) => format!("Make {repo} {visibility}"),
            (Some(visibility), Some(true)) => format!("Make {repo} {visibility} and archive it"),
            (Some(visibility), Some(false)) => format!("Make {repo} {visibility} and unarchive it"),
            (None, Some(true)) => format!("Archive {repo}"),
            (None, _) => format!("Unarchive {repo}"),
        }
    }

    fn page(&self) -> String {
        "/settings".to_owned()
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if let Some(visibility) = self.visibility.as_deref() {
            let warning = match visibility {
                "public" => {
                    "Publishes all its code, history and Actions logs. Copies can't be recalled."
                }
                "internal" => "Everyone in the enterprise will be able to read it.",
                _ => {
                    "If it is public now, it loses its stars and watchers, and its forks are detached."
                }
            };
            warnings.push(warning);
        }
        if self.archived == Some(true) {
            warnings.push("Nobody can push, merge or comment while it is archived.");
        }
        warnings
    }

    fn problem(&self) -> Option<&'static str> {
        (self.visibility.is_none() && self.archived.is_none())
            .then_some("nothing would change: give `visibility` or `archived`")
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let found: Repository = github.get(Endpoint::repo(&self.repo))?.ok_or(Unsure)?;
        let is_visible_as_asked = self
            .visibility
            .as_ref()
            .is_none_or(|visibility| *visibility == found.visibility);
        Ok(Finding::confirmed_if(
            is_visible_as_asked
                && self
                    .archived
                    .is_none_or(|archived| archived == found.archived),
        ))
    }
}
