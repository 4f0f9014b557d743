//! Reads the fields of an entry, such as the requests and the people that it names.

use airlock_proto::ledger::Entry;
use airlock_proto::request::RequestId;
use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses the fields that belong to an entry's kind.
pub fn parse<T: DeserializeOwned>(entry: &Entry) -> Result<T, String> {
    T::deserialize(&entry.details).map_err(|error| {
        let cause = excerpt(&error.to_string());
        format!("it is not a well-formed {} entry: {cause}", entry.kind)
    })
}

/// Returns the request that an entry belongs to, or those that a decision or a statement lists.
pub fn requests(entry: &Entry) -> Vec<RequestId> {
    let statement = entry.details.get("statement");
    let listed = entry
        .details
        .get("approves")
        .or_else(|| statement?.get("requests"));
    let listed = items(listed).filter_map(|item| RequestId::deserialize(&item["request_id"]).ok());
    entry.request_id.into_iter().chain(listed).collect()
}

/// Returns each reviewer in whose name an entry was written, once.
pub fn reviewers(entry: &Entry) -> Vec<&str> {
    let approvers = items(entry.details.get("approvers"));
    let mut names: Vec<&str> = approvers.filter_map(Value::as_str).collect();
    if let Some(reviewer) = entry.reviewer.as_deref()
        && !names.contains(&reviewer)
    {
        names.push(reviewer);
    }
    names
}

pub fn action(entry: &Entry) -> Option<&str> {
    entry.details.get("action")?.as_str()
}

fn items(list: Option<&Value>) -> impl Iterator<Item = &Value> {
    list.and_then(Value::as_array).into_iter().flatten()
}
