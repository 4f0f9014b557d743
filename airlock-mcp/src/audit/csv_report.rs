//! Builds a CSV report with one row for each request in a ledger.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Entry, VOTE};
use airlock_proto::request::{RequestId, State};
use airlock_proto::text::safe;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields;
use super::open_request::Proof;

/// Defines `Row` and `HEADER` from one list of columns, so that the two always agree.
macro_rules! row {
    ($($column:ident),+) => {
        #[derive(Default, Serialize, Deserialize)]
        struct Row { $($column: String),+ }

        const HEADER: &[&str] = &[$(stringify!($column)),+];
    };
}

row! {
    request_id, created_at, agent, action, arguments, reason, state, updated_at,
    decision, decided_at, source, reviewer, rule, note,
    attempts, attempt_status, attempt_code, http_status, verification, reference, request_digest, plan_digest,
    approvers, signed_by, ever_approved_by
}

const NAME_SEPARATOR: &str = "; ";

impl Row {
    fn update(&mut self, id: RequestId, entry: &Entry) {
        let detail = |name| match entry.details.get(name) {
            Some(Value::String(value)) => text_cell(value),
            Some(Value::Number(number)) if number.is_u64() => number.to_string(),
            Some(other) => text_cell(&other.to_string()),
            None => String::new(),
        };
        let optional_cell =
            |name: &Option<String>| name.as_deref().map(text_cell).unwrap_or_default();
        match (entry.state(), entry.kind.as_str()) {
            (Some(State::Pending), _) => {
                self.created_at = entry.at.to_string();
                self.agent = detail("agent");
                self.action = detail("action");
                self.arguments = detail("arguments");
                self.reason = detail("reason");
                self.request_digest = digest_cell(entry.request_digest);
            }
            // The first decision fills these columns, and only an approval replaces it. So the row
            // still shows who approved a request that later ended.
            (Some(state), _) if state == State::Approved || self.decision.is_empty() => {
                self.decision = state.to_string();
                self.decided_at = entry.at.to_string();
                self.source = entry
                    .source
                    .map(|source| source.to_string())
                    .unwrap_or_default();
                self.reviewer = optional_cell(&entry.reviewer);
                self.rule = optional_cell(&entry.rule);
                self.plan_digest = digest_cell(entry.plan_digest);
            }
            (_, "attempt") => {
                self.attempts = detail("attempt");
                self.attempt_status = detail("status");
                self.attempt_code = detail("code");
                self.http_status = detail("http_status");
            }
            (_, "verification") => {
                self.verification = detail("verdict");
                if entry.details.contains_key("reference") {
                    self.reference = detail("reference");
                }
            }
            _ => {}
        }
        if let Some(state) = entry.state() {
            self.state = state.to_string();
            self.updated_at = entry.at.to_string();
            self.note = detail("note");
        }
        self.request_id = id.to_string();
    }

    /// `proof` is there only if the reviewers' keys were given.
    fn update_names(&mut self, entry: &Entry, proof: Option<&Proof>) {
        let names = fields::reviewers(entry);
        if entry.state() == Some(State::Approved) {
            let signers = proof.map(Proof::people).unwrap_or_default();
            self.approvers = text_cell(&names.join(NAME_SEPARATOR));
            self.signed_by = text_cell(&signers.join(NAME_SEPARATOR));
        } else if entry.kind != VOTE {
            return;
        }
        let earlier = self.ever_approved_by.trim_start_matches('\'');
        let mut all: Vec<&str> = earlier.split_terminator(NAME_SEPARATOR).collect();
        for name in names {
            if !all.contains(&name) {
                all.push(name);
            }
        }
        self.ever_approved_by = text_cell(&all.join(NAME_SEPARATOR));
    }
}

/// Makes a cell that a spreadsheet reads as text. An apostrophe is put before anything that might
/// be taken for a formula, number, date or boolean.
fn text_cell(value: &str) -> String {
    let shown = safe(value);
    let is_boolean = ["true", "false"]
        .iter()
        .any(|word| shown.trim().eq_ignore_ascii_case(word));
    let is_plain = shown
        .chars()
        .next()
        .is_none_or(|first| first.is_alphabetic() || first == '{');
    if is_plain && !is_boolean {
        shown
    } else {
        format!("'{shown}")
    }
}

