//! What a review showed, as the ledger records it.

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;

#[derive(Default)]
pub struct Shown {
    pub summary: String,
    pub warnings: Vec<String>,
    /// `commits`, `removed_commits` and `files` are the rows of a push's review.
    pub commits: Vec<String>,
    pub removed_commits: Vec<String>,
    pub files: Vec<String>,
    pub diff_digest: Option<Digest>,
    /// There is none unless the subject had been sent to the reviewer who decided.
    pub subject_digest: Option<Digest>,
}

impl Shown {
    pub fn add_to(&self, entry: Entry) -> Entry {
        let mut entry = entry
            .with("summary", &self.summary)
            .with("diff_digest", self.diff_digest)
            .with("subject_digest", self.subject_digest);
        for (name, rows) in [
            ("warnings", &self.warnings),
            ("commits", &self.commits),
            ("removed_commits", &self.removed_commits),
            ("files", &self.files),
        ] {
            if !rows.is_empty() {
                entry = entry.with(name, rows);
            }
        }
        entry
    }
}
