//! Implements `show`, for a request and for a batch.

use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use airlock_proto::batch::AnyId;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    BatchReview, Command, Phase, Reply, Review, Subject, SubjectFailure, Summary, View,
};
use airlock_proto::text::{safe, safe_json, time};
use airlock_review::client::{Client, ClientError};
use airlock_review::layout::{self, Layout, PlainText};
use jiff::ZonedDateTime;
use rustix::termios::tcgetwinsize;
use serde_json::json;

use super::args::Args;
use super::login::LoginOptions;
use super::{Result, bypass, say};

/// Text that is printed can't be completed later, so `show` waits this long for the subjects.
const SUBJECT_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Raw,
    Json,
}

/// The options that say which daemon and which reviewer are meant, to repeat in the commands that are suggested.
pub struct RepeatedOptions(String);

impl RepeatedOptions {
    pub fn of(args: &Args) -> Self {
        let home = args.home.as_ref();
        let socket = args.reviewer_socket.as_ref();
        let given = [
            ("--home", home.and_then(|path| path.to_str())),
            ("--reviewer-socket", socket.and_then(|path| path.to_str())),
            ("--reviewer", args.reviewer.as_deref()),
        ];
        let words = given.into_iter().filter_map(|(name, value)| {
            Some(format!(" {name} {}", shlex::try_quote(value?).ok()?))
        });
        Self(safe(&words.collect::<String>()))
    }

    fn command(&self, words: String) -> String {
        format!("airlock-trusted {words}{}", self.0)
    }
}

pub fn show(login: &LoginOptions, id: AnyId, format: Format, options: &RepeatedOptions) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let (mut reviews, batch) = match id {
        AnyId::Request(id) => (vec![client.review(Command::Open { id })?], None),
        AnyId::Batch(id) => match client.call(Command::OpenBatch { id })? {
            Reply::Batch(mut batch) => (std::mem::take(&mut batch.steps), Some(batch)),
            _ => return Err(ClientError::Garbled.into()),
        },
    };
    let overview = client.overview()?;
    bypass::print_active(&overview.bypasses, format == Format::Json)?;
    let page = overview.page.as_deref();
    for review in &mut reviews {
        review.binding = None;
    }
    if format == Format::Raw {
        return say(plain_text().raw(&Layout::together(&reviews)));
    }
    add_subjects(client, &mut reviews);
    match (batch, reviews.as_slice()) {
        (Some(batch), _) => {
            let batch = BatchReview {
                steps: reviews,
                ..batch
            };
            match format {
                Format::Json => say(safe_json(&json!(batch))),
                _ => say(batch_text(&batch, options, page)),
            }
        }
        (None, [review]) if format == Format::Json => say(safe_json(&json!(review))),
        (None, [review]) => say(request_text(review, options, page)),
        (None, _) => Err(ClientError::Garbled.into()),
    }
}

/// Standard error tells the width when the output goes through a pager.
pub fn plain_text() -> PlainText {
    let size = tcgetwinsize(io::stdout()).or_else(|_| tcgetwinsize(io::stderr()));
    let columns = size.ok().map(|size| usize::from(size.ws_col));
    PlainText {
        columns: columns.filter(|columns| *columns > 0),
        now: ZonedDateTime::now(),
    }
}

fn add_subjects(mut client: Client, reviews: &mut [Review]) {
    let mut ids: Vec<RequestId> = Vec::new();
    for review in reviews.iter_mut().filter(|review| review.subject.is_some()) {
        ids.push(review.request.id);
        review.subject = Some(Subject::Failed(SubjectFailure::TooSlow));
    }
    let (sender, arrivals) = mpsc::channel();
    // A call can't be given up, so it is made on a thread that ends with the program.
    thread::spawn(move || {
        while !ids.is_empty()
            && let Ok(Reply::Subjects(subjects)) =
                client.call(Command::Subjects { ids: ids.clone() })
        {
            for (id, subject) in subjects {
                ids.retain(|waiting| *waiting != id);
                let _ = sender.send((id, subject));
            }
        }
    });
    let deadline = Instant::now() + SUBJECT_WAIT;
    while let Ok((id, subject)) =
        arrivals.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        if let Some(review) = reviews.iter_mut().find(|review| review.request.id == id) {
            review.subject = Some(subject);
        }
    }
}

