//! Adds and removes tables and list items in `config.toml`, and leaves each comment where the owner reads it.

use std::ops::Range;

use toml_edit::{Array, Document, DocumentMut, Item, Key, RawString, Table};

use super::Result;

/// Adds the table with this path at the very end. Placed among the tables, it would come between the last of them and the
/// comments that follow it.
pub fn append_table(document: &mut DocumentMut, path: &[&str], table: &Table) -> Result {
    let mut text = document.to_string();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let keys: Vec<String> = path.iter().map(|key| Key::new(*key).to_string()).collect();
    let header = keys.join(".");
    *document = format!("{text}\n[{header}]\n{table}")
        .parse()
        .map_err(|_| {
            let parent = path.first().unwrap_or(&"");
            format!("`{parent}` in config.toml is not a table with a header. Make it one.")
        })?;
    Ok(())
}

/// Removes the lines of `[parent.name]`. The comments above and between them stay.
pub fn remove_table(document: &mut DocumentMut, parent: &str, name: &str) -> Result {
    let Some(tables) = document.get_mut(parent) else {
        return Ok(());
    };
    if let Some(inline) = tables.as_inline_table_mut() {
        inline.remove(name);
        return Ok(());
    }
    let text = document.to_string();
    let with_spans = Document::parse(text.as_str())?;
    let mut spans = Vec::new();
    if let Some(table) = with_spans.get(parent).and_then(|tables| tables.get(name)) {
        collect_spans(table, &mut spans);
    }
    let mut kept: Vec<&str> = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        if !spans
            .iter()
            .any(|span| span.start < end && start < span.end)
        {
            kept.push(line);
        } else if line.starts_with('[') && kept.last() == Some(&"\n") {
            kept.pop();
        }
    }
    *document = kept.concat().parse().map_err(|_| {
        format!("[{parent}.{name}] can't be taken out of config.toml. Remove it by hand.")
    })?;
    Ok(())
}

/// Collects where each header and each value of an item is.
fn collect_spans(item: &Item, spans: &mut Vec<Range<usize>>) {
    let Some(table) = item.as_table() else {
        return spans.extend(item.span());
    };
    if let Some(span) = table.span().filter(|_| !table.is_implicit()) {
        spans.push(span.start..span.start + 1);
    }
    for (_, inner) in table {
        collect_spans(inner, spans);
    }
}

/// Removes the matching texts from a list. A comment before one of them passes to what follows it.
pub fn remove_from_list(list: &mut Array, is_removed: impl Fn(&str) -> bool) {
    let text_of = |raw: Option<&RawString>| {
        raw.and_then(RawString::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    for index in (0..list.len()).rev() {
        if !list
            .get(index)
            .and_then(|item| item.as_str())
            .is_some_and(&is_removed)
        {
            continue;
        }
        let removed = list.remove(index);
        let before = text_of(removed.decor().prefix());
        let around = before.clone() + &text_of(removed.decor().suffix());
        let comments = if around.contains('#') {
            around.trim_end()
        } else {
            ""
        };
        let after_comments = |next: String| match comments {
            "" => next,
            _ if next.starts_with('\n') => format!("{comments}{next}"),
            _ => format!("{comments}\n{next}"),
        };
        match list.get_mut(index) {
            Some(next) => {
                let own = text_of(next.decor().prefix());
                let prefix = if own.contains('#') {
                    after_comments(own)
                } else {
                    before
                };
                next.decor_mut().set_prefix(prefix);
            }
            None => list.set_trailing(after_comments(text_of(Some(list.trailing())))),
        }
    }
}
