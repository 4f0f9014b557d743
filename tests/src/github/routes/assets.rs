//! Serves the routes for a release's assets.
//!
//! An upload is taken only at the address for uploads, and only with its length given first.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Call, Response, invalid, object};
use crate::github::{Asset, Repo};

/// `path` is what follows `releases`.
pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    let shown_release = |id: u64| {
        let release = repo.releases.iter().find(|release| release.id == id)?;
        (call.may_write || release.published_at.is_some()).then_some(id)
    };
    Some(match (call.method, path) {
        ("GET", ["assets", id]) => {
            let found = repo
                .assets
                .iter()
                .find(|found| found.id.to_string() == *id)?;
            shown_release(found.release)?;
            Response::json(200, asset(found, call))
        }
        ("GET", [id, "assets"]) => {
            let release = shown_release(id.parse().ok()?)?;
            let assets = repo.assets.iter().filter(|found| found.release == release);
            call.page(assets.map(|found| asset(found, call)))
        }
        ("POST", [id, "assets"]) if call.request.is_upload() => {
            let release = shown_release(id.parse().ok()?)?;
            upload(repo, release, call)?
        }
        _ => return None,
    })
}

fn upload(repo: &mut Repo, release: u64, call: &Call) -> Option<Response> {
    let request = call.request;
    if request.header("content-length").is_none() || request.header("content-type").is_none() {
        return Some(Response::error(400, "Bad Content-Length or Content-Type"));
    }
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "._-+@".contains(c);
    let name = request.query("name")?.replace(|c| !is_kept(c), ".");
    if repo
        .assets
        .iter()
        .any(|other| other.release == release && other.name == name)
    {
        return Some(invalid("ReleaseAsset", "name", "already_exists"));
    }
    let new = Asset {
        id: repo.next_id(),
        release,
        name,
        content: request.body.clone(),
        created_at: call.now,
    };
    repo.assets.push(new.clone());
    Some(Response::json(201, asset(&new, call)))
}

pub(super) fn asset(found: &Asset, call: &Call) -> Value {
    let sha256: String = Sha256::digest(&found.content)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let digest = (!call.request.is_to_enterprise()).then(|| format!("sha256:{sha256}"));
    let fields = json!({
        "id": found.id, "name": found.name, "state": "uploaded", "size": found.content.len(),
        "digest": digest, "created_at": found.created_at,
    });
    object("release-asset", fields)
}
