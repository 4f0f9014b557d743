//! Lays a review out as rows of safe text, so that every view shows the same thing in the same order.

mod changes;
mod sentences;

use airlock_proto::request::Verdict;
use airlock_proto::text::{quoted, safe, time};
use serde_json::Value;

pub use self::changes::appendix;
pub use self::sentences::{effect, failure, outcome};
use crate::actions::{AnyPlan, Arguments, Description};
use airlock_proto::reviewer::{Attempt, BypassScope, Condition, Review, ShownPlan, Transition};

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// Empty for the opening rows.
    pub title: &'static str,
    pub rows: Vec<Row>,
}

/// Safe to show and free of line breaks. A view wraps `text` and never cuts it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub label: String,
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Headline,
    Plain,
    /// The agent's own words.
    Claim,
    Warning,
    /// Every character counts, spaces too.
    Exact,
    Quiet,
    /// Lines of a diff, in which spaces count too.
    Added,
    Removed,
    Context,
    /// Says which file, or which part of it.
    Marker,
}

impl Tone {
    pub fn keeps_spaces(self) -> bool {
        matches!(
            self,
            Self::Exact | Self::Added | Self::Removed | Self::Context
        )
    }
}

fn row(label: &str, text: impl AsRef<str>, tone: Tone) -> Row {
    Row {
        label: safe(label),
        text: safe(text.as_ref()),
        tone,
    }
}

/// A view may report the plan as seen once the last row of the last section has been on screen.
pub fn sections(review: &Review) -> Vec<Section> {
    let mut sections = vec![Section {
        title: "",
        rows: opening(review),
    }];
    if review.result_code.is_none() {
        sections.push(Section {
            title: "Attempts",
            rows: review.attempts.iter().zip(1..).map(attempt).collect(),
        });
    }
    if review.transitions.len() > 1 {
        sections.push(Section {
            title: "History",
            rows: review.transitions.iter().map(transition).collect(),
        });
    }
    let [bound_to, command, body] =
        plan_sections(review.plan.as_ref(), &review.conditions, &review.arguments);
    sections.push(bound_to);
    sections.extend(review.changes.iter().flat_map(changes::summary));
    sections.extend([command, body]);
    sections.retain(|section| !section.rows.is_empty());
    sections
}

/// What a review would hold, for a request that nobody has made.
pub fn preview(description: &Description, plan: &AnyPlan, arguments: &Arguments) -> Vec<Section> {
    let mut rows = vec![row("", &description.summary, Tone::Headline)];
    rows.extend(
        description
            .link
            .iter()
            .map(|link| row("Link", link, Tone::Quiet)),
    );
    rows.extend(
        description
            .warnings
            .iter()
            .map(|warning| row("Warning", warning, Tone::Warning)),
    );
    let sections = std::iter::once(Section { title: "", rows }).chain(plan_sections(
        plan.command(),
        &plan.conditions(),
        arguments,
    ));
    sections
        .filter(|section| !section.rows.is_empty())
        .collect()
}

/// All that a bypass would cover, for the scope that this review offers.
pub fn coverage(review: &Review, scope: &BypassScope) -> Vec<Section> {
    let (agent, action, mut arguments, others) = match scope {
        BypassScope::Like(_) => (
            &review.request.agent,
            &review.request.action,
            fields(&review.arguments),
            "exactly these and no others",
        ),
        BypassScope::Stated {
            agent,
            action,
            args,
        } => {
            let rows = args
                .iter()
                .map(|(name, pattern)| row(name, quoted(pattern), Tone::Exact))
                .collect();
            (
                agent,
                action,
                rows,
                if args.is_empty() {
                    "any"
                } else {
                    "these, with any value for all the others"
                },
            )
        }
    };
    let mut rows = vec![row(
        "",
        format!("Let agent {agent} run {action} without asking"),
        Tone::Headline,
    )];
    rows.push(row(
        "Arguments",
        others,
        if matches!(scope, BypassScope::Like(_)) {
            Tone::Plain
        } else {
            Tone::Warning
        },
    ));
    rows.append(&mut arguments);
    if matches!(scope, BypassScope::Like(_)) {
        rows.push(row(
            "Warning",
            "It binds the arguments, not the files that they name or read.",
            Tone::Warning,
        ));
    }
    rows.push(row(
        "Note",
        "Deny rules still hold, and this request still waits for your decision.",
        Tone::Quiet,
    ));
    vec![Section { title: "", rows }]
}

