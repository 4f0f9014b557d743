//! Calls every tool of each server directly and through Airlock, and compares the results.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use airlock_tests::{Gate, Generation, Mcp, Nginx, Process, Reviewer, free_port, offline};
use regex::Regex;
use serde_json::{Value, json};

use super::{WRITER_PASSWORD, add, program, search_path, shop};

const SECRET: &str = "tok-0f-the-server";
const TIME_SERVER: &str = "time-server/bin/mcp-server-time";
/// The owner trusts the tools and takes the server's hints, so some calls run unasked and the others are approved.
const YES_TO_BOTH: &str = "y\ny\n";

/// Holds two clients of the same kind of server. The second reaches it through Airlock, where it is called `it`.
struct Pair {
    direct: Mcp,
    gated: Mcp,
    reviewer: Reviewer,
    not_called: BTreeSet<String>,
}

impl Pair {
    fn new(gate: &Gate, direct: &mut Command) -> Self {
        let mut direct = Mcp::start(direct, Generation::Handshake);
        let mut gated = gate.mcp(Generation::Handshake);
        let listed = gated.tools();
        let mut not_called = BTreeSet::new();
        for tool in direct.tools() {
            if tool["execution"]["taskSupport"] == "required" {
                continue;
            }
            let name = tool["name"].as_str().unwrap();
            let ours = listed.iter().find(|ours| ours["name"] == gated_name(name));
            let ours = &ours.unwrap_or_else(|| panic!("{name} is not listed"))["inputSchema"];
            for (parameter, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
                assert_eq!(&ours["properties"][parameter], schema, "{name}");
            }
            not_called.insert(name.to_owned());
        }
        Self {
            direct,
            gated,
            reviewer: gate.reviewer(),
            not_called,
        }
    }

    /// Returns the server's own result, and the whole of Airlock's.
    #[track_caller]
    fn call(&mut self, tool: &str, mut arguments: Value) -> (Value, Value) {
        self.not_called.remove(tool);
        let direct = self
            .direct
            .request("tools/call", json!({"name": tool, "arguments": arguments}));

        arguments["reason"] = json!("To compare");
        let mut call = self.gated.begin(&gated_name(tool), arguments);
        let request = self.gated.result(call)["structuredContent"].clone();
        if request["state"] == "pending" {
            call = self.gated.begin(
                "get_request",
                json!({"id": request["id"], "wait_seconds": 50}),
            );
            self.reviewer
                .approve(request["id"].as_str().unwrap().parse().unwrap());
        }
        (direct, self.gated.result(call))
    }

    /// Asserts that both get the same result, and that it holds this text.
    #[track_caller]
    fn agree(&mut self, tool: &str, arguments: Value, expected: &str) {
        let (direct, gated) = self.call(tool, arguments);
        assert!(direct.to_string().contains(expected), "{tool}: {direct}");
        let [direct, gated] = [direct, gated].map(without_time_of_day);
        let request = &gated["structuredContent"];
        let state = if direct["isError"] == true {
            "closed"
        } else {
            "executed"
        };
        assert_eq!(request["state"], state, "{tool}: {gated}");
        for part in ["content", "structuredContent"] {
            assert_eq!(request["result"][part], direct[part], "{tool}");
        }
        let blocks = gated["content"].as_array().unwrap();
        assert!(
            blocks.ends_with(direct["content"].as_array().unwrap()),
            "{tool}: {gated}"
        );
    }

    #[track_caller]
    fn finish(self) {
        assert_eq!(self.not_called, BTreeSet::new(), "these were not compared");
    }
}

fn gated_name(tool: &str) -> String {
    airlock_proto::catalog::tool_name(&format!("it.{tool}"))
}

fn without_time_of_day(result: Value) -> Value {
    let time = Regex::new(r"\d+:\d\d:\d\d").unwrap();
    serde_json::from_str(&time.replace_all(&result.to_string(), "TIME")).unwrap()
}

fn compare_time_tools(mut pair: Pair) {
    pair.agree(
        "get_current_time",
        json!({"timezone": "Asia/Tokyo"}),
        "+09:00",
    );
    pair.agree(
        "get_current_time",
        json!({"timezone": "Moon/Base"}),
        "Invalid timezone",
    );
    let noon =
        json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Kolkata"});
    pair.agree("convert_time", noon, "+5.5h");
    pair.finish();
}

