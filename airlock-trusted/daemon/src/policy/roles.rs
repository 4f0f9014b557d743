//! Says which requests a role covers, and so what its members may decide and bypass.

use std::collections::BTreeSet;

use airlock_proto::reviewer::is_same_name;

use super::braces::expand;
use super::fence::unlisted_repo;
use super::{Coverage, Pattern, Policy};
use crate::actions::Action;
use crate::config::Glob;
use crate::model::{Arguments, Requirement};

pub(super) struct Role {
    pub name: String,
    pub members: Vec<String>,
    /// This is `None` for every action.
    pub actions: Option<Vec<Glob>>,
    /// This is `None` for every repository.
    pub repos: Option<Vec<Pattern>>,
}

/// A request, as far as roles look at it.
#[derive(Clone, Copy)]
pub struct Matter<'a> {
    pub action_name: &'a str,
    /// This is `None` once the action has been removed. Someone must still be able to deny the request.
    pub action: Option<&'a Action>,
    pub arguments: &'a Arguments,
}

impl<'a> Matter<'a> {
    pub fn new(action: &'a Action, arguments: &'a Arguments) -> Self {
        Self {
            action_name: &action.name,
            action: Some(action),
            arguments,
        }
    }
}

impl Role {
    /// A reviewer's name means the same in any letter case, as it does at a login.
    pub fn has_member(&self, reviewer: &str) -> bool {
        self.members
            .iter()
            .any(|member| is_same_name(member, reviewer))
    }

    pub fn covers(&self, matter: Matter<'_>) -> bool {
        match matter.action {
            Some(action) => self.covers_if(action, |listed| {
                let names_repo = action
                    .repo_param()
                    .is_some_and(|param| param.effective(matter.arguments).is_some());
                names_repo && unlisted_repo(listed, action, matter.arguments).is_none()
            }),
            None => self.covers_without_repo(matter.action_name),
        }
    }

    /// Whether it covers requests of this action, given a test of their repositories against its own.
    fn covers_if(&self, action: &Action, is_within: impl FnOnce(&[Pattern]) -> bool) -> bool {
        match &self.repos {
            Some(listed) if action.repo_param().is_some() => {
                self.holds(&action.name) && is_within(listed)
            }
            _ => self.covers_without_repo(&action.name),
        }
    }

    /// A glob is not enough for a role with `repos`, or "everything in these repositories" would include the shell.
    fn covers_without_repo(&self, action: &str) -> bool {
        if self.repos.is_none() {
            return self.holds(action);
        }
        let globs = self.actions.iter().flatten();
        globs
            .flat_map(|glob| expand(glob.as_str(), |choice| choice).unwrap_or_default())
            .any(|written| written.eq_ignore_ascii_case(action))
    }

    fn holds(&self, action: &str) -> bool {
        self.actions
            .as_ref()
            .is_none_or(|globs| globs.iter().any(|glob| glob.matches(action)))
    }
}

impl Policy {
    pub fn has_roles(&self) -> bool {
        !self.roles.is_empty()
    }

    /// Whether this reviewer may decide about the request at all. A rule may ask more of an approval.
    pub fn may_decide(&self, reviewer: &str, matter: Matter<'_>) -> bool {
        self.has_role_that(reviewer, |role| role.covers(matter))
    }

    /// Whether this reviewer may decide some request of this action.
    pub fn may_decide_some(&self, reviewer: &str, action: &Action) -> bool {
        self.has_role_that(reviewer, |role| role.covers_if(action, |_| true))
    }

    /// Whether one role of this reviewer's covers all that the bypass does.
    pub fn may_grant(&self, reviewer: &str, coverage: &Coverage, action: &Action) -> bool {
        self.has_role_that(reviewer, |role| match coverage.conditions() {
            None => role.covers(Matter::new(action, &coverage.arguments)),
            Some(conditions) => role.covers_if(action, |listed| {
                let repos = action.repo_param().and_then(|it| conditions.pattern(it));
                repos.is_some_and(|repos| includes(listed, repos))
            }),
        })
    }

    /// Who could ever give the approvals that a rule asks for, for an action and perhaps one repository, in lower case.
    pub(super) fn possible_approvers(
        &self,
        requirement: &Requirement,
        action: &Action,
        repo: Option<&Pattern>,
    ) -> BTreeSet<String> {
        self.roles
            .iter()
            .filter(|role| requirement.role.as_ref().is_none_or(|it| *it == role.name))
            .filter(|role| {
                role.covers_if(action, |listed| repo.is_none_or(|it| includes(listed, it)))
            })
            .flat_map(|role| &role.members)
            .map(|member| member.to_lowercase())
            .collect()
    }

    pub fn roles_of(&self, reviewer: &str) -> Vec<&str> {
        let roles = self.roles.iter().filter(|role| role.has_member(reviewer));
        roles.map(|role| role.name.as_str()).collect()
    }

    /// Each member of a role once, in the order in which they are written.
    pub(super) fn members(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let members = self.roles.iter().flat_map(|role| &role.members);
        members
            .map(String::as_str)
            .filter(|member| seen.insert(member.to_lowercase()))
            .collect()
    }

    fn has_role_that(&self, reviewer: &str, is_wanted: impl Fn(&Role) -> bool) -> bool {
        let mut roles = self.roles.iter();
        !self.has_roles() || roles.any(|role| role.has_member(reviewer) && is_wanted(role))
    }
}

fn includes(listed: &[Pattern], repos: &Pattern) -> bool {
    listed.iter().any(|pattern| pattern.includes(repos))
}
