//! Follows each request through the ledger, to check that each run follows a signed approval of its plan's digest.
//!
//! Whoever holds the daemon's key can write any entry, so no entry's word is taken for who approved.
//! A person counts only through a signature, made with a listed key, on the request as it was asked.
//! The ledger doesn't hold the whole plan, so nothing here ties an attempt's `argv` to that digest.

use std::collections::{HashMap, HashSet};

use airlock_proto::ledger::{ASSERTION, Entry, PublicKey, VOTE};
use airlock_proto::passkey::{Assertion, PasskeyError, Statement};
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::is_same_name;
use airlock_proto::text::{excerpt, time};
use jiff::Timestamp;
use serde::Deserialize;

use super::fields;
use super::open_request::{OpenRequest, Proof, Signer};
use super::reviewer_keys::{ListedKey, ReviewerKeys};

pub struct History {
    keys: ReviewerKeys,
    device: String,
    open: HashMap<RequestId, OpenRequest>,
    /// Only the id of a request is kept once it has ended.
    ended: HashSet<RequestId>,
    /// How many passkey signatures have been checked.
    pub signatures: u64,
    /// How many signed approvals were of a local action, whose request digest can't be checked.
    pub local_approvals: u64,
}

#[derive(Deserialize)]
struct AssertionFields {
    statement: Statement,
    #[serde(flatten)]
    assertion: Assertion,
}

impl History {
    pub fn new(keys: ReviewerKeys, device: &PublicKey) -> Self {
        Self {
            keys,
            device: device.id().to_owned(),
            open: HashMap::new(),
            ended: HashSet::new(),
            signatures: 0,
            local_approvals: 0,
        }
    }

    /// Checks the next entry. For an approval, it returns who is proven to have signed.
    /// `latest` is the latest time that the ledger has shown so far.
    pub(super) fn read(
        &mut self,
        entry: &Entry,
        latest: Timestamp,
    ) -> Result<Option<Proof>, String> {
        match (entry.state(), entry.kind.as_str()) {
            (Some(State::Pending), _) => self.begin(entry)?,
            (Some(State::Approved), _) => {
                let request = self.request_of(entry)?;
                let proof = request.approve(entry)?;
                if request.is_local() && !proof.signers.is_empty() {
                    self.local_approvals += 1;
                }
                return Ok(Some(proof));
            }
            (Some(state), _) => self.end(entry, state)?,
            (None, ASSERTION) => self.add_signature(entry, latest)?,
            (None, VOTE) => self.request_of(entry)?.add_vote(entry)?,
            (None, "vote_voided") => {
                if let Some(request) = entry.request_id.and_then(|id| self.open.get_mut(&id)) {
                    request.void_vote(entry)?;
                }
            }
            (None, "attempt") => self.request_of(entry)?.add_attempt(entry)?,
            (None, _) => {}
        }
        Ok(None)
    }

    fn begin(&mut self, entry: &Entry) -> Result<(), String> {
        let id = id_of(entry)?;
        if self.open.contains_key(&id) || self.ended.contains(&id) {
            return Err(format!("it asks for {id} a second time"));
        }
        self.open.insert(id, OpenRequest::new(id, entry)?);
        Ok(())
    }

    fn end(&mut self, entry: &Entry, state: State) -> Result<(), String> {
        self.request_of(entry)?.check_end(entry, state)?;
        let id = id_of(entry)?;
        self.open.remove(&id);
        self.ended.insert(id);
        Ok(())
    }

    fn request_of(&mut self, entry: &Entry) -> Result<&mut OpenRequest, String> {
        let request = self.request(id_of(entry)?)?;
        request.check_digest(entry.request_digest)?;
        Ok(request)
    }

    fn request(&mut self, id: RequestId) -> Result<&mut OpenRequest, String> {
        match self.open.get_mut(&id) {
            Some(request) => Ok(request),
            None if self.ended.contains(&id) => Err(format!("{id} had already ended")),
            None => Err(format!("no earlier entry asks for {id}")),
        }
    }

    fn add_signature(&mut self, entry: &Entry, latest: Timestamp) -> Result<(), String> {
        let AssertionFields {
            statement,
            assertion,
        } = fields::parse(entry)?;
        let claimed = entry.reviewer.as_deref().unwrap_or_default();
        let key = self.keys.find(&assertion.credential_id).ok_or_else(|| {
            format!(
                "its passkey, which it says is that of {}, is not in the list of keys. `airlock-trusted \
                 reviewer keys` lists only current keys. For a new key, append its output to the list. For a \
                 removed key or a former reviewer, append an earlier listing that has the key, and give the key \
                 \"valid_until\": \"YYYY-MM-DD\", the day of its removal. If you kept none, copy the key from its \
                 passkey_enrolled entry, and confirm its fingerprint with its owner",
                excerpt(claimed)
            )
        })?;
        check_holder(key, claimed, latest)?;
        let checked = key.passkey.verify(&assertion, &statement.challenge());
        checked.map_err(explain)?;
        if statement.device != self.device {
            return Err("its statement was signed for another device".to_owned());
        }

        let signer = Signer {
            account: key.passkey.reviewer.clone(),
            person: self.keys.person(&key.passkey.reviewer).to_owned(),
        };
        for approval in &statement.requests {
            let request = self.request(approval.request_id)?;
            request.add_signature(entry, approval, signer.clone())?;
        }
        self.signatures += 1;
        Ok(())
    }
}

fn id_of(entry: &Entry) -> Result<RequestId, String> {
    entry
        .request_id
        .ok_or_else(|| "it names no request".to_owned())
}

fn check_holder(key: &ListedKey, claimed: &str, latest: Timestamp) -> Result<(), String> {
    let holder = &key.passkey.reviewer;
    if !is_same_name(holder, claimed) {
        return Err(format!(
            "it says that {} signed, but the passkey is listed for {}",
            excerpt(claimed),
            excerpt(holder)
        ));
    }
    match key.valid_until {
        Some(end) if end < latest => Err(format!(
            "this passkey of {} is listed as valid until {}, and the ledger had reached {}",
            excerpt(holder),
            time(end),
            time(latest)
        )),
        _ => Ok(()),
    }
}

/// A [`PasskeyError`] speaks to the reviewer who has just touched the key, and not to an auditor.
fn explain(error: PasskeyError) -> String {
    let cause = match error {
        PasskeyError::WrongOrigin { expected, found } => {
            return format!(
                "its signature was made at {}, but the passkey is listed for {}",
                excerpt(&found),
                excerpt(&expected)
            );
        }
        PasskeyError::Malformed => "its client data or authenticator data is malformed",
        PasskeyError::WrongType => "its client data is not that of an assertion",
        PasskeyError::WrongChallenge => {
            "its signature is for another statement than the one it has"
        }
        PasskeyError::CrossOrigin => "its signature was made in a frame inside another site",
        PasskeyError::WrongRelyingParty { .. } => {
            "its signature was made for another relying party"
        }
        PasskeyError::NotPresent => "its signature was made without a touch",
        PasskeyError::NotVerified => "its signature was made without a check of the user",
        PasskeyError::BadSignature | PasskeyError::OtherPasskey | PasskeyError::UnsupportedKey => {
            "its signature does not match the listed passkey"
        }
    };
    cause.to_owned()
}
