//! Words a notification, and builds the plan that sends it.

use airlock_proto::batch::BatchId;
use airlock_proto::request::{Approvals, State};
use airlock_proto::reviewer::{Phase, Summary, Tally};
use airlock_proto::text::safe;
use serde_json::{Value, json};

use super::Registry;
use crate::config::{Notify, Occasion};
use crate::model::Plan;

const SUMMARY_CHARACTERS: usize = 300;
/// What a desktop's notifier needs to find its session.
const SESSION_VARIABLES: [&str; 5] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
];

/// What happened to one request. For a burst of events, it holds the most urgent one and their count.
#[derive(Clone)]
pub struct NotificationEvent {
    pub occasion: Occasion,
    request: Box<Summary>,
    /// For a batch that has ended, how many of its steps were executed.
    pub executed_steps: Option<usize>,
    count: u64,
}

impl NotificationEvent {
    pub fn new(occasion: Occasion, request: Summary) -> Self {
        Self {
            occasion,
            request: Box::new(request),
            executed_steps: None,
            count: 1,
        }
    }

    pub fn batch(&self) -> Option<BatchId> {
        self.request.batch()
    }

    fn has_votes(&self) -> bool {
        let tally = self.request.approvals.as_ref();
        tally.is_some_and(|tally| tally.have > 0)
    }

    /// The request's approvals, if it needs several.
    fn tally(&self) -> Option<&Tally> {
        let tally = self.request.approvals.as_ref();
        tally.filter(|tally| tally.need > 1)
    }

    /// The words that come before the request's summary.
    fn headline(&self, agent: &str) -> String {
        let request = &self.request;
        match (self.occasion, request.place) {
            _ if let Some(tally) = self.tally().filter(|tally| tally.have > 0) => {
                further_approval(agent, request, tally)
            }
            (Occasion::Pending, None) => format!("Agent {agent} asks"),
            (Occasion::Pending, Some(place)) => format!(
                "Agent {agent} asks for a batch of {} steps. Step {}",
                place.step_count, place.step
            ),
            (Occasion::Attention, _) => format!("A request of agent {agent} needs attention"),
            (Occasion::Final, None) => format!("A request of agent {agent} is {}", request.state),
            (Occasion::Final, Some(place)) => format!(
                "A batch of agent {agent} has ended, with {} of its {} steps executed. Step {} is {}",
                self.executed_steps.unwrap_or_default(),
                place.step_count,
                place.step,
                request.state
            ),
        }
    }

    pub fn merge(self, later: Self) -> Self {
        let is_same_batch = self.request.batch().is_some()
            && self.request.batch() == later.request.batch()
            && (later.occasion == Occasion::Final
                || later.occasion == self.occasion && later.has_votes());
        // A later event about the same request or batch replaces the earlier one, which is out of date.
        if self.count == 1 && (self.request.id == later.request.id || is_same_batch) {
            return later;
        }
        let count = self.count + later.count;
        let most_urgent = if later.occasion < self.occasion {
            later
        } else {
            self
        };
        Self {
            count,
            ..most_urgent
        }
    }
}

/// One of the owner's `[[notify]]` commands, filled in. It is the only plan that has an effect without a permit.
pub struct Notification(Plan);

impl Notification {
    pub fn of(event: &NotificationEvent, notify: &Notify, registry: &Registry) -> Self {
        let NotificationEvent {
            occasion,
            request,
            count,
            ..
        } = event;
        let agent = neutralise(&request.agent);
        let summary = neutralise(&disclosed_summary(request, registry));
        let tally = event.tally();
        let what = event.headline(&agent);
        let why = cause_sentences(request);
        let needs = match tally {
            Some(tally) if tally.have == 0 && *occasion == Occasion::Pending => {
                format!(". It needs {} approvals", tally.need)
            }
            _ => String::new(),
        };
        let more = if *count > 1 {
            format!(" (and {} more)", count - 1)
        } else {
            String::new()
        };
        let mut fields = json!({
            "event": occasion, "count": count, "request_id": request.id, "agent": agent,
            "action": request.action, "state": request.state, "summary": summary, "cause": request.cause,
        });
        if let Some(&Tally { have, need, .. }) = tally {
            fields["approvals"] = json!(Approvals { have, need });
        }
        let mut page = request.id.to_string();
        if let Some(batch) = request.batch() {
            fields["batch"] = json!(batch);
            page = batch.to_string();
        }
        Self::new(
            &format!("{what}: {summary}{why}{needs}{more}"),
            &format!("/requests/{page}"),
            fields,
            notify,
            registry,
        )
    }

    pub fn test(notify: &Notify, registry: &Registry) -> Self {
        Self::new(
            "This is a test from Airlock.",
            "/",
            json!({"event": "test", "count": 0}),
            notify,
            registry,
        )
    }

