//! Implements `reviewer add`, `remove`, `passwd`, `totp`, `invite`, `list`, `keys`, `remove-key` and `reset`.

use airlock_daemon::admin;
use airlock_daemon::policy::Settings;
use airlock_daemon::server::{Running, Sockets};
use airlock_proto::passkey::PasskeyList;
use airlock_proto::reviewer::{Command, Reply, View};
use airlock_proto::text::{safe, safe_json};
use airlock_review::client::ClientError;
use serde_json::json;

use super::args::{AccountVerb, ReviewerVerb};
use super::login::{LoginOptions, NEW_PASSPHRASE_FLAG, new_passphrase};
use super::{Result, config, invitation, maintenance, say, totp};
use crate::doctor::team;

pub fn manage(login: &LoginOptions, verb: ReviewerVerb) -> Result {
    match verb {
        ReviewerVerb::LoggedIn(verb) => as_reviewer(login, verb),
        ReviewerVerb::Invite { name } => invite(login, name),
        ReviewerVerb::List => list(login),
        ReviewerVerb::Keys => print_keys(login),
        ReviewerVerb::Reset {
            name,
            new_passphrase_file,
            remove_factor,
        } => maintenance::reset(
            &login.home,
            &name,
            new_passphrase_file.as_deref(),
            remove_factor,
        ),
    }
}

fn invite(login: &LoginOptions, name: String) -> Result {
    if login.socket_override.is_none() && !login.daemon_is_up() {
        login.home.require_set_up()?;
        return Err(
            "no daemon is running, and an invitation needs one to serve the page. Start `airlock-trusted`, then run this again."
                .into(),
        );
    }
    let (mut client, _) = login.connect(View::Cli)?;
    let invitation = invitation::request(&mut client, name)?;
    if invitation.reviewer != client.reviewer {
        say(format!(
            "Send the address below to {} alone.",
            safe(&invitation.reviewer)
        ))?;
        if !client.overview()?.has_roles {
            say(format!("Once they have enrolled:\n{}", team::NO_ROLES))?;
        }
    }
    let mut advice = invitation::how_to_reach(&login.home);
    advice.extend(invitation::warning(&invitation).map(|warning| format!("\n{warning}")));
    if let Some(warning) = warn_of_no_role(login, &invitation.reviewer) {
        advice += &format!("\n{warning}");
    }
    invitation::show(&invitation, &advice)?;
    invitation::follow(&mut client, invitation)
}

fn list(login: &LoginOptions) -> Result {
    if login.socket_override.is_some() {
        return Err(
            "`reviewer list` reads the daemon's home. Run it as the daemon's own user, with --home for its home."
                .into(),
        );
    }
    login.home.require_set_up()?;
    let settings = config::load(&login.home)?;
    let site = settings.registry.config.passkey_site().ok();
    for account in admin::read_accounts(&login.home)? {
        let roles = match settings.policy.roles_of(&account.name).as_slice() {
            [] => "no role".to_owned(),
            roles => roles.join(", "),
        };
        let mut keys = account.passkeys.iter();
        let has_passkey = keys.any(|key| site.as_ref().is_some_and(|it| it.origin == key.origin));
        let logs_in = match (account.has_passphrase, has_passkey) {
            (true, true) => "has a passphrase and a passkey",
            (true, false) => "has a passphrase",
            (false, true) => "has a passkey",
            (false, false) => "can't log in, with no passphrase and no passkey that works",
        };
        say(safe(&format!("{} ({roles}) {logs_in}.", account.name)))?;
    }
    Ok(())
}

/// The daemon's settings, if this user can read them. They only add advice, so an error is no reason to stop.
fn readable_settings(login: &LoginOptions) -> Option<Settings> {
    if login.socket_override.is_some() {
        return None;
    }
    config::load(&login.home).ok()
}

fn warn_of_no_role(login: &LoginOptions, name: &str) -> Option<String> {
    let warning = readable_settings(login)?.warn_of_no_role(name.trim())?;
    Some(safe(&format!("Warning: {warning}")))
}

fn warn_of_roles_left(login: &LoginOptions, name: &str) -> Option<String> {
    let settings = readable_settings(login)?;
    let roles = settings.policy.roles_of(name.trim());
    (!roles.is_empty()).then(|| {
        format!(
            "{} is still a member of {}, so whoever gets that name next has the same rights.\n\
             Their votes on waiting requests no longer count, and a rule that needs them can't be met.\n\
             Take the name out of `members` in config.toml. If too few are left for a rule, add a member or relax the rule.\n\
             Then run `airlock-trusted reload`. A waiting request keeps its rules, so deny any that can't get its approvals.",
            safe(name),
            safe(&roles.join(", "))
        )
    })
}

/// The keys are public, so whoever can read the home needs no login.
fn print_keys(login: &LoginOptions) -> Result {
    let passkeys = if login.socket_override.is_some() {
        let (mut client, _) = login.connect(View::Cli)?;
        let Reply::Passkeys(listed) = client.call(Command::AllPasskeys)? else {
            return Err(ClientError::Garbled.into());
        };
        listed.into_iter().map(|one| one.passkey).collect()
    } else {
        login.home.require_set_up()?;
        admin::read_passkeys(&login.home)?
    };
    say(safe_json(&json!(PasskeyList { passkeys })))
}

fn as_reviewer(login: &LoginOptions, verb: AccountVerb) -> Result {
    // These commands must also work right after `init`, so a daemon is started for them if none is running.
    let has_daemon = login.socket_override.is_some() || login.daemon_is_up();
    let _daemon = if has_daemon {
        None
    } else {
        Some(Running::start(&login.home, Sockets::ReviewersOnly)?)
    };
    let (mut client, _) = login.connect(View::Cli)?;
    let (command, confirmation) = match verb {
        AccountVerb::Add {
            name,
            new_passphrase_file,
        } => {
            let file = new_passphrase_file.as_deref();
            let passphrase = new_passphrase(file, NEW_PASSPHRASE_FLAG, &safe(&name))?;
            let mut confirmation = format!(
                "Added {}. From now on, commands need --reviewer NAME.",
                safe(&name)
            );
            if !client.overview()?.has_roles {
                confirmation += &format!("\n{}", team::NO_ROLES);
            }
            if let Some(warning) = warn_of_no_role(login, &name) {
                confirmation += &format!("\n{warning}");
            }
            (Command::AddReviewer { name, passphrase }, confirmation)
        }
        AccountVerb::Remove { name } => {
            let mut confirmation = format!("Removed {}.", safe(&name));
            if let Some(warning) = warn_of_roles_left(login, &name) {
                confirmation += &format!("\n{warning}");
            }
            (Command::RemoveReviewer { name }, confirmation)
        }
        AccountVerb::RemoveKey { fingerprint, code } => {
            totp::call_with_code(&mut client, code, |code| Command::RemovePasskey {
                fingerprint: fingerprint.clone(),
                code,
                assertion: None,
            })?;
            return say(
                "The passkey was removed, and the logins that were made with it have ended.",
            );
        }
        AccountVerb::Passwd {
            new_passphrase_file,
        } => {
            let file = new_passphrase_file.as_deref();
            let passphrase = new_passphrase(file, NEW_PASSPHRASE_FLAG, &client.reviewer)?;
            (
                Command::ChangePassphrase { passphrase },
                "The passphrase was changed.".to_owned(),
            )
        }
        AccountVerb::Totp {
            code,
            remove: false,
        } => return totp::enrol(&mut client, code),
        AccountVerb::Totp { code, remove: true } => return totp::remove(&mut client, code),
    };
    client.call(command)?;
    say(confirmation)
}
