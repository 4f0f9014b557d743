//! Tests `tty.exec` through the two guarded TTY methods.

use airlock_proto::request::State;
use airlock_tests::{Gate, Generation, Mcp, run};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::checks::count;
use crate::commands::{BackgroundProcess, with_commands};
use crate::local_files::put;

const CAPABILITY: &str = "_kandev/guarded_tty/capability";
const EXEC: &str = "_kandev/guarded_tty/exec";

struct Client {
    mcp: Mcp,
    session: Value,
}

impl Client {
    fn of(gate: &Gate, generation: Generation) -> Self {
        let mut mcp = gate.mcp(generation);
        let session = mcp.call("get_status", json!({})).unwrap()["session_id"].clone();
        Self { mcp, session }
    }

    fn new(gate: &Gate) -> Self {
        Self::of(gate, Generation::Handshake)
    }

    fn begin(&mut self, argv: Value) -> u64 {
        self.mcp
            .send(EXEC, json!({"sessionId": self.session, "argv": argv}))
    }

    #[track_caller]
    fn exec(&mut self, argv: Value) -> Value {
        let call = self.begin(argv);
        self.mcp.result(call)
    }

    #[track_caller]
    fn sh(&mut self, script: &str) -> Value {
        self.exec(json!(["sh", "-c", script]))
    }

    fn error(&mut self, method: &str, params: Value) -> Value {
        let call = self.mcp.send(method, params);
        self.mcp.response(call)["error"]["code"].clone()
    }
}

#[track_caller]
fn assert_ended(receipt: &Value, outcome: &str, code: &str) {
    assert_eq!(
        json!([
            receipt["outcome"],
            receipt["denial_code"],
            receipt["exit_code"]
        ]),
        json!([outcome, code, null])
    );
    let started = [
        receipt["dispatched_tty"] == true,
        receipt["process_id"].is_string(),
        receipt["cwd"].is_string(),
    ];
    assert_eq!(started, [outcome == "failed"; 3]);
    assert_eq!(receipt.as_object().unwrap().len(), 18);
    assert_eq!(
        receipt["output_bytes"],
        receipt["stdout"].as_str().unwrap().len()
    );
}

