//! Serves a commit's check runs and its combined status.

use serde_json::json;

use super::{Call, Response, object};
use crate::github::Repo;

pub fn answer(repo: &Repo, call: &Call, sha: &str, kind: &str) -> Option<Response> {
    let checks = repo.checks.get(sha).cloned().unwrap_or_default();
    Some(match (call.method, kind) {
        ("GET", "check-runs") => {
            let runs = checks.runs.iter().map(|(name, conclusion)| {
                let status = conclusion.map_or("in_progress", |_| "completed");
                let fields =
                    json!({"name": name, "head_sha": sha, "status": status, "conclusion": conclusion});
                object("check-run", fields)
            });
            call.page_in(
                runs,
                |page, total| json!({"total_count": total, "check_runs": page}),
            )
        }
        ("GET", "status") => {
            let has = |wanted| checks.statuses.iter().any(|(_, state)| *state == wanted);
            // GitHub calls a commit that has no status at all pending.
            let state = if has("failure") || has("error") {
                "failure"
            } else if has("pending") || checks.statuses.is_empty() {
                "pending"
            } else {
                "success"
            };
            let statuses = checks.statuses.iter().map(|(context, state)| {
                let fields = json!({"context": context, "state": state});
                object("simple-commit-status", fields)
            });
            call.page_in(statuses, |page, total| {
                let fields =
                    json!({"state": state, "sha": sha, "total_count": total, "statuses": page});
                object("combined-commit-status", fields)
            })
        }
        _ => return None,
    })
}
