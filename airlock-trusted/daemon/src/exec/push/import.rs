//! Checks the pack that came from the agent, which may be hostile.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;

use airlock_proto::message::Refusal;

use super::mirror::Mirrored;
use super::pack_index::PackIndex;
use super::repository::{Repository, range};
use super::unavailable;
use crate::actions::invalid;
use crate::exec::child::{self, End};
use crate::model::{OutputFormat, Plan};

/// The file in a pin that lists the mirror's objects while a flawed pack is looked into.
const MIRRORED_FILE: &str = "mirrored";
/// A pack that leaves out more objects than this without good reason counts as incomplete.
const MAX_LEFT_OUT: usize = 50_000;

pub struct Import<'a> {
    pub pin: &'a Repository,
    pub mirror: &'a Repository,
    /// The commit or the tag that is pushed.
    pub object: &'a str,
    pub provider: &'a Mirrored,
}

impl Import<'_> {
    /// Checks each object of the pack, and makes them readable. Call [`Self::check_complete`] before trusting them.
    pub async fn index(&self) -> Result<PackIndex, Refusal> {
        let open = || PackIndex::of(&self.pin.pack()).map_err(unavailable);
        if self.index_pack(&["--strict"]).await?.is_ok() {
            return open();
        }
        // The causes are told apart in this order so that the answer never depends on what else the mirror holds.
        if self.index_pack(&[]).await?.is_err() {
            return Err(invalid(
                "the commit's pack is corrupt or cut off; run `git fsck` in the checkout"
                    .to_owned(),
            ));
        }
        let index = open()?;
        self.check_complete(&index).await?;
        match self.index_new_objects().await? {
            Ok(()) => Ok(index),
            Err(messages) => Err(invalid(describe_flaw(&messages, &index))),
        }
    }

    /// Checks that the agent sent every object that the push needs, apart from those in the history that it builds on,
    /// and that it sent no others.
    ///
    /// It is not enough that git can find them. The mirror also holds objects that the agent has never had, and some
    /// that the provider has dropped. Naming one must neither push it nor show that it exists.
    pub async fn check_complete(&self, index: &PackIndex) -> Result<(), Refusal> {
        let mut left_out = BTreeSet::new();
        let mut sent = 0;
        let needed = self.walk(range([self.object], self.provider.refs.tips()));
        let note_if_left_out = |id: &str| {
            if index.contains(id) {
                sent += 1;
            } else if left_out.len() < MAX_LEFT_OUT {
                left_out.insert(id.to_owned());
            }
        };
        let is_connected = self.pin.stream_lines(&needed, note_if_left_out).await;
        let is_plausible = is_connected && left_out.len() < MAX_LEFT_OUT;
        if is_plausible && !left_out.is_empty() {
            // The agent's git may have seen that a file is back as it was long ago, and so left it out.
            let shared = self.walk(range(self.provider.shared.iter().map(String::as_str), []));
            self.pin
                .stream_lines(&shared, |id| _ = left_out.remove(id))
                .await;
        }
        if !is_plausible || !left_out.is_empty() {
            return Err(invalid(
                "the commit needs objects that are neither in the checkout nor in what it shares with GitHub; \
                 fetch its whole history"
                    .to_owned(),
            ));
        }
        if sent == index.object_count() {
            return Ok(());
        }
        self.check_nothing_else_was_sent(index).await
    }

    /// Git looks up what a stray object names too, so its verdict on one would show what the mirror holds.
    async fn check_nothing_else_was_sent(&self, index: &PackIndex) -> Result<(), Refusal> {
        let mut sent = 0;
        let history = self.walk(range([self.object], []));
        let count = |id: &str| sent += u32::from(index.contains(id));
        if self.pin.stream_lines(&history, count).await && sent == index.object_count() {
            return Ok(());
        }
        Err(invalid(
            "the pack holds objects that don't belong to the commit; ask again with Airlock's own tools"
                .to_owned(),
        ))
    }

    /// Plans a command that lists the ids of all objects in this range.
    fn walk(&self, revisions: String) -> Plan {
        let args = ["rev-list", "--objects", "--no-object-names", "--stdin"];
        self.pin.command_with_input(&args, revisions)
    }

    /// Checks the pack again, and passes over the objects that the provider has already accepted.
    async fn index_new_objects(&self) -> Result<Result<(), String>, Refusal> {
        let path = self.pin.path.join(MIRRORED_FILE);
        let mut file = File::create(&path).map_err(unavailable)?;
        let list = self.mirror.command(&[
            "cat-file",
            "--buffer",
            "--unordered",
            "--batch-all-objects",
            "--batch-check=%(objectname)",
        ]);
        let mut is_written = true;
        let write = |bytes: &[u8]| is_written &= file.write_all(bytes).is_ok();
        if !(self.mirror.stream(&list, write).await && is_written) {
            return Err(unavailable("the mirror's objects could not be listed"));
        }
        let strict = format!("--strict=skiplist={MIRRORED_FILE}");
        let checked = self.index_pack(&[&strict]).await;
        fs::remove_file(path).map_err(unavailable)?;
        checked
    }

    /// The inner error holds git's messages about a pack that it refused.
    async fn index_pack(&self, options: &[&str]) -> Result<Result<(), String>, Refusal> {
        let pack = self.pin.pack();
        let pack = pack.to_string_lossy();
        let args = [&["index-pack"], options, &[&pack]].concat();
        let mut plan = self.pin.command(&args);
        // Git splits the value of `--strict` at spaces and commas, so the path in it has to be relative.
        plan.command.cwd.clone_from(&self.pin.path);
        plan.output_format = OutputFormat::GitMessages;
        let finished = child::run(&plan, 4096, &self.pin.stop).await;
        match finished.end {
            End::Exited(Some(0)) => Ok(Ok(())),
            End::Exited(_) => Ok(Err(String::from_utf8_lossy(&finished.output).into_owned())),
            end => Err(unavailable(format!("git index-pack: {end:?}"))),
        }
    }
}

/// Names the flawed object only if the agent sent it, and repeats none of its content.
fn describe_flaw(messages: &str, index: &PackIndex) -> String {
    let named = messages.lines().find_map(|line| {
        let mut parts = line.strip_prefix("error: object ")?.split(": ");
        let id = parts.next().filter(|id| index.contains(id))?;
        let is_code = |code: &&str| code.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let code = parts.next().filter(is_code)?;
        Some(format!("the new object {id} ({code})"))
    });
    format!(
        "`git fsck --strict` refuses {}; rewrite the commit that brings it",
        named.as_deref().unwrap_or("one of the new objects")
    )
}
