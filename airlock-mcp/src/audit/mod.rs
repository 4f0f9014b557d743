//! Checks an exported ledger offline, without loading all of it into memory.

mod csv_report;
mod export_reader;
mod fields;
mod filter;
mod history;
mod inspection;
mod jsonl_report;
mod open_request;
pub mod period;
mod requirement;
mod reviewer_keys;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use airlock_proto::ledger::{Chain, PublicKey};
use airlock_proto::progress::Progress;
use jiff::Timestamp;

pub use csv_report::CsvReport;
use export_reader::ExportReader;
pub use filter::{ActionPattern, Filters, Selection};
pub use history::History;
pub use inspection::{Inspection, Report, Signatures};
pub use jsonl_report::JsonlReport;
pub use requirement::Requirement;
pub use reviewer_keys::ReviewerKeys;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("the key {} can't be used: {cause}", .path.display())]
    Key { path: PathBuf, cause: io::Error },
    #[error("{} can't be read: {cause}. Name a file that `airlock-trusted export` printed.", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} fails at line {line}: {cause}. Don't rely on it; check the key, or get a new export.", .path.display())]
    BadLine {
        path: PathBuf,
        line: u64,
        cause: String,
    },
    /// The daemon's key signed this line, but the reviewers' keys don't bear it out.
    #[error("{} fails at line {line}: {cause}. Keep this export, and ask the reviewers what they approved.", .path.display())]
    Unproven {
        path: PathBuf,
        line: u64,
        cause: String,
    },
    #[error("{0} The reviewers' keys are what `airlock-trusted reviewer keys` prints.")]
    ReviewerKeys(String),
    #[error("--since is later than --until, so nothing would be selected. Swap them.")]
    EmptyPeriod,
    #[error(
        "the audit fails, because --require-signatures checks nothing for a filter that matches nothing. {0} If it is spelt right, leave that filter out."
    )]
    UnmatchedFilters(String),
    #[error("{} does not continue {}: {cause}. Keep both files and tell the ledger's owner.", .path.display(), .old.display())]
    Diverges {
        path: PathBuf,
        old: PathBuf,
        cause: String,
    },
    #[error(
        "the report's temporary file can't be written: {0}. Set TMPDIR to a folder that has room."
    )]
    Spool(io::Error),
}

impl AuditError {
    pub fn line(&self) -> Option<u64> {
        if let Self::BadLine { line, .. } | Self::Unproven { line, .. } = self {
            Some(*line)
        } else {
            None
        }
    }
}

/// An export that passed every check.
pub struct Checked {
    pub path: PathBuf,
    pub chain: Chain,
    pub exported_at: Timestamp,
}

/// Checks every signature and hash link of the export at `path`. If `old` is given, the export must
/// also begin with the entries of that older one.
pub fn check(
    path: &Path,
    key: &PublicKey,
    old: Option<&Checked>,
    inspection: &mut Inspection,
) -> Result<Checked, AuditError> {
    let unreadable = |cause| AuditError::Unreadable {
        path: path.to_owned(),
        cause,
    };
    let bad_line = |line, cause| AuditError::BadLine {
        path: path.to_owned(),
        line,
        cause,
    };
    let diverges = |old: &Checked, cause| AuditError::Diverges {
        path: path.to_owned(),
        old: old.path.clone(),
        cause,
    };

    let file = File::open(path).map_err(unreadable)?;
    let mut progress = Progress::new(file.metadata().map_err(unreadable)?.len());
    let mut reader = ExportReader::new(file);
    let mut chain = Chain::default();
    let mut last_line = 0;
    let mut exported_at = Timestamp::UNIX_EPOCH;
    while let Some(batch) = reader.next_batch(key).map_err(unreadable)? {
        for (line, verified) in batch {
            let (entry, digest) = verified.map_err(|cause| bad_line(line, cause))?;
            chain
                .push(&entry, digest)
                .map_err(|cause| bad_line(line, cause.to_string()))?;
            // Comparing the heads is enough, because each digest covers all earlier entries.
            if let Some(old) = old
                && old.chain.length == chain.length
                && old.chain.head != chain.head
            {
                return Err(diverges(
                    old,
                    format!("they differ at or before line {line}, so history was rewritten"),
                ));
            }
            if let Some(old) = old
                && old.chain.length < chain.length
            {
                inspection.reach(old.exported_at);
            }
            inspection.read(path, line, &entry)?;
            last_line = line;
            exported_at = entry.at;
        }
        progress.show(reader.bytes_read(), chain.length);
    }
    chain
        .finish()
        .map_err(|cause| bad_line(last_line + 1, cause.to_string()))?;
    if let Some(old) = old
        && old.chain.length > chain.length
    {
        let counts = format!(
            "it ends at entry {}, before entry {}",
            chain.length, old.chain.length
        );
        return Err(diverges(
            old,
            format!("{counts}, so it is the older export or the store was rolled back"),
        ));
    }
    Ok(Checked {
        path: path.to_owned(),
        chain,
        exported_at,
    })
}
