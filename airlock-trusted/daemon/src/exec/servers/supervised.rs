//! The supervisor's half of starting a server, in its sandbox or without one.

use std::io;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use serde::{Deserialize, Serialize};

use crate::exec::confinement::{Layout, NAMESPACES, restrictions};
use crate::exec::local::sandbox::flags::Flags;
use crate::exec::supervisor::Environment;
use crate::model::{CommandSpec, SANDBOX_HOME};
use crate::os;

/// How much the home and the temporary folder may each hold. Both are in memory.
const SCRATCH_BYTES: &str = "1073741824";

#[derive(Serialize, Deserialize)]
pub struct ServerJob {
    /// The descriptor that the supervisor was passed for the server's standard input.
    pub input: RawFd,
    /// Where bubblewrap is, and what it shows.
    pub sandbox: Option<(PathBuf, Layout)>,
}

impl ServerJob {
    /// The server gets the supervisor's standard output and error.
    pub fn start(self, server: CommandSpec, env: &Environment) -> io::Result<Child> {
        let input = os::take_passed(self.input)?;
        let mut command = match &self.sandbox {
            Some((bwrap, layout)) => in_sandbox(bwrap, layout, &server, env)?,
            None => {
                let mut command = Command::new(&server.executable);
                command
                    .env_clear()
                    .envs(env.iter().map(|(name, value)| (name, value.as_str())));
                command
            }
        };
        os::die_with_this_thread(&mut command)
            .args(server.argv)
            .current_dir(server.cwd)
            .stdin(input)
            .spawn()
    }
}

fn in_sandbox(
    bwrap: &Path,
    layout: &Layout,
    server: &CommandSpec,
    env: &Environment,
) -> io::Result<Command> {
    let mut flags = Flags::default();
    flags.add(NAMESPACES);
    layout.add_to_flags(&mut flags, |flags| {
        for folder in ["/tmp", SANDBOX_HOME] {
            flags.add(["--size", SCRATCH_BYTES, "--tmpfs", folder]);
        }
    })?;
    flags.add(["--remount-ro", "/"]);
    flags.add([Path::new("--chdir"), &server.cwd]);
    for (name, value) in env {
        // NUL would end the value, and make the rest of it a flag.
        if value.contains('\0') {
            return Err(io::Error::other(format!("the value of {name} holds NUL")));
        }
        flags.add(["--setenv", name, value]);
    }
    flags.add_descriptor("--seccomp", os::file_in_memory(&restrictions::filter()?)?);
    flags.keep_off_command_line()?;
    restrictions::close_abstract_sockets().map_err(io::Error::other)?;

    let mut command = Command::new(bwrap);
    command
        .env_clear()
        .args(flags.args)
        .arg("--")
        .arg(&server.executable);
    os::pass_descriptors(&mut command, flags.descriptors);
    Ok(command)
}
