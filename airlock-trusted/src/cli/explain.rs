//! Implements `explain`, which shows how a request would be decided and runs nothing.

use airlock_daemon::actions::Preparation;
use airlock_daemon::config::Effect;
use airlock_daemon::home::Home;
use airlock_daemon::model::Prepared;
use airlock_daemon::policy::Admitted;
use airlock_proto::lenient;
use airlock_proto::text::{safe, safe_json};
use airlock_review::layout;
use serde_json::json;

use super::config::{choose_agent, load};
use super::show::plain_text;
use super::{Result, say};

pub fn explain(
    home: &Home,
    agent: Option<String>,
    action: &str,
    pairs: Vec<(String, String)>,
    json: bool,
) -> Result {
    let settings = load(home)?;
    let registry = &settings.registry;
    let agent = choose_agent(registry, agent)?;
    let mut sent = lenient::arguments(pairs);
    sent.entry("reason").or_insert("explain".into());
    let Admitted {
        action,
        arguments,
        description,
        ruling,
        ..
    } = settings.admit(&agent, action, &sent).map_err(|refusal| {
        format!(
            "agent {agent} would be refused with {}: {refusal}",
            refusal.code
        )
    })?;
    let plan = action.plan(&arguments, &Prepared::Nothing, &registry.place(&agent))?;
    let near_misses = match ruling.effect {
        Effect::Review => settings.policy.near_misses(&agent, action, &arguments),
        Effect::Allow | Effect::Deny => Vec::new(),
    };
    let tally = settings
        .policy
        .tally_of_new(action, &arguments, &ruling.requirements)
        .filter(|_| ruling.effect == Effect::Review);
    if json {
        return say(safe_json(&json!({
            "agent": agent, "action": action.name, "arguments": arguments, "summary": description.summary,
            "effect": ruling.effect, "rule": ruling.rule, "only": ruling.only, "as_action": ruling.as_action,
            "requirements": ruling.requirements, "approvals": tally,
            "near_misses": near_misses, "plan": plan.command(),
            "plan_digest": plan.credentialed().map(|_| plan.digest()),
        })));
    }
    let command = plan.command().map(Into::into);
    let preview = layout::Preview {
        content: &action.content(&arguments, plan.command()),
        summary: &description.summary,
        link: description.link.as_deref(),
        warnings: &description.warnings,
        plan: command.as_ref(),
        conditions: &plan.conditions(),
        arguments: &arguments,
    };
    let mut text = plain_text().sections(&layout::preview(&preview));
    if let Some(Preparation::WhoseAccount(owner)) =
        action.preparation(&arguments, &registry.place(&agent), false)?
    {
        text += &format!("\nIf gh is logged in as {owner}, the call goes to user/repos instead.\n");
    }
    if let Err(error) = plan.check_files() {
        text += &format!(
            "\nIt could not run as things stand: {}\n",
            safe(&error.to_string())
        );
    }
    for miss in near_misses {
        text += &format!("\nNote: {}\n", safe(&miss));
    }
    let outcome = match ruling.effect {
        Effect::Allow => "It would run without asking",
        Effect::Review => "A reviewer would be asked",
        Effect::Deny => "It would be denied",
    };
    let mut decider = ruling
        .rule
        .unwrap_or_else(|| "default, since no rule matches".to_owned());
    if ruling.only {
        decider += ", which has `only = true`";
    }
    if let Some(older) = ruling.as_action {
        decider += &format!(", since this has the effect of {older}");
    }
    let needs = tally.as_ref().map(layout::what_it_would_need);
    let needs = needs.unwrap_or_default();
    say(format!(
        "{text}\nFor agent {agent}: {}, by {decider}. {outcome}.\n{needs}",
        ruling.effect
    ))
}
