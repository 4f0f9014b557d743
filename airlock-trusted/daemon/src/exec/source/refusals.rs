//! Tells the agent why its checkout or file could not be read, and what to do.

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::{excerpt, quoted};

use super::Source;
use super::output::Failure;
use crate::actions::invalid;

const SHOW_FOLDER: &str =
    "only the user can show that folder to Airlock, by adding it to this agent's `sandbox_read`";

impl Source {
    /// `what` names the thing that was being read.
    pub(super) fn refusal(&self, failure: Failure, what: &str) -> Refusal {
        match failure {
            Failure::Refused(refusal) => refusal,
            Failure::WriteFailed(error) => unavailable(error),
            Failure::TooLarge => invalid(format!(
                "{what} is too large: the limit is {} MiB for all of this agent's open pushes and uploads together",
                self.origin.max_mib
            )),
            Failure::Unreadable(advice) => ErrorCode::InvalidArguments.because(format!(
                "No request was made: {} can't be read. {advice}",
                self.name()
            )),
            Failure::NoFolder => invalid(format!(
                "{} is no git repository, since no such folder can be opened; check `path`",
                self.name()
            )),
            Failure::GitFailed(stderr) => invalid(self.explain_git(&stderr)),
        }
    }

    fn explain_git(&self, stderr: &str) -> String {
        if let Some(cause) = self.hidden_objects(stderr) {
            return format!("git can't read the commit, because {cause}");
        }
        if stderr.contains("not a git repository") {
            return format!(
                "{} is no git repository; give the top of a checkout as `path`",
                self.name()
            );
        }
        let last_error = excerpt(stderr.lines().last().unwrap_or_default());
        format!(
            "the repository is damaged, so git could not pack the commit ({last_error}); run `git fsck`"
        )
    }

    /// Recognises a checkout that keeps its objects in a folder which the sandbox doesn't show.
    pub(super) fn hidden_objects(&self, stderr: &str) -> Option<String> {
        let what = if stderr.contains("not a git repository: ") || stderr.contains("gitfile") {
            "is a linked worktree or a submodule whose repository is outside the workspace"
        } else if stderr.contains("alternate") {
            "borrows objects from a repository outside the workspace, as a clone made with --reference does"
        } else {
            return None;
        };
        Some(format!("{} {what}; {SHOW_FOLDER}", self.name()))
    }

    pub(super) fn name(&self) -> String {
        match self.origin.path.as_str() {
            "." => "the workspace".to_owned(),
            path => quoted(path),
        }
    }
}

pub fn unavailable(cause: impl std::fmt::Display) -> Refusal {
    tracing::warn!("an agent's commit or file could not be copied: {cause}");
    ErrorCode::Unavailable.because(
        "No request was made: Airlock could not store a copy of what is to be sent. Tell the user.",
    )
}
