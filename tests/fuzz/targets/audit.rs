//! An edited export passes only if it holds the same envelopes, and never fails before the first edit. Its report
//! holds no formula.
//!
//! The input is an agent's text for the signed entries, a NUL, and edits of four bytes each: two for the position,
//! one for how many bytes are removed there, and one that is inserted unless it is 0.

#![no_main]

use std::io::Write;
use std::sync::LazyLock;

use airlock_mcp::audit::{self, CsvReport, Inspection, Report, Selection};
use airlock_proto::digest::{Digest, canonical_json};
use airlock_proto::ledger::{CHECKPOINT, Entry, Envelope, PublicKey, signed_bytes};
use airlock_proto::text::is_hidden;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::Value;

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[7; 32]));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    let key = PublicKey::new(KEY.verifying_key());
    let whole = export(
        &String::from_utf8_lossy(parts.next().unwrap_or_default()),
        &key,
    );
    let mut edited = whole.clone();
    for &[low, high, removed, added] in parts.next().unwrap_or_default().as_chunks().0 {
        let start = usize::from(u16::from_le_bytes([low, high])) % (edited.len() + 1);
        edited.splice(
            start..edited.len().min(start + usize::from(removed)),
            (added != 0).then_some(added),
        );
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let report = Report::Csv(CsvReport::new().unwrap());
    let mut inspection = Inspection::new(Selection::default(), None, Some(report));
    file.write_all(&edited).unwrap();
    match audit::check(file.path(), &key, None, &mut inspection) {
        Ok(checked) => {
            assert_eq!(
                (checked.chain.length, envelopes(&edited)),
                (2, envelopes(&whole))
            );
            check_report(inspection.report.unwrap());
        }
        Err(error) => {
            assert_ne!(edited, whole, "{error}");
            let same = whole
                .iter()
                .zip(&edited)
                .take_while(|(one, other)| one == other);
            let sound_lines = same.filter(|(byte, _)| **byte == b'\n').count() as u64;
            assert!(error.line() > Some(sound_lines), "{error}");
        }
    }
});

/// Signs the ledger of one request that was denied.
fn export(text: &str, key: &PublicKey) -> Vec<u8> {
    let mut lines = Vec::new();
    let mut prev = None;
    for (kind, seq) in [
        ("pending", Some(1)),
        ("denied", Some(2)),
        (CHECKPOINT, None),
    ] {
        let request_id = seq.and("req_0123456789abcdef".parse().ok());
        let entry = Entry {
            seq,
            prev,
            request_id,
            ..Entry::new(kind, Default::default())
        };
        let payload = canonical_json(
            &entry
                .with("reason", text)
                .with("arguments", [text])
                .with("note", text),
        );
        prev = Some(Digest::of_bytes(&payload));
        let envelope = Envelope::new(&payload, &KEY.sign(&signed_bytes(&payload)).to_bytes(), key);
        writeln!(lines, "{}", serde_json::json!(envelope)).unwrap();
    }
    lines
}

fn envelopes(file: &[u8]) -> Vec<Value> {
    let lines = str::from_utf8(file)
        .unwrap()
        .lines()
        .map(|line| line.trim_start_matches('\u{feff}').trim());
    lines
        .filter(|line| !line.is_empty())
        .map(|line| line.parse().unwrap())
        .collect()
}

fn check_report(report: Report) {
    let mut csv = Vec::new();
    report.write(&mut csv).unwrap();
    let rows: Vec<_> = csv::Reader::from_reader(&csv[..])
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(rows.len(), 1);
    for cell in &rows[0] {
        assert!(
            !cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.chars().any(is_hidden),
            "{cell:?}"
        );
    }
}
