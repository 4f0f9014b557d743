//! Plays an agent that speaks to its socket directly, without `airlock-mcp`.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use airlock_proto::batch::{BatchId, BatchView, Step};
use airlock_proto::ledger::PublicKey;
use airlock_proto::message::{Answer, Ask, Call, Refusal, Reply, Status};
use airlock_proto::request::{RequestId, RequestView, State};
use serde_json::{Value, json};

use crate::DEADLINE;

pub const ADD: &str = "github.add_collaborator";
pub const REMOVE: &str = "github.remove_collaborator";

/// The arguments of [`ADD`] or [`REMOVE`] for this user and `acme/app`.
pub fn collaborator(user: &str) -> Value {
    json!({"repo": "acme/app", "user": user, "reason": "They work on this release."})
}

/// The call that asks for a batch of these actions with their arguments.
pub fn batch_of(steps: &[(&str, Value)], mut options: Value) -> Ask {
    let step = |(action, arguments): &(&str, Value)| Step {
        action: (*action).to_owned(),
        arguments: arguments.as_object().unwrap().clone(),
        source: None,
    };
    let options = options.as_object_mut().unwrap();
    options
        .entry("reason")
        .or_insert(json!("The release needs all of this."));
    Ask::CreateBatch {
        steps: steps.iter().map(step).collect(),
        options: options.clone(),
    }
}

pub struct Requester {
    stream: BufReader<UnixStream>,
    key: PublicKey,
    last_id: u64,
    /// Every byte that the daemon has sent.
    pub transcript: String,
}

