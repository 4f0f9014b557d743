//! Checks whether an agent may ask for something at all. The gate and `explain` both ask here.

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::excerpt;
use serde_json::{Map, Value};

use super::fence::ForeignRepo;
use super::{Ruling, Settings};
use crate::actions::local::Place;
use crate::actions::{
    Action, ContentId, Description, Options, Preflight, Preparation, Validated, invalid, listing,
};
use crate::config::Effect;
use crate::model::Arguments;

/// A call that is valid, and that its agent may make.
pub struct Admitted<'a> {
    pub action: &'a Action,
    pub arguments: Arguments,
    pub options: Options,
    pub description: Description,
    pub ruling: Ruling,
    /// The id of what it sends, where no argument holds that. A tag has only its name as an argument.
    pub object: Option<String>,
}

impl Settings {
    pub fn admit(
        &self,
        agent: &str,
        action: &str,
        sent: &Map<String, Value>,
    ) -> Result<Admitted<'_>, Refusal> {
        let action = self.held_action(agent, action)?;
        self.admit_to(agent, action, sent).map_err(|mut refusal| {
            if refusal.code == ErrorCode::InvalidArguments {
                // Some harnesses lock every tool after a few refusals, so the next try has to work.
                let place = self.registry.place(agent);
                let mut calls = action.calls_like(sent, &place);
                if let Some(call) =
                    calls.find(|call| self.admit_to(agent, action, &call.arguments).is_ok())
                {
                    refusal.message += &format!(" {}", call.sentence());
                }
            }
            refusal
        })
    }

    fn admit_to<'a>(
        &self,
        agent: &str,
        action: &'a Action,
        sent: &Map<String, Value>,
    ) -> Result<Admitted<'a>, Refusal> {
        let Validated {
            mut arguments,
            options,
        } = action.read(sent, &self.registry).map_err(invalid)?;
        let place = self.registry.place(agent);
        action
            .anchor_paths(&mut arguments, &place)
            .map_err(invalid)?;
        action.fill_in(&mut arguments).map_err(invalid)?;
        let description = action.describe(&arguments, &place).map_err(invalid)?;
        if let Some(repo) = self.policy.foreign_repo(agent, action, &arguments) {
            return Err(self.refuse_repo(agent, &repo));
        }
        let ruling = self.policy.judge(agent, action, &arguments);
        Ok(Admitted {
            action,
            arguments,
            options,
            description,
            ruling,
            object: None,
        })
    }

    /// Applies what has been looked up so far. If the call can't be judged yet, this returns the look-up that it needs.
    pub fn resolve_with(
        &self,
        agent: &str,
        admitted: &mut Admitted<'_>,
        preflight: Option<&Preflight>,
    ) -> Result<Option<Preparation>, Refusal> {
        let Some(content) = preflight.and_then(Preflight::content) else {
            let place = self.registry.place(agent);
            return Ok(admitted.action.resolution(&admitted.arguments, &place));
        };
        self.resolve(agent, admitted, content)?;
        Ok(None)
    }

    /// Describes and judges a call again, now that the id of what it sends is known.
    fn resolve(
        &self,
        agent: &str,
        admitted: &mut Admitted<'_>,
        content: ContentId<'_>,
    ) -> Result<(), Refusal> {
        admitted.object = content.put_in(&mut admitted.arguments).map(str::to_owned);
        let place = self.registry.place(agent);
        let action = admitted.action;
        admitted.description = action
            .describe(&admitted.arguments, &place)
            .map_err(invalid)?;
        admitted.ruling = self.policy.judge(agent, action, &admitted.arguments);
        Ok(())
    }

    fn refuse_repo(&self, agent: &str, repo: &ForeignRepo) -> Refusal {
        let listed = self
            .registry
            .agent(agent)
            .into_iter()
            .flat_map(|agent| agent.repos.iter().flatten());
        let listed: Vec<&str> = listed.map(|repo| repo.get_ref().as_str()).collect();
        let advice = match repo {
            ForeignRepo::Named(_) => "If it has to be this one, tell the user.".to_owned(),
            ForeignRepo::UnknownOwner { parameter } => format!(
                "Set `{parameter}` so that the copy is one of them. If it has to be Airlock's own account, tell the user."
            ),
        };
        ErrorCode::NotPermitted.because(format!(
            "This agent may not act on {repo}. Its repositories are: {}. {advice}",
            listing(&listed)
        ))
    }

    /// An action that doesn't exist and one that isn't held get the same answer.
    fn held_action(&self, agent: &str, name: &str) -> Result<&Action, Refusal> {
        let registry = &self.registry;
        match registry.action(name) {
            Some(action) if registry.is_held(agent, action) => Ok(action),
            _ => Err(ErrorCode::NotPermitted.because(format!(
                "This agent has no action {}. It may ask for: {}. If none of that fits, tell the user.",
                excerpt(name),
                listing(&registry.names_held_by(agent))
            ))),
        }
    }
}

impl Admitted<'_> {
    /// What has to be looked up before this becomes a request.
    pub fn preparation(&self, place: &Place<'_>) -> Result<Option<Preparation>, String> {
        match self.ruling.effect {
            Effect::Deny => Ok(None),
            effect => self
                .action
                .preparation(&self.arguments, place, effect == Effect::Review),
        }
    }
}