#[test]
fn it_is_advertised_and_supported_only_when_the_agent_holds_it() {
    let granted = with_commands(|_| {});
    let plain = Gate::start();
    let name = "kandev.guarded-tty-exec";
    for generation in Generation::BOTH {
        for (gate, held) in [(&granted, true), (&plain, false)] {
            let mut client = Client::of(gate, generation);
            let offer = json!({"capability": name, "version": 1, "capabilityMethod": CAPABILITY, "execMethod": EXEC});
            assert_eq!(
                client.mcp.greeting["_meta"]["guardedTtyExec"],
                json!(held.then_some(offer))
            );
            assert_eq!(
                client
                    .mcp
                    .request(CAPABILITY, json!({"sessionId": client.session})),
                json!({
                    "capability": name, "version": 1, "supported": held,
                    "capability_method": CAPABILITY, "exec_method": EXEC, "session_id": client.session,
                })
            );
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_is_a_controlling_terminal_and_the_receipt_has_exactly_its_fields() {
    let gate = with_commands(|_| {});
    for generation in Generation::BOTH {
        let mut client = Client::of(&gate, generation);

        let receipt = client
            .sh("test -t 0 && test -t 1 && stty size; pwd; echo é >/dev/tty; echo err >&2; exit 3");

        let stdout = format!("24 80\r\n{}\r\né\r\nerr\r\n", gate.workspace().display());
        let expected = json!({
            "capability": "kandev.guarded-tty-exec", "version": 1, "session_id": client.session,
            "method": "command/exec", "requested_tty": true, "dispatched_tty": true,
            "process_id": gate.requester().list()[0].id, "cwd": gate.workspace(),
            "outcome": "completed", "denial_code": null, "exit_code": 3,
            "stdout": stdout, "stderr": "", "stdout_bytes": stdout.len(), "stderr_bytes": 0, "output_bytes": stdout.len(),
            "started_at": receipt["started_at"], "completed_at": receipt["completed_at"],
        });
        assert_eq!(receipt, expected);
        let streams = client.sh("tty; setsid -w sh -c 'echo out >/dev/stdout'; ls /proc/$$/fd");
        assert_eq!(streams["stdout"], "/dev/tty\r\nout\r\n0  1  2\r\n");
        let tool = client
            .mcp
            .call(
                "tty_exec",
                json!({"argv": r#"["printf", "%s", "$HOME *"]"#}),
            )
            .unwrap();
        let result = tool["result"].as_object().unwrap();
        assert!(result.keys().eq(expected.as_object().unwrap().keys()));
        assert_eq!(
            (&result["stdout"], &result["session_id"]),
            (&json!("$HOME *"), &client.session)
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn argv_is_taken_at_each_bound_and_refused_one_past_it() {
    let gate = with_commands(|_| {});
    let mut client = Client::new(&gate);
    let bounds = |past: usize| {
        [
            json!(vec!["true"; 1 - past]),
            json!(vec!["true"; 64 + past]),
            json!(["true", "a".repeat(1 - past)]),
            json!(["true", "é".repeat(2048) + &"a".repeat(past)]),
            json!(["true", "a".repeat(4096), "a".repeat(4092 + past)]),
        ]
    };
    for argv in bounds(0) {
        assert_eq!(client.exec(argv)["exit_code"], 0);
    }
    let session = client.session.clone();
    for argv in bounds(1).into_iter().chain([
        json!(["a\0"]),
        json!("true"),
        json!(["echo", 1]),
        json!(["-c"]),
        json!(null),
    ]) {
        assert_eq!(
            client.error(EXEC, json!({"sessionId": session, "argv": argv})),
            -32602
        );
    }
    for method in [EXEC, CAPABILITY] {
        assert_eq!(
            client.error(
                method,
                json!({"sessionId": session, "argv": ["true"], "cwd": "/"})
            ),
            -32602
        );
    }
    assert_eq!(
        client.error("_kandev/guarded_tty/resize", json!({})),
        -32601
    );
    assert_eq!(gate.requester().list().len(), 5);
}

#[test]
#[ignore = "needs bubblewrap"]
fn one_byte_too_many_or_one_that_is_not_text_ends_everything() {
    let gate = with_commands(|_| {});
    let mut client = Client::new(&gate);
    // Each read is a few KiB long, so many of these characters are split between two reads.
    let full = "€".repeat(21_845) + "a";
    put(&gate, "full", &full);
    let receipt = client.sh("cat full");
    assert!(
        receipt["outcome"] == "completed"
            && receipt["stdout"] == full
            && receipt["output_bytes"] == 65_536
    );

    for (script, code, kept) in [
        (
            "cat full; printf b; sleep 600",
            "output_overflow",
            full.as_str(),
        ),
        (
            "printf bb; cat full; sleep 600",
            "output_overflow",
            &format!("bb{}", "€".repeat(21_844)),
        ),
        (r"printf 'ok\377'; sleep 600", "invalid_output", "ok"),
        (r"printf 'ok\342\202'", "invalid_output", "ok"),
    ] {
        let background = BackgroundProcess::watch(&gate);
        let receipt = client.sh(&BackgroundProcess::start_then(script));
        assert_ended(&receipt, "failed", code);
        assert!(receipt["stdout"] == kept, "{script}");
        background.await_death();
        assert_eq!(
            count(
                &gate,
                receipt["process_id"].as_str().unwrap().parse().unwrap(),
                "closed"
            ),
            1
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_gets_ten_seconds_and_not_eleven() {
    let gate = with_commands(|_| {});
    let background = BackgroundProcess::watch(&gate);

    let receipt = Client::new(&gate).sh(&BackgroundProcess::start_then("sleep 11"));

    assert_ended(&receipt, "failed", "timeout");
    let at = |name: &str| {
        receipt[name]
            .as_str()
            .unwrap()
            .parse::<Timestamp>()
            .unwrap()
    };
    assert!(
        at("completed_at")
            .duration_since(at("started_at"))
            .as_secs()
            >= 10
    );
    background.await_death();
}

#[test]
#[ignore = "needs bubblewrap"]
fn cancelling_the_request_or_the_call_ends_everything() {
    let gate = with_commands(|_| {});
    let mut client = Client::new(&gate);
    for by_request in [true, false] {
        let mut background = BackgroundProcess::watch(&gate);
        let call = client.begin(json!([
            "sh",
            "-c",
            BackgroundProcess::start_then("sleep 600")
        ]));
        background.await_start();
        let id = gate.requester().list()[0].id;

        if by_request {
            client
                .mcp
                .call("cancel_request", json!({"id": id}))
                .unwrap();
            assert_ended(&client.mcp.result(call), "failed", "cancelled");
        } else {
            client
                .mcp
                .notify("notifications/cancelled", json!({"requestId": call}));
        }

        background.await_death();
        assert_eq!(
            gate.requester().wait_until_final(id).result.unwrap()["code"],
            "DESKTOP_TOOL_CANCELLED"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_session_that_goes_stale_ends_its_command_and_starts_no_other() {
    for end in [Gate::stop, Gate::kill] {
        let mut gate = with_commands(|_| {});
        let mut client = Client::new(&gate);
        let mut background = BackgroundProcess::watch(&gate);
        let call = client.begin(json!([
            "sh",
            "-c",
            BackgroundProcess::start_then("sleep 600")
        ]));
        background.await_start();

        end(&mut gate);

        assert_ended(&client.mcp.result(call), "failed", "stale_session");
        background.await_death();
        gate.serve();
        assert_ended(&client.sh("true"), "denied", "stale_session");
        assert_eq!(
            client.error(CAPABILITY, json!({"sessionId": client.session})),
            -32602
        );
        assert_eq!(gate.requester().list().len(), 1);
    }
}

#[test]
fn a_rule_a_missing_grant_or_a_missing_sandbox_denies_it_and_nobody_is_asked() {
    for gate in [
        with_commands(|config| _ = config.rule("review", "tty.exec", "")),
        with_commands(|config| _ = config.rule("deny", "tty.exec", "argv = 'sh'")),
        with_commands(|config| _ = config.line("sandbox", "bwrap = '/nowhere/bwrap'")),
        Gate::start(),
    ] {
        assert_ended(&Client::new(&gate).sh("true"), "denied", "app_server_error");
        assert!(
            gate.requester()
                .list()
                .iter()
                .all(|request| [State::Denied, State::Closed].contains(&request.state))
        );
    }
}

#[test]
fn it_does_not_join_an_identical_request_that_awaits_a_person() {
    let gate = with_commands(|config| _ = config.rule("review", "tty.exec", ""));
    let mut client = Client::new(&gate);
    let asked = client
        .mcp
        .call("tty_exec", json!({"argv": ["true"]}))
        .unwrap();

    assert_ended(&client.exec(json!(["true"])), "denied", "app_server_error");

    assert_eq!(gate.show(asked["id"].as_str().unwrap())["state"], "pending");
}

#[test]
#[ignore = "needs bubblewrap, git and less"]
fn git_log_waits_for_no_key() {
    let gate = with_commands(|_| {});
    let commit = "git init -q && git config core.pager less && \
        seq 100 | git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -F -";
    run(gate
        .program("sh")
        .args(["-c", commit])
        .current_dir(gate.workspace()))
    .success();

    let receipt = Client::new(&gate).exec(json!(["git", "log"]));

    assert!(
        receipt["exit_code"] == 0 && receipt["stdout"].as_str().unwrap().contains("    100"),
        "{receipt}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_it_writes_just_before_it_ends_is_never_lost() {
    let gate = with_commands(|config| _ = config.limit("requests_per_minute", 1000));
    let mut agent = gate.requester();
    for length in (1..60_000).step_by(997) {
        let receipt = agent.run(
            "tty.exec",
            json!({"argv": ["printf", format!("%{length}s"), "x"]}),
        );
        assert_eq!(receipt["stdout"].as_str().map(str::len), Some(length));
    }
}
