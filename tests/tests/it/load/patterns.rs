//! Many own actions whose patterns have classes that reach beyond ASCII.

use airlock_proto::limits::MIB;
use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::reviewer::Command;
use airlock_tests::Gate;
use serde_json::json;

use super::calls_answered_during;
use crate::checks::refused;
use crate::own_actions::{home_with, save, serving};

fn action(name: &str, pattern: &str) -> String {
    format!(
        "name = 'own.{name}'\ndescription = 'Greet.'\nparams.who = {{ type = 'string', pattern = '{pattern}' }}\n\
         run = {{ executable = '/bin/echo', argv = ['hello', '{{who}}'] }}"
    )
}

fn with_200_actions(pattern: &str) -> Gate {
    let mut gate = home_with(&action("greet", pattern));
    for n in 1..200 {
        let name = format!("greet{n}");
        save(&gate, &format!("{name}.toml"), &action(&name, pattern));
    }
    gate.init();
    gate.serve();
    gate
}

#[test]
fn a_unicode_class_takes_about_as_much_memory_as_an_ascii_one() {
    let [ascii, unicode] = ["[A-Za-z0-9_.-]{1,63}", r"[\w.-]{1,63}"]
        .map(|pattern| with_200_actions(pattern).daemon().peak_bytes());

    assert!(unicode < ascii + 16 * MIB, "{unicode} against {ascii}");
}

#[test]
fn a_reload_holds_up_no_agent() {
    let gate = with_200_actions(r"[\w.-]{1,63}");

    let answered = calls_answered_during(&gate, || Command::Reload);

    assert!(answered > 20, "{answered}");
}

#[test]
fn a_long_count_matches_the_letters_of_every_script() {
    let gate = serving(&action("greet", r"\w{1,255}"));
    let mut agent = gate.requester();
    let mut ask = |who: &str| agent.create("own.greet", json!({"who": who, "reason": "Manners"}));

    for who in ["bob", "Zoë_語٣", &"ж".repeat(255)] {
        ask(who).unwrap();
    }
    for who in ["a b", "a🙂", "a\u{a0}b", &"ж".repeat(256)] {
        refused(ask(who), InvalidArguments, "must match");
    }
}

#[test]
fn a_pattern_that_is_too_large_is_called_that() {
    let gate = home_with(&action("greet", r"(\w{1,1000}){1,1000}"));

    gate.trusted(&["check"])
        .exits(1)
        .says("own.toml")
        .says("too large");
}
