//! Lays a review out as rows of safe text, so that every view shows the same thing in the same order.

mod changes;
mod sentences;
mod status;

use airlock_proto::request::Verdict;
use airlock_proto::reviewer::{Attempt, BypassScope, Condition, Review, ShownPlan, Transition};
use airlock_proto::text::{quoted, safe, time};
use serde_json::{Map, Value};

pub use self::changes::appendix;
pub use self::sentences::{effect, ended_by, failure, outcome, what_happened};
pub use self::status::{Status, StatusKind, status};

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// The title is empty for the first section, which has no heading.
    pub title: &'static str,
    pub rows: Vec<Row>,
}

/// One labelled row, whose text is safe to show and has no line breaks. A view wraps the text and
/// never cuts it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub label: String,
    pub text: String,
    pub tone: Tone,
}

/// What kind of text a row holds. Each view chooses a style from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Headline,
    Plain,
    /// Text that the agent wrote, which nobody has checked.
    Claim,
    Warning,
    /// Text in which every character matters, including spaces.
    Exact,
    Quiet,
    /// A line that a diff adds. Spaces matter in this and the next two tones.
    Added,
    Removed,
    Context,
    /// A header that names a commit, a file or a part of a file.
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

/// Lays out everything that a reviewer must see before deciding. A view may report the plan as seen
/// once the last row of the last section has been on screen.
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
pub struct Preview<'a> {
    pub summary: &'a str,
    pub link: Option<&'a str>,
    pub warnings: &'a [String],
    pub plan: Option<&'a ShownPlan>,
    pub conditions: &'a [Condition],
    pub arguments: &'a Map<String, Value>,
}

pub fn preview(preview: &Preview<'_>) -> Vec<Section> {
    let mut rows = vec![row("", preview.summary, Tone::Headline)];
    if let Some(link) = preview.link {
        rows.push(row("Link", link, Tone::Quiet));
    }
    rows.extend(
        preview
            .warnings
            .iter()
            .map(|warning| row("Warning", warning, Tone::Warning)),
    );
    let mut sections = vec![Section { title: "", rows }];
    sections.extend(plan_sections(
        preview.plan,
        preview.conditions,
        preview.arguments,
    ));
    sections.retain(|section| !section.rows.is_empty());
    sections
}

/// Lays out everything that a bypass with this scope would allow.
pub fn coverage(review: &Review, scope: &BypassScope) -> Vec<Section> {
    let headline = |agent: &str, action: &str| {
        let text = format!("Let agent {agent} run {action} without asking");
        row("", text, Tone::Headline)
    };
    let mut rows = Vec::new();
    match scope {
        BypassScope::Like(_) => {
            rows.push(headline(&review.request.agent, &review.request.action));
            rows.push(row("Arguments", "exactly these and no others", Tone::Plain));
            rows.extend(fields(&review.arguments));
            rows.push(row(
                "Warning",
                "It binds the arguments, not the files that they name or read.",
                Tone::Warning,
            ));
        }
        BypassScope::Stated {
            agent,
            action,
            args,
        } => {
            let allowed = if args.is_empty() {
                "any"
            } else {
                "these, with any value for all the others"
            };
            rows.push(headline(agent, action));
            rows.push(row("Arguments", allowed, Tone::Warning));
            for (name, pattern) in args {
                rows.push(row(name, quoted(pattern), Tone::Exact));
            }
        }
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
    arguments: &Map<String, Value>,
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
    if let Some(text) = what_happened(review) {
        let tone = if request.needs_attention() {
            Tone::Warning
        } else {
            Tone::Plain
        };
        rows.push(row("Outcome", text, tone));
    }
    rows.push(row(
        "From",
        format!(
            "agent {} · {} · {}",
            request.agent, request.action, request.id
        ),
        Tone::Plain,
    ));
    if let Some(reason) = &review.reason {
        rows.push(row("Agent says", quoted(reason), Tone::Claim));
    }
    if let Some(link) = &review.link {
        rows.push(row("Link", link, Tone::Quiet));
    }
    if let Some(note) = &review.note {
        rows.push(row("Note", quoted(note), Tone::Plain));
    }
    if let Some(effect) = effect(review) {
        let is_as_asked = request.verification == Some(Verdict::Confirmed)
            && review.remark.is_none()
            && !review.changed_since;
        let tone = if is_as_asked {
            Tone::Plain
        } else {
            Tone::Warning
        };
        rows.push(row("Effect", effect, tone));
    }
    if let Some(code) = review.result_code {
        rows.push(row("Result", failure(code), Tone::Warning));
    }
    if let Some(obstacle) = &review.obstacle {
        rows.push(row("Blocked", obstacle, Tone::Warning));
    }
    if let Some(earlier) = &review.earlier {
        let text = format!(
            "The same was asked at {} and attempted: {} is {}.",
            time(earlier.created_at),
            earlier.id,
            earlier.state
        );
        rows.push(row("Repeat", text, Tone::Warning));
    }
    let push_warnings = review.changes.iter().flat_map(|changes| &changes.warnings);
    for warning in review.warnings.iter().chain(push_warnings) {
        rows.push(row("Warning", warning, Tone::Warning));
    }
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

/// Lays out a request body. A JSON object is shown field by field first, and every body is then
/// shown exactly as it is sent.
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

/// Lays out one JSON value. Each line of a string is quoted, so that it can't be mistaken for a
/// separate field.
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
    if let Some(reviewer) = &transition.reviewer {
        text.push_str(&format!(" by {reviewer}"));
    }
    if let Some(source) = transition.source {
        text.push_str(&format!(" ({source})"));
    }
    if let Some(rule) = &transition.rule {
        text.push_str(&format!(", {rule}"));
    }
    row("", text, Tone::Quiet)
}
