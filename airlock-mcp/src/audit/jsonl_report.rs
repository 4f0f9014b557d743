//! Builds a report with one line of JSON for each selected entry.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use airlock_proto::ledger::Entry;
use airlock_proto::text::safe_json;

/// The lines wait in a temporary file, because nothing is printed unless the whole ledger passes.
pub struct JsonlReport {
    spool: BufWriter<File>,
}

impl JsonlReport {
    pub fn new() -> io::Result<Self> {
        let spool = BufWriter::new(tempfile::tempfile()?);
        Ok(Self { spool })
    }

    pub(super) fn add(&mut self, entry: &Entry) -> io::Result<()> {
        writeln!(self.spool, "{}", safe_json(&serde_json::to_value(entry)?))
    }

    pub fn write(self, mut output: impl Write) -> io::Result<()> {
        let mut spool = self.spool.into_inner()?;
        spool.rewind()?;
        io::copy(&mut spool, &mut output)?;
        output.flush()
    }
}
