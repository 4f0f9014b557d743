//! Patterns for the names of agents, actions and tools.

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize, Serializer};

/// A pattern in which `*` matches any text, `/` included. The case of ASCII letters is ignored.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob {
    text: String,
    matcher: Matcher,
}

/// Nearly every pattern is a name, or the start of one. Those need no regular expression, which is slow to build.
#[derive(Clone, Debug)]
enum Matcher {
    Whole,
    Start { length: usize },
    General(Box<GlobMatcher>),
}

impl Glob {
    pub fn matches(&self, text: &str) -> bool {
        match &self.matcher {
            Matcher::Whole => text.eq_ignore_ascii_case(&self.text),
            Matcher::Start { length } => text
                .get(..*length)
                .is_some_and(|start| start.eq_ignore_ascii_case(&self.text[..*length])),
            Matcher::General(matcher) => matcher.is_match(text),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the text has no glob syntax, and so matches only itself.
    pub fn is_literal(text: &str) -> bool {
        !text.contains(['*', '?', '[', '{', '\\'])
    }
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let glob = parse(text).map_err(|error| error.to_string())?;
        let matcher = match text.strip_suffix('*') {
            None if Self::is_literal(text) => Matcher::Whole,
            Some(start) if Self::is_literal(start) => Matcher::Start {
                length: start.len(),
            },
            _ => Matcher::General(glob.compile_matcher().into()),
        };
        Ok(Self {
            text: text.to_owned(),
            matcher,
        })
    }
}

fn parse(text: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(text).case_insensitive(true).build()
}

impl Serialize for Glob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_name_or_its_start_matches_what_its_regular_expression_would(
            pattern in "[aKé./,}!\\]]{0,3}\\*?",
            other in "[aAkK\u{212a}éÉ./\n]{0,3}",
        ) {
            let glob = Glob::try_from(pattern.clone());
            let general = parse(&pattern).map(|glob| glob.compile_matcher());
            prop_assert_eq!(glob.is_ok(), general.is_ok());
            if let (Ok(glob), Ok(general)) = (glob, general) {
                let start = pattern.trim_end_matches('*');
                for text in [start.to_uppercase(), start.to_lowercase(), format!("{start}{other}"), other] {
                    prop_assert_eq!(glob.matches(&text), general.is_match(&text), "{:?}", text);
                }
            }
        }
    }
}
