//! The `shell.*` and `tty.exec` actions, which run the agent's own commands in the sandbox.

use std::collections::BTreeSet;
use std::path::PathBuf;

use airlock_proto::lenient;
use airlock_proto::reviewer::Condition;
use airlock_proto::tty::{self, Argv};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Depth, Local, LocalTask, Place, Targets, TaskKind, Traits, action, command_paths, text,
};
use crate::actions::{Action, FolderAccess, Param, ParamKind};
use crate::config::{self, SandboxMode};
use crate::model::{Arguments, CommandSpec};
use crate::os::ARGUMENT_BYTES;

pub const SHELL: &str = "/bin/sh";
/// How much `shell.run` keeps of standard output, and also of standard error.
pub const STREAM_BYTES: usize = 64 * 1024;
const NAME_BYTES: usize = 255;
/// Unlike `command -v`, this finds files and never the shell's own commands.
const WHICH: &str = r#"IFS=:; for d in $PATH; do if [ -f "$d/$1" ] && [ -x "$d/$1" ]; then printf %s "$d/$1"; break; fi; done"#;

/// The folders that a sandbox shows, and the program that builds it.
#[derive(Clone, Serialize)]
pub struct Sandbox {
    pub bwrap: PathBuf,
    pub folder_access: FolderAccess,
    /// These paths are hidden if they lie in a system folder that the sandbox shows.
    pub secrets: BTreeSet<PathBuf>,
}

#[derive(Clone, Serialize)]
pub struct CommandTask {
    pub sandbox: Sandbox,
    pub command: CommandSpec,
    pub kind: CommandKind,
}

#[derive(Clone, Copy, Serialize)]
pub enum CommandKind {
    Shell,
    Which,
    Terminal,
}

impl CommandTask {
    pub(super) fn targets(&self) -> Option<Targets> {
        if matches!(self.kind, CommandKind::Which) {
            return None;
        }
        let workspace = &self.sandbox.folder_access.workspace;
        let program = self.command.executable.to_string_lossy();
        let argv: Vec<&str> = [&*program]
            .into_iter()
            .chain(self.command.argv.iter().map(String::as_str))
            .collect();
        let paths = command_paths::named_paths(&argv, workspace);
        Some(Targets {
            workspace: workspace.real.clone(),
            paths,
            depth: Depth::Content,
        })
    }
}

impl Place<'_> {
    pub fn sandbox(&self) -> Result<Sandbox, String> {
        let bwrap = self.registry.config.sandbox.bwrap.to_path_buf();
        Ok(Sandbox {
            bwrap,
            folder_access: self.folder_access()?.clone(),
            secrets: self.registry.secrets.clone(),
        })
    }
}

pub(super) fn actions() -> [Action; 3] {
    let sandboxed = Traits {
        needs_workspace: true,
        starts_process: true,
        sandboxed: true,
        ..Traits::default()
    };
    let any_command = Traits {
        destructive: true,
        runs_any_command: true,
        ..sandboxed
    };
    [
        action(
            "shell.run",
            &format!(
                "Run a shell command in the workspace, in a sandbox with no network and no terminal. It is killed after \
                 {} s, or the time that the owner set. Each stream is cut at {} KiB.",
                config::Sandbox::default().timeout_seconds.0,
                STREAM_BYTES / 1024
            ),
            vec![Param::required(
                "command",
                ParamKind::Text,
                "For /bin/sh -c",
            )],
            Local {
                traits: any_command,
                build: run,
            },
        ),
        action(
            "shell.which",
            "Find a program on the sandbox's PATH.",
            vec![Param::required("name", ParamKind::Remark(NAME_BYTES), "")],
            Local {
                traits: Traits {
                    read_only: true,
                    ..sandboxed
                },
                build: which,
            },
        ),
        action(
            tty::ACTION,
            "Run a program on an 80x24 terminal in the sandbox, for up to 10 s. Nothing can be typed.",
            vec![Param::required(
                "argv",
                ParamKind::Argv,
                "The program, then each argument; no shell reads them",
            )],
            Local {
                traits: any_command,
                build: exec,
            },
        ),
    ]
}

/// Reads `argv`. A single word counts as a list of one item, and other text is never split into words.
pub(in crate::actions) fn read_argv(value: &Value) -> Result<Value, String> {
    let is_word = value
        .as_str()
        .is_some_and(|text| !text.contains(|c: char| c.is_whitespace() || "[,".contains(c)));
    let items = if is_word {
        vec![value.clone()]
    } else {
        lenient::list(value)?
    };
    let mut words = Vec::new();
    for (item, n) in items.iter().zip(1..) {
        words.push(lenient::text(item).map_err(|problem| format!("item {n} {problem}"))?);
    }
    Ok(json!(Argv::try_from(words)?))
}

fn run(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let command = text(arguments, "command");
    if command.contains('\0') {
        return Err("`command` holds a NUL character".to_owned());
    }
    if command.len() > ARGUMENT_BYTES {
        return Err(format!(
            "`command` is over the limit of {ARGUMENT_BYTES} bytes"
        ));
    }
    let summary = format!("Run a shell command of {} bytes", command.len());
    new_task(summary, CommandKind::Shell, &[SHELL, "-c", command], place)
}

fn which(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let name = text(arguments, "name").trim();
    if name.contains(['/', '\0']) {
        return Err("`name` must be a program's name alone, with no folder".to_owned());
    }
    let task = new_task(
        "Look for a program".to_owned(),
        CommandKind::Which,
        &[SHELL, "-c", WHICH, "sh", name],
        place,
    )?;
    // The script is Airlock's own and changes nothing, so a reviewer sees the name instead, with no warning.
    Ok(LocalTask::new(task.description.summary, task.kind))
}

fn exec(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let items = arguments
        .get("argv")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let argv: Vec<&str> = items.filter_map(Value::as_str).collect();
    let summary = format!(
        "Run a command of {} bytes on a terminal",
        argv.concat().len()
    );
    new_task(summary, CommandKind::Terminal, &argv, place)
}

fn new_task(
    summary: String,
    kind: CommandKind,
    argv: &[&str],
    place: &Place<'_>,
) -> Result<LocalTask, String> {
    let sandbox = place.sandbox()?;
    let FolderAccess {
        workspace,
        sandbox: mode,
        sandbox_read,
    } = sandbox.folder_access.clone();
    let (program, rest) = argv.split_first().ok_or("`argv` is empty")?;
    let command = CommandSpec {
        executable: program.into(),
        argv: rest.iter().map(|&argument| argument.to_owned()).collect(),
        stdin: None,
        cwd: workspace.real.clone(),
        timeout_seconds: match kind {
            CommandKind::Shell => place.registry.config.sandbox.timeout_seconds.0,
            CommandKind::Which | CommandKind::Terminal => tty::TIMEOUT_SECONDS,
        },
    };
    let mut task = LocalTask::new(
        summary,
        TaskKind::Command(CommandTask {
            sandbox,
            command: command.clone(),
            kind,
        }),
    );
    task.command = Some(command);
    task.conditions.push(Condition::new(
        "Sandbox",
        format!("{mode}, with no network"),
    ));
    task.conditions.extend(
        sandbox_read
            .iter()
            .map(|folder| Condition::new("Also reads", folder.real.display())),
    );
    task.conditions.push(Condition::new(
        "Content",
        "Of the workspace's files that the command names. Other files are not covered, and may change before it runs",
    ));
    if mode == SandboxMode::WorkspaceWrite {
        task.description
            .warnings
            .push("It can change or delete anything in the workspace.".to_owned());
    }
    Ok(task)
}
