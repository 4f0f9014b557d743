//! Serves the routes for workflows and their runs.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Call, Response, object, user};
use crate::github::{FIRST_COMMIT, Repo, Run, WorkflowRun};

const MAX_INPUTS: usize = 25;

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", ["workflows"]) => {
            // Workflows count up from 1, and `ci.yml` is named "The ci workflow".
            let listed = repo.workflows.iter().zip(1..).map(|(file, id)| {
                let name = format!("The {} workflow", file.trim_end_matches(".yml"));
                let path = workflow_path(file);
                object(
                    "workflow",
                    json!({"id": id, "name": name, "path": path, "state": "active"}),
                )
            });
            call.page_in(
                listed,
                |page, total| json!({"total_count": total, "workflows": page}),
            )
        }
        ("GET", ["workflows", workflow]) => {
            let path = workflow_path(repo.workflows.get(*workflow)?);
            Response::json(
                200,
                object("workflow", json!({"path": path, "state": "active"})),
            )
        }
        ("POST", ["workflows", workflow, "dispatches"]) => {
            let workflow = repo.workflows.get(*workflow)?.clone();
            dispatch(repo, workflow, call)
        }
        ("GET", ["workflows", workflow, "runs"]) => {
            list(repo, Some(repo.workflows.get(*workflow)?), call)
        }
        ("GET", ["runs"]) => list(repo, None, call),
        ("GET", ["runs", id]) => Response::json(200, run(find(repo, id)?)),
        ("POST", ["runs", id, "rerun"]) => rerun(find(repo, id)?, false, call),
        ("POST", ["runs", id, "rerun-failed-jobs"]) => rerun(find(repo, id)?, true, call),
        _ => return None,
    })
}

fn find<'a>(repo: &'a mut Repo, id: &str) -> Option<&'a mut WorkflowRun> {
    repo.workflow_runs
        .iter_mut()
        .find(|run| run.id.to_string() == id)
}

fn dispatch(repo: &mut Repo, workflow: String, call: &Call) -> Response {
    let on = call.text("ref").unwrap_or_default();
    let branch = on.strip_prefix("refs/heads/").unwrap_or(&on);
    let tag = on.strip_prefix("refs/tags/").unwrap_or(&on);
    let (name, sha) = match repo.branches.get(branch) {
        Some(sha) => (branch.to_owned(), sha.clone()),
        None if repo.tags.contains(tag) => (tag.to_owned(), FIRST_COMMIT.to_owned()),
        None => return Response::error(422, &format!("No ref found for: {on}")),
    };
    let inputs = call.body["inputs"].clone();
    if inputs
        .as_object()
        .is_some_and(|inputs| inputs.len() > MAX_INPUTS)
    {
        return Response::error(
            422,
            &format!("Invalid request.\n\nNo more than {MAX_INPUTS} properties are allowed."),
        );
    }
    let id = repo.next_id();
    repo.workflow_runs.push(WorkflowRun {
        id,
        workflow: workflow.clone(),
        event: "workflow_dispatch".into(),
        branch: name,
        sha,
        actor: call.login.clone(),
        attempt: 1,
        created_at: call.now,
        started_at: call.now,
        ..WorkflowRun::default()
    });
    repo.runs.push(Run {
        workflow,
        on,
        inputs,
    });
    if call.body["return_run_details"] == true {
        Response::json(
            200,
            object("workflow-dispatch-response", json!({"workflow_run_id": id})),
        )
    } else {
        Response::empty(204)
    }
}

fn rerun(run: &mut WorkflowRun, failed_only: bool, call: &Call) -> Response {
    match run.conclusion.as_deref() {
        None => return Response::error(403, "This workflow is already running"),
        Some("success") if failed_only => {
            return Response::error(403, "This workflow run cannot be retried");
        }
        Some(_) => {}
    }
    run.attempt += 1;
    run.conclusion = None;
    run.started_at = call.now;
    run.reruns.push(failed_only);
    Response::json(201, json!({}))
}

fn list(repo: &Repo, workflow: Option<&String>, call: &Call) -> Response {
    // Of the forms that `created` takes, only `>=TIME` is understood.
    let created = call.request.query("created");
    let since: Option<Timestamp> = created.and_then(|range| range.strip_prefix(">=")?.parse().ok());
    let is_wanted = |run: &&WorkflowRun| {
        workflow.is_none_or(|workflow| *workflow == run.workflow)
            && since.is_none_or(|since| run.created_at >= since)
            && call.wants("event", &run.event)
            && call.wants("branch", &run.branch)
            && call.wants("actor", &run.actor)
            && call.wants("head_sha", &run.sha)
    };
    let runs = repo.workflow_runs.iter().rev().filter(is_wanted).map(run);
    call.page_in(
        runs,
        |page, total| json!({"total_count": total, "workflow_runs": page}),
    )
}

fn workflow_path(workflow: &str) -> String {
    format!(".github/workflows/{workflow}")
}

fn run(run: &WorkflowRun) -> Value {
    let status = if run.conclusion.is_some() {
        "completed"
    } else {
        "queued"
    };
    let fields = json!({
        "display_title": format!("A {} to {}", run.event, run.branch),
        "id": run.id, "path": workflow_path(&run.workflow), "event": run.event, "head_branch": run.branch,
        "head_sha": run.sha, "actor": user(&run.actor), "triggering_actor": user(&run.actor),
        "run_attempt": run.attempt, "status": status, "conclusion": run.conclusion,
        "created_at": run.created_at, "updated_at": run.started_at, "run_started_at": run.started_at,
    });
    object("workflow-run", fields)
}
