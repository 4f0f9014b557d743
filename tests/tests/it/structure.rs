//! Checks which crates, and which folders of the daemon, use which others.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use airlock_tests::run;
use regex::Regex;

/// A folder may use only those before it.
const FOLDERS: [&str; 12] = [
    "os", "home", "config", "model", "actions", "policy", "store", "auth", "gate", "exec",
    "server", "admin",
];

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Lists a folder's files at any depth, without what a build or a fuzzer left there.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if !path.is_dir() {
            files.push(path);
        } else if !["target", "corpus"].iter().any(|name| path.ends_with(name)) {
            files.extend(files_in(&path));
        }
    }
    files
}

pub fn source_files() -> Vec<PathBuf> {
    let folders = [
        "airlock-mcp",
        "airlock-proto",
        "airlock-trusted",
        "packaging",
        "tests",
    ];
    folders
        .iter()
        .flat_map(|folder| files_in(&checkout().join(folder)))
        .collect()
}

/// Gives the folders that a file uses but may not. `file` is relative to the daemon's `src`.
fn forbidden_uses(file: &Path, source: &str) -> BTreeSet<&'static str> {
    let own = file.iter().next().unwrap().to_str().unwrap();
    let place = FOLDERS
        .iter()
        .position(|folder| *folder == own)
        .unwrap_or_else(|| panic!("{own} has no place in the order"));
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    // The crate's root is reached by name, or by climbing out of every module that the file is in.
    let from_root = Regex::new(&format!(
        r"\b(?:crate::|(?:super::){{{depth},}})(\w+|\*|\{{[^;]*)"
    ))
    .unwrap();
    let mut forbidden = BTreeSet::new();
    for path in from_root.captures_iter(source) {
        let names: Vec<&str> = path[1]
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .collect();
        for (other_place, other) in FOLDERS.into_iter().enumerate() {
            let is_forbidden = other_place > place || (own == "exec" && other == "gate");
            if is_forbidden && (names.contains(&other) || &path[1] == "*") {
                forbidden.insert(other);
            }
        }
    }
    forbidden
}

#[test]
fn each_folder_of_the_daemon_uses_only_those_before_it() {
    let source = checkout().join("airlock-trusted/daemon/src");
    let mut seen = BTreeSet::new();
    for path in files_in(&source) {
        let file = path.strip_prefix(&source).unwrap();
        let is_rust = file.extension().is_some_and(|ending| ending == "rs");
        if !is_rust || file == Path::new("lib.rs") || file.starts_with("tests") {
            continue;
        }
        let forbidden = forbidden_uses(file, &fs::read_to_string(&path).unwrap());
        assert!(
            forbidden.is_empty(),
            "{} may not use {forbidden:?}",
            file.display()
        );
        seen.insert(file.iter().next().unwrap().to_owned());
    }
    assert_eq!(seen.len(), FOLDERS.len());
}

#[test]
fn a_use_of_a_later_folder_is_found_however_it_is_written() {
    for (file, source) in [
        ("store/key.rs", "use crate::gate::Gate;"),
        (
            "store/key.rs",
            "use crate::{\n    home,\n    gate::Gate,\n};",
        ),
        ("store/key.rs", "let gate = crate::gate::Gate::open();"),
        ("store/key.rs", "use super::super::gate::Gate;"),
        ("store/mod.rs", "use super::gate::Gate;"),
        ("store/mod.rs", "use crate::*;"),
        ("exec/push/mod.rs", "use crate::gate::Gate;"),
    ] {
        assert!(
            forbidden_uses(Path::new(file), source).contains("gate"),
            "{file}: {source}"
        );
    }
    assert!(forbidden_uses(Path::new("server/mod.rs"), "use crate::gate::Gate;").is_empty());
}

#[test]
fn the_views_and_the_agents_side_depend_on_airlock_proto_alone() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(checkout())
        .args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata = run(&mut cargo).success().json();
    let packages = metadata["packages"].as_array().unwrap();
    let own_dependencies = |name: &str| {
        let package = packages
            .iter()
            .find(|package| package["name"] == name)
            .unwrap();
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        dependencies
            .filter(|dependency| dependency["path"].is_string())
            .map(|dependency| dependency["name"].as_str().unwrap())
            .collect::<Vec<_>>()
    };

    for name in ["airlock-review", "airlock-mcp", "airlock-daemon"] {
        assert_eq!(own_dependencies(name), ["airlock-proto"], "{name}");
    }
    assert!(own_dependencies("airlock-proto").is_empty());
}
