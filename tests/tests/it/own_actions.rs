//! The owner's own actions, from the file to the verdict.

use std::fs;
use std::path::{Path, PathBuf};

use airlock_daemon::home::{Home, create_dir};
use airlock_daemon::policy::Settings;
use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use airlock_tests::{Gate, Generation, Mcp, Output};
use serde_json::{Value, json};

use crate::bypasses::{granted, terms};
use crate::checks::chmod;

const GREET: &str = r#"name = "own.greet"
description = "Greet somebody."

[params.who]
type = "string"
pattern = "[a-z-]+"

[run]
executable = "/bin/echo"
argv = ["hello", "{who}"]
"#;

const ADD_NOTE: &str = r#"name = "notes.add"
description = "Add a note."
params.title = { type = "string", pattern = "[a-z]+" }

[run]
executable = "/usr/bin/sqlite3"
argv = ["~/notes.db"]
stdin = "INSERT INTO notes VALUES ('{title}');"

[verify]
argv = ["-readonly", "~/notes.db", "SELECT json(iif(count(*), '1', 'absent')) FROM notes WHERE title = '{title}'"]
contradicted_exit_codes = [1]
"#;

/// A home whose agent holds every action, with no daemon yet.
pub fn home_with(action: &str) -> Gate {
    let mut gate = Gate::empty();
    gate.config.agent("default", r#"actions = ["*"]"#);
    gate.write_config();
    create_dir(&gate.home().join("actions"), 0o700).unwrap();
    save(&gate, "own.toml", action);
    gate
}

pub fn serving(action: &str) -> Gate {
    let mut gate = home_with(action);
    gate.init();
    gate.serve();
    gate
}

pub fn save(gate: &Gate, name: &str, text: &str) -> String {
    gate.file(&format!(".airlock/actions/{name}"), text)
}

fn explain(gate: &Gate, arguments: &[&str]) -> Output {
    gate.trusted(&[&["explain", "--json"], arguments].concat())
}

/// Asks, approves, and gives the request as the agent sees it after a fresh check.
fn carry_out(gate: &Gate, mcp: &mut Mcp, tool: &str, mut arguments: Value) -> Value {
    arguments["reason"] = "it is needed".into();
    let id = mcp.call(tool, arguments).unwrap()["id"].clone();
    gate.approve(id.as_str().unwrap()).success();
    mcp.call("verify_request", json!({"id": id})).unwrap()
}

fn outcome(request: &Value) -> (&str, &str) {
    (
        request["state"].as_str().unwrap(),
        request["verification"].as_str().unwrap(),
    )
}

#[test]
#[ignore = "needs sqlite3"]
fn an_action_with_a_real_program_is_approved_runs_and_verifies() {
    let gate = serving(ADD_NOTE);
    let database = rusqlite::Connection::open(gate.folder().join("notes.db")).unwrap();
    let schema = "CREATE TABLE notes (title);
        CREATE TRIGGER lose BEFORE INSERT ON notes WHEN new.title = 'lost' BEGIN SELECT raise(IGNORE); END;";
    database.execute_batch(schema).unwrap();
    let titles = || -> Option<String> {
        database
            .query_row("SELECT group_concat(title) FROM notes", [], |row| {
                row.get(0)
            })
            .unwrap()
    };
    let mut mcp = gate.mcp(Generation::Handshake);

    let asked = mcp
        .call(
            "notes_add",
            json!({"title": "milk", "reason": "it is needed"}),
        )
        .unwrap();
    let id = asked["id"].as_str().unwrap();
    gate.review(&["show", id])
        .success()
        .says("Add a note: title milk")
        .says("INSERT INTO notes VALUES ('milk');");
    assert_eq!((&asked["state"], titles()), (&json!("pending"), None));
    gate.approve(id).success();
    assert_eq!(
        outcome(&mcp.call("get_request", json!({"id": id})).unwrap()),
        ("executed", "confirmed")
    );

    let lost = carry_out(&gate, &mut mcp, "notes_add", json!({"title": "lost"}));
    assert_eq!(outcome(&lost), ("executed", "contradicted"));
    assert_eq!(titles().as_deref(), Some("milk"));
}

#[test]
fn a_verifier_has_the_actions_environment_unless_it_names_its_own() {
    let action = r#"name = "own.env"
description = "Write down the environment."
[run]
executable = "/bin/sh"
argv = ["-c", 'echo "$PLACE $SECRET" > "$0"', "~/run"]
env = { PLACE = "~/a:~/b/" }
env_files = { SECRET = "~/secret" }
[verify]
argv = ["-c", 'echo "$PLACE $SECRET" > "$0"; exit 7', "~/verify"]
"#;
    for own in ["", "env = { PLACE = 'elsewhere' }"] {
        let gate = serving(&format!("{action}{own}"));
        gate.file("secret", "hunter2\r\n");
        let request = carry_out(
            &gate,
            &mut gate.mcp(Generation::Handshake),
            "own_env",
            json!({}),
        );
        assert_eq!(outcome(&request), ("executed", "unknown"));

        let written = |name| fs::read_to_string(gate.folder().join(name)).unwrap();
        assert_eq!(
            written("run"),
            format!("{0}/a:{0}/b/ hunter2\n", gate.folder().display())
        );
        assert_eq!(
            written("verify"),
            if own.is_empty() {
                written("run")
            } else {
                "elsewhere \n".to_owned()
            }
        );
        assert!(!format!("{}{}{}", json!(gate.ledger()), gate.log(), request).contains("hunter2"));
    }
}

#[test]
fn a_reload_announces_a_new_action_and_records_its_file() {
    let gate = serving(ADD_NOTE);
    let mut mcp = gate.mcp(Generation::Handshake);
    let greeter = |mcp: &mut Mcp| {
        mcp.tools()
            .into_iter()
            .find(|tool| tool["name"] == "own_greet")
    };
    assert_eq!(greeter(&mut mcp), None);

    let text = format!("version = 3\n{GREET}");
    save(&gate, "greet.toml", &text);
    gate.reload();
    mcp.message("word of changed tools", |message| {
        message["method"] == "notifications/tools/list_changed"
    });
    let tool = greeter(&mut mcp).unwrap();
    assert_eq!(tool["description"], "Asks for approval to greet somebody.");
    assert_eq!(
        tool["inputSchema"]["properties"]["who"]["description"],
        "Must match [a-z-]+"
    );
    let digest = Digest::of_bytes(text.as_bytes());
    let listed = json!({"file": "greet.toml", "name": "own.greet", "version": 3, "digest": digest});
    assert!(
        json!(gate.ledger().last())
            .to_string()
            .contains(&listed.to_string())
    );

    let refusal = mcp
        .call("own_greet", json!({"who": "-e", "reason": "why"}))
        .unwrap_err();
    assert_eq!(refusal["code"], "invalid_arguments");
    assert!(
        refusal["message"]
            .as_str()
            .unwrap()
            .contains("`who` may not make an argument start with -")
    );

    save(&gate, "greet.toml", "name = ");
    gate.hang_up("greet.toml, line 1");
    assert!(greeter(&mut mcp).is_some());
}

#[test]
fn an_error_names_file_line_and_cause() {
    let gate = home_with(GREET);
    save(&gate, "earlier.toml", ADD_NOTE);
    let string = "type = \"string\"\npattern = \"[a-z-]+\"";
    let long = "a".repeat(41);
    for (old, new, line, cause) in [
        (
            "own.greet",
            "notes_add",
            1,
            "earlier.toml already makes the tool notes_add",
        ),
        ("own.greet", "get.request", 1, "one of Airlock's own tools"),
        ("own.greet", "GitHub.greet", 1, "kept for built-in actions"),
        ("own.greet", "shell_greet", 1, "kept for built-in actions"),
        ("own.greet", &long, 1, "up to 40"),
        ("Greet somebody.", " ", 2, "blank"),
        (
            "params.who",
            "params.reason",
            4,
            "every action already takes `reason`",
        ),
        ("\"string\"", "\"str\"", 5, "expected one of `string`"),
        (
            "\"string\"",
            "\"text\"",
            6,
            "only for the type string or list",
        ),
        ("pattern = \"[a-z-]+\"", "", 4, "needs a `pattern`"),
        ("pattern", "patern", 6, "unknown field `patern`"),
        (
            "[a-z-]+",
            "a)|(b",
            6,
            "not a regular expression: unopened group",
        ),
        ("+\"", "+\"\ndefault = \"Bob\"", 7, "the default must match"),
        ("+\"", "+\"\ndefault = \"-n\"", 11, "start with -"),
        (
            string,
            "type = 'enum'\nvalues = ['a', 'A']",
            6,
            "letter case",
        ),
        (
            string,
            "type = 'integer'\nmin = 2\nmax = 1",
            7,
            "must be from 2",
        ),
        ("/bin/echo", "echo", 9, "not an absolute path"),
        ("/bin/echo", "/bin/{who}", 9, "can't be filled in here"),
        ("executable = \"/bin/echo\"", "", 8, "needs an `executable`"),
        ("{who}", "{whom}", 10, "no parameter \"whom\""),
        ("{who}", "{who", 10, "never closed"),
        ("{who}", "{who}}", 10, "closes nothing"),
        ("{who}", "--{who}", 10, "any option"),
        ("{who}", "{{who}}", 4, "never uses {who}"),
        (
            "\"{who}\"]",
            "\"{who}\"]\nenv = { A = '{who}' }",
            11,
            "can't be filled in here",
        ),
        (
            "\"{who}\"]",
            "\"{who}\"]\n[verify]\nargv = []\ncontradicted_exit_codes = [0]",
            13,
            "0 confirms",
        ),
    ] {
        save(&gate, "own.toml", &GREET.replace(old, new));
        gate.trusted(&["check"])
            .exits(1)
            .says(&format!("own.toml, line {line}:"))
            .says(cause);
    }
    save(
        &gate,
        "own.toml",
        &GREET.replace("string", "list").replace("{who}", "to={who}"),
    );
    gate.trusted(&["check"])
        .exits(1)
        .says("line 10")
        .says("must be a whole argument");
}

#[test]
fn files_are_found_and_read_as_editors_leave_them() {
    let gate = home_with(ADD_NOTE);
    save(
        &gate,
        "Greet.TOML",
        &format!("\u{feff}{GREET}stdin = '''\na\n{{who}}'''\n").replace('\n', "\r\n"),
    );
    for litter in [
        "own.toml~",
        "own.toml.bak",
        ".own.toml",
        "#own.toml#",
        ".own.toml.swp",
        "README.md",
    ] {
        save(&gate, litter, "not an action");
    }
    std::os::unix::fs::symlink("nowhere", gate.home().join("actions/.#own.toml")).unwrap();
    let plan = explain(&gate, &["own.greet", "who=bob"]).success().json()["plan"].take();
    assert_eq!(
        (&plan["argv"], &plan["stdin"]),
        (&json!(["hello", "bob"]), &json!("a\nbob"))
    );
}

#[test]
fn what_other_users_can_write_is_refused() {
    let gate = home_with(&format!(
        "{GREET}env = {{ RC = '~/settings', OFF = '/dev/null' }}"
    ));
    let settings = gate.file("settings", "");
    let explained = || gate.trusted(&["explain", "own.greet", "who=bob"]).success();
    assert!(!explained().stdout.contains("could not run"));
    chmod(&settings, 0o666);
    explained().says(&format!("chmod go-w {settings}"));

    for path in ["actions/own.toml", "actions"].map(|name| gate.home().join(name)) {
        chmod(&path, 0o777);
        gate.trusted(&["check"])
            .exits(1)
            .says(&format!("`chmod go-w {}`", path.display()));
    }
}

#[test]
fn an_action_names_every_path_that_it_trusts() {
    let verify =
        "[verify]\nexecutable = '/bin/true'\nargv = []\nenv_files = { KEY = '/keys/reader' }";
    let gate = home_with(&format!(
        "{GREET}env = {{ RC = '/rc/a:/rc/b', MODE = 'quiet' }}\n{verify}"
    ));
    let registry = Settings::load(&Home::new(gate.home())).unwrap().registry;
    let paths = registry
        .action("own.greet")
        .unwrap()
        .trusted_paths(&registry);
    assert_eq!(
        paths.executables,
        ["/bin/echo", "/bin/true"].map(PathBuf::from).into()
    );
    assert_eq!(
        paths.credentials,
        ["/rc/a", "/rc/b", "/keys/reader"].map(PathBuf::from).into()
    );
}

#[test]
fn the_documented_examples_give_the_commands_that_they_promise() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let page = fs::read_to_string(docs.join("other-tools.md")).unwrap();
    let gate = home_with(
        page.split("```")
            .find_map(|block| block.strip_prefix("toml"))
            .unwrap(),
    );
    for name in ["kubectl.toml", "systemctl.toml", "psql.toml"] {
        save(
            &gate,
            name,
            &fs::read_to_string(docs.join("examples").join(name)).unwrap(),
        );
    }
    gate.trusted(&["check"]).success();
    for (asked, summary, argv) in [
        (
            "deploy.restart service=web",
            "Restart one deployment: service web",
            "rollout restart deployment/web",
        ),
        (
            "deploy.scale service=web replicas=3",
            "Scale web in staging to 3",
            "scale deployment/web --replicas=3 --namespace=staging",
        ),
        (
            "service.start unit=Nginx",
            "Start nginx",
            "--no-ask-password start -- nginx.service",
        ),
        (
            "users.disable email=o'neil@example.com",
            "Disable the account of o'neil@example.com",
            "--no-psqlrc --no-password --set=ON_ERROR_STOP=1 --set=email=o'neil@example.com",
        ),
    ] {
        let explained = explain(&gate, &asked.split(' ').collect::<Vec<_>>())
            .success()
            .json();
        assert_eq!(explained["summary"], summary);
        assert_eq!(
            explained["plan"]["argv"],
            json!(argv.split(' ').collect::<Vec<_>>())
        );
    }
}

