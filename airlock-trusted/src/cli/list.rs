//! Implements `list` and `log`.

use airlock_proto::ledger::Entry;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, Overview, Reply, Summary, View};
use airlock_proto::table::table;
use airlock_proto::text::{duration, safe, safe_json, time};
use airlock_review::client::ClientError;
use airlock_review::layout;
use jiff::ZonedDateTime;
use serde_json::{Value, json};

use super::login::LoginOptions;
use super::{Result, bypass, say};

/// Lists the queue. If there is a search, even an empty one, it lists the history instead.
pub fn list(login: &LoginOptions, search: Option<String>, limit: u32, json: bool) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let overview = client.overview()?;
    bypass::print_active(&overview.bypasses, json)?;
    let is_history = search.is_some();
    let now = ZonedDateTime::now();
    let (requests, if_empty) = match search {
        Some(search) => match client.call(Command::History {
            search,
            before: None,
            limit,
        })? {
            Reply::History { requests, .. } => (requests, "No requests were found."),
            _ => return Err(ClientError::Garbled.into()),
        },
        None => {
            print_blocking_notices(&overview);
            (
                overview.queue,
                "Nothing is waiting. `list --all` shows earlier requests.",
            )
        }
    };
    match requests.as_slice() {
        _ if json => say(safe_json(&json!(requests))),
        [] => say(if_empty),
        _ if is_history => say(table(
            ["ID", "STATE", "AGENT", "DECIDED", "SUMMARY"],
            requests.iter().map(|request| history_row(request, &now)),
        )),
        _ => say(table(
            ["ID", "STATE", "AGENT", "LEFT", "SUMMARY"],
            requests.iter().map(|request| queue_row(request, &now)),
        )),
    }
}

/// Prints the problems that will make approved requests fail.
pub fn print_blocking_notices(overview: &Overview) {
    for notice in overview.notices.iter().filter(|notice| notice.blocking) {
        eprintln!("{}", safe(&notice.to_string()));
    }
}

fn queue_row(request: &Summary, now: &ZonedDateTime) -> [String; 5] {
    let time_left = if request.phase.awaits_reviewer() {
        duration(request.deadline().duration_since(now.timestamp()).as_secs())
    } else {
        String::new()
    };
    row(request, time_left)
}

fn history_row(request: &Summary, now: &ZonedDateTime) -> [String; 5] {
    let decided = match layout::who_decided(request).zip(request.decision.as_ref()) {
        Some((who, decision)) => format!("{who} at {}", layout::local_time(decision.at, now)),
        None => String::new(),
    };
    row(request, decided)
}

fn row(request: &Summary, when: String) -> [String; 5] {
    let mut state = layout::status(request).label.to_lowercase();
    // Scripts look for the state, the cause and the verdict by their own names.
    if request.state == State::Closed {
        state = format!("{}, {state}", request.state);
    }
    if let Some(cause) = request.cause {
        state += &format!(" ({cause})");
    }
    if let Some(verdict) = request.verification {
        state += &format!(", {verdict}");
    }
    if let Some(votes) = layout::votes_in_brief(request) {
        state += &format!(" ({votes})");
    }
    let mut summary = request.summary.clone();
    if let Some(place) = request.place {
        let batch = place.batch;
        summary = format!("{batch} {}/{}: {summary}", place.step, place.step_count);
    }
    [
        request.id.to_string(),
        state,
        request.agent.clone(),
        when,
        summary,
    ]
}

pub fn log(login: &LoginOptions, request: Option<RequestId>, limit: u32, json: bool) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let Reply::Log(entries) = client.call(Command::Log { request, limit })? else {
        return Err(ClientError::Garbled.into());
    };
    if json {
        return say(safe_json(&json!(entries)));
    }
    say(table(
        ["SEQ", "AT", "KIND", "REQUEST", "SOURCE", "DETAILS"],
        entries.iter().map(log_row),
    ))
}

fn log_row(entry: &Entry) -> [String; 6] {
    const SHOWN_DETAILS: [&str; 20] = [
        "agent",
        "action",
        "batch",
        "step",
        "decision",
        "have",
        "need",
        "approvers",
        "status",
        "code",
        "http_status",
        "verdict",
        "remark",
        "changed_since",
        "cause",
        "cause_field",
        "exit_code",
        "name",
        "fingerprint",
        "note",
    ];
    let mut details = Vec::new();
    if let Some(reviewer) = &entry.reviewer {
        details.push(format!("by {reviewer}"));
    }
    if let Some(rule) = &entry.rule {
        details.push(rule.clone());
    }
    if let Some(Value::Array(approved)) = entry.details.get("approves") {
        details.push(format!("approves={}", approved.len()));
    }
    for name in SHOWN_DETAILS {
        if let Some(value) = entry.details.get(name) {
            details.push(format!("{name}={value}"));
        }
    }
    [
        entry.seq.unwrap_or_default().to_string(),
        time(entry.at),
        entry.kind.clone(),
        entry.request_id.map(String::from).unwrap_or_default(),
        entry
            .source
            .map(|source| source.to_string())
            .unwrap_or_default(),
        details.join(" "),
    ]
}
