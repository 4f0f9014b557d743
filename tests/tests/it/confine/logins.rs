//! Tests which logins `git` and `gh` have under `confine`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use airlock_tests::github::{FIRST_COMMIT, HOST, READ_TOKEN, TOKEN};
use airlock_tests::{Gate, Receiver, offline, run};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{put, shell};

fn with_read_token(content: &str) -> Gate {
    let gate = Gate::start_with(|config| {
        config.line("agents.default", "github_read_token_file = '~/read-token'");
    });
    gate.file("read-token", content);
    gate
}

/// Starts a proxy that lists one branch to whoever has the read token, and returns its address.
fn private_repository() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let login = format!(
        "Authorization: Basic {}",
        BASE64_STANDARD.encode(format!("x-access-token:{READ_TOKEN}"))
    );
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = match (head.contains(&login), head[0].contains("/info/refs")) {
                (false, _) => ("401 No\r\nWWW-Authenticate: Basic", String::new()),
                (true, true) => ("200 OK", format!("{FIRST_COMMIT}\trefs/heads/main\n")),
                (true, false) => ("200 OK", "ref: refs/heads/main\n".to_owned()),
            };
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    address
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn git_has_the_owners_name_and_none_of_the_owners_logins() {
    let gate = Gate::start();
    put(
        &gate,
        "identity",
        "[user]\nname = \"Zoë \\\"Z\\\" O'Neil; #1\"\nemail = zoe@example.org",
    );
    let logins =
        "[credential]\nhelper = !echo password=secret\n[http]\nextraHeader = Authorization: secret";
    put(
        &gate,
        ".gitconfig",
        &format!("[include]\npath = identity\n{logins}"),
    );
    let script = "git init -q && git commit -q --allow-empty -m x && git log --format='%an <%ae>' && git config -l";
    let output = run(&mut shell(&gate, script))
        .success()
        .says("Zoë \"Z\" O'Neil; #1 <zoe@example.org>");
    assert!(!output.stdout.contains("secret"), "{}", output.stdout);
}

#[test]
#[ignore = "needs bubblewrap, git and gh"]
fn gh_and_git_read_with_the_read_token_on_its_host_alone() {
    offline(|| {
        let gate = with_read_token(&format!("\u{feff}{READ_TOKEN}\r\n"));
        let api = Receiver::start();
        run(shell(&gate, "gh api repos/acme/app").env("HTTP_PROXY", &api.origin)).success();
        let request = api.next();
        assert_eq!(
            (request.header("host"), request.token()),
            (Some("api.github.localhost"), Some(READ_TOKEN))
        );

        let proxy = private_repository();
        let list = |remote: &str| {
            run(shell(
                &gate,
                &format!("GIT_TERMINAL_PROMPT=0 git ls-remote {remote}"),
            )
            .env("http_proxy", &proxy))
        };
        list(&format!("http://{HOST}/acme/app.git"))
            .success()
            .says(FIRST_COMMIT);
        for start in [format!("git@{HOST}:"), format!("ssh://git@{HOST}:22/")] {
            list(&format!("{start}acme/app.git"))
                .success()
                .says(FIRST_COMMIT);
        }
        list("http://other.localhost/acme/app.git")
            .exits(128)
            .says("could not read Username");
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_read_token_that_is_the_daemons_or_no_token_is_refused() {
    let mut gate = with_read_token(TOKEN);
    gate.file(
        "gh-config/hosts.yml",
        format!("{HOST}:\n  oauth_token: {TOKEN}\n"),
    );
    run(&mut shell(&gate, "true"))
        .exits(1)
        .says("the daemon's own token");
    for content in ["\n", "GH_TOKEN=abc"] {
        gate.file("read-token", content);
        run(&mut shell(&gate, "true"))
            .exits(1)
            .says("a token and nothing else");
    }
    gate.config
        .github
        .push("token_file = '~/read-token'".to_owned());
    gate.write_config();
    gate.trusted(&["check"])
        .exits(1)
        .says("the daemon's own `token_file`");
}

#[test]
fn no_workspace_may_hold_a_read_token() {
    let mut gate = Gate::with_workspace("", |_| {});
    gate.config
        .agent("other", "github_read_token_file = '~/workspace/token'");
    gate.write_config();
    gate.trusted(&["check"]).exits(1).says("overlaps");
}

#[test]
#[ignore = "needs bubblewrap and gh"]
fn gh_as_the_confined_command_itself_is_the_stand_in() {
    let gate = Gate::start();

    let output = run(gate.confine().args(["--", "gh", "auth", "status"]));

    output.success().says("works through Airlock");
}
