//! Implements `list`, `show` and `log`.

use std::fmt::Write;

use airlock_proto::ledger::Entry;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, Overview, Phase, Reply, Review, Summary, View};
use airlock_proto::table::table;
use airlock_proto::text::{duration, safe, safe_json, time};
use airlock_review::client::ClientError;
use airlock_review::layout::{self, Section};
use jiff::Timestamp;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::login::LoginOptions;
use super::{Result, bypass, say};

/// Lists the queue. If there is a search, even an empty one, it lists the history instead.
pub fn list(login: &LoginOptions, search: Option<String>, limit: u32, json: bool) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let overview = client.overview()?;
    bypass::print_active(&overview.bypasses, json)?;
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
        _ => say(table(
            ["ID", "STATE", "AGENT", "LEFT", "SUMMARY"],
            requests.into_iter().map(list_row),
        )),
    }
}

/// Prints the problems that will make approved requests fail.
pub fn print_blocking_notices(overview: &Overview) {
    for notice in overview.notices.iter().filter(|notice| notice.blocking) {
        eprintln!("{}", safe(&notice.to_string()));
    }
}

fn list_row(request: Summary) -> [String; 5] {
    let mut state = layout::status(&request).label.to_lowercase();
    if let Some(cause) = request.cause {
        state += &format!(" ({cause})");
    }
    if let Some(verdict) = request.verification {
        state += &format!(", {verdict}");
    }
    let time_left = if request.phase.awaits_reviewer() {
        duration(
            request
                .deadline()
                .duration_since(Timestamp::now())
                .as_secs(),
        )
    } else {
        String::new()
    };
    [
        request.id.to_string(),
        state,
        request.agent,
        time_left,
        request.summary,
    ]
}

pub fn show(login: &LoginOptions, id: RequestId, json: bool) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let review = Review {
        binding: None,
        ..client.review(Command::Open { id })?
    };
    bypass::print_active(&client.overview()?.bypasses, json)?;
    if json {
        return say(safe_json(&json!(review)));
    }
    // The diff comes first here, so that the plan is what stays on screen.
    let mut text = sections_text(&[layout::appendix(&review), layout::sections(&review)].concat());
    write!(text, "\nState: {}", review.request.state)?;
    if review.request.phase.awaits_reviewer() {
        write!(text, ", until {}", time(review.request.deadline()))?;
    }
    match (review.request.phase, review.plan_digest) {
        (Phase::Deciding, Some(plan)) => write!(
            text,
            "\nTo approve and execute: airlock-trusted approve {id} --plan {plan}"
        )?,
        (Phase::Attention, Some(plan)) => {
            write!(
                text,
                "\nTo run it again: airlock-trusted retry {id} --plan {plan}"
            )?;
            write!(
                text,
                "\n  If it asks you to confirm that the last attempt had no effect, add --checked."
            )?;
            write!(text, "\nTo give up: airlock-trusted close {id} --note TEXT")?;
        }
        _ => {}
    }
    say(text)
}

pub fn sections_text(sections: &[Section]) -> String {
    const LABEL_WIDTH: usize = 11;
    let mut text = String::new();
    for section in sections {
        if !section.title.is_empty() {
            text += &format!("\n{}\n", section.title);
        }
        let is_diff = section
            .rows
            .first()
            .is_some_and(|row| row.tone == layout::Tone::Marker);
        for row in &section.rows {
            let padding = " ".repeat(if is_diff {
                0
            } else {
                LABEL_WIDTH.saturating_sub(row.label.width())
            });
            match row.tone {
                layout::Tone::Headline => {
                    text += &format!("{}{}\n", if text.is_empty() { "" } else { "\n" }, row.text)
                }
                _ => text += &format!("  {}{padding} {}\n", row.label, row.text),
            }
        }
    }
    text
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
    const SHOWN_DETAILS: [&str; 13] = [
        "agent",
        "action",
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
        "note",
    ];
    let mut details = Vec::new();
    if let Some(reviewer) = &entry.reviewer {
        details.push(format!("by {reviewer}"));
    }
    if let Some(rule) = &entry.rule {
        details.push(rule.clone());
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
