//! Properties of what Airlock itself parses or escapes. `values.rs` follows a value on into its command.

use std::cell::Cell;
use std::fmt::Debug;

use airlock_daemon::model::Prepared;
use airlock_daemon::policy::Settings;
use airlock_proto::digest::canonical_json;
use airlock_proto::frame::{self, FrameError};
use airlock_proto::limits::FRAME_DEPTH;
use airlock_proto::message::{Answer, Ask, Call, ErrorCode};
use airlock_proto::text::{is_hidden, quoted, safe, safe_json};
use airlock_tests::{ADD, Gate, collaborator};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};

use crate::chance::runner;
use crate::shown::{steers_a_terminal, unquoted};
use crate::values::{awkward, plain, settings};

#[track_caller]
fn holds<T: Debug>(
    cases: u32,
    values: impl Strategy<Value = T>,
    property: impl Fn(T) -> TestCaseResult,
) {
    runner(cases)
        .run(&values, property)
        .unwrap_or_else(|error| panic!("{error}"));
}

fn text() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "\\", "\"", "n", "u{202e}", "\u{202e}", "\u{2066}", "\x1b", "\u{9b}", "\r", "[", "]", "{",
    ];
    let piece = prop_oneof![
        select(PIECES).prop_map(str::to_owned),
        any::<char>().prop_map(String::from)
    ];
    vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

fn leaf() -> impl Strategy<Value = Value> {
    prop_oneof![
        select(vec![
            Value::Null,
            json!(true),
            json!(0),
            json!(7),
            json!(1.5),
            json!(u64::MAX),
            json!(r#"["a"]"#)
        ]),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
        awkward().prop_map(Value::from),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    leaf().prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(text(), inner, 0..3).prop_map(Value::from_iter)
        ]
    })
}

/// Some bytes of a line give way to others. It stays one line.
#[derive(Debug)]
pub struct Damage(Index, usize, Vec<u8>);

impl Damage {
    pub fn to(&self, line: &[u8]) -> Vec<u8> {
        let start = self.0.index(line.len());
        [
            &line[..start],
            &self.2,
            &line[line.len().min(start + self.1)..],
        ]
        .concat()
    }
}

