//! Implements `agent token`, which saves the token that a confined agent reads GitHub with.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use airlock_daemon::actions::Registry;
use airlock_daemon::exec::probe::{self, GhLogin};
use airlock_daemon::home::{self, Home};
use airlock_proto::text::safe;
use tokio_util::sync::CancellationToken;
use zeroize::Zeroizing;

use super::config::{choose_agent, load};
use super::{Result, config_edit, runtime, say};
use crate::confine::is_token_char;

const MAX_INPUT_BYTES: usize = 4096;
const PERMISSIONS: &str = "Contents, Issues, Pull requests, Actions and Commit statuses";
/// `gh auth login` makes tokens that start like this, and they can always write.
const LOGIN_PREFIX: &str = "gho_";
const CLASSIC_PREFIX: &str = "ghp_";

pub fn save(home: &Home, agent: Option<String>) -> Result {
    let registry = load(home)?.registry;
    let agent = choose_agent(&registry, agent)?;
    let is_typed = io::stdin().is_terminal();
    if is_typed {
        say(how_to_make(&registry, &agent))?;
    }
    let checked = read(is_typed).and_then(|token| Ok((check(&token, &registry)?, token)));
    let (caution, token) = checked.inspect_err(|_| {
        if !is_typed {
            let _ = writeln!(io::stderr(), "{}\n", how_to_make(&registry, &agent));
        }
    })?;

    let file = home.read_token(&agent);
    let draft = home::Draft::write(&file, format!("{}\n", *token).as_bytes(), 0o600)?;
    config_edit::edit(home, |document| {
        let path = file.to_string_lossy();
        config_edit::set(
            document,
            &["agents", &agent],
            "github_read_token_file",
            &*path,
        )
    })?;
    draft.commit()?;
    say(safe(&format!(
        "Saved agent {agent}'s token in {}. `confine` hands it over from its next start.",
        file.display()
    )))?;
    say(caution)?;
    config_edit::tell_daemon(home)
}

fn how_to_make(registry: &Registry, agent: &str) -> String {
    let host = &registry.config.github.host;
    format!(
        "Agent {agent} needs a token that can only read. To make one:\n\n  \
         1. Open https://{host}/settings/personal-access-tokens/new\n  \
         2. Choose the owner of the repositories, and select those that the agent may read.\n  \
         3. Give it read-only access to {PERMISSIONS}.\n  \
         4. Generate the token, and paste it into `airlock-trusted agent token`."
    )
}

fn read(is_typed: bool) -> Result<Zeroizing<String>> {
    let input = if is_typed {
        Zeroizing::new(rpassword::prompt_password("\nToken (not shown): ")?.into_bytes())
    } else {
        let mut input = Zeroizing::new(Vec::with_capacity(MAX_INPUT_BYTES + 1));
        io::stdin()
            .take(MAX_INPUT_BYTES as u64 + 1)
            .read_to_end(&mut input)?;
        input
    };
    let text = str::from_utf8(&input).map_err(
        |_| "the input is not UTF-8 text, so nothing was saved. Paste the token itself.",
    )?;
    let token = text.trim_start_matches('\u{feff}').trim();
    if token.is_empty() {
        return Err("no token was given, so nothing was saved. Give it on standard input.".into());
    }
    if input.len() > MAX_INPUT_BYTES || !token.chars().all(is_token_char) {
        return Err("the input holds more than a token, so nothing was saved. Give the token alone, with no name or quotes.".into());
    }
    Ok(Zeroizing::new(token.to_owned()))
}

/// Refuses a token that is known to write or not to work. Returns a sentence on what could not be checked.
fn check(token: &str, registry: &Registry) -> Result<String> {
    let refuse = |cause: &str| {
        Err(
            format!("{cause}, so nothing was saved. Make a fine-grained token that can only read.")
                .into(),
        )
    };
    let runtime = runtime()?;
    let stop = CancellationToken::new();
    if runtime.block_on(probe::is_own_token(token, registry, &stop)) {
        return refuse(
            "this is the daemon's own token, with which the agent would need no approval",
        );
    }
    let candidate = private_file(token, &registry.home.private())?;
    let answer = runtime.block_on(probe::check_token(candidate.path(), registry, &stop));
    let host = &registry.config.github.host;
    let only_reads = |scope: &&String| scope.starts_with("read:") || *scope == "user:email";
    if let Some(scope) = answer.scopes.iter().find(|scope| !only_reads(scope)) {
        return refuse(&format!(
            "this token can write, since it has the scope `{scope}`"
        ));
    }
    match answer.login {
        _ if token.starts_with(LOGIN_PREFIX) => {
            refuse("this token comes from a login such as `gh auth login`, and can write")
        }
        GhLogin::LoggedOut => refuse(&format!(
            "{host} does not accept this token, which may be cut off or expired"
        )),
        GhLogin::Works => Ok(format!(
            "{host} accepts it, but doesn't tell what it may do. Check that it has read-only access to \
             {PERMISSIONS}, and no more."
        )),
        _ if token.starts_with(CLASSIC_PREFIX) => refuse(&format!(
            "this is a classic token, which can write wherever it can read private code, and {host} could not be asked for its scopes"
        )),
        _ => Ok(format!(
            "Warning: {host} could not be asked about it. Check that it has read-only access to {PERMISSIONS}, \
             and no more."
        )),
    }
}

fn private_file(token: &str, folder: &Path) -> Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new_in(folder).map_err(home::at(folder))?;
    file.write_all(token.as_bytes()).map_err(home::at(folder))?;
    Ok(file)
}