#[test]
#[ignore = "needs bubblewrap and the servers that .ci/run installs"]
fn mcp_server_time_answers_as_it_does_directly() {
    offline(|| {
        let gate = Gate::start();
        let server = program(TIME_SERVER);
        add(
            &gate,
            &["it", "--", &server, "--local-timezone=UTC"],
            YES_TO_BOTH,
        )
        .success();
        compare_time_tools(Pair::new(
            &gate,
            gate.program(server).arg("--local-timezone=UTC"),
        ));
        gate.trusted(&["doctor"]).success();
    });
}

#[test]
#[ignore = "needs bubblewrap, nginx and the servers that .ci/run installs"]
fn a_remote_server_with_a_bearer_token_answers_as_it_does_directly() {
    offline(|| {
        let gate = Gate::start();
        let proxy = program("postgres-mcp/bin/mcp-proxy");
        let inner_port = free_port();
        let remote = Process::spawn(gate.program(&proxy).args([
            "--host=127.0.0.1",
            &format!("--port={inner_port}"),
            &program(TIME_SERVER),
        ]));
        remote.wait_for_stderr("the server to listen", |log| {
            log.contains("Uvicorn running").then_some(())
        });
        let port = free_port();
        let _guard = Nginx::start(
            port,
            &format!(
                r#"location / {{
                    if ($http_authorization != "Bearer {SECRET}") {{ return 401; }}
                    proxy_pass http://127.0.0.1:{inner_port}; proxy_http_version 1.1; proxy_buffering off;
                }}"#
            ),
        );

        let address = format!("http://127.0.0.1:{port}/mcp");
        let add_with = |token: &str, answers| {
            let token = format!("API_ACCESS_TOKEN={}", gate.file("token", token));
            let arguments = [
                "it",
                "--env-file",
                &token,
                "--",
                &proxy,
                "--transport=streamablehttp",
                &address,
            ];
            add(&gate, &arguments, answers)
        };
        add_with("not-the-token", "").exits(1).says("401");
        add_with(SECRET, YES_TO_BOTH).success();
        let mut direct = gate.program(&proxy);
        direct
            .args(["--transport=streamablehttp", &address])
            .env("API_ACCESS_TOKEN", SECRET);
        compare_time_tools(Pair::new(&gate, &mut direct));
    });
}

#[test]
#[ignore = "needs bubblewrap and the servers that .ci/run installs"]
fn server_everything_answers_as_it_does_directly_but_for_its_secret() {
    offline(|| {
        let gate = Gate::start();
        let server = program("npm-servers/node_modules/.bin/mcp-server-everything");
        let token = format!("TOKEN={}", gate.file("token", SECRET));
        let arguments = [
            "it",
            "--env-file",
            &token,
            "--env",
            "COLOUR=green",
            "--",
            &server,
        ];
        add(&gate, &arguments, YES_TO_BOTH).success();
        let mut direct = gate.program(server);
        direct.envs([
            ("PATH", &*search_path()),
            ("TOKEN", SECRET),
            ("COLOUR", "green"),
        ]);
        let mut pair = Pair::new(&gate, &mut direct);

        pair.agree(
            "echo",
            json!({"message": " Zoë said:\n\t\"\u{1b}[1m\u{202e}\" "}),
            "Zoë",
        );
        pair.agree("get-sum", json!({"a": 1.5, "b": -4}), "-2.5");
        pair.agree("get-tiny-image", json!({}), "image/png");
        let annotated = json!({"messageType": "debug", "includeImage": true});
        pair.agree("get-annotated-message", annotated, "priority");
        pair.agree("get-resource-links", json!({"count": 3}), "resource_link");
        pair.agree(
            "get-resource-reference",
            json!({"resourceId": 2}),
            "Resource 2",
        );
        pair.agree(
            "get-resource-reference",
            json!({"resourceId": -1}),
            "Invalid resourceId",
        );
        pair.agree(
            "get-structured-content",
            json!({"location": "Chicago"}),
            "humidity",
        );
        // Without `data`, this tool would fetch a file from GitHub.
        let gzip =
            json!({"name": "hello.gz", "data": "data:text/plain,hello", "outputType": "resource"});
        pair.agree("gzip-file-as-resource", gzip, "blob");
        let brief = json!({"duration": 0.2, "steps": 2});
        pair.agree("trigger-long-running-operation", brief, "completed");
        for toggle in ["toggle-simulated-logging", "toggle-subscriber-updates"] {
            pair.agree(toggle, json!({}), "Started");
            pair.agree(toggle, json!({}), "Stopped");
        }

        let (direct, gated) = pair.call("get-env", json!({}));
        let variables = |result: &Value| -> Value {
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
        };
        assert_eq!(variables(&direct)["TOKEN"], SECRET);
        let seen = variables(&gated["structuredContent"]["result"]);
        assert!(
            seen["COLOUR"] == "green" && seen["TOKEN"].is_string(),
            "{seen}"
        );
        assert!(!gated.to_string().contains(SECRET));
        pair.finish();
    });
}

