//! Runs `airlock batch`, which asks for the steps that a file lists.

use std::process::ExitCode;

use airlock_proto::batch::Step;
use airlock_proto::limits::FRAME_BYTES;

use super::output::{Failure, Output};
use super::requests::{CommonOptions, report_created};
use crate::input;
use crate::link::{Link, LinkError, read_steps};

#[derive(clap::Args)]
#[command(after_help = r#"Example:
  airlock batch - --reason 'Fixes issue 41' <<'END'
  [{"action": "github.push", "arguments": {"repo": "acme/app", "branch": "fix", "sha": "HEAD"}},
   {"action": "github.create_pull_request",
    "arguments": {"repo": "acme/app", "head": "fix", "base": "main", "title": "Fix the greeting"}}]
END"#)]
pub struct Options {
    /// The steps as a JSON list, each with `action` and `arguments`; - is standard input
    file: String,
    /// Try every step, in any order, even if one fails
    #[arg(long)]
    independent: bool,
    #[command(flatten)]
    common: CommonOptions,
}

pub async fn run(link: &Link, options: Options, output: Output) -> Result<ExitCode, Failure> {
    let steps = read_file(&options.file)?;
    let mut arguments = options.common.arguments_with(Vec::new());
    arguments.insert("independent".to_owned(), options.independent.into());
    let created = link.create_batch(steps, arguments).await?;
    report_created(link, created, &options.common, output).await
}

fn read_file(path: &str) -> Result<Vec<Step>, Failure> {
    let text = input::bytes(path, FRAME_BYTES)
        .and_then(|content| input::decode(content, path))
        .map_err(Failure::Other)?;
    let sent = serde_json::from_str(&text).map_err(|error| {
        Failure::Other(format!(
            "{} is not JSON: {error}. `airlock batch --help` has an example.",
            input::name(path)
        ))
    })?;
    Ok(read_steps(&sent).map_err(LinkError::from)?)
}
