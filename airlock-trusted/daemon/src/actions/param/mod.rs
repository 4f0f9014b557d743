//! Defines a parameter of an action, and what it means to leave it out.

mod kind;
mod list;
mod name_pattern;
mod object;

use airlock_proto::lenient;
use serde_json::{Value, json};

pub use self::kind::ParamKind;
pub(super) use self::kind::text;
pub use self::list::Params;
pub use self::name_pattern::NamePattern;
pub(super) use self::object::object_schema;
use crate::config::Host;
use crate::model::Arguments;

pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    /// The agent's model reads this. It is empty if the name says enough.
    pub description: String,
    pub if_absent: IfAbsent,
    /// Whether it was added to a released action. An allow rule or a bypass then covers it only by naming it.
    pub is_added_later: bool,
}

/// What it means when a parameter is left out.
#[derive(PartialEq)]
pub enum IfAbsent {
    Refuse,
    Nothing,
    /// This value is filled in, as if it had been sent.
    Default(Value),
    /// The provider assumes this value. It is not sent, but rules and the test for identical requests count it.
    Implied(Value),
}

impl Param {
    pub fn required(name: &str, kind: impl Into<ParamKind>, description: &str) -> Self {
        let name = name.to_owned();
        let description = description.to_owned();
        Self {
            name,
            kind: kind.into(),
            description,
            if_absent: IfAbsent::Refuse,
            is_added_later: false,
        }
    }

    pub fn optional(name: &str, kind: impl Into<ParamKind>, description: &str) -> Self {
        Self {
            if_absent: IfAbsent::Nothing,
            ..Self::required(name, kind, description)
        }
    }

    pub fn defaulting(self, value: impl Into<Value>) -> Self {
        Self {
            if_absent: IfAbsent::Default(value.into()),
            ..self
        }
    }

    pub fn implying(self, value: impl Into<Value>) -> Self {
        Self {
            if_absent: IfAbsent::Implied(value.into()),
            ..self
        }
    }

    pub fn added_later(self) -> Self {
        Self {
            is_added_later: true,
            ..self
        }
    }

    pub fn is_optional(&self) -> bool {
        self.if_absent != IfAbsent::Refuse
    }

    /// Whether these arguments give it a value other than the one that it has when it is left out.
    pub fn is_set_in(&self, arguments: &Arguments) -> bool {
        let default = match &self.if_absent {
            IfAbsent::Default(value) | IfAbsent::Implied(value) => Some(self.kind.fold(value)),
            IfAbsent::Refuse | IfAbsent::Nothing => None,
        };
        self.effective(arguments)
            .is_some_and(|value| Some(value) != default)
    }

    /// Normalises the value that was sent, or returns `None` if the parameter is unused. An error names the
    /// parameter.
    pub fn read(&self, sent: Option<&Value>, host: &Host) -> Result<Option<Value>, String> {
        let is_used = |value: &&Value| {
            !lenient::is_unused(value)
                || value.is_string() && matches!(self.kind, ParamKind::Content)
        };
        let read = sent
            .filter(is_used)
            .map(|value| self.kind.read(value, host));
        let value = read
            .transpose()
            .map_err(|problem| format!("`{}` {problem}", self.name))?;
        let is_empty =
            |value: &Value| matches!(self.kind, ParamKind::List(_)) && *value == json!([]);
        match (value.filter(|value| !is_empty(value)), &self.if_absent) {
            (Some(value), _) => Ok(Some(value)),
            (None, IfAbsent::Refuse) => Err(format!("`{}` is required", self.name)),
            (None, IfAbsent::Default(value)) => Ok(Some(value.clone())),
            (None, _) => Ok(None),
        }
    }

    /// The value that the provider will act on, in lowercase where it ignores case.
    pub fn effective(&self, arguments: &Arguments) -> Option<Value> {
        let implied = if let IfAbsent::Implied(value) = &self.if_absent {
            Some(value)
        } else {
            None
        };
        arguments
            .get(&self.name)
            .or(implied)
            .map(|value| self.kind.fold(value))
    }

    /// The schema uses only what every harness understands, so it has no unions, references or formats.
    pub fn schema(&self) -> Value {
        let mut schema = self.kind.schema();
        if !self.description.is_empty() {
            schema["description"] = self.description.as_str().into();
        }
        if let IfAbsent::Default(value) | IfAbsent::Implied(value) = &self.if_absent {
            schema["default"] = value.clone();
        }
        schema
    }
}