#[test]
#[ignore = "needs bubblewrap and the servers that .ci/run installs"]
fn server_memory_answers_and_stores_as_it_does_directly() {
    offline(|| {
        let gate = Gate::start();
        let server = program("npm-servers/node_modules/.bin/mcp-server-memory");
        fs::create_dir(gate.folder().join("memory")).unwrap();
        let [direct_file, gated_file] =
            ["graph.jsonl", "memory/graph.jsonl"].map(|name| gate.folder().join(name));
        let variable = format!("MEMORY_FILE_PATH={}", gated_file.display());
        add(
            &gate,
            &["it", "--env", &variable, "--write", "memory", "--", &server],
            YES_TO_BOTH,
        )
        .success();
        let mut direct = gate.program(server);
        direct
            .env("PATH", search_path())
            .env("MEMORY_FILE_PATH", &direct_file);
        let mut pair = Pair::new(&gate, &mut direct);

        let person =
            |name| json!({"name": name, "entityType": "person", "observations": ["likes tea"]});
        let relations =
            json!({"relations": [{"from": "Ann", "to": "Zoë", "relationType": "knows"}]});
        let observe =
            |name| json!({"observations": [{"entityName": name, "contents": ["has a cat"]}]});
        pair.agree(
            "create_entities",
            json!({"entities": [person("Ann"), person("Zoë")]}),
            "Zoë",
        );
        pair.agree("create_relations", relations.clone(), "knows");
        pair.agree("add_observations", observe("Ann"), "has a cat");
        pair.agree("add_observations", observe("Nobody"), "not found");
        pair.agree("search_nodes", json!({"query": "cat"}), "Ann");
        pair.agree("open_nodes", json!({"names": ["Ann", "Zoë"]}), "knows");
        let deletions =
            json!({"deletions": [{"entityName": "Ann", "observations": ["likes tea"]}]});
        pair.agree("delete_observations", deletions, "deleted");
        pair.agree("delete_relations", relations, "deleted");
        pair.agree(
            "delete_entities",
            json!({"entityNames": ["Zoë"]}),
            "deleted",
        );
        pair.agree("read_graph", json!({}), "has a cat");
        pair.finish();
        assert_eq!(
            fs::read_to_string(gated_file).unwrap(),
            fs::read_to_string(direct_file).unwrap()
        );
    });
}

#[test]
#[ignore = "needs bubblewrap, and the PostgreSQL and servers that .ci/run installs"]
fn postgres_mcp_answers_as_it_does_directly() {
    offline(|| {
        let database = shop();
        let gate = Gate::start();
        let server = program("postgres-mcp/bin/postgres-mcp");
        let uri = database.uri("writer", WRITER_PASSWORD);
        let variable = format!("DATABASE_URI={}", gate.file("uri", format!("{uri}\n")));
        let arguments = [
            "it",
            "--env-file",
            &variable,
            "--read-only",
            "list_*",
            "--",
            &server,
        ];
        let added = add(&gate, &arguments, "y\n")
            .success()
            .says("run unasked: list_objects, list_schemas");
        assert!(!added.text().contains(WRITER_PASSWORD));
        let mut pair = Pair::new(&gate, gate.program(server).env("DATABASE_URI", uri));

        let select = "SELECT * FROM orders ORDER BY id";
        pair.agree("list_schemas", json!({}), "public");
        pair.agree("list_objects", json!({"schema_name": "public"}), "orders");
        let orders = json!({"schema_name": "public", "object_name": "orders"});
        pair.agree("get_object_details", orders, "customer");
        pair.agree("execute_sql", json!({"sql": select}), "Zoë");
        let update = "UPDATE orders SET status = 'sent' WHERE id = 1 RETURNING status";
        pair.agree("execute_sql", json!({"sql": update}), "sent");
        pair.agree(
            "execute_sql",
            json!({"sql": "DELETE FROM orders"}),
            "permission denied",
        );
        pair.agree("explain_query", json!({"sql": select}), "Scan");
        pair.agree(
            "analyze_db_health",
            json!({"health_type": "constraint"}),
            "constraints",
        );
        // These three need extensions that this database lacks, and say so.
        pair.agree("get_top_queries", json!({}), "pg_stat_statements");
        pair.agree("analyze_workload_indexes", json!({}), "hypopg");
        pair.agree(
            "analyze_query_indexes",
            json!({"queries": [select]}),
            "hypopg",
        );
        pair.finish();
    });
}
