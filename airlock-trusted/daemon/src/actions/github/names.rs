//! Parses GitHub's names as people type or paste them. Each error completes a sentence about a parameter.

use airlock_proto::lenient;
use airlock_proto::text::excerpt;
use serde_json::Value;

use super::{refs, roles};
use crate::actions::param::text;
use crate::config::Host;

pub const BOT_SUFFIX: &str = "[bot]";

#[derive(Clone, Copy, PartialEq)]
pub enum NameKind {
    Repo,
    /// A repository that doesn't exist yet, so its name keeps the letter case that was typed.
    NewRepo,
    Login,
    /// A login, or an app's name followed by `[bot]`.
    LoginOrBot,
    /// A team's slug, without its organisation.
    Team,
    /// One of GitHub's roles in a repository, or `custom:NAME`.
    Role,
    /// The number of an issue or a pull request, or the id of a release, a run or a comment.
    Number,
    Label,
    Branch,
    /// A branch, or `owner:branch` for one in a fork.
    Head,
    Tag,
    /// A branch, a tag or a commit, by its short or its full name.
    Ref,
    Sha,
    /// A commit in the checkout: its full or abbreviated id, `HEAD` or a branch. A stored request has the full id.
    Commit,
    /// A workflow's file name or id.
    Workflow,
    /// `name=value`.
    Input,
}

impl NameKind {
    pub fn read(self, value: &Value, host: &Host) -> Result<Value, String> {
        let typed = || text(value);
        Ok(match self {
            Self::Repo => repo(&typed()?, host)?.to_lowercase().into(),
            Self::NewRepo => repo(&typed()?, host)?.into(),
            Self::Login => login(&typed()?, host)?.into(),
            Self::LoginOrBot => login_or_bot(&typed()?, host)?.into(),
            Self::Team => team(&typed()?)?.into(),
            Self::Role => roles::read(&typed()?)?.into(),
            Self::Number => number(value)?.into(),
            Self::Label => typed()?.trim().into(),
            Self::Branch => refs::branch(&typed()?)?.into(),
            Self::Head => match typed()?.split_once(':') {
                Some((owner, branch)) => {
                    format!("{}:{}", login(owner, host)?, refs::branch(branch)?).into()
                }
                None => refs::branch(&typed()?)?.into(),
            },
            Self::Tag => refs::tag(&typed()?)?.into(),
            Self::Ref => refs::any(&typed()?)?.into(),
            Self::Sha => refs::sha(&typed()?)?.into(),
            Self::Commit => refs::commit(&typed()?)?.into(),
            Self::Workflow => workflow(&typed()?)?.into(),
            Self::Input => input(&typed()?)?.into(),
        })
    }

    pub fn ignores_case(self) -> bool {
        matches!(
            self,
            Self::Repo
                | Self::NewRepo
                | Self::Login
                | Self::LoginOrBot
                | Self::Team
                | Self::Role
                | Self::Label
                | Self::Sha
                | Self::Commit
        )
    }

    /// Other spellings that GitHub may take for the same thing, and that must not slip past a rule.
    pub fn aliases(self, name: &str) -> Vec<String> {
        match self {
            Self::Head => Vec::from_iter(name.split_once(':').map(|(_, branch)| branch.to_owned())),
            Self::LoginOrBot => Vec::from_iter(name.strip_suffix(BOT_SUFFIX).map(str::to_owned)),
            Self::Commit => (4..name.len())
                .filter_map(|digits| Some(name.get(..digits)?.to_owned()))
                .collect(),
            Self::Ref => ["", "refs/heads/", "refs/tags/"]
                .map(|prefix| format!("{prefix}{}", refs::short(name)))
                .into(),
            Self::Input => Vec::from_iter(
                name.split_once('=')
                    .map(|(name, value)| format!("{}={value}", name.to_lowercase())),
            ),
            _ => Vec::new(),
        }
    }

    /// Whether this is a sort of value that an earlier release refused. An allow rule has to be written for it.
    pub fn is_added_later(self, name: &str) -> bool {
        match self {
            Self::Role => roles::is_custom(name),
            // Assigning an app can set it to work.
            Self::LoginOrBot => name.ends_with(BOT_SUFFIX),
            _ => false,
        }
    }

    /// Whether a rule can't tell what this value stands for.
    pub fn is_opaque(self, name: &str) -> bool {
        self == Self::Commit && refs::sha(name).is_err()
            || self == Self::Role && roles::is_custom(name)
            || self == Self::Workflow && name.bytes().all(|byte| byte.is_ascii_digit())
    }
}

fn number(value: &Value) -> Result<i64, String> {
    // A link that fits the request has become a number by now. This one is not repeated, since it may hold a token.
    if value.as_str().is_some_and(|typed| typed.contains('/')) {
        return Err(
            "must be a whole number such as 7, or a link to that very thing in `repo`".to_owned(),
        );
    }
    let digits = value
        .as_str()
        .and_then(|typed| typed.trim().strip_prefix('#'))
        .map(Value::from);
    lenient::integer(digits.as_ref().unwrap_or(value), &(1..=999_999_999_999_999))
}

fn workflow(typed: &str) -> Result<&str, String> {
    let name = typed.trim_ascii();
    let name = name.strip_prefix(".github/workflows/").unwrap_or(name);
    if name.len() <= 255 && !["", ".", ".."].contains(&name) && !name.contains(char::is_control) {
        return Ok(name);
    }
    Err(format!(
        "must be a workflow's file name, such as ci.yml, not {}",
        excerpt(typed)
    ))
}

