//! All that is kept of one version of one file, and its form on disk.
//!
//! Blocks and columns stay encoded until they are asked for, so a scan pays only for those that it uses.

use serde::{Deserialize, Serialize};

use super::key::WayKey;
use super::statistics::Statistics;
use crate::source::Stamp;

/// The number after the slash changes with the format, or with what any text is taken to mean.
const VERSION: &str = concat!("csvfdw ", env!("CARGO_PKG_VERSION"), "/2");
const CHECKSUM: usize = size_of::<u32>();

/// Whole records. Each block starts where the one before it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub bytes: u64,
    pub lines: u64,
    pub rows: u64,
    /// Whether it has records that `on_error` leaves out.
    pub has_flaws: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Summary<'a> {
    version: &'a str,
    stamp: Stamp,
    /// The latest first.
    #[serde(borrow)]
    pub ways: Vec<Way<'a>>,
}

/// What is known under one way of reading.
#[derive(Serialize, Deserialize)]
pub(super) struct Way<'a> {
    pub key: WayKey,
    pub rows: u64,
    pub blocks: &'a [u8],
    /// Each subject's key, and its statistics for every block. The latest first.
    #[serde(borrow)]
    pub subjects: Vec<(u64, &'a [u8])>,
}

impl<'a> Summary<'a> {
    /// Empty unless `stored` is whole, and about this version of the file.
    pub fn decode(stored: &'a [u8], stamp: Stamp) -> Self {
        let body = stored.split_last_chunk::<CHECKSUM>().filter(|(body, sum)| **sum == checksum(body));
        body.and_then(|(body, _)| postcard::from_bytes::<Self>(body).ok())
            .filter(|summary| summary.version == VERSION && summary.stamp == stamp)
            .unwrap_or(Self { version: VERSION, stamp, ways: Vec::new() })
    }

    /// Forgets the oldest parts until the rest takes less than `limit`. `None` if nothing does.
    pub fn encode(mut self, limit: usize) -> Option<Vec<u8>> {
        while postcard::experimental::serialized_size(&self).ok()? + CHECKSUM >= limit {
            if self.ways.last_mut()?.subjects.pop().is_none() {
                self.ways.pop();
            }
        }
        let mut stored = postcard::to_stdvec(&self).ok().filter(|_| !self.ways.is_empty())?;
        stored.extend(checksum(&stored));
        Some(stored)
    }

    pub fn take(&mut self, key: WayKey) -> Option<Way<'a>> {
        self.ways.iter().position(|way| way.key == key).map(|at| self.ways.remove(at))
    }
}

impl Way<'_> {
    pub fn blocks(&self) -> Option<Vec<Block>> {
        decode_list(self.blocks)
    }

    pub fn statistics(&self, subject: u64, blocks: usize) -> Vec<Statistics> {
        let stored = self.subjects.iter().find(|(key, _)| *key == subject);
        let known = stored.and_then(|(_, stored)| decode_list(stored));
        known.filter(|known| known.len() == blocks).unwrap_or_else(|| vec![Statistics::Unseen; blocks])
    }
}

fn decode_list<'a, T: Deserialize<'a>>(stored: &'a [u8]) -> Option<Vec<T>> {
    postcard::from_bytes(stored).ok()
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM] {
    crc32fast::hash(bytes).to_le_bytes()
}
