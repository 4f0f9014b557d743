//! Runs one of the owner's notification commands. What it prints is dropped, since it may repeat a secret.

use tokio_util::sync::CancellationToken;

use super::child::{self, End};
use crate::actions::Notification;

/// Runs the command. An error says what happened and what to do, and names the program but not its arguments.
pub async fn send(notification: &Notification, stop: &CancellationToken) -> Result<(), String> {
    let plan = notification.plan();
    let problem = match child::run(plan, 0, stop).await.end {
        End::Exited(Some(0)) => return Ok(()),
        End::Exited(Some(code)) => format!("exited with {code}. Run it by hand to see why"),
        End::TimedOut => format!(
            "did not finish in {} s. Check its receiver",
            plan.command.timeout_seconds
        ),
        End::Missing => "is not there. Install it, or correct its path".to_owned(),
        End::NotStarted => {
            "can't be started. Check that it is executable and that no other user can write to it"
                .to_owned()
        }
        End::Exited(None) | End::Stopped | End::Lost => {
            "was cut off. Run it by hand to see why".to_owned()
        }
    };
    Err(format!("{} {problem}.", plan.command.executable.display()))
}