impl Requester {
    pub fn connect(socket: &Path, key: PublicKey) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.set_write_timeout(Some(DEADLINE)).unwrap();
        Self {
            stream: BufReader::new(stream),
            key,
            last_id: 0,
            transcript: String::new(),
        }
    }

    /// Sends raw bytes. It is no error if the daemon has hung up, because its refusal can still be
    /// read.
    pub fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        if let Err(error) = self.stream.get_mut().write_all(bytes.as_ref()) {
            assert!(
                matches!(
                    error.kind(),
                    ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
                ),
                "{error}"
            );
        }
    }

    /// The next frame, or `None` if the daemon hung up.
    #[track_caller]
    pub fn receive(&mut self) -> Option<Answer> {
        let mut line = String::new();
        if let Err(error) = self.stream.read_line(&mut line) {
            assert_eq!(
                error.kind(),
                ErrorKind::ConnectionReset,
                "the daemon did not answer"
            );
        }
        self.transcript += &line;
        (!line.is_empty()).then(|| serde_json::from_str(&line).unwrap())
    }

    /// The next frame that is not an event, or `None` if the daemon hung up.
    #[track_caller]
    pub fn try_answer(&mut self) -> Option<Result<Reply, Refusal>> {
        loop {
            match self.receive()? {
                Answer::Reply { reply, .. } => return Some(Ok(*reply)),
                Answer::Refusal { refusal, .. } => return Some(Err(refusal)),
                Answer::Event(_) => {}
                need @ Answer::Need { .. } => panic!("nothing was offered: {need:?}"),
            }
        }
    }

    #[track_caller]
    pub fn answer(&mut self) -> Result<Reply, Refusal> {
        self.try_answer()
            .expect("the daemon hung up without an answer")
    }

    pub fn send(&mut self, ask: Ask) {
        self.last_id += 1;
        self.send_bytes(format!(
            "{}\n",
            json!(Call {
                id: self.last_id,
                ask
            })
        ));
    }

    #[track_caller]
    pub fn call(&mut self, ask: Ask) -> Result<Reply, Refusal> {
        self.send(ask);
        self.answer()
    }

    /// Makes a call that gives one request, and checks its receipt.
    #[track_caller]
    pub fn request(&mut self, ask: Ask) -> Result<RequestView, Refusal> {
        match self.call(ask)? {
            Reply::Created { request, .. } | Reply::Request(request) => {
                Ok(request.check(&self.key).unwrap())
            }
            other => panic!("not a request: {other:?}"),
        }
    }

    #[track_caller]
    pub fn create(&mut self, action: &str, arguments: Value) -> Result<RequestView, Refusal> {
        self.request(Ask::Create {
            action: action.to_owned(),
            arguments: arguments.as_object().unwrap().clone(),
        })
    }

    /// Makes a call that gives a batch, and checks its receipts.
    #[track_caller]
    pub fn batch(&mut self, ask: Ask) -> Result<BatchView, Refusal> {
        match self.call(ask)? {
            Reply::BatchCreated { batch, .. } | Reply::Batch(batch) => {
                Ok(batch.check(&self.key).unwrap())
            }
            other => panic!("not a batch: {other:?}"),
        }
    }

    /// Asks for a batch of these actions with their arguments. It has a reason unless `options` gives one.
    #[track_caller]
    pub fn create_batch(
        &mut self,
        steps: &[(&str, Value)],
        options: Value,
    ) -> Result<BatchView, Refusal> {
        self.batch(batch_of(steps, options))
    }

    /// Asks to add these users to `acme/app`, in one batch.
    #[track_caller]
    pub fn ask_to_add_all(&mut self, users: &[&str], options: Value) -> BatchView {
        let step = |user| (ADD, json!({"repo": "acme/app", "user": user}));
        let steps: Vec<_> = users.iter().map(step).collect();
        self.create_batch(&steps, options).unwrap()
    }

    #[track_caller]
    pub fn get_batch(&mut self, id: BatchId, wait_seconds: u32) -> BatchView {
        self.batch(Ask::GetBatch { id, wait_seconds }).unwrap()
    }

    /// Asks for a local action that needs no person, and returns its `result`.
    #[track_caller]
    pub fn run(&mut self, action: &str, arguments: Value) -> Value {
        let id = self.create(action, arguments).unwrap().id;
        let request = self.wait_until_final(id);
        let result = Value::from(request.result.expect("a result"));
        assert_eq!(
            request.state == State::Executed,
            result.get("code").is_none(),
            "{}: {result}",
            request.state
        );
        result
    }

    /// Asks to add this user to `acme/app`.
    #[track_caller]
    pub fn ask_to_add(&mut self, user: &str) -> RequestId {
        self.create(ADD, collaborator(user)).unwrap().id
    }

    #[track_caller]
    pub fn get(&mut self, id: RequestId) -> RequestView {
        self.request(Ask::Get {
            id,
            wait_seconds: 0,
        })
        .unwrap()
    }

    #[track_caller]
    pub fn wait_until_final(&mut self, id: RequestId) -> RequestView {
        let mut wait = || {
            let wait_seconds = 50;
            self.request(Ask::Get { id, wait_seconds }).unwrap()
        };
        let mut request = wait();
        // The first wait also ends for an attempt of which this connection has not heard.
        if !request.state.is_final() && request.cause.is_some() {
            request = wait();
        }
        assert!(request.state.is_final(), "still waiting: {request:?}");
        request
    }

    #[track_caller]
    pub fn cancel(&mut self, id: RequestId) -> RequestView {
        self.request(Ask::Cancel { id }).unwrap()
    }

    /// Lists the newest hundred requests.
    #[track_caller]
    pub fn list(&mut self) -> Vec<RequestView> {
        match self.call(Ask::List {
            state: None,
            limit: 100,
            cursor: None,
        }) {
            Ok(Reply::Requests { requests, .. }) => requests
                .into_iter()
                .map(|r| r.check(&self.key).unwrap())
                .collect(),
            other => panic!("not a list: {other:?}"),
        }
    }

    #[track_caller]
    pub fn status(&mut self) -> Status {
        match self.call(Ask::Status) {
            Ok(Reply::Status(status)) => status,
            other => panic!("not a status: {other:?}"),
        }
    }
}
