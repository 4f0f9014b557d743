//! Shortens the names that also say which repository they belong to: pasted links, and teams as `org/team`.

use serde_json::{Map, Value};

use super::{NameKind, names};
use crate::actions::{Param, ParamKind};
use crate::config::Host;

/// Gives the arguments with those names shortened, or `None` if the action has no repository.
///
/// A name that belongs to another repository than `repo` stays as it is, and its parameter then refuses it.
pub fn shorten_names(
    params: &[Param],
    sent: &Map<String, Value>,
    host: &Host,
) -> Option<Map<String, Value>> {
    let is_kind = |param: &Param, wanted| matches!(param.kind.item(), ParamKind::GitHub(kind) if *kind == wanted);
    let repo_param = params.iter().find(|param| is_kind(param, NameKind::Repo))?;
    let repo = names::repo(sent.get(&repo_param.name)?.as_str()?, host).ok()?;
    let mut shortened = sent.clone();
    for param in params {
        let Some(value) = shortened.get_mut(&param.name) else {
            continue;
        };
        if is_kind(param, NameKind::Team) {
            shorten_teams(value, &repo);
        } else if is_kind(param, NameKind::Number)
            && let Some(link) = value.as_str()
            && let Some(number) = number_in_link(link, &param.name, &repo, host)
        {
            *value = number.into();
        }
    }
    Some(shortened)
}

/// A link must lead to the kind of thing that the parameter names, so that a run's id never passes for an issue's.
fn number_in_link(link: &str, param: &str, repo: &str, host: &Host) -> Option<u64> {
    if let Some((named, number)) = link.trim().split_once('#')
        && param == "number"
        && named.eq_ignore_ascii_case(repo)
    {
        return number.parse().ok();
    }
    let path = names::path_on_host(link, host).ok()?;
    let segments: Vec<&str> = strip_folder(path, repo)?.split('/').collect();
    let number = match (param, segments.as_slice()) {
        ("number", ["issues" | "pull", number, ..]) => number,
        ("run", ["actions", "runs", id, ..]) => id,
        ("comment", ["pull", ..]) => {
            let (_, anchor) = link.trim().split_once('#')?;
            anchor.trim_start_matches("discussion_").strip_prefix('r')?
        }
        _ => return None,
    };
    number.parse().ok()
}

fn shorten_teams(value: &mut Value, repo: &str) {
    let owner = repo.split('/').next().unwrap_or_default();
    if let Ok(mut teams) = airlock_proto::lenient::list(value) {
        teams.iter_mut().for_each(|team| shorten_team(team, owner));
        *value = teams.into();
    } else {
        shorten_team(value, owner);
    }
}

fn shorten_team(team: &mut Value, owner: &str) {
    if let Some(typed) = team.as_str()
        && let Some(slug) = strip_folder(typed.trim().trim_start_matches('@'), owner)
    {
        *team = slug.into();
    }
}

/// What follows `folder/` at the start of a path, in any letter case.
fn strip_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(folder.len())?;
    rest.strip_prefix('/')
        .filter(|_| start.eq_ignore_ascii_case(folder))
}
