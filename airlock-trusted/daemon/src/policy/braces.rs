//! Expands the alternatives in a glob's braces, so that each can be checked by itself.

const MAX_ALTERNATIVES: usize = 1000;

/// Lists every way to fill in the braces of a well-formed glob. `tidy` is applied to each choice.
pub(super) fn expand(glob: &str, tidy: fn(&str) -> &str) -> Result<Vec<String>, String> {
    let mut done = Vec::new();
    let mut open = vec![glob.to_owned()];
    while let Some(text) = open.pop() {
        match first_braces(&text) {
            Some((before, choices, after)) => {
                for choice in choices.into_iter().rev() {
                    open.push(format!("{before}{}{after}", tidy(choice)));
                }
            }
            None => done.push(text),
        }
        if done.len() > MAX_ALTERNATIVES {
            return Err(format!(
                "has over {MAX_ALTERNATIVES} alternatives. Use * for some"
            ));
        }
    }
    Ok(done)
}

/// The text before the first outer braces, the choices in them, and the text after.
fn first_braces(glob: &str) -> Option<(&str, Vec<&str>, &str)> {
    let mut before = "";
    let mut choices = Vec::new();
    let mut start = 0;
    let mut depth = 0;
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
