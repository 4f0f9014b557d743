//! Arguments are refused in safe words, or have one normal form and add nothing to `gh`'s command line.
//!
//! The input is an action's name, then a line for each of its parameters: JSON, or else text.

#![no_main]

use std::sync::LazyLock;

use airlock_daemon::config::SourceFile;
use airlock_daemon::home::Home;
use airlock_daemon::model::{Arguments, Plan, Prepared};
use airlock_daemon::policy::Settings;
use airlock_proto::message::ErrorCode;
use airlock_proto::text::is_hidden;
use serde_json::json;

/// Nothing is run or written, so the home need not exist and any folder does as the workspace.
static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let workspace = json!(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds"));
    let home = Home::new("/nonexistent".into());
    let config = format!("actions = ['*']\nworkspace = {workspace}");
    let source = SourceFile::from_text(&home.config(), &format!("[agents.default]\n{config}"));
    Settings::from_source(&home, &source).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let actions = Vec::from_iter(SETTINGS.registry.actions());
    let mut lines = input.split('\n');
    let name = lines.next().unwrap_or_default();
    // An unknown name picks some action too, so that no input is wasted.
    let action = SETTINGS
        .registry
        .action(name)
        .unwrap_or(actions[name.bytes().map(usize::from).sum::<usize>() % actions.len()]);
    let values = lines.map(|line| line.parse().unwrap_or_else(|_| json!(line)));
    let admit = |mut sent: Arguments| {
        sent.insert("reason".to_owned(), json!("why"));
        SETTINGS
            .admit("default", &action.name, &sent)
            .map(|admitted| admitted.arguments)
    };
    let names = action.params.iter().map(|param| param.name.clone());
    match admit(names.zip(values).collect()) {
        Err(refusal) => {
            assert_eq!(refusal.code, ErrorCode::InvalidArguments);
            assert!(
                !refusal.message.chars().any(is_hidden),
                "{:?}",
                refusal.message
            );
        }
        Ok(normal) => {
            assert_eq!(admit(normal.clone()).as_ref(), Ok(&normal));
            assert!(action.accepts(&normal, &SETTINGS.registry), "{normal:?}");
            let plan = action
                .plan(
                    &normal,
                    &Prepared::Nothing,
                    &SETTINGS.registry.place("default"),
                )
                .unwrap();
            if let Some(plan) = plan.credentialed().filter(|plan| plan.speaks_http) {
                check_endpoint(plan);
            }
        }
    }
});

fn check_endpoint(plan: &Plan) {
    let argv = &plan.command.argv;
    assert!(argv.len() == 12 && argv[10] == "--", "{argv:?}");
    let is_plain = |segment: &str| {
        let is_unreserved = |c: char| c.is_ascii_alphanumeric() || "-._~%".contains(c);
        !["", ".", ".."].contains(&segment) && segment.chars().all(is_unreserved)
    };
    assert!(argv[11].split('/').all(is_plain), "{argv:?}");
}
