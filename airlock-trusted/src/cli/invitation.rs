//! Shows an invitation to enrol a passkey, and says what came of it.

use std::io::{IsTerminal, stdout};

use airlock_daemon::home::Home;
use airlock_proto::reviewer::{Command, INVITATION_LASTS, Invitation, Reply};
use airlock_proto::text::safe;
use airlock_review::client::{Client, ClientError};
use airlock_review::qr;
use crossterm::terminal;

use super::{Result, config, say};

pub fn request(client: &mut Client, name: String) -> Result<Invitation> {
    match client.call(Command::Invite { name })? {
        Reply::Invitation(invitation) => Ok(invitation),
        _ => Err(ClientError::Garbled.into()),
    }
}

/// Says what another device needs in order to reach the page.
pub fn how_to_reach(home: &Home) -> String {
    // The daemon goes by the last configuration that was valid, so an error in the file is no reason to stop.
    let settings = config::load(home).ok();
    let Some(web) = settings
        .as_ref()
        .and_then(|all| all.registry.config.web.as_ref())
    else {
        return String::new();
    };
    let port = web.port();
    if let Some(other) = web.other_local_port() {
        return format!(
            "Warning: the address has port {other}, but the page listens on port {port}.\n\
             That is right only behind a tunnel from the one to the other.\n\
             Otherwise run `airlock-trusted web enable --port {other}`."
        );
    }
    if web.is_local() {
        return format!(
            "Only a browser on this machine can open this address, and a phone can't.\n\
             For a phone, put https in front of it, as `tailscale serve --bg {port}` does,\n\
             and run `airlock-trusted web enable --origin URL` with that https address."
        );
    }
    format!(
        "Airlock listens only on localhost:{port}, so a proxy must pass this address on.\n\
         With Tailscale, run `tailscale serve --bg {port}` and connect the phone to it."
    )
}

/// Warns that someone else may hold the account that the passkey will join.
pub fn warning(invitation: &Invitation) -> Option<String> {
    let name = safe(&invitation.reviewer);
    let origin = match &invitation.joins.as_ref()?.added_by {
        Some(adder) => format!(" It was added by {}.", safe(adder)),
        None => String::new(),
    };
    Some(format!(
        "Warning: the account {name} already exists, and has a passphrase.{origin}\n\
         Whoever knows that passphrase can act as {name}. Unless you know it is theirs,\n\
         first run `airlock-trusted reviewer remove {name}`, then invite them again."
    ))
}

/// The advice comes last, where the code can't push it off the screen.
pub fn show(invitation: &Invitation, advice: &str) -> Result {
    say(format!(
        "This address enrols a passkey for {} and logs in with it.\nIt works once, for {} minutes, and for anyone who has it.",
        safe(&invitation.reviewer),
        INVITATION_LASTS.as_secs() / 60
    ))?;
    say(picture(&invitation.address, advice.lines().count())?)?;
    say(format!("{}\n{advice}", safe(&invitation.address)))
}

/// On a terminal this waits for the enrolment, so that the fingerprint can be compared with the page's.
pub fn follow(client: &mut Client, invitation: Invitation) -> Result {
    if !stdout().is_terminal() {
        return Ok(());
    }
    say("Waiting for the passkey…")?;
    let secret = invitation.secret;
    let Reply::Enrolled(passkey) = client.call(Command::AwaitInvitation { secret })? else {
        return Err(ClientError::Garbled.into());
    };
    say(format!(
        "{} has a new passkey. The page shows the same fingerprint:\n{}",
        safe(&passkey.reviewer),
        passkey.fingerprint()
    ))
}

fn picture(address: &str, lines_of_advice: usize) -> Result<String> {
    if !stdout().is_terminal() {
        let rows = qr::rows(address, usize::MAX, usize::MAX);
        return Ok(rows.unwrap_or_default().join("\n"));
    }
    let (columns, lines) = terminal::size()?;
    let columns = usize::from(columns).max(1);
    // The address, the advice, the line that says what is awaited and the cursor come below the code.
    let lines_below = address.len().div_ceil(columns) + lines_of_advice + 2;
    let free_lines = usize::from(lines).saturating_sub(lines_below);
    Ok(match qr::rows(address, columns, free_lines) {
        Some(rows) => qr::in_white_on_black(&rows),
        None => "This window is too small for the QR code. Use the address, or run this again in a larger one."
            .to_owned(),
    })
}
