//! A regular file of UTF-8, read anywhere by many threads.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::failure;
use super::mapping::Mapping;
use super::snapshot::{Pin, Snapshot, Stamp};
use crate::cache;
use crate::error::Error;
use crate::text::{PADDING, Text};

/// A scan that stops before it has read this much, as under LIMIT, never pays for a mapping.
const COPIED_BEFORE_MAPPING: u64 = 1 << 20;
const SMALLEST_MAPPED_FILE: u64 = 8 << 20;

pub struct PlainFile {
    snapshot: Box<Snapshot>,
    start: u64,
    copied: AtomicU64,
    /// Holds `None` once copying has been chosen for good.
    mapping: OnceLock<Option<Mapping>>,
}

impl PlainFile {
    pub(super) fn new(snapshot: Box<Snapshot>, start: u64) -> Self {
        Self { snapshot, start, copied: AtomicU64::new(0), mapping: OnceLock::new() }
    }

    pub(super) fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn stamp(&self) -> Stamp {
        self.snapshot.stamp()
    }

    pub fn pin(&self) -> Pin {
        self.snapshot.pin()
    }

    /// From after any byte order mark to the size at opening.
    pub fn range(&self) -> Range<u64> {
        self.start..self.stamp().size
    }

    /// The bytes in `range`, which is cut to the file's size. They count only once [`verify`](Self::verify)
    /// has passed. `buffer` is scratch space, best reused as it is left.
    pub fn read<'a>(&'a self, range: Range<u64>, buffer: &'a mut Vec<u8>) -> Result<Text<'a>, Error> {
        let end = range.end.min(self.stamp().size);
        let range = range.start.min(end) as usize..end as usize;
        let head = self.snapshot.head_text();
        if range.end <= head.len() {
            return Ok(head.slice(range));
        }
        match self.mapping_for(range.len()).and_then(|mapping| mapping.text(range.clone())) {
            Some(text) => Ok(text),
            None => self.copy(range, buffer),
        }
    }

    /// Says that the scan is done with `range` and all before it, and will go on from there.
    pub fn release(&self, range: Range<u64>) {
        if let Some(mapping) = self.mapping() {
            mapping.release_to(range.end as usize);
            mapping.touch_ahead(range.start as usize..range.end as usize);
        }
    }

    /// Whether the file has been appended to. An error means that what was read may not be the file's bytes.
    pub fn verify(&self) -> Result<bool, Error> {
        let has_grown = self.snapshot.verify()?;
        if self.mapping().is_some_and(Mapping::has_lost_pages) {
            return Err(failure::lost_pages(self.snapshot.path()));
        }
        Ok(has_grown)
    }

    fn mapping(&self) -> Option<&Mapping> {
        self.mapping.get()?.as_ref()
    }

    /// Chooses between mapping and copying when a read of `len` bytes shows that the scan is a long one.
    fn mapping_for(&self, len: usize) -> Option<&Mapping> {
        let size = self.stamp().size;
        if self.mapping.get().is_none() && size >= SMALLEST_MAPPED_FILE {
            let before = self.copied.fetch_add(len as u64, Relaxed);
            // Just one read crosses the mark. The others go on copying meanwhile, and need not wait.
            if (before..before + len as u64).contains(&COPIED_BEFORE_MAPPING) {
                self.mapping.get_or_init(|| {
                    Mapping::new(self.snapshot.file(), size).filter(|mapping| mapping.pays(self.snapshot.file()))
                });
            }
        }
        self.mapping()
    }

    fn copy<'a>(&self, range: Range<usize>, buffer: &'a mut Vec<u8>) -> Result<Text<'a>, Error> {
        let needed = cache::LINE + range.len() + PADDING;
        if let Some(missing) = needed.checked_sub(buffer.len()) {
            buffer.try_reserve_exact(missing).map_err(|error| self.snapshot.read_error(&error.into()))?;
            buffer.resize(needed, 0);
        }
        // Bytes keep their place within a cache line, which makes the kernel's copy quickest.
        let skew = range.start.wrapping_sub(buffer.as_ptr() as usize) % cache::LINE;
        let room = &mut buffer[skew..];
        self.snapshot.read_exact_at(range.start as u64, &mut room[..range.len()])?;
        Ok(Text::new(room, range.len()))
    }

    /// Maps the file whatever its size and its state in the page cache.
    #[cfg(test)]
    pub(super) fn force_mapping(&self) -> bool {
        self.mapping.get_or_init(|| Mapping::new(self.snapshot.file(), self.stamp().size)).is_some()
    }
}
