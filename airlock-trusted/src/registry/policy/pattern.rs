//! What a rule asks of one argument. A pattern that could never match is an error, since a typo would switch it off.

use airlock_proto::text::excerpt;
use globset::{Glob as AnyGlob, GlobMatcher};
use serde_json::Value;

use crate::config::{Glob, Host};
use crate::registry::ParamKind;
use crate::registry::github::NameKind;

pub struct Pattern {
    /// Matches itself too, since a branch may hold braces.
    text: String,
    glob: Option<GlobMatcher>,
    names: Option<NameKind>,
}

impl Pattern {
    /// An error completes a sentence that starts with the parameter's name.
    pub fn new(written: &Value, kind: &ParamKind, host: &Host) -> Result<Self, String> {
        let kind = kind.item();
        let names = if let ParamKind::GitHub(names) = kind { Some(*names) } else { None };
        let written_glob = match written {
            Value::Array(_) => return Err(r#"takes one pattern, not a list. Write alternatives as "{a,b}""#.to_owned()),
            Value::String(text) if !Glob::is_literal(text) => text,
            literal => return Ok(Self { text: spelt(&kind.fold(&kind.read(literal, host)?)), glob: None, names }),
        };
        let typed = if matches!(kind, ParamKind::Text) { written_glob } else { written_glob.trim() };
        let text = spelt(&kind.fold(&typed.into()));
        let glob = AnyGlob::new(&text).map_err(|error| format!("is not a glob: {}", error.kind()))?;
        let pattern = Self { text, glob: Some(glob.compile_matcher()), names };
        match pattern.why_hopeless(kind) {
            Some(cause) => Err(format!("can never match {}: {cause}", excerpt(written_glob))),
            None => Ok(pattern),
        }
    }

    /// For letting something through: the value as it is, and every item of a list that has any.
    pub fn covers(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => !items.is_empty() && items.iter().all(|item| self.covers(item)),
            value => self.matches(&spelt(value)),
        }
    }

    /// For holding something back: any item, under any of its names.
    pub fn touches(&self, value: &Value) -> bool {
        if let Value::Array(items) = value {
            return items.iter().any(|item| self.touches(item));
        }
        let name = spelt(value);
        let by_another_name =
            |kind: NameKind| kind.is_opaque(&name) || kind.aliases(&name).iter().any(|alias| self.matches(alias));
        self.matches(&name) || self.names.is_some_and(by_another_name)
    }

    fn matches(&self, text: &str) -> bool {
        self.text == text || self.glob.as_ref().is_some_and(|glob| glob.is_match(text))
    }

    fn why_hopeless(&self, kind: &ParamKind) -> Option<String> {
        let only = |extra: &str| {
            self.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_*?[]{},!".contains(c) || extra.contains(c))
        };
        let is_one_path = self.text.contains('{') || self.text.matches('/').count() <= 1;
        match kind {
            ParamKind::Choice(values) if !values.iter().any(|value| self.matches(&value.to_lowercase())) => {
                Some(format!("it is one of {}", values.join(", ")))
            }
            ParamKind::Boolean if !self.matches("true") && !self.matches("false") => {
                Some("it is true or false".to_owned())
            }
            ParamKind::GitHub(NameKind::Repo | NameKind::NewRepo)
                if !only("./") || !is_one_path || self.text.ends_with(".git") =>
            {
                Some("write owner/name, such as acme/*".to_owned())
            }
            ParamKind::GitHub(NameKind::Login) if !only("") => Some("write the login alone, without @".to_owned()),
            ParamKind::GitHub(NameKind::Branch | NameKind::Head | NameKind::Tag) if self.text.starts_with("refs/") => {
                Some("write its own name, without refs/…/".to_owned())
            }
            ParamKind::GitHub(NameKind::Workflow) if self.text.starts_with(".github/") => {
                Some("write the file's name alone".to_owned())
            }
            _ => None,
        }
    }
}

fn spelt(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
