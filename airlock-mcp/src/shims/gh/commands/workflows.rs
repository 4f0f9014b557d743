//! Plans `gh workflow run` and `gh run rerun`.

use std::collections::BTreeMap;

use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Command, unsupported_switch};
use crate::shims::gh::api_actions::plain;
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::repo::{Address, Repo};
use crate::shims::gh::steps::{Plan, PrintedLink, Step};
use crate::shims::gh::{Result, input, reads};

pub const RUN: Command = Command {
    name: "workflow run",
    usage: "FILE | NAME | ID",
    operands: 1..=1,
    flags: &[
        Flag::value("field").short('F'),
        Flag::value("raw-field").short('f'),
        Flag::switch("json"),
        Flag::value("ref").short('r'),
    ],
    plan: plan_run,
};

pub const RERUN: Command = Command {
    name: "run rerun",
    usage: "RUN-ID",
    operands: 1..=1,
    flags: &[
        Flag::switch("failed"),
        unsupported_switch("debug").short('d'),
        Flag::value("job")
            .short('j')
            .refused("no action reruns one job. Pass the run's id and --failed."),
    ],
    plan: plan_rerun,
};

#[derive(Deserialize)]
struct Workflows {
    workflows: Vec<Workflow>,
}

#[derive(Deserialize)]
struct Workflow {
    id: u64,
    name: String,
    path: String,
}

fn plan_run(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let inputs = inputs(parsed)?;
    let repo = context.repo()?;
    let workflow = file_of(&repo, parsed.operand().unwrap_or_default().trim())?;
    let git_ref = match parsed.filled("ref") {
        Some(git_ref) => git_ref.to_owned(),
        None => context.default_branch(&repo, "--ref")?,
    };
    let run = json!({"workflow": workflow, "ref": git_ref, "inputs": inputs});
    let step = Step::new("github.dispatch_workflow", &repo, run);
    let link = PrintedLink::BeforeReference(format!("{}/actions/runs/", repo.url()));
    Ok(Plan::new(vec![step]).printing(link))
}

fn inputs(parsed: &Parsed) -> Result<Vec<String>> {
    let fields = parsed.uses(&["field", "raw-field"]);
    let mut inputs: BTreeMap<String, Value> = BTreeMap::new();
    if parsed.is_on("json") {
        if !fields.is_empty() {
            return Err("Give the inputs either with --json or with -f and -F.".into());
        }
        inputs = serde_json::from_str(&input::text("-")?)
            .map_err(|error| format!("--json needs a JSON object on standard input: {error}."))?;
    }
    for (flag, field) in fields {
        let (name, value) = field
            .split_once('=')
            .ok_or_else(|| format!("--{flag} takes NAME=VALUE, not {}.", excerpt(field)))?;
        let value = match value.strip_prefix('@') {
            Some(path) if flag == "field" => input::text(path)?,
            _ => value.to_owned(),
        };
        inputs.insert(name.to_owned(), value.into());
    }
    inputs.retain(|_, value| !value.is_null());
    let pair = |(name, value)| format!("{name}={}", plain(value));
    Ok(inputs.iter().map(pair).collect())
}

/// A rule and a reviewer can judge a file's name, so an id is looked up too where that is possible.
fn file_of(repo: &Repo, typed: &str) -> Result<String> {
    let lowercase = typed.to_lowercase();
    if lowercase.ends_with(".yml") || lowercase.ends_with(".yaml") {
        return Ok(typed.to_owned());
    }
    let id = typed.parse::<u64>().ok();
    let what = format!("The workflow {} of {repo}", excerpt(typed));
    let listed = match reads::get_in::<Workflows>(repo, "actions/workflows?per_page=100") {
        Ok(listed) => listed.workflows,
        Err(_) if id.is_some() => Vec::new(),
        Err(unread) => return Err(unread.explain(&what, "Pass its file's name, such as ci.yml.")),
    };
    let files: Vec<&str> = listed
        .iter()
        .filter(|workflow| Some(workflow.id) == id || workflow.name.to_lowercase() == lowercase)
        .filter_map(|workflow| workflow.path.rsplit('/').next())
        .collect();
    match files[..] {
        [file] => Ok(file.to_owned()),
        [] if id.is_some() => Ok(typed.to_owned()),
        [] => Err(format!("{what} was not found. Pass its file's name, such as ci.yml.").into()),
        _ => Err(format!("{what} could be {}. Pass one of those.", files.join(" or ")).into()),
    }
}

fn plan_rerun(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let typed = parsed.operand().unwrap_or_default().trim();
    let (repo, id) = if let Some(address) = Address::parse(typed)
        && let Some(repo) = address.repo()
        && let [_, _, "actions", "runs", id, ..] = address.segments[..]
    {
        (context.on_own_host(repo)?, id)
    } else {
        (context.repo()?, typed)
    };
    let run: u64 = id
        .parse()
        .map_err(|_| "Name the run by its id, which `gh run list` shows.")?;
    let rerun = json!({"run": run, "failed_only": parsed.is_on("failed")});
    let step = Step::new("github.rerun_workflow", &repo, rerun);
    Ok(Plan::new(vec![step]))
}
