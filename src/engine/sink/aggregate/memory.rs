//! Keeping what is really taken close to what is counted.

/// Makes room for `len` items. Doubling would leave much of the memory limit unused.
#[inline(always)]
pub fn make_room<T>(vector: &mut Vec<T>, len: usize) {
    if len > vector.capacity() {
        let spare = (len / 8).max(len.min((16 << 10) / size_of::<T>()));
        vector.reserve_exact(len + spare - vector.len());
    }
}

/// Tables are grown by one thread and freed by another, and glibc keeps what is freed for the thread that took it.
pub fn return_freed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
