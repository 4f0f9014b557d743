//! Implements `notify test`.

use airlock_daemon::actions::Notification;
use airlock_daemon::exec::notify;
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_proto::text::safe;
use tokio_util::sync::CancellationToken;

use super::{Result, runtime, say};

/// Runs every notification command in the configuration file, whatever events its `on` lists.
pub fn test(home: &Home) -> Result {
    home.require_set_up()?;
    let registry = Settings::load(home)?.registry;
    if registry.config.notify.is_empty() {
        return Err(format!(
            "{} has no [[notify]] table. Add one with a `command`.",
            home.config().display()
        )
        .into());
    }
    let runtime = runtime()?;
    let mut failures = 0;
    for (command, number) in registry.config.notify.iter().zip(1..) {
        let sent = runtime.block_on(notify::send(
            &Notification::test(command, &registry),
            &CancellationToken::new(),
        ));
        if sent.is_err() {
            failures += 1;
        }
        say(safe(&match sent {
            Ok(()) => format!(
                "Notification command {number} succeeded: {}",
                command.command.executable.display()
            ),
            Err(failure) => format!("Notification command {number} failed: {failure}"),
        }))?;
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!(
            "{failures} failed. The commands are in {}.",
            home.config().display()
        )
        .into()),
    }
}
