//! Reads a range of commits: who made them, what they say, and which paths they touch.

use airlock_proto::limits::MIB;

use super::fields::{Bounded, Fields, truncate};
use super::paths::Paths;
use super::repository::{Repository, range};
use crate::actions::github::push::short;
use crate::model::ChangeLine;

/// At most this many commits are listed, and as many files.
pub const MAX_ROWS: usize = 1000;
pub const MESSAGE_BYTES: usize = MIB / 16;
/// Each commit gives these fields and then its paths. The first field starts with a slash, which no path can.
const FORMAT: &str = "--format=/%H %P%x00%s%x00%an%x00%ae%x00%ad%x00%B";
const HEADER_FIELDS: usize = 6;

pub struct History {
    pub count: u64,
    /// The first commits, oldest first.
    pub rows: Vec<ChangeLine>,
    pub messages: Bounded,
    pub paths: Paths,
    /// Whether the commit that the range leaves out is an ancestor of its end, or is that end.
    pub builds_on_start: bool,
}

/// Reads the commits that `end` contains and `start` does not.
pub async fn read(pin: &Repository, start: Option<&str>, end: &str) -> Option<History> {
    let args = [
        "log",
        "--reverse",
        "--topo-order",
        "-c",
        "--no-renames",
        "--name-only",
        "-z",
        FORMAT,
        "--stdin",
    ];
    let mut history = History {
        count: 0,
        rows: Vec::new(),
        messages: Bounded::new(MESSAGE_BYTES),
        paths: Paths::default(),
        builds_on_start: start == Some(end),
    };
    let mut fields = Fields::new(MESSAGE_BYTES);
    let mut header = Vec::new();
    let mut is_after_header = false;
    let take = |mut bytes: &[u8]| {
        while let Some(field) = fields.next(&mut bytes, 0) {
            if header.is_empty() && !field.starts_with('/') {
                // Git puts a line break, or for a merge an empty field, before a commit's first path.
                let unbroken = field.strip_prefix('\n').filter(|_| is_after_header);
                let path = unbroken.unwrap_or(&field);
                if !path.is_empty() {
                    history.paths.add(path);
                }
            } else {
                header.push(field);
            }
            is_after_header = header.len() == HEADER_FIELDS;
            if is_after_header {
                history.add_commit(&header, start);
                header.clear();
            }
        }
    };
    let plan = pin.command_with_input(&args, range([end], start));
    pin.stream(&plan, take).await.then_some(history)
}

impl History {
    fn add_commit(&mut self, header: &[String], start: Option<&str>) {
        let [ids, subject, author, address, date, message] = header else {
            return;
        };
        let mut ids = ids.trim_start_matches('/').split(' ');
        let id = ids.next().unwrap_or_default();
        self.builds_on_start |= ids.any(|parent| Some(parent) == start);
        self.count += 1;
        if self.rows.len() < MAX_ROWS {
            let text = format!("{} ({})", truncate(subject), truncate(author));
            self.rows.push(ChangeLine::new(short(id), text));
        }

        if self.count > 1 {
            self.messages.push_line("");
        }
        self.messages.push_line(&format!(
            "commit {id}\nAuthor: {author} <{address}>\nDate:   {date}\n"
        ));
        // The indent keeps a message from imitating another commit.
        for line in message.split_terminator('\n') {
            self.messages.push_line(&format!("    {line}"));
        }
    }
}
