//! Changes `config.toml` for a command, keeping its comments and layout, and has a running daemon take it up.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use airlock_daemon::config::SourceFile;
use airlock_daemon::home::{self, Home, Others};
use airlock_daemon::policy::Settings;
use airlock_proto::text::safe;
use airlock_review::client::{Client, ClientError};
use toml_edit::{DocumentMut, Item, Table, Value};

use super::{Result, say};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Applies a change and saves the file. Nothing is saved unless the result is a valid configuration.
pub fn edit(home: &Home, change: impl FnOnce(&mut DocumentMut) -> Result) -> Result {
    // Two commands take turns, so that neither loses the other's change.
    let turn = home::open_trusted(home.root(), Others::MayRead)?;
    turn.lock().map_err(home::at(home.root()))?;
    // The file may be a link into the owner's dotfiles, and then stays one.
    let path = home.config();
    let path = path.canonicalize().map_err(home::at(&path))?;
    let file = home::open_trusted(&path, Others::MayRead)?;
    let mode = file.metadata()?.permissions().mode();
    let before = std::io::read_to_string(file).map_err(home::at(&path))?;

    let mut document = parse(&path, &before)?;
    change(&mut document)?;
    let mut after = document.to_string();
    Settings::from_source(home, &SourceFile::from_text(&path, &after))?;

    if before.contains("\r\n") {
        after = after.replace('\n', "\r\n");
    }
    if before.starts_with(BYTE_ORDER_MARK) {
        after.insert(0, BYTE_ORDER_MARK);
    }
    Ok(home::write_file(&path, after.as_bytes(), mode & 0o777)?)
}

/// Returns the file as it would be after a change, and saves nothing.
pub fn preview(home: &Home, change: impl FnOnce(&mut DocumentMut) -> Result) -> Result<SourceFile> {
    let path = home.config();
    let mut document = parse(&path, &home::read_trusted(&path, Others::MayRead)?)?;
    change(&mut document)?;
    Ok(SourceFile::from_text(&path, &document.to_string()))
}

fn parse(path: &Path, text: &str) -> Result<DocumentMut> {
    let plain = text.trim_start_matches(BYTE_ORDER_MARK);
    // The parser's own error would quote the line, which may hold a secret.
    plain.replace("\r\n", "\n").parse().map_err(|_| {
        let shown = path.display();
        format!("{shown} is not valid TOML. `airlock-trusted check` shows where.").into()
    })
}

/// Sets a key in the table at this path, which is created if need be. A comment beside the old value stays.
pub fn set(
    document: &mut DocumentMut,
    path: &[&str],
    key: &str,
    value: impl Into<Value>,
) -> Result {
    let mut table: &mut dyn toml_edit::TableLike = document.as_table_mut();
    for name in path {
        let mut new_table = Table::new();
        new_table.set_implicit(true);
        table = table
            .entry(name)
            .or_insert(Item::Table(new_table))
            .as_table_like_mut()
            .ok_or_else(|| format!("`{name}` in config.toml is not a table. Make it one."))?;
    }
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
    Ok(())
}

/// Has a running daemon read the file again, and says what came of it.
pub fn tell_daemon(home: &Home) -> Result {
    match Client::reload_as_owner(&home.reviewer_socket()) {
        Ok(()) => say("The running daemon has taken the change up."),
        Err(ClientError::Down { .. }) => Ok(()),
        Err(error) => say(safe(&format!(
            "The change is saved, but the running daemon has not taken it up ({error}) Run `airlock-trusted reload`."
        ))),
    }
}
