//! Carries connections to the page as a tunnel does, and fails as tunnels do.

use std::io::Write;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use regex::Regex;

use crate::Site;
use crate::process::read_chunks;
use crate::watched::Watched;

const BAD_GATEWAY: &[u8] =
    b"HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub struct Relay(Watched<State>);

#[derive(Debug, Default)]
struct State {
    mode: Mode,
    connections: Vec<Connection>,
    /// The reply to the next request that holds this text is lost.
    losing: Option<&'static str>,
    /// Everything that browsers have sent to the daemon.
    sent: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Mode {
    #[default]
    Passing,
    Silent,
    Down,
}

#[derive(Debug)]
struct Connection {
    browser: TcpStream,
    /// This is opened at the browser's first bytes, if the relay passes them on.
    daemon: Option<TcpStream>,
    is_swallowed: bool,
    loses_reply: bool,
}

impl Relay {
    /// Starts a site whose origin is the relay.
    pub fn before_site() -> (Self, Site) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let site = Site::start_behind(listener.local_addr().unwrap().port(), |_| {});
        let state = Watched::<State>::default();
        let relay = Self(state.clone());
        let port = site.port;
        thread::spawn(move || {
            for browser in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || carry_request(&state, &browser, port));
            }
        });
        (relay, site)
    }

    /// Swallows all traffic from now on, and closes nothing. The connections that are in use never work again.
    pub fn go_silent(&self) {
        self.0.with(|state| {
            state.mode = Mode::Silent;
            for connection in &mut state.connections {
                connection.is_swallowed = connection.daemon.is_some();
            }
        });
    }

    /// Closes every connection, and each new one.
    pub fn go_down(&self) {
        self.0.with(|state| {
            state.mode = Mode::Down;
            state.connections.iter().for_each(Connection::close);
        });
    }

    /// Passes new connections on again, and closes those that came while it was silent.
    pub fn come_back(&self) {
        self.0.with(|state| {
            state.mode = Mode::Passing;
            let never_passed = |it: &&Connection| it.is_swallowed && it.daemon.is_none();
            let connections = state.connections.iter().filter(never_passed);
            connections.for_each(Connection::close);
        });
    }

    /// Waits until the page has answered a ping with the number that it gave its watch.
    #[track_caller]
    pub fn wait_for_pong(&self) {
        let number = Regex::new(r#"\{"number":\d+\}"#).unwrap();
        self.0.wait("a pong", |state| {
            let numbers: Vec<_> = number
                .find_iter(&state.sent)
                .map(|it| it.as_str())
                .collect();
            numbers
                .windows(2)
                .any(|pair| pair[0] == pair[1])
                .then_some(())
        });
    }

    /// Passes on the next request that holds this text, and answers 502 in place of its reply.
    pub fn lose_reply_to(&self, text: &'static str) {
        self.0.with(|state| state.losing = Some(text));
    }
}

impl Connection {
    fn close(&self) {
        for stream in self.daemon.iter().chain([&self.browser]) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn pass_on_closing(&self) {
        if !self.is_swallowed {
            self.close();
        }
    }
}

fn carry_request(shared: &Watched<State>, browser: &TcpStream, port: u16) {
    let number = shared.with(|state| {
        state.connections.push(Connection {
            browser: browser.try_clone().unwrap(),
            daemon: None,
            is_swallowed: false,
            loses_reply: false,
        });
        state.connections.len() - 1
    });
    read_chunks(browser, |chunk| {
        shared.with(|state| {
            let connection = &mut state.connections[number];
            connection.is_swallowed |= state.mode == Mode::Silent;
            if state.mode == Mode::Down {
                return connection.close();
            }
            if connection.is_swallowed {
                return;
            }
            let request = String::from_utf8_lossy(chunk);
            state.sent += &request;
            let is_named = |text: &mut &str| request.contains(*text);
            connection.loses_reply |= state.losing.take_if(is_named).is_some();
            if connection.daemon.is_none() {
                connection.daemon = connect(shared, port, number);
            }
            match &mut connection.daemon {
                Some(daemon) => _ = daemon.write_all(chunk),
                None => connection.close(),
            }
        });
    });
    shared.with(|state| state.connections[number].pass_on_closing());
}

fn connect(shared: &Watched<State>, port: u16, number: usize) -> Option<TcpStream> {
    let daemon = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()?;
    let replies = daemon.try_clone().unwrap();
    let shared = shared.clone();
    thread::spawn(move || carry_reply(&shared, &replies, number));
    Some(daemon)
}

fn carry_reply(shared: &Watched<State>, daemon: &TcpStream, number: usize) {
    read_chunks(daemon, |chunk| {
        shared.with(|state| {
            let connection = &mut state.connections[number];
            if connection.loses_reply {
                let _ = connection.browser.write_all(BAD_GATEWAY);
                connection.close();
            } else if !connection.is_swallowed {
                let _ = connection.browser.write_all(chunk);
            }
        });
    });
    shared.with(|state| state.connections[number].pass_on_closing());
}

/// This ends the threads that carry connections.
impl Drop for Relay {
    fn drop(&mut self) {
        self.go_down();
    }
}
