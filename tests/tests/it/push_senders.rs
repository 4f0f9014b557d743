//! Tests what the daemon tells an agent that sends its own pack, and what it does with a bad one.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use airlock_proto::message::ErrorCode::{InvalidArguments, Unavailable};
use airlock_proto::message::{Answer, Ask, Refusal, Reply};
use airlock_proto::source::GitQuery;
use airlock_proto::transfer::{Chunk, Ending, Need, PART_BYTES, Part};
use airlock_tests::Requester;
use airlock_tests::github::git;
use regex::Regex;

use crate::checks::refused;
use crate::push::{cached, noise, wait_until_no_pins};
use crate::push_sources::{OwnCheckout, commit, push_arguments, push_from};

/// The id of the call that asks for the push, which is the first on its connection.
const PUSH_CALL: u64 = 1;

/// Plays an agent that has asked for a push, and has answered truthfully until the pack was needed.
pub struct Sender {
    socket: Requester,
    transfer: u64,
    /// The pack that the daemon asked for.
    pack: Vec<u8>,
    /// All that the agent has said about its checkout.
    said: String,
    outcome: Option<Result<Reply, Refusal>>,
}

impl Sender {
    pub fn begin(own: &OwnCheckout, branch: &str, sha: &str) -> Self {
        let mut sender = Self {
            socket: own.gate.requester(),
            transfer: 0,
            pack: Vec::new(),
            said: sha.to_owned(),
            outcome: None,
        };
        sender.socket.send(Ask::CreateWithSource {
            action: "github.push".to_owned(),
            arguments: push_arguments(branch, sha).as_object().unwrap().clone(),
            working_checkout: None,
        });
        loop {
            let query = match sender.socket.receive().unwrap() {
                Answer::Need {
                    transfer,
                    need: Need::Git(query),
                    ..
                } => {
                    sender.transfer = transfer;
                    query
                }
                Answer::Reply { id, .. } if id != PUSH_CALL => continue,
                other => panic!("no pack was asked for: {other:?}"),
            };
            let output = answer(&own.path, &query);
            if let GitQuery::Pack { .. } = query {
                sender.pack = output;
                return sender;
            }
            sender.said += str::from_utf8(&output).unwrap();
            sender.send(Part::Bytes(Chunk(output)));
            sender.end();
        }
    }

    pub fn send(&mut self, part: Part) {
        let transfer = self.transfer;
        self.socket.send(Ask::Supply { transfer, part });
    }

    fn end(&mut self) {
        let stderr = String::new();
        self.send(Part::End(Ending::Complete { stderr }));
    }

    /// Returns the next answer. One to the push is also kept as the outcome.
    pub fn receive(&mut self) -> Result<Reply, Refusal> {
        let (id, result) = match self.socket.receive().unwrap() {
            Answer::Reply { id, reply } => (Some(id), Ok(*reply)),
            Answer::Refusal { id, refusal } => (id, Err(refusal)),
            other => panic!("not an answer: {other:?}"),
        };
        if id == Some(PUSH_CALL) {
            self.outcome = Some(result.clone());
        }
        result
    }

    pub fn outcome(&mut self) -> Result<Reply, Refusal> {
        while self.outcome.is_none() {
            let _ = self.receive();
        }
        self.outcome.clone().unwrap()
    }
}

fn answer(checkout: &Path, query: &GitQuery) -> Vec<u8> {
    let mut git = Command::new("/usr/bin/git");
    git.env_clear()
        .current_dir(checkout)
        .args(query.arguments());
    let mut git = git
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    git.stdin
        .take()
        .unwrap()
        .write_all(query.input().as_bytes())
        .unwrap();
    git.wait_with_output().unwrap().stdout
}

pub fn pins(own: &OwnCheckout) -> Vec<PathBuf> {
    cached(&own.gate, "pins")
}

#[track_caller]
pub fn assert_nothing_is_left(own: &OwnCheckout) {
    assert_eq!(pins(own), [] as [PathBuf; 0]);
    assert!(own.gate.requester().list().is_empty());
}

