//! One pinned tool as an action: what it takes, how it is described, and its plan.

use std::sync::{Arc, OnceLock};

use airlock_proto::digest::Digest;
use serde_json::{Value, json};

use super::schema::Schema;
use super::{Server, Tool, arguments, summary};
use crate::actions::action::Behaviour;
use crate::actions::{Action, Description, Params, Properties};
use crate::model::{Arguments, Plan, ToolCall};

pub struct ToolAction {
    pub server: String,
    pinned: Tool,
    /// The plan that starts its server.
    launch: Arc<Plan>,
    is_read_only: bool,
    /// The schema is parsed and compiled at the first call, so that a server that is never used costs next to nothing.
    input_schema: OnceLock<Value>,
    compiled: OnceLock<Result<Schema, String>>,
}

pub fn action(server: &Server, tool: &Tool) -> Action {
    let is_read_only = server.is_read_only(&tool.name);
    let pinned = tool.clone();
    Action {
        name: server.action_name(&tool.name),
        version: 1,
        description: tool.description().to_owned(),
        params: Params::on_first_use(move || arguments::params(&pinned.parse_input_schema())),
        destructive: !is_read_only,
        same_effect: None,
        behaviour: Behaviour::Tool(Box::new(ToolAction {
            server: server.name.clone(),
            pinned: tool.clone(),
            launch: server.launch.clone(),
            is_read_only,
            input_schema: OnceLock::new(),
            compiled: OnceLock::new(),
        })),
    }
}

impl ToolAction {
    /// The digest of the pinned tool together with the plan that starts its server.
    pub fn definition(&self) -> Digest {
        Digest::of_json(&(self.pinned.digest(), &*self.launch))
    }

    pub fn properties(&self) -> Properties {
        Properties {
            has_verifier: false,
            ..Properties::credentialed(true, self.is_read_only)
        }
    }

    pub fn input_schema(&self) -> &Value {
        self.input_schema
            .get_or_init(|| self.pinned.parse_input_schema())
    }

    pub fn pinned(&self) -> &Tool {
        &self.pinned
    }

    /// Takes the arguments that the pinned schema names, and checks them against it.
    pub fn read(&self, sent: &Arguments) -> Result<Arguments, String> {
        let compiled = self
            .compiled
            .get_or_init(|| Schema::compile(self.input_schema()));
        let schema = compiled
            .as_ref()
            .map_err(|reason| format!("this tool can't be used, since {reason}"))?;
        let arguments = arguments::read(self.input_schema(), sent)?;
        schema.check(&json!(arguments))?;
        Ok(arguments)
    }

    /// Names the call, and nothing that the agent wrote.
    pub fn headline(&self) -> String {
        let tool = summary::name(&self.pinned.name);
        format!("Call {tool} on the server {}", self.server)
    }

    pub fn describe(&self, arguments: &Arguments) -> Description {
        let mut text = self.headline();
        if !arguments.is_empty() {
            text += ": ";
            text += &summary::start_of(arguments, self.input_schema());
        }
        Description {
            summary: text,
            ..Description::default()
        }
    }

    pub fn plan(&self, arguments: &Arguments) -> Plan {
        let mut plan = Plan::clone(&self.launch);
        plan.command.stdin =
            Some(json!({"name": self.pinned.name, "arguments": arguments}).to_string());
        plan.tool_call = Some(Box::new(ToolCall {
            server: self.server.clone(),
            tool: self.pinned.name.clone(),
            pinned: self.pinned.digest(),
            arguments: arguments.clone(),
        }));
        plan
    }
}
