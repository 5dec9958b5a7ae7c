//! The memory that the processes of a parallel scan share.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use csvfdw_engine::run::{Relay, Totals};
use pgrx::pg_sys;

/// It stands at the start, and tells how many relays, reports and bytes of text follow, in that order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub relays: usize,
    pub workers: usize,
    pub text: usize,
}

#[repr(C)]
struct Report {
    is_ready: AtomicBool,
    totals: UnsafeCell<Totals>,
}

const _: () = assert!(align_of::<Relay>() == align_of::<Shape>() && align_of::<Report>() == align_of::<Shape>());

impl Shape {
    /// Where the relays, the reports and the text start.
    fn offsets(self) -> [usize; 3] {
        let reports = size_of::<Self>() + self.relays * size_of::<Relay>();
        [size_of::<Self>(), reports, reports + self.workers * size_of::<Report>()]
    }

    pub fn size(self) -> usize {
        self.offsets()[2] + self.text
    }
}

/// Dropping it touches nothing, since a failed query lets go of the memory first.
pub struct SharedMemory {
    start: *mut c_void,
    shape: Shape,
}

impl SharedMemory {
    /// # Safety
    /// `start` must be the node's `shape.size()` bytes, and `text` as long as the shape says. Neither the result nor
    /// what it lends may be used once the node has been shut down.
    pub unsafe fn create(start: *mut c_void, shape: Shape, text: &[u8]) -> Self {
        // SAFETY: the caller's promise. All zeros is the first state of a relay and of a report.
        unsafe {
            start.write_bytes(0, shape.size());
            start.cast::<Shape>().write(shape);
            start.byte_add(shape.offsets()[2]).cast::<u8>().copy_from(text.as_ptr(), shape.text);
        }
        Self { start, shape }
    }

    /// # Safety
    /// `start` must be memory that the leader has created, and the same limit holds.
    pub unsafe fn attach(start: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        Self { start, shape: unsafe { start.cast::<Shape>().read() } }
    }

    fn part<T>(&self, nth: usize, count: usize) -> &'static [T] {
        // SAFETY: each caller names the part that has this type and count.
        unsafe { std::slice::from_raw_parts(self.start.byte_add(self.shape.offsets()[nth]).cast(), count) }
    }

    pub fn relays(&self) -> &'static [Relay] {
        self.part(0, self.shape.relays)
    }

    fn reports(&self) -> &[Report] {
        self.part(1, self.shape.workers)
    }

    pub fn text(&self) -> &[u8] {
        self.part(2, self.shape.text)
    }

    /// # Safety
    /// No process may be scanning.
    pub unsafe fn reset_relays(&self) {
        // SAFETY: the caller's promise, and all zeros is a relay's first state.
        unsafe { self.start.byte_add(self.shape.offsets()[0]).cast::<Relay>().write_bytes(0, self.shape.relays) };
    }

    /// A worker leaves `own` for the leader, as its last act. The leader adds what workers have left to `own`.
    pub fn exchange(&self, own: &mut Totals) {
        // SAFETY: the number is set once, and negative in the leader. A report is written by its worker alone before
        // it is ready, and read by the leader alone after.
        unsafe {
            if let Ok(worker) = usize::try_from(pg_sys::ParallelWorkerNumber) {
                let report = &self.reports()[worker];
                report.totals.get().write(*own);
                report.is_ready.store(true, Release);
                return;
            }
            for report in self.reports().iter().filter(|report| report.is_ready.swap(false, Acquire)) {
                *own += report.totals.get().read();
            }
        }
    }
}
