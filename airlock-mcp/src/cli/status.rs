//! `airlock status`: the daemon and this agent's requests, once or as they change.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use airlock_proto::lenient;
use airlock_proto::limits::{DEFAULT_PAGE_SIZE, PAGE_SIZE};
use airlock_proto::request::{RequestId, RequestView, State};
use airlock_proto::table::table;
use airlock_proto::text::{safe, time};
use serde::Serialize;

use super::output::{Failure, Output, describe, exit, print, try_print, unless_reader_left};
use crate::link::{Backoff, Link, LinkError, Page, Presence};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Options {
    /// Show only this request
    id: Option<RequestId>,
    /// Show it again at each change; with an ID, until that request is final
    #[arg(long)]
    watch: bool,
    /// List only the requests in this state
    #[arg(long, conflicts_with = "id", value_parser = state)]
    state: Option<State>,
    /// List at most this many, newest first [default: 20, or all with --json]
    #[arg(long, value_name = "N", conflicts_with = "id", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
}

fn state(text: &str) -> Result<State, String> {
    let name =
        lenient::choice(&text.into(), State::NAMES).map_err(|problem| format!("it {problem}"))?;
    State::from_name(name).ok_or_else(|| "it is not a state".to_owned())
}

/// One look at the daemon.
#[derive(Serialize)]
#[serde(untagged)]
enum Look {
    One(Box<RequestView>),
    All {
        #[serde(flatten)]
        presence: Presence,
        requests: Vec<RequestView>,
        #[serde(skip)]
        more: bool,
    },
}

impl Look {
    fn down(next: String) -> Self {
        Self::All {
            presence: Presence::Down { next },
            requests: Vec::new(),
            more: false,
        }
    }
}

pub async fn run(link: &Link, options: &Options, output: Output) -> Result<ExitCode, Failure> {
    if options.watch {
        return watch(link, options, output).await;
    }
    let look = look(link, options, output).await?;
    print(&output.render(&look, draw))?;
    Ok(exit(!matches!(
        look,
        Look::All {
            presence: Presence::Down { .. },
            ..
        }
    )))
}

async fn watch(link: &Link, options: &Options, output: Output) -> Result<ExitCode, Failure> {
    let (mut shown, mut backoff, mut watched) = (String::new(), Backoff::default(), None);
    loop {
        let seen = async {
            // Subscribed before looking, so that no change falls between the two.
            if watched.is_none() {
                watched = Some(link.watch().await?);
            }
            look(link, options, output).await
        };
        let look = match seen.await {
            Err(error) if error.is_outage() => Look::down(error.to_string()),
            look => look?,
        };
        let page = output.render(&look, draw);
        if page != shown {
            let lead = match output.json {
                false if io::stdout().is_terminal() => CLEAR_SCREEN,
                false if !shown.is_empty() => "\n",
                _ => "",
            };
            if let Err(error) = try_print(&format!("{lead}{page}")) {
                unless_reader_left(Err(error))?;
                return Ok(ExitCode::SUCCESS);
            }
            shown = page;
        }
        match (look, &mut watched) {
            (Look::One(request), _) if request.state.is_final() => return Ok(ExitCode::SUCCESS),
            (
                Look::All {
                    presence: Presence::Down { .. },
                    ..
                },
                _,
            )
            | (_, None) => {
                watched = None;
                backoff.pause().await;
            }
            (_, Some(session)) => {
                backoff = Backoff::default();
                if session.status_changed.changed().await.is_err() {
                    watched = None;
                }
            }
        }
    }
}

async fn look(link: &Link, options: &Options, output: Output) -> Result<Look, LinkError> {
    if let Some(id) = options.id {
        return Ok(Look::One(Box::new(link.get(id, 0).await?)));
    }
    let presence = link.presence().await?;
    if let Presence::Down { next } = presence {
        return Ok(Look::down(next));
    }
    let mut wanted = options.limit.unwrap_or(if output.json {
        u32::MAX
    } else {
        DEFAULT_PAGE_SIZE
    });
    let (mut requests, mut cursor) = (Vec::new(), None);
    loop {
        let size = wanted.min(*PAGE_SIZE.end() as u32);
        let Page {
            requests: page,
            next_cursor,
        } = link.list(options.state, size, cursor).await?;
        wanted = wanted.saturating_sub(page.len() as u32);
        requests.extend(page);
        cursor = next_cursor;
        if wanted == 0 || cursor.is_none() {
            return Ok(Look::All {
                presence,
                requests,
                more: cursor.is_some(),
            });
        }
    }
}

fn draw(look: &Look) -> String {
    let (status, requests, more) = match look {
        Look::One(request) => return describe(request),
        Look::All {
            presence: Presence::Down { next },
            ..
        } => return format!("Daemon down. {}\n", safe(next)),
        Look::All {
            presence: Presence::Up(status),
            requests,
            more,
        } => (status, requests, *more),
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
        let summary = request.summary.clone();
        [
            request.id.to_string(),
            request.state.to_string(),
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
    if more {
        page += "There are older ones; --limit N shows more.\n";
    }
    page
}
