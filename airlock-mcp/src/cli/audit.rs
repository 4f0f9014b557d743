//! Runs `airlock audit`, which checks an exported ledger and prints the result.

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use airlock_proto::ledger::PublicKey;
use airlock_proto::text::{safe, time};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::output::{Failure, Output, ignore_broken_pipe, json_line, print, print_notice};
use crate::audit::{
    self, ActionPattern, AuditError, Checked, CsvReport, Filters, History, Inspection, JsonlReport,
    Report, Requirement, ReviewerKeys, Selection, Signatures, period,
};
use crate::key_file;

const UNSIGNED_COMMAND: &str = "A signature covers a plan's digest; only the daemon's key says that the recorded command (argv) is that plan.";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("filtered").multiple(true)))]
pub struct Options {
    /// A file that `airlock-trusted export` printed
    file: PathBuf,
    /// The daemon's public key: agents/default/key.pub in the home
    #[arg(long, value_name = "KEY")]
    key: PathBuf,
    /// Also check this older export, and that FILE continues it
    #[arg(long, value_name = "OLD")]
    extends: Option<PathBuf>,
    /// Also check every passkey signature against these keys, from `airlock-trusted reviewer keys`
    #[arg(long, value_name = "KEYS")]
    reviewer_keys: Vec<String>,
    /// Also check that N of those people signed each approval that the filters select
    #[arg(long, value_name = "N", value_parser = parse_people, requires = "reviewer_keys", group = "filtered")]
    require_signatures: Option<NonZero<usize>>,
    /// Print a row for each request, or each entry decoded, if the ledger passes
    #[arg(
        long,
        value_name = "FORMAT",
        ignore_case = true,
        conflicts_with = "json",
        group = "filtered"
    )]
    report: Option<Format>,
    /// Select entries from this date or time on, such as 2026-12-01; UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = period::parse_start, requires = "filtered")]
    since: Option<Timestamp>,
    /// Select entries up to this time, or to the end of this date
    #[arg(long, value_name = "TIME", value_parser = period::parse_end, requires = "filtered")]
    until: Option<Timestamp>,
    /// Select entries in this reviewer's name; may be repeated
    #[arg(long, value_name = "NAME", requires = "filtered")]
    reviewer: Vec<String>,
    /// Select the requests for this action, or a pattern such as 'github.*'; may be repeated
    #[arg(long, value_name = "ACTION", value_parser = ActionPattern::parse, requires = "filtered")]
    action: Vec<ActionPattern>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Jsonl,
}

fn parse_people(typed: &str) -> Result<NonZero<usize>, &'static str> {
    let people = typed.trim().parse();
    people.map_err(|_| "write how many people must have signed, which is 1 or more")
}

/// An audit that passed.
struct Passed {
    key: PublicKey,
    checked: Checked,
    old: Option<Checked>,
    inspection: Inspection,
}

