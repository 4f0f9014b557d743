//! Own actions whose output goes to the agent, and those that only read.

use std::fs;
use std::path::Path;

use airlock_proto::cause::Cause;
use airlock_proto::limits::MIB;
use airlock_proto::request::{RequestId, State};
use airlock_tests::{Gate, Generation, Postgres, Receiver, run};
use serde_json::{Value, json};

use crate::checks::chmod;
use crate::own_actions::{home_with, save, serving};

const SECRET: &str = "s3cr\"et/+ &marker";

/// An action that runs this script, with a secret in `$TOKEN` and its one argument in `$1`.
fn script(marks: &str, script: &str) -> String {
    format!(
        r#"name = "own.run"
description = "Run the script."
{marks}
params.word = {{ type = "text", default = "" }}
[run]
executable = "/bin/sh"
argv = ["-c", """{script}""", "sh", "{{word}}"]
env = {{ LOG = "~/runs" }}
env_files = {{ TOKEN = "~/token" }}
"#
    )
}

pub fn serving_script(marks: &str, text: &str) -> Gate {
    let mut gate = home_with(&script(marks, text));
    gate.config.agent("other", r#"actions = ["*"]"#);
    gate.write_config();
    gate.file("token", format!("{SECRET}\n"));
    gate.file("runs", "");
    gate.init();
    gate.serve();
    gate
}

pub const READS: &str = "output = true\nread_only = true";

fn read(gate: &Gate, arguments: Value) -> Value {
    let mut mcp = gate.mcp(Generation::Handshake);
    mcp.call("own_run", arguments).unwrap()
}

fn ask(gate: &Gate) -> RequestId {
    let arguments = json!({"reason": "It is needed."});
    gate.requester().create("own.run", arguments).unwrap().id
}

fn example(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/examples");
    fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn approved_output_reaches_its_agent_on_any_connection_and_no_file() {
    let mut gate = serving_script("output = true", "echo row-$((6 * 7)); echo note >&2");
    let id = ask(&gate);
    gate.review(&["show", &id.to_string()])
        .success()
        .says("The agent will see the output.");
    gate.approve(id).success();

    let result =
        json!({"exit_code": 0, "stdout": "row-42\n", "stderr": "note\n", "truncated": false});
    assert_eq!(json!(gate.requester().get(id).result), result);
    gate.airlock(&["wait", &id.to_string()])
        .success()
        .says("row-42");
    assert_eq!(gate.requester_of("other").list(), []);
    let [listed] = &gate.requester().list()[..] else {
        panic!("not one request")
    };
    assert!(listed.result.is_none() && listed.next.contains("call get_request"));

    let receipt = gate.entries(id).pop().unwrap();
    assert_eq!(receipt.kind, "executed");
    assert_eq!(receipt.details["output_bytes"], result.to_string().len());
    assert!(receipt.details["output_digest"].is_string());
    assert!(!format!("{}{}", gate.show(id), gate.log()).contains("row-42"));
    let mut grep = gate.program("/bin/grep");
    run(grep.args(["-r", "row-42"]).arg(gate.folder())).exits(1);

    gate.restart();
    let after = gate.requester().get(id);
    assert_eq!((after.state, after.result), (State::Executed, None));
    assert!(after.next.contains("Its output is gone"), "{}", after.next);
}

#[test]
fn a_failure_closes_the_request_with_its_result() {
    let gate = serving_script("output = true", "echo no such table >&2; exit 3");
    let id = ask(&gate);
    gate.approve(id).exits(1);

    let ended = gate.requester().wait_until_final(id);
    assert_eq!(ended.state, State::Closed);
    assert_eq!(ended.cause, Some(Cause::CommandFailed));
    assert!(!ended.nothing_was_done);
    let result = ended.result.unwrap();
    assert_eq!(result["exit_code"], 3);
    assert_eq!(result["stderr"], "no such table\n");
}

#[test]
fn a_command_that_is_killed_gives_no_output_and_needs_attention_unless_it_only_reads() {
    for (marks, state) in [("output = true", State::Approved), (READS, State::Closed)] {
        let gate = serving_script(marks, "echo half; kill -9 $$");
        let id = ask(&gate);
        if marks != READS {
            gate.approve(id).exits(1);
        }
        let mut mcp = gate.mcp(Generation::Handshake);
        let ended = mcp.call("get_request", json!({"id": id})).unwrap();
        assert_eq!(ended["state"], state.as_str());
        assert_eq!(ended["result"], Value::Null);
    }
}

#[test]
fn a_read_runs_unasked_and_anew_at_each_call_and_step() {
    let gate = serving_script(READS, "echo >> $LOG; wc -l < $LOG");
    for count in ["1\n", "2\n"] {
        let ran = read(&gate, json!({}));
        assert_eq!(ran["state"], "executed");
        assert_eq!(ran["result"]["stdout"], count);
        assert_eq!(ran["verification"], Value::Null);
    }

    let mut mcp = gate.mcp(Generation::Handshake);
    let step = json!({"action": "own_run", "arguments": {}});
    let steps = json!({"steps": [step, step], "reason": "Twice."});
    let batch = mcp.call("request_batch", steps).unwrap();
    assert_eq!(batch["requests"][0]["result"]["stdout"], "3\n");
    assert_eq!(batch["requests"][1]["result"]["stdout"], "4\n");
}

#[test]
fn without_output_a_read_tells_only_its_state_and_a_rule_can_still_ask() {
    let mut gate = serving_script("read_only = true", "echo row");
    let ran = read(&gate, json!({}));
    assert_eq!(ran["state"], "executed");
    assert_eq!(ran["result"], Value::Null);

    gate.config.rule("review", "own.run", "");
    gate.reload();
    assert_eq!(read(&gate, json!({}))["state"], "pending");
}

#[test]
fn a_read_that_a_crash_interrupts_closes_at_the_next_start() {
    let mut gate = serving_script(READS, "exec sleep 1000");
    let id = ask(&gate);
    gate.kill();
    gate.serve();
    let ended = gate.requester().get(id);
    assert_eq!(ended.state, State::Closed);
    assert!(ended.next.contains("asking again is safe"));
}

#[test]
fn a_request_does_not_run_once_its_action_has_other_marks() {
    let gate = serving_script("", "echo row");
    let id = ask(&gate);
    save(&gate, "own.toml", &script("output = true", "echo row"));
    gate.reload();
    let obstacle = gate.reviewer().open(id).obstacle;
    assert!(obstacle.unwrap().contains("was changed"));
}

#[test]
fn a_secret_is_taken_out_of_both_streams_in_its_usual_forms() {
    let text = r#"echo "$TOKEN" >&2; echo "$1"; printf %s "$TOKEN" | base64"#;
    let gate = serving_script(READS, text);
    let encoded = format!("{} s3cr%22et%2F%2B%20%26marker", json!(SECRET));
    let result = &read(&gate, json!({"word": encoded}))["result"];
    assert_eq!(result["stdout"], "\"[secret]\" [secret]\n[secret]\n");
    assert_eq!(result["stderr"], "[secret]\n");
}

#[test]
fn long_output_is_cut_with_a_notice_and_the_oldest_goes_when_the_budget_is_full() {
    let gate = serving_script(READS, "head -c 3000000 /dev/zero; echo why >&2");
    let first = read(&gate, json!({}));
    let stdout = first["result"]["stdout"].as_str().unwrap();
    let (kept, notice) = stdout.split_once('\n').unwrap();
    assert_eq!(kept.len() + "why\n".len(), MIB);
    assert!(notice.contains("Airlock cut the output here"));
    assert_eq!(first["result"]["truncated"], true);
    assert_eq!(first["result"]["stderr"], "why\n");

    // As JSON, each of these takes 6 MiB. The batch's reply has no room for them, and the budget has for two.
    let mut agent = gate.requester();
    let steps = [("own.run", json!({})), ("own.run", json!({}))];
    let ask = airlock_tests::batch_of(&steps, json!({"reason": "Twice."}));
    let batch = agent.batch(ask).unwrap();
    let last = agent.wait_until_final(batch.requests[1].id);
    assert!(last.result.is_some());
    for step in agent.get_batch(batch.id, 0).requests {
        assert!(step.result.is_none() && step.next.contains("call get_request"));
    }
    let first = agent.get(first["id"].as_str().unwrap().parse().unwrap());
    assert!(first.result.is_none() && first.next.contains("Its output is gone"));
}

const OPTIONAL: &str = r#"name = "own.find"
description = "Find things."
params.name = { type = "text", optional = true }
params.tags = { type = "list", pattern = "[a-z]+", optional = true }
params.repo = { type = "repo" }
[run]
executable = "/bin/echo"
argv = ["{repo}", "--name={name}", "{tags}", "tags={tags:json}"]
stdin = "<{name}> {name:json}"
"#;

#[test]
fn an_optional_parameter_leaves_its_argument_out_and_is_null_as_json() {
    let gate = home_with(OPTIONAL);
    let plan = |arguments: &[&str]| {
        let command = [
            &["explain", "--json", "own.find", "repo=acme/app"],
            arguments,
        ]
        .concat();
        let plan = &gate.trusted(&command).success().json()["plan"];
        json!([plan["argv"], plan["stdin"]])
    };
    assert_eq!(plan(&[]), json!([["acme/app", "tags=null"], "<> null"]));
    let argv = ["acme/app", "--name=a\"b", "x", "y", r#"tags=["x","y"]"#];
    assert_eq!(
        plan(&["name=a\"b", "tags=x", "tags=y"]),
        json!([argv, r#"<a"b> "a\"b""#])
    );
}

#[test]
fn a_file_that_would_mislead_is_refused_with_its_line() {
    let gate = home_with(OPTIONAL);
    for (old, new, line, cause) in [
        ("--name={name}", r#"--name", "{name}"#, 8, "next argument"),
        ("--name={name}", "{repo}/{name}", 8, "would be lost"),
        ("{name:json}", "{name:yaml}", 9, "no parameter"),
        ("\"text\",", "\"text\", default = 'a',", 3, "Keep one"),
        ("\"repo\"", "\"repo\", optional = true", 5, "can't fence"),
        ("\"text\", optional = true", "\"repo\"", 5, "only one"),
        (
            "[run]",
            "read_only = true\n[verify]\nargv = []\n[run]",
            7,
            "no effect to verify",
        ),
    ] {
        save(&gate, "own.toml", &OPTIONAL.replace(old, new));
        gate.trusted(&["check"])
            .exits(1)
            .says(&format!("own.toml, line {line}:"))
            .says(cause);
    }
}

#[test]
fn an_agents_repos_fence_a_repo_parameter() {
    let mut gate = serving(OPTIONAL);
    let lines = "actions = ['own.find']\nrepos = ['acme/*']";
    gate.config.agent("fenced", lines);
    gate.reload();
    let mut agent = gate.requester_of("fenced");
    let mut ask = |repo| agent.create("own.find", json!({"repo": repo, "reason": "Why not."}));
    assert_eq!(ask("Acme/app").unwrap().state, State::Pending);
    let refusal = ask("other/app").unwrap_err();
    assert!(refusal.message.contains("may not act on other/app"));
}

#[test]
#[ignore = "needs curl"]
fn the_http_example_sends_json_with_a_token_that_is_on_no_command_line() {
    let api = Receiver::start();
    let gate = serving(
        &example("http-api.toml")
            .replace("https://tickets.example.com", &api.origin)
            .replace("~/.config/", "~/")
            .replace(
                "[run]",
                "[run]\nenv = { PATH = '~/wrappers', NOTES = '~/curl-arguments' }",
            ),
    );
    gate.file("airlock-tickets-token", "tok-$(id)-`id`\n");
    gate.file("curl-arguments", "");
    // The real curl is started through a script that writes its arguments down.
    fs::create_dir(gate.folder().join("wrappers")).unwrap();
    let curl = "#!/bin/sh\necho \"$@\" > \"$NOTES\"\nexec /usr/bin/curl \"$@\"\n";
    chmod(gate.file("wrappers/curl", curl), 0o700);
    let title = "It says \"no\" $(id)\n";
    let arguments =
        json!({"repo": "acme/app", "title": title, "labels": ["bug"], "reason": "Why not."});
    let id = gate
        .requester()
        .create("tickets.create", arguments)
        .unwrap()
        .id;
    gate.approve(id).success();

    let sent = api.next();
    assert_eq!(sent.header("authorization"), Some("Bearer tok-$(id)-`id`"));
    assert_eq!(
        sent.json(),
        json!({"repo": "acme/app", "title": title, "body": null, "labels": ["bug"]})
    );
    assert_eq!(gate.requester().get(id).result.unwrap()["exit_code"], 0);
    let words = fs::read_to_string(gate.folder().join("curl-arguments")).unwrap();
    assert!(
        words.contains("--json") && !words.contains("tok-"),
        "{words}"
    );
    assert!(!json!(gate.ledger()).to_string().contains("tok-"));
}

#[test]
#[ignore = "needs bubblewrap and the PostgreSQL that .ci/run installs"]
fn the_sql_example_returns_rows_and_can_neither_write_nor_run_a_shell() {
    let database = Postgres::start();
    database.sql(
        "CREATE TABLE users AS SELECT 1 AS id, 'Ann' AS name;
        CREATE ROLE reader LOGIN PASSWORD 'hunter2'; GRANT SELECT ON users TO reader",
    );
    let gate = serving(
        &example("sql-query.toml")
            .replace("/usr/bin/psql", Postgres::program("psql").to_str().unwrap())
            .replace("5432", &database.port().to_string())
            .replace("\"app\"", "\"postgres\"")
            .replace("~/.config/", "~/"),
    );
    gate.file("airlock-reader-password", "hunter2\n");
    let mut mcp = gate.mcp(Generation::Handshake);
    let mut query = |sql: &str| mcp.call("sql_query", json!({"sql": sql})).unwrap();

    let rows = query("-- Everybody.\nSELECT * FROM users");
    assert_eq!(rows["result"]["stdout"], "id,name\n1,Ann\n", "{rows}");
    for (sql, error) in [
        ("DELETE FROM users", "permission denied"),
        ("\\! echo ran", "syntax error"),
    ] {
        let failed = query(sql);
        assert_eq!(failed["state"], "closed");
        assert!(failed["result"]["stderr"].as_str().unwrap().contains(error));
    }
}
