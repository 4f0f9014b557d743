//! Puts the sections of one request in their order.

use airlock_proto::request::Verdict;
use airlock_proto::reviewer::{Attempt, Condition, Field, Review, ShownPlan, Transition};
use airlock_proto::text::quoted;
use serde_json::{Map, Value};

use super::rows::{Part, Row, Section, Tone, plain_rows, row, without_empty};
use super::sentences::{describe_transition, effect, failure, outcome, what_happened};
use super::status::status;
use super::subject::subject_of;
use super::{Step, changes, command, content, diff, votes};

pub(super) fn step(review: &Review, number: usize) -> Step {
    let plan = review.plan.as_ref();
    let mut sections = vec![
        Section::new(Part::Summary, summary(review)),
        Section::new(Part::Warnings, warnings(review)),
        Section::new(Part::Approvals, votes::rows(&review.request)),
        Section::new(Part::Asker, asker(review, &review.request.action)),
        Section::new(Part::Attempts, attempts(review)),
        Section::new(Part::History, history(review)),
    ];
    sections.extend(subject_of(review));
    sections.extend(review.changes.iter().flat_map(changes::summary));
    sections.extend(plan_sections(
        &review.conditions,
        &review.content,
        plan,
        &review.arguments,
    ));
    sections.sort_by_key(|section| section.part);
    let changes = review.changes.as_ref();
    Step {
        id: review.request.id,
        number,
        sections: without_empty(sections),
        diff: changes.map(diff::files).unwrap_or_default(),
        appendix: changes.map(changes::appendix).unwrap_or_default(),
        raw: command::raw(plan, &review.arguments),
    }
}

/// What a review would hold, for a request that nobody has made.
pub struct Preview<'a> {
    pub summary: &'a str,
    pub link: Option<&'a str>,
    pub warnings: &'a [String],
    pub content: &'a [Field],
    pub plan: Option<&'a ShownPlan>,
    pub conditions: &'a [Condition],
    pub arguments: &'a Map<String, Value>,
}

pub fn preview(preview: &Preview<'_>) -> Vec<Section> {
    let mut summary = vec![row("", preview.summary, Tone::Headline)];
    summary.extend(preview.link.map(link));
    let warnings = preview.warnings.iter().map(|text| warning(text));
    let mut sections = vec![
        Section::new(Part::Summary, summary),
        Section::new(Part::Warnings, warnings.collect()),
    ];
    sections.extend(plan_sections(
        preview.conditions,
        preview.content,
        preview.plan,
        preview.arguments,
    ));
    without_empty(sections)
}

fn plan_sections(
    conditions: &[Condition],
    content: &[Field],
    plan: Option<&ShownPlan>,
    arguments: &Map<String, Value>,
) -> [Section; 3] {
    let command = plan.map(|plan| command::rows(plan, content));
    [
        Section::new(Part::Conditions, plain_rows(conditions)),
        Section::new(Part::Content, content::rows(content, plan, arguments)),
        Section::new(Part::Command, command.unwrap_or_default()),
    ]
}

fn link(address: &str) -> Row {
    let tone = if address.starts_with("https://") {
        Tone::Link
    } else {
        Tone::Quiet
    };
    row("Link", address, tone)
}

pub(super) fn warning(text: &str) -> Row {
    row("Warning", text, Tone::Warning)
}

fn summary(review: &Review) -> Vec<Row> {
    let request = &review.request;
    let warning_if = |is_bad| if is_bad { Tone::Warning } else { Tone::Plain };
    let mut rows = vec![row("", &request.summary, Tone::Headline)];
    if let Some(text) = what_happened(review) {
        rows.push(row("Outcome", text, warning_if(request.needs_attention())));
    }
    if let Some(code) = review.result_code {
        rows.push(row("Outcome", failure(code), Tone::Warning));
    }
    if let Some(effect) = effect(review) {
        let is_as_asked = request.verification == Some(Verdict::Confirmed)
            && review.remark.is_none()
            && !review.changed_since;
        rows.push(row("Effect", effect, warning_if(!is_as_asked)));
    }
    if let Some(note) = &review.note {
        rows.push(row("Note", quoted(note), Tone::Plain));
    }
    rows.extend(review.link.as_deref().map(link));
    rows
}

fn warnings(review: &Review) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(obstacle) = &review.obstacle {
        rows.push(row("Blocked", obstacle, Tone::Warning));
    }
    if let Some(earlier) = &review.earlier {
        let text = format!(
            "The same was attempted as {} ({}), which was asked at",
            earlier.id,
            status(earlier).label.to_lowercase()
        );
        rows.push(row("Repeat", text, Tone::Warning).at(earlier.created_at));
    }
    let of_push = review.changes.iter().flat_map(|changes| &changes.warnings);
    for text in review.warnings.iter().chain(of_push) {
        rows.push(warning(text));
    }
    rows
}

/// Says who asks for these actions, and why.
pub(super) fn asker(review: &Review, actions: &str) -> Vec<Row> {
    let request = &review.request;
    let from = format!("agent {} · {actions} · asked at", request.agent);
    let mut rows = vec![row("From", from, Tone::Plain).at(request.created_at)];
    if let Some(reason) = &review.reason {
        rows.push(row("Agent says", quoted(reason), Tone::Claim));
    }
    rows
}

/// A local action has one attempt, which its outcome describes.
fn attempts(review: &Review) -> Vec<Row> {
    if review.result_code.is_some() {
        return Vec::new();
    }
    let attempt = |(attempt, number): (&Attempt, u32)| {
        let tone = if attempt.code.is_some() {
            Tone::Warning
        } else {
            Tone::Plain
        };
        let text = format!("{} Started at", outcome(attempt));
        row(&number.to_string(), text, tone).at(attempt.started_at)
    };
    review.attempts.iter().zip(1..).map(attempt).collect()
}

/// The first transition is the request itself, whose time stands beside who asks.
fn history(review: &Review) -> Vec<Row> {
    let transition = |transition: &Transition| {
        let text = format!("{} at", describe_transition(transition));
        row("", text, Tone::Quiet).at(transition.at)
    };
    review.transitions.iter().skip(1).map(transition).collect()
}
