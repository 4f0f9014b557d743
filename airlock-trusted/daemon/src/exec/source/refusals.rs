//! Tells the agent why its checkout or file could not be read, and what to do.

use std::path::Path;

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::{excerpt, quoted};

use super::output::Failure;
use super::{Kind, Source};
use crate::actions::invalid;

impl Source {
    /// `what` names the thing that was being read.
    pub(super) fn refusal(&self, failure: Failure, what: &str) -> Refusal {
        match failure {
            Failure::Refused(refusal) => refusal,
            Failure::WriteFailed(error) => unavailable(error),
            Failure::TooLarge => too_large(what, self.origin.max_mib),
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
            let wanted = match self.kind {
                Kind::Workspace { .. } => "the top of a checkout",
                Kind::Caller(_) => "a checkout's absolute path",
            };
            return format!(
                "{} is no git repository; give {wanted} as `path`",
                self.name()
            );
        }
        let last_error = excerpt(stderr.lines().last().unwrap_or_default());
        format!(
            "the repository is damaged, so git could not pack the commit ({last_error}); run `git fsck`"
        )
    }

    /// Recognises a checkout that keeps its objects in a folder which git can't see.
    pub(super) fn hidden_objects(&self, stderr: &str) -> Option<String> {
        let what = if stderr.contains("not a git repository: ") || stderr.contains("gitfile") {
            "is a linked worktree or a submodule of a repository"
        } else if stderr.contains("alternate object") || stderr.contains("info/alternates") {
            "borrows objects, as a clone made with --reference does, from a repository"
        } else {
            return None;
        };
        let whereabouts = match self.kind {
            Kind::Workspace { .. } => {
                "outside the workspace; only the user can show that folder to Airlock, in this agent's `sandbox_read`"
            }
            Kind::Caller(_) => "that can't be opened where the agent runs; make it readable there",
        };
        Some(format!("{} {what} {whereabouts}", self.name()))
    }

    /// Refuses to read from the workspace what the caller meant to take from its own checkout.
    pub(super) fn check_same_checkout(&self) -> Result<(), Refusal> {
        self.other_checkout()
            .map_or(Ok(()), |cause| Err(invalid(cause)))
    }

    pub(super) fn other_checkout(&self) -> Option<String> {
        let Kind::Workspace {
            sandbox,
            working_checkout: Some(checkout),
        } = &self.kind
        else {
            return None;
        };
        let workspace = &sandbox.folder_access.workspace;
        let advice = match workspace.within(checkout) {
            Some(inside) if inside == "." || inside == self.origin.path => return None,
            Some(_) => "give an absolute `path` to say which is meant",
            None => {
                "it sends from there alone, so work there, or give an absolute `path` inside it"
            }
        };
        Some(format!(
            "this was asked from the checkout {}, but the agent's workspace is {}; {advice}",
            quoted_path(Path::new(checkout)),
            quoted_path(&workspace.real)
        ))
    }

    /// How a message names the checkout or the file.
    pub(super) fn name(&self) -> String {
        match (self.origin.path.as_str(), &self.kind) {
            (".", Kind::Workspace { .. }) => "the workspace".to_owned(),
            (".", Kind::Caller(_)) => "the working directory".to_owned(),
            (path, _) => quoted(path),
        }
    }
}

/// The caller may send a path of any length.
fn quoted_path(path: &Path) -> String {
    const MAX_CHARS: usize = 500;
    let start: String = path.to_string_lossy().chars().take(MAX_CHARS).collect();
    quoted(&start)
}

pub fn too_large(what: &str, max_mib: usize) -> Refusal {
    invalid(format!(
        "{what} is too large: the limit is {max_mib} MiB for all of this agent's open pushes and uploads together"
    ))
}

pub fn unavailable(cause: impl std::fmt::Display) -> Refusal {
    tracing::warn!("an agent's commit or file could not be copied: {cause}");
    ErrorCode::Unavailable.because(
        "No request was made: Airlock could not store a copy of what is to be sent. Tell the user.",
    )
}
