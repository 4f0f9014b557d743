//! Adjusts what is looked up for a step of a batch, given that an earlier step will have run before it.

use serde_json::Value;

use super::push::{Git, NewRepository, PinJob};
use super::repo_of;
use crate::actions::{Action, Preparation, Registry};
use crate::model::Arguments;

impl Preparation {
    /// Gives what is left to look up, if anything is. `action` and `arguments` are those of the earlier step.
    pub fn after(
        self,
        action: &Action,
        arguments: &Arguments,
        registry: &Registry,
    ) -> Option<Self> {
        match self {
            // The earlier step may merge the pull request below this one. The plan checks again before it runs.
            Self::MergesAlone(pull)
                if action.name == "github.merge_pull_request"
                    && pull.repo.eq_ignore_ascii_case(repo_of(arguments)) =>
            {
                None
            }
            Self::Pin(mut job) => {
                job.note_earlier_step(action, arguments, registry);
                Some(Self::Pin(job))
            }
            other => Some(other),
        }
    }
}

impl PinJob {
    fn note_earlier_step(&mut self, action: &Action, arguments: &Arguments, registry: &Registry) {
        let argument = |name| arguments.get(name).and_then(Value::as_str);
        let repo = repo_of(arguments);
        let is_same_repo = self.push.repo.eq_ignore_ascii_case(repo);
        match action.name.as_str() {
            "github.create_repo" if is_same_repo => {
                self.new_repository = Some(NewRepository::Empty)
            }
            "github.fork"
                if !is_same_repo && is_fork_of(&self.push.repo, repo, argument("organization")) =>
            {
                self.new_repository = Some(NewRepository::ForkOf(Git::new(registry, repo).into()));
            }
            "github.delete_branch" if is_same_repo => {
                self.deleted_branches
                    .extend(argument("branch").map(str::to_owned));
            }
            _ => {}
        }
    }
}

/// Without an organisation, the fork goes to an account whose name is not known here.
fn is_fork_of(fork: &str, parent: &str, organization: Option<&str>) -> bool {
    let (Some((owner, name)), Some((_, parent_name))) =
        (fork.split_once('/'), parent.split_once('/'))
    else {
        return false;
    };
    name.eq_ignore_ascii_case(parent_name)
        && organization.is_none_or(|organization| organization.eq_ignore_ascii_case(owner))
}
