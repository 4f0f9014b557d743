//! A stand-in for GitHub's REST API on a Unix socket, for the real `gh` to talk to.
//!
//! To add a route, give [`Repo`] the state that it needs and `routes.rs` an arm.

mod http;
mod routes;
mod state;

use std::fs;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread;

use serde_json::json;
use tempfile::TempDir;

pub use http::Request;
use http::Response;
pub use state::{Invitation, Repo, World};

use crate::Config;
use crate::watched::Watched;

/// The one host that `gh` speaks plain HTTP to.
pub const HOST: &str = "github.localhost";
pub const TOKEN: &str = "gho_onlyTheStandInTakesThisToken";

#[derive(Clone, Debug)]
pub enum Fault {
    /// Answers with this status and changes nothing.
    Status(u16),
    /// Answers 301 with this path as the new address, and changes nothing.
    MovedTo(String),
    /// Does the work, then hangs up without an answer.
    ResetAfterWrite,
}

pub struct GitHub {
    server: Watched<Server>,
    folder: TempDir,
}

#[derive(Debug, Default)]
struct Server {
    world: World,
    log: Vec<Request>,
    faults: Vec<(String, Fault)>,
    stopped: bool,
}

impl GitHub {
    /// Starts with one empty repository, `acme/app`, and a `gh` configuration that is logged in.
    pub fn start() -> Self {
        let github = Self { server: Watched::default(), folder: tempfile::tempdir().unwrap() };
        github.world(|world| world.repos.insert("acme/app".to_owned(), Repo::default()));
        let settings = format!("version: \"1\"\nhttp_unix_socket: {}\n", github.socket().display());
        fs::write(github.folder.path().join("config.yml"), settings).unwrap();
        github.log_in(TOKEN);

        let (listener, server) = (UnixListener::bind(github.socket()).unwrap(), github.server.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !server.with(|server| server.stopped)) {
                let server = server.clone();
                thread::spawn(move || serve(&stream, &server));
            }
        });
        github
    }

    /// Makes a gate use the installed `gh`, and that `gh` use this server.
    pub fn configure(&self, config: &mut Config) {
        let search_path = std::env::var_os("PATH").unwrap();
        let mut candidates = std::env::split_paths(&search_path).map(|folder| folder.join("gh"));
        config.gh = candidates.find(|gh| gh.is_file()).expect("this test needs gh in PATH");
        config.gh_config_dir = self.folder.path().to_owned();
    }

    /// Sets the token that `gh` sends.
    pub fn log_in(&self, token: &str) {
        let login = format!("user: owner\n  oauth_token: {token}\n  users:\n    owner:\n      oauth_token: {token}");
        fs::write(self.folder.path().join("hosts.yml"), format!("{HOST}:\n  {login}\n")).unwrap();
    }

    /// Leaves the login as `gh auth login` does by default: a user's name, and no token on disk.
    pub fn move_token_to_keyring(&self) {
        let login = format!("{HOST}:\n  user: owner\n  users:\n    owner:\n");
        fs::write(self.folder.path().join("hosts.yml"), login).unwrap();
    }

    /// Reads or changes what the server holds.
    pub fn world<R>(&self, change: impl FnOnce(&mut World) -> R) -> R {
        self.server.with(|server| change(&mut server.world))
    }

    pub fn repo<R>(&self, name: &str, change: impl FnOnce(&mut Repo) -> R) -> R {
        self.world(|world| change(world.repos.get_mut(name).unwrap()))
    }

    /// Makes the next request to a route, such as `PUT /repos/acme/app/collaborators/bob`, go wrong.
    pub fn fail_once(&self, route: &str, fault: Fault) {
        self.server.with(|server| server.faults.push((route.to_owned(), fault)));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.with(|server| server.log.clone())
    }

    /// The requests that were not GETs.
    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.method != "GET").collect()
    }

    fn socket(&self) -> PathBuf {
        self.folder.path().join("github.sock")
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.with(|server| server.stopped = true);
        let _wakes_the_listener = UnixStream::connect(self.socket());
    }
}

fn serve(stream: &UnixStream, server: &Watched<Server>) -> std::io::Result<()> {
    let request = Request::read(stream)?;
    server.with(|server| server.answer(&request)).map_or(Ok(()), |response| response.write(stream))
}

impl Server {
    fn answer(&mut self, request: &Request) -> Option<Response> {
        self.log.push(request.clone());
        if request.header("authorization").and_then(|value| value.split(' ').nth(1)) != Some(TOKEN) {
            return Some(Response::json(401, json!({"message": "Bad credentials"})));
        }
        let fault = self.faults.iter().position(|(route, _)| *route == request.route());
        match fault.map(|index| self.faults.remove(index).1) {
            None => Some(routes::answer(&mut self.world, request)),
            Some(Fault::Status(status)) => Some(Response::json(status, json!({"message": "Injected fault"}))),
            Some(Fault::MovedTo(path)) => Some(Response::empty(301).with_header("Location", http::url(&path))),
            Some(Fault::ResetAfterWrite) => {
                routes::answer(&mut self.world, request);
                None
            }
        }
    }
}
