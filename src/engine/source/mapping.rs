//! A file in memory, and whether that is the quicker way to read it.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use memmap2::{Advice, MmapOptions, UncheckedAdvice};

use super::guard::Guarded;
use super::sys;
use crate::text::{PADDING, Text};

const HUGE_PAGE: usize = 2 << 20;
/// Each release interrupts every thread of the process, so pages go in large steps.
const RELEASE_STEP: usize = 32 << 20;
/// What one page fault maps of a file that is cached in small pieces.
const FAULT_AROUND: usize = 64 << 10;
/// Where the cost of mapping is tried, and how many faults at each place.
const PLACES: usize = 4;
const PROBES: usize = 4;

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

    /// Whether the mapping beats copying `file`. The page cache holds a file in pieces no larger than the writes that
    /// made it, and the smallest cost more to map and unmap than to copy. Large pieces show in few faults. Among the
    /// others only a trial tells, as it depends on the machine.
    pub fn pays(&self, file: &File) -> bool {
        let map = self.guarded.map();
        let places = || (1..=PLACES).map(|nth| map.len() / (PLACES + 1) * nth / HUGE_PAGE * HUGE_PAGE);
        places().for_each(|place| touch(&map[place..], 1));
        let (faults, started) = (sys::page_faults(), Instant::now());
        places().for_each(|place| touch(&map[place + FAULT_AROUND..], PROBES));
        if sys::page_faults() - faults <= PLACES * PROBES * 3 / 4 {
            return true;
        }
        self.release(0..map.len());
        let (mapping, mut buffer) = (started.elapsed(), vec![1; FAULT_AROUND]);
        let started = Instant::now();
        places().for_each(|place| drop(file.read_at(&mut buffer, place as u64)));
        mapping < started.elapsed() * PROBES as u32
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
        let end = end.min(self.guarded.map().len()) / RELEASE_STEP * RELEASE_STEP;
        self.release(self.released_to.swap(end, Relaxed)..end);
    }

    fn release(&self, range: Range<usize>) {
        if !range.is_empty() {
            // SAFETY: the mapping is shared and read-only, so dropping pages changes no byte of it.
            let _ = unsafe {
                self.guarded.map().unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len())
            };
        }
    }

    pub fn has_lost_pages(&self) -> bool {
        self.guarded.has_fired()
    }
}