fn request_text(review: &Review, options: &RepeatedOptions, page: Option<&str>) -> String {
    let text = plain_text();
    let request = &review.request;
    let id = request.id;
    let mut lines = vec![text.layout(&Layout::of(review))];
    // Scripts read this line, so it keeps the state's own name and the time in UTC.
    let state = request.state;
    if request.phase.awaits_reviewer() {
        lines.push(format!(
            "State: {state}, until {}",
            time(request.deadline())
        ));
    } else {
        lines.push(format!("State: {state}"));
        lines.push(layout::ending(review));
    }
    if let Some(place) = request.place {
        let show = options.command(format!("show {}", place.batch));
        let (step, count) = (place.step, place.step_count);
        lines.push(format!("It is step {step} of {count}. To see all: {show}"));
    }
    if layout::needs_the_page(request) {
        lines.push(pointer_to_page(AnyId::Request(id), page));
    }
    let is_last = layout::is_last_approval(request);
    match review.plan_digest.filter(|_| request.may_approve()) {
        Some(plan) if request.awaits_approval() => {
            let approve = options.command(format!("approve {id} --plan {plan}"));
            lines.push(format!("{}: {approve}", to_approve(is_last)));
        }
        Some(plan) if request.phase == Phase::Attention => {
            let retry = options.command(format!("retry {id} --plan {plan}"));
            let purpose = if is_last {
                "To run it again"
            } else {
                "To approve a retry"
            };
            lines.push(format!("{purpose}: {retry}"));
            lines.push(
                "  If it asks you to confirm that the last attempt had no effect, add --checked."
                    .to_owned(),
            );
        }
        _ => {}
    }
    if request.phase == Phase::Attention && request.may_deny() {
        let close = options.command(format!("close {id} --note TEXT"));
        lines.push(format!("To give up: {close}"));
    }
    lines.join("\n")
}

fn batch_text(batch: &BatchReview, options: &RepeatedOptions, page: Option<&str>) -> String {
    let text = plain_text();
    let id = batch.id;
    let steps = || batch.steps.iter().map(|step| &step.request);
    let mut lines = vec![text.layout(&Layout::together(&batch.steps))];
    let order = if batch.independent {
        "Every step is tried, whatever becomes of the others."
    } else {
        "A step runs only once those before it have succeeded."
    };
    let status = layout::status_of_all(steps()).label.to_lowercase();
    lines.push(format!("State of {id}: {status}. {order}"));
    if steps().any(|step| step.phase != Phase::Deciding) {
        for (step, number) in steps().zip(1..) {
            let status = layout::status(step).label.to_lowercase();
            lines.push(format!("  Step {number}, {}: {status}", step.id));
        }
    }
    if let Some(step) = steps().find(|step| step.needs_attention()) {
        let show = options.command(format!("show {}", step.id));
        lines.push(format!("To retry or close the step that failed: {show}"));
    }
    if steps().any(layout::needs_the_page) {
        lines.push(pointer_to_page(AnyId::Batch(id), page));
    }
    let is_own = |step: &Summary| step.awaits_approval() && layout::can_be_approved(step, steps());
    if let Some(plan) = batch.plan_digest
        && steps().any(is_own)
    {
        let is_last = steps().all(layout::is_last_approval);
        let approve = options.command(format!("approve {id} --plan {plan}"));
        lines.push(format!("{}: {approve}", to_approve(is_last)));
    }
    lines.join("\n")
}

fn to_approve(is_last_approval: bool) -> &'static str {
    if is_last_approval {
        "To approve and execute"
    } else {
        "To add your approval"
    }
}

fn pointer_to_page(id: AnyId, page: Option<&str>) -> String {
    match page {
        Some(page) => safe(&format!(
            "To approve with your passkey: {}/requests/{id}",
            page.trim_end_matches('/')
        )),
        None => "No page is served. `airlock-trusted web enable` turns it on.".to_owned(),
    }
}
