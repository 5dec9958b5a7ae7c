//! Aggregation stays within its memory limit, as the allocator sees it. One test, since the count is the process's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bumpalo::Bump;
use csvfdw_engine::sink::aggregate::{Aggregation, Call, Function, Spec, Spill};
use csvfdw_engine::text::Text;
use csvfdw_engine::value::{Type, Vector};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(allocated: usize, freed: usize) {
    let change = allocated.wrapping_sub(freed);
    PEAK.fetch_max(LIVE.fetch_add(change, Relaxed).wrapping_add(change), Relaxed);
}

// SAFETY: every call is passed on unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}

struct TemporaryFile(File);

impl Spill for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> u64 {
        let position = self.0.stream_position().unwrap();
        self.0.write_all(bytes).unwrap();
        position
    }

    fn read(&mut self, position: u64, into: &mut [u8]) {
        self.0.read_exact_at(into, position).unwrap();
    }
}

/// Groups `rows` rows by a text of `width` bytes. Returns the peak of memory and the bytes spilled.
fn measure(function: Function, rows: usize, groups: usize, width: usize, limit: usize) -> (usize, u64) {
    const THREADS: usize = 2;
    let input = if function == Function::Sum { Type::Int4 } else { Type::Text(None) };
    let calls = vec![Call { function: Function::CountRows, input }, Call { function, input }];
    let (mut spill, mut arena) = (TemporaryFile(tempfile::tempfile().unwrap()), Bump::with_capacity(2 << 20));
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);

    let mut aggregation = Aggregation::new(Spec { keys: vec![Type::Text(None)], calls }, None, THREADS, limit);
    let mut partials: Vec<_> = (0..THREADS).map(|_| aggregation.partial()).collect();
    for batch in 0..rows / 1000 {
        arena.reset();
        let text = |row| format!("{:0width$}", (batch * 1000 + row) % groups);
        let keys = arena.alloc_slice_fill_with(1000, |row| Text::copied_into(&arena, text(row).as_bytes()));
        let keys = Vector::new(keys, None);
        let arg = if function == Function::Sum { Vector::new(&[100_000_i64; 1000], None) } else { keys };
        let partial = &mut partials[batch * 1000 * THREADS / rows];
        partial.update(1000, &[keys], &[None, Some(arg)], &arena);
        partial.take_overflow().into_iter().for_each(|run| aggregation.store(run, &mut spill));
    }
    aggregation.finish(partials);
    let batches = std::iter::from_fn(|| aggregation.next_batch(&mut spill, || ()).unwrap());
    assert_eq!(batches.map(|batch| batch.len()).sum::<usize>(), groups);
    (PEAK.load(Relaxed) - before, aggregation.spilled_bytes())
}

#[test]
fn stays_within_the_limit() {
    for (function, rows, groups, width, megabytes, spills) in [
        (Function::Sum, 800_000, 400_000, 10, 64, false),
        (Function::Sum, 2_000_000, 2_000_000, 10, 8, true),
        (Function::CountDistinct, 600_000, 600_000, 10, 8, true),
        (Function::Max, 200_000, 200_000, 300, 16, true),
    ] {
        let (peak, spilled) = measure(function, rows, groups, width, megabytes << 20);
        assert!(peak <= megabytes << 20, "{function:?} of {groups} groups took {peak} bytes");
        assert_eq!(spilled > 0, spills, "{function:?} of {groups} groups");
    }
}
