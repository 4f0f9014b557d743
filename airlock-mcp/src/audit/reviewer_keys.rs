//! Reads the auditor's own list of the reviewers' passkeys, which says whose each key is.

use std::collections::BTreeMap;

use airlock_proto::limits::MIB;
use airlock_proto::passkey::{CredentialId, Passkey};
use airlock_proto::reviewer::is_same_name;
use airlock_proto::text::excerpt;
use jiff::Timestamp;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::{AuditError, period};
use crate::input;

/// This is room for some thousands of keys.
const MAX_FILE_BYTES: usize = 2 * MIB;

#[derive(Deserialize)]
#[serde(expecting = "an object with a list of passkeys")]
struct Listing {
    passkeys: Vec<ListedKey>,
}

/// A passkey as `reviewer keys` prints it, with what the auditor may add by hand.
#[derive(Deserialize)]
pub struct ListedKey {
    #[serde(flatten)]
    pub passkey: Passkey,
    person: Option<String>,
    #[serde(default, deserialize_with = "end_of_period")]
    pub valid_until: Option<Timestamp>,
    /// These are refused, because a misspelt `valid_until` would leave a retired key in force.
    #[serde(flatten)]
    other_fields: BTreeMap<String, IgnoredAny>,
}

fn end_of_period<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Timestamp>, D::Error> {
    let text = Option::<String>::deserialize(json)?;
    let end = text.as_deref().map(period::parse_end).transpose();
    end.map_err(|advice| D::Error::custom(format!("valid_until is not a time; {advice}")))
}

#[derive(Default)]
pub struct ReviewerKeys {
    keys: Vec<ListedKey>,
}

impl ReviewerKeys {
    /// A file may hold several listings, so that an auditor can append each new one to the old.
    pub fn read(paths: &[String]) -> Result<Self, AuditError> {
        let mut keys = Self::default();
        for path in paths {
            keys.add_file(path).map_err(AuditError::ReviewerKeys)?;
        }
        Ok(keys)
    }

    pub(super) fn find(&self, id: &CredentialId) -> Option<&ListedKey> {
        self.keys
            .iter()
            .find(|key| key.passkey.credential_id == *id)
    }

    /// Returns who holds an account. That is its name, unless one of its keys names a `person`.
    pub(super) fn person<'a>(&'a self, account: &'a str) -> &'a str {
        self.keys
            .iter()
            .filter(|key| is_same_name(&key.passkey.reviewer, account))
            .find_map(|key| key.person.as_deref())
            .unwrap_or(account)
    }

    fn add_file(&mut self, path: &str) -> Result<(), String> {
        let text = input::decode(input::bytes(path, MAX_FILE_BYTES)?, path)?;
        // Each appended listing can bring a byte order mark of its own.
        self.add_listings(&text.replace('\u{feff}', ""))
            .map_err(|cause| format!("{} can't be used: {cause}.", input::name(path)))
    }

    fn add_listings(&mut self, text: &str) -> Result<(), String> {
        if text.trim().is_empty() {
            return Err("it is empty".to_owned());
        }
        for listing in serde_json::Deserializer::from_str(text).into_iter::<Listing>() {
            for key in listing.map_err(explain)?.passkeys {
                self.add(key)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, mut new: ListedKey) -> Result<(), String> {
        if let Some(field) = new.other_fields.keys().next() {
            return Err(format!(
                "a key has the unknown field {}; only person and valid_until can be added",
                excerpt(field)
            ));
        }
        let fingerprint = new.passkey.fingerprint();
        for old in &mut self.keys {
            if old.passkey.credential_id != new.passkey.credential_id
                && old.passkey.fingerprint() != fingerprint
            {
                continue;
            }
            if !is_same_name(&old.passkey.reviewer, &new.passkey.reviewer) {
                return Err(format!(
                    "it lists one passkey for both {} and {}, so one touch would count as two people",
                    excerpt(&old.passkey.reviewer),
                    excerpt(&new.passkey.reviewer)
                ));
            }
            if old.passkey.fingerprint() != fingerprint {
                return Err(format!(
                    "it lists two keys of {} with one credential_id",
                    excerpt(&new.passkey.reviewer)
                ));
            }
            // A newer listing must not bring a retired key back.
            new.valid_until = old.valid_until.into_iter().chain(new.valid_until).min();
            old.valid_until = new.valid_until;
        }
        self.keys.push(new);
        Ok(())
    }
}

fn explain(error: serde_json::Error) -> String {
    if error.is_data() {
        error.to_string()
    } else {
        format!("it is not plain JSON ({error})")
    }
}
