//! Tests the owner's notification commands.

use std::fs;
use std::net::TcpListener;

use airlock_proto::request::State;
use airlock_tests::{ADD, Gate, Receiver, collaborator, free_port};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::checks::files_holding;

const SECRET: &str = "hook-secret";

/// Posts the event, as the recipe for Slack does.
pub fn posting(origin: &str, more: &str) -> String {
    format!(
        "command = ['/usr/bin/curl', '--fail', '--data-binary', '@-', '{origin}/{SECRET}']\n{more}"
    )
}

/// Returns a `[[notify]]` table from the manual, with only its scheme and host replaced.
fn recipe(service: &str, receiver: &Receiver) -> String {
    let (_, section) = include_str!("../../../docs/notifications.md")
        .split_once(&format!("### {service}\n"))
        .unwrap();
    let table = section
        .split_once("[[notify]]\n")
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0;
    let (before, address) = table.split_once("https://").unwrap();
    format!(
        "{before}{}/{}",
        receiver.origin,
        address.split_once('/').unwrap().1
    )
}

fn event_summary(event: &Value) -> Value {
    json!([event["event"], event["request_id"], event["count"]])
}

#[test]
#[ignore = "needs curl"]
fn the_recipes_of_the_manual_deliver_an_agents_words_as_text() {
    let [ntfy, slack, telegram] = [(); 3].map(|()| Receiver::start());
    let port = free_port();
    let gate = Gate::start_with(|config| {
        config.line(
            "web",
            &format!("port = {port}\norigin = 'https://box.example'"),
        );
        config.notify = vec![
            recipe("ntfy", &ntfy),
            recipe("Slack", &slack),
            recipe("Telegram", &telegram),
        ];
    });
    let title = "@all <!here> *b* a&chat_id=1 {url} \u{202e}\u{200b} https://x";
    let id = gate.requester().create(
        "github.create_issue",
        json!({"repo": "acme/app", "title": title, "reason": "r"}),
    );
    let url = format!("https://box.example/requests/{}", id.unwrap().id);

    let ntfy = ntfy.next();
    let slack = slack.next();
    let telegram = telegram.next();
    let text = slack.json()["text"].as_str().unwrap().to_owned();
    assert!(
        text.starts_with("Agent default asks: ") && text.ends_with(&format!(" {url}")),
        "{text}"
    );
    assert!(
        text.contains("＠all ＜!here＞ ＊b＊ a＆chat_id=1 {url} ＼u{202e}＼u{200b} https：//x"),
        "{text}"
    );
    assert_eq!(slack.header("content-type"), Some("application/json"));
    assert_eq!(
        (&ntfy.body[..], ntfy.header("click")),
        (text.as_bytes(), Some(&*url))
    );
    let form = String::from_utf8(telegram.body.clone())
        .unwrap()
        .replace('+', " ");
    let fields: Vec<_> = form
        .split('&')
        .map(|field| percent_decode_str(field).decode_utf8_lossy())
        .collect();
    assert_eq!(
        fields,
        [
            "chat_id=YOUR-CHAT",
            "disable_web_page_preview=true",
            &format!("text={text}")
        ]
    );
    assert_eq!(telegram.route(), "POST /botYOUR-TOKEN/sendMessage");
}

#[test]
#[ignore = "needs curl"]
fn what_ran_unasked_is_told_only_as_final_and_a_failed_attempt_as_attention() {
    let usual = Receiver::start();
    let endings = Receiver::start();
    let gate = Gate::start_with(|config| {
        config
            .rule("allow", ADD, "user = 'ann'")
            .rule("deny", ADD, "user = 'eve'");
        config.notify = vec![
            posting(&usual.origin, ""),
            posting(&endings.origin, "on = ['final']"),
        ];
    });
    let mut agent = gate.requester();
    let unasked = agent.create(ADD, collaborator("ann")).unwrap().id;
    assert_eq!(
        event_summary(&endings.next().json()),
        json!(["final", unasked, 1])
    );
    let asked = agent.ask_to_add("bob");
    let event = usual.next().json();
    assert_eq!(
        (event_summary(&event), &event["url"]),
        (json!(["pending", asked, 1]), &json!(""))
    );

    gate.gh.fail(403);
    gate.reviewer().execute(asked);
    gate.review(&["verify", &unasked.to_string()]).success();
    let denied = agent.create(ADD, collaborator("eve")).unwrap().id;

    assert_eq!(
        event_summary(&usual.next().json()),
        json!(["attention", asked, 1])
    );
    assert_eq!(
        event_summary(&endings.next().json()),
        json!(["final", denied, 1])
    );
}

