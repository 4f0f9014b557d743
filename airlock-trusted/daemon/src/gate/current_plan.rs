//! Builds a stored request's plan anew, under the settings that are in force now.

use super::Gate;
use crate::actions::{Action, AnyPlan, Properties};
use crate::config::Effect;
use crate::model::Arguments;
use crate::store::Record;

impl Gate {
    /// Gives what an approval would run, or says why it would run nothing.
    pub(super) fn current_plan(&self, record: &Record) -> Result<AnyPlan, String> {
        let facts = record.facts();
        let held = self.memory.get(record.id());
        if record.ends_with_session() && held.is_none() {
            return Err("The agent's session has ended, so this will never run.".to_owned());
        }
        let action = self.current_action(record)?;
        self.check_still_granted(record, action)?;
        if let Some(rule) = self.denying_rule(record, action) {
            return Err(format!(
                "Since this was asked, {rule} denies it. Deny it, or change the rule."
            ));
        }
        if let Some(obstacle) = self.screen_obstacle(action.properties(), facts.id) {
            return Err(obstacle.to_owned());
        }
        let place = self.registry().place(&facts.agent);
        facts.prepared.check_files(&place)?;
        let mut plan = action.plan(self.arguments(record), &facts.prepared, &place)?;
        plan.bind_targets(held.and_then(|held| held.snapshot.clone()));
        plan.check_files().map_err(|error| error.to_string())?;
        Ok(plan)
    }

    /// The action, if it is still the one that was asked for.
    pub(super) fn current_action(&self, record: &Record) -> Result<&Action, String> {
        let facts = record.facts();
        match self.registry().action(&facts.action) {
            Some(action)
                if action.version == facts.version
                    && action.properties().marks() == facts.marks
                    && action.accepts(self.arguments(record), self.registry()) =>
            {
                Ok(action)
            }
            _ => Err(format!(
                "{} was changed or removed since this was asked. Deny it, so that the agent asks anew.",
                facts.action
            )),
        }
    }

    /// This is `None` once the action has been removed.
    pub(super) fn properties_of(&self, record: &Record) -> Option<Properties> {
        self.registry()
            .action(&record.facts().action)
            .map(Action::properties)
    }

    /// Where the arguments are not stored, only their preview is left once the request has ended.
    pub(super) fn arguments<'a>(&'a self, record: &'a Record) -> &'a Arguments {
        match self.memory.get(record.id()) {
            Some(held) => &held.arguments,
            None => &record.facts().arguments,
        }
    }

    pub(super) fn denying_rule(&self, record: &Record, action: &Action) -> Option<String> {
        let ruling =
            self.settings
                .policy
                .judge(&record.facts().agent, action, self.arguments(record));
        ruling.rule.filter(|_| ruling.effect == Effect::Deny)
    }

    pub(super) fn check_still_granted(
        &self,
        record: &Record,
        action: &Action,
    ) -> Result<(), String> {
        let facts = record.facts();
        let agent = &facts.agent;
        if !self.registry().is_held(agent, action) {
            return Err(format!(
                "Agent {agent} no longer holds {}. Deny this, or grant it again.",
                action.name
            ));
        }
        match self
            .settings
            .policy
            .foreign_repo(agent, action, &facts.arguments)
        {
            Some(repo) => Err(format!(
                "Agent {agent} may no longer act on {repo}. Deny this, or add it to `repos`."
            )),
            None => Ok(()),
        }
    }
}
