//! The process's private pool of worker threads.
//!
//! No job is needed for progress: whoever spawns one must be able to do its work alone, because the pool may be
//! busy with another scan, or may have failed to start.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Started on first use, never before a fork.
static POOL: Mutex<Option<ThreadPool>> = Mutex::new(None);

/// Runs `job` on a pool of at least `size` threads. Returns false if they could not be started.
///
/// A panic in `job` is swallowed, so a job must catch and report its own.
pub fn spawn(size: usize, job: impl FnOnce() + Send + 'static) -> bool {
    let mut pool = lock(&POOL);
    #[cfg(feature = "fault_injection")]
    if crate::injection::Fault::SpawnFailure.is_armed() {
        return false;
    }
    if pool.as_ref().is_none_or(|pool| pool.current_num_threads() < size) {
        let builder = ThreadPoolBuilder::new()
            .num_threads(size)
            .thread_name(|number| format!("csvfdw-{number}"))
            // Without a handler, rayon aborts the process.
            .panic_handler(drop);
        match with_signals_blocked(|| builder.build()) {
            Ok(larger) => *pool = Some(larger),
            Err(_) => return false,
        }
    }
    pool.as_ref().map(|pool| pool.spawn(job)).is_some()
}

/// `None` unless the payload is that of an ordinary panic.
pub fn panic_message(payload: &(dyn Any + Send)) -> Option<&str> {
    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied())
}

/// Locks whatever a panic left behind: that panic fails the query, and clean-up must not add a second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// New threads inherit the mask, so PostgreSQL's signal handlers never run on them.
fn with_signals_blocked<R>(start_threads: impl FnOnce() -> R) -> R {
    struct Restore(libc::sigset_t);

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the set is one that `pthread_sigmask` filled in.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
        }
    }

    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::zeroed());
    // SAFETY: `sigfillset` initialises `blocked` before it is read, and all zeros is a valid `sigset_t`.
    let _restore = unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        // A fault with its signal blocked kills the process, handler or not.
        for fault in [libc::SIGBUS, libc::SIGSEGV, libc::SIGILL, libc::SIGFPE] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), before.as_mut_ptr());
        Restore(before.assume_init())
    };
    start_threads()
}
