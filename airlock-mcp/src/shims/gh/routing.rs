//! Finds the command in `gh`'s arguments, and decides who handles it.

use airlock_proto::text::excerpt;

use super::commands::{self, Command};
use super::login_advice;

pub enum Route<'a> {
    /// The command becomes requests. These are its arguments, without its name.
    Request(&'static Command, Vec<String>),
    /// It is `gh api`, which may be a read or a write.
    Api(Vec<String>),
    Read,
    /// Help is wanted on the command with this name.
    Help(Vec<&'a str>),
    LoginStatus,
    Refused(String),
}

/// Nothing under these commands writes to GitHub.
const READING_GROUPS: &[&str] = &[
    "alias",
    "at",
    "attestation",
    "browse",
    "co",
    "completion",
    "config",
    "licenses",
    "search",
    "status",
    "version",
];

/// These read, in whichever group they are.
const READING_VERBS: &[&str] = &[
    "check",
    "checkout",
    "checks",
    "co",
    "diff",
    "download",
    "field-list",
    "get",
    "item-list",
    "list",
    "logs",
    "ls",
    "read-dir",
    "read-file",
    "search",
    "set-default",
    "status",
    "verify",
    "verify-asset",
    "view",
    "watch",
];

/// The writes that don't become requests by themselves, but that an action can do.
const ACTIONS: &[(&str, &str, &str)] = &[
    ("repo create", "github.create_repo", "create one"),
    ("repo new", "github.create_repo", "create one"),
    ("repo fork", "github.fork", "fork it"),
    ("repo edit", "github.update_repo", "change its visibility"),
    ("repo archive", "github.update_repo", "archive it"),
    ("repo unarchive", "github.update_repo", "unarchive it"),
    ("repo sync", "github.push", "update a branch"),
    ("release edit", "github.publish_release", "publish a draft"),
    ("pr update-branch", "github.push", "push a merge or rebase"),
    ("pr revert", "github.push", "push a revert to a branch"),
    ("issue develop", "github.push", "make a branch"),
];

pub const NO_ACTION: &str = "`airlock actions` lists what can be asked for. If it is not there, tell the user what you need done.";

pub fn route(words: &[String]) -> Route<'_> {
    let places = places_of_names(words);
    let path: Vec<&str> = places.iter().map(|&place| words[place].as_str()).collect();
    let without_name = |length: usize| {
        let mut rest = words.to_vec();
        for &place in places[..length].iter().rev() {
            rest.remove(place);
        }
        rest
    };
    if let [group, verb, ..] = path[..]
        && let Some(command) = commands::find(group, verb)
    {
        return Route::Request(command, without_name(2));
    }
    let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.as_str()));
    match path[..] {
        ["api", ..] => Route::Api(without_name(1)),
        // git runs this to fetch with the read-only token.
        ["auth", "git-credential", ..] => Route::Read,
        ["auth", "status"] if !has(&["-t", "--show-token", "--json"]) => Route::LoginStatus,
        ["auth", ..] | ["help", "auth", ..] => Route::Refused(login_advice::status()),
        ["help", ..] => Route::Help(path[1..].to_vec()),
        _ if has(&["--help"]) => Route::Help(path),
        [] => Route::Read,
        [group, ..] if READING_GROUPS.contains(&group) => Route::Read,
        _ if has(&["-h"]) => Route::Help(path),
        [_, verb, ..] if READING_VERBS.contains(&verb) => Route::Read,
        ["repo" | "gist", "clone", ..]
        | ["repo", "gitignore" | "license", ..]
        | [
            "repo",
            "autolink" | "deploy-key",
            "list" | "ls" | "view",
            ..,
        ] => Route::Read,
        // With no destination, this updates the checkout.
        ["repo", "sync"] if words.len() == 2 => Route::Read,
        ["issue", "develop", ..] if has(&["--list", "-l"]) => Route::Read,
        ["pr" | "issue" | "release" | "repo" | "run" | "workflow"] => Route::Help(path),
        _ => Route::Refused(refusal(&path)),
    }
}

/// Finds the words that may name a command. As in `gh`, flags may come before them, and a flag with
/// no value attached takes the next word.
fn places_of_names(words: &[String]) -> Vec<usize> {
    let mut places = Vec::new();
    let mut words = words.iter().map(String::as_str).enumerate();
    while let Some((place, word)) = words.next() {
        match word {
            "--" => break,
            "--help" | "-h" | "--version" => {}
            _ if !word.starts_with('-') => places.push(place),
            _ if !word.contains('=') && (word.starts_with("--") || word.len() == 2) => {
                words.next();
            }
            _ => {}
        }
    }
    places
}

fn refusal(path: &[&str]) -> String {
    let name = path[..path.len().min(2)].join(" ");
    match ACTIONS.iter().find(|(command, ..)| *command == name) {
        Some((_, action, purpose)) => format!(
            "`gh {name}` writes to GitHub, and was not run. To {purpose}, use the action {action}: `airlock actions {action}` shows how."
        ),
        None => format!(
            "{} was not run: it is not known to be a read, and no built-in action does it. For an alias, type the command that it stands for.\n{NO_ACTION}",
            excerpt(&format!("gh {name}"))
        ),
    }
}
