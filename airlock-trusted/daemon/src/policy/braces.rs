//! Spells out the alternatives in a glob's braces, so that each can be checked by itself.

const MOST_ALTERNATIVES: usize = 1000;

/// Every way to fill in the braces of a well-formed glob. `tidy` is given each choice.
pub(super) fn expand(glob: &str, tidy: fn(&str) -> &str) -> Result<Vec<String>, String> {
    let (mut done, mut open) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(text) = open.pop() {
        match first_braces(&text) {
            Some((before, choices, after)) => {
                open.extend(
                    choices
                        .into_iter()
                        .rev()
                        .map(|choice| format!("{before}{}{after}", tidy(choice))),
                );
            }
            None => done.push(text),
        }
        if done.len() > MOST_ALTERNATIVES {
            return Err(format!(
                "has over {MOST_ALTERNATIVES} alternatives. Use * for some"
            ));
        }
    }
    Ok(done)
}

/// The text before the first outer braces, the choices in them, and the text after.
fn first_braces(glob: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (mut before, mut choices, mut start, mut depth) = ("", Vec::new(), 0, 0);
    let mut characters = glob.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, depth) {
            ('\\', _) => _ = characters.next(),
            ('[', _) => _ = characters.find(|(_, character)| *character == ']'),
            ('{', 0) => (before, start, depth) = (glob.get(..at)?, at + 1, 1),
            ('{', _) => depth += 1,
            (',' | '}', 1) => {
                choices.push(glob.get(start..at)?);
                start = at + 1;
                if character == '}' {
                    return Some((before, choices, glob.get(start..)?));
                }
            }
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}
