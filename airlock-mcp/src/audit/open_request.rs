//! Holds what is known of a request that has not ended, and refuses an entry that doesn't fit it.

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;
use airlock_proto::local;
use airlock_proto::passkey::Approval;
use airlock_proto::request::{RequestId, State, digest_input};
use airlock_proto::reviewer::AttemptStatus;
use airlock_proto::reviewer::is_same_name;
use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::fields;

/// The holder of a key, as the auditor's list names them.
#[derive(Clone)]
pub struct Signer {
    pub account: String,
    pub person: String,
}

/// Who signed an approval.
#[derive(Default)]
pub struct Proof {
    pub signers: Vec<Signer>,
}

impl Proof {
    /// Returns each person once, however many times, keys or accounts they signed with.
    pub fn people(&self) -> Vec<&str> {
        let mut people: Vec<&str> = Vec::new();
        for Signer { person, .. } in &self.signers {
            if !people.iter().any(|known| is_same_name(known, person)) {
                people.push(person);
            }
        }
        people
    }
}

pub struct OpenRequest {
    id: RequestId,
    digest: Digest,
    is_local: bool,
    /// The last run that was approved.
    run: Option<Run>,
    /// These two are for the next run. An approval uses them up.
    signatures: Vec<Signature>,
    votes: Vec<Vote>,
}

struct Run {
    number: u32,
    plan: Option<Digest>,
    /// This is `None` until the run's first `attempt` entry.
    status: Option<AttemptStatus>,
}

struct Signature {
    seq: Option<u64>,
    signer: Signer,
    plan: Digest,
    binding: Digest,
    has_vote: bool,
}

struct Vote {
    seq: Option<u64>,
    reviewer: String,
    plan: Option<Digest>,
    signer: Option<Signer>,
}

#[derive(Deserialize)]
struct PendingFields {
    action: String,
    action_version: u32,
    arguments: Map<String, Value>,
}

#[derive(Deserialize)]
struct VoteFields {
    assertion: Option<u64>,
}

#[derive(Deserialize)]
struct VoidedFields {
    vote: u64,
}

#[derive(Deserialize)]
struct ApprovalFields {
    #[serde(default)]
    votes: Vec<u64>,
}

#[derive(Deserialize)]
struct AttemptFields {
    attempt: u32,
    status: AttemptStatus,
}

impl OpenRequest {
    /// A signature covers only the request's digest, so that is worked out again from what was asked.
    pub fn new(id: RequestId, pending: &Entry) -> Result<Self, String> {
        let asked: PendingFields = fields::parse(pending)?;
        let digest = pending.request_digest.ok_or("it has no request digest")?;
        let input = digest_input(&asked.action, asked.action_version, &asked.arguments);
        let is_local = digest != Digest::of_json(&input);
        if is_local && !local::ACTIONS.contains(&asked.action.as_str()) {
            return Err("its request digest is not that of its action and arguments".to_owned());
        }
        Ok(Self {
            id,
            digest,
            is_local,
            run: None,
            signatures: Vec::new(),
            votes: Vec::new(),
        })
    }

