//! Says who has approved a request and who still can, and what this login may do about it.

use airlock_proto::request::State;
use airlock_proto::reviewer::{Phase, RestrictionKind, Summary, Tally};
use airlock_proto::text::safe;

use super::rows::{Row, Tone, count, row};

pub(super) fn rows(request: &Summary) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(text) = votes_in_full(request) {
        rows.push(row("Approvals", text, Tone::Plain));
    }
    if let Some((text, tone)) = restriction_kind(request).map(restriction) {
        rows.push(row("Note", text, tone));
    }
    rows
}

/// Says who has approved and who still can, unless this login's approval is all that is needed.
pub fn votes_in_full(request: &Summary) -> Option<String> {
    let is_of_interest = special_tally(request).is_some() || !request.may_approve();
    let tally = request.approvals.as_ref().filter(|_| is_of_interest)?;
    let mut text = progress(tally);
    if request.phase == Phase::Attention {
        text = format!("For a retry, {text}");
    }
    Some(safe(&format!(
        "{text}. {}{}",
        who_can(tally),
        conditions(tally)
    )))
}

/// Says in one short sentence why this login can't approve or retry a request.
pub fn restriction_in_brief(request: &Summary) -> Option<&'static str> {
    let (text, _) = restriction(restriction_kind(request)?);
    Some(text)
}

/// The daemon's own sentence names the request, so the steps of a batch could not share it.
fn restriction(kind: RestrictionKind) -> (&'static str, Tone) {
    match kind {
        RestrictionKind::AlreadyApproved => ("You have approved this.", Tone::Plain),
        RestrictionKind::OutsideRoles => (
            "No role of yours covers this, so others decide it.",
            Tone::Warning,
        ),
        RestrictionKind::NeedsOtherRole => (
            "You may deny this, but your approval would not count.",
            Tone::Warning,
        ),
        RestrictionKind::NeedsPasskey => (
            "Approve this on the page, with your passkey.",
            Tone::Warning,
        ),
    }
}

/// The tally of a request that needs more than one approval from anyone who may decide it.
pub fn special_tally(request: &Summary) -> Option<&Tally> {
    let tally = request.approvals.as_ref();
    tally.filter(|tally| tally.need > 1 || tally.needs_passkey || !tally.roles.is_empty())
}

/// Says in a few words what a request waits for, such as `1 of 2 by dana`. It suits a row of a list.
pub fn votes_in_brief(request: &Summary) -> Option<String> {
    let note = match restriction_kind(request) {
        Some(RestrictionKind::OutsideRoles | RestrictionKind::NeedsOtherRole) => Some("for others"),
        Some(RestrictionKind::NeedsPasskey) => Some("needs a passkey"),
        Some(RestrictionKind::AlreadyApproved) | None => None,
    };
    let tally = request.approvals.as_ref().filter(|tally| tally.need > 1);
    let text = match (tally, note) {
        (Some(tally), Some(note)) => format!("{}, {note}", progress(tally)),
        (Some(tally), None) if tally.have == 0 => format!("{} approvals", progress(tally)),
        (Some(tally), None) => progress(tally),
        (None, note) => note?.to_owned(),
    };
    Some(safe(&text))
}

/// Says what a request would need, for one that nobody has made.
pub fn what_it_would_need(tally: &Tally) -> String {
    let approvals = count(tally.need as u64, "approval");
    let who = match tally.can_approve.as_slice() {
        [] => "No role lets anyone approve it.".to_owned(),
        names => format!("Who could approve it: {}.", listed(names, "and")),
    };
    safe(&format!(
        "It would need {approvals}. {who}{}",
        conditions(tally)
    ))
}

/// Whether one more approval would let it run.
pub fn is_last_approval(request: &Summary) -> bool {
    let tally = request.approvals.as_ref();
    tally.is_none_or(|tally| tally.have + 1 >= tally.need)
}

/// Whether this login's approval is stored, and others are still missing.
pub fn has_own_vote(request: &Summary) -> bool {
    restriction_kind(request) == Some(RestrictionKind::AlreadyApproved)
}

