//! Writes ledgers as someone could who has a daemon's signing key.

use std::fs;

use airlock_proto::digest::{Digest, canonical_json};
use airlock_proto::home::SIGNING_KEY;
use airlock_proto::ledger::{CHECKPOINT, Entry, Envelope, Source, signed_bytes};
use airlock_proto::passkey::{Approval, Passkey, Statement};
use airlock_proto::request::{RequestId, digest_input};
use airlock_tests::{ADD, Gate, Output, SoftPasskey, collaborator};
use ed25519_dalek::pkcs8::DecodePrivateKey;
use ed25519_dalek::{Signer, SigningKey};
use jiff::Timestamp;
use serde_json::{Value, json};

pub const ORIGIN: &str = "https://box.example:8443";

pub struct Person {
    pub name: &'static str,
    pub key: SoftPasskey,
}

impl Person {
    pub fn new(name: &'static str) -> Self {
        let key = SoftPasskey::new(ORIGIN);
        Self { name, key }
    }

    pub fn listed(&self) -> Passkey {
        self.key.public(self.name)
    }
}

/// A home, with the two reviewers whose keys the auditor has in `keys.json`.
pub struct Team {
    pub gate: Gate,
    pub dana: Person,
    pub erin: Person,
}

impl Team {
    pub fn new() -> Self {
        let gate = Gate::empty();
        gate.init();
        Self::at(gate)
    }

    pub fn at(gate: Gate) -> Self {
        let erin = Person {
            name: "erin",
            key: SoftPasskey::ed25519(ORIGIN),
        };
        let dana = Person::new("dana");
        let team = Self { gate, dana, erin };
        team.list(json!([team.dana.listed(), team.erin.listed()]));
        team
    }

    /// Replaces the auditor's list of keys.
    pub fn list(&self, passkeys: Value) {
        let listing = json!({"passkeys": passkeys});
        self.gate.file("keys.json", listing.to_string());
    }

    /// Starts a ledger from nothing, on the first of March.
    pub fn forge(&self) -> Ledger<'_> {
        Ledger {
            team: self,
            entries: Vec::new(),
            now: march(1),
        }
    }
}

pub fn march(day: u8) -> Timestamp {
    format!("2026-03-{day:02}T12:00:00Z").parse().unwrap()
}

pub fn other_digest() -> Digest {
    Digest::of_bytes(RequestId::random().to_string().as_bytes())
}

/// Returns the first run of the request that a `pending` entry asks for.
pub fn first_run(pending: &Entry) -> Approval {
    Approval {
        request_id: pending.request_id.unwrap(),
        request_digest: pending.request_digest.unwrap(),
        plan_digest: other_digest(),
        attempt: 1,
        binding: other_digest(),
    }
}

/// Each method that adds an entry returns its `seq`, which is also its line.
pub struct Ledger<'a> {
    team: &'a Team,
    pub entries: Vec<Entry>,
    pub now: Timestamp,
}

