//! Lays out what a bypass would allow.

use airlock_proto::reviewer::{BypassOffer, BypassScope, Condition, Review};
use airlock_proto::text::quoted;

use super::content::arguments;
use super::rows::{Part, Row, Section, Tone, row};

/// What a form for a bypass proposes at first.
pub const PROPOSED_SECONDS: u32 = 300;
pub const PROPOSED_USES: u32 = 5;

/// Lays out everything that this bypass would allow.
pub fn coverage(review: &Review, offer: &BypassOffer) -> Vec<Section> {
    let request = &review.request;
    let headline = format!(
        "Let agent {} run {} without asking",
        request.agent, request.action
    );
    let mut rows = vec![row("", headline, Tone::Headline)];
    rows.extend(bypass_limits(review, offer));
    rows.push(row(
        "Note",
        "Deny rules still hold, and this request still waits for your decision.",
        Tone::Quiet,
    ));
    vec![Section::new(Part::Summary, rows)]
}

/// Lays out which arguments this bypass would hold fixed, and which stay free.
pub fn bypass_limits(review: &Review, offer: &BypassOffer) -> Vec<Row> {
    let mut rows = Vec::new();
    match &offer.scope {
        BypassScope::Like(_) => {
            rows.push(row("Arguments", "exactly these and no others", Tone::Plain));
            rows.extend(arguments(&review.arguments));
            rows.push(row(
                "Warning",
                "It binds the arguments, not the files that they name or read.",
                Tone::Warning,
            ));
        }
        BypassScope::Stated { args, .. } => {
            for (name, pattern) in args {
                rows.push(row(name, quoted(pattern), Tone::Exact));
            }
            rows.extend(stays_free(&offer.free));
            if review.request.approvals.is_some() {
                let text = "a request whose rule asks for several approvals, a role or a passkey";
                rows.push(row("Never", text, Tone::Plain));
            }
        }
    }
    rows
}

/// Names the arguments that the agent may choose under a bypass, if there are any.
pub fn stays_free(free: &[Condition]) -> Option<Row> {
    let describe = |argument: &Condition| match argument.text.as_str() {
        "" => format!("any {}", argument.label),
        values => format!("any {} ({values})", argument.label),
    };
    let text: Vec<_> = free.iter().map(describe).collect();
    (!text.is_empty()).then(|| row("Stays free", text.join(", "), Tone::Warning))
}
