//! Serves git for the GitHub stand-in, with `git http-backend` behind a proxy on loopback.
//!
//! The proxy accepts the same two tokens as the REST API, and also forwards to that API.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::http::Response;
use super::{GitHub, HOST, READ_TOKEN, REPLY_MARK, Request, Server, TOKEN};
use crate::watched::Watched;

/// Runs git with an author and no other settings, and returns what it printed.
#[track_caller]
pub fn git(folder: &Path, words: &[&str]) -> String {
    let mut git = Command::new("/usr/bin/git");
    git.env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(folder);
    git.args([
        "-c",
        "user.name=Agent",
        "-c",
        "user.email=agent@example.com",
        "-c",
        "init.defaultBranch=main",
    ]);
    crate::run(git.args(words))
        .success()
        .stdout
        .trim()
        .to_owned()
}

impl GitHub {
    /// Creates an empty git repository for `acme/app`, and returns the address of the proxy that
    /// serves it.
    pub fn serve_git(&self) -> String {
        let root = self.folder.path().join("git");
        let server = self.server.clone();
        fs::create_dir_all(self.git_dir()).unwrap();
        git(&self.git_dir(), &["init", "--bare"]);
        self.read_branches();
        server.with(|server| server.git_dir = Some(self.git_dir()));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let root = root.clone();
                let server = server.clone();
                thread::spawn(move || serve(&stream, &root, &server));
            }
        });
        address
    }

    /// Makes a pre-receive hook print this text and [`REPLY_MARK`], and reject every push. Call
    /// [`Self::serve_git`] first.
    pub fn reject_pushes(&self, text: &str) {
        let source = self.folder.path().join("pre-receive");
        let script = format!("#!/bin/sh\ncat >&2 <<'END'\n{text}\n{REPLY_MARK}\nEND\nexit 1\n");
        fs::write(&source, script).unwrap();
        // Another process copies the script, because a file that this process had open for writing
        // may be "busy" when it is run.
        crate::run(
            Command::new("install")
                .arg("-D")
                .arg(source)
                .arg(self.hook()),
        )
        .success();
    }

    /// Undoes [`Self::reject_pushes`].
    pub fn accept_pushes(&self) {
        fs::remove_file(self.hook()).unwrap();
    }

    /// Answers the next push that has logged in with this HTTP status.
    pub fn fail_push_once(&self, status: u16) {
        self.server.with(|server| server.push_status = Some(status));
    }

    /// Keeps the next git request whose path ends like this open, and never answers it.
    pub fn silence_git_once(&self, path_end: &str) {
        self.server
            .with(|server| server.git_goes_silent_at = Some(path_end.to_owned()));
    }

    pub fn wait_until_git_is_silent(&self) {
        self.server
            .wait("a git request to get no answer", |server| {
                server.git_goes_silent_at.is_none().then_some(())
            });
    }

    fn hook(&self) -> PathBuf {
        self.git_dir().join("hooks/pre-receive")
    }

    pub fn git_dir(&self) -> PathBuf {
        self.folder.path().join("git/acme/app.git")
    }

    /// Updates the REST API's branches and tags after a test has changed [`Self::git_dir`].
    pub fn read_branches(&self) {
        read_branches(&self.git_dir(), &self.server);
    }
}

fn read_branches(repository: &Path, server: &Watched<Server>) {
    let listed = git(
        repository,
        &["for-each-ref", "--format=%(refname) %(objectname)"],
    );
    let refs_in = |folder: &str| {
        let refs = listed
            .lines()
            .filter_map(|line| line.strip_prefix(folder)?.split_once(' '));
        refs.map(|(name, id)| (name.into(), id.into())).collect()
    };
    server.with(|server| {
        let repo = server.world.repos.get_mut("acme/app").unwrap();
        repo.branches = refs_in("refs/heads/");
        repo.tag_objects = refs_in("refs/tags/");
        repo.tags.extend(repo.tag_objects.keys().cloned());
    });
}

fn serve(mut stream: &TcpStream, root: &Path, server: &Watched<Server>) -> io::Result<()> {
    let request = Request::read(stream)?;
    let now = server.with(|server| {
        server.log.push(request.clone());
        server.world.now()
    });
    if let Some(path) = request.path.strip_prefix(&format!("http://api.{HOST}")) {
        let request = Request {
            path: path.to_owned(),
            ..request.clone()
        };
        let response = server.with(|server| server.work(&request));
        return response.write(now, stream);
    }
    let Some(path) = request.path.strip_prefix(&format!("http://{HOST}")) else {
        return Response::empty(502).write(now, stream);
    };
    let login = request
        .token()
        .and_then(|basic| String::from_utf8(STANDARD.decode(basic).ok()?).ok());
    let writes = path.ends_with("git-receive-pack")
        || request.query("service").as_deref() == Some("git-receive-pack");
    match login
        .as_deref()
        .and_then(|login| Some(login.split_once(':')?.1))
    {
        Some(READ_TOKEN) if writes => return Response::empty(403).write(now, stream),
        Some(TOKEN | READ_TOKEN) => {}
        _ => {
            return Response::empty(401)
                .with_header("WWW-Authenticate", "Basic realm=git".into())
                .write(now, stream);
        }
    }

    let kept = stream.try_clone()?;
    let is_silent = server.with(|server| {
        let fault = server
            .git_goes_silent_at
            .take_if(|end| path.ends_with(&*end));
        fault.map(|_| server.silent_git.push(kept)).is_some()
    });
    if is_silent {
        return Ok(());
    }
    if writes && let Some(status) = server.with(|server| server.push_status.take()) {
        return Response::error(status, "Injected fault").write(now, stream);
    }

    let query = request
        .query("service")
        .map(|service| format!("service={service}"))
        .unwrap_or_default();
    let headers = [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ];
    let mut backend = Command::new("/usr/bin/git")
        .arg("http-backend")
        .env_clear()
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "owner"),
            ("PATH_INFO", path),
            ("QUERY_STRING", &query),
        ])
        .env("REQUEST_METHOD", &request.method)
        .envs(
            headers
                .into_iter()
                .filter_map(|(variable, header)| Some((variable, request.header(header)?))),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut input = backend.stdin.take().unwrap();
    let body = request.body.clone();
    thread::spawn(move || input.write_all(&body));
    let reply = backend.wait_with_output()?.stdout;
    if writes {
        read_branches(&root.join("acme/app.git"), server);
    }
    let status = reply
        .strip_prefix(b"Status: ")
        .map_or(&b"200"[..], |status| &status[..3]);
    stream.write_all(
        &[
            b"HTTP/1.1 ",
            status,
            b" Stand-in\r\nConnection: close\r\n",
            &reply,
        ]
        .concat(),
    )
}