#[test]
#[ignore = "needs curl"]
fn a_restart_tells_of_the_run_that_it_cut_off_and_not_of_what_was_pending() {
    let receiver = Receiver::start();
    let mut gate = Gate::start();
    let [_, running] = ["ann", "bob"].map(|user| gate.requester().ask_to_add(user));
    let hold = gate.gh.hold();
    gate.reviewer().approve(running);
    hold.wait_until_started();
    gate.kill();
    gate.config.notify.push(posting(&receiver.origin, ""));
    gate.serve();

    assert_eq!(
        event_summary(&receiver.next().json()),
        json!(["attention", running, 1])
    );
}

#[test]
#[ignore = "needs curl"]
fn a_silent_receiver_holds_up_nothing_and_a_burst_is_merged() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let receiver = Receiver::start();
    let gate = Gate::start_with(|config| {
        let stuck = posting(
            &format!("http://{}", silent.local_addr().unwrap()),
            "timeout_seconds = 3600",
        );
        config.notify = vec![stuck, posting(&receiver.origin, "")];
    });
    let mut agent = gate.requester();
    let ids: Vec<_> = (0..30)
        .map(|n| agent.ask_to_add(&format!("user{n}")))
        .collect();
    let _held = silent.accept().unwrap();
    assert_eq!(
        gate.reviewer().execute(ids[0]).request.state,
        State::Executed
    );

    let mut counts = Vec::new();
    while counts.iter().sum::<u64>() < 30 {
        counts.push(receiver.next().json()["count"].as_u64().unwrap());
    }
    assert!(
        counts.iter().sum::<u64>() == 30 && counts.len() < 10,
        "{counts:?}"
    );
    silent.set_nonblocking(true).unwrap();
    assert!(
        silent.accept().is_err(),
        "a second command ran beside the stuck one"
    );
}

#[test]
fn a_slow_command_shows_in_the_console_until_it_succeeds_and_its_secret_nowhere() {
    let mut gate = Gate::empty();
    let mended = gate.folder().join("mended");
    let script = "echo $0; echo $0 >&2; test -e $1 || sleep 600";
    gate.config.notify.push(format!(
        "command = {}\ntimeout_seconds = 2",
        json!(["/bin/sh", "-c", script, SECRET, mended])
    ));
    gate.init();
    gate.serve();
    let console = gate.console();
    let mut reviewer = gate.reviewer();
    gate.requester().ask_to_add("ann");
    console.wait_for("Notification command 1 failed");
    let notices = reviewer.wait_for("the notices", |overview| {
        Some(format!("{:?}", overview.notices))
    });
    let tested = gate
        .trusted(&["notify", "test"])
        .exits(1)
        .says("did not finish in 2 s")
        .text();

    let all = format!("{notices}{tested}{}{:?}", gate.log(), gate.ledger());
    assert!(
        notices.contains("did not finish") && !all.contains(SECRET),
        "{all}"
    );
    assert_eq!(
        files_holding(&gate.home(), SECRET),
        [gate.home().join("config.toml")]
    );
    fs::write(mended, "").unwrap();
    gate.requester().ask_to_add("bob");
    console.wait_until("the notice to go", |screen| {
        !screen.contents().contains("Notification")
    });
}

