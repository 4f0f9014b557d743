//! Local actions, which lend an agent a narrow ability and no credential.

mod command_paths;
pub mod commands;
pub mod desktop;
pub mod files;
mod paths;
mod plan;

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
    pub asks_by_default: bool,
    pub read_only: bool,
    pub destructive: bool,
    pub open_world: bool,
    pub needs_workspace: bool,
    /// The parameter that names the path which the action creates.
    pub creates: Option<&'static str>,
    /// Whether it starts a process, and so counts against `max_running`.
    pub starts_process: bool,
    pub sandboxed: bool,
    /// Whether the agent chooses what runs.
    pub runs_any_command: bool,
    /// Whether it could see or press what a reviewer has on screen.
    pub uses_screen: bool,
    /// Whether it could read a secret that a reviewer has copied.
    pub reads_clipboard: bool,
    pub desktop: Option<desktop::Need>,
}

/// An agent together with the registry, which is all that is needed to find the agent's folders.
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
        params: params.into(),
        destructive: local.traits.destructive,
        same_effect: None,
        behaviour: Behaviour::Local(local),
    }
}

impl Local {
    pub fn task(&self, arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
        (self.build)(arguments, place)
    }
}

impl Action {
    /// Whether the agent chooses what runs.
    pub fn runs_any_command(&self) -> bool {
        self.local()
            .is_some_and(|local| local.traits.runs_any_command)
    }

    /// Refuses a new path that ends with a slash. It could mean "into this folder", but normalising drops the slash.
    pub fn check_new_path(&self, sent: &Arguments) -> Result<(), String> {
        if let Some(name) = self.local().and_then(|local| local.traits.creates)
            && text(sent, name).ends_with('/')
        {
            return Err(format!(
                "`{name}` ends with a slash; give the whole path, including the file's name"
            ));
        }
        Ok(())
    }

    /// Makes each path relative to the workspace, so that rules see only one form of it. Without a workspace, a
    /// path names something on the agent's side, which the daemon never opens.
    pub fn anchor_paths(&self, arguments: &mut Arguments, place: &Place<'_>) -> Result<(), String> {
        let Ok(FolderAccess { workspace, .. }) = place.folder_access() else {
            return Ok(());
        };
        for param in self
            .params
            .iter()
            .filter(|param| matches!(param.kind, ParamKind::Path))
        {
            let Some(serde_json::Value::String(path)) = arguments.get_mut(&param.name) else {
                continue;
            };
            *path = workspace.within(path).ok_or_else(|| {
                format!(
                    "`{}` is outside the workspace, which is {}, so Airlock won't open {}",
                    param.name,
                    quoted(&workspace.real.to_string_lossy()),
                    quoted(path)
                )
            })?;
        }
        Ok(())
    }

    /// What may be stored of a local action's arguments: paths and settings, and only the length of the rest.
    pub fn preview(&self, arguments: &Arguments) -> Arguments {
        let mut preview = Arguments::new();
        for param in &self.params {
            if let Some(value) = arguments.get(&param.name) {
                preview.insert(param.name.clone(), param.kind.preview(value));
            }
        }
        preview
    }
}

/// Returns a text argument that has already been validated, or "" if it was left out.
fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments
        .get(name)
        .and_then(serde_json::Value::as_str)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_auditor_knows_every_local_action() {
        for action in super::actions() {
            let name = action.name.as_str();
            assert!(airlock_proto::local::ACTIONS.contains(&name), "{name}");
        }
    }
}
