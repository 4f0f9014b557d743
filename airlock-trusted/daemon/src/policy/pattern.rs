//! Matches one argument against a rule's pattern. A pattern that could never match is an error, since a typo would
//! silently switch the rule off.

use airlock_proto::source::ObjectId;
use airlock_proto::text::excerpt;
use globset::{Glob as AnyGlob, GlobMatcher};
use serde_json::Value;

use super::braces::expand;
use crate::actions::ParamKind;
use crate::actions::github::{BOT_SUFFIX, NameKind, roles};
use crate::config::{Glob, Host};

pub struct Pattern {
    alternatives: Vec<Alternative>,
    names: Option<NameKind>,
}

/// One way to fill in a pattern's braces. Each is validated, because a valid one would otherwise hide a typo in
/// another.
struct Alternative {
    text: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    /// An error completes a sentence that starts with the parameter's name.
    pub fn new(written: &Value, kind: &ParamKind, host: &Host) -> Result<Self, String> {
        let kind = kind.item();
        let names = if let ParamKind::GitHub(names) = kind {
            Some(*names)
        } else {
            None
        };
        let written_glob = match written {
            Value::Array(_) => {
                return Err(
                    r#"takes one pattern, not a list. Write alternatives as "{a,b}""#.to_owned(),
                );
            }
            Value::String(text) if !Glob::is_literal(text) => text,
            Value::String(text)
                if names == Some(NameKind::Input) || matches!(kind, ParamKind::Path) =>
            {
                text
            }
            literal => {
                return Ok(Self {
                    alternatives: vec![Alternative::exact(literal, kind, host)?],
                    names,
                });
            }
        };
        let is_text = matches!(kind, ParamKind::Text | ParamKind::Content);
        let tidy: fn(&str) -> &str = if is_text { |text| text } else { str::trim };
        if is_text && written_glob.replace(r"\[", "").contains('[') {
            return Err(
                r"holds [, which would match one of the letters after it. Write '\[WIP]*' for the bracket".into()
            );
        }
        AnyGlob::new(written_glob).map_err(|error| format!("is not a glob: {}", error.kind()))?;
        let mut alternatives = expand(tidy(written_glob), tidy)?
            .iter()
            .map(|text| Alternative::new(text, kind, host))
            .collect::<Result<Vec<_>, _>>()?;
        if names == Some(NameKind::Input) {
            // An input's name is also tried in lowercase, so the pattern's must be too.
            let lowered: Vec<_> = alternatives
                .iter()
                .flat_map(|input| NameKind::Input.aliases(&input.text))
                .collect();
            alternatives.extend(
                lowered
                    .iter()
                    .filter_map(|text| Alternative::new(text, kind, host).ok()),
            );
        }
        // It matches itself too, since a branch may hold braces.
        alternatives.push(Alternative {
            text: as_text(&kind.fold(&tidy(written_glob).into())),
            glob: None,
        });
        Ok(Self {
            alternatives,
            names,
        })
    }

    /// The strict match, for allowing. The value must match as it is. A list must not be empty, and every item must
    /// match.
    pub fn covers(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => !items.is_empty() && items.iter().all(|item| self.covers(item)),
            Value::String(name)
                if let Some(kind) = self.names
                    && kind.is_added_later(name) =>
            {
                let mut alternatives = self.alternatives.iter();
                alternatives
                    .any(|written| kind.is_added_later(&written.text) && written.matches(name))
            }
            value => self.matches(&as_text(value)),
        }
    }

    /// Whether this matches a repository of that name whoever owns it, as `*` and `*/app` do.
    pub fn covers_any_owner(&self, repo: &Value) -> bool {
        self.alternatives.iter().any(|alternative| {
            let text = &alternative.text;
            (text == "*" || text.starts_with("*/")) && alternative.matches(&as_text(repo))
        })
    }

    /// The broad match, for denying or reviewing. Any item of a list may match, under any of its aliases.
    pub fn touches(&self, value: &Value) -> bool {
        if let Value::Array(items) = value {
            return items.iter().any(|item| self.touches(item));
        }
        let name = as_text(value);
        let by_another_name = |kind: NameKind| {
            kind.is_opaque(&name) || kind.aliases(&name).iter().any(|alias| self.matches(alias))
        };
        self.matches(&name) || self.names.is_some_and(by_another_name)
    }

    /// The broad match for a head branch that leaves out its owner, which is then the repository's owner.
    pub fn touches_head_in(&self, value: &Value, repo: &Value) -> bool {
        if self.names != Some(NameKind::Head) {
            return false;
        }
        let owner_and_name = repo.as_str().and_then(|repo| repo.split_once('/'));
        owner_and_name
            .is_some_and(|(owner, _)| self.matches(&format!("{owner}:{}", as_text(value))))
    }

    /// Whether this pattern certainly matches everything that `other` does. For two different globs, that is known
    /// only if this one is a prefix followed by `*`.
    pub fn includes(&self, other: &Self) -> bool {
        let includes = |wide: &Alternative, narrow: &Alternative| match (
            &narrow.glob,
            wide.text.strip_suffix('*'),
        ) {
            (None, _) => wide.matches(&narrow.text),
            (Some(_), Some(prefix)) if wide.glob.is_some() && Glob::is_literal(prefix) => {
                narrow.text.starts_with(prefix)
            }
            (Some(_), _) => wide.text == narrow.text,
        };
        other
            .alternatives
            .iter()
            .all(|narrow| self.alternatives.iter().any(|wide| includes(wide, narrow)))
    }

    fn matches(&self, text: &str) -> bool {
        self.alternatives
            .iter()
            .any(|alternative| alternative.matches(text))
    }
}

