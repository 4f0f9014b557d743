//! The actions that run a workflow, and run it again.

use std::collections::BTreeSet;

use airlock_proto::request::Verdict;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::call::encode;
use super::reader::{Checked, Likeness, Reader, Unsure};
use super::subject::SubjectProbe;
use super::{ApiCall, Endpoint, NameKind, Operation, action, destructive, limits, repo_param};
use crate::actions::{Action, Counterpart, Param, ParamKind, Registry};
use crate::model::{Plan, Prepared};

pub(super) fn actions() -> Vec<Action> {
    vec![
        destructive(action::<Dispatch>(
            "dispatch_workflow",
            "Run a GitHub Actions workflow.",
            vec![
                repo_param(),
                Param::required("workflow", NameKind::Workflow, "File name, such as ci.yml"),
                Param::required("ref", NameKind::Ref, "Branch or tag"),
                Param::optional(
                    "inputs",
                    ParamKind::list(NameKind::Input),
                    "Each name=value",
                ),
            ],
        )),
        destructive(action::<Rerun>(
            "rerun_workflow",
            "Repeat a GitHub Actions run.",
            vec![
                repo_param(),
                Param::required("run", NameKind::Number, "Its id"),
                Param::optional("failed_only", ParamKind::Boolean, "").defaulting(true),
            ],
        ))
        // A run's id doesn't say what it ran.
        .with_effect_of(
            "github.dispatch_workflow",
            &[
                ("workflow", Counterpart::Unknown),
                ("ref", Counterpart::Unknown),
                ("inputs", Counterpart::Unknown),
            ],
        ),
    ]
}

fn runs(repo: &str) -> Endpoint {
    Endpoint::repo(repo).join("actions").join("runs")
}

#[derive(Deserialize)]
struct Dispatch {
    repo: String,
    workflow: String,
    #[serde(rename = "ref")]
    git_ref: String,
    inputs: Option<Vec<String>>,
}

impl Dispatch {
    fn inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.inputs
            .iter()
            .flatten()
            .filter_map(|input| input.split_once('='))
    }

    fn dispatch(&self, return_run_details: Option<bool>) -> ApiCall {
        let endpoint = Endpoint::repo(&self.repo)
            .join("actions")
            .join("workflows")
            .join(&self.workflow);
        let inputs: Map<String, Value> = self
            .inputs()
            .map(|(name, value)| (name.to_owned(), value.into()))
            .collect();
        let inputs = (!inputs.is_empty()).then_some(inputs);
        ApiCall::send(
            "POST",
            endpoint.join("dispatches"),
            json!({"ref": self.git_ref, "inputs": inputs, "return_run_details": return_run_details}),
        )
        .returning_id_at("/workflow_run_id")
    }
}

impl Operation for Dispatch {
    fn call(&self) -> ApiCall {
        self.dispatch(Some(true))
    }

    /// An Enterprise Server may not know `return_run_details`, and would then refuse the whole call.
    fn plan(&self, _: &Prepared, registry: &Registry) -> Plan {
        if registry.config.github.host.is_enterprise_server() {
            self.dispatch(None).plan(registry)
        } else {
            self.call().plan(registry)
        }
    }

    fn summary(&self) -> String {
        format!(
            "Run workflow {} of {} on {}",
            self.workflow, self.repo, self.git_ref
        )
    }

    fn page(&self) -> String {
        format!("/actions/workflows/{}", encode(&self.workflow))
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Runs the code on that ref with the repository's secrets. It may deploy or publish."]
    }

    fn problem(&self) -> Option<&'static str> {
        let mut seen = BTreeSet::new();
        let twice = self
            .inputs()
            .any(|(name, _)| !seen.insert(name.to_lowercase()));
        twice.then_some("`inputs` names one input twice")
    }

    fn check_limits(&self) -> Result<(), String> {
        limits::check_count("inputs", self.inputs.as_deref(), limits::WORKFLOW_INPUTS)
    }

    /// Only the reply links a run to the dispatch that started it.
    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let id = github.made().ok_or(Unsure)?;
        Ok(github.judge_made(runs(&self.repo), id)?.with_reference())
    }
}

#[derive(Deserialize)]
struct Rerun {
    repo: String,
    run: u64,
    failed_only: bool,
}

#[derive(Deserialize)]
struct Run {
    run_attempt: u64,
    /// When its latest attempt began.
    run_started_at: Timestamp,
}

impl Operation for Rerun {
    fn call(&self) -> ApiCall {
        let verb = if self.failed_only {
            "rerun-failed-jobs"
        } else {
            "rerun"
        };
        ApiCall::send(
            "POST",
            runs(&self.repo).join(self.run).join(verb),
            json!({}),
        )
    }

    fn summary(&self) -> String {
        let jobs = if self.failed_only {
            "the failed jobs"
        } else {
            "every job"
        };
        format!("Rerun {jobs} of workflow run {} of {}", self.run, self.repo)
    }

    fn subject(&self) -> Option<SubjectProbe> {
        Some(SubjectProbe::WorkflowRun(runs(&self.repo).join(self.run)))
    }

    fn page(&self) -> String {
        format!("/actions/runs/{}", self.run)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![
            "Runs that run's code again with the secrets that it had. It may deploy or publish, even an old commit.",
        ]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let Some(run) = github.get::<Run>(runs(&self.repo).join(self.run))? else {
            return Ok(Verdict::Contradicted.into());
        };
        // What a rerun makes is an attempt, whose number tells it from that of an identical request.
        let is_new = run.run_attempt > 1 && run.run_started_at >= github.since();
        Ok(github.judge_created(is_new.then_some((run.run_attempt, Likeness::Same))))
    }
}
