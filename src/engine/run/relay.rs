//! Passes the true start of each chunk from the chunk before, among threads or processes.
//!
//! A line end may be inside quotes, so a chunk's start is a guess until its predecessor confirms it. A chunk is
//! indexed on the guess, then waits here for its turn. Only then are its rows looked at, so nothing from a wrong
//! guess is ever returned, merged or raised. The wait is short: chunks are claimed in order, and whoever holds one
//! does nothing but index it until it has passed the baton on. If that thread has lost its core, a waiter indexes
//! the chunk in its place, and leaves it the baton to find later.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

const LONGEST_SLEEP: Duration = Duration::from_millis(1);
/// How many chunks can have been overtaken and not yet have come for their batons.
const MOST_OVERTAKEN: usize = 4;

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
    /// The line of a record that was passed over as too long and whose quote is still open, or 0.
    pub open_line: u64,
    pub quoted_line_breaks: bool,
    /// The file has failed, and nothing more of it is to be read.
    pub halted: bool,
}

/// All zeros is its initial state, so it may live in shared memory.
#[derive(Default)]
pub struct Relay {
    claimed: AtomicU64,
    /// Changes only under the lock.
    turn: AtomicU64,
    is_locked: AtomicBool,
    batons: UnsafeCell<Batons>,
}

// SAFETY: `batons` is touched only by `locked`, one thread at a time.
unsafe impl Sync for Relay {}

#[derive(Default)]
struct Batons {
    current: Baton,
    /// Each with its chunk's number plus one; 0 is a free place.
    overtaken: [(u64, Baton); MOST_OVERTAKEN],
}

impl Relay {
    /// The number of the next chunk, which the caller must index at once.
    pub fn claim(&self) -> u64 {
        self.claimed.fetch_add(1, Relaxed)
    }

    /// A spin lock, since a mutex cannot be shared among processes. `work` only copies a few words.
    fn locked<T>(&self, work: impl FnOnce(u64, &mut Batons) -> T) -> T {
        for attempt in 0_u64.. {
            if !self.is_locked.swap(true, Acquire) {
                break;
            }
            if attempt < 100 { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
        // SAFETY: this thread holds the lock.
        let result = work(self.turn.load(Relaxed), unsafe { &mut *self.batons.get() });
        self.is_locked.store(false, Release);
        result
    }

    pub fn has_reached(&self, chunk: u64) -> bool {
        self.turn.load(Relaxed) >= chunk
    }

    /// Waits for the baton of `chunk`, unless the scan is stopped first. When an earlier chunk has had the baton
    /// for longer than `patience`, `stand_in` may work out what that chunk will pass on.
    pub fn take(
        &self,
        chunk: u64,
        patience: Duration,
        stopped: &dyn Fn() -> bool,
        mut stand_in: impl FnMut(u64, Baton) -> Option<Baton>,
    ) -> Option<Baton> {
        // The turn last seen, since when, and whether standing in for it has been tried.
        let mut watched = None;
        while !self.has_reached(chunk) {
            let turn = self.turn.load(Relaxed);
            watched.take_if(|(watched, _, _)| *watched != turn);
            let (_, since, is_tried) = watched.get_or_insert_with(|| (turn, Instant::now(), false));
            let waited = since.elapsed();
            if waited < patience {
                std::hint::spin_loop();
            } else if stopped() {
                return None;
            } else if !std::mem::replace(is_tried, true) {
                let baton = self.locked(|now, batons| (now == turn).then_some(batons.current));
                baton.and_then(|baton| stand_in(turn, baton)).into_iter().for_each(|next| self.overtake(turn, next));
            } else {
                std::thread::sleep((waited / 4).min(LONGEST_SLEEP));
            }
        }
        self.locked(|turn, batons| match turn == chunk {
            true => Some(batons.current),
            false => batons.overtaken.iter().find(|(owner, _)| *owner == chunk + 1).map(|&(_, baton)| baton),
        })
    }

    fn overtake(&self, chunk: u64, next: Baton) {
        self.locked(|turn, batons| {
            if let Some(place) = batons.overtaken.iter_mut().find(|(owner, _)| *owner == 0).filter(|_| turn == chunk) {
                *place = (chunk + 1, std::mem::replace(&mut batons.current, next));
                self.turn.store(chunk + 1, Relaxed);
            }
        });
    }

    /// Ends the turn of a chunk that has taken its baton.
    pub fn pass(&self, chunk: u64, next: Baton) {
        self.locked(|turn, batons| {
            if turn == chunk {
                batons.current = next;
                self.turn.store(chunk + 1, Relaxed);
            }
            batons.overtaken.iter_mut().filter(|(owner, _)| *owner == chunk + 1).for_each(|(owner, _)| *owner = 0);
        });
    }
}
