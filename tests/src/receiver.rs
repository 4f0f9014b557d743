//! Receives webhook calls on the loopback address.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::thread;

use jiff::Timestamp;

use crate::github::http::{Request, Response};
use crate::watched::Watched;

pub struct Receiver {
    /// The address to post to, such as `http://127.0.0.1:4000`.
    pub origin: String,
    received: Watched<VecDeque<Request>>,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            received: Watched::default(),
        };
        let received = receiver.received.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Ok(request) = Request::read(&stream) else {
                    continue;
                };
                let _ = Response::empty(200).write(Timestamp::now(), &stream);
                received.with(|received| received.push_back(request));
            }
        });
        receiver
    }

    #[track_caller]
    pub fn next(&self) -> Request {
        self.received.wait("a notification", VecDeque::pop_front)
    }
}
