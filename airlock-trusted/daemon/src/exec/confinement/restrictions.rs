//! Blocks the escapes that sharing the owner's terminal and network would otherwise allow.

use std::io;

use landlock::{Ruleset, RulesetAttr, RulesetStatus, Scope};
use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::Eq;
use seccompiler::{BackendError, BpfProgram, SeccompCondition, SeccompRule};

use crate::exec::local::sandbox::filter::{X32, encode, refusing};

/// These ioctls type into a terminal, paste into a console, and swap a terminal's driver.
const TERMINAL_IOCTLS: [u64; 3] = [
    libc::TIOCSTI as _,
    libc::TIOCLINUX as _,
    libc::TIOCSETD as _,
];
/// These are refused because the harness inherits the session's keyring.
const KEYRING_CALLS: [i64; 3] = [libc::SYS_add_key, libc::SYS_request_key, libc::SYS_keyctl];
const X32_IOCTL: i64 = 514;
/// Each is a socket's name as `/proc/net/unix` lists it, and what listens there.
const DESKTOP_SOCKETS: [(&str, &str); 2] = [
    (" @/tmp/.X11-unix/", "an X server"),
    (" @/tmp/dbus-", "a session bus"),
];

pub fn filter() -> io::Result<Vec<u8>> {
    Ok(encode(&compile().map_err(io::Error::other)?))
}

fn compile() -> Result<BpfProgram, BackendError> {
    // The kernel reads only the lower half of a request.
    let rule_for = |request| SeccompRule::new(vec![SeccompCondition::new(1, Dword, Eq, request)?]);
    let requests: Vec<_> = TERMINAL_IOCTLS
        .into_iter()
        .map(rule_for)
        .collect::<Result<_, _>>()?;
    let ioctls = [libc::SYS_ioctl, X32 | libc::SYS_ioctl, X32 | X32_IOCTL]
        .map(|call| (call, requests.clone()));
    let keyring = KEYRING_CALLS
        .into_iter()
        .flat_map(|call| [(call, Vec::new()), (X32 | call, Vec::new())]);
    refusing(keyring.chain(ioctls).collect())
}

/// Stops this thread and its children from reaching abstract sockets or signalling processes outside.
pub fn close_abstract_sockets() -> Result<(), String> {
    let scoped = Ruleset::default().scope(Scope::AbstractUnixSocket | Scope::Signal);
    let status = scoped
        .and_then(|ruleset| ruleset.create()?.restrict_self())
        .map_err(|error| format!("Landlock could not be set up: {error}"))?;
    if status.ruleset == RulesetStatus::FullyEnforced {
        return Ok(());
    }
    let sockets =
        std::fs::read("/proc/net/unix").map_err(|error| format!("/proc/net/unix: {error}"))?;
    match DESKTOP_SOCKETS
        .iter()
        .find(|(name, _)| String::from_utf8_lossy(&sockets).contains(name))
    {
        Some((_, what)) => Err(format!(
            "{what} listens on an abstract socket, and this kernel can't keep the agent from it. Use Linux 6.12 or \
             later with Landlock on, or run the agent in a container"
        )),
        None => Ok(()),
    }
}
