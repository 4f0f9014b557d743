//! Draws and handles the form that grants a bypass.

use std::collections::HashMap;

use airlock_proto::lenient;
use airlock_proto::passkey::Assertion;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    BYPASS_SECONDS, BypassChoice, BypassScope, BypassTerms, Command, Rejection, Reply, Review,
};
use airlock_proto::text::excerpt;
use askama::Template;
use axum::response::Html;
use serde::Deserialize;

use super::calls;
use super::draw::{self, plain};
use super::factor::Factor;
use super::logins::Call;
use super::refusal::Refusal;
use super::sections::Lines;
use crate::layout;

#[derive(Template)]
#[template(path = "grant.html")]
struct Form {
    choices: Vec<BypassChoice>,
    /// If this is set, the reviewer picks one of its offers in place of stating the terms.
    like: Option<Review>,
    max_seconds: u32,
    factor: Factor,
}

impl Form {
    fn has_choice(&self) -> bool {
        self.choices.iter().any(|choice| !choice.actions.is_empty())
    }
}

fn as_json(scope: &BypassScope) -> String {
    serde_json::to_string(scope).unwrap_or_default()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    like: Option<String>,
}

/// Draws the form, with what the gate suggests for more requests like this one.
pub async fn offer(Call(login, offer): Call<Offer>) -> Result<Html<String>, Refusal> {
    let Reply::BypassChoices(choices) = login.session.perform(Command::BypassChoices).await? else {
        return Err(Refusal::internal("the daemon sent no list of actions"));
    };
    let reviews = match offer.like {
        Some(id) => calls::open(&login, calls::parse_id(&id)?).await?,
        None => Vec::new(),
    };
    draw::html(&Form {
        choices,
        like: reviews
            .into_iter()
            .find(|review| !review.bypass_offers.is_empty()),
        max_seconds: *BYPASS_SECONDS.end(),
        factor: Factor::new(&calls::overview(&login).await?, "Grant", "bypass"),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubmittedForm {
    /// The offer that was picked. It takes the place of the next three fields.
    scope: Option<BypassScope>,
    like: Option<RequestId>,
    /// This is an agent and an action, with a space between them.
    #[serde(default)]
    chosen: String,
    #[serde(default)]
    args: String,
    seconds: u32,
    uses: u32,
    code: Option<String>,
    assertion: Option<Assertion>,
    /// The nonce stops a replay, since a grant has no binding and needs no code while the last one is fresh.
    nonce: u64,
}

/// Remembers, by its nonce, what became of each form that a login has sent.
#[derive(Default)]
pub struct SentForms(tokio::sync::Mutex<HashMap<u64, Fate>>);

enum Fate {
    Granted,
    Refused,
}

pub async fn grant(Call(login, form): Call<SubmittedForm>) -> Result<(), Refusal> {
    let mut sent = login.sent_forms.0.lock().await;
    match sent.get(&form.nonce) {
        Some(Fate::Granted) => return Err(Refusal::already_granted()),
        Some(Fate::Refused) => {
            let problem = "this form was already sent, and was refused then. Try again";
            return Err(Rejection::no_bypass(problem).into());
        }
        None => sent.insert(form.nonce, Fate::Refused),
    };
    let scope = match form.scope.or(form.like.map(BypassScope::Like)) {
        Some(scope) => scope,
        None => parse_scope(&form.chosen, &form.args)?,
    };
    let terms = BypassTerms {
        scope,
        seconds: form.seconds,
        uses: form.uses,
    };
    let code = form.code.filter(|code| !code.trim().is_empty());
    let command = Command::GrantBypass {
        terms,
        code,
        assertion: form.assertion,
    };
    login.session.perform(command).await?;
    sent.insert(form.nonce, Fate::Granted);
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