fn plan_sections(
    plan: Option<&ShownPlan>,
    conditions: &[Condition],
    arguments: &Arguments,
) -> [Section; 3] {
    let conditions = conditions
        .iter()
        .map(|condition| row(&condition.label, &condition.text, Tone::Plain));
    let body = plan
        .and_then(|plan| plan.stdin.as_deref())
        .map(body)
        .unwrap_or_default();
    [
        Section {
            title: "Bound to",
            rows: conditions.collect(),
        },
        match plan {
            Some(plan) => Section {
                title: "Command",
                rows: command(plan),
            },
            None => Section {
                title: "Arguments",
                rows: fields(arguments),
            },
        },
        Section {
            title: "Body",
            rows: body,
        },
    ]
}

fn opening(review: &Review) -> Vec<Row> {
    let request = &review.request;
    let mut rows = vec![row("", &request.summary, Tone::Headline)];
    rows.push(row(
        "From",
        format!(
            "agent {} · {} · {}",
            request.agent, request.action, request.id
        ),
        Tone::Plain,
    ));
    rows.extend(
        review
            .reason
            .iter()
            .map(|reason| row("Agent says", quoted(reason), Tone::Claim)),
    );
    rows.extend(
        review
            .link
            .iter()
            .map(|link| row("Link", link, Tone::Quiet)),
    );
    rows.extend(
        review
            .note
            .iter()
            .map(|note| row("Note", quoted(note), Tone::Plain)),
    );
    let tone = if request.verification == Some(Verdict::Confirmed) {
        Tone::Plain
    } else {
        Tone::Warning
    };
    rows.extend(effect(review).map(|effect| row("Effect", effect, tone)));
    rows.extend(
        review
            .result_code
            .map(|code| row("Result", failure(code), Tone::Warning)),
    );
    rows.extend(
        review
            .obstacle
            .iter()
            .map(|obstacle| row("Blocked", obstacle, Tone::Warning)),
    );
    rows.extend(review.earlier.iter().map(|earlier| {
        let (id, at, state) = (earlier.id, time(earlier.created_at), earlier.state);
        row(
            "Repeat",
            format!("The same was asked at {at} and attempted: {id} is {state}."),
            Tone::Warning,
        )
    }));
    let gaps = review.changes.iter().flat_map(|changes| &changes.warnings);
    rows.extend(
        review
            .warnings
            .iter()
            .chain(gaps)
            .map(|warning| row("Warning", warning, Tone::Warning)),
    );
    rows
}

fn command(plan: &ShownPlan) -> Vec<Row> {
    let place = format!(
        "{}, for at most {} s",
        plan.cwd.display(),
        plan.timeout_seconds
    );
    let mut rows = vec![
        row("Runs in", place, Tone::Quiet),
        row(
            "Executable",
            quoted(&plan.executable.to_string_lossy()),
            Tone::Exact,
        ),
    ];
    rows.extend(
        plan.argv
            .iter()
            .zip(1..)
            .map(|(argument, n)| row(&format!("{n}"), quoted(argument), Tone::Exact)),
    );
    rows
}

/// Field by field where it is a JSON object, then exactly as it is sent.
fn body(stdin: &str) -> Vec<Row> {
    let mut rows = serde_json::from_str(stdin)
        .map(|object| fields(&object))
        .unwrap_or_default();
    rows.push(row("As sent", stdin, Tone::Exact));
    rows
}

fn fields(object: &serde_json::Map<String, Value>) -> Vec<Row> {
    object
        .iter()
        .flat_map(|(name, value)| field(name, value))
        .collect()
}

/// Text keeps its lines, each quoted, so that none can pass for a field of its own.
fn field(label: &str, value: &Value) -> Vec<Row> {
    match value {
        Value::String(text) if !text.is_empty() => {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            labels
                .zip(text.split_inclusive('\n'))
                .map(|(label, line)| row(label, quoted(line), Tone::Exact))
                .collect()
        }
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .zip(1..)
            .flat_map(|(item, n)| field(&format!("{label} {n}"), item))
            .collect(),
        Value::Object(object) if !object.is_empty() => object
            .iter()
            .flat_map(|(name, value)| field(&format!("{label}.{name}"), value))
            .collect(),
        other => vec![row(label, other.to_string(), Tone::Exact)],
    }
}

fn attempt((attempt, number): (&Attempt, u32)) -> Row {
    let tone = if attempt.code.is_some() {
        Tone::Warning
    } else {
        Tone::Plain
    };
    row(
        &format!("{number}"),
        format!("{} {}", time(attempt.started_at), outcome(attempt)),
        tone,
    )
}

fn transition(transition: &Transition) -> Row {
    let mut text = format!("{} {}", time(transition.at), transition.state);
    text.extend(
        transition
            .reviewer
            .iter()
            .map(|reviewer| format!(" by {reviewer}")),
    );
    text.extend(transition.source.map(|source| format!(" ({source})")));
    text.extend(transition.rule.iter().map(|rule| format!(", {rule}")));
    row("", text, Tone::Quiet)
}
