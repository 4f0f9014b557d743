//! Local actions, which lend an agent a narrow ability and no credential.

pub mod commands;
pub mod desktop;
pub mod files;
mod paths;
mod plan;
mod words;

use airlock_proto::text::quoted;

pub use self::paths::normal_path;
pub use self::plan::{Depth, Errand, LocalPlan, Survey, Targets, Task, secret_digest};
use super::action::Behaviour;
use super::{Action, Arguments, Param, ParamKind, Reach, Registry};

pub struct Local {
    pub traits: Traits,
    /// An error names the argument that is wrong.
    errand: fn(&Arguments, &Place<'_>) -> Result<Errand, String>,
}

#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Whether it asks a person when no rule says anything.
    pub confirmed: bool,
    pub read_only: bool,
    pub destructive: bool,
    pub open_world: bool,
    pub needs_workspace: bool,
    /// Whether it starts a process, and so counts against `max_running`.
    pub spawns: bool,
    pub sandboxed: bool,
    /// Whether it could see or press what a reviewer has on screen.
    pub uses_screen: bool,
    pub desktop: Option<desktop::Need>,
}

/// Where an agent acts.
pub struct Place<'a> {
    pub registry: &'a Registry,
    pub agent: &'a str,
}

impl Place<'_> {
    pub fn reach(&self) -> Result<&Reach, String> {
        let reach = self.registry.reach(self.agent).ok_or("this agent has no workspace")?;
        // A plan is digested as JSON, which holds only text.
        match reach.sandbox_read.iter().chain([&reach.workspace]).find(|folder| folder.real.to_str().is_none()) {
            Some(folder) => Err(format!(
                "{} leads to a name that is not UTF-8, which the user has to rename",
                quoted(&folder.written.to_string_lossy())
            )),
            None => Ok(reach),
        }
    }
}

pub(super) fn actions() -> impl Iterator<Item = Action> {
    files::actions().into_iter().chain(commands::actions()).chain(desktop::actions())
}

fn action(name: &str, description: &str, params: Vec<Param>, local: Local) -> Action {
    Action {
        name: name.to_owned(),
        version: 1,
        description: description.to_owned(),
        params,
        destructive: local.traits.destructive,
        behaviour: Behaviour::Local(local),
    }
}

impl Local {
    pub fn errand(&self, arguments: &Arguments, place: &Place<'_>) -> Result<Errand, String> {
        (self.errand)(arguments, place)
    }
}

impl Action {
    /// Spells each path from the workspace, so that a rule sees one spelling of it.
    pub(super) fn anchor_paths(&self, arguments: &mut Arguments, place: &Place<'_>) -> Result<(), String> {
        for param in self.params.iter().filter(|param| matches!(param.kind, ParamKind::Path)) {
            let Some(serde_json::Value::String(path)) = arguments.get_mut(&param.name) else { continue };
            let workspace = &place.reach()?.workspace;
            *path = workspace.within(path).ok_or_else(|| {
                format!(
                    "`{}` is outside the workspace, which is {}",
                    param.name,
                    quoted(&workspace.real.to_string_lossy())
                )
            })?;
        }
        Ok(())
    }

    /// What may be stored of a local action's arguments: paths and settings, and only the length of the rest.
    pub fn preview(&self, arguments: &Arguments) -> Arguments {
        let shown = |param: &Param| Some((param.name.clone(), param.kind.preview(arguments.get(&param.name)?)));
        self.params.iter().filter_map(shown).collect()
    }
}

/// An argument that validation has made sure of.
fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments.get(name).and_then(serde_json::Value::as_str).unwrap_or_default()
}
