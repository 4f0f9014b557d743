//! Stands in for GitHub's REST API on a Unix socket, so that the real `gh` can talk to it.
//!
//! To add a route, add its state to [`Repo`] and a match arm to one of the files in `routes/`.

mod git;
pub(crate) mod http;
mod routes;
mod state;

use std::fs;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;

use tempfile::TempDir;

use crate::Config;
use crate::watched::Watched;
pub use git::git;
pub use http::Request;
use http::Response;
pub use state::{Comment, FIRST_COMMIT, Invitation, Issue, Pull, Release, Repo, Run, World};

/// For this host, `gh` uses the same paths as for github.com.
pub const HOST: &str = "github.localhost";
/// For this host, `gh` uses `/api/v3` paths. Over a Unix socket it speaks plain HTTP to any host.
pub const ENTERPRISE_HOST: &str = "enterprise.localhost";
pub const TOKEN: &str = "gho_onlyTheStandInTakesThisToken";
/// A token that can't write and is not shown drafts.
pub const READ_TOKEN: &str = "github_pat_onlyReadsFromTheStandIn";
/// This text is in the headers and the body of every reply, so that tests can find where a reply
/// ends up.
pub const REPLY_MARK: &str = "onlyARepliedFieldHoldsThis";

#[derive(Clone, Debug)]
pub enum Fault {
    /// Answers with this status and changes nothing.
    Status(u16),
    /// Answers 301 with this path as the new address, and changes nothing.
    MovedTo(String),
    /// Does the work, then hangs up without an answer.
    ResetAfterWrite,
    /// Does the work, and never answers.
    HangAfterWrite,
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
    /// Connections that are kept open with no answer.
    hanging: Vec<UnixStream>,
    stopped: bool,
}

impl GitHub {
    /// Starts with the organisation `acme`, its repository `acme/app`, and a `gh` that is logged in
    /// as `owner`.
    pub fn start() -> Self {
        let github = Self {
            server: Watched::default(),
            folder: tempfile::tempdir().unwrap(),
        };
        github.world(|world| {
            (world.login, world.organisations) = ("owner".into(), ["acme".into()].into());
            world.repos.insert("acme/app".to_owned(), Repo::default());
        });
        github.write_settings(github.folder.path(), TOKEN);

        let listener = UnixListener::bind(github.socket()).unwrap();
        let server = github.server.clone();
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !server.with(|server| server.stopped))
            {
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
        config.gh = candidates
            .find(|gh| gh.is_file())
            .expect("this test needs gh in PATH");
        config.gh_config_dir = self.folder.path().to_owned();
    }

    /// Gives the verifier a login of its own, with [`READ_TOKEN`].
    pub fn configure_verifier(&self, config: &mut Config) {
        let folder = self.folder.path().join("read-only");
        fs::create_dir(&folder).unwrap();
        self.write_settings(&folder, READ_TOKEN);
        config
            .github
            .push(format!("verify_config_dir = '{}'", folder.display()));
    }

    /// Sets the token that `gh` sends.
    pub fn log_in(&self, token: &str) {
        write_login(self.folder.path(), token);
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

    /// Makes the next request to a route, such as `PUT /repos/acme/app/collaborators/bob`, go
    /// wrong.
    pub fn fail_once(&self, route: &str, fault: Fault) {
        self.server
            .with(|server| server.faults.push((route.to_owned(), fault)));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.with(|server| server.log.clone())
    }

    pub fn wait_until_hanging(&self) {
        self.server.wait("a request to hang", |server| {
            server.hanging.first().map(drop)
        });
    }

    /// Returns the requests that were not GETs.
    pub fn writes(&self) -> Vec<Request> {
        self.requests()
            .into_iter()
            .filter(|request| request.method != "GET")
            .collect()
    }

    fn write_settings(&self, folder: &Path, token: &str) {
        let settings = format!(
            "version: \"1\"\nhttp_unix_socket: {}\n",
            self.socket().display()
        );
        fs::write(folder.join("config.yml"), settings).unwrap();
        write_login(folder, token);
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

fn write_login(folder: &Path, token: &str) {
    let login = format!(
        "user: owner\n  oauth_token: {token}\n  users:\n    owner:\n      oauth_token: {token}"
    );
    fs::write(
        folder.join("hosts.yml"),
        format!("{HOST}:\n  {login}\n{ENTERPRISE_HOST}:\n  {login}\n"),
    )
    .unwrap();
}

fn serve(stream: &UnixStream, server: &Watched<Server>) -> std::io::Result<()> {
    let request = Request::read(stream)?;
    let (response, now) =
        server.with(|server| (server.answer(&request, stream), server.world.now()));
    response.map_or(Ok(()), |response| response.write(now, stream))
}

impl Server {
    fn answer(&mut self, request: &Request, stream: &UnixStream) -> Option<Response> {
        self.log.push(request.clone());
        if !matches!(request.token(), Some(TOKEN | READ_TOKEN)) {
            return Some(Response::error(401, "Bad credentials"));
        }
        let fault = self
            .faults
            .iter()
            .position(|(route, _)| *route == request.route());
        match fault.map(|index| self.faults.remove(index).1) {
            None => Some(routes::answer(&mut self.world, request)),
            Some(Fault::Status(status)) => Some(Response::error(status, "Injected fault")),
            Some(Fault::MovedTo(path)) => {
                Some(Response::empty(301).with_header("Location", request.url(&path)))
            }
            Some(Fault::HangAfterWrite) => {
                routes::answer(&mut self.world, request);
                self.hanging.push(stream.try_clone().unwrap());
                None
            }
            Some(Fault::ResetAfterWrite) => {
                routes::answer(&mut self.world, request);
                None
            }
        }
    }
}
