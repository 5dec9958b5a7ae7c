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

/// Fails in the third chunk of a file, if a worker's fault is armed.
pub fn strike(chunk: u64) -> Result<(), crate::error::Error> {
    assert!(chunk != 2 || !Fault::WorkerPanic.is_armed(), "injected panic");
    if chunk == 2 && Fault::WorkerError.is_armed() {
        return Err(crate::error::Error::new(crate::error::INTERNAL, "injected error"));
    }
    Ok(())
}
