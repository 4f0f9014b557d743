//! Passes the page's calls on to the reviewer API.

use airlock_proto::batch::AnyId;
use airlock_proto::limits::DECIDED_TOGETHER;
use airlock_proto::reviewer::{Command, Overview, Rejection, RejectionCode, Reply, Review};

use super::logins::{Call, PageLogin};
use super::refusal::Refusal;

/// Passes on the commands that the page's buttons send. A grant has a route of its own, which stops a replay.
pub async fn command(Call(login, command): Call<Command>) -> Result<(), Refusal> {
    use Command::*;
    match command {
        Ready { .. }
        | Approve { .. }
        | Retry { .. }
        | Deny { .. }
        | Close { .. }
        | ReadyTogether { .. }
        | ApproveTogether { .. }
        | DenyTogether { .. }
        | LiftDenial { .. }
        | Verify { .. }
        | RemovePasskey { .. }
        | RevokeBypass { .. } => Ok(login.session.perform(command).await.map(drop)?),
        _ => Err(RejectionCode::Invalid
            .because("The page can't do this. Use the console or the command line.")
            .into()),
    }
}

pub async fn overview(login: &PageLogin) -> Result<Overview, Refusal> {
    match login.session.perform(Command::Overview).await? {
        Reply::Overview(overview) => Ok(*overview),
        _ => Err(Refusal::internal("the daemon sent no overview")),
    }
}

/// Opens a request, or every step of a batch.
pub async fn open(login: &PageLogin, id: AnyId) -> Result<Vec<Review>, Refusal> {
    let command = match id {
        AnyId::Request(id) => Command::Open { id },
        AnyId::Batch(id) => Command::OpenBatch { id },
    };
    match login.session.perform(command).await? {
        Reply::Review(review) => Ok(vec![*review]),
        Reply::Batch(batch) => Ok(batch.steps),
        _ => Err(Refusal::internal("the daemon sent no review")),
    }
}

/// Reads ids that have commas between them. They come from a URL, so they may be anything.
pub fn parse_ids(list: &str) -> Result<Vec<AnyId>, Rejection> {
    check_count(list.split(',').count())?;
    list.split(',').map(parse_id).collect()
}

pub fn parse_id(id: &str) -> Result<AnyId, Rejection> {
    id.parse()
        .map_err(|error| RejectionCode::UnknownRequest.because(format!("{error}.")))
}

pub fn check_count(count: usize) -> Result<(), Rejection> {
    if count <= DECIDED_TOGETHER {
        return Ok(());
    }
    Err(RejectionCode::Invalid.because(format!(
        "At most {DECIDED_TOGETHER} requests are reviewed together. Go back and mark fewer."
    )))
}
