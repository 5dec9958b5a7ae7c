//! Growing vectors within a memory limit.

/// Makes room for `len` items. Doubling would leave much of the memory limit unused.
#[inline(always)]
pub fn make_room<T>(vector: &mut Vec<T>, len: usize) {
    if len > vector.capacity() {
        let spare = (len / 8).max(len.min((16 << 10) / size_of::<T>()));
        vector.reserve_exact(len + spare - vector.len());
    }
}