    pub fn plan(&self) -> &Plan {
        &self.0
    }

    /// `words` must start with Airlock's own text, so that a program never takes them for an option.
    fn new(
        words: &str,
        path: &str,
        mut fields: Value,
        notify: &Notify,
        registry: &Registry,
    ) -> Self {
        let url = registry
            .config
            .web
            .as_ref()
            .map(|web| web.origin() + path)
            .unwrap_or_default();
        let text = if url.is_empty() {
            words.to_owned()
        } else {
            format!("{words} {url}")
        };
        let fill = |argument: &String| {
            argument
                .split("{text}")
                .map(|part| part.replace("{url}", &url))
                .collect::<Vec<_>>()
                .join(&text)
        };
        let argv = notify.command.argv.iter().map(fill).collect();
        let mut plan = Plan::new(
            &registry.home,
            &notify.command.executable,
            argv,
            notify.timeout_seconds.0,
        );
        fields["text"] = text.into();
        fields["url"] = url.into();
        plan.command.stdin = Some(format!("{fields}\n"));
        let session = registry.config.desktop.environment();
        plan.env.extend(
            session
                .into_iter()
                .filter(|(name, _)| SESSION_VARIABLES.contains(&name.as_str())),
        );
        plan.set_env(
            notify
                .env
                .iter()
                .map(|(name, value)| (&**name, value.as_str())),
        );
        Self(plan)
    }
}

/// A notification may leave this machine, and nobody has chosen which of a server's arguments may go with it.
fn disclosed_summary(request: &Summary, registry: &Registry) -> String {
    let Some(action) = registry.action(&request.action) else {
        // It may have been a server's tool.
        return request.action.clone();
    };
    match action.tool() {
        Some(tool) => tool.headline(),
        None => request.summary.clone(),
    }
}

/// Says why an attempt failed, as text that follows the summary. It is empty if there is nothing to say.
fn cause_sentences(request: &Summary) -> String {
    let happened = request.whether_it_happened();
    match (request.cause, request.state) {
        (Some(cause), State::Approved) => {
            format!(". {happened} {}", cause.for_reviewer_of(&request.action))
        }
        (Some(cause), State::Closed) => format!(". {} {happened}", cause.explanation()),
        _ => String::new(),
    }
}

fn further_approval(agent: &str, request: &Summary, tally: &Tally) -> String {
    let (what, step) = match (request.phase, request.place) {
        (Phase::Attention, _) => ("The retry of a request", String::new()),
        (_, Some(place)) => ("A batch", format!(". Step {}", place.step)),
        (_, None) => ("A request", String::new()),
    };
    let Tally { have, need, .. } = tally;
    let names = neutralise(&tally.approved_by.join(", "));
    format!("{what} of agent {agent} needs a further approval ({have} of {need}, by {names}){step}")
}

/// Makes an agent's text safe to put in a notification. Characters that could form a mention, a link, markup or a
/// `curl` file name are replaced with look-alikes, because receivers have no common way to escape them.
/// So is every backslash, even in an escape that [`safe`] wrote: `notify-send`, `echo` and `printf` expand escapes, which
/// could spell any of those characters.
fn neutralise(text: &str) -> String {
    let shown = safe(text).replace("://", "：//");
    let mut characters: Vec<char> = shown.chars().take(SUMMARY_CHARACTERS + 1).collect();
    if let Some(excess) = characters.get_mut(SUMMARY_CHARACTERS) {
        *excess = '…';
    }
    let is_word = |at: Option<usize>| {
        at.and_then(|at| characters.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let harmless = |(at, &c): (usize, &char)| match c {
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => c,
        '"' => '”',
        '@' | '<' | '>' | '&' | '*' | '_' | '~' | '`' | '[' | ']' | '|' | '\\' => full_width(c),
        _ => c,
    };
    characters.iter().enumerate().map(harmless).collect()
}

fn full_width(ascii: char) -> char {
    char::from_u32(u32::from(ascii) + 0xfee0).unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[cfg(test)]
mod tests {
    use super::neutralise;

    #[test]
    fn names_stay_as_they_are_and_markup_does_not() {
        assert_eq!(
            neutralise("Open acme/my_app#4 日本語"),
            "Open acme/my_app#4 日本語"
        );
        assert_eq!(
            neutralise("<!here> @bob _a_ [b](https://c)\u{202e}"),
            "＜!here＞ ＠bob ＿a＿ ［b］(https：//c)＼u{202e}"
        );
        assert_eq!(neutralise("\\074b\\076x\n"), "＼074b＼076x＼n");
        assert_eq!(neutralise(&"é".repeat(301)), "é".repeat(300) + "…");
    }
}
