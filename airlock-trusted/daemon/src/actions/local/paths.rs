//! The one spelling of a path in a workspace. Links are the executor's business.

use std::path::Path;

use crate::actions::Folder;

const PATH_BYTES: usize = 4096;

/// Without `.`, doubled slashes or a `..` that can be taken back. An error completes "`path` …".
pub fn normal_path(typed: &str) -> Result<String, String> {
    if typed.len() > PATH_BYTES {
        return Err(format!("is over the limit of {PATH_BYTES} bytes"));
    }
    if typed.contains('\0') {
        return Err("holds a NUL character".to_owned());
    }
    if typed == "~" || typed.starts_with("~/") || typed.starts_with("file://") {
        return Err(
            "starts with ~ or file://, which are not expanded: spell it from the workspace"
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
    /// A normal path, spelt from this folder. None if it lies outside.
    pub fn within(&self, normal: &str) -> Option<String> {
        let path = Path::new(normal);
        let relative = if path.is_absolute() {
            path.strip_prefix(&self.real)
                .or_else(|_| path.strip_prefix(&self.written))
                .ok()?
        } else {
            path
        };
        let spelt = relative.to_str().filter(|_| !relative.starts_with(".."))?;
        Some(if spelt.is_empty() { "." } else { spelt }.to_owned())
    }
}