/// Makes a cell for a digest. It gets an apostrophe if it reads as a number, as `12e45` does.
fn digest_cell(digest: Option<Digest>) -> String {
    let hex = digest.map(|digest| digest.to_string()).unwrap_or_default();
    if hex.parse::<f64>().is_ok() {
        format!("'{hex}")
    } else {
        hex
    }
}

/// Collects the rows of the report.
///
/// Any later entry can change a row, so rows are kept in a temporary file until the ledger ends.
/// Only their locations are kept in memory.
pub struct CsvReport {
    spool: File,
    spooled_bytes: u64,
    locations: HashMap<RequestId, RowLocation>,
}

#[derive(Clone, Copy)]
struct RowLocation {
    row_number: usize,
    offset: u64,
    length: u32,
    is_selected: bool,
}

impl CsvReport {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            spool: tempfile::tempfile()?,
            spooled_bytes: 0,
            locations: HashMap::new(),
        })
    }

    /// Every entry goes into its request's row. The row is printed if any of them is selected.
    pub(super) fn add(
        &mut self,
        entry: &Entry,
        proof: Option<&Proof>,
        is_selected: bool,
    ) -> io::Result<()> {
        if let Some(id) = entry.request_id {
            self.update_row(id, entry, proof)?;
        }
        for id in fields::requests(entry) {
            if let Some(location) = self.locations.get_mut(&id) {
                location.is_selected |= is_selected;
            }
        }
        Ok(())
    }

    fn update_row(
        &mut self,
        id: RequestId,
        entry: &Entry,
        proof: Option<&Proof>,
    ) -> io::Result<()> {
        let earlier = self.locations.get(&id).copied();
        let mut row = match &earlier {
            Some(location) => self.load(location)?,
            None if entry.state().is_some() => Row::default(),
            None => return Ok(()),
        };
        row.update(id, entry);
        row.update_names(entry, proof);
        let bytes = serde_json::to_vec(&row)?;
        self.spool.write_all(&bytes)?;
        let location = RowLocation {
            row_number: earlier.map_or(self.locations.len(), |earlier| earlier.row_number),
            offset: self.spooled_bytes,
            length: bytes.len().try_into().map_err(io::Error::other)?,
            is_selected: earlier.is_some_and(|earlier| earlier.is_selected),
        };
        self.locations.insert(id, location);
        self.spooled_bytes += bytes.len() as u64;
        Ok(())
    }

    /// Writes the selected rows, oldest request first.
    pub fn write(&self, output: impl Write) -> io::Result<()> {
        let mut locations: Vec<&RowLocation> = self.locations.values().collect();
        locations.retain(|location| location.is_selected);
        locations.sort_unstable_by_key(|location| location.row_number);
        let mut csv = csv::WriterBuilder::new()
            .has_headers(false)
            .from_writer(output);
        csv.write_record(HEADER).map_err(io_error)?;
        for location in locations {
            csv.serialize(self.load(location)?).map_err(io_error)?;
        }
        csv.flush()
    }

    fn load(&self, location: &RowLocation) -> io::Result<Row> {
        let mut bytes = vec![0; location.length as usize];
        self.spool.read_exact_at(&mut bytes, location.offset)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

/// Keeps the error's kind, so that the caller can tell a closed pipe from a full disk.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_a_spreadsheet_would_interpret_is_marked() {
        for value in [
            "=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "007", "1-2", "TRUE",
        ] {
            assert_eq!(text_cell(value), format!("'{value}"));
        }
        assert_eq!(text_cell("\t=1"), r"'\t=1");
        assert_eq!(text_cell("日本語, as it is"), "日本語, as it is");
    }

    #[test]
    fn only_a_digest_that_spells_a_number_is_marked() {
        let cell = |hex: &str| digest_cell(hex.parse().ok());
        let number = format!("{}e12", "1".repeat(61));
        let plain = "1f".repeat(32);
        assert_eq!(cell(&number), format!("'{number}"));
        assert_eq!(cell(&plain), plain);
    }
}
