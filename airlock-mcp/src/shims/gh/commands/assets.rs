//! Finds the files that a command names as a release's assets.

use std::io;
use std::path::{Path, PathBuf};

use airlock_proto::text::quoted;
use airlock_proto::transfer::sha256_of;
use serde_json::json;

use crate::shims::gh::Result;
use crate::shims::gh::repo::Repo;
use crate::shims::gh::steps::Step;

pub struct Asset {
    pub name: String,
    /// It is absolute, because the daemon starts a relative one at the agent's workspace.
    path: String,
    /// With this, a file that was built again is never taken for the one that was asked for before.
    sha256: String,
}

impl Asset {
    pub fn upload(&self, repo: &Repo, release: Option<u64>) -> Step {
        let Self { name, path, sha256 } = self;
        let upload = json!({"release": release, "path": path, "name": name, "sha256": sha256});
        Step::new("github.upload_asset", repo, upload)
    }
}

/// Checks every file first, so that no release is left half made because of a wrong name.
pub fn find(operands: &[String]) -> Result<Vec<Asset>> {
    let mut assets: Vec<Asset> = Vec::new();
    for typed in operands {
        for file in files_of(typed)? {
            let asset = read(&file).map_err(|error| {
                let name = quoted(&file.to_string_lossy());
                format!("{name} can't be uploaded: {error}. Nothing was asked.")
            })?;
            if assets.iter().any(|other| other.name == asset.name) {
                let name = quoted(&asset.name);
                return Err(format!("Two assets would be named {name}. Rename one.").into());
            }
            assets.push(asset);
        }
    }
    Ok(assets)
}

/// Like `gh`, this expands a pattern that the shell left as it was.
fn files_of(typed: &str) -> Result<Vec<PathBuf>> {
    if Path::new(typed).exists() {
        return Ok(vec![typed.into()]);
    }
    if let Some((file, label)) = typed.split_once('#') {
        return Err(format!(
            "The label {} can't be honoured: no action sets one. Pass {} alone. Nothing was asked.",
            quoted(&format!("#{label}")),
            quoted(file)
        )
        .into());
    }
    let matches: Vec<PathBuf> = glob::glob(typed).into_iter().flatten().flatten().collect();
    if matches.is_empty() {
        return Err(format!("No file matches {}. Nothing was asked.", quoted(typed)).into());
    }
    Ok(matches)
}

fn read(file: &Path) -> io::Result<Asset> {
    let path = file.canonicalize()?;
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if metadata.len() == 0 {
        return Err(io::Error::other(
            "it is empty, and GitHub takes no empty asset",
        ));
    }
    let name = file.file_name().and_then(|name| name.to_str());
    let (Some(name), Some(path)) = (name, path.to_str()) else {
        return Err(io::Error::other("its path is not UTF-8 text"));
    };
    Ok(Asset {
        name: name.to_owned(),
        path: path.to_owned(),
        sha256: sha256_of(Path::new(path))?,
    })
}
