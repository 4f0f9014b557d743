//! Lists each agent's actions, and checks that the list fits in one frame, since a larger one would be refused whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use airlock_proto::catalog::Catalog;
use airlock_proto::frame;
use airlock_proto::limits::{FRAME_BYTES, FRAME_DEPTH, FRAME_VALUES};

use super::{Action, Registry};
use crate::config::{ConfigError, SourceFile};

/// What the answer around a catalog adds to it at most.
const WRAPPING_DEPTH: usize = 3;
const WRAPPING_VALUES: usize = 4;
const WRAPPING_BYTES: usize = 64;

impl Registry {
    pub fn catalog(&self, agent: &str) -> Catalog {
        Catalog {
            batches: true,
            agent: agent.to_owned(),
            actions: self
                .held_by(agent)
                .map(|action| action.spec(&self.place(agent)))
                .collect(),
            github_host: Some(self.config.github.host.to_string()),
        }
    }

    /// Gives each agent's catalog as JSON. Only servers bring tools by the hundred, so the error names those.
    pub(crate) fn encode_catalogs(
        &self,
        source: &SourceFile,
    ) -> Result<BTreeMap<String, Arc<[u8]>>, ConfigError> {
        let mut catalogs = BTreeMap::new();
        for (name, agent) in &self.config.agents {
            let json = serde_json::to_vec(&self.catalog(name)).unwrap_or_default();
            let servers: BTreeSet<&str> = self.held_by(name).filter_map(Action::server).collect();
            if let Some(grant) = agent.actions.first()
                && !servers.is_empty()
                && !fits_in_a_frame(&json)
            {
                let cause = format!(
                    "agent {name} would hold more tools than can be listed to it. Narrow `tools` (`--tool` in `server add`) for some of these servers: {}",
                    Vec::from_iter(servers).join(", ")
                );
                return Err(source.error(grant.span(), cause));
            }
            catalogs.insert(name.to_string(), json.into());
        }
        Ok(catalogs)
    }
}

fn fits_in_a_frame(json: &[u8]) -> bool {
    let max_depth = FRAME_DEPTH - WRAPPING_DEPTH;
    let max_values = FRAME_VALUES - WRAPPING_VALUES;
    json.len() + WRAPPING_BYTES <= FRAME_BYTES
        && frame::check_shape_within(json, max_depth, max_values).is_ok()
}
