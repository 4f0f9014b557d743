//! Properties of plans: a value fills its own place and changes nothing around it.

use std::cell::Cell;
use std::fs;

use airlock_daemon::actions::github::NameKind;
use airlock_daemon::actions::{Action, Check, Param, ParamKind};
use airlock_daemon::home::Home;
use airlock_daemon::model::{Arguments, Plan, Prepared};
use airlock_daemon::policy::Settings;
use airlock_proto::message::ErrorCode;
use airlock_proto::transfer::PathKind;
use airlock_tests::Gate;
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::chance::runner;

const OWN: &str = r#"
name = "own.any"
description = "Take anything."
params.first = { type = "text", default = "" }
params.second = { type = "text" }
params.count = { type = "integer" }
params.items = { type = "list", pattern = "(?s).+", default = [] }

[run]
executable = "/usr/bin/true"
argv = ["--fixed", "{first}{second}", "--set={second}", "{count}", "{{{second}}}", "{items}", "last"]
stdin = "<{second}>"

[verify]
argv = ["{second}"]
"#;

pub fn settings() -> (Gate, Settings) {
    let mut gate = Gate::empty();
    gate.config.agent("default", r#"actions = ["*"]"#);
    gate.write_config();
    airlock_daemon::home::create_dir(&gate.home().join("actions"), 0o700).unwrap();
    gate.file(".airlock/actions/own.toml", OWN);
    let settings = Settings::load(&Home::new(fs::canonicalize(gate.home()).unwrap())).unwrap();
    (gate, settings)
}

/// Mostly what means something to a template, a shell, a URL or `gh`.
pub fn awkward() -> impl Strategy<Value = String> {
    const PIECES: [&str; 34] = [
        "a", "b7", "é", "-", "--method", "=", " ", "\n", "\0", "'", "\"", "\\", "$(x)", "~/", "{",
        "}", "{{", "{first}", "{items}", "{repo}", "{owner}", "{branch}", ":repo", "@", "/", ".",
        "..", "/../", "?", "&", "#", "%", "%2F", ",",
    ];
    let piece = prop_oneof![
        8 => proptest::sample::select(&PIECES[..]).prop_map(str::to_owned),
        3 => Just("x".to_owned()),
        1 => any::<char>().prop_map(String::from),
    ];
    proptest::collection::vec(piece, 1..4).prop_map(|pieces| pieces.concat())
}

/// The normal form of what was sent and its plan, unless it is refused as invalid.
fn plan(settings: &Settings, action: &str, mut sent: Value) -> Option<(Arguments, Plan)> {
    sent["reason"] = "why".into();
    match settings.admit("default", action, sent.as_object().unwrap()) {
        Ok(admitted) => {
            let plan = admitted
                .action
                .plan(
                    &admitted.arguments,
                    &Prepared::Nothing,
                    &settings.registry.place("default"),
                )
                .unwrap();
            let plan = plan.credentialed().unwrap().clone();
            Some((admitted.arguments, plan))
        }
        Err(refusal) => {
            assert_eq!(refusal.code, ErrorCode::InvalidArguments, "{refusal}");
            None
        }
    }
}

#[test]
fn no_value_adds_an_argument_a_flag_or_a_placeholder_to_an_own_action() {
    let (_gate, settings) = settings();
    let (admitted, refused) = (Cell::new(0), Cell::new(0));
    let first = prop_oneof![Just(String::new()), awkward()];
    let values = (
        first,
        awkward(),
        -2..20_i64,
        proptest::collection::vec(awkward(), 0..3),
    );
    let outcome = runner(2000).run(&values, |(first, second, count, items)| {
        let sent = json!({"first": first, "second": second, "count": count, "items": items});
        let items: Vec<&str> = items.iter().map(|item| item.trim()).collect();
        let (joined, count) = (format!("{first}{second}"), count.to_string());
        let whole = || {
            [&*joined, &second, &count]
                .into_iter()
                .chain(items.iter().copied())
        };
        let is_blank = whole().any(|text| text.trim().is_empty())
            || (!first.is_empty() && first.trim().is_empty());
        let is_unsafe = whole().any(|text| text.starts_with('-') || text.contains('\0'));

        let planned = plan(&settings, "own.any", sent);
        prop_assert_eq!(planned.is_none(), is_blank || is_unsafe);
        let Some((arguments, plan)) = planned else {
            refused.set(refused.get() + usize::from(is_unsafe));
            return Ok(());
        };
        admitted.set(admitted.get() + 1);
        let (set, braced) = (format!("--set={second}"), format!("{{{second}}}"));
        let expected = [
            &["--fixed", &joined, &set, &count, &braced][..],
            &items,
            &["last"],
        ]
        .concat();
        prop_assert_eq!(plan.command.argv, expected);
        prop_assert_eq!(plan.command.stdin, Some(format!("<{second}>")));
        let Ok(Check::Command { plan, .. }) = settings.registry.action("own.any").unwrap().check(
            &arguments,
            &Prepared::Nothing,
            &settings.registry,
        ) else {
            panic!("no verifier");
        };
        prop_assert_eq!(plan.command.argv, [second]);
        Ok(())
    });
    outcome.unwrap();
    assert!(
        admitted.get() > 200 && refused.get() > 200,
        "{admitted:?} admitted, {refused:?} refused"
    );
}

/// A valid value that appears nowhere else in a plan.
pub fn plain(param: &Param) -> Value {
    let name = format!("given-{}", param.name);
    let item = match param.kind.item() {
        ParamKind::GitHub(NameKind::Repo | NameKind::NewRepo) => json!("plain-owner/plain-name"),
        ParamKind::GitHub(NameKind::Number) if param.name == "comment" => json!(535_353),
        ParamKind::GitHub(NameKind::Number) => json!(424_242),
        ParamKind::GitHub(NameKind::Sha) => json!("a".repeat(40)),
        ParamKind::GitHub(NameKind::Input) => json!("name=value"),
        ParamKind::GitHub(NameKind::Role) => json!("pull"),
        ParamKind::Object(fields) => fields
            .iter()
            .map(|field| (field.name.clone(), plain(field)))
            .collect(),
        // These are the values that go with every other parameter of their action.
        _ if param.name == "queue" => json!(false),
        _ if param.name == "state_reason" => json!("reopened"),
        ParamKind::Choice(values) => json!(values[0]),
        ParamKind::Integer(range) => json!(range.start()),
        ParamKind::Boolean => json!(true),
        _ => json!(name.replace('_', "-")),
    };
    if param.schema()["type"] == "array" {
        json!([item])
    } else {
        item
    }
}

/// The segments of the path as GitHub reads them, once it is clear that `gh` would read nothing into it.
fn segments(plan: &Plan) -> Vec<String> {
    let endpoint = plan.command.argv.last().unwrap();
    assert!(
        endpoint
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/-._~%".contains(c)),
        "{endpoint}"
    );
    let decode = |segment| {
        percent_decode_str(segment)
            .decode_utf8()
            .unwrap()
            .into_owned()
    };
    let segments: Vec<String> = endpoint.split('/').map(decode).collect();
    assert!(
        segments
            .iter()
            .all(|segment| !["", ".", ".."].contains(&segment.as_str())),
        "{endpoint}"
    );
    segments
}

/// The plain path, with these values in the places of the plain ones.
fn expected_segments(action: &Action, plain_plan: &Plan, arguments: &Arguments) -> Vec<String> {
    let spelt = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let (owner, name) = arguments["repo"].as_str().unwrap().split_once('/').unwrap();
    let fill = |segment: String| match action
        .params
        .iter()
        .find(|param| spelt(&plain(param)) == segment)
    {
        // The one value that spans segments: a branch's name, which ends the path.
        Some(param) if matches!(param.kind, ParamKind::GitHub(NameKind::Branch)) => {
            spelt(&arguments[&param.name])
                .split('/')
                .map(str::to_owned)
                .collect()
        }
        Some(param) => vec![spelt(&arguments[&param.name])],
        None if segment == "plain-owner" => vec![owner.to_owned()],
        None if segment == "plain-name" => vec![name.to_owned()],
        None => vec![segment],
    };
    segments(plain_plan).into_iter().flat_map(fill).collect()
}

fn body_fields(plan: &Plan) -> Option<Vec<String>> {
    let body: Arguments = serde_json::from_str(plan.command.stdin.as_ref()?).unwrap();
    Some(body.keys().cloned().collect())
}

#[test]
fn no_value_adds_a_segment_a_query_a_flag_or_a_placeholder_to_a_github_call() {
    let (_gate, settings) = settings();
    let actions: Vec<&Action> = settings
        .registry
        .actions()
        .filter(|action| action.name.starts_with("github."))
        // Those that send a checkout or a file have tests of their own.
        .filter(|action| PathKind::of_action(&action.name).is_none())
        .collect();
    assert!(actions.len() > 10);
    for action in actions {
        let plain_values: Value = action
            .params
            .iter()
            .map(|param| (param.name.clone(), plain(param)))
            .collect();
        let (_, plain_plan) =
            plan(&settings, &action.name, plain_values.clone()).expect(&action.name);
        let fixed = |plan: &Plan| {
            (
                plan.command.argv.split_last().unwrap().1.to_vec(),
                plan.env.clone(),
            )
        };
        assert_eq!(fixed(&plain_plan).0.last().unwrap(), "--");

        let admitted = Cell::new(0);
        let values = (0..action.params.len(), awkward(), any::<bool>());
        let outcome = runner(1000).run(&values, |(index, text, alone)| {
            let (param, mut sent) = (&action.params[index], plain_values.clone());
            let value = &mut sent[&param.name];
            let value = if value.is_array() {
                &mut value[0]
            } else {
                value
            };
            *value = if alone {
                text
            } else {
                format!("{}{text}", value.as_str().unwrap_or("1"))
            }
            .into();
            let Some((arguments, plan)) = plan(&settings, &action.name, sent) else {
                return Ok(());
            };
            admitted.set(admitted.get() + 1);
            prop_assert_eq!(fixed(&plan), fixed(&plain_plan));
            prop_assert_eq!(
                segments(&plan),
                expected_segments(action, &plain_plan, &arguments)
            );
            prop_assert_eq!(body_fields(&plan), body_fields(&plain_plan));
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{}: {error}", action.name));
        assert!(
            admitted.get() > 10,
            "{}: {admitted:?} admitted",
            action.name
        );
    }
}
