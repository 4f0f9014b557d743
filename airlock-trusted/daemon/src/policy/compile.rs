//! Checks the owner's lists and rules against the actions, so that no typo switches one off.

use std::collections::{BTreeMap, BTreeSet};

use airlock_proto::text::{excerpt, quoted};
use toml::Spanned;

use super::braces::expand;
use super::{Conditions, Pattern, Policy, Role, Rule};
use crate::actions::github::NameKind;
use crate::actions::{Action, listing};
use crate::config::{self, Config, ConfigError, Effect, Glob, SourceFile};

pub(super) struct Compiler<'a> {
    pub config: &'a Config,
    pub actions: &'a BTreeMap<String, Action>,
    pub source: &'a SourceFile,
}

impl Policy {
    pub fn compile(
        config: &Config,
        actions: &BTreeMap<String, Action>,
        source: &SourceFile,
    ) -> Result<Self, ConfigError> {
        let compiler = Compiler {
            config,
            actions,
            source,
        };
        let mut policy = Self::default();
        for (name, agent) in &config.agents {
            for glob in &agent.actions {
                compiler.actions(Some(glob))?;
            }
            if let Some(repos) = &agent.repos {
                policy
                    .repos
                    .insert(name.to_string(), compiler.repos(repos)?);
            }
        }
        for (name, role) in &config.roles {
            policy.roles.push(compiler.role(name, role)?);
        }
        for (written, number) in config.rules.iter().zip(1..) {
            let rule = compiler.rule(written, number)?;
            compiler.check_can_be_met(&policy, &rule, written)?;
            policy.rules.push(rule);
        }
        Ok(policy)
    }
}

