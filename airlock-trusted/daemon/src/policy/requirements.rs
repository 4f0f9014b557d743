//! Checks what a rule asks of approvals, so that it never asks for what nobody can give.

use airlock_proto::text::excerpt;
use toml::Spanned;

use super::compile::Compiler;
use super::{Conditions, Pattern, Policy, Rule};
use crate::actions::{Action, listing};
use crate::config::{self, ConfigError, Effect, Glob};
use crate::model::Requirement;

impl Compiler<'_> {
    /// Gives `None` for a rule that one plain approval meets.
    pub fn requirement(
        &self,
        rule: &config::Rule,
        label: &str,
    ) -> Result<Option<Requirement>, ConfigError> {
        let approvals = rule.approvals.as_ref();
        let passkey = rule.passkey.as_ref();
        let role = rule.role.as_ref().map(Spanned::span);
        let written = approvals.map(Spanned::span).or(passkey.map(Spanned::span));
        if let Some(span) = written.or(role.clone())
            && rule.effect != Effect::Review
        {
            let cause = format!(
                "this is for review rules, and nobody is asked where the effect is {}. Remove it, or set `effect = \"review\"`",
                rule.effect
            );
            return Err(self.source.error(span, cause));
        }

        let several = approvals.filter(|count| count.get_ref().0 > 1);
        let passkey = passkey.filter(|passkey| *passkey.get_ref());
        let asked = several.map(Spanned::span).or(passkey.map(Spanned::span));
        let Some(span) = asked.or(role) else {
            return Ok(None);
        };
        if self.config.roles.is_empty() {
            let cause = "this needs [roles], since without them any reviewer can add accounts. Add a table such as [roles.maintainers], with its `members`";
            return Err(self.source.error(span, cause));
        }
        Ok(Some(Requirement {
            rule: label.to_owned(),
            approvals: several.map_or(1, |count| count.get_ref().0),
            role: rule
                .role
                .as_ref()
                .map(|it| self.role_name(it))
                .transpose()?,
            passkey: passkey.is_some(),
        }))
    }

    /// Refuses a rule that can't be met for any action that it matches. The policy must have its roles.
    pub fn check_can_be_met(
        &self,
        policy: &Policy,
        rule: &Rule,
        written: &Spanned<config::Rule>,
    ) -> Result<(), ConfigError> {
        let Some(requirement) = &rule.requirement else {
            return Ok(());
        };
        let keys = written.get_ref();
        let approvers = rule.actions.iter().filter_map(|(name, conditions)| {
            let action = self.actions.get(name)?;
            let repo = only_repo(keys, action, conditions);
            Some(policy.possible_approvers(requirement, action, repo).len())
        });
        let Some(most) = approvers.max().filter(|most| *most < requirement.approvals) else {
            return Ok(());
        };
        let among = match &requirement.role {
            Some(role) => format!("the role {role}"),
            None => "the roles".to_owned(),
        };
        let cause = format!(
            "nobody could ever meet this rule: it needs {} approval(s), and {most} member(s) of {among} may decide what it matches. Add members, widen the role's `actions` or `repos`, or ask for less",
            requirement.approvals
        );
        let span = keys.approvals.as_ref().map(Spanned::span);
        let span = span.or(keys.role.as_ref().map(Spanned::span));
        Err(self.source.error(span.unwrap_or(written.span()), cause))
    }

    /// Finds how a role's name is written in its table.
    fn role_name(&self, written: &Spanned<String>) -> Result<String, ConfigError> {
        let typed = written.get_ref().trim();
        let names: Vec<&str> = self.config.roles.keys().map(|name| &**name).collect();
        let exact = names.iter().find(|name| **name == typed);
        let found = exact.or_else(|| {
            let mut names = names.iter();
            names.find(|name| name.to_lowercase() == typed.to_lowercase())
        });
        found.map(|name| (*name).to_owned()).ok_or_else(|| {
            let cause = format!(
                "there is no role {}. There are: {}",
                excerpt(typed),
                listing(&names)
            );
            self.source.error(written.span(), cause)
        })
    }
}

/// The rule's pattern for the repository, if that names just one.
fn only_repo<'a>(
    rule: &config::Rule,
    action: &Action,
    conditions: &'a Conditions,
) -> Option<&'a Pattern> {
    let param = action.repo_param()?;
    let is_literal = rule.args.iter().any(|(name, written)| {
        action
            .param(name.trim())
            .is_some_and(|it| it.name == param.name)
            && written.get_ref().as_str().is_some_and(Glob::is_literal)
    });
    conditions.pattern(param).filter(|_| is_literal)
}
