//! What the ledger says of the servers and their pinned tools.

use std::borrow::Cow;

use airlock_proto::digest::Digest;
use serde::Serialize;

use super::Server;
use crate::actions::Registry;

#[derive(Serialize)]
struct PinnedServer<'a> {
    name: &'a str,
    executable: Cow<'a, str>,
    sandbox: bool,
    tools: Vec<PinnedTool<'a>>,
}

#[derive(Serialize)]
struct PinnedTool<'a> {
    name: &'a str,
    action: String,
    digest: Digest,
    read_only: bool,
}

impl Registry {
    pub fn pinned_servers(&self) -> Vec<impl Serialize> {
        self.servers().map(describe).collect()
    }
}

fn describe(server: &Server) -> PinnedServer<'_> {
    let tools = server.offered_tools().map(|tool| PinnedTool {
        name: &tool.name,
        action: server.action_name(&tool.name),
        digest: tool.digest(),
        read_only: server.is_read_only(&tool.name),
    });
    PinnedServer {
        name: &server.name,
        executable: server.program().to_string_lossy(),
        sandbox: server.launch.sandbox.is_some(),
        tools: tools.collect(),
    }
}