/// Whether this reviewer could approve it, but only on the page.
pub fn needs_the_page(request: &Summary) -> bool {
    restriction_kind(request) == Some(RestrictionKind::NeedsPasskey)
}

/// Whether this login may approve it, and has approved or may approve each pending step that must run before it.
pub fn can_be_approved<'a>(
    request: &Summary,
    steps: impl IntoIterator<Item = &'a Summary>,
) -> bool {
    let is_in_the_way = |step: &Summary| {
        runs_only_after(request, step) && !step.may_approve() && !has_own_vote(step)
    };
    request.may_approve() && !steps.into_iter().any(is_in_the_way)
}

pub fn runs_only_after(later: &Summary, earlier: &Summary) -> bool {
    let places = later.place.zip(earlier.place);
    places.is_some_and(|(later, earlier)| {
        !later.independent && later.batch == earlier.batch && later.step > earlier.step
    })
}

/// The message after an approval that was not the last.
pub fn vote_stored(request: &Summary) -> Option<String> {
    let tally = request.approvals.as_ref()?;
    let Tally { have, need, .. } = tally;
    let text = format!(
        "Your approval is stored ({have} of {need}). {}",
        who_can(tally)
    );
    has_own_vote(request).then(|| safe(&text))
}

/// The message after a decision on several requests, if none of them failed and some wait for other reviewers.
pub fn waits_for_others<'a>(requests: impl IntoIterator<Item = &'a Summary>) -> Option<String> {
    let requests: Vec<&Summary> = requests.into_iter().collect();
    let is_on_course = |request: &&Summary| match request.phase {
        Phase::Deciding | Phase::Queued | Phase::Running => true,
        Phase::Attention | Phase::Final => request.state == State::Executed,
    };
    let is_waiting = |request: &&Summary| request.phase == Phase::Deciding;
    let waiting: Vec<&Summary> = requests.iter().copied().filter(is_waiting).collect();
    let first = waiting.iter().find(|request| !request.may_approve())?;
    if !requests.iter().all(is_on_course) {
        return None;
    }
    let whom = whom_it_waits_for(first.approvals.as_ref()?);
    let rest = match waiting.len() {
        1 => format!("One still waits for {whom}"),
        count => format!("{count} still wait, the first for {whom}"),
    };
    Some(safe(&format!("Your approval is stored. {rest}.")))
}

/// Joins names as in `ann, bob or eve`.
pub fn listed(names: &[String], conjunction: &str) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        few => few.concat(),
    }
}

fn restriction_kind(request: &Summary) -> Option<RestrictionKind> {
    Some(request.restriction.as_ref()?.kind)
}

fn progress(tally: &Tally) -> String {
    let Tally { have, need, .. } = tally;
    match tally.approved_by.as_slice() {
        [] => format!("{have} of {need}"),
        names => format!("{have} of {need} by {}", listed(names, "and")),
    }
}

fn who_can(tally: &Tally) -> String {
    format!("It waits for {}.", whom_it_waits_for(tally))
}

fn whom_it_waits_for(tally: &Tally) -> String {
    let missing = tally.need.saturating_sub(tally.have);
    let names = &tally.can_approve;
    if names.is_empty() {
        "a reviewer who has both the role and an account, and there is none".to_owned()
    } else if missing == 1 {
        listed(names, "or")
    } else if missing == names.len() {
        listed(names, "and")
    } else if missing < names.len() {
        format!("{missing} of {}", listed(names, "and"))
    } else {
        let others = missing - names.len();
        format!(
            "{}, and {others} more with no account yet",
            listed(names, "and")
        )
    }
}

/// Each sentence starts with a space.
fn conditions(tally: &Tally) -> String {
    let mut text = match tally.roles.as_slice() {
        [] => String::new(),
        [role] => format!(" It needs the role {role}."),
        roles => format!(" It needs the roles {}.", listed(roles, "and")),
    };
    if tally.needs_passkey {
        text += " Only a passkey counts.";
    }
    text
}
