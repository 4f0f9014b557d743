//! A template is refused with its file and line, or filled once with the exact value, which never becomes an option.
//!
//! The input is `a` for an argument or any other letter for standard input, the template, a newline and the value.

#![no_main]

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use airlock_daemon::actions::Registry;
use airlock_daemon::config::{ConfigError, SourceFile};
use airlock_daemon::home::Home;
use airlock_daemon::model::Prepared;
use serde_json::json;

const HEAD: &str = "name = 'own'\ndescription = 'Any.'\nparams.v.type = 'text'\n[run]\nexecutable = '/usr/bin/true'";

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((place, rest)) = input.split_at_checked(1) else {
        return;
    };
    let is_argument = place == "a";
    let (template, value) = rest.split_once('\n').unwrap_or((rest, "value"));
    if is_argument && template.starts_with("~/") {
        return;
    }
    let written: String = template
        .chars()
        .map(|c| format!("\\U{:08x}", u32::from(c)))
        .collect();
    let run = match is_argument {
        true => format!("stdin = '{{v}}'\nargv = [\"{written}\"]"),
        false => format!("argv = ['.{{v}}']\nstdin = \"{written}\""),
    };
    let names_an_option = is_argument
        && template.starts_with('-')
        && template.trim_start_matches('-').starts_with("{v}");
    let (registry, expected) = match (
        load(&run),
        filled(template, value).filter(|_| !names_an_option),
    ) {
        (Ok(registry), Some(expected)) => (registry, expected),
        (Err(error), None) => {
            return assert!(error.to_string().contains("own.toml, line 7"), "{error}");
        }
        (loaded, expected) => panic!("{:?}, but {expected:?} was expected", loaded.err()),
    };
    let (action, sent) = (registry.action("own").unwrap(), json!({"v": value}));
    let plan = action.plan(
        sent.as_object().unwrap(),
        &Prepared::Nothing,
        &registry.place("default"),
    );
    let becomes_an_option = is_argument && expected.starts_with('-') && !template.starts_with('-');
    let is_too_long = is_argument && expected.len() >= 128 * 1024;
    match plan.as_ref().map(|plan| plan.command().unwrap()) {
        plan if value.contains('\0') || becomes_an_option || is_too_long => assert!(plan.is_err()),
        plan if is_argument => assert_eq!(plan.unwrap().argv, [expected]),
        plan => assert_eq!(plan.unwrap().stdin, Some(expected)),
    }
});

fn load(run: &str) -> Result<Registry, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::new(folder.path().to_owned());
    DirBuilder::new()
        .mode(0o700)
        .create(home.actions())
        .unwrap();
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(home.actions().join("own.toml"));
    file.unwrap()
        .write_all(format!("{HEAD}\n{run}").as_bytes())
        .unwrap();
    Registry::from_source(&home, &SourceFile::from_text(&home.config(), ""))
}

/// Fills a template one character at a time, to compare with. Gives `None` if it must be refused.
fn filled(mut template: &str, value: &str) -> Option<String> {
    let mut text = String::new();
    while let Some(first) = template.chars().next() {
        let known = [("{{", "{"), ("}}", "}"), ("{v}", value)]
            .into_iter()
            .find(|(from, _)| template.starts_with(from));
        let literal = (!"{}\0".contains(first)).then(|| &template[..first.len_utf8()]);
        let (from, to) = known.or(literal.zip(literal))?;
        text += to;
        template = &template[from.len()..];
    }
    Some(text)
}
