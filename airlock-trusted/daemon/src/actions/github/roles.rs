//! Names the roles that a collaborator can have.

use airlock_proto::text::excerpt;

/// Each role as it is granted and as it reads back, from the lowest to the highest.
pub const STANDARD: [(&str, &str); 5] = [
    ("pull", "read"),
    ("triage", "triage"),
    ("push", "write"),
    ("maintain", "maintain"),
    ("admin", "admin"),
];

/// An organisation's own role has to be marked, so that a typo is refused and not shown to a reviewer.
const CUSTOM_PREFIX: &str = "custom:";
const MAX_NAME_CHARS: usize = 100;

/// Gives each role one spelling, so that no other slips past a rule. An error completes a sentence about a parameter.
pub fn read(typed: &str) -> Result<String, String> {
    let custom = typed.trim().strip_prefix(CUSTOM_PREFIX).map(str::trim);
    if let Some(rank) = rank(custom.unwrap_or(typed.trim())) {
        return Ok(STANDARD[rank].0.to_owned());
    }
    let is_name = |name: &str| {
        (1..=MAX_NAME_CHARS).contains(&name.chars().count())
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || " -_.".contains(c))
    };
    match custom {
        Some(name) if is_name(name) => Ok(format!("{CUSTOM_PREFIX}{name}")),
        _ => Err(format!(
            "must be one of pull, triage, push, maintain, admin, not {} (for a role of the organisation's own, write {CUSTOM_PREFIX}NAME)",
            excerpt(typed)
        )),
    }
}

pub fn is_custom(role: &str) -> bool {
    role.starts_with(CUSTOM_PREFIX)
}

/// The name that GitHub is sent.
pub fn api_name(role: &str) -> &str {
    role.strip_prefix(CUSTOM_PREFIX).unwrap_or(role)
}

/// A higher role has a higher rank. A custom role has none.
pub fn rank(name: &str) -> Option<usize> {
    STANDARD.iter().position(|(granted, read_back)| {
        name.eq_ignore_ascii_case(granted) || name.eq_ignore_ascii_case(read_back)
    })
}

/// Whether GitHub's name for a role means the one that was asked for.
pub fn is_same(asked: &str, found: &str) -> bool {
    match rank(asked) {
        Some(asked) => rank(found) == Some(asked),
        None => api_name(asked).to_lowercase() == found.to_lowercase(),
    }
}
