//! Keeps other servers and the agents' own actions from changing a server's code, which runs with its secrets.

use std::path::{Path, PathBuf};

use crate::actions::Registry;
use crate::actions::servers::Server;
use crate::exec::confinement::{Mounts, is_executable, show_installation};

const SCRIPT_ENDINGS: [&str; 11] = [
    "py", "pyz", "js", "mjs", "cjs", "ts", "sh", "rb", "pl", "php", "jar",
];

/// Checks that nobody else can change this server's code, and that it can't change another's.
pub fn check(name: &str, registry: &Registry) -> Result<(), String> {
    let Some(starting) = registry.server(name) else {
        return Ok(());
    };
    let mut writers: Vec<_> = registry
        .workspaces_in_use()
        .map(|(agent, folder)| (format!("agent {agent}"), folder.to_owned()))
        .collect();
    let own = written_by(starting);
    for other in registry.servers().filter(|other| other.name != name) {
        check_code_of(other, &own, registry)?;
        writers.extend(written_by(other));
    }
    check_code_of(starting, &writers, registry)
}

/// Lists the real paths that a server may change, each with the server as a message names it.
fn written_by(server: &Server) -> Vec<(String, PathBuf)> {
    let sandbox = server.launch.sandbox.iter();
    sandbox
        .flat_map(|sandbox| &sandbox.write)
        .filter_map(|path| Some((format!("server {}", server.name), path.canonicalize().ok()?)))
        .collect()
}

fn check_code_of(
    server: &Server,
    writers: &[(String, PathBuf)],
    registry: &Registry,
) -> Result<(), String> {
    if writers.is_empty() {
        return Ok(());
    }
    let mut code = Mounts::new(registry)?;
    let scripts = server.argument_files().filter(|file| is_script(file));
    for program in scripts.chain([server.program()]) {
        show_installation(&mut code, program, server.search_path());
    }
    for (writer, real) in writers {
        if let Some(part) = code.part_changed_through(real) {
            return Err(format!(
                "{writer} could change {}, which server {} runs with its secrets. Move one of them",
                part.display(),
                server.name
            ));
        }
    }
    Ok(())
}

/// Any other file among the arguments is taken for data, such as a database, which servers may share.
fn is_script(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default();
    SCRIPT_ENDINGS.iter().any(|known| ending == *known)
        || file.canonicalize().is_ok_and(|real| is_executable(&real))
}
