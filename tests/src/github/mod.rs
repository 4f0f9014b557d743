//! Stands in for GitHub's REST API on a Unix socket, so that the real `gh` can talk to it.
//!
//! To add a route, add its state to [`Repo`] and a match arm to one of the files in `routes/`.

mod exchanges;
mod fault;
mod gh_version;
mod git;
mod git_effects;
pub(crate) mod http;
mod lag;
mod routes;
mod state;

use std::fs;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;

use jiff::SignedDuration;
use tempfile::TempDir;

use crate::Config;
use crate::watched::Watched;
use exchanges::Exchanges;
pub use fault::Fault;
pub use gh_version::GhVersion;
pub use git::git;
pub use http::Request;
use http::Response;
use lag::Lag;
pub use state::{
    Asset, Checks, Comment, FIRST_COMMIT, Invitation, Issue, Pull, Release, Repo, Review,
    ReviewComment, Run, Team, WorkflowRun, World,
};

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

pub struct GitHub {
    server: Watched<Server>,
    folder: TempDir,
    gh: GhVersion,
}

#[derive(Debug, Default)]
struct Server {
    world: World,
    log: Vec<Request>,
    exchanges: Exchanges,
    lag: Lag,
    faults: Vec<(String, Fault)>,
    /// The status with which the next push is answered.
    push_status: Option<u16>,
    /// The git repository of `acme/app`, once it is served.
    git_dir: Option<PathBuf>,
    /// Connections that are kept open with no answer.
    hanging: Vec<UnixStream>,
    /// The next git request whose path ends like this gets no answer.
    git_goes_silent_at: Option<String>,
    silent_git: Vec<std::net::TcpStream>,
    stopped: bool,
}

impl GitHub {
    /// Starts with the organisation `acme`, its repository `acme/app`, and a `gh` that is logged in
    /// as `owner`.
    pub fn start() -> Self {
        Self::start_with(GhVersion::Debian)
    }

    /// Starts as [`Self::start`] does, for a gate that is to use this build of `gh`.
    pub fn start_with(gh: GhVersion) -> Self {
        let github = Self {
            server: Watched::default(),
            folder: tempfile::tempdir().unwrap(),
            gh,
        };
        github
            .server
            .with(|server| server.exchanges = Exchanges::open());
        github.world(|world| {
            world.login = "owner".into();
            world.organisations = ["acme".into()].into();
            world.scopes = Some(vec!["gist", "read:org", "repo", "workflow"]);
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
        config.gh = self.gh.path();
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
        self.server.with(|server| {
            server.lag.remember(&server.world);
            change(&mut server.world)
        })
    }

    /// Makes lists show each later change only after this long by GitHub's clock, which
    /// [`World::clock_ahead`] moves. A GET of one object stays current.
    pub fn lag_lists(&self, seconds: i64) {
        self.server
            .with(|server| server.lag.delay = SignedDuration::from_secs(seconds));
    }

    /// Makes lists go on showing the world as it is now, whatever changes later.
    pub fn hold_lists(&self) {
        self.server
            .with(|server| server.lag.held = Some(server.world.clone()));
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

    /// Returns the requests that were neither GETs nor GraphQL queries.
    pub fn writes(&self) -> Vec<Request> {
        self.requests()
            .into_iter()
            .filter(Request::is_write)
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
        let index = self
            .faults
            .iter()
            .position(|(route, _)| *route == request.route());
        let Some(index) = index.filter(|_| request.has_valid_token()) else {
            return Some(self.work(request));
        };
        let (_, fault) = self.faults.remove(index);
        if matches!(fault, Fault::HangAfterWrite) {
            self.hanging.push(stream.try_clone().unwrap());
        }
        let real = if fault.does_the_work() {
            Some(self.work(request))
        } else {
            self.exchanges.record(request, None);
            None
        };
        let response = fault.response(request, real)?;
        Some(self.with_scopes(request, response))
    }

    /// Does what the request asks, and gives the reply that GitHub would.
    fn work(&mut self, request: &Request) -> Response {
        if request.is_write() {
            self.lag.remember(&self.world);
        }
        let mut response = routes::answer(&mut self.world, request);
        if let Some(git_dir) = &self.git_dir
            && request.is_write()
            && response.status < 300
        {
            git_effects::apply(git_dir, request, &mut self.world);
        }
        if response.is_list
            && let Some(mut earlier) = self.lag.listed(&self.world)
        {
            response = routes::answer(&mut earlier, request);
        }
        self.exchanges.record(request, Some(&response));
        self.with_scopes(request, response)
    }

    /// Only a classic token has scopes, and [`READ_TOKEN`] is a fine-grained one.
    fn with_scopes(&self, request: &Request, response: Response) -> Response {
        let (Some(scopes), Some(TOKEN)) = (&self.world.scopes, request.token()) else {
            return response;
        };
        let accepted = if request.path.contains("/repos") {
            "repo"
        } else {
            ""
        };
        response
            .with_default_header("X-OAuth-Scopes", scopes.join(", "))
            .with_default_header("X-Accepted-OAuth-Scopes", accepted.into())
    }
}
