//! Passes the true start of each chunk from the chunk before, among threads or processes.
//!
//! A line end may be inside quotes, so a chunk's start is a guess until its predecessor confirms it. A chunk is
//! indexed on the guess, then waits here for its turn. Only then are its rows looked at, so nothing from a wrong
//! guess is ever returned, merged or raised. The wait is short: chunks are claimed in order, and whoever holds one
//! does nothing but index it until it has passed the baton on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// About as long as indexing a chunk takes.
const SPIN: Duration = Duration::from_micros(60);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// What a chunk must know of all that precedes it. Offsets and lines count from the first row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Baton {
    /// Where the first record that has not been dealt with starts.
    pub offset: u64,
    pub lines: u64,
    /// Less text than this from `offset` is known to hold nothing that can be dealt with.
    pub retry_length: u64,
    /// The line of the first broken quote that was passed over, or 0.
    pub broken_line: u64,
    pub quoted_line_breaks: bool,
    /// The file has failed, and nothing more of it is to be read.
    pub halted: bool,
}

/// All zeros is its initial state, so it may live in shared memory.
#[derive(Default)]
#[repr(C)]
pub struct Relay {
    claimed: AtomicU64,
    turn: AtomicU64,
    baton: [AtomicU64; 5],
}

impl Relay {
    /// The number of the next chunk, which the caller must index at once.
    pub fn claim(&self) -> u64 {
        self.claimed.fetch_add(1, Relaxed)
    }

    pub fn try_take(&self, chunk: u64) -> Option<Baton> {
        (self.turn.load(Acquire) == chunk).then(|| {
            let [offset, lines, retry_length, broken_line, flags] =
                self.baton.each_ref().map(|word| word.load(Relaxed));
            Baton {
                offset,
                lines,
                retry_length,
                broken_line,
                quoted_line_breaks: flags & 1 != 0,
                halted: flags & 2 != 0,
            }
        })
    }

    /// Waits for the turn of `chunk`, unless the scan is stopped first.
    pub fn take(&self, chunk: u64, stopped: &dyn Fn() -> bool) -> Option<Baton> {
        let mut started = None;
        loop {
            if let Some(baton) = self.try_take(chunk) {
                return Some(baton);
            }
            let waited = started.get_or_insert_with(Instant::now).elapsed();
            if waited < SPIN {
                std::hint::spin_loop();
            } else if stopped() {
                return None;
            } else if waited < 4 * SPIN {
                std::thread::yield_now();
            } else {
                std::thread::sleep((waited / 4).min(LONGEST_SLEEP));
            }
        }
    }

    pub fn pass(&self, chunk: u64, baton: Baton) {
        let flags = u64::from(baton.quoted_line_breaks) | u64::from(baton.halted) << 1;
        let words = [baton.offset, baton.lines, baton.retry_length, baton.broken_line, flags];
        self.baton.iter().zip(words).for_each(|(to, word)| to.store(word, Relaxed));
        self.turn.store(chunk + 1, Release);
    }
}
