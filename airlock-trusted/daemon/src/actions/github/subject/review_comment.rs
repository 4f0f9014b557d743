//! Reads the comment that a reply answers.

use airlock_proto::reviewer::{Name, Passage, ReviewComment, SubjectFacts, Target};
use serde::Deserialize;

use super::{Account, login};

#[derive(Deserialize)]
pub(super) struct Reply {
    user: Option<Account>,
    path: Name,
    /// There is none once the line has changed.
    line: Option<u64>,
    body: Passage,
}

pub(super) fn facts(comment: Reply) -> SubjectFacts {
    SubjectFacts {
        target: Target::ReviewComment(ReviewComment {
            author: login(comment.user),
            path: comment.path,
            line: comment.line,
            body: comment.body,
        }),
        warnings: Vec::new(),
        edits: Vec::new(),
    }
}
