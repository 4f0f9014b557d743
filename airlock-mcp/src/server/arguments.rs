//! Parses the arguments of the built-in tools, such as `get_request`, and reports all of their
//! problems in one refusal.

use airlock_proto::lenient;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::text::excerpt;
use serde_json::{Map, Value};

/// How many unknown or repeated arguments a refusal names. Further unknown ones are only counted.
const MAX_NAMES_SHOWN: usize = 10;

pub struct Arguments {
    unread: Map<String, Value>,
    accepted: Vec<&'static str>,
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
            accepted: Vec::new(),
            problems,
        }
    }

    pub fn optional<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Option<T> {
        self.accepted.push(name);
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

    /// Reads the required `id` and reports any problems. Call it after reading the other arguments.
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

    /// Joins all problems into one refusal, whose message is empty if there are none.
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
            let accepted = if self.accepted.is_empty() {
                "no arguments".to_owned()
            } else {
                self.accepted.join(", ")
            };
            self.problems.push(format!(
                "leave out {}: this tool takes {accepted}",
                names.join(", ")
            ));
        }
        ErrorCode::InvalidArguments.because(self.problems.join("; "))
    }
}
