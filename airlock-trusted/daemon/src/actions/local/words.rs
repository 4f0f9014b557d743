//! The paths that a command may be naming. It guesses widely, since binding a file too many costs nothing.

use std::collections::BTreeSet;

use super::normal_path;
use crate::actions::Folder;

const OPERATORS: &str = ";&|<>()`";
/// How far words are split again, for a shell inside a shell.
const NESTING: usize = 3;

/// Spelt from the workspace.
pub(super) fn named_paths(argv: &[&str], workspace: &Folder) -> Vec<String> {
    let mut words: BTreeSet<String> = argv.iter().map(|&argument| argument.to_owned()).collect();
    for _ in 0..NESTING {
        let found: Vec<String> = words
            .iter()
            .flat_map(|word| shell_words(word).chain(pieces(word)))
            .collect();
        words.extend(found);
    }
    let paths = words.iter().flat_map(|word| {
        let tidied = normal_path(&workspace.real.join(word).to_string_lossy()).ok();
        let tidied = tidied.and_then(|path| workspace.within(&path));
        // After a link, `..` leads elsewhere than the tidied path does.
        let as_written = (tidied.is_some() && word.contains("../"))
            .then(|| workspace.within(word))
            .flatten();
        tidied.into_iter().chain(as_written)
    });
    paths.collect::<BTreeSet<_>>().into_iter().collect()
}

/// As a shell would split them, with quotes and backslashes taken out.
fn shell_words(text: &str) -> impl Iterator<Item = String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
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

/// Whatever the quoting, so that `--file=a` and `open('a')` name `a`.
fn pieces(text: &str) -> impl Iterator<Item = String> {
    let value = text.split_once('=').map(|(_, value)| value);
    text.split(|c| separates(c) || "'\"=,:@".contains(c))
        .chain(value)
        .map(str::to_owned)
}

fn separates(character: char) -> bool {
    character.is_ascii_whitespace() || OPERATORS.contains(character)
}