fn input(typed: &str) -> Result<String, String> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match typed.split_once('=') {
        Some((name, value)) if is_name(name.trim()) => Ok(format!("{}={value}", name.trim())),
        _ => Err(format!("must be name=value, not {}", excerpt(typed))),
    }
}

/// Returns `owner/name`, in the letter case that was typed.
pub(super) fn repo(typed: &str, host: &Host) -> Result<String, String> {
    let path = path_on_host(typed, host)?;
    match path.strip_suffix(".git").unwrap_or(path).split_once('/') {
        Some((owner, name)) if is_login(owner) && is_repo_name(name) => {
            Ok(format!("{owner}/{name}"))
        }
        _ => Err(format!(
            "must be owner/name, such as acme/app, not {}",
            excerpt(typed)
        )),
    }
}

/// Returns the login in lowercase.
fn login(typed: &str, host: &Host) -> Result<String, String> {
    let path = path_on_host(typed, host)?;
    if path.eq_ignore_ascii_case("@me") {
        return Err(
            "can't be @me, since Airlock may use another account than yours: give the login itself"
                .to_owned(),
        );
    }
    match path.strip_prefix('@').unwrap_or(path) {
        login if is_login(login) => Ok(login.to_ascii_lowercase()),
        _ => Err(format!(
            "must be a GitHub login (up to 39 letters, digits, - and _), not {}",
            excerpt(typed)
        )),
    }
}

/// `gh` writes an app's account as `app/NAME`, and the API as `NAME[bot]`.
fn login_or_bot(typed: &str, host: &Host) -> Result<String, String> {
    let name = typed.trim().to_ascii_lowercase();
    if name == "@copilot" {
        return Err("can't be @copilot: give copilot-swe-agent[bot] as an assignee, or copilot-pull-request-reviewer[bot] as a reviewer".to_owned());
    }
    let name = name.strip_prefix('@').unwrap_or(&name);
    match name.strip_suffix(BOT_SUFFIX).or(name.strip_prefix("app/")) {
        Some(app) if is_login(app) => Ok(format!("{app}{BOT_SUFFIX}")),
        _ if name
            .split_once('/')
            .is_some_and(|(owner, _)| is_login(owner)) =>
        {
            Err(format!(
                "must be a login, not {}: a team can only be asked for a review, in `teams`",
                excerpt(typed)
            ))
        }
        _ => login(typed, host),
    }
}

fn team(typed: &str) -> Result<String, String> {
    let slug = typed.trim();
    if is_repo_name(slug) {
        return Ok(slug.to_ascii_lowercase());
    }
    Err(format!(
        "must be the slug of a team of the repository's owner, such as core-team, not {}",
        excerpt(typed)
    ))
}

/// Returns the path of a URL on the configured host. Text that is not a URL is only trimmed.
pub(super) fn path_on_host<'a>(typed: &'a str, host: &Host) -> Result<&'a str, String> {
    let typed = typed.trim();
    let address = match typed.split_once("://") {
        Some((_scheme, rest)) => rest.split_once('/'),
        None if typed.starts_with("git@") => typed.split_once(':'),
        // A login never contains a dot, so a first part that does is a host.
        None => typed
            .split_once('/')
            .filter(|(first, _)| first.trim_matches('.').contains('.')),
    };
    let Some((authority, path)) = address else {
        return Ok(typed.trim_end_matches('/'));
    };
    // The text before an `@` may be a token, so the error must not repeat it.
    let named = authority
        .rsplit('@')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    if named != **host && named.strip_prefix("www.") != Some(host) {
        return Err(format!(
            "is on {}, but this Airlock works on {host}",
            excerpt(&named)
        ));
    }
    Ok(path
        .split(['?', '#'])
        .next()
        .unwrap_or_default()
        .trim_end_matches('/'))
}

fn is_login(text: &str) -> bool {
    text.len() <= 39
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn is_repo_name(text: &str) -> bool {
    (1..=100).contains(&text.len())
        && ![".", ".."].contains(&text)
        && !text.to_ascii_lowercase().ends_with(".git")
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_read_from_whatever_was_pasted() {
        for typed in [
            " acme/app\r\n",
            "https://github.com/acme/app.git",
            "HTTPS://www.GitHub.com/acme/app/?tab=readme#top",
            "github.com/acme/app",
            "git@github.com:acme/app.git",
            "ssh://git@github.com/acme/app",
        ] {
            assert_eq!(
                repo(typed, &Host::default()).as_deref(),
                Ok("acme/app"),
                "{typed}"
            );
        }
    }

    #[test]
    fn nothing_else_passes_for_a_repository() {
        for typed in [
            "{owner}/x",
            "a/..",
            "../a",
            "a/b/c",
            "a",
            "a/",
            "-a/b",
            "a/b?x",
            "https://github.com.evil.test/a/b",
        ] {
            assert!(repo(typed, &Host::default()).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_login_may_be_a_mention_or_a_profile() {
        for typed in ["@Bob", "https://github.com/bob"] {
            assert_eq!(login(typed, &Host::default()).as_deref(), Ok("bob"));
        }
        assert!(login("bob/../alice", &Host::default()).is_err());
    }
}
