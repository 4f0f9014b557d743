//! Draws the review of one request, of a batch, or of the requests that a reviewer marked.

use airlock_proto::batch::{AnyId, Place};
use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, Phase, Reply, Review, Subject, Summary};
use askama::Template;
use axum::response::Html;
use jiff::Timestamp;
use serde::Deserialize;

use super::calls;
use super::draw::{self, colour, plain, version};
use super::logins::Call;
use super::refusal::Refusal;
use super::sections::{Lines, SectionView};
use crate::layout::{self, Layout, Part, Status, Step};

const NO_PASSKEY: &str = "This needs a passkey, and you have none for this address.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// The ids of requests and batches, with commas between them.
    id: String,
}

/// Draws a review, with a new binding for each request that awaits a decision.
pub async fn open(Call(login, Open { id }): Call<Open>) -> Result<Html<String>, Refusal> {
    let ids = calls::parse_ids(&id)?;
    let mut reviews: Vec<Review> = Vec::new();
    for id in &ids {
        for review in calls::open(&login, *id).await? {
            let is_same = |other: &Review| other.request.id == review.request.id;
            if !reviews.iter().any(is_same) {
                reviews.push(review);
            }
        }
        calls::check_count(reviews.len())?;
    }
    let batch = match (ids.as_slice(), reviews.first()) {
        ([AnyId::Batch(_)], Some(first)) => first.request.place,
        _ => None,
    };
    // Only a request that needs a passkey is worth the cost of an overview.
    let lacks_passkey =
        reviews.iter().any(needs_passkey) && !calls::overview(&login).await?.has_passkey;
    draw::html(&ReviewView {
        layout: Layout::together(&reviews),
        reviews: &reviews,
        batch,
        must_sign: login.session.must_sign(),
        lacks_passkey,
    })
}

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewView<'a> {
    reviews: &'a [Review],
    layout: Layout,
    /// The place of the first step, if the reviews are exactly one batch.
    batch: Option<Place>,
    must_sign: bool,
    /// Whether one of the requests needs a passkey, and this reviewer has none.
    lacks_passkey: bool,
}

impl ReviewView<'_> {
    fn only(&self) -> Option<&Review> {
        match self.reviews {
            [only] => Some(only),
            _ => None,
        }
    }

    fn requests(&self) -> impl Iterator<Item = &Summary> {
        self.reviews.iter().map(|review| &review.request)
    }

    fn steps(&self) -> impl Iterator<Item = (&Step, &Review)> {
        self.layout.steps.iter().zip(self.reviews)
    }

    fn title(&self) -> String {
        match (self.only(), self.batch) {
            (Some(only), _) => plain(&only.request.summary),
            (None, Some(_)) => format!("Batch of {} steps", self.reviews.len()),
            (None, None) => format!("{} requests", self.reviews.len()),
        }
    }

    fn how_they_run(&self) -> &'static str {
        match self.batch {
            Some(place) if place.independent => {
                "Each is tried, whatever becomes of the others. Untick one to leave it out."
            }
            Some(_) => {
                "They run in order, each only if those before it worked. Untick one to stop before it."
            }
            None => "They are decided together. Untick one to leave it out.",
        }
    }

    fn status(&self) -> Status {
        layout::status_of_all(self.requests())
    }

    /// What the buttons decide. A failed attempt is retried or closed only on its own page.
    fn awaited(&self) -> Option<Phase> {
        let own = self.waiting().find(|review| review.request.may_deny())?;
        Some(own.request.phase)
    }

    /// The requests that some reviewer could decide on this page.
    fn waiting(&self) -> impl Iterator<Item = &Review> {
        self.reviews.iter().filter(|review| match self.only() {
            Some(_) => review.request.phase.awaits_reviewer(),
            None => review.request.phase == Phase::Deciding,
        })
    }

    /// Says why this login can't approve or retry a request.
    fn restriction(&self, review: &Review) -> Option<String> {
        let request = &review.request;
        layout::vote_stored(request)
            .or_else(|| layout::restriction_in_brief(request).map(str::to_owned))
            .or_else(|| self.restriction_on_page(review).map(str::to_owned))
    }

    /// The reasons that the review's own rows don't give.
    fn restriction_on_page(&self, review: &Review) -> Option<&'static str> {
        if !review.request.may_approve() {
            None
        } else if self.lacks_passkey && needs_passkey(review) {
            Some(NO_PASSKEY)
        } else if !layout::can_be_approved(&review.request, self.requests()) {
            Some("Others must approve an earlier step first.")
        } else {
            None
        }
    }

    fn has_any_to_approve(&self) -> bool {
        self.waiting()
            .any(|review| self.restriction(review).is_none())
    }

    /// Takes the place of the button that approves, if requests are waiting and this login can approve none.
    fn why_no_approval(&self) -> Option<String> {
        if self.has_any_to_approve() {
            return None;
        }
        self.restriction(self.waiting().next()?)
    }

    fn is_signed(&self, review: &Review) -> bool {
        self.must_sign || needs_passkey(review)
    }

    fn approve_label(&self) -> &'static str {
        match self.only() {
            Some(_) if !self.is_deciding() => "Retry",
            Some(only) if layout::is_last_approval(&only.request) => "Approve and execute",
            _ => "Approve",
        }
    }

    fn is_deciding(&self) -> bool {
        self.awaited() == Some(Phase::Deciding)
    }

    fn deadline(&self) -> Option<Timestamp> {
        self.requests()
            .filter(|request| request.phase.awaits_reviewer())
            .map(|request| request.deadline())
            .min()
    }

    /// This changes whenever the reviewer has to read the review again.
    fn required(&self) -> Digest {
        let sections = self.layout.sections();
        let rows: Vec<_> = sections
            .filter(|section| section.part.must_be_seen())
            .flat_map(|section| &section.rows)
            .map(|row| (&row.label, &row.text))
            .collect();
        let states: Vec<_> = self
            .reviews
            .iter()
            .map(|review| (review.request.phase, review.plan_digest))
            .collect();
        Digest::of_json(&(rows, states))
    }

    /// Says what became of the requests, once any of them has been decided.
    fn outcome(&self) -> Option<String> {
        if let Some(only) = self.only() {
            let is_decided = !only.request.phase.awaits_reviewer();
            return is_decided.then(|| plain(&layout::ending(only)));
        }
        if self
            .requests()
            .all(|request| request.phase == Phase::Deciding)
        {
            return None;
        }
        Some(layout::tally(self.requests()))
    }
}

fn needs_passkey(review: &Review) -> bool {
    let approvals = review.request.approvals.as_ref();
    approvals.is_some_and(|approvals| approvals.needs_passkey)
}

fn can_verify(review: &Review) -> bool {
    !review.attempts.is_empty() && review.plan.is_some() && review.request.phase != Phase::Running
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    ids: Vec<RequestId>,
}

#[derive(Template)]
#[template(path = "subjects.html")]
struct Subjects(Vec<(RequestId, Subject)>);

/// Draws at least one of these subjects, each to take the place of its placeholder in a review.
pub async fn subjects(Call(login, Wanted { ids }): Call<Wanted>) -> Result<Html<String>, Refusal> {
    match login.session.perform(Command::Subjects { ids }).await? {
        Reply::Subjects(subjects) => draw::html(&Subjects(subjects)),
        _ => Err(Refusal::internal("the daemon sent no subjects")),
    }
}
