//! No word turns a write into a read. A command that parses means the same with its flags written out in full. A
//! repository is two plain names, and what is said back steers no terminal.
//!
//! The input is the words after `gh`, one on each line.

#![no_main]

use airlock_mcp::shims::gh::{Flag, Parsed, Repo, Route, advice, has_mutation, parse, route};
use airlock_proto::text::is_hidden;
use serde_json::{Map, json};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let words: Vec<String> = input.split('\n').map(str::to_owned).collect();
    match route(&words) {
        Route::Request(command, arguments) => {
            assert_eq!(arguments.len() + 2, words.len());
            check_flags(command.flags, &arguments);
        }
        Route::Api(arguments) => check_advice(&arguments),
        Route::Refused(message) => assert_is_safe(&message),
        Route::Read | Route::Help(_) | Route::LoginStatus => {}
    }

    for write in [["repo", "delete"], ["secret", "set"], ["pr", "merge"]] {
        let words = [&write.map(str::to_owned)[..], &words].concat();
        assert!(!matches!(route(&words), Route::Read | Route::Api(_)));
    }
    for word in &words {
        check_repo(word);
        check_graphql(word);
    }
});

fn assert_is_safe(message: &str) {
    let is_unsafe = |c| c != '\n' && is_hidden(c);
    assert!(!message.contains(is_unsafe), "{message:?}");
}

fn uses<'a>(flags: &[Flag], parsed: &'a Parsed) -> Vec<(&'static str, &'a str)> {
    let own = flags.iter().map(|flag| flag.long);
    let names: Vec<&str> = own.chain(["repo", "help"]).collect();
    parsed.uses(&names)
}

fn check_flags(flags: &[Flag], arguments: &[String]) {
    let Ok(parsed) = parse("gh", flags, arguments) else {
        return;
    };
    let given = uses(flags, &parsed);
    // A list is read as CSV, so such an item would have to be quoted.
    let needs_quotes = |value: &str| value.contains([',', '"', '\r', '\u{feff}']);
    if given.iter().any(|(_, value)| needs_quotes(value)) {
        return;
    }
    let mut in_full: Vec<String> = given
        .iter()
        .map(|(name, value)| format!("--{name}={value}"))
        .collect();
    in_full.push("--".to_owned());
    in_full.extend(parsed.operands.iter().cloned());
    let Ok(again) = parse("gh", flags, &in_full) else {
        panic!("{in_full:?} is refused");
    };
    assert_eq!(uses(flags, &again), given);
    assert_eq!(again.operands, parsed.operands);
}

/// Takes the arguments as a method, a path and fields.
fn check_advice(arguments: &[String]) {
    let [method, path, fields @ ..] = arguments else {
        return;
    };
    let pairs = fields.iter().filter_map(|field| field.split_once('='));
    let fields: Map<_, _> = pairs
        .map(|(name, value)| (name.to_owned(), json!(value)))
        .collect();
    let said = advice(method, path, Some(fields));
    assert_is_safe(&said);
    assert!(said.lines().count() <= 2, "{said:?}");
}

fn check_repo(word: &str) {
    let Some(repo) = Repo::parse(word, "github.com") else {
        return;
    };
    for name in [repo.owner, repo.name] {
        assert!(!["", ".", ".."].contains(&name.as_str()));
        assert!(!name.contains(['/', '?', '#', '%', ':', ' ']), "{name:?}");
    }
}

/// A string neither hides a mutation that follows it, nor passes for one.
fn check_graphql(word: &str) {
    let query = format!("query {{ a(b: {}) }}", json!(word));
    assert!(!has_mutation(&query));
    assert!(has_mutation(&format!("{query} mutation {{ c }}")));
    if has_mutation(word) {
        assert!(word.contains("mutation"));
    }
}
