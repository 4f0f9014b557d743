//! Plans `gh release create` and `gh release upload`.

use serde::Deserialize;
use serde_json::json;

use super::{Command, TITLE, assets, unsupported_switch, unsupported_value};
use crate::shims::checkout;
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::reads::{self, Read, Unread};
use crate::shims::gh::repo::{Repo, encode};
use crate::shims::gh::steps::{Condition, Plan, PrintedLink, Step};
use crate::shims::gh::{Result, input};

const CREATE_RELEASE: &str = "github.create_release";
const OWN_NOTES: &str = "the reviewer has to see the notes that are published. Write them, and pass --notes or --notes-file.";
const NO_REPLACING: &str = "no action deletes an asset. Upload it under another name, or ask the user to delete the old one.";

pub const CREATE: Command = Command {
    name: "release create",
    usage: "TAG [FILE...]",
    operands: 1..=usize::MAX,
    flags: &[
        TITLE,
        Flag::switch("draft").short('d'),
        Flag::value("notes").short('n'),
        Flag::value("notes-file").short('F'),
        Flag::switch("notes-from-tag"),
        Flag::switch("prerelease").short('p'),
        Flag::value("target"),
        Flag::switch("verify-tag"),
        unsupported_value("discussion-category"),
        Flag::switch("fail-on-no-commits")
            .refused("Airlock doesn't compare releases. Check with `git log`, and leave it out."),
        Flag::switch("generate-notes").refused(OWN_NOTES),
        unsupported_switch("latest"),
        Flag::value("notes-start-tag").refused(OWN_NOTES),
    ],
    plan: plan_create,
};

pub const UPLOAD: Command = Command {
    name: "release upload",
    usage: "TAG FILE...",
    operands: 2..=usize::MAX,
    flags: &[Flag::switch("clobber")],
    plan: plan_upload,
};

#[derive(Deserialize)]
struct Release {
    id: u64,
    tag_name: String,
    assets: Vec<Uploaded>,
}

#[derive(Deserialize)]
struct Uploaded {
    name: String,
}

fn plan_create(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let tag = parsed.operand().unwrap_or_default().trim();
    let assets = assets::find(&parsed.operands[1..])?;
    let notes = notes(parsed, tag)?;
    let repo = context.repo()?;
    check_tag(parsed, context, &repo, tag)?;

    // Nobody is told of the release until its assets are there.
    let stays_draft = parsed.is_on("draft");
    let starts_as_draft = stays_draft || !assets.is_empty();
    let release = json!({
        "tag": tag,
        "target": parsed.filled("target"),
        "name": parsed.filled("title"),
        "body": notes,
        "draft": starts_as_draft.then_some(true),
        "prerelease": parsed.is_on("prerelease").then_some(true),
    });
    let url = format!("{}/releases/tag/{}", repo.url(), encode(tag));
    let condition = if !stays_draft && published(&repo, tag).is_ok() {
        Condition::Taken(format!("A release of {tag} already exists: {url}"))
    } else {
        Condition::Always
    };
    let mut steps = vec![Step::new(CREATE_RELEASE, &repo, release).when(condition)];
    for asset in &assets {
        steps.push(asset.upload(&repo, None).needing("release"));
    }
    if stays_draft {
        // A draft's own address is a random one, which only a writer can read.
        return Ok(
            Plan::new(steps).printing(PrintedLink::Known(format!("{}/releases", repo.url())))
        );
    }
    if starts_as_draft {
        steps.push(Step::new("github.publish_release", &repo, json!({})).needing("release"));
    }
    Ok(Plan::new(steps).printing(PrintedLink::Known(url)))
}

fn notes(parsed: &Parsed, tag: &str) -> Result<Option<String>> {
    let given = input::flag_or_file(parsed, "notes")?.filter(|notes| !notes.is_empty());
    if !parsed.is_on("notes-from-tag") {
        return Ok(given);
    }
    let message = checkout::tag_message(tag).ok_or_else(|| {
        format!("--notes-from-tag needs the tag {tag} in this checkout. Fetch it, or pass --notes.")
    })?;
    Ok(Some(match given {
        Some(given) => format!("{given}\n{message}"),
        None => message,
    }))
}

/// GitHub makes a missing tag on the default branch, which may not be where the local one is.
fn check_tag(parsed: &Parsed, context: &Context, repo: &Repo, tag: &str) -> Result<()> {
    let must_exist = parsed.is_on("verify-tag");
    let means_local_tag = !context.is_repo_named()
        && parsed.filled("target").is_none()
        && checkout::commit_of(&format!("refs/tags/{tag}")).is_some();
    if !must_exist && !means_local_tag {
        return Ok(());
    }
    match reads::reference(repo, &format!("tags/{tag}")) {
        Err(Unread::Missing) => Err(format!(
            "The tag {tag} is not in {repo}, so nothing was asked. Push it first with `git push origin {tag}`."
        )
        .into()),
        Err(unread) if must_exist => Err(unread.explain(
            &format!("The tag {tag} of {repo}"),
            "Leave out --verify-tag if you know that it is there.",
        )),
        _ => Ok(()),
    }
}

fn plan_upload(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let tag = parsed.operand().unwrap_or_default().trim();
    let assets = assets::find(&parsed.operands[1..])?;
    let repo = context.repo()?;
    let release = published(&repo, tag).or_else(|unread| draft(&repo, tag).ok_or(unread));
    let id = match &release {
        Ok(release) => release.id,
        Err(unread) => made_by_this_agent(context, &repo, tag)?.ok_or_else(|| {
            let instead = format!(
                "With its id, run: airlock request github.upload_asset repo={repo} release=ID path=FILE --reason TEXT --wait"
            );
            unread.explain(&format!("The release {tag} of {repo}"), &instead)
        })?,
    };
    if release.is_err() && parsed.is_on("clobber") {
        return Err(format!("--clobber can't be honoured: {NO_REPLACING}").into());
    }
    let mut steps = Vec::new();
    for asset in &assets {
        let mut present = release.iter().flat_map(|release| &release.assets);
        let condition = if present.any(|other| other.name == asset.name) {
            Condition::Taken(format!(
                "{tag} already has {}, and --clobber can't be honoured: {NO_REPLACING}",
                asset.name
            ))
        } else {
            Condition::Always
        };
        steps.push(asset.upload(&repo, Some(id)).when(condition));
    }
    Ok(Plan::new(steps).independent())
}

fn published(repo: &Repo, tag: &str) -> Read<Release> {
    reads::get_in(repo, &format!("releases/tags/{}", encode(tag)))
}

fn draft(repo: &Repo, tag: &str) -> Option<Release> {
    let releases: Vec<Release> = reads::get_in(repo, "releases?per_page=100").ok()?;
    releases.into_iter().find(|release| release.tag_name == tag)
}

/// A read-only token is shown no drafts, but the request that made one has its id.
fn made_by_this_agent(context: &Context, repo: &Repo, tag: &str) -> Result<Option<u64>> {
    for request in context.asker.lately_executed()? {
        // The summary is such as "Draft release v1 of acme/app".
        let words: Vec<&str> = request.summary.split(' ').collect();
        if request.action == CREATE_RELEASE
            && !request.changed_since
            && let [_, _, made, "of", name, ..] = words[..]
            && made == tag
            && repo.is_named(name)
        {
            return Ok(request.reference);
        }
    }
    Ok(None)
}
