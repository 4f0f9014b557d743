//! Parses the arguments of the built-in tools, such as `get_request`, and reports all of their
//! problems in one refusal.

use std::fmt::Display;
use std::str::FromStr;

use airlock_proto::lenient;
use airlock_proto::message::{ErrorCode, Refusal};

use airlock_proto::text::excerpt;
use serde_json::{Map, Value};

/// How many unknown or repeated arguments a refusal names. Further unknown ones are only counted.
const MAX_NAMES_SHOWN: usize = 10;

/// The longest call that a refusal repeats.
const MAX_CALL_BYTES: usize = 500;

pub struct Arguments {
    unread: Map<String, Value>,
    accepted: Vec<&'static str>,
    /// The arguments that were read without a problem.
    valid: Map<String, Value>,
    problems: Vec<String>,
}

impl Arguments {
    pub fn new(sent: Map<String, Value>) -> Self {
        let mut unread = Map::new();
        let mut problems = Vec::new();
        for (name, value) in sent {
            let name = usual_name(&name);
            if lenient::is_unused(&value) && unread.contains_key(&name) {
                continue;
            }
            let earlier = unread.insert(name.clone(), value.clone());
            let differs =
                earlier.is_some_and(|earlier| earlier != value && !lenient::is_unused(&earlier));
            if differs && problems.len() < MAX_NAMES_SHOWN {
                problems.push(format!("{} is given twice", excerpt(&name)));
            }
        }
        Self {
            unread,
            accepted: Vec::new(),
            valid: Map::new(),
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
            Ok(parsed) => {
                self.valid.insert(name.to_owned(), value);
                Some(parsed)
            }
            Err(problem) => {
                self.problems.push(format!("{name} {problem}"));
                None
            }
        }
    }

    /// Reads the required `id` and reports any problems. Call it after reading the other arguments.
    pub fn finish_with_id<Id: FromStr<Err: Display>>(mut self) -> Result<Id, Refusal> {
        if self.unread.get("id").is_none_or(lenient::is_unused) {
            self.problems
                .push("id is required (list_requests shows the ids)".to_owned());
        }
        let id = self.optional("id", |value| {
            lenient::text(value)?
                .parse::<Id>()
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
        let mut message = self.problems.join("; ");
        if !message.is_empty() {
            message += &self.working_call();
        }
        ErrorCode::InvalidArguments.because(message)
    }

    fn working_call(&self) -> String {
        if self.accepted.contains(&"id") && !self.valid.contains_key("id") {
            // An example id would only be refused as unknown.
            return ". To find the id, call list_requests with: {}".to_owned();
        }
        let valid = Value::from(self.valid.clone()).to_string();
        let shown = if valid.len() > MAX_CALL_BYTES {
            "{}"
        } else {
            &valid
        };
        format!(". These arguments would be accepted: {shown}")
    }
}

fn usual_name(typed: &str) -> String {
    match lenient::snake_case(typed) {
        name if name == "request_id" || name == "batch_id" => "id".to_owned(),
        name => name,
    }
}
