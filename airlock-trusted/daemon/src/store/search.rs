//! Turns the words of a search into conditions on the table of requests.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use rusqlite::types::Value;

use super::{Record, Store};

const MAX_WORDS: usize = 16;

/// The words that views use for a state, where they differ from its name.
const STATE_WORDS: [(&str, State); 1] = [("withdrawn", State::Cancelled)];

/// The words that say where a decision came from.
const SOURCE_WORDS: [(&str, Source); 7] = [
    ("bypass", Source::Bypass),
    ("cli", Source::Cli),
    ("console", Source::Console),
    ("page", Source::Web),
    ("policy", Source::Policy),
    ("rule", Source::Policy),
    ("web", Source::Web),
];

/// The receipts that record a decision.
const DECISIONS: [State; 4] = [
    State::Approved,
    State::Denied,
    State::Closed,
    State::ManuallyExecuted,
];

/// A piece of SQL, with a value for each of its `?`.
pub(super) struct Condition {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Condition {
    pub fn new(sql: &str, value: impl Into<Value>) -> Self {
        Self {
            sql: sql.to_owned(),
            values: vec![value.into()],
        }
    }

    fn or(mut self, other: Self) -> Self {
        self.sql = format!("({} OR {})", self.sql, other.sql);
        self.values.extend(other.values);
        self
    }
}

impl Store {
    /// Gives one condition for each word.
    pub(super) fn search_conditions(&self, search: &str) -> Vec<Condition> {
        let words = search.split_whitespace().take(MAX_WORDS);
        words
            .map(|word| self.condition_for(&word.to_lowercase()))
            .collect()
    }

    /// Who decided is read from the receipts, so that requests which an older version stored are found too. That is
    /// slower, and so it is done only for a word that can name a reviewer or a source.
    fn condition_for(&self, word: &str) -> Condition {
        let mut condition = Condition::new("instr(words, ?)", word.to_owned());
        if let Some((_, state)) = STATE_WORDS.iter().find(|(name, _)| *name == word) {
            condition = condition.or(Condition::new("state = ?", state.to_string()));
        }
        if let Some((_, source)) = SOURCE_WORDS.iter().find(|(name, _)| *name == word) {
            condition = condition.or(decided_with("source", source.as_str()));
        }
        let mut names = self.account_history.names();
        if let Some(name) = names.find(|name| name.to_lowercase() == word) {
            condition = condition.or(decided_with("reviewer", name));
        }
        condition
    }
}

fn decided_with(field: &'static str, value: &str) -> Condition {
    let kinds = DECISIONS.map(|state| format!("'{state}'")).join(", ");
    let sql = format!(
        "EXISTS (SELECT 1 FROM ledger WHERE request_id = requests.id AND kind IN ({kinds}) \
         AND CAST(payload AS TEXT) ->> '{field}' = ?)"
    );
    Condition::new(&sql, value.to_owned())
}

/// The text of a request in which a search looks.
pub(super) fn search_words(record: &Record) -> String {
    let facts = record.facts();
    let batch = record.summary().batch();
    let words = [
        &facts.id.to_string(),
        &batch.map(|id| id.to_string()).unwrap_or_default(),
        &facts.agent,
        &facts.action,
        record.state().as_str(),
        &facts.summary,
        facts.reason.as_deref().unwrap_or_default(),
        record.note().unwrap_or_default(),
    ];
    words.join(" ").to_lowercase()
}
