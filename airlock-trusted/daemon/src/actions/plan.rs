//! The plan of any action, credentialed or local.

use airlock_proto::digest::Digest;
use airlock_proto::reviewer::Condition;

use super::local::{LocalPlan, TargetSnapshot, secret_digest};
use crate::home::HomeError;
use crate::model::{CommandSpec, Plan};

pub enum AnyPlan {
    Credentialed(Box<Plan>),
    Local(Box<LocalPlan>),
}

impl From<Plan> for AnyPlan {
    fn from(plan: Plan) -> Self {
        Self::Credentialed(Box::new(plan))
    }
}

impl AnyPlan {
    pub fn credentialed(&self) -> Option<&Plan> {
        if let Self::Credentialed(plan) = self {
            Some(plan)
        } else {
            None
        }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Credentialed(plan) => Digest::of_json(plan),
            Self::Local(plan) => secret_digest(plan),
        }
    }

    pub fn command(&self) -> Option<&CommandSpec> {
        match self {
            Self::Credentialed(plan) => Some(&plan.command),
            Self::Local(plan) => plan.task.command.as_ref(),
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        match self {
            Self::Credentialed(plan) => tool_conditions(plan),
            Self::Local(plan) => plan.conditions(),
        }
    }

    /// Binds what the targets were when a person was asked. Only a local plan has targets.
    pub fn bind_targets(&mut self, snapshot: Option<TargetSnapshot>) {
        if let Self::Local(plan) = self {
            plan.snapshot = snapshot;
        }
    }

    pub fn check_files(&self) -> Result<(), HomeError> {
        self.credentialed().map_or(Ok(()), Plan::check_files)
    }
}

fn tool_conditions(plan: &Plan) -> Vec<Condition> {
    let Some(call) = &plan.tool_call else {
        return Vec::new();
    };
    let server = match plan.sandbox {
        Some(_) => format!("{}, in a sandbox", call.server),
        None => format!("{}, with no sandbox", call.server),
    };
    vec![
        Condition::new("Server", server),
        Condition::new("Tool", &call.tool),
    ]
}
