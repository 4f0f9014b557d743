//! Draws and handles the form that grants a bypass.

use airlock_proto::lenient;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    BYPASS_SECONDS, BypassScope, BypassTerms, Command, Rejection, Reply, Review,
};
use airlock_proto::text::excerpt;
use askama::Template;
use axum::response::Html;
use serde::Deserialize;

use super::logins::Call;
use super::refusal::Refusal;
use super::{calls, draw};

#[derive(Default, Template)]
#[template(path = "grant.html")]
struct Form {
    /// This lists each agent with the actions that it holds.
    choices: Vec<(String, Vec<String>)>,
    /// This is an agent and an action, with a space between them.
    chosen: String,
    args: String,
    /// If this is set, the bypass covers this request's exact arguments and the three fields above are not used.
    exactly: Option<Review>,
    most_seconds: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    like: Option<String>,
}

/// Draws the form, filled in with what the gate suggests for more requests like this one.
pub async fn offer(Call(login, offer): Call<Offer>) -> Result<Html<String>, Refusal> {
    let Reply::BypassChoices(choices) = login.session.perform(Command::BypassChoices).await? else {
        return Err(Refusal::internal("the daemon sent no list of actions"));
    };
    let choices = choices
        .into_iter()
        .map(|choice| (choice.agent, choice.actions))
        .collect();
    let mut form = Form {
        choices,
        most_seconds: *BYPASS_SECONDS.end(),
        ..Form::default()
    };
    if let Some(id) = offer.like {
        let review = calls::review(&login, &id).await?;
        match review.bypass_offer {
            Some(BypassScope::Like(_)) => form.exactly = Some(review),
            Some(BypassScope::Stated {
                agent,
                action,
                args,
            }) => {
                form.chosen = format!("{agent} {action}");
                form.args = args
                    .iter()
                    .map(|(name, pattern)| format!("{name}={pattern}\n"))
                    .collect();
            }
            None => {}
        }
    }
    draw::html(&form).map(Html)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubmittedForm {
    like: Option<RequestId>,
    #[serde(default)]
    chosen: String,
    #[serde(default)]
    args: String,
    seconds: u32,
    uses: u32,
    code: String,
    /// The nonce stops a replay, since a grant has no binding and needs no code while the last one is fresh.
    nonce: u64,
}

pub async fn grant(Call(login, form): Call<SubmittedForm>) -> Result<(), Refusal> {
    let SubmittedForm {
        like,
        chosen,
        args,
        seconds,
        uses,
        code,
        nonce,
    } = form;
    if !login.use_nonce(nonce) {
        return Err(Rejection::no_bypass(
            "this form was already sent. Look at the bypasses in force",
        )
        .into());
    }
    let scope = match like {
        Some(id) => BypassScope::Like(id),
        None => parse_scope(&chosen, &args)?,
    };
    let code = Some(code).filter(|code| !code.trim().is_empty());
    let terms = BypassTerms {
        scope,
        seconds,
        uses,
    };
    login
        .session
        .perform(Command::GrantBypass { terms, code })
        .await?;
    Ok(())
}

fn parse_scope(chosen: &str, args: &str) -> Result<BypassScope, Rejection> {
    let (agent, action) = chosen
        .split_once(' ')
        .ok_or_else(|| Rejection::no_bypass("no action was chosen. Choose one"))?;
    let pair = |line: &str| match lenient::pair(line) {
        Ok((name, value)) => Ok((name, value.trim().to_owned())),
        Err(_) => Err(Rejection::no_bypass(format!(
            "{} has no `=`. Write each line like repo=acme/*",
            excerpt(line)
        ))),
    };
    let args = args
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(pair)
        .collect::<Result<_, _>>()?;
    Ok(BypassScope::Stated {
        agent: agent.to_owned(),
        action: action.to_owned(),
        args,
    })
}
