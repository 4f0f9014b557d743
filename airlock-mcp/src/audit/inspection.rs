//! Passes each entry of a sound chain to the further checks and the report that were asked for.

use std::io::{self, Write};
use std::path::Path;

use airlock_proto::ledger::Entry;
use jiff::Timestamp;

use super::AuditError;
use super::csv_report::CsvReport;
use super::filter::Selection;
use super::history::History;
use super::jsonl_report::JsonlReport;
use super::requirement::{Fault, Requirement};

pub enum Report {
    Csv(CsvReport),
    Jsonl(JsonlReport),
}

impl Report {
    pub fn write(self, output: impl Write) -> io::Result<()> {
        match self {
            Self::Csv(report) => report.write(output),
            Self::Jsonl(report) => report.write(output),
        }
    }
}

/// The checks of the reviewers' own signatures.
pub struct Signatures {
    pub history: History,
    pub requirement: Option<Requirement>,
}

/// The default checks nothing more and reports nothing.
#[derive(Default)]
pub struct Inspection {
    pub selection: Selection,
    pub signatures: Option<Signatures>,
    pub report: Option<Report>,
    latest: Timestamp,
}

impl Inspection {
    pub fn new(
        selection: Selection,
        signatures: Option<Signatures>,
        report: Option<Report>,
    ) -> Self {
        Self {
            selection,
            signatures,
            report,
            latest: Timestamp::MIN,
        }
    }

    /// Notes that every entry from here on was written at this time or later, whatever it says.
    pub(super) fn reach(&mut self, time: Timestamp) {
        self.latest = self.latest.max(time);
    }

    pub(super) fn read(&mut self, path: &Path, line: u64, entry: &Entry) -> Result<(), AuditError> {
        let unproven = |Fault { line, cause }| AuditError::Unproven {
            path: path.to_owned(),
            line,
            cause,
        };
        self.reach(entry.at);
        let is_selected = self.selection.read(entry);
        let mut proof = None;
        if let Some(signatures) = &mut self.signatures {
            proof = (signatures.history)
                .read(entry, self.latest)
                .map_err(|cause| unproven(Fault { line, cause }))?;
            if let Some(requirement) = &mut signatures.requirement {
                requirement
                    .read(line, entry, proof.as_ref(), self.latest, &self.selection)
                    .map_err(unproven)?;
            }
        }
        let is_checkpoint = entry.seq.is_none();
        let added = match &mut self.report {
            _ if is_checkpoint => Ok(()),
            Some(Report::Csv(report)) => report.add(entry, proof.as_ref(), is_selected),
            Some(Report::Jsonl(report)) if is_selected => report.add(entry),
            Some(Report::Jsonl(_)) | None => Ok(()),
        };
        added.map_err(AuditError::Spool)
    }
}
