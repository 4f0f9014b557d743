//! Tells a GraphQL mutation from a query.

/// Whether any operation in the document is a mutation. The word may also be in a comment, in a
/// string or in the name of something else.
pub fn has_mutation(document: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut depth = 0_usize;
    let mut starts_definition = true;
    let mut rest = document;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '#' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
            '"' => string_length(rest),
            '{' | '(' => {
                depth += 1;
                1
            }
            '}' | ')' => {
                depth = depth.saturating_sub(1);
                starts_definition = first == '}' && depth == 0;
                1
            }
            _ if is_in_name(first) => {
                let length = rest.find(|c| !is_in_name(c)).unwrap_or(rest.len());
                if starts_definition && depth == 0 && &rest[..length] == "mutation" {
                    return true;
                }
                starts_definition = false;
                length
            }
            _ => first.len_utf8(),
        };
        rest = &rest[length..];
    }
    false
}

/// Returns the length of the string that `text` starts with, including its quotes.
fn string_length(text: &str) -> usize {
    let is_block = text.starts_with(r#"""""#);
    let quote = if is_block { r#"""""# } else { "\"" };
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((place, c)) = characters.next() {
        if c == '\\' && (!is_block || text[place + 1..].starts_with(quote)) {
            characters.next();
        } else if text[place..].starts_with(quote) {
            return place + quote.len();
        }
    }
    text.len()
}
