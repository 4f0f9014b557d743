//! Reads one `[params.NAME]` table.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::names;
use crate::actions::github::NameKind;
use crate::actions::param::NamePattern;
use crate::actions::{IfAbsent, Param, ParamKind};
use crate::config::{ConfigError, Host, SourceFile};

/// JSON carries every whole number up to this one exactly.
const LARGEST: i64 = 999_999_999_999_999;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, such as [params.NAME] with a `type` below it"
)]
pub struct Table {
    #[serde(rename = "type")]
    kind: Type,
    #[serde(default)]
    description: String,
    pattern: Option<Spanned<String>>,
    values: Option<Spanned<Vec<String>>>,
    min: Option<Spanned<i64>>,
    max: Option<Spanned<i64>>,
    default: Option<Spanned<Value>>,
    optional: Option<Spanned<bool>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Text,
    Enum,
    Integer,
    Boolean,
    List,
    Repo,
}

impl Table {
    pub fn read(
        &self,
        name: &Spanned<String>,
        host: &Host,
        source: &SourceFile,
    ) -> Result<Param, ConfigError> {
        names::param(name.get_ref()).map_err(|cause| source.error(name.span(), cause))?;
        if let Some((span, types)) = self.inapplicable_key() {
            return Err(source.error(span, format!("this is only for the type {types}")));
        }
        let kind = self.kind(name, source)?;
        let optional = self
            .optional
            .as_ref()
            .filter(|optional| *optional.get_ref());
        let if_absent = match (&self.default, optional) {
            (Some(_), Some(optional)) => {
                return Err(source.error(
                    optional.span(),
                    "a parameter with a `default` can be left out already. Keep one of the two",
                ));
            }
            (None, Some(optional)) if self.kind == Type::Repo => {
                return Err(source.error(
                    optional.span(),
                    "an agent's `repos` can't fence a repository that is left out. Give it a `default` instead",
                ));
            }
            (None, Some(_)) => IfAbsent::Nothing,
            (Some(written), None) => {
                IfAbsent::Default(default(written.get_ref(), &kind, host).map_err(|problem| {
                    source.error(written.span(), format!("the default {problem}"))
                })?)
            }
            (None, None) => IfAbsent::Refuse,
        };
        Ok(Param {
            name: name.get_ref().clone(),
            kind,
            description: self.description(),
            if_absent,
            is_added_later: false,
        })
    }

    /// Finds a key that this type would ignore. It would look like a limit on the value without being one.
    fn inapplicable_key(&self) -> Option<(Range<usize>, &'static str)> {
        if let Some(pattern) = &self.pattern
            && !matches!(self.kind, Type::String | Type::List)
        {
            return Some((pattern.span(), "string or list"));
        }
        if let Some(values) = &self.values
            && self.kind != Type::Enum
        {
            return Some((values.span(), "enum"));
        }
        if let Some(bound) = self.min.as_ref().or(self.max.as_ref())
            && self.kind != Type::Integer
        {
            return Some((bound.span(), "integer"));
        }
        None
    }

    fn kind(&self, name: &Spanned<String>, source: &SourceFile) -> Result<ParamKind, ConfigError> {
        let needs = |what| {
            source.error(
                name.span(),
                format!("the parameter `{}` needs {what}", name.get_ref()),
            )
        };
        let pattern = || {
            let written = self
                .pattern
                .as_ref()
                .ok_or_else(|| needs(r#"a `pattern`, such as "[a-z0-9-]+""#))?;
            NamePattern::new(written.get_ref())
                .map(ParamKind::Pattern)
                .map_err(|error| source.error(written.span(), error.to_string()))
        };
        Ok(match self.kind {
            Type::String => pattern()?,
            Type::List => ParamKind::list(pattern()?),
            Type::Text => ParamKind::Text,
            Type::Repo => NameKind::Repo.into(),
            Type::Boolean => ParamKind::Boolean,
            Type::Enum => {
                let values = self
                    .values
                    .as_ref()
                    .ok_or_else(|| needs(r#"`values`, such as ["a", "b"]"#))?;
                choice(values.get_ref()).map_err(|cause| source.error(values.span(), cause))?
            }
            Type::Integer => {
                let bound =
                    |written: &Option<Spanned<i64>>, from: i64, otherwise: i64| match written {
                        Some(bound) if (from..=LARGEST).contains(bound.get_ref()) => {
                            Ok(*bound.get_ref())
                        }
                        Some(bound) => Err(source.error(
                            bound.span(),
                            format!("this must be from {from} to {LARGEST}"),
                        )),
                        None => Ok(otherwise),
                    };
                let min = bound(&self.min, -LARGEST, -LARGEST)?;
                ParamKind::Integer(min..=bound(&self.max, min, LARGEST)?)
            }
        })
    }

    /// The pattern goes in the description, since harnesses drop a schema's `pattern` or read it in another dialect.
    fn description(&self) -> String {
        let own = self.description.trim();
        if own.is_empty() && self.kind == Type::Repo {
            return "owner/name".to_owned();
        }
        let Some(pattern) = &self.pattern else {
            return own.to_owned();
        };
        let rule = format!(
            "{} match {}",
            if self.kind == Type::List {
                "Each must"
            } else {
                "Must"
            },
            pattern.get_ref()
        );
        if own.is_empty() {
            rule
        } else {
            format!("{}. {rule}", own.trim_end_matches('.'))
        }
    }
}

fn choice(values: &[String]) -> Result<ParamKind, &'static str> {
    let mut seen = BTreeSet::new();
    if values.is_empty() {
        Err("list at least one value")
    } else if values
        .iter()
        .any(|value| value.is_empty() || value.trim() != value || value.contains('\0'))
    {
        Err("no value may be empty, hold NUL, or start or end with a space")
    } else if !values.iter().all(|value| seen.insert(value.to_lowercase())) {
        Err("two values differ only in letter case, which requests ignore. Remove one")
    } else {
        Ok(ParamKind::Choice(values.to_vec()))
    }
}

/// Empty text is how a request leaves a parameter out, so only a default can make it the value.
fn default(written: &Value, kind: &ParamKind, host: &Host) -> Result<Value, String> {
    match kind {
        ParamKind::Text if written == "" => Ok(written.clone()),
        ParamKind::Pattern(pattern) if written == "" && pattern.matches("") => Ok(written.clone()),
        _ => kind.read(written, host),
    }
}
