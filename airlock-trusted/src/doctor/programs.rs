//! Runs `gh` and the sandbox as an approved request would, and looks for the desktop's programs.

use airlock_daemon::actions::{Action, Registry};
use airlock_daemon::exec::probe::{self, GhLogin};
use airlock_daemon::home::{self, Others};
use airlock_daemon::server::login_notice;
use airlock_proto::checkup::Checkup;
use tokio_util::sync::CancellationToken;

use super::namespaces;

pub async fn github(registry: &Registry, checkup: &mut Checkup) {
    let agents = &registry.config.agents;
    let stop = CancellationToken::new();
    if agents
        .keys()
        .flat_map(|agent| registry.held_by(agent))
        .any(|action| action.name.starts_with("github."))
    {
        let check = probe::check_login(registry, &stop).await;
        let notice = login_notice(check.login, registry);
        let success = format!(
            "{} accepts it, in the environment that actions get.",
            registry.config.github.host
        );
        checkup.check(
            "gh login",
            &success,
            notice.map(|notice| notice.to_string()),
        );
        if check.login == GhLogin::Works {
            scopes(&check.scopes, &registry.config.github.host, checkup);
        }
    }
}

pub async fn read_tokens(registry: &Registry, checkup: &mut Checkup) {
    let stop = CancellationToken::new();
    let mut problems = Vec::new();
    let mut tried = false;
    for (name, agent) in &registry.config.agents {
        let Some(file) = &agent.github_read_token_file else {
            continue;
        };
        // The check of the files reports a token file that can't be read.
        let Ok(token) = home::read_trusted(file.get_ref(), Others::KeepOut) else {
            continue;
        };
        tried = true;
        let shown = file.get_ref().display();
        if token.trim().is_empty() {
            problems.push(format!(
                "{shown} is empty. Put a token that can only read in it."
            ));
        } else if probe::is_own_token(token.trim(), registry, &stop).await {
            problems.push(format!(
                "{shown} gives agent {name} the daemon's own token. Make another token, which can only read."
            ));
        }
    }
    if tried {
        checkup.check(
            "read token",
            "It is not the daemon's own. What it may do was not tried.",
            problems,
        );
    }
}

fn scopes(held: &[String], host: &str, checkup: &mut Checkup) {
    const CHECK: &str = "gh scopes";
    if held.is_empty() {
        let unknown = "The token has none to read, as with a fine-grained one. Its permissions were not tried.";
        return checkup.check(CHECK, unknown, None);
    }
    let has = |scope: &str| held.iter().any(|held| held == scope);
    let without_repo = if has("public_repo") {
        "every action on a private repository"
    } else {
        "every action"
    };
    let without_workflow =
        "a push, a merge or a release that adds or changes a file in .github/workflows";
    let needed = [("repo", without_repo), ("workflow", without_workflow)];
    let warnings = needed.into_iter().filter(|(scope, _)| !has(scope)).map(|(scope, what)| {
        format!(
            "The token lacks `{scope}`, so {what} will fail. Add it with `gh auth refresh --hostname {host} --scopes \
             {scope}`, or in the token's settings on GitHub."
        )
    });
    checkup.warn(CHECK, warnings);
    checkup.check(CHECK, "The token has `repo` and `workflow`.", None);
}

pub async fn sandbox(registry: &Registry, checkup: &mut Checkup) {
    let bwrap = &*registry.config.sandbox.bwrap;
    let is_sandboxed = |action: &Action| {
        action
            .trusted_paths(registry)
            .executables
            .iter()
            .any(|program| program == bwrap)
    };
    let runs_commands = |agent: &str| {
        registry.folder_access(agent).is_some() && registry.held_by(agent).any(is_sandboxed)
    };
    let mut problems = Vec::new();
    let mut tried = false;
    for agent in registry
        .config
        .agents
        .keys()
        .filter(|agent| runs_commands(agent))
    {
        tried = true;
        if let Err(problem) = probe::try_sandbox(registry.place(agent).sandbox()).await {
            problems.push(problem);
        }
    }
    let mut has_failed = !problems.is_empty();
    if !tried {
        // Nothing in the configuration depends on it, but `confine` needs most of what it needs.
        let error = probe::try_sandbox(registry.bare_sandbox()).await.err();
        has_failed = error.is_some();
        checkup.warn(
            "sandbox",
            error.map(|cause| {
                format!("No action needs it, but `confine` may fail in the same way. {cause}")
            }),
        );
    }
    checkup.check("sandbox", "A command ran in it.", problems);
    // A program that another user could have replaced is not run again.
    if has_failed && home::check_program_not_shared(bwrap).is_ok() {
        checkup.warn("sandbox", namespaces::steps(bwrap));
    }
}

pub fn desktop(registry: &Registry, checkup: &mut Checkup) {
    let programs: Vec<_> = registry
        .config
        .agents
        .keys()
        .flat_map(|agent| registry.desktop_programs(agent))
        .collect();
    if programs.is_empty() {
        return;
    }
    let no_display = "No display is set here. Start the daemon in your desktop session, or set DISPLAY under [desktop.env].";
    if registry.config.desktop.display().is_none() {
        checkup.warn("desktop", [no_display.to_owned()]);
    }
    let missing = programs.iter().filter(|program| !program.is_file()).map(|program| {
        format!(
            "{} is not there. Install it, or give its path under [desktop.programs] or [desktop.apps].",
            program.display()
        )
    });
    checkup.check("desktop", "Its programs are there.", missing);
}