    /// Whether it is for a local action, of which the ledger has only a preview and a keyed digest.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    pub fn check_digest(&self, named: Option<Digest>) -> Result<(), String> {
        if named == Some(self.digest) {
            return Ok(());
        }
        Err(format!(
            "it is for another request digest than the one that {} was asked with",
            self.id
        ))
    }

    /// Takes this request's part of a statement whose signature has been checked.
    pub fn add_signature(
        &mut self,
        entry: &Entry,
        signed: &Approval,
        signer: Signer,
    ) -> Result<(), String> {
        let id = self.id;
        self.check_digest(Some(signed.request_digest))?;
        let next = self.next_attempt();
        if signed.attempt != next {
            return Err(format!(
                "its statement is for attempt {} of {id}, but attempt {next} is next",
                signed.attempt
            ));
        }
        // The binding shows a replay. The signature's bytes don't, since anyone can change its S.
        let is_same = |earlier: &Signature| {
            earlier.binding == signed.binding && earlier.signer.account == signer.account
        };
        if self.signatures.iter().any(is_same) {
            return Err(format!("its statement for {id} was used before"));
        }
        self.signatures.push(Signature {
            seq: entry.seq,
            signer,
            plan: signed.plan_digest,
            binding: signed.binding,
            has_vote: false,
        });
        Ok(())
    }

    pub fn add_vote(&mut self, entry: &Entry) -> Result<(), String> {
        let VoteFields { assertion } = fields::parse(entry)?;
        let signer = assertion.map(|seq| self.use_signature(seq, entry));
        self.votes.push(Vote {
            seq: entry.seq,
            reviewer: entry.reviewer.clone().unwrap_or_default(),
            plan: entry.plan_digest,
            signer: signer.transpose()?,
        });
        Ok(())
    }

    fn use_signature(&mut self, seq: u64, vote: &Entry) -> Result<Signer, String> {
        let id = self.id;
        let next = self.next_attempt();
        let mut signatures = self.signatures.iter_mut();
        let Some(signature) = signatures.find(|signature| signature.seq == Some(seq)) else {
            return Err(format!(
                "it rests on entry {seq}, which is no signature for attempt {next} of {id}"
            ));
        };
        if signature.has_vote {
            return Err(format!("the signature in entry {seq} was used before"));
        }
        if vote.plan_digest != Some(signature.plan) {
            return Err(format!("it is for another plan than entry {seq} signed"));
        }
        let claimed = vote.reviewer.as_deref().unwrap_or_default();
        if !is_same_name(claimed, &signature.signer.account) {
            return Err(format!(
                "it says that {} voted, but {} signed entry {seq}",
                excerpt(claimed),
                excerpt(&signature.signer.account)
            ));
        }
        signature.has_vote = true;
        Ok(signature.signer.clone())
    }

    pub fn void_vote(&mut self, entry: &Entry) -> Result<(), String> {
        let VoidedFields { vote: seq } = fields::parse(entry)?;
        self.votes.retain(|vote| vote.seq != Some(seq));
        Ok(())
    }

    pub fn approve(&mut self, entry: &Entry) -> Result<Proof, String> {
        let ApprovalFields { votes: cited } = fields::parse(entry)?;
        let number = self.next_attempt();
        let mut proof = Proof::default();
        let mut voters = Vec::new();
        for seq in cited {
            let Some(place) = self.votes.iter().position(|vote| vote.seq == Some(seq)) else {
                return Err(format!(
                    "it rests on entry {seq}, which is no unused vote for attempt {number} of {}",
                    self.id
                ));
            };
            let vote = self.votes.swap_remove(place);
            if vote.plan != entry.plan_digest {
                return Err(format!(
                    "it is for another plan than the vote in entry {seq}"
                ));
            }
            voters.push(vote.reviewer);
            proof.signers.extend(vote.signer);
        }
        if !voters.is_empty() || entry.details.contains_key("approvers") {
            check_names(&fields::reviewers(entry), &voters)?;
        }

        self.signatures.clear();
        self.votes.clear();
        self.run = Some(Run {
            number,
            plan: entry.plan_digest,
            status: None,
        });
        Ok(proof)
    }

    /// One approval allows one entry for the start of a run, and one for its end.
    pub fn add_attempt(&mut self, entry: &Entry) -> Result<(), String> {
        let AttemptFields { attempt, status } = fields::parse(entry)?;
        let id = self.id;
        if self.is_local {
            return Err(format!(
                "it runs a command for {id}, which was asked for as a local action"
            ));
        }
        let run = self.approved_run(entry)?;
        let is_in_turn = match run.status {
            None => true,
            Some(AttemptStatus::Running) => status != AttemptStatus::Running,
            Some(_) => false,
        };
        if attempt != run.number || !is_in_turn {
            return Err(format!("it runs {id} again, with no new approval"));
        }
        run.status = Some(status);
        Ok(())
    }

    pub fn check_end(&mut self, entry: &Entry, state: State) -> Result<(), String> {
        if matches!(state, State::Executed | State::ManuallyExecuted) {
            self.approved_run(entry)?;
        }
        Ok(())
    }

    fn approved_run(&mut self, entry: &Entry) -> Result<&mut Run, String> {
        let id = self.id;
        match &mut self.run {
            None => Err(format!("it says that {id} ran, but nothing approved that")),
            Some(run) if run.plan != entry.plan_digest => Err(format!(
                "it says that {id} ran with another plan than was approved"
            )),
            Some(run) => Ok(run),
        }
    }

    fn next_attempt(&self) -> u32 {
        self.run
            .as_ref()
            .map_or(1, |run| run.number.saturating_add(1))
    }
}

/// A report shows the names that an approval gives, so they must be exactly those of its votes.
fn check_names(named: &[&str], voters: &[String]) -> Result<(), String> {
    for name in named {
        if !voters.iter().any(|voter| is_same_name(voter, name)) {
            let name = excerpt(name);
            return Err(format!("it names {name}, but rests on no vote of theirs"));
        }
    }
    for voter in voters {
        if !named.iter().any(|name| is_same_name(voter, name)) {
            let voter = excerpt(voter);
            return Err(format!(
                "it rests on a vote of {voter}, but hides that name"
            ));
        }
    }
    Ok(())
}
