//! Tests what `doctor` says of the servers in a harness's own settings.

use airlock_tests::{Gate, run};
use serde_json::json;

use super::{assert_harmless, install, put, server, usual_tools};
use crate::doctors::assert_has_line;

const PASSWORD: &str = "hunter2";

#[test]
fn each_server_with_a_secret_is_named_with_its_line_and_without_the_secret() {
    let gate = Gate::start();
    let doctor = || gate.trusted(&["doctor"]).success();
    assert_has_line(&doctor(), "ok", &["harnesses"]);

    let hermes = "mcp_servers:\n  db:\n    command: postgres-mcp\n    args:\n    - --access-mode=unrestricted\n    \
        env:\n      DATABASE_URI: postgresql://ann:hunter2@db/shop\n      PIN: hunter2\n  \
        airlock: {command: airlock-mcp, args: []}\n";
    put(&gate, ".hermes/config.yaml", hermes);
    let claude = json!({
        "mcpServers": {
            "GitHub": {"command": "hub", "env": {"GITHUB_PAT": PASSWORD}, "args": ["--as", PASSWORD]},
            "bare": {"command": "npx", "env": {"TOKEN": "t0ken"}, "args": ["-y", "@acme/db", "ann", PASSWORD, "-phunter2", "--as=hunter2", "/usr/bin"]},
            "whole": {"command": "db ann hunter2", "env": {"TOKEN": "t0ken"}},
            "clock": {"command": "npx", "args": ["-y", "@acme/token-clock@1.2"], "env": {"TZ": "UTC"}},
        },
        "projects": {"/app": {"mcpServers": {"sql": {"command": "sql", "args": ["-v", "--password", PASSWORD, "-H", "X-Key", PASSWORD, "shop"]}}}},
        "history": "x".repeat(2 << 20),
    });
    put(&gate, ".claude.json", &claude.to_string());
    let codex = "[mcp_servers.tickets]\nurl = 'https://tickets.example/mcp'\nbearer_token_env_var = 'TICKETS'\n";
    put(&gate, ".codex/config.toml", codex);
    let gemini = "\u{feff}{ // Mine\r\n\"mcpServers\": {\"chat\": {\"httpUrl\": \"https://chat.example/?api_key=hunter2\"},}}";
    put(&gate, ".gemini/settings.json", gemini);
    let cursor = json!({"mcpServers": {
        "wiki": {"url": "https://wiki.example/sse", "headers": {"Authorization": "Bearer hunter2"}},
        "open": {"url": "https://open.example/mcp"},
    }});
    put(&gate, ".cursor/mcp.json", &cursor.to_string());
    let code =
        json!({"servers": {"box\u{1b}": {"command": "sh", "args": ["-c", "box --token hunter2"]}}});
    put(&gate, ".config/Code/User/mcp.json", &code.to_string());
    put(&gate, ".mcp.json", "{\"mcpServers\": {\"hunter2");

    let report = doctor();
    for (file, line) in [
        (
            "config.yaml",
            "add db --env-file DATABASE_URI=~/.config/db-database-uri --env PIN=VALUE -- postgres-mcp '--access-mode=ARGUMENT'",
        ),
        (".claude.json", "add github-mcp --env-file GITHUB_PAT="),
        (
            ".claude.json",
            "add sql --env-file VARIABLE=~/.config/sql-variable -- sql -v -H ARGUMENT ARGUMENT",
        ),
        (
            "config.toml",
            "-- mcp-proxy --transport streamablehttp https://tickets.example/mcp",
        ),
        ("settings.json", "add chat --env-file API_ACCESS_TOKEN="),
        (
            ".cursor/mcp.json",
            "-- mcp-proxy --transport sse https://wiki.example/sse",
        ),
        (".claude.json", "`npx` downloads the server afresh"),
        (
            ".claude.json",
            "@acme/db ARGUMENT ARGUMENT ARGUMENT '--as=ARGUMENT' /usr/bin",
        ),
        ("User/mcp.json", "add box- "),
        ("/.mcp.json", "can't be read"),
    ] {
        assert_has_line(&report, "warning", &["harnesses", file, line]);
    }
    assert_eq!(report.stdout.matches("holds a secret").count(), 9);
    assert_harmless(&report);
    assert!(!report.text().contains(PASSWORD), "{}", report.text());
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_line_works_as_it_is_printed_and_the_shell_runs_no_part_of_the_settings() {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    let [program, tools] =
        ["notes/bin/server", "notes/tools.json"].map(|name| gate.folder().join(name));
    let odd_file = put(&gate, "notes/$(touch ran); it's", "");
    let notes = json!({"command": program, "args": [tools, odd_file], "env": {"TOKEN": PASSWORD}});
    put(
        &gate,
        ".cursor/mcp.json",
        &json!({"mcpServers": {"My Notes": notes}}).to_string(),
    );
    put(&gate, ".config/my-notes-token", PASSWORD);

    let report = gate.trusted(&["doctor"]).success().stdout;
    let arguments = report
        .lines()
        .find_map(|line| line.split_once("run it: airlock-trusted"));
    let script = format!("echo y | \"$0\" {}", arguments.unwrap().1);
    run(gate
        .program("sh")
        .args(["-c", &script])
        .arg(airlock_tests::binary("airlock-trusted")))
    .success();
    server(&gate, &["list"], "").says("my-notes.write_note");
    assert!(!gate.folder().join("ran").exists());
}
