//! Implements `reviewer add`, `remove`, `passwd`, `totp` and `reset`.

use airlock_daemon::server::{Running, Sockets};
use airlock_proto::reviewer::{Command, View};
use airlock_proto::text::safe;

use super::args::{AccountVerb, ReviewerVerb};
use super::login::{LoginOptions, new_passphrase};
use super::{Result, maintenance, say, totp};

pub fn manage(login: &LoginOptions, verb: ReviewerVerb) -> Result {
    match verb {
        ReviewerVerb::LoggedIn(verb) => as_reviewer(login, verb),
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
            let passphrase = new_passphrase(new_passphrase_file.as_deref(), &safe(&name))?;
            let confirmation = format!(
                "Added {}. From now on, commands need --reviewer NAME.",
                safe(&name)
            );
            (Command::AddReviewer { name, passphrase }, confirmation)
        }
        AccountVerb::Remove { name } => {
            let confirmation = format!("Removed {}.", safe(&name));
            (Command::RemoveReviewer { name }, confirmation)
        }
        AccountVerb::Passwd {
            new_passphrase_file,
        } => {
            let passphrase = new_passphrase(new_passphrase_file.as_deref(), &client.reviewer)?;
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
