//! Reads a role as the owner wrote it. The `policy` module checks it against the actions.

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{Glob, Name};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub members: Vec<Name>,
    /// Without a list, the role covers every action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<Vec<Spanned<Glob>>>,
    /// Without a list, the role covers every repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repos: Option<Vec<Spanned<String>>>,
}
