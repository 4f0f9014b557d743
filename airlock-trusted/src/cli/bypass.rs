//! Implements `bypass grant`, `list` and `revoke`.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Bypass, BypassScope, BypassTerms, Command, Reply, View};
use airlock_proto::table::table;
use airlock_proto::text::{safe, safe_json};
use airlock_review::client::{Client, ClientError};
use jiff::Timestamp;
use serde_json::json;

use super::args::{BypassVerb, Grant};
use super::login::LoginOptions;
use super::totp::call_with_code;
use super::{Result, say};

pub fn manage(login: &LoginOptions, verb: BypassVerb) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    match verb {
        BypassVerb::Grant(terms) => grant(&mut client, terms),
        BypassVerb::List { json } => match client.overview()?.bypasses.as_slice() {
            bypasses if json => say(safe_json(&json!(bypasses))),
            [] => say("No bypass is in force."),
            bypasses => say(table(
                ["ID", "LEFT", "BY", "AGENT", "ACTION", "COVERS"],
                bypasses.iter().map(row),
            )),
        },
        BypassVerb::Revoke { id } => {
            client.call(Command::RevokeBypass { id: id.clone() })?;
            say(format!("Revoked {}.", safe(id.trim())))
        }
    }
}

fn grant(
    client: &mut Client,
    Grant {
        like,
        agent,
        action,
        arg,
        seconds,
        uses,
        code,
    }: Grant,
) -> Result {
    let scope = match like {
        Some(id) => {
            warn_if_too_narrow(client, id)?;
            BypassScope::Like(id)
        }
        None => BypassScope::Stated {
            agent: agent.unwrap_or_default(),
            action: action.unwrap_or_default(),
            args: arg,
        },
    };
    let terms = BypassTerms {
        scope,
        seconds,
        uses,
    };
    let Reply::Granted(bypass) = call_with_code(client, code, |code| Command::GrantBypass {
        terms: terms.clone(),
        code,
        assertion: None,
    })?
    else {
        return Err(ClientError::Garbled.into());
    };
    say(format!("Granted {}", bypass.describe(Timestamp::now())))?;
    if let Some(id) = like {
        say(format!("{id} itself still waits for your decision."))?;
    }
    say(format!(
        "To end it early: airlock-trusted bypass revoke {}",
        bypass.id
    ))
}

/// Warns if a bypass for these exact arguments would rarely apply. The daemon suggests other terms only in that
/// case.
fn warn_if_too_narrow(client: &mut Client, id: RequestId) -> Result {
    if let Some(BypassScope::Stated {
        agent,
        action,
        args,
    }) = client.review(Command::Open { id })?.bypass_offer
    {
        let args: String = args
            .iter()
            .map(|(name, pattern)| {
                let pattern = shlex::try_quote(pattern).unwrap_or_default();
                format!(" --arg {name}={pattern}")
            })
            .collect();
        eprintln!(
            "--like is of little use here: for ten minutes after this runs, an identical request always goes to a person.\n\
             To cover similar ones: {}",
            safe(&format!("--agent {agent} --action {action}{args}"))
        );
    }
    Ok(())
}

fn row(bypass: &Bypass) -> [String; 6] {
    let Bypass {
        id,
        reviewer,
        agent,
        action,
        ..
    } = bypass.clone();
    [
        id,
        bypass.left(Timestamp::now()),
        reviewer,
        agent,
        action,
        bypass.covers(),
    ]
}

/// Prints the bypasses in force above a listing. With `json` they go to standard error, so that the output stays
/// valid.
pub fn print_active(bypasses: &[Bypass], json: bool) -> Result {
    for bypass in bypasses {
        let line = format!("Bypass {}", bypass.describe(Timestamp::now()));
        if json {
            eprintln!("{line}")
        } else {
            say(line)?
        }
    }
    Ok(())
}
