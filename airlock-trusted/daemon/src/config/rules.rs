//! Reads a rule as the owner wrote it. The `policy` module checks it against the actions.

use std::collections::BTreeMap;

use airlock_proto::{lenient, named_enum};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use toml::Spanned;

use super::{Count, Glob};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Spanned<Glob>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Spanned<Glob>>,
    #[serde(default)]
    pub args: BTreeMap<String, Spanned<Value>>,
    /// Whether every optional argument that `args` doesn't name must be left at its default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Spanned<bool>>,
    #[serde(deserialize_with = "effect")]
    pub effect: Effect,
    /// How many reviewers must approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals: Option<Spanned<Count>>,
    /// The role that they must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Spanned<String>>,
    /// Whether they must sign with a passkey.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passkey: Option<Spanned<bool>>,
}

named_enum! {
    /// The effects are ordered from the most lenient to the strictest.
    Effect { Allow = "allow", Review = "review", Deny = "deny" }
}

fn effect<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Effect, D::Error> {
    let name = lenient::choice(&Value::deserialize(deserializer)?, Effect::NAMES)
        .map_err(serde::de::Error::custom)?;
    Ok(Effect::from_name(name).unwrap_or(Effect::Deny))
}