impl Ledger<'_> {
    pub fn add(&mut self, entry: Entry) -> usize {
        self.entries.push(entry);
        self.entries.len()
    }

    pub fn line(&mut self, line: usize) -> &mut Entry {
        &mut self.entries[line - 1]
    }

    /// Changes one of the fields that belong to an entry's kind, and returns its line.
    pub fn set(&mut self, line: usize, name: &str, value: Value) -> usize {
        self.line(line).details.insert(name.to_owned(), value);
        line
    }

    pub fn repeat(&mut self, line: usize) -> usize {
        let entry = self.line(line).clone();
        self.add(entry)
    }

    pub fn about(&self, run: Approval, kind: &str) -> Entry {
        Entry {
            request_id: Some(run.request_id),
            request_digest: Some(run.request_digest),
            plan_digest: Some(run.plan_digest),
            source: Some(Source::Web),
            ..Entry::new(kind, self.now)
        }
    }

    pub fn ask(&mut self) -> Approval {
        self.ask_for(ADD)
    }

    pub fn ask_for(&mut self, action: &str) -> Approval {
        let arguments = collaborator("bob");
        let input = digest_input(action, 1, arguments.as_object().unwrap());
        let pending = Entry {
            request_id: Some(RequestId::random()),
            request_digest: Some(Digest::of_json(&input)),
            ..Entry::new("pending", self.now)
        };
        let run = first_run(&pending);
        self.add(
            pending
                .with("action", action)
                .with("action_version", 1)
                .with("arguments", arguments),
        );
        run
    }

    /// Has a person really sign these runs, as after a review of their own.
    pub fn sign(&mut self, person: &Person, runs: &[Approval]) -> usize {
        let mut runs = runs.to_vec();
        for run in &mut runs {
            run.binding = other_digest();
        }
        let statement = Statement::approve(self.team.gate.key().id(), runs);
        self.sign_statement(person, &statement)
    }

    pub fn sign_statement(&mut self, person: &Person, statement: &Statement) -> usize {
        let assertion = json!(person.key.sign(&statement.challenge()));
        let entry = Entry {
            reviewer: Some(person.name.to_owned()),
            details: serde_json::from_value(assertion).unwrap(),
            ..Entry::new("assertion", self.now)
        };
        self.add(entry.with("statement", statement))
    }

    pub fn vote(&mut self, name: &str, run: Approval, assertion: Option<usize>) -> usize {
        let mut vote = self.about(run, "vote").with("assertion", assertion);
        vote.reviewer = Some(name.to_owned());
        self.add(vote)
    }

    pub fn signed_vote(&mut self, person: &Person, run: Approval) -> usize {
        let assertion = self.sign(person, &[run]);
        self.vote(person.name, run, Some(assertion))
    }

    pub fn both_vote(&mut self, run: Approval) -> [usize; 2] {
        let team = self.team;
        [&team.dana, &team.erin].map(|person| self.signed_vote(person, run))
    }

    pub fn approve(&mut self, run: Approval, votes: &[usize]) -> usize {
        let mut approval = self.about(run, "approved_for_execution");
        let voter = |line: &usize| self.entries[line - 1].reviewer.clone();
        let names: Vec<String> = votes.iter().filter_map(voter).collect();
        approval.reviewer = names.last().cloned();
        if !votes.is_empty() {
            approval = approval.with("votes", votes).with("approvers", names);
        }
        self.add(approval)
    }

    pub fn approve_by_both(&mut self, run: Approval) -> usize {
        let votes = self.both_vote(run);
        self.approve(run, &votes)
    }

    pub fn attempt(&mut self, run: Approval, status: &str) -> usize {
        let entry = self.about(run, "attempt");
        self.add(entry.with("attempt", run.attempt).with("status", status))
    }

    pub fn end(&mut self, run: Approval, state: &str) -> usize {
        self.add(self.about(run, state))
    }

    pub fn execute(&mut self, run: Approval) -> usize {
        self.attempt(run, "running");
        self.attempt(run, "succeeded");
        self.end(run, "executed")
    }

    /// Ends this run in doubt, and returns the next.
    pub fn fail(&mut self, run: Approval) -> Approval {
        self.attempt(run, "running");
        self.attempt(run, "uncertain");
        Approval {
            attempt: run.attempt + 1,
            ..run
        }
    }

    pub fn export(&self) -> String {
        let gate = &self.team.gate;
        let pem = fs::read_to_string(gate.home().join(SIGNING_KEY)).unwrap();
        let secret = SigningKey::from_pkcs8_pem(&pem).unwrap();
        let public = gate.key();
        let mut entries = self.entries.clone();
        for (entry, seq) in entries.iter_mut().zip(1..) {
            entry.seq = Some(seq);
        }
        entries.push(Entry::new(CHECKPOINT, self.now));

        let mut export = String::new();
        let mut prev = None;
        for entry in entries {
            let payload = canonical_json(&Entry { prev, ..entry });
            prev = Some(Digest::of_bytes(&payload));
            let signature = secret.sign(&signed_bytes(&payload)).to_bytes();
            export += &format!("{}\n", json!(Envelope::new(&payload, &signature, &public)));
        }
        export
    }

    pub fn audit(&self, flags: &str) -> Output {
        let flags: Vec<&str> = flags.split_whitespace().collect();
        super::audit(&self.team.gate, self.export(), &flags)
    }

    pub fn audit_with_keys(&self, flags: &str) -> Output {
        let keys = self.team.gate.folder().join("keys.json");
        self.audit(&format!("--reviewer-keys {} {flags}", keys.display()))
    }

    /// Asserts that the plain audit passes, and that with the reviewers' keys it fails at this line.
    #[track_caller]
    pub fn fails_at(&self, line: usize, flags: &str, cause: &str) {
        self.audit("").success();
        let failed = self.audit_with_keys(&format!("--json {flags}"));
        let failed = failed.exits(1).says(cause);
        assert_eq!(failed.json()["line"], line, "{}", failed.text());
    }
}