pub fn damage() -> impl Strategy<Value = Damage> {
    let byte = prop_oneof![select(&br#"{}[]":,\ =A1-"#[..]), 0..b'\n', b'\n' + 1..];
    (any::<Index>(), 0..3_usize, vec(byte, 0..3))
        .prop_map(|(at, removed, added)| Damage(at, removed, added))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[test]
fn canonical_json_is_what_another_implementation_writes() {
    // In UTF-16 the last of these sorts before the one in front of it, and in UTF-8 after.
    let name = prop_oneof![text(), "[a\u{e000}\u{1f600}]{1,2}"];
    let near_exact_limit =
        (-2..=2_i64, select(&[1, -1][..])).prop_map(|(off, sign)| ((1 << 53) + off) * sign);
    let field = prop_oneof![
        value(),
        any::<f64>().prop_map(Value::from),
        near_exact_limit.prop_map(Value::from),
    ];
    holds(2000, btree_map(name, field, 0..6), |fields| {
        let expected = serde_json_canonicalizer::to_string(&fields).unwrap();
        prop_assert_eq!(
            String::from_utf8(canonical_json(&fields)).unwrap(),
            expected
        );
        Ok(())
    });
}

#[test]
fn a_frame_is_one_line_and_comes_back_whole_unless_it_is_too_deep() {
    holds(
        2000,
        (value(), text(), FRAME_DEPTH - 4..=FRAME_DEPTH),
        |(core, beside, layers)| {
            let sent = (0..layers).fold(core, |inner, _| json!([beside, inner]));
            let line = frame::encode(&sent).unwrap();
            prop_assert_eq!(
                line.iter().position(|byte| *byte == b'\n'),
                Some(line.len() - 1)
            );
            match frame::decode::<Value>(&line) {
                Ok(read) => prop_assert!(read == sent && depth(&sent) <= FRAME_DEPTH),
                Err(error) => {
                    prop_assert!(matches!(error, FrameError::TooDeep) && depth(&sent) > FRAME_DEPTH)
                }
            }
            Ok(())
        },
    );
}

#[test]
fn a_damaged_frame_gets_one_answer_and_the_connection_goes_on() {
    let gate = Gate::start_with(|config| {
        _ = config
            .limit("max_pending", 100_000)
            .limit("requests_per_minute", 100_000)
    });
    let create = Ask::Create {
        action: ADD.to_owned(),
        arguments: collaborator("bob").as_object().unwrap().clone(),
    };
    let list = Ask::List {
        state: None,
        limit: 1,
        cursor: Some("9".to_owned()),
    };
    let lines = [create, list].map(|ask| json!(Call { id: 500, ask }).to_string());
    holds(300, (select(lines.to_vec()), damage()), |(line, damage)| {
        let (mut agent, damaged) = (gate.requester(), damage.to(line.as_bytes()));
        agent.send_bytes([&damaged[..], b"\n"].concat());
        let answer = agent.receive();
        let is_refused = matches!(answer, Some(Answer::Refusal { .. }));
        prop_assert!(is_refused || frame::decode::<Call>(&damaged).is_ok());
        prop_assert!(answer.is_some());
        prop_assert_eq!(agent.status().agent, "default");
        Ok(())
    });
    assert!(!gate.log().contains("panicked") && gate.gh.writes().is_empty());
}

#[test]
fn any_json_for_any_parameter_is_refused_in_safe_words_or_has_one_normal_form() {
    let (_gate, settings) = settings();
    let actions: Vec<_> = settings.registry.held_by("default").collect();
    let admitted = Cell::new(0);
    let value = prop_oneof![3 => leaf(), 1 => value()];
    holds(
        4000,
        (0..actions.len(), any::<Index>(), text(), value),
        |(action, field, unknown, value)| {
            let action = actions[action];
            let mut sent: Value = action
                .params
                .iter()
                .map(|param| (param.name.clone(), plain(param)))
                .collect();
            sent["reason"] = "why".into();
            let options = [
                "reason",
                "idempotency_key",
                "ttl_seconds",
                "wait_seconds",
                &unknown,
            ];
            let fields: Vec<&str> = action
                .params
                .iter()
                .map(|param| &*param.name)
                .chain(options)
                .collect();
            sent[*field.get(&fields)] = value;
            match settings.admit("default", &action.name, sent.as_object().unwrap()) {
                Ok(first) => {
                    admitted.set(admitted.get() + 1);
                    let mut normal = first.arguments.clone();
                    normal.insert("reason".to_owned(), "why".into());
                    let again = settings
                        .admit("default", &action.name, &normal)
                        .map(|again| again.arguments);
                    prop_assert_eq!(again, Ok(first.arguments));
                }
                Err(refusal) => {
                    prop_assert_eq!(refusal.code, ErrorCode::InvalidArguments);
                    prop_assert!(
                        !refusal.message.chars().any(is_hidden),
                        "{:?}",
                        refusal.message
                    );
                }
            }
            Ok(())
        },
    );
    assert!(admitted.get() > 200, "{admitted:?} admitted");
}

/// A template of the parameter `v`, filled in the slow and plain way.
fn filled(template: &str, value: &str) -> Option<String> {
    let Some(first) = template.chars().next() else {
        return Some(String::new());
    };
    let known = [("{{", "{"), ("}}", "}"), ("{v}", value)]
        .into_iter()
        .find(|(from, _)| template.starts_with(from));
    let literal = (!"{}\0".contains(first))
        .then(|| &template[..first.len_utf8()])
        .map(|first| (first, first));
    let (from, to) = known.or(literal)?;
    Some(to.to_owned() + &filled(&template[from.len()..], value)?)
}

#[test]
fn a_template_is_filled_once_or_refused_with_its_file_and_line() {
    let (gate, first) = settings();
    let pieces = select(
        &[
            "{", "}", "{{", "}}", "{v}", "{v}", "{w}", "v", "é", " ", "\0",
        ][..],
    );
    let loaded = Cell::new(0);
    holds(300, (vec(pieces, 0..5), awkward()), |(pieces, value)| {
        let (template, value) = (
            format!("{}{{v}}", pieces.concat()),
            value.replace('\0', "0"),
        );
        let head = "name = 'own.any'\ndescription = 'Any.'\nparams.v.type = 'text'\n[run]\nexecutable = '/usr/bin/true'";
        gate.file(
            ".airlock/actions/own.toml",
            format!("{head}\nargv = ['.{{v}}']\nstdin = {}", json!(template)),
        );
        match (
            Settings::load(&first.registry.home),
            filled(&template, &value),
        ) {
            (Ok(Settings { registry, .. }), Some(expected)) => {
                loaded.set(loaded.get() + 1);
                let (action, sent) = (registry.action("own.any").unwrap(), json!({"v": value}));
                let plan = action.plan(
                    sent.as_object().unwrap(),
                    &Prepared::Nothing,
                    &registry.place("default"),
                );
                prop_assert_eq!(
                    plan.unwrap().credentialed().unwrap().command.stdin.clone(),
                    Some(expected)
                );
            }
            (Err(error), None) => {
                prop_assert!(error.to_string().contains("own.toml, line 7"), "{}", error)
            }
            (loaded, expected) => {
                prop_assert!(false, "{:?}, but {:?} was expected", loaded.err(), expected)
            }
        }
        Ok(())
    });
    assert!(loaded.get() > 50, "{loaded:?} loaded");
}

#[test]
fn shown_text_steers_no_terminal_and_can_be_read_back() {
    holds(4000, (text(), value()), |(text, value)| {
        let (shown, json) = (safe(&text), safe_json(&value));
        prop_assert!(
            ![&shown, &quoted(&text), &json]
                .iter()
                .any(|shown| shown.chars().any(steers_a_terminal))
        );
        prop_assert_eq!(safe(&shown), shown);
        prop_assert_eq!(unquoted(&quoted(&text)), Some(text));
        prop_assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value);
        Ok(())
    });
}
