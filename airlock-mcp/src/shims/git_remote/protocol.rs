//! Parses what git says to a remote helper, which `gitremote-helpers(7)` describes.

use airlock_proto::text::excerpt;

#[derive(Debug, PartialEq)]
pub enum Command {
    Capabilities,
    Option(Setting),
    ListForPush,
    /// One ref of a list, which an empty line ends.
    Push(Refspec),
    EmptyLine,
}

#[derive(Debug, PartialEq)]
pub enum Setting {
    DryRun(bool),
    Lease(Lease),
    /// It changes only what is printed, or git carries it out by itself.
    Harmless,
    /// Airlock can't honour this flag of `git push`.
    Refused(&'static str),
    Unknown,
}

#[derive(Debug, PartialEq)]
pub struct Lease {
    pub name: String,
    /// This is `None` if the ref must not exist.
    pub expected: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Refspec {
    pub is_forced: bool,
    /// This is `None` for a deletion.
    pub source: Option<String>,
    /// The full name of the remote's ref.
    pub destination: String,
}

/// Parses one line, without its line feed.
pub fn parse(line: &[u8]) -> Result<Command, String> {
    let line = str::from_utf8(line).map_err(|_| NOT_UTF8)?;
    match line.split_once(' ').unwrap_or((line, "")) {
        ("", "") => Ok(Command::EmptyLine),
        ("capabilities", "") => Ok(Command::Capabilities),
        ("list", "for-push") => Ok(Command::ListForPush),
        ("list" | "fetch", _) => Err(
            "An airlock:: address is only for pushing. Fetch from the repository's usual address."
                .to_owned(),
        ),
        ("option", rest) => setting(rest).map(Command::Option),
        ("push", rest) => refspec(rest).map(Command::Push),
        _ => Err(not_understood(line)),
    }
}

const NOT_UTF8: &str = "A ref's name is not valid UTF-8, so Airlock can't ask for it. Rename it.";

fn not_understood(text: &str) -> String {
    format!(
        "git sent {}, which Airlock doesn't understand. Ask with `airlock request github.push` instead.",
        excerpt(text)
    )
}

fn setting(text: &str) -> Result<Setting, String> {
    let (name, value) = text.split_once(' ').unwrap_or((text, "true"));
    Ok(match (name, value) {
        ("dry-run", _) => Setting::DryRun(value == "true"),
        ("cas", _) => Setting::Lease(lease(&unquote(value)?)?),
        ("verbosity" | "progress" | "force-if-includes", _) => Setting::Harmless,
        // With `if-asked`, git signs only for a server that wants it.
        ("atomic" | "pushcert", "false") | ("pushcert", "if-asked") => Setting::Harmless,
        ("atomic", _) => Setting::Refused("--atomic"),
        ("pushcert", _) => Setting::Refused("--signed"),
        ("push-option", _) => Setting::Refused("--push-option"),
        ("servpath", _) => Setting::Refused("--receive-pack"),
        ("family", "all") => Setting::Harmless,
        ("family", "ipv4") => Setting::Refused("--ipv4"),
        ("family", "ipv6") => Setting::Refused("--ipv6"),
        _ => Setting::Unknown,
    })
}

fn lease(text: &str) -> Result<Lease, String> {
    let (name, id) = text.rsplit_once(':').ok_or_else(|| not_understood(text))?;
    let is_null = id.bytes().all(|digit| digit == b'0');
    Ok(Lease {
        name: name.to_owned(),
        expected: (!is_null).then(|| id.to_owned()),
    })
}

fn refspec(text: &str) -> Result<Refspec, String> {
    let unforced = text.strip_prefix('+');
    // A source such as `:/fix` holds a colon, but no ref's name does.
    let (source, destination) = unforced
        .unwrap_or(text)
        .rsplit_once(':')
        .filter(|(_, destination)| !destination.is_empty())
        .ok_or_else(|| not_understood(text))?;
    Ok(Refspec {
        is_forced: unforced.is_some(),
        source: (!source.is_empty()).then(|| source.to_owned()),
        destination: destination.to_owned(),
    })
}

/// Undoes git's quoting of a ref's name, in which only a quote and bytes beyond ASCII need escapes.
fn unquote(text: &str) -> Result<String, String> {
    let Some(quoted) = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return Ok(text.to_owned());
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8(bytes).map_err(|_| NOT_UTF8.to_owned()),
            [b'\\', b'"', after @ ..] => (b'"', after),
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                after @ ..,
            ] => (
                (high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'),
                after,
            ),
            [b'\\', ..] => return Err(not_understood(text)),
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refspec_is_split_at_its_last_colon() {
        let expected = Refspec {
            is_forced: true,
            source: Some(":/fix: a bug".to_owned()),
            destination: "refs/heads/x".to_owned(),
        };
        assert_eq!(
            parse(b"push +:/fix: a bug:refs/heads/x"),
            Ok(Command::Push(expected))
        );
    }

    #[test]
    fn a_quoted_lease_names_its_ref() {
        let expected = Lease {
            name: "refs/heads/é\"".to_owned(),
            expected: None,
        };
        assert_eq!(
            parse(br#"option cas "refs/heads/\303\251\":0000""#),
            Ok(Command::Option(Setting::Lease(expected)))
        );
    }

    #[test]
    fn a_broken_line_is_an_error() {
        let lines: [&[u8]; 7] = [
            b"push x",
            b"push x:",
            b"push \xff:refs/heads/x",
            b"option cas x",
            br#"option cas "x\9:0""#,
            br#"option cas "x\377:0""#,
            b"export",
        ];
        for line in lines {
            assert!(parse(line).is_err(), "{}", line.escape_ascii());
        }
    }
}