#[test]
fn a_rule_can_name_a_parameter_that_has_capitals() {
    let mut gate = home_with(&GREET.replace("who", "userId"));
    gate.config.rule("deny", "own.greet", "userId = 'root'");
    gate.write_config();
    assert_eq!(
        explain(&gate, &["own.greet", "userId=root"])
            .success()
            .json()["effect"],
        "deny"
    );
}

#[test]
fn a_request_does_not_run_once_its_action_has_another_version_or_would_refuse_it() {
    for changed in [
        format!("version = 2\n{GREET}"),
        GREET.replace("[a-z-]+", "ann"),
    ] {
        let gate = serving(GREET);
        let id = gate
            .requester()
            .create("own.greet", json!({"who": "bob", "reason": "He is new."}))
            .unwrap()
            .id;

        save(&gate, "own.toml", &changed);
        gate.reload();

        let review = gate.reviewer().open(id);
        assert!(
            review.plan_digest.is_none() && review.obstacle.unwrap().contains("was changed"),
            "{changed}"
        );
    }
}

#[test]
fn a_bypass_does_not_cover_an_action_whose_file_has_changed() {
    let gate = serving(GREET);
    granted(&gate, terms("own.greet", &[]));
    let state = |gate: &Gate, who: &str| {
        let arguments = json!({"who": who, "reason": "it is needed"});
        gate.requester()
            .create("own.greet", arguments)
            .unwrap()
            .state
    };
    gate.reload();
    assert_ne!(state(&gate, "ann"), State::Pending);
    save(&gate, "own.toml", &GREET.replace("hello", "goodbye"));
    gate.reload();
    assert_eq!(state(&gate, "bob"), State::Pending);
}
