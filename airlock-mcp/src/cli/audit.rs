//! Runs `airlock audit`, which checks an exported ledger and prints the result.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use airlock_proto::text::safe;
use serde_json::json;

use super::output::{Failure, Output, ignore_broken_pipe, json_line, print, print_notice};
use crate::audit::{self, AuditError, Report};

#[derive(clap::Args)]
pub struct Options {
    /// A file that `airlock-trusted export` printed
    file: PathBuf,
    /// The daemon's public key: agents/default/key.pub in the home
    #[arg(long, value_name = "KEY")]
    key: PathBuf,
    /// Also check this older export, and that FILE continues it
    #[arg(long, value_name = "OLD")]
    extends: Option<PathBuf>,
    /// Print one row a request, if the ledger passes
    #[arg(
        long,
        value_name = "FORMAT",
        ignore_case = true,
        conflicts_with = "json"
    )]
    report: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
}

pub fn run(options: &Options, output: Output) -> Result<ExitCode, Failure> {
    let failed = |error: AuditError| {
        if output.json {
            let _ = print(&json_line(
                &json!({"passed": false, "line": error.line(), "message": error.to_string()}),
            ));
        }
        Failure::Other(error.to_string())
    };
    let key = audit::read_key(&options.key).map_err(|cause| {
        failed(AuditError::Key {
            path: options.key.clone(),
            cause,
        })
    })?;
    let old = match &options.extends {
        Some(path) => Some(audit::check(path, &key, None, None).map_err(failed)?),
        None => None,
    };
    let mut report = match options.report {
        Some(Format::Csv) => Some(Report::new().map_err(failed)?),
        None => None,
    };
    let checked =
        audit::check(&options.file, &key, old.as_ref(), report.as_mut()).map_err(failed)?;

    let entries = checked.chain.length;
    let mut verdict = format!(
        "{} passes: {entries} {}, all signed and in order, with none missing up to the export at {:.0}.",
        options.file.display(),
        if entries == 1 { "entry" } else { "entries" },
        checked.exported_at
    );
    if let Some(old) = &old {
        verdict += &format!(
            " It continues {} with {} more.",
            old.path.display(),
            entries - old.chain.length
        );
    }
    if let Some(report) = report {
        ignore_broken_pipe(report.write_csv(io::stdout().lock()))?;
        print_notice(&verdict);
    } else {
        let summary = json!({
            "passed": true, "entries": entries, "head": checked.chain.head,
            "exported_at": checked.exported_at, "key_id": key.id(),
        });
        print(&output.render(&summary, |_| safe(&verdict) + "\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}
