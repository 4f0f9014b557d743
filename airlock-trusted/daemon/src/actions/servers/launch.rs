//! Builds the plan that starts a server.

use std::path::{Path, PathBuf};

use airlock_proto::home::expand_tilde;
use airlock_proto::limits::MIB;
use toml::Spanned;

use crate::actions::Registry;
use crate::config::{self, AbsolutePath, ConfigError, SourceFile};
use crate::model::{Plan, SANDBOX_HOME, SYSTEM_PATH, ServerSandbox};

pub fn plan(
    written: &Spanned<config::Server>,
    registry: &Registry,
    source: &SourceFile,
) -> Result<Plan, ConfigError> {
    let table = written.get_ref();
    let executable = &table.command.executable;
    let argv = table
        .command
        .argv
        .iter()
        .map(|argument| expand(argument))
        .collect::<Result<_, _>>()
        .map_err(|cause| source.error(written.span(), cause))?;
    let mut plan = Plan::new(&registry.home, executable, argv, table.timeout_seconds.0);
    plan.memory_bytes = Some(table.memory_mib.0 as u64 * MIB as u64);
    // A script's interpreter is often beside it, as Node is under a version manager.
    let folder = executable.parent().unwrap_or(executable).display();
    plan.set_env([("PATH", format!("{folder}:{SYSTEM_PATH}").as_str())]);

    if table.sandbox {
        let paths = |listed: &[Spanned<AbsolutePath>]| {
            listed
                .iter()
                .map(|path| path.get_ref().to_path_buf())
                .collect()
        };
        plan.sandbox = Some(ServerSandbox {
            bwrap: registry.config.sandbox.bwrap.to_path_buf(),
            read: paths(&table.read),
            write: paths(&table.write),
        });
        plan.command.cwd = PathBuf::from("/tmp");
        plan.set_env([("HOME", SANDBOX_HOME)]);
    } else if let Some(path) = table.read.iter().chain(&table.write).next() {
        let cause = "with `sandbox = false` the server reaches every folder, so this would limit nothing. Remove one of the two";
        return Err(source.error(path.span(), cause));
    }

    for (name, path) in &table.env_files {
        plan.secret_files
            .insert(name.to_string(), path.to_path_buf());
    }
    for (name, value) in &table.env {
        set_variable(&mut plan, name, value.get_ref())
            .map_err(|cause| source.error(value.span(), cause))?;
    }
    Ok(plan)
}

fn set_variable(plan: &mut Plan, name: &str, written: &str) -> Result<(), String> {
    if plan.secret_files.contains_key(name) {
        return Err(format!("{name} is in `env_files` too. Keep one of the two"));
    }
    if !written.starts_with('/') && !written.starts_with("~/") {
        plan.env.insert(name.to_owned(), expand(written)?);
        return Ok(());
    }
    // Variables such as PATH hold several paths.
    let paths = written
        .split(':')
        .map(expand)
        .collect::<Result<Vec<_>, _>>()?;
    // /dev/null and TMPDIR are not checked, since everybody may write to them and they hold no settings.
    let checked = paths
        .iter()
        .filter(|path| path.starts_with('/') && *path != "/dev/null" && name != "TMPDIR");
    plan.settings.extend(checked.map(PathBuf::from));
    plan.env.insert(name.to_owned(), paths.join(":"));
    Ok(())
}

/// Expands a leading `~/`.
fn expand(text: &str) -> Result<String, String> {
    if text.contains('\0') {
        return Err("this holds NUL, which no program can be given".to_owned());
    }
    if !text.starts_with("~/") {
        return Ok(text.to_owned());
    }
    let path = expand_tilde(Path::new(text)).map_err(|error| error.to_string())?;
    Ok(path.to_string_lossy().into_owned())
}