#[test]
#[ignore = "needs curl"]
fn a_local_action_is_told_by_its_stored_summary() {
    let receiver = Receiver::start();
    let gate = Gate::with_workspace("actions = ['fs.*']", |config| {
        config
            .rule("review", "fs.write_file", "")
            .notify
            .push(posting(&receiver.origin, ""));
    });
    let mut agent = gate.requester();
    agent
        .create(
            "fs.write_file",
            json!({"path": "notes.txt", "content": "private words"}),
        )
        .unwrap();

    let event = receiver.next().json().to_string();
    assert!(
        event.contains("notes.txt") && !event.contains("private words"),
        "{event}"
    );
}

#[test]
fn a_test_needs_no_daemon_and_fills_each_argument_once() {
    let mut gate = Gate::empty();
    gate.init();
    gate.trusted(&["notify", "test"])
        .exits(1)
        .says("no [[notify]]");
    let out = gate.folder().join("out");
    let command = json!([
        "/bin/sh",
        "-c",
        r#"(printf '%s|' "$@" "$WHO"; cat) > $0"#,
        out,
        "a={text}",
        "{url}",
        "{x}"
    ]);
    gate.config.notify = vec![
        "command = ['/usr/bin/absent']".into(),
        format!("command = {command}\nenv.WHO = 'me'"),
    ];
    gate.write_config();

    gate.trusted(&["check"]).success().says("/usr/bin/absent");
    gate.trusted(&["notify", "test"])
        .exits(1)
        .says("1 failed: /usr/bin/absent is not there")
        .says("2 succeeded");
    let written = fs::read_to_string(out).unwrap();
    let event = written
        .strip_prefix("a=This is a test from Airlock.||{x}|me|")
        .unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(event).unwrap()["event"],
        "test"
    );
}

#[test]
fn a_wrong_table_is_refused_without_repeating_its_secret() {
    let mut gate = Gate::with_workspace("actions = ['fs.*']", |_| {});
    let inside = format!("command = ['{}/tell']", gate.workspace().display());
    for (table, cause) in [
        (&*inside, "the agent could replace"),
        (
            "command = '/usr/bin/curl https://x/hook-secret'",
            "as a list",
        ),
        (
            "command = ['/usr/bin/curl https://x/hook-secret']",
            "no shell",
        ),
        ("command = ['curl', 'hook-secret']", "absolute"),
        ("command = []", "as a list"),
        (
            "command = ['/usr/bin/curl',\n'https://x/hook-secret?a=b' 'c']",
            "line",
        ),
        ("command = ['/usr/bin/true']\non = ['done']", "final"),
    ] {
        gate.config.notify = vec![table.to_owned()];
        gate.write_config();
        let refusal = gate.trusted(&["check"]).exits(1).says(cause).text();
        assert!(!refusal.contains(SECRET), "{refusal}");
    }
}

#[test]
#[ignore = "needs curl"]
fn a_notification_has_the_cause_and_a_refusal_that_closes_asks_for_no_attention() {
    let receiver = Receiver::start();
    let gate = Gate::start_with(|config| {
        config.notify = vec![posting(&receiver.origin, "on = ['attention']")];
    });
    let [closes, stays] = ["ann", "bob"].map(|user| gate.requester().ask_to_add(user));

    for (id, status) in [(closes, 422), (stays, 403)] {
        gate.gh.fail(status);
        gate.reviewer().execute(id);
    }

    let event = receiver.next().json();
    assert_eq!(event_summary(&event), json!(["attention", stays, 1]));
    assert_eq!(event["cause"], "forbidden");
    let text = event["text"].as_str().unwrap();
    assert!(
        text.contains("Not done. The token's account may not do this."),
        "{text}"
    );
}

#[test]
#[ignore = "needs curl"]
fn a_notification_has_no_backslash_for_its_command_to_expand() {
    let receiver = Receiver::start();
    let gate = Gate::start_with(|config| config.notify = vec![posting(&receiver.origin, "")]);

    crate::github::ask(&gate, "create_issue", json!({"title": r"\074b\076x"}));

    let event = receiver.next().json();
    let text = event["text"].as_str().unwrap();
    assert!(text.contains("＼074b") && !text.contains('\\'), "{text}");
}
