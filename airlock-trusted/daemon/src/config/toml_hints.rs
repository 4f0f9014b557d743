//! Explains common TOML mistakes for which the parser's own message is unclear.

/// Returns a clearer message than the parser's `message` about `line`, if there is one.
pub(super) fn explain(message: &str, line: &str) -> Option<String> {
    wrong_type(message, line).or_else(|| typing_mistake(message, line).map(str::to_owned))
}

fn wrong_type(message: &str, line: &str) -> Option<String> {
    let mismatch = message
        .strip_prefix("invalid type: ")
        .or(message.strip_prefix("invalid value: "))?;
    let (found, wanted) = mismatch.rsplit_once(", expected ")?;
    if wanted == "a map"
        && let Some(header) = line.trim_start().strip_prefix("[[")
        && let Some((table, _)) = header.split_once("]]")
        && let table @ ("agents" | "roles" | "servers") = table.trim()
    {
        return Some(format!(
            "each of these is a table with a name, in single brackets. Write [{table}.NAME]"
        ));
    }
    let wanted = match wanted {
        "a sequence" if found == "map" && line.starts_with('[') => {
            "a table in double brackets, as [[rules]] is"
        }
        "a sequence" => "a list in square brackets",
        "a string" => "text in quotes",
        "a nonzero u16" => "a port from 1 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "i32" | "i64" => "a whole number",
        other => other,
    };
    // What was found is not repeated, since it may be a secret.
    let lead = if found.starts_with("string") {
        "this is text in quotes, but it"
    } else {
        "this"
    };
    Some(format!("{lead} must be {wanted}"))
}

fn typing_mistake(message: &str, line: &str) -> Option<&'static str> {
    Some(match line {
        _ if line.starts_with("```") => {
            "this is a code fence, from a chat or a manual. Take out both such lines"
        }
        _ if message.contains("escape") && line.contains('\\') => {
            r"between double quotes \ starts an escape. Use single quotes, as in '\d+'"
        }
        _ if !message.contains("quot") => return None,
        _ if line.contains(['“', '”', '‘', '’']) => {
            "this line has curly quotes. Type straight ones"
        }
        _ if line.contains('\u{a0}') => "this line has a no-break space. Type an ordinary one",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::config::{Config, SourceFile};

    #[test]
    fn a_mistake_is_named_with_its_line_and_without_its_value() {
        for (text, expected) in [
            ("```toml\n[web]\n```", "line 1: this is a code fence"),
            (
                "[web]\nport = 87880",
                "line 2: `port`: this must be a port from 1 to 65535",
            ),
            (
                "[notify]\ncommand = ['/bin/true']",
                "line 1: this must be a table in double brackets",
            ),
            (
                "[agents.a]\nactions = [\"{one,two\"]",
                "unclosed alternate group",
            ),
            ("[web]\norigin = \"secret\\d\"", "starts an escape"),
            ("[[roles]]\nmembers = ['secret']", "Write [roles.NAME]"),
            (
                "[agents.a]\nactions = 'secret'",
                "`actions`: this is text in quotes, but it must be a list",
            ),
        ] {
            let error = SourceFile::from_text(Path::new("c"), text)
                .parse::<Config>()
                .unwrap_err()
                .to_string();
            assert!(
                error.contains(expected) && !error.contains("secret"),
                "{error}"
            );
        }
    }
}
