//! Chooses the cause for a reply of GitHub's API that is not a success.
//!
//! The status alone decides whether it was a refusal. The text only tells one refusal from another.

use airlock_proto::cause::Cause;
use serde_json::Value;

use super::Response;

/// Phrases in GitHub's error messages, in lower case. The first that fits wins, so a ruleset's message that names
/// a missing check gives that check and not `protected`.
const PHRASES: &[(&str, Cause)] = &[
    ("`workflow` scope", Cause::MissingScope),
    ("`workflows` permission", Cause::MissingScope),
    ("submitted too quickly", Cause::RateLimited),
    ("secret detected", Cause::SecretDetected),
    ("cannot contain secrets", Cause::SecretDetected),
    ("head branch was modified", Cause::HeadMoved),
    ("expected head sha", Cause::HeadMoved),
    // This can be listed beside the merge queue, and would stop that too.
    ("conversation must be resolved", Cause::ReviewRequired),
    ("through the merge queue", Cause::NeedsQueue),
    ("uses a merge queue", Cause::NeedsQueue),
    ("merge queue is required", Cause::NeedsQueue),
    ("merges are not allowed", Cause::MethodNotAllowed),
    ("merge commits are not allowed", Cause::MethodNotAllowed),
    ("must not contain merge commits", Cause::MethodNotAllowed),
    ("merge method", Cause::MethodNotAllowed),
    ("can't be rebased", Cause::MethodNotAllowed),
    ("status check", Cause::ChecksPending),
    ("approving review", Cause::ReviewRequired),
    ("code owner review", Cause::ReviewRequired),
    ("requesting changes", Cause::ReviewRequired),
    ("requested changes", Cause::ReviewRequired),
    ("changes have been requested", Cause::ReviewRequired),
    ("require approval from", Cause::ReviewRequired),
    ("review is required", Cause::ReviewRequired),
    ("must be approved", Cause::ReviewRequired),
    ("not mergeable", Cause::Conflict),
    ("merge conflict", Cause::Conflict),
    // These two pass within a minute or so, and a retry then works.
    ("base branch was modified", Cause::Rejected),
    ("head branch is out of date", Cause::Rejected),
    // This comes with a 403, but no permission would help.
    ("already running", Cause::Rejected),
    ("label does not exist", Cause::Invalid),
    ("already exists", Cause::AlreadyExists),
    ("already_exists", Cause::AlreadyExists),
    ("protected branch", Cause::Protected),
    ("rule violations", Cause::Protected),
    ("cannot delete the default branch", Cause::Protected),
    ("not authorized to push", Cause::Protected),
    ("reference does not exist", Cause::NotFound),
];

/// GitHub's names for fields that an action's parameter calls something else.
const FIELD_NAMES: &[(&str, &str)] = &[
    ("tag_name", "tag"),
    ("target_commitish", "target"),
    ("merge_method", "method"),
    ("commit_title", "title"),
    ("commit_message", "message"),
    ("commit_id", "sha"),
    ("team_reviewers", "teams"),
    ("assignee", "assignees"),
    ("label", "labels"),
];

/// Phrases that name the parameter at fault where the reply has no `field`.
const FIELD_PHRASES: &[(&str, &str)] = &[
    ("your own pull request", "event"),
    ("only be requested from collaborators", "reviewers"),
    ("label does not exist", "label"),
];

impl Response {
    /// Call this only if `gh` failed.
    pub fn cause(&self) -> Cause {
        match self.status {
            301..=303 | 307 | 308 => Cause::Moved,
            400..500 => self.refusal(),
            500.. => Cause::ProviderError,
            // GraphQL reports its errors with a status of 200. That proves no refusal.
            _ if self.json().is_some() => Cause::ProviderError,
            _ => Cause::NoReply,
        }
    }

    /// The parameter that the reply finds fault with, if it is one of these.
    pub fn field_at_fault(&self, params: &[String]) -> Option<String> {
        let body = self.json()?;
        let text = self.error_text();
        let errors = body["errors"].as_array().into_iter().flatten();
        let named = errors.filter_map(|error| error["field"].as_str());
        let implied = FIELD_PHRASES
            .iter()
            .filter(|(phrase, _)| text.contains(phrase))
            .map(|(_, field)| *field);
        named.chain(implied).find_map(|field| {
            let renamed = FIELD_NAMES
                .iter()
                .find(|(theirs, _)| *theirs == field)
                .map(|(_, ours)| *ours);
            params
                .iter()
                .find(|param| *param == field || Some(param.as_str()) == renamed)
                .cloned()
        })
    }

    /// The number at this JSON pointer, if the reply is a success.
    pub fn id_at(&self, pointer: &str) -> Option<u64> {
        if !(200..300).contains(&self.status) {
            return None;
        }
        self.json()?.pointer(pointer)?.as_u64()
    }

    fn refusal(&self) -> Cause {
        if self.status == 401 {
            return Cause::NotLoggedIn;
        }
        if self.is_rate_limited {
            return Cause::RateLimited;
        }
        let text = self.error_text();
        if let Some((_, cause)) = PHRASES.iter().find(|(phrase, _)| text.contains(phrase)) {
            return *cause;
        }
        match self.status {
            403 | 404 if self.lacks_scope() => Cause::MissingScope,
            403 => Cause::Forbidden,
            404 => Cause::NotFound,
            409 => Cause::Conflict,
            413 => Cause::TooLarge,
            400 | 422 => Cause::Invalid,
            _ => Cause::Rejected,
        }
    }

    fn lacks_scope(&self) -> bool {
        let Some(held) = &self.scopes else {
            return false;
        };
        let is_held = |needed: &String| held.iter().any(|scope| includes(scope, needed));
        !self.accepted_scopes.is_empty() && !self.accepted_scopes.iter().any(is_held)
    }

    /// The reply's message, and the message and code of each of its errors. Values that it echoes are left out.
    fn error_text(&self) -> String {
        let body = self.json().unwrap_or_default();
        let mut parts = vec![&body["message"], &body["details"]["message"]];
        for error in body["errors"].as_array().into_iter().flatten() {
            parts.extend([error, &error["message"], &error["code"]]);
        }
        let texts: Vec<&str> = parts.into_iter().filter_map(Value::as_str).collect();
        texts.join("\n").to_lowercase()
    }

    fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok()
    }
}

/// Whether a token's scope is the one that is needed, or a wider one.
fn includes(held: &str, needed: &str) -> bool {
    held == needed
        || match held {
            "repo" => needed == "public_repo" || needed.starts_with("repo:"),
            "admin:org" => needed.ends_with(":org"),
            "write:org" => needed == "read:org",
            _ => false,
        }
}