impl Compiler<'_> {
    fn role(&self, name: &str, role: &config::Role) -> Result<Role, ConfigError> {
        for glob in role.actions.iter().flatten() {
            self.actions(Some(glob))?;
        }
        let unspanned =
            |globs: &Vec<Spanned<Glob>>| globs.iter().map(|it| it.get_ref().clone()).collect();
        Ok(Role {
            name: name.to_owned(),
            members: role.members.iter().map(ToString::to_string).collect(),
            actions: role.actions.as_ref().map(unspanned),
            repos: role.repos.as_ref().map(|it| self.repos(it)).transpose()?,
        })
    }

    fn repos(&self, repos: &[Spanned<String>]) -> Result<Vec<Pattern>, ConfigError> {
        repos.iter().map(|repo| self.repo(repo)).collect()
    }

    fn repo(&self, repo: &Spanned<String>) -> Result<Pattern, ConfigError> {
        Pattern::new(
            &repo.get_ref().as_str().into(),
            &NameKind::Repo.into(),
            &self.config.github.host,
        )
        .map_err(|problem| {
            self.source
                .error(repo.span(), format!("a repository {problem}"))
        })
    }

    fn rule(&self, spanned: &Spanned<config::Rule>, number: usize) -> Result<Rule, ConfigError> {
        let rule = spanned.get_ref();
        let is_one = |glob: &Option<Spanned<Glob>>| {
            glob.as_ref()
                .is_some_and(|glob| Glob::is_literal(glob.get_ref().as_str()))
        };
        if rule.effect == Effect::Allow && !(is_one(&rule.agent) && is_one(&rule.action)) {
            let cause = "an allow rule must name one `agent` and one `action`, without globs. Write a rule for each";
            return Err(self.source.error(spanned.span(), cause));
        }
        if let Some(only) = &rule.only
            && rule.effect != Effect::Allow
        {
            let cause = format!(
                "`only` is for allow rules. Remove it: a {} rule applies whatever the other arguments are",
                rule.effect
            );
            return Err(self.source.error(only.span(), cause));
        }
        let mut agents = self.named(
            rule.agent.as_ref(),
            self.config.agents.keys().map(|name| &**name),
            "agent",
        )?;
        if let Some(exact) = agents.iter().position(|name| {
            rule.agent
                .as_ref()
                .is_some_and(|glob| glob.get_ref().as_str() == *name)
        }) {
            // Two agents' names may differ in case alone.
            agents = vec![agents.swap_remove(exact)];
        }
        let label = format!("rule {number} (line {})", self.source.line(&spanned.span()));
        Ok(Rule {
            requirement: self.requirement(rule, &label)?,
            label,
            effect: rule.effect,
            agents: agents.into_iter().map(str::to_owned).collect(),
            actions: self.conditions(rule, self.actions(rule.action.as_ref())?)?,
        })
    }

    /// Compiles a rule's `args` for each action. An action is dropped if it lacks a parameter or could never match,
    /// and it is an error if none is left.
    fn conditions(
        &self,
        rule: &config::Rule,
        actions: Vec<&Action>,
    ) -> Result<BTreeMap<String, Conditions>, ConfigError> {
        if actions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut left: Vec<_> = actions
            .into_iter()
            .map(|action| (action, Vec::new()))
            .collect();
        for (typed, written) in &rule.args {
            let name = typed.trim();
            let mut problem = no_such_parameter(typed, left.iter().map(|(action, _)| *action));
            left.retain_mut(|(action, patterns)| {
                let Some(param) = action.param(name) else {
                    return false;
                };
                match Pattern::new(written.get_ref(), &param.kind, &self.config.github.host) {
                    Ok(pattern) => {
                        patterns.push((param.name.clone(), pattern));
                        true
                    }
                    Err(cause) => {
                        problem = format!("`{name}` {cause}");
                        false
                    }
                }
            });
            if left.is_empty() {
                return Err(self.source.error(written.span(), problem));
            }
        }
        let only = rule.only.as_ref().map(|only| *only.get_ref());
        Ok(left
            .into_iter()
            .map(|(action, patterns)| (action.name.clone(), Conditions { patterns, only }))
            .collect())
    }

    fn actions(&self, glob: Option<&Spanned<Glob>>) -> Result<Vec<&Action>, ConfigError> {
        let names = self.named(glob, self.actions.keys().map(String::as_str), "action")?;
        Ok(names
            .into_iter()
            .filter_map(|name| self.actions.get(name))
            .collect())
    }

    /// Whether this names tools of a server that has none yet. It is checked once the owner has trusted them.
    fn awaits_trust(&self, pattern: &str) -> bool {
        pattern.split_once('.').is_some_and(|(server, _)| {
            self.config.servers.contains_key(server)
                && self
                    .actions
                    .values()
                    .all(|action| action.server() != Some(server))
        })
    }

    /// Returns the names that the glob matches, or all of them if there is no glob.
    fn named<'n>(
        &self,
        glob: Option<&Spanned<Glob>>,
        names: impl Iterator<Item = &'n str>,
        kind: &str,
    ) -> Result<Vec<&'n str>, ConfigError> {
        let all: Vec<&str> = names.collect();
        let Some(glob) = glob else { return Ok(all) };
        let found: Vec<&str> = all
            .iter()
            .copied()
            .filter(|name| glob.get_ref().matches(name))
            .collect();
        let alternatives = expand(glob.get_ref().as_str(), |choice| choice)
            .map_err(|cause| self.source.error(glob.span(), format!("this {cause}")))?;
        let is_used = |text: &String| {
            Glob::try_from(text.clone())
                .is_ok_and(|part| found.iter().any(|name| part.matches(name)))
        };
        if let Some(typo) = alternatives
            .iter()
            .find(|text| !is_used(text) && !self.awaits_trust(text))
        {
            let cause = format!(
                "{} matches no {kind}. There are: {}",
                quoted(typo),
                listing(&all)
            );
            return Err(self.source.error(glob.span(), cause));
        }
        Ok(found)
    }
}

fn no_such_parameter<'a>(name: &str, actions: impl Iterator<Item = &'a Action>) -> String {
    let known: BTreeSet<&str> = actions
        .flat_map(|action| &action.params)
        .map(|param| param.name.as_str())
        .collect();
    let known = listing(&Vec::from_iter(known));
    format!(
        "no action that this rule matches has a parameter {}. There are: {known}",
        excerpt(name)
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_error_says_so_if_there_are_no_parameters_to_list() {
        let error = super::no_such_parameter("text", std::iter::empty());
        assert!(error.ends_with("There are: none"), "{error}");
    }
}