impl Alternative {
    fn new(typed: &str, kind: &ParamKind, host: &Host) -> Result<Self, String> {
        let never_matches = |cause: String| format!("can never match {}: {cause}", excerpt(typed));
        if matches!(kind, ParamKind::Path)
            && typed
                .split('/')
                .any(|name| ["", ".", "..", "~"].contains(&name))
        {
            return Err(never_matches(
                "write the path from the workspace, such as src/*".to_owned(),
            ));
        }
        if Glob::is_literal(typed) {
            return Self::exact(&typed.into(), kind, host)
                .map_err(|cause| never_matches(format!("it {cause}")));
        }
        let text = match (kind, typed.split_once(':')) {
            (ParamKind::GitHub(NameKind::Head), Some((owner, branch))) => {
                format!("{}:{branch}", owner.to_lowercase())
            }
            _ => as_text(&kind.fold(&typed.into())),
        };
        // As a glob, `helper[bot]` would match the user `helperb`.
        let escaped = match kind {
            ParamKind::GitHub(NameKind::LoginOrBot) => text.replace(BOT_SUFFIX, r"\[bot\]"),
            _ => text.clone(),
        };
        let glob =
            AnyGlob::new(&escaped).map_err(|error| format!("is not a glob: {}", error.kind()))?;
        let alternative = Self {
            text,
            glob: Some(glob.compile_matcher()),
        };
        match alternative.why_it_never_matches(kind) {
            Some(cause) => Err(never_matches(cause)),
            None => Ok(alternative),
        }
    }

    fn exact(written: &Value, kind: &ParamKind, host: &Host) -> Result<Self, String> {
        let text = as_text(&kind.fold(&kind.read(written, host)?));
        let is_commit = matches!(kind, ParamKind::GitHub(NameKind::Commit));
        if is_commit && ObjectId::try_from(text.clone()).is_err() {
            return Err(
                "must be a commit's id, since a request's HEAD or branch is turned into one first"
                    .to_owned(),
            );
        }
        Ok(Self { text, glob: None })
    }

    fn matches(&self, text: &str) -> bool {
        self.text == text || self.glob.as_ref().is_some_and(|glob| glob.is_match(text))
    }

    fn why_it_never_matches(&self, kind: &ParamKind) -> Option<String> {
        let only = |extra: &str| {
            self.text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_*?[]!".contains(c) || extra.contains(c))
        };
        let is_one_path = self.text.matches('/').count() <= 1;
        match kind {
            ParamKind::Choice(values)
                if !values
                    .iter()
                    .any(|value| self.matches(&value.to_lowercase())) =>
            {
                Some(format!("it is one of {}", values.join(", ")))
            }
            ParamKind::Boolean if !self.matches("true") && !self.matches("false") => {
                Some("it is true or false".to_owned())
            }
            ParamKind::Integer(_) | ParamKind::GitHub(NameKind::Number)
                if !self
                    .text
                    .chars()
                    .all(|c| c.is_ascii_digit() || "-*?[]!".contains(c)) =>
            {
                Some("it is a whole number".to_owned())
            }
            ParamKind::GitHub(NameKind::Repo | NameKind::NewRepo)
                if !only("./") || !is_one_path || self.text.ends_with(".git") =>
            {
                Some("write owner/name, such as acme/*".to_owned())
            }
            ParamKind::Url if !self.text.starts_with("http") && !self.text.starts_with('*') => {
                Some("start it with the scheme, as in https://example.com/*".to_owned())
            }
            ParamKind::Url
                if self
                    .text
                    .split('/')
                    .take(3)
                    .any(|part| part.contains(char::is_uppercase)) =>
            {
                Some("write the host in lowercase".to_owned())
            }
            ParamKind::GitHub(NameKind::Role)
                if !roles::is_custom(&self.text)
                    && !roles::STANDARD.iter().any(|(role, _)| self.matches(role)) =>
            {
                Some("it is one of pull, triage, push, maintain, admin or custom:NAME".to_owned())
            }
            ParamKind::GitHub(NameKind::Login | NameKind::LoginOrBot) if !only("") => {
                Some("write the login alone, without @".to_owned())
            }
            ParamKind::GitHub(NameKind::Branch | NameKind::Head | NameKind::Tag)
                if self.text.starts_with("refs/") =>
            {
                Some("write its own name, without refs/…/".to_owned())
            }
            ParamKind::GitHub(NameKind::Workflow) if self.text.starts_with(".github/") => {
                Some("write the file's name alone".to_owned())
            }
            _ => None,
        }
    }
}

pub(super) fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