#[test]
#[ignore = "needs gh and git"]
fn the_daemon_names_only_ids_that_the_agent_gave_and_leaves_out_what_github_has() {
    let own = OwnCheckout::start(|_| {});
    let shared = commit(&own.path, "large", noise(200_000));
    git(&own.path, &["push", "origin", "HEAD:main"]);
    git(&own.path, &["clone", ".", "../colleague"]);
    let colleague = own.gate.folder().join("colleague");
    commit(&colleague, "b", "The agent has never seen this\n");
    git(
        &colleague,
        &["push", own.github.git_dir().to_str().unwrap(), "HEAD:main"],
    );
    let sha = commit(&own.path, "a", "one\n");

    let mut sender = Sender::begin(&own, "fix", &sha);
    assert!(sender.pack.len() < 2_000, "{}", sender.pack.len());
    sender.send(Part::Bytes(Chunk(sender.pack.clone())));
    sender.end();
    sender.outcome().unwrap();

    let id = Regex::new(r"\b[0-9a-f]{40}\b").unwrap();
    let ids_in = |text| {
        id.find_iter(text)
            .map(|id| id.as_str())
            .collect::<BTreeSet<_>>()
    };
    let named = ids_in(&sender.socket.transcript);
    assert!(named.contains(shared.as_str()));
    assert!(named.is_subset(&ids_in(&sender.said)), "{named:?}");
}

#[test]
#[ignore = "needs gh and git"]
fn a_corrupt_or_cut_off_pack_is_refused_and_leaves_nothing() {
    let own = OwnCheckout::start(|_| {});
    let sha = commit(&own.path, "a", noise(10_000));
    let damages: [fn(&mut Vec<u8>); 5] = [
        |pack| pack[5_000] ^= 1,
        |pack| pack.truncate(5_000),
        |pack| pack.clear(),
        |pack| pack.extend(b"More"),
        |pack| *pack = noise(10_000),
    ];

    for damage in damages {
        let mut sender = Sender::begin(&own, "fix", &sha);
        damage(&mut sender.pack);
        sender.send(Part::Bytes(Chunk(sender.pack.clone())));
        sender.end();

        refused(sender.outcome(), InvalidArguments, "corrupt");
        assert_nothing_is_left(&own);
    }
}

#[test]
#[ignore = "needs gh and git"]
fn an_endless_pack_is_refused_at_the_limit_and_leaves_nothing() {
    let own = OwnCheckout::start(|config| _ = config.limit("max_push_mib", 1));
    let mut sender = Sender::begin(&own, "fix", &commit(&own.path, "a", "one\n"));

    let mut taken = 0;
    loop {
        sender.send(Part::Bytes(Chunk(vec![0; PART_BYTES])));
        if sender.receive().is_err() {
            break;
        }
        taken += PART_BYTES;
        assert!(taken <= 1024 * 1024 + PART_BYTES);
    }

    refused(sender.outcome(), InvalidArguments, "1 MiB");
    assert_nothing_is_left(&own);
}

#[test]
#[ignore = "needs gh and git"]
fn a_part_that_is_too_large_or_for_another_connection_is_refused() {
    let own = OwnCheckout::start(|_| {});
    let mut sender = Sender::begin(&own, "fix", &commit(&own.path, "a", "one\n"));

    sender.send(Part::Bytes(Chunk(vec![0; PART_BYTES + 1])));
    refused(sender.receive(), InvalidArguments, "128 KiB");
    let stray = own.gate.requester().call(Ask::Supply {
        transfer: sender.transfer,
        part: Part::Bytes(Chunk(b"Stray".to_vec())),
    });
    refused(stray, InvalidArguments, "not open");

    sender.send(Part::Bytes(Chunk(sender.pack.clone())));
    sender.end();
    sender.outcome().unwrap();
}

#[test]
#[ignore = "needs gh and git"]
fn a_sender_that_stalls_holds_up_nobody_and_is_refused() {
    let own = OwnCheckout::start(|_| {});
    let sha = commit(&own.path, "a", "one\n");
    let mut sender = Sender::begin(&own, "stalled", &sha);
    let start = sender.pack[..20].to_vec();
    sender.send(Part::Bytes(Chunk(start)));
    sender.receive().unwrap();

    // The same agent pushes to the same repository, and the stalled connection still takes calls.
    push_from(&own.gate, &own.path, "other", &sha).success();
    sender.socket.send(Ask::Status);
    assert!(matches!(sender.receive(), Ok(Reply::Status(_))));

    refused(sender.outcome(), Unavailable, "stalled");
    assert_eq!(pins(&own).len(), 1);
    assert_eq!(own.gate.requester().list().len(), 1);
}

#[test]
#[ignore = "needs gh and git"]
fn a_sender_that_disconnects_leaves_nothing() {
    let own = OwnCheckout::start(|_| {});
    let sha = commit(&own.path, "a", "one\n");
    let mut sender = Sender::begin(&own, "fix", &sha);
    sender.send(Part::Bytes(Chunk(sender.pack.clone())));
    sender.receive().unwrap();
    assert_eq!(pins(&own).len(), 1);

    drop(sender);

    wait_until_no_pins(&own.gate);
    assert_nothing_is_left(&own);
    push_from(&own.gate, &own.path, "fix", &sha).success();
}
