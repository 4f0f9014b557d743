//! Normalises paths in a workspace. Symbolic links are left for the executor to handle.

use std::path::Path;

use crate::actions::Folder;

const PATH_BYTES: usize = 4096;

/// Removes `.`, doubled slashes and each `..` that cancels a name. An error completes "`path` …".
pub fn normal_path(typed: &str) -> Result<String, String> {
    if typed.len() > PATH_BYTES {
        return Err(format!("is over the limit of {PATH_BYTES} bytes"));
    }
    if typed.contains('\0') {
        return Err("holds a NUL character".to_owned());
    }
    if typed == "~" || typed.starts_with("~/") || typed.starts_with("file://") {
        return Err(
            "starts with ~ or file://, which are not expanded: write it out in full, or make it relative to the workspace"
                .to_owned(),
        );
    }
    let mut names: Vec<&str> = Vec::new();
    for name in typed.split('/').filter(|name| !["", "."].contains(name)) {
        if name != ".." || names.pop_if(|last| *last != "..").is_none() {
            names.push(name);
        }
    }
    Ok(match (typed.starts_with('/'), names.first()) {
        (true, _) => format!("/{}", names.join("/")),
        (false, None) => ".".to_owned(),
        (false, Some(_)) => names.join("/"),
    })
}

impl Folder {
    /// Makes a normalised path relative to this folder. Returns `None` if it lies outside.
    pub fn within(&self, normal: &str) -> Option<String> {
        let path = Path::new(normal);
        let relative = if path.is_absolute() {
            path.strip_prefix(&self.real)
                .or_else(|_| path.strip_prefix(&self.written))
                .ok()?
        } else {
            path
        };
        if relative.starts_with("..") {
            return None;
        }
        match relative.to_str()? {
            "" => Some(".".to_owned()),
            text => Some(text.to_owned()),
        }
    }
}
