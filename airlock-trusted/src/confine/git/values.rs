//! Judges the git settings whose values can be harmless or hold a login: commands, aliases and addresses.

use airlock_daemon::config::Host;
use airlock_proto::shims::ssh_starts;

use crate::confine::secrets::may_hold_secret;

/// Returns a command's program, if its arguments have no room for a secret. Those of `git-lfs` never do.
pub fn harmless_program(command: &str) -> Option<String> {
    let words = shlex::split(command)?;
    let Some((program, arguments)) = words.split_first() else {
        return Some(String::new());
    };
    let is_bare_option = |word: &String| {
        word.starts_with("--") && !word.contains('=')
            || word.starts_with('-')
                && word.chars().skip(1).all(|c| c.is_ascii_alphabetic())
                && word.len() <= 6
    };
    let is_placeholder = |word: &String| word.starts_with('%') && word.len() == 2;
    let is_harmless = !program.contains('=')
        && (program.ends_with("git-lfs") && !may_hold_secret(&arguments.join(" "))
            || arguments
                .iter()
                .all(|word| is_bare_option(word) || is_placeholder(word)));
    is_harmless.then(|| program.clone())
}

/// An alias that runs a shell or changes a setting could hold anything.
pub fn is_harmless_alias(value: &str) -> bool {
    !value.trim_start().starts_with(['!', '-']) && !may_hold_secret(value)
}

/// Returns the address that a rewrite leads to inside. It loses its login, and the provider is reached over HTTPS,
/// since there is no SSH key.
pub fn address_inside(address: &str, host: &Host) -> Option<String> {
    let over_ssh = ssh_starts(&host.to_string());
    let cleaned = if let Some(path) = over_ssh.iter().find_map(|form| address.strip_prefix(form)) {
        format!("{}://{host}/{path}", host.scheme())
    } else if let Some((scheme @ ("http" | "https"), rest)) = address.split_once("://") {
        let without_login = rest.rsplit('@').next().unwrap_or(rest);
        format!("{scheme}://{without_login}")
    } else {
        address.to_owned()
    };
    (!may_hold_secret(&cleaned)).then_some(cleaned)
}
