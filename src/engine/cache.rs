//! Hints to the CPU's cache.

pub const LINE: usize = 64;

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

/// Brings all of `items` into the cache, which is several times quicker in order than at random. So many hints
/// would be dropped, so these are loads.
pub fn load_all<T>(items: &[T]) {
    for at in (0..size_of_val(items)).step_by(LINE) {
        // SAFETY: the byte is within `items`, and may be padding, which is why it is not read as a `u8`.
        unsafe { items.as_ptr().cast::<std::mem::MaybeUninit<u8>>().add(at).read_volatile() };
    }
}
