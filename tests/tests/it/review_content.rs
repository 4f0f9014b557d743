//! Tests how a review shows what would be posted, and the command that would post it.

use std::collections::HashMap;

use airlock_review::layout::Layout;
use airlock_tests::{Gate, Terminal};
use serde_json::json;

use crate::github::ask;
use crate::own_actions::serving;
use crate::show_rows::rows_of;
use crate::shown::steers_a_terminal;

const SEND_MAIL: &str = r#"name = "mail.send"
description = "Send a mail."
params.subject = { type = "text" }
params.body = { type = "text" }

[run]
executable = "/bin/echo"
argv = ["--subject={subject}"]
stdin = "{body}\n.\n"
"#;

#[test]
fn an_issue_is_shown_once_with_its_line_breaks_and_before_its_command() {
    let gate = Gate::start();
    let body = "Run it with \"C:\\temp\".\n\nIt crashes 👩\u{200d}💻\u{202e}";
    let issue = json!({"title": "A crash", "body": body, "labels": ["bug"]});
    let id = ask(&gate, "create_issue", issue);

    rows_of(&gate, id)
        .has_in_order(&[
            "Warning Publishes this text",
            "title │ A crash\nbody │ Run it with \"C:\\temp\".\n│\n│ It crashes 👩\u{200d}💻\\u{202e}\n",
            r#"labels ["bug"]"#,
            "Agent says",
            "Command",
        ])
        .has_times(1, "It crashes");

    gate.review(&["show", &id.to_string(), "--raw"])
        .success()
        .says(r#""body":"Run it with \"C:\\temp\".\n\nIt crashes 👩\u{200d}💻\u{202e}""#);
}

#[test]
fn no_line_of_a_body_leaves_its_frame_however_narrow_the_terminal_is() {
    let gate = Gate::start();
    let forged = "Warning     FORGED";
    let body = format!(
        "{}{forged}\n  {forged}\r{forged}\u{2028}{forged}\x1b[E{forged}",
        " ".repeat(70)
    );
    let id = ask(&gate, "create_issue", json!({"title": "t", "body": body}));

    for columns in [40, 80] {
        let show = gate.review_command(&["show", &id.to_string()]);
        let mut terminal = Terminal::spawn(show, columns, 100);
        assert_eq!(terminal.finish(), Some(0));
        let screen = terminal.screen();
        let rows: Vec<String> = screen.rows(0, columns).collect();
        let first = rows
            .iter()
            .position(|row| row.starts_with("  body"))
            .unwrap();
        let end = rows
            .iter()
            .position(|row| row.starts_with("  From"))
            .unwrap();
        let framed = rows[first..end]
            .iter()
            .map(|row| row.split_once('│').expect(row).1.trim());
        assert_eq!(
            framed.collect::<String>().matches("FORGED").count(),
            5,
            "{rows:#?}"
        );
    }
}

#[test]
fn an_own_actions_text_is_shown_once_and_the_command_names_its_place() {
    let gate = serving(SEND_MAIL);
    let mail =
        json!({"subject": "Hello", "body": "Dear all,\nit is done.", "reason": "To tell them."});
    let id = gate.requester().create("mail.send", mail).unwrap().id;

    rows_of(&gate, id).has_in_order(&[
        "body │ Dear all,\n│ it is done.",
        "echo --subject=Hello",
        r#"Input ‹body›"\n.\n""#,
    ]);
}

#[test]
fn two_different_commands_never_look_alike() {
    let gate = serving(SEND_MAIL);
    let texts = [
        "a b",
        "a  b",
        "a b ",
        "a b␣",
        "a b\n",
        "a\nb",
        "a\\nb",
        "a\r\nb",
        "a␍\nb",
        "a\tb",
        "a⇥   b",
        "a\u{a0}b",
        "a\\u{00a0}b",
        "a\u{200d} b",
        "\"a b\"",
        "‹body›",
        "‹subject›",
        "a",
    ];
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let mut seen = HashMap::new();
    for text in texts {
        for (subject, body) in [(text, "x y"), ("x y", text), (text, text)] {
            let mail = json!({"subject": subject, "body": body, "reason": "To tell them."});
            let id = agent.create("mail.send", mail).unwrap().id;
            let layout = Layout::of(&reviewer.open(id));
            agent.cancel(id);

            // The summary quotes the arguments too, but it may cut them.
            let rows = layout.sections().skip(1).flat_map(|section| &section.rows);
            let visible: Vec<String> = rows
                .map(|row| format!("{} {}", row.label, row.text.trim_end()))
                .collect();
            assert!(!visible.concat().contains(steers_a_terminal), "{visible:?}");
            let twin = seen.insert(visible, (subject, body));
            assert_eq!(twin, None, "{subject:?} with {body:?}");
        }
    }
}
