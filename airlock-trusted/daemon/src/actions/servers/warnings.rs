//! Finds what is valid in a server's settings, but most likely not what the owner meant.

use airlock_proto::text::{excerpt, word};

use super::{Server, Tool};
use crate::actions::Registry;
use crate::config::Glob;

const MAX_NAMED_TOOLS: usize = 50;

impl Registry {
    /// Warns of each of the owner's actions that a pattern for a server's tools covers too.
    pub fn name_clashes(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for action in self.actions() {
            if let Some(own) = action.own()
                && let Some((server, _)) = action.name.split_once('.')
                && self.server(server).is_some()
            {
                warnings.push(format!(
                    "Your action {} starts with the name of the server {server}, so a grant or a rule for \
                     `{server}.*` covers it too. Give it another `name` in {}, and grant it by that name.",
                    action.name,
                    own.file.display()
                ));
            }
        }
        warnings
    }

    /// Warns of each server that has no pin.
    pub fn untrusted_servers(&self) -> Vec<String> {
        let untrusted = self.servers().filter(|server| server.pin.is_none());
        let warn = |Server { name, .. }: &Server| {
            format!(
                "The tools of server {name} are not trusted yet, so no agent has them. Run `airlock-trusted server trust {name}`."
            )
        };
        untrusted.map(warn).collect()
    }
}

impl Server {
    /// Names the settings that select none of the tools that the server has listed, if there are any.
    pub fn unmatched_settings(&self, listed: &[Tool]) -> Option<String> {
        let mut unmatched = Vec::new();
        let mut check = |setting: &str, globs: &[Glob]| {
            for glob in globs {
                if !listed.iter().any(|tool| glob.matches(&tool.name)) {
                    unmatched.push(format!("{} in {setting}", excerpt(glob.as_str())));
                }
            }
        };
        check(
            "`tools` (--tool)",
            self.offered.as_deref().unwrap_or_default(),
        );
        check("`read_only` (--read-only)", &self.read_only);
        for name in self.rename.keys() {
            if !listed.iter().any(|tool| tool.name == *name) {
                unmatched.push(format!("{} in `rename` (--rename)", excerpt(name)));
            }
        }
        if unmatched.is_empty() || listed.is_empty() {
            return None;
        }
        let named = listed.iter().take(MAX_NAMED_TOOLS);
        let mut names: Vec<String> = named.map(|tool| word(&tool.name)).collect();
        if listed.len() > MAX_NAMED_TOOLS {
            names.push(format!("and {} more", listed.len() - MAX_NAMED_TOOLS));
        }
        Some(format!(
            "No tool of server {} matches {}. Give each name by itself, as the server writes it: {}.",
            self.name,
            unmatched.join(" or "),
            names.join(", ")
        ))
    }
}
