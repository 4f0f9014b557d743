//! Reads what a requester sent with a batch besides its steps.

use airlock_proto::lenient::{is_unused, snake_case};
use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::tool_schema::option_name;
use super::validate::{options, read_params};
use super::{Action, Param, ParamKind, Registry};

#[derive(Deserialize)]
pub struct BatchOptions {
    pub reason: String,
    pub independent: bool,
    pub idempotency_key: Option<String>,
    pub ttl_seconds: Option<u32>,
    pub wait_seconds: Option<u32>,
}

impl BatchOptions {
    pub fn read(sent: &Map<String, Value>, registry: &Registry) -> Result<Self, String> {
        let sent: Map<String, Value> = sent
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (snake_case(name), value.clone()))
            .collect();
        let own = [Param::optional("independent", ParamKind::Boolean, "").defaulting(false)];
        let mut problems = Vec::new();
        let mut read = read_params(options(), &sent, registry, &mut problems);
        read.extend(read_params(&own, &sent, registry, &mut problems));

        let known: Vec<&str> = own
            .iter()
            .chain(options())
            .map(|param| param.name.as_str())
            .collect();
        if let Some(unknown) = sent.keys().find(|name| !known.contains(&name.as_str())) {
            problems.push(format!(
                "a batch has no argument {} (it takes steps, {})",
                excerpt(unknown),
                known.join(", ")
            ));
        }
        if !problems.is_empty() {
            return Err(problems.join("; "));
        }
        serde_json::from_value(read.into()).map_err(|error| error.to_string())
    }
}

impl Action {
    /// Gives a step the batch's reason, unless it has its own. A tool's own `reason` parameter is left alone.
    pub fn with_batch_reason(
        &self,
        arguments: &Map<String, Value>,
        reason: &str,
    ) -> Map<String, Value> {
        let tool_option = self
            .tool()
            .map(|tool| option_name(tool.input_schema(), "reason"));
        let is_reason = |name: &str| match &tool_option {
            Some(option) => name == option,
            None => snake_case(name) == "reason",
        };
        let mut sent = arguments.clone();
        sent.retain(|name, value| !(is_reason(name) && is_unused(value)));
        if !sent.keys().any(|name| is_reason(name)) {
            sent.insert(
                tool_option.unwrap_or_else(|| "reason".to_owned()),
                reason.into(),
            );
        }
        sent
    }
}
