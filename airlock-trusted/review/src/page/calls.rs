//! Passes the page's calls on to the reviewer API.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, RejectionCode, Reply, Review};
use axum::response::Html;
use serde::Deserialize;

use super::draw::{self, HistoryRows, Row};
use super::logins::{Call, PageLogin};
use super::refusal::Refusal;

const HISTORY_ROWS: u32 = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Open {
    id: String,
}

/// Draws a request, with a new binding if it awaits a decision.
pub async fn open(Call(login, Open { id }): Call<Open>) -> Result<Html<String>, Refusal> {
    draw::html(&draw::Request::of(&review(&login, &id).await?)).map(Html)
}

/// Opens a request for review. `id` comes from a URL, so it may be anything.
pub async fn review(login: &PageLogin, id: &str) -> Result<Review, Refusal> {
    let id = id
        .parse::<RequestId>()
        .map_err(|error| RejectionCode::UnknownRequest.because(format!("{error}.")))?;
    match login.session.perform(Command::Open { id }).await? {
        Reply::Review(review) => Ok(*review),
        _ => Err(Refusal::internal("the daemon sent no review")),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    search: String,
    before: Option<u64>,
}

pub async fn history(
    Call(login, Search { search, before }): Call<Search>,
) -> Result<Html<String>, Refusal> {
    let command = Command::History {
        search,
        before,
        limit: HISTORY_ROWS,
    };
    match login.session.perform(command).await? {
        Reply::History { requests, next } => draw::html(&HistoryRows {
            rows: requests.iter().map(Row).collect(),
            next,
        })
        .map(Html),
        _ => Err(Refusal::internal("the daemon sent no history")),
    }
}

/// Passes on the commands that the page's buttons send. A grant has a route of its own, which stops a replay.
pub async fn command(Call(login, command): Call<Command>) -> Result<(), Refusal> {
    use Command::*;
    match command {
        Ready { .. }
        | Approve { .. }
        | Retry { .. }
        | Deny { .. }
        | Close { .. }
        | LiftDenial { .. }
        | Verify { .. }
        | RevokeBypass { .. } => Ok(login.session.perform(command).await.map(drop)?),
        _ => Err(RejectionCode::Invalid
            .because("The page can't do this. Use the console or the command line.")
            .into()),
    }
}
