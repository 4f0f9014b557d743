//! Turns `gh`'s names for assignees and reviewers into the actions' arguments.

use serde_json::{Value, json};

use crate::shims::gh::Result;
use crate::shims::gh::reads::{self, User};
use crate::shims::gh::repo::Repo;

const COPILOT_ASSIGNEE: &str = "copilot-swe-agent[bot]";
const COPILOT_REVIEWER: &str = "copilot-pull-request-reviewer[bot]";

pub fn assignees(repo: &Repo, names: &[&str]) -> Result<Vec<String>> {
    logins(repo, names, COPILOT_ASSIGNEE)
}

/// Returns the arguments of `github.request_reviewers`, unless there are no names.
pub fn reviewers(repo: &Repo, names: &[&str]) -> Result<Option<Value>> {
    if names.is_empty() {
        return Ok(None);
    }
    let is_team = |name: &&str| name.contains('/') && !name.starts_with("app/");
    let (teams, users): (Vec<&str>, Vec<&str>) = names.iter().copied().partition(is_team);
    let mut slugs = Vec::new();
    for team in teams {
        match team.trim_start_matches('@').split_once('/') {
            Some((owner, slug)) if owner.eq_ignore_ascii_case(&repo.owner) => slugs.push(slug),
            _ => {
                return Err(format!(
                    "The team {team} doesn't belong to {}, so it can't review there.",
                    repo.owner
                )
                .into());
            }
        }
    }
    let users = logins(repo, &users, COPILOT_REVIEWER)?;
    Ok(Some(json!({"reviewers": users, "teams": slugs})))
}

fn logins(repo: &Repo, names: &[&str], copilot: &str) -> Result<Vec<String>> {
    let mut logins = Vec::new();
    for name in names {
        let login = match name.to_ascii_lowercase().as_str() {
            "@me" => own_login(repo)?,
            "@copilot" => copilot.to_owned(),
            other if let Some(app) = other.strip_prefix("app/") => format!("{app}[bot]"),
            other => other.trim_start_matches('@').to_owned(),
        };
        if !logins.contains(&login) {
            logins.push(login);
        }
    }
    Ok(logins)
}

/// This is the owner of the agent's read-only token. The reviewer sees the login itself.
fn own_login(repo: &Repo) -> Result<String> {
    match reads::get::<User>(&repo.host, "user") {
        Ok(user) => Ok(user.login.to_ascii_lowercase()),
        Err(unread) => Err(unread.explain("The login behind @me", "Pass the login itself.")),
    }
}

/// GitHub lists its coding agent under another name than the one that assigns it.
pub fn assignee_login(user: &User) -> String {
    match user.login.as_str() {
        "Copilot" => COPILOT_ASSIGNEE.to_owned(),
        login => login.to_ascii_lowercase(),
    }
}
