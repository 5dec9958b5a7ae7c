//! Growing vectors and touching memory ahead of use.

/// Past this many bytes, a vector is taken not to fit the cache.
pub const CACHE_SIZE: usize = 256 << 10;
/// How many items are prefetched before the first of them is used.
pub const STAGE: usize = 256;

/// Makes room for `len` items. Doubling would leave much of the memory limit unused.
#[inline(always)]
pub fn make_room<T>(vector: &mut Vec<T>, len: usize) {
    if len > vector.capacity() {
        let spare = (len / 8).max(len.min((64 << 10) / size_of::<T>()));
        vector.reserve_exact(len + spare - vector.len());
    }
}

/// Starts to load `items[at]` into the cache. `at` may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    let address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which is a hint and faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction is a hint and faults on no address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
