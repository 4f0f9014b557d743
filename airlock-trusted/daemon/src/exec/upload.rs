//! Prepares an upload by copying the file into a pin, where the agent can't change it.

use std::fs::{self, File};

use airlock_proto::message::Refusal;
use airlock_proto::transfer::sha256_of;

use super::push::git_cache;
use super::source::{Source, unavailable};
use crate::actions::github::CopyJob;
use crate::actions::{Preflight, invalid};
use crate::model::{CopiedFile, Prepared};

/// GitHub takes no asset of this size or more.
const TOO_MANY_BYTES: u64 = 2 << 30;

pub(super) async fn copy(job: CopyJob, source: Source) -> Result<Preflight, Refusal> {
    let max_bytes = git_cache::free_bytes(&job.cache, job.origin.max_mib);
    let (folder, pin) = git_cache::new_pin(&job.cache).map_err(unavailable)?;
    let upload_folder = job.cache.upload_folder(&pin);
    fs::create_dir(&upload_folder).map_err(unavailable)?;
    let incoming = upload_folder.join("incoming");
    let copying = source.copy_file(&incoming, max_bytes);
    git_cache::within_limit(&job.cache, job.origin.max_mib, copying).await?;

    let bytes = incoming.metadata().map_err(unavailable)?.len();
    check_size(bytes)?;
    let file = incoming.clone();
    let hashing = tokio::task::spawn_blocking(move || sha256_of(&file));
    let sha256 = hashing.await.map_err(unavailable)?.map_err(unavailable)?;
    if job
        .expected_sha256
        .is_some_and(|expected| expected != sha256)
    {
        return Err(invalid(
            "the file doesn't have the digest in `sha256`; check that it is complete, and compute that again".to_owned(),
        ));
    }
    let copy = CopiedFile { pin, bytes, sha256 };
    fs::rename(&incoming, copy.path_in(&job.cache)).map_err(unavailable)?;
    // The request will outlast a power cut, so the names that lead to its copy must too.
    for parent in upload_folder.ancestors().take(3) {
        File::open(parent)
            .and_then(|parent| parent.sync_all())
            .map_err(unavailable)?;
    }
    Ok(Preflight::Prepared {
        prepared: Prepared::CopiedFile(copy.into()),
        files: Some(folder),
    })
}

fn check_size(bytes: u64) -> Result<(), Refusal> {
    let problem = match bytes {
        0 => "the file is empty, and GitHub takes no empty asset; check that it was built",
        TOO_MANY_BYTES.. => "the file has 2 GiB or more, which GitHub doesn't take; split it",
        _ => return Ok(()),
    };
    Err(invalid(problem.to_owned()))
}
