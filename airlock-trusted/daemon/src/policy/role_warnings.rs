//! Finds what is valid in the roles, but would leave a request with nobody to approve it.

use airlock_proto::passkey::Passkey;
use airlock_proto::reviewer::is_same_name;

use super::{Rule, Settings};
use crate::actions::{Action, listing};

impl Settings {
    /// Each warning says what to do about it.
    pub fn role_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.warn_of_uncovered_actions());
        for rule in &self.policy.rules {
            warnings.extend(self.warn_of_too_few_approvers(rule));
            let needs_passkey = rule.requirement.as_ref().is_some_and(|it| it.passkey);
            if needs_passkey && self.registry.config.web.is_none() {
                warnings.push(format!(
                    "{} asks for a passkey, which works only on the page. Run `airlock-trusted web enable`.",
                    rule.label
                ));
            }
        }
        warnings
    }

    /// Warns of each member of a role whose name is not among those of the accounts.
    pub fn members_without_account(&self, accounts: &[&str]) -> Vec<String> {
        let has_account = |member: &&str| {
            let mut accounts = accounts.iter();
            accounts.any(|account| is_same_name(account, member))
        };
        let members = self.policy.members().into_iter();
        members
            .filter(|member| !has_account(member))
            .map(|member| {
                format!(
                    "{member} has a role but no account, and so can't approve anything. Correct the name, or run `airlock-trusted reviewer invite {member}`."
                )
            })
            .collect()
    }

    /// Warns of each account that a rule would ask for a passkey, and that has none which works on the page.
    pub fn members_without_passkey(&self, accounts: &[&str], passkeys: &[Passkey]) -> Vec<String> {
        // A page that can have no passkeys gets a warning of its own, and an invitation would not help.
        let Ok(site) = self.registry.config.passkey_site() else {
            return Vec::new();
        };
        let mut warnings = Vec::new();
        for name in accounts {
            let works = |key: &Passkey| key.reviewer == *name && key.origin == site.origin;
            let mut rules = self.policy.rules.iter();
            if !passkeys.iter().any(works)
                && let Some(rule) = rules.find(|rule| self.asks_for_passkey_of(rule, name))
            {
                warnings.push(format!(
                    "{name} has no passkey that works, and so can't help to meet {}, which asks for one. Run `airlock-trusted reviewer invite {name}`.",
                    rule.label
                ));
            }
        }
        warnings
    }

    /// Warns if there are roles, and this name is in none of them.
    pub fn warn_of_no_role(&self, name: &str) -> Option<String> {
        let policy = &self.policy;
        (policy.has_roles() && policy.roles_of(name).is_empty()).then(|| {
            format!(
                "{name} is in no role, and so can't approve or deny anything. The roles' members are: {}. Check the name, or add it to a role's `members` and run `airlock-trusted reload`.",
                listing(&policy.members())
            )
        })
    }

    fn asks_for_passkey_of(&self, rule: &Rule, reviewer: &str) -> bool {
        let Some(requirement) = rule.requirement.as_ref().filter(|it| it.passkey) else {
            return false;
        };
        let mut actions = self.registry.actions();
        actions.any(|action| {
            let approvers = || self.policy.possible_approvers(requirement, action, None);
            may_bind(rule, action) && approvers().contains(&reviewer.to_lowercase())
        })
    }

    fn warn_of_uncovered_actions(&self) -> Option<String> {
        let policy = &self.policy;
        if !policy.has_roles() {
            return None;
        }
        let members = policy.members();
        let uncovered = self.held_actions(|agent, action| {
            policy.holds_back_some(agent, action)
                && !members.iter().any(|it| policy.may_decide_some(it, action))
        });
        (!uncovered.is_empty()).then(|| {
            format!(
                "No reviewer's role covers {}, so nobody can approve or deny such a request. Name each in a role's `actions`.",
                listing(&uncovered)
            )
        })
    }

    fn warn_of_too_few_approvers(&self, rule: &Rule) -> Option<String> {
        let requirement = rule.requirement.as_ref()?;
        let stuck = self.held_actions(|agent, action| {
            let approvers = || {
                self.policy
                    .possible_approvers(requirement, action, None)
                    .len()
            };
            may_bind(rule, action)
                && rule.agents.iter().any(|it| it == agent)
                && approvers() < requirement.approvals
        });
        (!stuck.is_empty()).then(|| {
            format!(
                "{} can't be met for {}, which too few reviewers' roles cover. Widen a role, or narrow the rule.",
                rule.label,
                listing(&stuck)
            )
        })
    }

    /// The names of the actions that some agent holds, and for which this is true of that agent.
    fn held_actions(&self, is_wanted: impl Fn(&str, &Action) -> bool) -> Vec<&str> {
        let agents = self.registry.agent_names();
        let actions = self.registry.actions().filter(|action| {
            let mut agents = agents.iter();
            agents.any(|agent| self.registry.is_held(agent, action) && is_wanted(agent, action))
        });
        actions.map(|action| action.name.as_str()).collect()
    }
}

/// A rule also binds an action that has the same effect as one that it names.
fn may_bind(rule: &Rule, action: &Action) -> bool {
    let older = action.same_effect.as_ref();
    rule.actions.contains_key(&action.name)
        || older.is_some_and(|older| rule.actions.contains_key(older.action))
}
