//! Finds the GitHub repositories that the checkout's remotes point at.

use std::process::Command;

use super::repo::{Address, Repo, usual_host};
use crate::shims::checkout::{git, output_of, setting};

/// `gh` prefers remotes in this order, and then takes the others.
const PREFERRED_REMOTES: [&str; 3] = ["upstream", "github", "origin"];

pub struct Remote {
    pub name: String,
    pub repo: Repo,
}

/// Returns the remotes that are on this host, best first.
pub fn on_host(host: &str) -> Vec<Remote> {
    let names = git(&["remote"]).unwrap_or_default();
    let mut remotes: Vec<Remote> = names
        .lines()
        .filter_map(|name| remote(name, host))
        .collect();
    remotes.sort_by_key(|remote| {
        let place = PREFERRED_REMOTES
            .iter()
            .position(|name| remote.name.eq_ignore_ascii_case(name));
        place.unwrap_or(PREFERRED_REMOTES.len())
    });
    remotes
}

/// The address is tried as `insteadOf` rewrites it, and then as it is written.
fn remote(name: &str, host: &str) -> Option<Remote> {
    let rewritten = git(&["remote", "get-url", "--", name]);
    let repo = rewritten
        .and_then(|url| repo_on(host, &url))
        .or_else(|| repo_on(host, &setting(&format!("remote.{name}.url"))?))?;
    let name = name.to_owned();
    Some(Remote { name, repo })
}

pub fn repo_on(host: &str, url: &str) -> Option<Repo> {
    let mut address = Address::parse(url)?;
    if address.is_ssh && address.host != host {
        address.host = host_behind_alias(&address.host)?;
    }
    address.repo().filter(|repo| repo.host == host)
}

/// Looks a name up in the user's SSH settings, which opens no connection.
fn host_behind_alias(alias: &str) -> Option<String> {
    let settings = output_of(Command::new("ssh").args(["-G", "--", alias]))?;
    let host = settings
        .lines()
        .find_map(|line| line.strip_prefix("hostname "));
    host.map(usual_host)
}
