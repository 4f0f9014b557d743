//! Reads an observing tool's arguments, and gathers every problem into one refusal.

use airlock_proto::lenient;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::text::excerpt;
use serde_json::{Map, Value};

/// Unknown arguments past this many are counted, not named.
const MAX_NAMES_SHOWN: usize = 10;

pub struct Arguments {
    unread: Map<String, Value>,
    known: Vec<&'static str>,
    problems: Vec<String>,
}

impl Arguments {
    pub fn new(sent: Map<String, Value>) -> Self {
        let mut unread = Map::new();
        let mut problems = Vec::new();
        for (name, value) in sent {
            let name = name.trim();
            let is_repeated = unread.insert(name.to_owned(), value).is_some();
            if is_repeated && problems.len() < MAX_NAMES_SHOWN {
                problems.push(format!("{} is given twice", excerpt(name)));
            }
        }
        Self {
            unread,
            known: Vec::new(),
            problems,
        }
    }

    pub fn optional<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Option<T> {
        self.known.push(name);
        let value = self
            .unread
            .remove(name)
            .filter(|value| !lenient::is_unused(value))?;
        match read(&value) {
            Ok(parsed) => Some(parsed),
            Err(problem) => {
                self.problems.push(format!("{name} {problem}"));
                None
            }
        }
    }

    /// Reads the required `id`, after all other arguments.
    pub fn finish_with_id(mut self) -> Result<RequestId, Refusal> {
        if self.unread.get("id").is_none_or(lenient::is_unused) {
            self.problems
                .push("id is required (list_requests shows the ids)".to_owned());
        }
        let id = self.optional("id", |value| {
            lenient::text(value)?
                .parse()
                .map_err(|error| format!("{error}"))
        });
        let refusal = self.refusal();
        match id {
            Some(id) if refusal.message.is_empty() => Ok(id),
            _ => Err(refusal),
        }
    }

    pub fn finish(self) -> Result<(), Refusal> {
        let refusal = self.refusal();
        if refusal.message.is_empty() {
            Ok(())
        } else {
            Err(refusal)
        }
    }

    /// Its message is empty when there is no problem.
    fn refusal(mut self) -> Refusal {
        if !self.unread.is_empty() {
            let mut names: Vec<String> = self
                .unread
                .keys()
                .take(MAX_NAMES_SHOWN)
                .map(|name| excerpt(name))
                .collect();
            if self.unread.len() > MAX_NAMES_SHOWN {
                names.push(format!("{} more", self.unread.len() - MAX_NAMES_SHOWN));
            }
            let known = if self.known.is_empty() {
                "no arguments".to_owned()
            } else {
                self.known.join(", ")
            };
            self.problems.push(format!(
                "leave out {}: this tool takes {known}",
                names.join(", ")
            ));
        }
        ErrorCode::InvalidArguments.because(self.problems.join("; "))
    }
}
