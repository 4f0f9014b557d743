//! Looks up ids in the index that git wrote for a pack, without reading the whole index into memory.

use std::cmp::Ordering;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const ID_BYTES: usize = 20;
/// The signature and the number of version 2.
const HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
/// The header is followed by a running count for each first byte, and then by the sorted ids.
const IDS_START: usize = HEADER.len() + 256 * 4;

pub struct PackIndex {
    file: File,
    /// For each byte, how many ids start with it or with a lower one.
    counts: Vec<u32>,
}

impl PackIndex {
    pub fn of(pack: &Path) -> io::Result<Self> {
        let file = File::open(pack.with_extension("idx"))?;
        let mut start = [0; IDS_START];
        file.read_exact_at(&mut start, 0)?;
        let counts = start.strip_prefix(HEADER);
        let counts =
            counts.ok_or_else(|| io::Error::other("the pack's index has an unknown format"))?;
        let counts = counts.as_chunks().0.iter().copied().map(u32::from_be_bytes);
        Ok(Self {
            counts: counts.collect(),
            file,
        })
    }

    pub fn object_count(&self) -> u32 {
        self.counts.last().copied().unwrap_or_default()
    }

    /// An id that is malformed, or whose place can't be read, counts as absent.
    pub fn contains(&self, id: &str) -> bool {
        parse_id(id).is_some_and(|id| self.search(id).unwrap_or(false))
    }

    fn search(&self, id: [u8; ID_BYTES]) -> io::Result<bool> {
        let first = usize::from(id[0]);
        let mut low = first.checked_sub(1).map_or(0, |lower| self.counts[lower]);
        let mut high = self.counts[first];
        let mut found = [0; ID_BYTES];
        while low < high {
            let middle = low.midpoint(high);
            let offset = IDS_START as u64 + u64::from(middle) * ID_BYTES as u64;
            self.file.read_exact_at(&mut found, offset)?;
            match found.cmp(&id) {
                Ordering::Equal => return Ok(true),
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
            }
        }
        Ok(false)
    }
}

fn parse_id(text: &str) -> Option<[u8; ID_BYTES]> {
    let mut id = [0; ID_BYTES];
    for (place, byte) in id.iter_mut().enumerate() {
        *byte = u8::from_str_radix(text.get(2 * place..2 * place + 2)?, 16).ok()?;
    }
    (text.len() == 2 * ID_BYTES).then_some(id)
}
