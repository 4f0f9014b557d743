//! Plays a reviewer who uses the reviewer API directly, one step at a time.

use std::collections::HashMap;
use std::path::Path;
use std::thread;

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Answer, Bound, Command, Overview, Rejection, Reply, Review, View};
use airlock_review::client::{Calls, Client, ClientError, Credentials};

use crate::watched::Watched;

pub struct Reviewer {
    calls: Calls,
    inbox: Watched<Inbox>,
}

#[derive(Debug, Default)]
struct Inbox {
    results: HashMap<u64, Result<Reply, Rejection>>,
    changed: bool,
    closed: bool,
}

impl Reviewer {
    #[track_caller]
    pub fn log_in(socket: &Path, name: &str, passphrase: &str) -> Result<Self, Rejection> {
        let credentials = Credentials {
            reviewer: Some(name.to_owned()),
            passphrase: passphrase.to_owned().into(),
        };
        let (calls, mut answers) = match Client::log_in(socket, &credentials, View::Console) {
            Ok(client) => client.split(),
            Err(ClientError::Rejected(rejection)) => return Err(rejection),
            Err(error) => panic!("{error}"),
        };
        let inbox = Watched::<Inbox>::default();
        let sink = inbox.clone();
        thread::spawn(move || {
            while let Ok(answer) = answers.receive() {
                sink.with(|inbox| match answer {
                    Answer::To { id, result } => drop(inbox.results.insert(id, result)),
                    Answer::Changed => inbox.changed = true,
                });
            }
            sink.with(|inbox| inbox.closed = true);
        });
        Ok(Self { calls, inbox })
    }

    /// Sends a command and returns its answer, or `None` if the daemon hung up instead.
    #[track_caller]
    pub fn try_call(&mut self, command: Command) -> Option<Result<Reply, Rejection>> {
        let id = self.calls.send(command).ok()?;
        self.try_answer(id)
    }

    /// Sends a command without waiting, and returns the id for [`Reviewer::try_answer`].
    #[track_caller]
    pub fn send(&mut self, command: Command) -> u64 {
        self.calls.send(command).unwrap()
    }

    /// The answer to a command that was sent earlier, or `None` if the daemon hung up instead.
    #[track_caller]
    pub fn try_answer(&mut self, id: u64) -> Option<Result<Reply, Rejection>> {
        self.inbox.wait("an answer", |inbox| {
            inbox
                .results
                .remove(&id)
                .map(Some)
                .or(inbox.closed.then_some(None))
        })
    }

    #[track_caller]
    pub fn call(&mut self, command: Command) -> Result<Reply, Rejection> {
        self.try_call(command)
            .expect("the daemon hung up without an answer")
    }

    #[track_caller]
    pub fn open(&mut self, id: RequestId) -> Review {
        self.review(Command::Open { id })
    }

    /// Opens a request and reports its plan as read. Returns the binding that a decision must send
    /// back.
    #[track_caller]
    pub fn read(&mut self, id: RequestId) -> Digest {
        let review = self.open(id);
        let binding = review.binding.unwrap();
        let plan_digest = review.plan_digest.unwrap();
        self.call(Command::Ready {
            id,
            binding,
            plan_digest,
        })
        .unwrap();
        binding
    }

    /// Reads and approves, without waiting for the attempt.
    #[track_caller]
    pub fn approve(&mut self, id: RequestId) {
        let binding = self.read(id);
        self.call(Command::approve(id, binding)).unwrap();
    }

    #[track_caller]
    pub fn await_attempt(&mut self, id: RequestId) -> Review {
        self.review(Command::AwaitAttempt { id })
    }

    /// Approves a request, and returns it as it is once the attempt has ended.
    #[track_caller]
    pub fn execute(&mut self, id: RequestId) -> Review {
        self.approve(id);
        self.await_attempt(id)
    }

    #[track_caller]
    pub fn deny(&mut self, id: RequestId, note: &str) {
        let binding = self.open(id).binding.unwrap();
        self.call(Command::Deny {
            id,
            binding,
            note: Some(note.to_owned()),
        })
        .unwrap();
    }

    /// Reads each of these requests, and approves them in one decision. It doesn't wait for them to run.
    #[track_caller]
    pub fn approve_together(&mut self, ids: &[RequestId]) -> Result<Reply, Rejection> {
        let requests = ids
            .iter()
            .map(|&id| Bound {
                id,
                binding: self.read(id),
            })
            .collect();
        self.call(Command::approve_together(requests))
    }

    /// Waits until none of these can go on without another decision.
    #[track_caller]
    pub fn await_together(&mut self, ids: &[RequestId]) -> Vec<Review> {
        match self.call(Command::AwaitTogether { ids: ids.to_vec() }) {
            Ok(Reply::Reviews(reviews)) => reviews,
            other => panic!("not reviews: {other:?}"),
        }
    }

    #[track_caller]
    pub fn overview(&mut self) -> Overview {
        match self.call(Command::Overview) {
            Ok(Reply::Overview(overview)) => *overview,
            other => panic!("not an overview: {other:?}"),
        }
    }

    /// Goes online, and waits until `found` returns a value for the overview.
    #[track_caller]
    pub fn wait_for<R>(&mut self, what: &str, mut found: impl FnMut(Overview) -> Option<R>) -> R {
        self.call(Command::Watch).unwrap();
        loop {
            if let Some(result) = found(self.overview()) {
                return result;
            }
            self.inbox.wait(what, |inbox| {
                std::mem::take(&mut inbox.changed).then_some(())
            });
        }
    }

    #[track_caller]
    fn review(&mut self, command: Command) -> Review {
        match self.call(command) {
            Ok(Reply::Review(review)) => *review,
            other => panic!("not a review: {other:?}"),
        }
    }
}
