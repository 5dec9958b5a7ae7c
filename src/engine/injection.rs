//! Faults that tests switch on. Not part of a release build.

use std::sync::atomic::{AtomicU8, Ordering};

static ARMED: AtomicU8 = AtomicU8::new(Fault::None as u8);

#[derive(Clone, Copy)]
pub enum Fault {
    None,
    WorkerPanic,
    WorkerError,
    SpawnFailure,
}

impl Fault {
    pub fn arm(self) {
        ARMED.store(self as u8, Ordering::Relaxed);
    }

    pub fn is_armed(self) -> bool {
        ARMED.load(Ordering::Relaxed) == self as u8
    }
}
