//! What becomes of each block's separators: their positions are stored, or only the widths of records are checked.

use super::simd::{BLOCK, Simd};

pub trait Collector {
    /// `record_ends` are those of `separators` that are line ends, and `base` is the block's offset.
    ///
    /// # Safety
    /// It must be called for no more blocks than the collector was made for.
    unsafe fn push<S: Simd>(&mut self, simd: S, separators: u64, record_ends: u64, base: u32);
}

pub struct Positions<'a> {
    out: &'a mut [u32],
    count: usize,
    often_many: bool,
}

impl<'a> Positions<'a> {
    /// `often_many` is whether a block often has more than 16 separators.
    pub fn new(out: &'a mut [u32], bytes: usize, often_many: bool) -> Self {
        assert!(out.len() >= bytes.next_multiple_of(BLOCK));
        Self { out, count: 0, often_many }
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

impl Collector for Positions<'_> {
    #[inline(always)]
    unsafe fn push<S: Simd>(&mut self, simd: S, separators: u64, _: u64, base: u32) {
        // SAFETY: each earlier call added at most a block's worth to `count`, so there is room for another.
        let room = unsafe { &mut *self.out.as_mut_ptr().add(self.count).cast() };
        self.count += simd.positions(separators, base, self.often_many, room);
    }
}

/// Proves that every so many separators, and no others, are line ends.
#[derive(Clone, Copy)]
pub struct Widths {
    fields: u64,
    /// Bit 0, and every `fields`th after it.
    period: u64,
    /// How many delimiters the current record has yet to show.
    due: u64,
    mismatches: u64,
}

impl Widths {
    pub fn new(fields: usize) -> Self {
        let period = (0..BLOCK).step_by(fields).fold(0, |period, bit| period | 1 << bit);
        Self { fields: fields as u64, period, due: fields as u64 - 1, mismatches: 0 }
    }

    pub fn all_fit(&self) -> bool {
        self.mismatches == 0
    }
}

impl Collector for Widths {
    #[inline(always)]
    unsafe fn push<S: Simd>(&mut self, simd: S, separators: u64, record_ends: u64, _: u32) {
        let (count, ends) = (separators.count_ones(), u64::from(record_ends.count_ones()));
        let expected = if self.due < BLOCK as u64 { self.period << self.due } else { 0 };
        // The shift drops what is expected beyond this block's separators.
        self.mismatches |= (simd.ranks(record_ends, separators) ^ expected).unbounded_shl(BLOCK as u32 - count);
        self.due = self.due.wrapping_add(ends * self.fields).wrapping_sub(count.into());
    }
}
