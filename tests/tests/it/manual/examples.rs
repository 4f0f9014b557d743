//! Puts every configuration and action of the manual through the real `airlock-trusted check`.
//!
//! The examples are found by reading the pages, so a new one is checked without being listed here.

use std::fs;

use airlock_daemon::home::create_dir;
use airlock_tests::{Gate, Output};
use regex::Regex;

use super::page::{Block, all_pages, docs};
use crate::own_actions::save;
use crate::structure::files_in;

/// The folders under `~` that the examples name, and that `check` wants to be there.
const FOLDERS: [&str; 2] = ["project", "toolchain"];
const OTHER_LANGUAGES: [&str; 7] = ["json", "mermaid", "nginx", "python", "sh", "sql", "text"];

/// Returns the code blocks of every page, and the files in `docs/examples/`.
fn all_examples() -> Vec<Block> {
    let mut examples: Vec<Block> = all_pages()
        .into_iter()
        .flat_map(|page| page.blocks)
        .collect();
    // `systemd-analyze verify` checks this one, in `story.rs`.
    let unit = docs().join("examples/hermes.service");
    for path in files_in(&docs().join("examples")) {
        if path != unit {
            examples.push(Block {
                place: path.display().to_string(),
                language: path.extension().unwrap().display().to_string(),
                text: fs::read_to_string(&path).unwrap(),
            });
        }
    }
    examples
}

/// Returns the actions, and then the configurations.
fn toml_examples() -> (Vec<Block>, Vec<Block>) {
    all_examples()
        .into_iter()
        .filter(|example| example.language == "toml")
        .partition(|example| example.text.lines().any(|line| line == "[run]"))
}

/// Most examples are a part of a configuration, so this adds the tables that a first run and `web enable` write.
fn check(config: &str, actions: &[&Block]) -> Output {
    let gate = Gate::empty();
    create_dir(&gate.home(), 0o700).unwrap();
    create_dir(&gate.home().join("actions"), 0o700).unwrap();
    let mut config = config.to_owned();
    for (table, keys) in [("[agents.default]", "actions = ['*']"), ("[web]", "")] {
        if !config.contains(table) {
            config += &format!("\n{table}\n{keys}\n");
        }
    }
    gate.file(".airlock/config.toml", config);
    for (number, action) in actions.iter().enumerate() {
        save(&gate, &format!("{number}.toml"), &action.text);
    }
    for folder in FOLDERS {
        fs::create_dir(gate.folder().join(folder)).unwrap();
    }
    gate.trusted(&["check"])
}

#[track_caller]
fn assert_valid(example: &Block, output: &Output) {
    let said = output.text();
    assert_eq!(output.code, Some(0), "{}: {said}", example.place);
    // The programs that an example names need not be installed or trusted. Any other warning is a flaw in the example.
    for line in said.lines().filter(|line| line.starts_with("Warning")) {
        let is_about_this_machine =
            line.ends_with("which is not there.") || line.contains("are not trusted yet");
        assert!(is_about_this_machine, "{}: {line}", example.place);
    }
}

#[test]
fn every_action_passes_check() {
    let (actions, _) = toml_examples();
    assert!(!actions.is_empty());
    for action in &actions {
        assert_valid(action, &check("", &[action]));
    }
}

#[test]
fn every_configuration_passes_check() {
    let (actions, configurations) = toml_examples();
    let actions: Vec<&Block> = actions.iter().collect();
    assert!(!configurations.is_empty());
    for configuration in &configurations {
        assert_valid(configuration, &check(&configuration.text, &actions));
    }
}

#[test]
fn a_wrong_example_would_fail() {
    check("[[rules]]\naction = 'github.coment'\neffect = 'deny'", &[])
        .exits(1)
        .says("github.coment");
}

#[test]
fn no_example_escapes_the_check_under_another_language() {
    let toml_line = Regex::new(r"(?m)^(?:\[\[?[a-z][\w.-]*\]\]?$|[a-z_]+ = )").unwrap();
    for example in all_examples() {
        let language = example.language.as_str();
        if language == "toml" {
            continue;
        }
        assert!(
            OTHER_LANGUAGES.contains(&language),
            "{}: mark it as toml, or as one of {OTHER_LANGUAGES:?}",
            example.place
        );
        assert!(
            language == "python" || !toml_line.is_match(&example.text),
            "{}: this looks like TOML, so mark it as toml",
            example.place
        );
    }
}
