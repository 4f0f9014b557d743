//! Guesses which paths a command names. It errs towards too many, since watching an extra file does no harm.

use std::collections::BTreeSet;

use super::normal_path;
use crate::actions::Folder;

const OPERATORS: &str = ";&|<>()`";
/// How many times words are split again, to cover a shell that runs inside a shell.
const NESTING: usize = 3;

/// The paths are returned relative to the workspace.
pub(super) fn named_paths(argv: &[&str], workspace: &Folder) -> Vec<String> {
    let mut words: BTreeSet<String> = argv.iter().map(|&argument| argument.to_owned()).collect();
    for _ in 0..NESTING {
        let found: Vec<String> = words
            .iter()
            .flat_map(|word| shell_words(word).chain(pieces(word)))
            .collect();
        words.extend(found);
    }
    let mut paths = BTreeSet::new();
    for word in &words {
        let normal = normal_path(&workspace.real.join(word).to_string_lossy()).ok();
        let Some(relative) = normal.and_then(|path| workspace.within(&path)) else {
            continue;
        };
        paths.insert(relative);
        // After a link, `..` leads somewhere other than the normalised path does, so both are kept.
        if word.contains("../")
            && let Some(as_written) = workspace.within(word)
        {
            paths.insert(as_written);
        }
    }
    paths.into_iter().collect()
}

/// Splits text into words as a shell would, and removes quotes and backslashes.
fn shell_words(text: &str) -> impl Iterator<Item = String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, quote) {
            (_, Some(open)) if character == open => quote = None,
            ('\'' | '"', None) => quote = Some(character),
            ('\\', Some('"')) => word.push(
                characters
                    .next_if(|next| r#""\$`"#.contains(*next))
                    .unwrap_or('\\'),
            ),
            ('\\', None) => word.extend(characters.next().filter(|next| *next != '\n')),
            (_, None) if separates(character) => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.into_iter().chain([word])
}

/// Splits text at punctuation and ignores quoting, so that `--file=a` and `open('a')` both name `a`.
fn pieces(text: &str) -> impl Iterator<Item = String> {
    let value = text.split_once('=').map(|(_, value)| value);
    text.split(|c| separates(c) || "'\"=,:@".contains(c))
        .chain(value)
        .map(str::to_owned)
}

fn separates(character: char) -> bool {
    character.is_ascii_whitespace() || OPERATORS.contains(character)
}
