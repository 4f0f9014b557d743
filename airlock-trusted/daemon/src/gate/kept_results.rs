//! Keeps outputs in memory until their agents fetch them. The store gets only a length and a keyed digest.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use airlock_proto::limits::MIB;
use airlock_proto::request::RequestId;
use serde_json::{Map, Value};
use zeroize::Zeroizing;

use super::Session;
use crate::actions::local::secret_digest;
use crate::model::OutputDigest;
use crate::store::Record;

/// How long an output is kept for all of an agent's connections.
pub(super) const KEPT_FOR: Duration = Duration::from_secs(3600);

/// Each agent has this budget for local actions, and again for the others, so that reading many files doesn't
/// push out the result of an approved request.
const BUDGET_BYTES: usize = 16 * MIB;
const BUDGET_RESULTS: usize = 256;

/// Who may have an output, and for how long.
pub(super) enum Audience {
    /// The session with this id, until it ends.
    Session(String),
    /// Every connection of the agent, until this uptime.
    Agent { until: Duration },
}

/// Whether a reply holds the output of a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    Included,
    /// It is kept, but this reply is about several requests.
    LeftOut,
    /// There was none, or it is kept no longer.
    Missing,
}

#[derive(Default)]
pub(super) struct KeptResults {
    /// By agent, and by whether they end with a session. The oldest is first.
    results: HashMap<(String, bool), VecDeque<KeptResult>>,
}

struct KeptResult {
    id: RequestId,
    audience: Audience,
    /// This is text because a parsed value takes many times more memory.
    json: Zeroizing<String>,
}

impl KeptResults {
    /// Drops the agent's oldest results if its budget is full. A result for nobody is only measured.
    pub fn keep(
        &mut self,
        id: RequestId,
        result: Map<String, Value>,
        recipient: Option<(&str, Audience)>,
    ) -> OutputDigest {
        let json = Zeroizing::new(Value::Object(result).to_string());
        let measured = OutputDigest {
            digest: secret_digest(&json.as_str()),
            bytes: json.len(),
        };
        if let Some((agent, audience)) = recipient {
            let key = (agent.to_owned(), matches!(audience, Audience::Session(_)));
            let results = self.results.entry(key).or_default();
            results.push_back(KeptResult { id, audience, json });
            while results.len() > BUDGET_RESULTS
                || results.iter().map(|kept| kept.json.len()).sum::<usize>() > BUDGET_BYTES
            {
                results.pop_front();
            }
        }
        measured
    }

    pub fn has(&self, record: &Record, session: &Session) -> bool {
        self.find(record, session).is_some()
    }

    pub fn get(&self, record: &Record, session: &Session) -> Option<Map<String, Value>> {
        serde_json::from_str(&self.find(record, session)?.json).ok()
    }

    /// An output is given out only once the end of its request is stored.
    fn find(&self, record: &Record, session: &Session) -> Option<&KeptResult> {
        let is_local = record.ends_with_session();
        if !record.state().is_final() || (!is_local && record.output().is_none()) {
            return None;
        }
        let results = self.results.get(&(session.agent.to_string(), is_local))?;
        let kept = results.iter().rfind(|kept| kept.id == record.id())?;
        match &kept.audience {
            Audience::Session(id) if *id != session.id => None,
            _ => Some(kept),
        }
    }

    pub fn end_session(&mut self, session: &Session) {
        if let Some(results) = self.results.get_mut(&(session.agent.to_string(), true)) {
            results.retain(
                |kept| !matches!(&kept.audience, Audience::Session(id) if *id == session.id),
            );
        }
    }

    pub fn drop_expired(&mut self, uptime: Duration) {
        for results in self.results.values_mut() {
            while expiry_of_oldest(results).is_some_and(|until| until <= uptime) {
                results.pop_front();
            }
        }
    }

    /// The uptime at which [`Self::drop_expired`] next has work.
    pub fn next_expiry(&self) -> Option<Duration> {
        self.results.values().filter_map(expiry_of_oldest).min()
    }
}

fn expiry_of_oldest(results: &VecDeque<KeptResult>) -> Option<Duration> {
    match results.front()?.audience {
        Audience::Agent { until } => Some(until),
        Audience::Session(_) => None,
    }
}
