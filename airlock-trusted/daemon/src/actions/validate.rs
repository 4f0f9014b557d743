//! Reads all that a requester sent with an action, and names every problem at once.

use std::sync::LazyLock;

use airlock_proto::limits::{IDEMPOTENCY_KEY_BYTES, REASON_BYTES, TTL_SECONDS, WAIT_SECONDS};
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::aliases::Renamed;
use super::servers::ToolAction;
use super::tool_schema::option_name;
use super::{Action, IfAbsent, Param, ParamKind, Registry};
use crate::model::Arguments;

/// A call that passed validation.
pub struct Validated {
    pub arguments: Arguments,
    pub options: Options,
}

/// What every action takes besides its parameters. None of it is part of the request's digest.
#[derive(Default, Deserialize)]
pub struct Options {
    pub reason: Option<String>,
    pub idempotency_key: Option<String>,
    pub ttl_seconds: Option<u32>,
    pub wait_seconds: Option<u32>,
}

pub(super) fn options() -> &'static [Param] {
    static OPTIONS: LazyLock<[Param; 4]> = LazyLock::new(|| options_with(IfAbsent::Refuse));
    &*OPTIONS
}

fn options_with(no_reason: IfAbsent) -> [Param; 4] {
    let reason = Param::optional(
        "reason",
        ParamKind::Remark(REASON_BYTES),
        "Why, for the reviewer; never posted",
    );
    [
        Param {
            if_absent: no_reason,
            ..reason
        },
        Param::optional(
            "idempotency_key",
            ParamKind::Remark(IDEMPOTENCY_KEY_BYTES),
            "Same key, same request",
        ),
        Param::optional("ttl_seconds", ParamKind::Integer(TTL_SECONDS), ""),
        Param::optional("wait_seconds", ParamKind::Integer(WAIT_SECONDS), ""),
    ]
}

impl Action {
    /// A local action needs no reason, nor does one that only reads.
    pub(super) fn options(&self) -> &'static [Param] {
        static REASON_OPTIONAL: LazyLock<[Param; 4]> =
            LazyLock::new(|| options_with(IfAbsent::Nothing));
        if self.local().is_some() || self.properties().read_only {
            &*REASON_OPTIONAL
        } else {
            options()
        }
    }

    pub fn read(
        &self,
        sent: &Map<String, Value>,
        registry: &Registry,
    ) -> Result<Validated, String> {
        if let Some(tool) = self.tool() {
            return self.read_for_tool(tool, sent, registry);
        }
        let Renamed { sent, mut problems } = self.rename(sent, &registry.config.github.host);
        let sent = &sent;
        problems.extend(self.check_new_path(sent).err());
        let arguments = read_params(&self.params, sent, registry, &mut problems);
        let options = read_params(self.options(), sent, registry, &mut problems);
        problems.extend(self.unknown_names(sent, self.options().iter().map(|option| &option.name)));
        if !problems.is_empty() {
            return Err(problems.join("; "));
        }
        self.check_limits(&arguments)?;
        let options = serde_json::from_value(options.into()).map_err(|error| error.to_string())?;
        Ok(Validated { arguments, options })
    }

    /// A server's tool has no aliases, and its own parameters keep their names where one of the options has the same.
    fn read_for_tool(
        &self,
        tool: &ToolAction,
        sent: &Map<String, Value>,
        registry: &Registry,
    ) -> Result<Validated, String> {
        let schema = tool.input_schema();
        let mut problems = Vec::new();
        let mut given = Map::new();
        let mut names = Vec::new();
        for option in self.options() {
            let name = option_name(schema, &option.name);
            match option.read(sent.get(&name), &registry.config.github.host) {
                Ok(value) => given.extend(value.map(|value| (option.name.clone(), value))),
                Err(problem) => problems.push(problem.replacen(&option.name, &name, 1)),
            }
            names.push(name);
        }
        problems.extend(self.unknown_names(sent, &names));
        let arguments = tool.read(sent).unwrap_or_else(|problem| {
            problems.insert(0, problem);
            Arguments::new()
        });
        if !problems.is_empty() {
            return Err(problems.join("; "));
        }
        let options = serde_json::from_value(given.into()).map_err(|error| error.to_string())?;
        Ok(Validated { arguments, options })
    }

    /// Checks stored arguments again, since the action or the host may have changed since.
    pub fn accepts(&self, arguments: &Arguments, registry: &Registry) -> bool {
        if let Some(tool) = self.tool() {
            return tool.read(arguments).is_ok_and(|read| read == *arguments);
        }
        let mut problems = Vec::new();
        read_params(&self.params, arguments, registry, &mut problems) == *arguments
            && problems.is_empty()
    }

    fn unknown_names<'a>(
        &'a self,
        sent: &Map<String, Value>,
        options: impl IntoIterator<Item = &'a String>,
    ) -> Option<String> {
        const NAMED: usize = 8;
        let known: Vec<&str> = self
            .params
            .iter()
            .map(|param| &param.name)
            .chain(options)
            .map(String::as_str)
            .collect();
        let unknown: Vec<String> = sent
            .iter()
            // Some models fill in every argument that they know from another tool, with null.
            .filter(|(_, value)| !value.is_null())
            .map(|(name, _)| name)
            .filter(|name| !known.contains(&name.as_str()))
            .take(NAMED)
            .map(|name| excerpt(name))
            .collect();
        if unknown.is_empty() {
            return None;
        }
        Some(format!(
            "there is no argument {} (it takes {})",
            unknown.join(", "),
            known.join(", ")
        ))
    }
}

pub(super) fn read_params(
    params: &[Param],
    sent: &Map<String, Value>,
    registry: &Registry,
    problems: &mut Vec<String>,
) -> Arguments {
    let mut arguments = Arguments::new();
    for param in params {
        match param.read(sent.get(&param.name), &registry.config.github.host) {
            Ok(Some(value)) => {
                arguments.insert(param.name.clone(), value);
            }
            Ok(None) => {}
            Err(problem) => problems.push(problem),
        }
    }
    arguments
}

/// Refuses a call whose arguments have these problems.
pub fn invalid(problems: String) -> Refusal {
    ErrorCode::InvalidArguments.because(format!(
        "No request was made: {problems}. Correct this and ask again."
    ))
}

/// Joins names for a message.
pub fn listing(names: &[&str]) -> String {
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    }
}
