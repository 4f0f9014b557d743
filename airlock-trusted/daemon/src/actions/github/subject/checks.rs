//! Reads a commit's check runs and its statuses, which GitHub keeps apart and shows together.

use airlock_proto::reviewer::{Checks, Name};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::GitHub;
use crate::actions::github::Endpoint;

const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 3;

#[derive(Deserialize)]
struct Page<T> {
    total_count: usize,
    #[serde(rename = "check_runs", alias = "statuses")]
    items: Vec<T>,
}

#[derive(Deserialize)]
struct CheckRun {
    name: Name,
    /// There is none until the run has ended.
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    context: Name,
    state: String,
}

/// A result that this version doesn't know counts as a failure.
pub(super) fn read(github: &mut GitHub<'_>, repo: &str, sha: &str) -> Checks {
    let commit = Endpoint::repo(repo).join("commits").join(sha);
    let (runs, has_all_runs) = list::<CheckRun>(github, &commit.clone().join("check-runs"));
    let (statuses, has_all_statuses) = list::<Status>(github, &commit.join("status"));
    let mut checks = Checks {
        is_partial: !(has_all_runs && has_all_statuses),
        ..Checks::default()
    };
    for run in runs {
        match run.conclusion.as_deref() {
            None => checks.unfinished.push(run.name),
            Some("success") => checks.passed += 1,
            Some("neutral" | "skipped") => checks.skipped += 1,
            Some(_) => checks.failed.push(run.name),
        }
    }
    for status in statuses {
        match status.state.as_str() {
            "pending" => checks.unfinished.push(status.context),
            "success" => checks.passed += 1,
            _ => checks.failed.push(status.context),
        }
    }
    checks
}

/// Returns the items that could be read, and whether those are all.
fn list<T: DeserializeOwned>(github: &mut GitHub<'_>, endpoint: &Endpoint) -> (Vec<T>, bool) {
    let mut items = Vec::new();
    for number in 1..=MAX_PAGES {
        let page = endpoint.clone().query("per_page", PAGE_SIZE);
        let Ok(page) = github.get::<Page<T>>(&page.query("page", number)) else {
            break;
        };
        items.extend(page.items.into_iter().take(PAGE_SIZE));
        if items.len() >= page.total_count {
            return (items, true);
        }
    }
    (items, false)
}

pub(super) fn warning(checks: &Checks) -> Option<String> {
    let text = match (checks.failed.len(), checks.unfinished.len()) {
        (0, 0) if checks.is_partial => {
            "Whether its checks pass is not known, since not all of them could be read.".to_owned()
        }
        (0, 0) => return None,
        (0, unfinished) => format!("Its checks do not pass yet: {unfinished} not finished."),
        (failed, 0) => format!("Its checks do not pass: {failed} failed."),
        (failed, unfinished) => {
            format!("Its checks do not pass: {failed} failed, {unfinished} not finished.")
        }
    };
    Some(text)
}
