//! Local actions, which lend an agent a narrow ability and no credential.

pub mod commands;
pub mod desktop;
pub mod files;
mod paths;
mod plan;
mod words;

use airlock_proto::text::quoted;

pub use self::paths::normal_path;
pub use self::plan::{
    Depth, LocalPlan, LocalTask, TargetSnapshot, Targets, TaskKind, secret_digest,
};
use super::action::Behaviour;
use super::{Action, FolderAccess, Param, ParamKind, Registry};
use crate::model::Arguments;

pub struct Local {
    pub traits: Traits,
    /// An error names the argument that is wrong.
    build: fn(&Arguments, &Place<'_>) -> Result<LocalTask, String>,
}

#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Whether it asks a person when no rule says anything.
    pub confirmed: bool,
    pub read_only: bool,
    pub destructive: bool,
    pub open_world: bool,
    pub needs_workspace: bool,
    /// The path that it brings into being.
    pub creates: Option<&'static str>,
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
    pub fn folder_access(&self) -> Result<&FolderAccess, String> {
        self.registry
            .folder_access(self.agent)
            .ok_or_else(|| "this agent has no workspace".to_owned())
    }
}

pub(super) fn actions() -> impl Iterator<Item = Action> {
    files::actions()
        .into_iter()
        .chain(commands::actions())
        .chain(desktop::actions())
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
    pub fn task(&self, arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
        (self.build)(arguments, place)
    }
}

impl Action {
    /// A closing slash could mean "into this folder", and the normal form drops it.
    pub fn check_new_path(&self, sent: &Arguments) -> Result<(), String> {
        match self
            .local()
            .and_then(|local| local.traits.creates)
            .filter(|name| text(sent, name).ends_with('/'))
        {
            Some(name) => Err(format!(
                "`{name}` ends with a slash; give the whole path, with its last name"
            )),
            None => Ok(()),
        }
    }

    /// Spells each path from the workspace, so that a rule sees one spelling of it.
    pub fn anchor_paths(&self, arguments: &mut Arguments, place: &Place<'_>) -> Result<(), String> {
        for param in self
            .params
            .iter()
            .filter(|param| matches!(param.kind, ParamKind::Path))
        {
            let Some(serde_json::Value::String(path)) = arguments.get_mut(&param.name) else {
                continue;
            };
            let workspace = &place.folder_access()?.workspace;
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
        let shown = |param: &Param| {
            Some((
                param.name.clone(),
                param.kind.preview(arguments.get(&param.name)?),
            ))
        };
        self.params.iter().filter_map(shown).collect()
    }
}

/// An argument that validation has made sure of.
fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments
        .get(name)
        .and_then(serde_json::Value::as_str)
        .unwrap_or_default()
}
