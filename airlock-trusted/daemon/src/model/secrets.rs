//! Takes the values of `env_files` out of text that goes to an agent.
//!
//! This catches a program that prints its secret by accident. It is no boundary against one that means to.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde_json::Value;
use zeroize::Zeroizing;

const REPLACEMENT: &str = "[secret]";

/// A shorter piece of base64 would be found in too much other text.
const MIN_BASE64_CHARS: usize = 6;

#[derive(Default)]
pub struct Secrets {
    forms: Vec<(Zeroizing<String>, Spelling)>,
}

/// The ways in which a program may write each character of a secret.
#[derive(Clone, Copy)]
enum Spelling {
    Exact,
    Json,
    Percent,
    /// Either alphabet, perhaps broken into lines.
    Base64,
}

impl Secrets {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut forms = Vec::new();
        for value in values.into_iter().map(str::trim) {
            if value.is_empty() {
                continue;
            }
            for spelling in [Spelling::Exact, Spelling::Json, Spelling::Percent] {
                forms.push((Zeroizing::new(value.to_owned()), spelling));
            }
            forms.push((Zeroizing::new(STANDARD.encode(value)), Spelling::Base64));
            for offset in 0..3 {
                let inner = base64_at_offset(value, offset);
                if inner.len() >= MIN_BASE64_CHARS {
                    forms.push((inner, Spelling::Base64));
                }
            }
        }
        Self { forms }
    }

    pub fn remove_from(&self, text: &str) -> String {
        self.remove_from_start(text, text.len())
    }

    /// Gives the first `bytes` of the text. A secret that lies across that cut is removed too.
    pub(super) fn remove_from_start(&self, text: &str, bytes: usize) -> String {
        let cut = text.floor_char_boundary(bytes);
        let mut clean = String::new();
        let mut copied = 0;
        for found in self.find_before(text, cut) {
            if found.start >= copied {
                clean += &text[copied..found.start];
                clean += REPLACEMENT;
            }
            copied = copied.max(found.end);
        }
        clean + &text[copied.min(cut)..cut]
    }

    /// Looks in every key, string and number.
    pub fn remove_from_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.remove_from(&text).into(),
            Value::Number(number) if self.are_in(&number.to_string()) => REPLACEMENT.into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.remove_from_json(item))
                .collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(name, value)| (self.remove_from(&name), self.remove_from_json(value)))
                .collect(),
            other => other,
        }
    }

    pub(super) fn are_in(&self, text: &str) -> bool {
        !self.find_before(text, text.len()).is_empty()
    }

    /// Finds the secrets that start before `end`, in order. They may overlap.
    fn find_before(&self, text: &str, end: usize) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let mut found = Vec::new();
        for (form, spelling) in &self.forms {
            let first = form.as_bytes()[0];
            let mut start = 0;
            while start < end {
                let may_start =
                    bytes[start] == first || matches!(bytes[start], b'\\' | b'%' | b'-' | b'_');
                match may_start.then(|| spelling.skip_all(&text[start..], form)) {
                    Some(Some(rest)) => {
                        found.push(start..text.len() - rest.len());
                        start = text.len() - rest.len();
                    }
                    _ => start += 1,
                }
            }
        }
        found.sort_by_key(|range| range.start);
        found
    }
}

impl Spelling {
    /// Gives what follows the secret, if the text starts with it.
    fn skip_all<'a>(self, text: &'a str, secret: &str) -> Option<&'a str> {
        secret
            .chars()
            .try_fold(text, |rest, wanted| self.skip(rest, wanted))
    }

    fn skip(self, text: &str, wanted: char) -> Option<&str> {
        let (text, encoded) = match self {
            Self::Exact => (text, None),
            Self::Json => (text, skip_json_escape(text, wanted)),
            Self::Percent => (text, skip_percent_escape(text, wanted)),
            Self::Base64 => {
                let text = text.trim_start_matches(['\r', '\n']);
                let other = match wanted {
                    '+' => text.strip_prefix('-'),
                    '/' => text.strip_prefix('_'),
                    _ => None,
                };
                (text, other)
            }
        };
        encoded.or_else(|| text.strip_prefix(wanted))
    }
}

fn skip_json_escape(text: &str, wanted: char) -> Option<&str> {
    let letter = match wanted {
        '\n' => 'n',
        '\r' => 'r',
        '\t' => 't',
        other => other,
    };
    let short = text.strip_prefix('\\')?.strip_prefix(letter);
    short.filter(|_| wanted != 'u').or_else(|| {
        let mut units = [0; 2];
        let mut units = wanted.encode_utf16(&mut units).iter();
        units.try_fold(text, |rest, unit| {
            skip_hex(rest.strip_prefix("\\u")?, 4, *unit)
        })
    })
}

fn skip_percent_escape(text: &str, wanted: char) -> Option<&str> {
    if wanted == ' ' && text.starts_with('+') {
        return text.strip_prefix('+');
    }
    let mut bytes = [0; 4];
    let mut bytes = wanted.encode_utf8(&mut bytes).bytes();
    bytes.try_fold(text, |rest, byte| {
        skip_hex(rest.strip_prefix('%')?, 2, byte.into())
    })
}

fn skip_hex(text: &str, digits: usize, wanted: u16) -> Option<&str> {
    let (number, rest) = text.split_at_checked(digits)?;
    (u16::from_str_radix(number, 16) == Ok(wanted)).then_some(rest)
}

/// The characters that depend on the value alone, when it starts `offset` bytes into a group of three. That is how
/// it appears inside something longer, such as `user:password`.
fn base64_at_offset(value: &str, offset: usize) -> Zeroizing<String> {
    let shifted = Zeroizing::new([&[0; 2][..offset], value.as_bytes()].concat());
    let encoded = Zeroizing::new(STANDARD_NO_PAD.encode(&*shifted));
    let inner = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
    Zeroizing::new(encoded.get(inner).unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "pä\"s/s\\w rd%41?>>🔑";

    #[test]
    fn each_usual_encoding_is_removed() {
        let secrets = Secrets::new([SECRET]);
        for form in [
            SECRET,
            r#"pä\"s/s\\w rd%41?>>🔑"#,
            r#"p\u00e4\"s\/s\\w rd%41?\u003E\u003e\ud83d\udd11"#,
            "p%C3%A4%22s/s%5Cw%20rd%2541%3F%3E%3E%F0%9F%94%91",
            "p%c3%a4%22s%2fs%5cw+rd%2541%3f%3e%3e%f0%9f%94%91",
            &STANDARD.encode(SECRET),
            &base64::engine::general_purpose::URL_SAFE.encode(SECRET),
        ] {
            assert_eq!(secrets.remove_from(&format!("é{form}é")), "é[secret]é");
        }
    }

    #[test]
    fn base64_of_something_longer_is_found_at_any_offset_and_across_lines() {
        let secrets = Secrets::new([SECRET]);
        for user in ["a", "ab", "abc"] {
            let mut encoded = STANDARD.encode(format!("{user}:{SECRET}\n"));
            encoded.insert_str(12, "\r\n");
            assert!(secrets.remove_from(&encoded).len() < 20, "{encoded}");
        }
    }

    #[test]
    fn a_secret_across_the_cut_or_inside_another_leaves_nothing() {
        let secrets = Secrets::new(["hunter2", "ter2-and-more", ""]);
        assert_eq!(secrets.remove_from_start("a hunter2 b", 5), "a [secret]");
        assert_eq!(secrets.remove_from("a hunter2-and-more b"), "a [secret] b");
    }
}
