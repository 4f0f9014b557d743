//! Gives the real Hermes, confined, a database through two servers, as `docs/other-tools.md` describes.

use airlock_tests::{Gate, Hermes, offline};
use serde_json::json;

use super::{READER_PASSWORD, WRITER_PASSWORD, add, program, shop};

#[test]
#[ignore = "needs bubblewrap, and the Hermes, PostgreSQL and servers that .ci/run installs"]
fn a_confined_hermes_reads_rows_unasked_has_an_update_approved_and_finds_no_password() {
    offline(|| {
        let database = shop();
        let gate = Gate::start();
        let server = program("postgres-mcp/bin/postgres-mcp");
        let reader_file = gate.file("reader-uri", database.uri("reader", READER_PASSWORD));
        let writer_file = gate.file("writer-uri", database.uri("writer", WRITER_PASSWORD));
        let [reader, writer] =
            [&reader_file, &writer_file].map(|file| format!("DATABASE_URI={file}"));
        add(
            &gate,
            &[
                "db",
                "--env-file",
                &reader,
                "--read-only",
                "*",
                "--",
                &server,
            ],
            "y\n",
        )
        .success();
        add(
            &gate,
            &[
                "db_write",
                "--env-file",
                &writer,
                "--tool",
                "execute_sql",
                "--",
                &server,
            ],
            "y\n",
        )
        .success();
        let statuses = || database.sql("SELECT status FROM orders ORDER BY id");

        let mut hermes = Hermes::start(&gate, "Mark Zoë's order as paid.");
        let rows = hermes.airlock(
            "db_execute_sql",
            json!({"sql": "SELECT * FROM orders WHERE status = 'open'"}),
        );
        assert_eq!(rows["state"], "executed", "{rows}");
        assert!(rows["result"].to_string().contains("Zoë"), "{rows}");

        // This starts with SELECT, so a pattern would take it for a read. The role refuses it.
        let update = "UPDATE orders SET status = 'paid' WHERE id = 2";
        let refused = hermes.airlock(
            "db_execute_sql",
            json!({"sql": format!("SELECT 1; {update}")}),
        );
        assert!(
            refused["result"].to_string().contains("permission denied"),
            "{refused}"
        );

        let request = hermes.airlock(
            "db_write_execute_sql",
            json!({"sql": update, "reason": "She has paid"}),
        );
        assert_eq!(request["state"], "pending", "{request}");
        assert_eq!(statuses(), "paid\nopen");
        let id = request["id"].as_str().unwrap();
        gate.review(&["show", id]).success().says(update);
        hermes
            .model
            .begin_call("get_request", json!({"id": id, "wait_seconds": 50}));
        gate.approve(id).success();
        assert_eq!(hermes.airlock_result()["state"], "executed");
        assert_eq!(statuses(), "paid\npaid");

        // Both servers are running now, each with its password in its environment.
        for file in [reader_file, writer_file] {
            hermes
                .terminal(&format!("cat {file}"))
                .exits(1)
                .says("No such file");
        }
        // Hermes masks what looks like a password, so the places are copied out whole and searched here.
        hermes
            .terminal(
                "{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; \
                 find ~/ /tmp/ /run/ -type f ! -name seen -size -2000k -exec cat {} +; } >seen 2>/dev/null; airlock doctor",
            )
            .success();
        let seen = std::fs::read(gate.workspace().join("seen")).unwrap();
        let seen = String::from_utf8_lossy(&seen);
        assert!(seen.contains("HOME=") && seen.contains("db_write.execute_sql"));
        let prompt = hermes.model.prompt().to_string();
        for password in [READER_PASSWORD, WRITER_PASSWORD] {
            assert!(!seen.contains(password) && !prompt.contains(password));
        }
        hermes.finish("Her order is paid.").success();
    });
}
