//! Talks to the daemon's page over plain HTTP, for requests that no browser would send.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use airlock_proto::request::RequestId;
use serde_json::{Value, json};

use crate::{Authenticator, Config, DEADLINE, Gate, PASSPHRASE};

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A gate that serves its page, together with its reviewer's authenticator app.
pub struct Site {
    pub gate: Gate,
    pub app: Authenticator,
    pub port: u16,
    /// The port in the page's origin.
    public_port: u16,
}

impl Site {
    pub fn start() -> Self {
        Self::start_with(|_| {})
    }

    pub fn start_with(configure: impl FnOnce(&mut Config)) -> Self {
        let port = free_port();
        let gate =
            Gate::start_with(|config| configure(config.line("web", &format!("port = {port}"))));
        Self::of(gate, port)
    }

    /// Starts a site that browsers reach through a proxy on this port.
    pub fn start_behind(public_port: u16, configure: impl FnOnce(&mut Config)) -> Self {
        let origin = format!("origin = 'http://localhost:{public_port}'");
        Self {
            public_port,
            ..Self::start_with(|config| configure(config.line("web", &origin)))
        }
    }

    /// Takes a gate that already serves its page on this port.
    pub fn of(gate: Gate, port: u16) -> Self {
        Self {
            app: Authenticator::enrol(&mut gate.reviewer()),
            gate,
            port,
            public_port: port,
        }
    }

    pub fn origin(&self) -> String {
        format!("http://localhost:{}", self.public_port)
    }

    /// Returns a client that is not logged in, but sends the same `Host` and `Origin` as the page
    /// does.
    pub fn stranger(&self) -> Http {
        Http::to(self.port).with("origin", &self.origin())
    }

    #[track_caller]
    pub fn log_in(&mut self) -> Http {
        let code = self.app.code();
        self.stranger().log_in(&code)
    }
}

#[derive(Clone)]
pub struct Http {
    pub port: u16,
    pub headers: Vec<(String, String)>,
}

impl Http {
    pub fn to(port: u16) -> Self {
        Self {
            port,
            headers: vec![("host".to_owned(), format!("localhost:{port}"))],
        }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut changed = self.without(name);
        changed.headers.push((name.to_owned(), value.to_owned()));
        changed
    }

    pub fn without(&self, name: &str) -> Self {
        Self {
            headers: self
                .headers
                .iter()
                .filter(|(found, _)| found != name)
                .cloned()
                .collect(),
            ..*self
        }
    }

    #[track_caller]
    pub fn log_in(&self, code: &str) -> Self {
        self.with(
            "airlock-login",
            &self
                .post("login", json!({"passphrase": PASSPHRASE, "code": code}))
                .is(200)
                .body,
        )
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream
    }

    /// Sends a request, and leaves the answer unread. The server may hang up before it is all sent.
    pub fn begin(&self, method: &str, path: &str, body: &str) -> BufReader<TcpStream> {
        let headers: String = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = self.connect();
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{body}",
            body.len()
        );
        let _ = stream.write_all(request.as_bytes());
        BufReader::new(stream)
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Response {
        let mut stream = self.begin(method, path, body);
        let lines = stream.by_ref().lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let status = head
            .first()
            .expect("the server hung up")
            .split(' ')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        let mut response = Response {
            status,
            head,
            body: String::new(),
        };
        let length = response
            .header("content-length")
            .map_or(0, |length| length.parse().unwrap());
        stream
            .take(length)
            .read_to_string(&mut response.body)
            .unwrap();
        response
    }

    pub fn post(&self, call: &str, body: Value) -> Response {
        self.send("POST", &format!("/api/{call}"), &body.to_string())
    }

    /// Opens a request and reports its plan as read. Returns the command that approves it.
    #[track_caller]
    pub fn read(&self, id: RequestId) -> Value {
        let html = self.post("open", json!({"id": id})).is(200).body;
        let data = |name: &str| {
            html.split(&format!("data-{name}=\""))
                .nth(1)
                .unwrap()
                .split('"')
                .next()
                .unwrap()
        };
        let binding = data("binding");
        let plan = data("plan");
        self.post(
            "command",
            json!({"ready": {"id": id, "binding": binding, "plan_digest": plan}}),
        )
        .is(200);
        json!({"approve": {"id": id, "binding": binding}})
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub body: String,
    head: Vec<String>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.iter().filter_map(|line| line.split_once(':'));
        headers
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.body.contains(text),
            "{text:?} is not in:\n{}",
            self.body
        );
        self
    }
}
