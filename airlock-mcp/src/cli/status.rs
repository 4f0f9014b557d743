//! Runs `airlock status`, which shows the daemon's state and this agent's requests.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use airlock_proto::batch::AnyId;
use airlock_proto::lenient;
use airlock_proto::limits::{DEFAULT_PAGE_SIZE, PAGE_SIZE};
use airlock_proto::request::{RequestView, State};
use airlock_proto::table::table;
use airlock_proto::text::{safe, time};
use serde::Serialize;

use super::describe::{describe, place_in_words, state_cell};
use super::output::{Failure, Output, exit_code, ignore_broken_pipe, print, try_print};
use crate::link::{Backoff, DaemonStatus, Link, LinkError, Page, View};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Options {
    /// Show only this request or batch
    id: Option<AnyId>,
    /// Show it again at each change; with an ID, until it is final
    #[arg(long)]
    watch: bool,
    /// List only the requests in this state
    #[arg(long, conflicts_with = "id", value_parser = parse_state)]
    state: Option<State>,
    /// List at most this many, newest first [default: 20, or all with --json]
    #[arg(long, value_name = "N", conflicts_with = "id", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
}

fn parse_state(text: &str) -> Result<State, String> {
    let name =
        lenient::choice(&text.into(), State::NAMES).map_err(|problem| format!("it {problem}"))?;
    State::from_name(name).ok_or_else(|| "it is not a state".to_owned())
}

/// What the daemon reported at one moment.
#[derive(Serialize)]
#[serde(untagged)]
enum Snapshot {
    One(View),
    All {
        #[serde(flatten)]
        daemon: DaemonStatus,
        requests: Vec<RequestView>,
        #[serde(skip)]
        has_more: bool,
    },
}

impl Snapshot {
    fn is_down(&self) -> bool {
        matches!(
            self,
            Self::All {
                daemon: DaemonStatus::Down { .. },
                ..
            }
        )
    }

    fn down(next: String) -> Self {
        Self::All {
            daemon: DaemonStatus::Down { next },
            requests: Vec::new(),
            has_more: false,
        }
    }
}

pub async fn run(link: &Link, options: &Options, output: Output) -> Result<ExitCode, Failure> {
    if options.watch {
        return watch(link, options, output).await;
    }
    let snapshot = take_snapshot(link, options, output).await?;
    print(&output.render(&snapshot, render_text))?;
    Ok(exit_code(!snapshot.is_down()))
}

async fn watch(link: &Link, options: &Options, output: Output) -> Result<ExitCode, Failure> {
    let mut shown = String::new();
    let mut backoff = Backoff::default();
    let mut subscription = None;
    loop {
        let refresh = async {
            // Subscribe before taking the snapshot, so that no change is missed in between.
            if subscription.is_none() {
                subscription = Some(link.watch().await?);
            }
            take_snapshot(link, options, output).await
        };
        let snapshot = match refresh.await {
            Err(error) if error.is_outage() => Snapshot::down(error.to_string()),
            snapshot => snapshot?,
        };
        let page = output.render(&snapshot, render_text);
        if page != shown {
            let prefix = if output.json {
                ""
            } else if io::stdout().is_terminal() {
                CLEAR_SCREEN
            } else if shown.is_empty() {
                ""
            } else {
                "\n"
            };
            if let Err(error) = try_print(&format!("{prefix}{page}")) {
                ignore_broken_pipe(Err(error))?;
                return Ok(ExitCode::SUCCESS);
            }
            shown = page;
        }
        if let Snapshot::One(view) = &snapshot
            && view.is_final()
        {
            return Ok(ExitCode::SUCCESS);
        }
        if !snapshot.is_down()
            && let Some(session) = &mut subscription
        {
            backoff = Backoff::default();
            if session.status_changed.changed().await.is_err() {
                subscription = None;
            }
        } else {
            subscription = None;
            backoff.pause().await;
        }
    }
}

async fn take_snapshot(
    link: &Link,
    options: &Options,
    output: Output,
) -> Result<Snapshot, LinkError> {
    if let Some(id) = options.id {
        return Ok(Snapshot::One(link.get_any(id, 0).await?));
    }
    let daemon = link.daemon_status().await?;
    if let DaemonStatus::Down { next } = daemon {
        return Ok(Snapshot::down(next));
    }
    let default_limit = if output.json {
        u32::MAX
    } else {
        DEFAULT_PAGE_SIZE
    };
    let mut remaining = options.limit.unwrap_or(default_limit);
    let mut requests = Vec::new();
    let mut cursor = None;
    loop {
        let size = remaining.min(*PAGE_SIZE.end() as u32);
        let Page {
            requests: page,
            next_cursor,
        } = link.list(options.state, size, cursor).await?;
        remaining = remaining.saturating_sub(page.len() as u32);
        requests.extend(page);
        cursor = next_cursor;
        if remaining == 0 || cursor.is_none() {
            return Ok(Snapshot::All {
                daemon,
                requests,
                has_more: cursor.is_some(),
            });
        }
    }
}

fn render_text(snapshot: &Snapshot) -> String {
    let (status, requests, has_more) = match snapshot {
        Snapshot::One(view) => return describe(view),
        Snapshot::All {
            daemon: DaemonStatus::Down { next },
            ..
        } => return format!("Daemon down. {}\n", safe(next)),
        Snapshot::All {
            daemon: DaemonStatus::Up(status),
            requests,
            has_more,
        } => (status, requests, *has_more),
    };
    let reviewers = match status.reviewers_online {
        0 => "no reviewer".to_owned(),
        1 => "1 reviewer".to_owned(),
        count => format!("{count} reviewers"),
    };
    let mut page = format!(
        "Daemon up. Agent {}: {} pending, {reviewers} online.\n",
        safe(&status.agent),
        status.pending
    );
    if let Some(workspace) = &status.workspace {
        page += &format!("Workspace: {}\n", safe(workspace));
    }
    if requests.is_empty() {
        return page + "No requests. `airlock actions` lists what this agent may ask for.\n";
    }
    let row = |request: &RequestView| {
        let summary = match request.place {
            Some(place) => format!("{} ({})", request.summary, place_in_words(place)),
            None => request.summary.clone(),
        };
        [
            request.id.to_string(),
            state_cell(request),
            request.action.clone(),
            time(request.created_at),
            summary,
        ]
    };
    page += &format!(
        "\n{}",
        table(
            ["ID", "STATE", "ACTION", "CREATED", "SUMMARY"],
            requests.iter().map(row)
        )
    );
    if has_more {
        page += "There are older requests; --limit N shows more.\n";
    }
    page
}
