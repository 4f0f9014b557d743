//! Chooses the cause for a `git push` that failed, from what git wrote to standard error.
//!
//! Git starts each line that the server sent with `remote:`, so a server can't pass a line off as git's own. Only
//! git's own lines prove a refusal, and the server's only tell one refusal from another.

use airlock_proto::cause::Cause;

/// Phrases in the reason for a rejected ref or in the server's lines, in lower case. The first that fits wins.
/// A code keeps its colon, which no branch's name can hold.
const PHRASES: &[(&str, Cause)] = &[
    ("(internal server error)", Cause::ProviderError),
    ("`workflow` scope", Cause::MissingScope),
    ("`workflows` permission", Cause::MissingScope),
    ("gh001:", Cause::TooLarge),
    ("exceeds maximum allowed size", Cause::TooLarge),
    ("exceeds github's file size limit", Cause::TooLarge),
    ("gh008:", Cause::LfsMissing),
    ("gh009:", Cause::SecretDetected),
    ("cannot contain secrets", Cause::SecretDetected),
    ("gh006:", Cause::Protected),
    ("gh013:", Cause::Protected),
    ("protected branch", Cause::Protected),
    ("(fetch first)", Cause::HeadMoved),
    ("(non-fast-forward)", Cause::HeadMoved),
    ("(stale info)", Cause::HeadMoved),
    ("(incorrect old value provided)", Cause::HeadMoved),
    ("but expected", Cause::HeadMoved),
    ("reference already exists", Cause::HeadMoved),
    ("(already exists)", Cause::AlreadyExists),
    ("(permission denied)", Cause::Forbidden),
];

/// Gives the cause, and the HTTP status if git reported one.
pub fn cause_of_failure(output: &[u8]) -> (Cause, Option<u16>) {
    let text = String::from_utf8_lossy(output).to_lowercase();
    let is_rejection =
        |line: &str| line.starts_with(" ! [rejected]") || line.starts_with(" ! [remote rejected]");
    if text.lines().any(is_rejection) {
        let known = PHRASES.iter().find(|(phrase, _)| text.contains(phrase));
        return (known.map_or(Cause::Rejected, |(_, cause)| *cause), None);
    }
    let status = text.lines().find_map(http_status);
    let cause = match status {
        Some(301..=303 | 307 | 308) => Cause::Moved,
        Some(401) => Cause::NotLoggedIn,
        Some(429) => Cause::RateLimited,
        Some(403) if text.contains("rate limit") => Cause::RateLimited,
        Some(403) => Cause::Forbidden,
        Some(404) => Cause::NotFound,
        Some(413) => Cause::TooLarge,
        Some(400..500) => Cause::Rejected,
        Some(500..) => Cause::ProviderError,
        _ => Cause::NoReply,
    };
    (cause, status)
}

/// Git words a 401 and a 404 in its own way, and gives the number of any other status.
fn http_status(line: &str) -> Option<u16> {
    if line.starts_with("fatal: authentication failed for ") {
        return Some(401);
    }
    if line.starts_with("fatal: repository '") && line.ends_with("' not found") {
        return Some(404);
    }
    let after = if line.starts_with("fatal: unable to access ") {
        line.rsplit_once("the requested url returned error: ")?.1
    } else {
        line.strip_prefix("error: rpc failed; http ")?
    };
    after.get(..3)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_words_alone_prove_no_refusal() {
        for output in [
            "remote: error: GH006: Protected branch update failed\nfatal: the remote end hung up unexpectedly",
            "remote:  ! [remote rejected] main -> main (protected branch hook declined)",
            "remote: fatal: unable to access 'x': The requested URL returned error: 403",
            " ! [remote failure]  1234 -> main (remote failed to report status)",
        ] {
            assert_eq!(
                cause_of_failure(output.as_bytes()),
                (Cause::NoReply, None),
                "{output}"
            );
        }
    }

    #[test]
    fn a_branchs_name_does_not_choose_the_cause() {
        let output = " ! [rejected]  1234 -> gh0012-fix (fetch first)";
        assert_eq!(
            cause_of_failure(output.as_bytes()),
            (Cause::HeadMoved, None)
        );
    }
}
