//! Lays out what a bypass would allow.

use airlock_proto::reviewer::{BypassScope, Review};
use airlock_proto::text::quoted;

use super::content::arguments;
use super::rows::{Part, Section, Tone, row};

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
            rows.extend(arguments(&review.arguments));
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
    vec![Section::new(Part::Summary, rows)]
}
