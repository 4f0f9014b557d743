//! Serves the routes for releases.
//!
//! Only a token that may write is shown drafts, and a draft can't be found by its tag.

use serde_json::{Value, json};

use super::assets::asset;
use super::{Call, Response, invalid, object};
use crate::github::{Release, Repo};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    let uploaded = repo.assets.clone();
    let release = |found: &Release| {
        let own = uploaded.iter().filter(|file| file.release == found.id);
        release(found, own.map(|file| asset(file, call)).collect())
    };
    let mut shown = repo
        .releases
        .iter()
        .rev()
        .filter(|found| call.may_write || found.published_at.is_some());
    Some(match (call.method, path) {
        ("GET", []) => call.page(shown.map(release)),
        ("GET", ["tags", tag @ ..]) => {
            Response::json(200, release(published(repo, &tag.join("/"))?))
        }
        ("GET", [id]) => Response::json(
            200,
            release(shown.find(|found| found.id.to_string() == *id)?),
        ),
        ("POST", []) => match create(repo, call) {
            Ok(new) => Response::json(201, release(&new)),
            Err(refusal) => refusal,
        },
        ("PATCH", [id]) => {
            let index = repo
                .releases
                .iter()
                .position(|found| found.id.to_string() == *id)?;
            let mut found = repo.releases[index].clone();
            if call.body["draft"] == false
                && found.published_at.is_none()
                && let Err(refusal) = publish(repo, &mut found, call)
            {
                return Some(refusal);
            }
            repo.releases[index] = found;
            Response::json(200, release(&repo.releases[index]))
        }
        _ => return None,
    })
}

fn published<'a>(repo: &'a Repo, tag: &str) -> Option<&'a Release> {
    repo.releases
        .iter()
        .find(|found| found.tag == tag && found.published_at.is_some())
}

fn create(repo: &mut Repo, call: &Call) -> Result<Release, Response> {
    let mut new = Release {
        id: repo.next_id(),
        tag: call
            .text("tag_name")
            .ok_or_else(|| invalid("Release", "tag_name", "missing_field"))?,
        target: call.text("target_commitish").unwrap_or("main".into()),
        name: call.text("name"),
        body: call.text("body"),
        prerelease: call.body["prerelease"] == true,
        created_at: call.now,
        published_at: None,
    };
    if call.body["draft"] != true {
        publish(repo, &mut new, call)?;
    }
    repo.releases.push(new.clone());
    Ok(new)
}

fn publish(repo: &mut Repo, draft: &mut Release, call: &Call) -> Result<(), Response> {
    let has_target = repo
        .branches
        .iter()
        .any(|(branch, sha)| [branch, sha].contains(&&draft.target));
    if published(repo, &draft.tag).is_some() {
        return Err(invalid("Release", "tag_name", "already_exists"));
    }
    if !has_target && !repo.tags.contains(&draft.tag) {
        return Err(invalid("Release", "target_commitish", "invalid"));
    }
    repo.tags.insert(draft.tag.clone());
    // Once a release is published, `created_at` is the time of its commit.
    draft.created_at = repo.created_at;
    draft.published_at = Some(call.now);
    Ok(())
}

fn release(
    Release {
        id,
        tag,
        target,
        name,
        body,
        prerelease,
        created_at,
        published_at,
    }: &Release,
    assets: Vec<Value>,
) -> Value {
    let fields = json!({
        "id": id, "tag_name": tag, "target_commitish": target, "name": name, "body": body, "prerelease": prerelease,
        "draft": published_at.is_none(), "created_at": created_at, "published_at": published_at, "assets": assets,
    });
    object("release", fields)
}
