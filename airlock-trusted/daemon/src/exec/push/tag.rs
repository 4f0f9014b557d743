//! Reads the tag that is pushed.

use airlock_proto::message::Refusal;

use super::history::MESSAGE_BYTES;
use super::repository::Repository;
use crate::actions::invalid;

/// A commit, with what an annotated tag says of it.
pub struct Pushed {
    pub commit: String,
    /// The rest of an annotated tag, as it is sent: its name, its tagger, its message and any signature.
    pub annotation: Option<String>,
}

impl Pushed {
    pub fn commit(id: &str) -> Self {
        Self {
            commit: id.to_owned(),
            annotation: None,
        }
    }
}

pub async fn read(pin: &Repository, object: &str) -> Result<Pushed, Refusal> {
    let show = pin.command_with_input(&["cat-file", "--batch"], format!("{object}\n"));
    let shown = pin.read(&show, 2 * MESSAGE_BYTES).await;
    let shown = shown.ok_or_else(|| super::unavailable("git could not read the tag"))?;
    parse(object, &shown).map_err(|problem| invalid(problem.to_owned()))
}

fn parse(object: &str, shown: &str) -> Result<Pushed, &'static str> {
    const NO_COMMIT: &str = "the tag does not point straight to a commit, and Airlock sends no other kind; \
                             tag the commit itself";
    let (header, content) = shown.split_once('\n').ok_or(NO_COMMIT)?;
    match header.split(' ').nth(1) {
        Some("commit") => Ok(Pushed::commit(object)),
        Some("tag") if content.len() > MESSAGE_BYTES => {
            Err("the tag's message is over 64 KiB, which is more than a review shows; shorten it")
        }
        Some("tag") => {
            let content = content.strip_prefix("object ").ok_or(NO_COMMIT)?;
            let (commit, rest) = content.split_at_checked(40).ok_or(NO_COMMIT)?;
            let annotation = rest.strip_prefix("\ntype commit\n").ok_or(NO_COMMIT)?;
            Ok(Pushed {
                commit: commit.to_owned(),
                annotation: Some(annotation.trim_end_matches('\n').to_owned()),
            })
        }
        _ => Err(NO_COMMIT),
    }
}
