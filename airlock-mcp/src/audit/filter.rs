//! Selects entries by their time, their reviewer and their request's action.

use std::collections::HashSet;

use airlock_proto::catalog::tool_name;
use airlock_proto::ledger::Entry;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::is_same_name;
use airlock_proto::text::excerpt;
use glob::Pattern;
use jiff::Timestamp;

use super::fields;

/// An entry is selected if it passes every filter that is set, and one item of a list is enough.
#[derive(Default)]
pub struct Filters {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub reviewers: Vec<String>,
    pub actions: Vec<ActionPattern>,
}

/// Matches an action in any letter case, and also by the name of its MCP tool.
#[derive(Clone)]
pub struct ActionPattern {
    typed: String,
    pattern: Pattern,
}

impl ActionPattern {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let pattern = Pattern::new(&normalise(typed))
            .map_err(|_| "write an action's name, or a pattern such as 'github.*'")?;
        Ok(Self {
            typed: typed.to_owned(),
            pattern,
        })
    }
}

/// Spells an action and its tool alike, whatever their letter case.
fn normalise(action: &str) -> String {
    tool_name(&action.trim().to_lowercase())
}

/// Applies the filters to a ledger's entries, which it must be given in order.
#[derive(Default)]
pub struct Selection {
    filters: Filters,
    /// The requests that `filters.actions` matches. Only a request's first entry names its action.
    matching_requests: HashSet<RequestId>,
    /// The places in `filters` of the actions and the reviewers that some entry has had.
    seen_actions: HashSet<usize>,
    seen_reviewers: HashSet<usize>,
}

impl Selection {
    pub fn new(filters: Filters) -> Self {
        Self {
            filters,
            ..Self::default()
        }
    }

    /// Takes note of the next entry, and returns whether it is selected.
    pub(super) fn read(&mut self, entry: &Entry) -> bool {
        let has_action = self.read_action(entry) || self.is_for_selected_action(entry);
        let has_reviewer = self.read_reviewers(entry);
        has_action && has_reviewer && self.has_begun(entry.at) && !self.has_ended(entry.at)
    }

    fn read_action(&mut self, entry: &Entry) -> bool {
        let Some(action) = fields::action(entry) else {
            return false;
        };
        let mut is_selected = false;
        for (place, wanted) in self.filters.actions.iter().enumerate() {
            if wanted.pattern.matches(&normalise(action)) {
                self.seen_actions.insert(place);
                is_selected = true;
            }
        }
        if is_selected && entry.state() == Some(State::Pending) {
            self.matching_requests.extend(entry.request_id);
        }
        is_selected
    }

    fn read_reviewers(&mut self, entry: &Entry) -> bool {
        let mut is_selected = self.filters.reviewers.is_empty();
        for (place, wanted) in self.filters.reviewers.iter().enumerate() {
            let names = fields::reviewers(entry);
            if names.iter().any(|name| is_same_name(name, wanted)) {
                self.seen_reviewers.insert(place);
                is_selected = true;
            }
        }
        is_selected
    }

    pub(super) fn is_for_selected_action(&self, entry: &Entry) -> bool {
        let is_matching = |id| self.matching_requests.contains(&id);
        self.filters.actions.is_empty() || fields::requests(entry).into_iter().any(is_matching)
    }

    pub(super) fn reviewers(&self) -> &[String] {
        &self.filters.reviewers
    }

    pub(super) fn has_begun(&self, at: Timestamp) -> bool {
        self.filters.since.is_none_or(|since| since <= at)
    }

    pub(super) fn has_ended(&self, at: Timestamp) -> bool {
        self.filters.until.is_some_and(|until| until < at)
    }

    /// Names each filter that fits nothing in the whole ledger, since that is usually a typo.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (place, action) in self.filters.actions.iter().enumerate() {
            if !self.seen_actions.contains(&place) {
                warnings.push(format!(
                    "No request in the ledger has the action {}; check its spelling.",
                    excerpt(&action.typed)
                ));
            }
        }
        for (place, reviewer) in self.filters.reviewers.iter().enumerate() {
            if !self.seen_reviewers.contains(&place) {
                warnings.push(format!(
                    "No entry in the ledger names the reviewer {}; check its spelling.",
                    excerpt(reviewer)
                ));
            }
        }
        warnings
    }
}
