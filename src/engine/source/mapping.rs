//! A file in memory, and whether that is the quicker way to read it.

use std::fs::File;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{Advice, MmapOptions, UncheckedAdvice};

use super::guard::Guarded;
use super::sys;
use crate::text::{PADDING, Text};

const HUGE_PAGE: usize = 2 << 20;
/// Each release interrupts every thread of the process, so pages go in large steps.
const RELEASE_STEP: usize = 32 << 20;
/// What one page fault maps of a file that is cached in small pieces.
const FAULT_AROUND: usize = 64 << 10;
const PROBES: usize = 16;

pub struct Mapping {
    guarded: Guarded,
    released_to: AtomicUsize,
}

fn touch(bytes: &[u8], steps: usize) {
    std::hint::black_box(bytes.iter().step_by(FAULT_AROUND).take(steps).fold(0, |all, byte| all | byte));
}

impl Mapping {
    /// `None` if the file cannot be mapped and guarded.
    pub fn new(file: &File, size: u64) -> Option<Self> {
        // SAFETY: another process may change or truncate the file. The guard turns lost pages into
        // zeros, and readers check bounds whatever the bytes are and verify the file afterwards.
        let map = unsafe { MmapOptions::new().len(size.try_into().ok()?).map(file) }.ok()?;
        // An uncached file is then read ahead in huge pages, where the kernel can. `Sequential`
        // would fill the cache with small ones, and slow every later scan.
        let _ = map.advise(Advice::HugePage);
        Some(Self { guarded: Guarded::new(map)?, released_to: AtomicUsize::new(0) })
    }

    /// Whether the mapping beats copying. The page cache holds a file in pieces no larger than the
    /// writes that made it, and small pieces cost more to map and unmap than to copy. They give
    /// themselves away by faulting at every step.
    pub fn pays(&self) -> bool {
        let map = self.guarded.map();
        let middle = map.len() / 2 / HUGE_PAGE * HUGE_PAGE;
        let before = sys::page_faults();
        touch(&map[middle..], PROBES);
        sys::page_faults() - before <= PROBES * 3 / 4
    }

    /// `None` if the range ends too near the end of the file to be padded.
    pub fn text(&self, range: Range<usize>) -> Option<Text<'_>> {
        let padded = self.guarded.map().get(range.start..range.end + PADDING)?;
        Some(Text::new(padded, range.len()))
    }

    /// Faults in a huge page's worth some way ahead, if `done` reached into a new one. Threads that came to it
    /// together would queue on its lock, and sleep.
    pub fn touch_ahead(&self, done: Range<usize>) {
        let boundary = done.start.next_multiple_of(HUGE_PAGE);
        if let Some(ahead) = self.guarded.map().get(boundary + 2 * HUGE_PAGE..).filter(|_| boundary < done.end) {
            touch(ahead, HUGE_PAGE / FAULT_AROUND);
        }
    }

    /// Lets go of the pages before `end`. They come back if they are touched again.
    pub fn release_to(&self, end: usize) {
        let map = self.guarded.map();
        let end = end.min(map.len()) / RELEASE_STEP * RELEASE_STEP;
        let start = self.released_to.swap(end, Relaxed);
        if start < end {
            // SAFETY: the mapping is shared and read-only, so dropping pages changes no byte of it.
            let _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start) };
        }
    }

    pub fn has_lost_pages(&self) -> bool {
        self.guarded.has_fired()
    }
}
