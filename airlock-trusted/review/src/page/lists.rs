//! Draws the rows of the queue and the history.

use airlock_proto::batch::AnyId;
use airlock_proto::request::Verdict;
use airlock_proto::reviewer::{Command, Phase, Reply, Summary};
use askama::Template;
use axum::response::Html;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::calls;
use super::draw::{self, colour, plain};
use super::logins::Call;
use super::refusal::Refusal;
use crate::layout::{self, Status};

const HISTORY_ROWS: u32 = 50;
/// How many of a batch's steps its row names.
const NAMED_STEPS: usize = 3;
/// For this long after a request has ended, the page looks out for its verdict.
const VERDICT_TIME: SignedDuration = SignedDuration::from_mins(10);

/// One request, or the steps of one batch.
#[derive(Template)]
#[template(path = "row.html")]
pub struct Row {
    id: AnyId,
    first: Summary,
    rest: Vec<Summary>,
}

impl Row {
    /// Gives `None` if there are no requests.
    fn of(id: AnyId, requests: impl IntoIterator<Item = Summary>) -> Option<Self> {
        let mut requests = requests.into_iter();
        Some(Self {
            id,
            first: requests.next()?,
            rest: requests.collect(),
        })
    }

    fn single(request: Summary) -> Self {
        Self {
            id: AnyId::Request(request.id),
            first: request,
            rest: Vec::new(),
        }
    }

    /// A batch has one row, in the place of its first open step.
    pub fn of_queue(queue: &[Summary]) -> Vec<Self> {
        let mut rows: Vec<Self> = Vec::new();
        for request in queue.iter().cloned() {
            let id = request
                .batch()
                .map_or(AnyId::Request(request.id), AnyId::Batch);
            match rows.iter_mut().find(|row| row.id == id) {
                Some(row) => row.rest.push(request),
                None => rows.extend(Self::of(id, [request])),
            }
        }
        rows
    }

    fn requests(&self) -> impl Iterator<Item = &Summary> {
        std::iter::once(&self.first).chain(&self.rest)
    }

    fn waiting(&self) -> impl Iterator<Item = &Summary> {
        self.requests()
            .filter(|request| request.phase.awaits_reviewer())
    }

    fn is_batch(&self) -> bool {
        matches!(self.id, AnyId::Batch(_))
    }

    fn title(&self) -> String {
        match self.first.place {
            Some(place) if self.is_batch() => format!("Batch of {} steps", place.step_count),
            _ => plain(&self.first.summary),
        }
    }

    fn named_steps(&self) -> Vec<(usize, &str)> {
        let steps = self.requests().take(NAMED_STEPS);
        steps
            .filter_map(|step| Some((step.place?.step, step.summary.as_str())))
            .collect()
    }

    fn unnamed_steps(&self) -> usize {
        self.requests().skip(NAMED_STEPS).count()
    }

    fn status(&self) -> Status {
        layout::status_of_all(self.requests())
    }

    /// Names what this reviewer has to do next, if anything.
    fn awaited(&self) -> Option<Phase> {
        let next = self.waiting().find(|request| request.may_approve())?;
        Some(next.phase)
    }

    /// Marked requests can be denied too, so a reviewer may mark one that they have already approved.
    fn can_be_marked(&self) -> bool {
        let next = self.waiting().find(|request| request.may_deny());
        next.is_some_and(|request| request.phase == Phase::Deciding)
    }

    /// Says who has approved and who still can. The first step that has anything to say speaks for a batch.
    fn votes(&self) -> Option<String> {
        self.waiting().find_map(layout::votes_in_full)
    }

    /// When it ends by itself, if it waits for a reviewer.
    fn deadline(&self) -> Option<Timestamp> {
        self.waiting().map(Summary::deadline).min()
    }

    fn ended_at(&self) -> Option<Timestamp> {
        let ends: Option<Vec<_>> = self.requests().map(|request| request.ended_at).collect();
        ends?.into_iter().max()
    }

    fn may_change(&self) -> bool {
        let awaits_verdict = |request: &Summary| {
            let is_recent = |at| Timestamp::now().duration_since(at) < VERDICT_TIME;
            request.attempt_count > 0
                && matches!(request.verification, None | Some(Verdict::Unknown))
                && request.ended_at.is_some_and(is_recent)
        };
        self.requests()
            .any(|request| request.phase != Phase::Final || awaits_verdict(request))
    }
}

#[derive(Template)]
#[template(path = "rows.html")]
struct Rows {
    rows: Vec<Row>,
    /// This is the `before` of the history's next page.
    next: Option<u64>,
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
    let Reply::History { requests, next } = login.session.perform(command).await? else {
        return Err(Refusal::internal("the daemon sent no history"));
    };
    let rows = requests.into_iter().map(Row::single).collect();
    draw::html(&Rows { rows, next })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    ids: String,
}

/// Draws the rows of these requests and batches as they are now.
pub async fn rows(Call(login, Named { ids }): Call<Named>) -> Result<Html<String>, Refusal> {
    let queue = calls::overview(&login).await?.queue;
    let mut rows = Vec::new();
    for id in calls::parse_ids(&ids)? {
        // Opening a request that is in the queue would build its plan and issue a binding for nothing.
        let is_named = |request: &&Summary| AnyId::Request(request.id) == id;
        if let Some(request) = queue.iter().find(is_named) {
            rows.push(Row::single(request.clone()));
        } else {
            let reviews = calls::open(&login, id).await?;
            let requests = reviews.into_iter().map(|review| review.request);
            rows.extend(Row::of(id, requests));
        }
    }
    draw::html(&Rows { rows, next: None })
}