pub fn run(options: &Options, output: Output) -> Result<ExitCode, Failure> {
    let passed = audit(options).map_err(|error| {
        if output.json {
            let _ = print(&json_line(
                &json!({"passed": false, "line": error.line(), "message": error.to_string()}),
            ));
        }
        Failure::Other(error.to_string())
    })?;
    let verdict = passed.verdict();
    if let Some(report) = passed.inspection.report {
        ignore_broken_pipe(report.write(io::stdout().lock()))?;
        print_notice(&verdict);
    } else {
        print(&output.render(&passed.summary(), |_| safe(&verdict) + "\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn audit(options: &Options) -> Result<Passed, AuditError> {
    let key = key_file::read(&options.key).and_then(|pem| key_file::parse(&pem));
    let key = key.map_err(|cause| AuditError::Key {
        path: options.key.clone(),
        cause,
    })?;
    let mut inspection = Inspection::new(
        options.selection()?,
        options.signatures(&key)?,
        options.report().map_err(AuditError::Spool)?,
    );
    let old = match &options.extends {
        Some(path) => Some(audit::check(path, &key, None, &mut Inspection::default())?),
        None => None,
    };
    let checked = audit::check(&options.file, &key, old.as_ref(), &mut inspection)?;
    let unmatched = inspection.selection.warnings();
    if options.require_signatures.is_some() && !unmatched.is_empty() {
        return Err(AuditError::UnmatchedFilters(unmatched.join(" ")));
    }
    Ok(Passed {
        key,
        checked,
        old,
        inspection,
    })
}

impl Options {
    fn selection(&self) -> Result<Selection, AuditError> {
        if let (Some(since), Some(until)) = (self.since, self.until)
            && until < since
        {
            return Err(AuditError::EmptyPeriod);
        }
        Ok(Selection::new(Filters {
            since: self.since,
            until: self.until,
            reviewers: self.reviewer.clone(),
            actions: self.action.clone(),
        }))
    }

    fn signatures(&self, key: &PublicKey) -> Result<Option<Signatures>, AuditError> {
        if self.reviewer_keys.is_empty() {
            return Ok(None);
        }
        let people = self.require_signatures.map(NonZero::get);
        Ok(Some(Signatures {
            history: History::new(ReviewerKeys::read(&self.reviewer_keys)?, key),
            requirement: people.map(Requirement::new),
        }))
    }

    fn report(&self) -> io::Result<Option<Report>> {
        Ok(match self.report {
            Some(Format::Csv) => Some(Report::Csv(CsvReport::new()?)),
            Some(Format::Jsonl) => Some(Report::Jsonl(JsonlReport::new()?)),
            None => None,
        })
    }
}

impl Passed {
    fn verdict(&self) -> String {
        let entries = self.checked.chain.length;
        let mut sentences = vec![format!(
            "{} passes: {entries} {}, all signed and in order, with none missing up to the export at {}.",
            self.checked.path.display(),
            if entries == 1 { "entry" } else { "entries" },
            time(self.checked.exported_at)
        )];
        if let Some(old) = &self.old {
            sentences.push(format!(
                "It continues {} with {} more.",
                old.path.display(),
                entries - old.chain.length
            ));
        }
        if let Some(signatures) = &self.inspection.signatures {
            sentences.push(describe_signatures(&signatures.history));
            sentences.push(describe_requirement(signatures.requirement.as_ref()));
            if signatures.requirement.is_some() {
                sentences.push(UNSIGNED_COMMAND.to_owned());
            }
        }
        sentences.extend(self.warnings());
        sentences.join(" ")
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = self.inspection.selection.warnings();
        if let Some(Signatures { history, .. }) = &self.inspection.signatures
            && history.local_approvals > 0
        {
            warnings.push(format!(
                "Local actions have {} of the signed approvals; only the daemon's key says what those asked for.",
                history.local_approvals
            ));
        }
        warnings
    }

    fn summary(&self) -> Value {
        let Checked {
            chain, exported_at, ..
        } = &self.checked;
        let mut summary = json!({
            "passed": true, "entries": chain.length, "head": chain.head,
            "exported_at": exported_at, "key_id": self.key.id(),
        });
        if let Some(signatures) = &self.inspection.signatures {
            summary["passkey_signatures"] = signatures.history.signatures.into();
            summary["warnings"] = self.warnings().into();
            if let Some(requirement) = &signatures.requirement {
                summary["approvals"] = requirement.approvals.into();
                summary["selected_approvals"] = requirement.selected.into();
            }
        }
        summary
    }
}

fn describe_signatures(history: &History) -> String {
    match history.signatures {
        0 => "It has no passkey signature.".to_owned(),
        1 => "Its one passkey signature fits a listed key and what was approved.".to_owned(),
        count => {
            format!("Its {count} passkey signatures fit the listed keys and what was approved.")
        }
    }
}

/// Says how much was checked, since a pass that covers no approval must not look like one that covers all.
fn describe_requirement(requirement: Option<&Requirement>) -> String {
    let Some(requirement) = requirement else {
        return "An approval that nobody signed passes too, unless you add --require-signatures."
            .to_owned();
    };
    let Requirement {
        people,
        approvals,
        selected,
        ..
    } = requirement;
    let signed = format!("signed by at least {people} of the listed people");
    match (*selected, approvals - selected) {
        (0, 0) => "It has no approval.".to_owned(),
        (0, _) => "The filters select no approval, so none had to be signed.".to_owned(),
        (_, 0) => format!("Every approval ({selected}) was {signed}."),
        (_, others) => format!(
            "Every selected approval ({selected}) was {signed}; the filters left out {others}."
        ),
    }
}
