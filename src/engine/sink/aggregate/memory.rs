//! Growing vectors, and when they outgrow the cache.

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
