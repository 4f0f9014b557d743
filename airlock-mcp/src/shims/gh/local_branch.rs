//! Deletes a pull request's branch from the checkout, for `--delete-branch`.

use super::Result;
use crate::cli::output::print_notice;
use crate::shims::checkout::{commit_of, current_branch, git};

pub struct LocalBranch {
    pub name: String,
    /// The branch to switch to if this one is checked out.
    pub switch_to: String,
    /// The remote that has `switch_to`.
    pub remote: String,
    /// Whether `switch_to` has just gained the merge, so that it should be pulled.
    pub was_merged: bool,
}

impl LocalBranch {
    pub fn delete(&self) -> Result<()> {
        let name = &self.name;
        // A fork's pull request may come from a branch that has the same name as its base.
        if *name == self.switch_to || commit_of(&format!("refs/heads/{name}")).is_none() {
            return Ok(());
        }
        let failed = |command: &str| {
            format!(
                "Everything on GitHub is done, but the local branch {name} is still there, because `git {command}` failed. Run that to see why."
            )
        };
        if current_branch().as_ref() == Some(name) {
            self.switch()
                .ok_or_else(|| failed(&format!("switch {}", self.switch_to)))?;
        }
        git(&["branch", "-D", "--", name]).ok_or_else(|| failed(&format!("branch -D {name}")))?;
        print_notice(&format!("Deleted the local branch {name}."));
        Ok(())
    }

    fn switch(&self) -> Option<()> {
        let branch = &self.switch_to;
        let remote = &self.remote;
        if commit_of(&format!("refs/heads/{branch}")).is_some() {
            git(&["switch", "--", branch])?;
        } else {
            git(&[
                "switch",
                "--track",
                &format!("refs/remotes/{remote}/{branch}"),
            ])?;
        }
        if self.was_merged && git(&["pull", "--ff-only", "--", remote, branch]).is_none() {
            print_notice(&format!(
                "Switched to {branch}, which could not be brought up to date. Pull it yourself."
            ));
        }
        Some(())
    }
}
