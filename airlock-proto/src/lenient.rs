//! Parses arguments leniently, because models and command lines send `"30"` for 30 and `""` for an
//! option that they don't use.
//!
//! Each error completes a sentence that starts with the argument's name.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use crate::frame;
use crate::text::excerpt;

/// Whether a value means that the option was left out.
pub fn is_unused(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

/// Reads text exactly as it was sent. A whole number is accepted, since a title or tag may be
/// `2026`.
pub fn text(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        Value::Number(number) => Err(format!("must be text, not {number}. Put it in quotes")),
        Value::Array(_) => {
            Err("must be one piece of text, not a list or a repeated key".to_owned())
        }
        other => Err(format!("must be text, not {}", describe(other))),
    }
}

pub fn integer(value: &Value, range: &RangeInclusive<i64>) -> Result<i64, String> {
    let number = match value {
        Value::Number(number) => number.as_f64(),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    };
    // Every range lies within ±2^53, where a float holds each whole number exactly.
    number
        .filter(|n: &f64| n.fract() == 0.0)
        .map(|n| n as i64)
        .filter(|n| range.contains(n))
        .ok_or_else(|| {
            format!(
                "must be a whole number from {} to {}, not {}",
                range.start(),
                range.end(),
                describe(value)
            )
        })
}

pub fn boolean(value: &Value) -> Result<bool, String> {
    let from_text = || value.as_str()?.trim().to_ascii_lowercase().parse().ok();
    value
        .as_bool()
        .or_else(from_text)
        .ok_or_else(|| format!("must be true or false, not {}", describe(value)))
}

/// Reads a list, or a string that contains a JSON list. Other text is never split into items.
pub fn list(value: &Value) -> Result<Vec<Value>, String> {
    let from_text = || frame::decode(value.as_str()?.as_bytes()).ok();
    let items = value.as_array().cloned().or_else(from_text);
    items.ok_or_else(|| {
        format!(
            r#"must be a list such as ["a", "b"], not {}"#,
            describe(value)
        )
    })
}

/// Reads one of `choices`, ignoring letter case and surrounding whitespace.
pub fn choice<'a>(value: &Value, choices: &'a [impl AsRef<str>]) -> Result<&'a str, String> {
    let wanted = text(value)?.trim().to_lowercase();
    let names = || choices.iter().map(AsRef::as_ref);
    names()
        .find(|name| name.to_lowercase() == wanted)
        .ok_or_else(|| {
            format!(
                "must be one of {}, not {}",
                names().collect::<Vec<_>>().join(", "),
                describe(value)
            )
        })
}

/// Spells an argument's name as Airlock does, so that `pullNumber` and `pull-number` are
/// `pull_number`.
pub fn snake_case(name: &str) -> String {
    let mut spelled = String::new();
    let mut follows_lowercase = false;
    for c in name.trim().chars() {
        if c.is_ascii_uppercase() && follows_lowercase {
            spelled.push('_');
        }
        follows_lowercase = c.is_ascii_lowercase();
        spelled.push(if c == '-' {
            '_'
        } else {
            c.to_ascii_lowercase()
        });
    }
    spelled
}

/// Splits a `KEY=VALUE` argument from a command line.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write a parameter as KEY=VALUE, such as user=bob")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// Collects pairs into an object. The values of a repeated key become a list.
pub fn arguments(pairs: impl IntoIterator<Item = (String, String)>) -> Map<String, Value> {
    let mut arguments = Map::new();
    for (key, value) in pairs {
        match arguments.entry(key).or_insert(Value::Null) {
            unset @ Value::Null => *unset = value.into(),
            Value::Array(items) => items.push(value.into()),
            first => *first = json!([first, value]),
        }
    }
    arguments
}

fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => excerpt(text),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_however_they_were_sent() {
        for sent in [json!(30), json!(30.0), json!(" 30 ")] {
            assert_eq!(integer(&sent, &(0..=50)), Ok(30));
        }
        for sent in [
            json!(51),
            json!(1.5),
            json!("NaN"),
            json!("inf"),
            json!(true),
            json!(u64::MAX),
        ] {
            assert!(integer(&sent, &(0..=50)).is_err(), "{sent}");
        }
    }

    #[test]
    fn a_fraction_is_text_only_in_quotes() {
        assert_eq!(text(&json!("0.10")).unwrap(), "0.10");
        assert!(text(&json!(0.10)).unwrap_err().ends_with("in quotes"));
    }

    #[test]
    fn a_list_may_be_json_text_but_words_are_never_split() {
        assert_eq!(list(&json!(r#"["ls"]"#)), Ok(vec![json!("ls")]));
        assert!(list(&json!("ls -l")).is_err());
    }

    #[test]
    fn a_choice_ignores_case_and_space() {
        assert_eq!(choice(&json!(" Admin"), &["pull", "admin"]), Ok("admin"));
        assert_eq!(boolean(&json!("False")), Ok(false));
    }
}
