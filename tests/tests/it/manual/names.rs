//! Looks up the commands, flags and tests that the manual names.

use std::collections::BTreeMap;
use std::fs;

use airlock_tests::{Gate, run};
use regex::Regex;

use super::page::{Page, all_pages};
use crate::structure::source_files;

/// Asks the real programs for their help, once for each command.
struct Help {
    gate: Gate,
    texts: BTreeMap<Vec<String>, Option<String>>,
}

impl Help {
    fn new() -> Self {
        Self {
            gate: Gate::empty(),
            texts: BTreeMap::new(),
        }
    }

    /// Gives `None` if there is no such command.
    fn of(&mut self, command: &[String]) -> Option<String> {
        let text = self.texts.entry(command.to_vec()).or_insert_with(|| {
            let mut program = self.gate.command(&command[0]);
            let output = run(program.args(&command[1..]).arg("--help"));
            (output.code == Some(0)).then_some(output.stdout)
        });
        text.clone()
    }

    /// Returns the first subcommand or flag of this command line that the program doesn't have.
    fn unknown_word(&mut self, line: &str) -> Option<String> {
        let mut words = line.split_whitespace().take_while(|word| *word != "--");
        let mut command = vec![words.next()?.to_owned()];
        let mut help = self.of(&command)?;
        for word in words {
            let word = word.trim_matches(['[', ']', '…']);
            if word.starts_with("--") {
                if !help.split([' ', '\n']).any(|known| known == word) {
                    return Some(word.to_owned());
                }
            } else if help.contains("\nCommands:") && word.starts_with(char::is_lowercase) {
                command.push(word.to_owned());
                let Some(its_help) = self.of(&command) else {
                    return Some(word.to_owned());
                };
                help = its_help;
            }
        }
        None
    }
}

fn command_lines(page: &Page) -> Vec<String> {
    let command =
        Regex::new(r"(?m)(?:^|&& |\$\(|-Hu airlock )(airlock(?:-trusted)? [^|&#>)\n]*)").unwrap();
    let scripts = page.blocks.iter().filter(|block| block.language == "sh");
    let scripts = scripts.map(|block| block.text.replace("\\\n", " "));
    let mut lines = Vec::new();
    for code in scripts.chain(page.code_spans.iter().cloned()) {
        lines.extend(
            command
                .captures_iter(&code)
                .map(|found| found[1].to_owned()),
        );
    }
    lines
}

#[test]
fn every_command_and_flag_exists() {
    let mut help = Help::new();
    let mut unknown = Vec::new();
    for page in all_pages() {
        for line in command_lines(&page) {
            if let Some(word) = help.unknown_word(&line) {
                unknown.push(format!("{}: {word} in {line}", page.path.display()));
            }
        }
    }
    assert!(!help.texts.is_empty());
    assert!(unknown.is_empty(), "{unknown:#?}");
}

#[test]
fn a_wrong_command_or_flag_would_be_found() {
    let markdown =
        "`airlock-trusted server ad db`\n```sh\ncd && airlock audit a \\\n  --keys b\n```";
    let mut help = Help::new();
    let unknown: Vec<String> = command_lines(&Page::parse("page.md".as_ref(), markdown))
        .iter()
        .filter_map(|line| help.unknown_word(line))
        .collect();
    assert_eq!(unknown, ["--keys", "ad"]);
}

#[test]
fn every_test_that_is_named_exists() {
    // A test's name is a sentence, so it has more words than any field or setting.
    let test_name = Regex::new(r"^[a-z0-9]+(?:_[a-z0-9]+){4,}$").unwrap();
    let code: String = source_files()
        .iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "rs"))
        .map(|file| fs::read_to_string(file).unwrap())
        .collect();
    let mut names: Vec<String> = all_pages()
        .into_iter()
        .flat_map(|page| page.code_spans)
        .filter(|span| test_name.is_match(span))
        .collect();
    assert!(!names.is_empty());

    names.retain(|name| !code.contains(&format!("fn {name}(")));
    assert!(names.is_empty(), "{names:#?}");
}
