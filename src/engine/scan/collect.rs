//! What becomes of each group's separators: their positions are stored, or only the widths of records are checked.

use super::masks::GROUP;
use super::simd::{BLOCK, Simd};

/// The room that [`Positions`] needs beyond a place for each byte.
pub const SPARE_POSITIONS: usize = GROUP * BLOCK;

pub trait Collector {
    /// `record_ends` are those of `separators` that are line ends, and `base` is the group's offset.
    /// `prefetch` is to be called with each block's number, at an even pace, which keeps memory busy.
    fn push<S: Simd>(
        &mut self,
        simd: S,
        separators: &[u64; GROUP],
        record_ends: [u64; GROUP],
        base: u32,
        prefetch: impl Fn(usize),
    );
}

pub struct Positions<'a> {
    out: &'a mut [u32],
    count: usize,
    usual: usize,
}

impl<'a> Positions<'a> {
    /// `usual` is how many separators a block has on average.
    pub fn new(out: &'a mut [u32], usual: usize) -> Self {
        Self { out, count: 0, usual }
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

impl Collector for Positions<'_> {
    #[inline(always)]
    fn push<S: Simd>(
        &mut self,
        simd: S,
        separators: &[u64; GROUP],
        _: [u64; GROUP],
        base: u32,
        prefetch: impl Fn(usize),
    ) {
        let (room, mut count) = (&mut self.out[self.count..][..GROUP * BLOCK], 0);
        for (block, &separators) in (0..).zip(separators) {
            prefetch(block as usize);
            // SAFETY: each earlier block added at most a block's worth to `count`, so there is room for another.
            let room = unsafe { &mut *room.as_mut_ptr().add(count).cast() };
            count += simd.positions(separators, base + block * BLOCK as u32, self.usual, room);
        }
        self.count += count;
    }
}

/// Proves that every so many separators, and no others, are line ends.
#[derive(Clone, Copy)]
pub struct Widths {
    fields: u32,
    /// How many delimiters the current record has yet to show.
    due: u64,
    mismatches: u64,
}

impl Widths {
    pub fn new(fields: usize) -> Self {
        Self { fields: fields as u32, due: fields as u64 - 1, mismatches: 0 }
    }

    /// Whether the records that have ended were all of the right width.
    pub fn all_fit(&self) -> bool {
        self.mismatches == 0
    }
}

impl Collector for Widths {
    /// Each round checks the first unchecked record end of all blocks at once, by the separators before it.
    #[inline(always)]
    fn push<S: Simd>(
        &mut self,
        _: S,
        separators: &[u64; GROUP],
        mut ends: [u64; GROUP],
        _: u32,
        prefetch: impl Fn(usize),
    ) {
        let (fields, mut dues) = (u64::from(self.fields), [0; GROUP]);
        for block in 0..GROUP {
            dues[block] =
                (u64::from(ends[block].count_ones()) * fields).wrapping_sub(separators[block].count_ones().into());
        }
        for (block, due) in dues.iter_mut().enumerate() {
            prefetch(block);
            self.due = self.due.wrapping_add(std::mem::replace(due, self.due));
        }
        let mut unchecked = u64::MAX;
        while std::mem::take(&mut unchecked) != 0 {
            for block in 0..GROUP {
                let (ends, due) = (&mut ends[block], &mut dues[block]);
                let before = u64::from((separators[block] & !*ends & ends.wrapping_sub(1)).count_ones());
                self.mismatches |= if *ends == 0 { 0 } else { before ^ *due };
                (*ends, *due) = (*ends & ends.wrapping_sub(1), due.wrapping_add(fields));
                unchecked |= *ends;
            }
        }
    }
}
