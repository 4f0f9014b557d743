//! Checks that each agent's catalog fits in one frame, since a larger one would be refused whole.

use std::collections::BTreeSet;

use airlock_proto::frame;
use airlock_proto::message::{Answer, Reply};

use super::{Action, Registry};
use crate::config::{ConfigError, SourceFile};

impl Registry {
    /// Only servers bring tools by the hundred, so the catalog of an agent without any is not built here.
    pub(crate) fn check_catalog_sizes(&self, source: &SourceFile) -> Result<(), ConfigError> {
        for (name, agent) in &self.config.agents {
            let servers: BTreeSet<&str> = self.held_by(name).filter_map(Action::server).collect();
            if let Some(grant) = agent.actions.first()
                && !servers.is_empty()
                && !self.catalog_fits(name)
            {
                let cause = format!(
                    "agent {name} would hold more tools than can be listed to it. Narrow `tools` (`--tool` in `server add`) for some of these servers: {}",
                    Vec::from_iter(servers).join(", ")
                );
                return Err(source.error(grant.span(), cause));
            }
        }
        Ok(())
    }

    fn catalog_fits(&self, agent: &str) -> bool {
        let longest_answer = Answer::Reply {
            id: u64::MAX,
            reply: Box::new(Reply::Catalog(self.catalog(agent))),
        };
        frame::encode(&longest_answer).is_ok_and(|line| frame::check_shape(&line).is_ok())
    }
}
