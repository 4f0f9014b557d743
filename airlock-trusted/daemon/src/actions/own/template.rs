//! Fills in text with `{placeholders}`. The text is parsed once, at load time, so a value is never read as a
//! template.

use airlock_proto::text::excerpt;
use serde_json::Value;

use crate::actions::{IfAbsent, Param, ParamKind};
use crate::model::Arguments;
use crate::os::ARGUMENT_BYTES;

/// A longer value is cut short in a summary. The command below it shows the whole.
const SUMMARY_VALUE_CHARS: usize = 80;

pub struct Template(Vec<Piece>);

enum Piece {
    Literal(String),
    Placeholder(Placeholder),
}

struct Placeholder {
    name: String,
    is_free_text: bool,
    is_optional: bool,
    /// Whether it was written as `{name:json}`.
    is_json: bool,
}

impl Template {
    pub fn parse(text: &str, params: &[Param]) -> Result<Self, String> {
        const ESCAPES: &str = "Write {{ and }} for the braces themselves";
        if text.contains('\0') {
            return Err("this holds NUL, which no program can be given".to_owned());
        }
        let mut template = Self(Vec::new());
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            let rest = characters.as_str();
            match character {
                '{' | '}' if rest.starts_with(character) => {
                    characters.next();
                    template.push(character);
                }
                '{' => {
                    let (name, after) = rest
                        .split_once('}')
                        .ok_or(format!("a {{ is never closed. {ESCAPES}"))?;
                    let is_json = name.ends_with(":json");
                    let name = name.strip_suffix(":json").unwrap_or(name);
                    let param = params.iter().find(|param| param.name == name).ok_or_else(
                        || {
                            format!(
                                "there is no parameter {}. Add its [params.NAME] table. {ESCAPES}",
                                excerpt(name)
                            )
                        },
                    )?;
                    template.0.push(Piece::Placeholder(Placeholder {
                        name: name.to_owned(),
                        is_free_text: matches!(param.kind, ParamKind::Text),
                        is_optional: param.if_absent == IfAbsent::Nothing,
                        is_json,
                    }));
                    characters = after.chars();
                }
                '}' => return Err(format!("a }} closes nothing. {ESCAPES}")),
                _ => template.push(character),
            }
        }
        Ok(template)
    }

    /// Puts literal text in front of the template. Braces in that text have no special meaning.
    pub fn after(mut self, literal: String) -> Self {
        self.0.insert(0, Piece::Literal(literal));
        self
    }

    pub fn uses(&self, name: &str) -> bool {
        self.0.iter().any(|piece| piece.name() == Some(name))
    }

    /// Whether it holds `{name}`, as opposed to `{name:json}`.
    pub fn uses_as_text(&self, name: &str) -> bool {
        self.placeholders().any(|it| it.name == name && !it.is_json)
    }

    /// The optional parameter without which this argument is left out.
    pub fn left_out_without(&self) -> Option<&str> {
        let optional = self.placeholders().find(|it| it.is_optional && !it.is_json);
        optional.map(|it| it.name.as_str())
    }

    pub fn is_only(&self, name: &str) -> bool {
        self.0.len() == 1 && self.uses(name)
    }

    /// Fills in the values exactly, for standard input.
    pub fn text(&self, arguments: &Arguments) -> Result<String, String> {
        self.fill(arguments, |placeholder, value| match value {
            _ if placeholder.is_json => Ok(value.to_string()),
            Value::Null => Ok(String::new()),
            _ => exact(&placeholder.name, value),
        })
    }

    /// Fills in one argument, or one for each item of a list, or none if its optional parameter is left out.
    pub fn arguments(&self, arguments: &Arguments) -> Result<Vec<String>, String> {
        if self
            .left_out_without()
            .is_some_and(|name| !arguments.contains_key(name))
        {
            return Ok(Vec::new());
        }
        let leader = self.0.first().and_then(Piece::name);
        let filled = match leader
            .filter(|name| self.uses_as_text(name))
            .and_then(|name| Some((name, arguments.get(name)?.as_array()?)))
        {
            Some((name, items)) => items
                .iter()
                .map(|item| exact(name, item))
                .collect::<Result<_, _>>()?,
            None => vec![self.text(arguments)?],
        };
        // The filled-in argument is checked, not the value, because an empty value moves the text after it to the
        // front.
        if leader.is_some() && filled.iter().any(|argument| argument.starts_with('-')) {
            return Err(format!(
                "{} may not make an argument start with -, as an option does",
                self.names()
            ));
        }
        if filled
            .iter()
            .any(|argument| argument.len() > ARGUMENT_BYTES)
        {
            return Err(format!(
                "{} may not make an argument of over {ARGUMENT_BYTES} bytes",
                self.names()
            ));
        }
        Ok(filled)
    }

    /// One line for a reviewer, in which the agent's free text is quoted so that it can't pass for the owner's.
    pub fn sentence(&self, arguments: &Arguments) -> Result<String, String> {
        self.fill(arguments, |placeholder, value| {
            if value.is_null() {
                return Ok("none".to_owned());
            }
            let name = &placeholder.name;
            let text = match value.as_array() {
                Some(items) if items.is_empty() => "none".to_owned(),
                Some(items) => items
                    .iter()
                    .map(|item| exact(name, item))
                    .collect::<Result<Vec<_>, _>>()?
                    .join(", "),
                None => exact(name, value)?,
            };
            let is_long = text.chars().nth(SUMMARY_VALUE_CHARS).is_some();
            Ok(if placeholder.is_free_text || is_long {
                excerpt(&text)
            } else {
                text
            })
        })
    }

    fn fill(
        &self,
        arguments: &Arguments,
        render: impl Fn(&Placeholder, &Value) -> Result<String, String>,
    ) -> Result<String, String> {
        let fill = |piece: &Piece| match piece {
            Piece::Literal(text) => Ok(text.clone()),
            Piece::Placeholder(placeholder) => match arguments.get(&placeholder.name) {
                Some(value) => render(placeholder, value),
                None if placeholder.is_optional => render(placeholder, &Value::Null),
                None => Err(format!("`{}` is required", placeholder.name)),
            },
        };
        self.0.iter().map(fill).collect()
    }

    fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Literal(_) => None,
            Piece::Placeholder(placeholder) => Some(placeholder),
        })
    }

    fn names(&self) -> String {
        self.0
            .iter()
            .filter_map(Piece::name)
            .map(|name| format!("`{name}`"))
            .collect::<Vec<_>>()
            .join(" and ")
    }

    fn push(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Piece::Literal(text)) => text.push(character),
            _ => self.0.push(Piece::Literal(character.into())),
        }
    }
}

impl Piece {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Literal(_) => None,
            Self::Placeholder(placeholder) => Some(&placeholder.name),
        }
    }
}

fn exact(name: &str, value: &Value) -> Result<String, String> {
    match value.as_str() {
        Some(text) if text.contains('\0') => Err(format!("`{name}` may not hold a NUL character")),
        Some(text) => Ok(text.to_owned()),
        None => Ok(value.to_string()),
    }
}
