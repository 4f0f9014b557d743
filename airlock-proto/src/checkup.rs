//! Defines the report that `airlock doctor` and `airlock-trusted doctor` print, and the list of
//! places that an agent must not reach.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::named_enum;
use crate::text::safe;

/// The places that an agent must not be able to reach. The daemon writes them to `boundary.json`,
/// which contains no secret.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Boundary {
    pub homes: BTreeSet<PathBuf>,
    pub reviewer_sockets: BTreeSet<PathBuf>,
    pub gh_config_dirs: BTreeSet<PathBuf>,
    pub secret_files: BTreeSet<PathBuf>,
    /// The D-Bus address through which the daemon's `gh` reaches a keyring.
    pub keyring_bus: Option<String>,
    /// The digest of the only GitHub token that this agent may have.
    pub read_token_digest: Option<Digest>,
}

pub fn token_digest(token: &str) -> Digest {
    Digest::of_bytes(format!("airlock read token {}", token.trim()).as_bytes())
}

named_enum! {
    Status { Ok = "ok", Warning = "warning", Failed = "failed" }
}

#[derive(PartialEq, Serialize)]
pub struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
}

/// A doctor's findings. The text of each warning or failure ends by saying how to fix it.
#[derive(Default, Serialize)]
pub struct Checkup {
    findings: Vec<Finding>,
}

impl Checkup {
    /// Records one failure for each problem, or `ok_message` if the check has found nothing.
    pub fn check(
        &mut self,
        check: &'static str,
        ok_message: &str,
        problems: impl IntoIterator<Item = String>,
    ) {
        self.add(check, Status::Failed, problems);
        if !self.findings.iter().any(|finding| finding.check == check) {
            self.add(check, Status::Ok, [ok_message.to_owned()]);
        }
    }

    /// Records what is worth seeing, but is no problem.
    pub fn note(&mut self, check: &'static str, notes: impl IntoIterator<Item = String>) {
        self.add(check, Status::Ok, notes);
    }

    pub fn warn(&mut self, check: &'static str, warnings: impl IntoIterator<Item = String>) {
        self.add(check, Status::Warning, warnings);
    }

    fn add(
        &mut self,
        check: &'static str,
        status: Status,
        details: impl IntoIterator<Item = String>,
    ) {
        for detail in details {
            let finding = Finding {
                check,
                status,
                detail,
            };
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }

    pub fn failures(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.status == Status::Failed)
            .count()
    }

    pub fn text(&self) -> String {
        let width = self
            .findings
            .iter()
            .map(|finding| finding.check.len())
            .max()
            .unwrap_or(0);
        let mut text = String::new();
        for Finding {
            check,
            status,
            detail,
        } in &self.findings
        {
            text += &format!("{status:7}  {check:width$}  {}\n", safe(detail));
        }
        text
    }
}
