//! `reviewer add`, `remove`, `passwd` and `totp`.

use airlock_proto::text::safe;

use super::args::ReviewerVerb;
use super::login::{Login, new_passphrase};
use super::{Result, factor, say};
use crate::daemon::{Doors, Running};
use crate::review::api::{Command, View};

pub fn manage(login: &Login, verb: ReviewerVerb) -> Result {
    // These are wanted right after `init` too, before anything serves.
    let _daemon = if login.daemon_is_up() { None } else { Some(Running::start(&login.home, Doors::ReviewersOnly)?) };
    let (mut client, _) = login.connect(View::Cli)?;
    let (command, done) = match verb {
        ReviewerVerb::Add { name, new_passphrase_file } => {
            let passphrase = new_passphrase(new_passphrase_file.as_deref(), &safe(&name))?;
            let done = format!("Added {}. From now on, commands need --reviewer NAME.", safe(&name));
            (Command::AddReviewer { name, passphrase }, done)
        }
        ReviewerVerb::Remove { name } => {
            let done = format!("Removed {}.", safe(&name));
            (Command::RemoveReviewer { name }, done)
        }
        ReviewerVerb::Passwd { new_passphrase_file } => {
            let passphrase = new_passphrase(new_passphrase_file.as_deref(), &client.reviewer)?;
            (Command::ChangePassphrase { passphrase }, "The passphrase was changed.".to_owned())
        }
        ReviewerVerb::Totp { code, remove: false } => return factor::enrol(&mut client, code),
        ReviewerVerb::Totp { code, remove: true } => return factor::remove(&mut client, code),
    };
    client.call(command)?;
    say(done)
}
