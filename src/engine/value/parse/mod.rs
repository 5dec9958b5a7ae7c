//! Parsers that accept a strict subset of PostgreSQL's input, and leave the rest undecided.
//!
//! Each type has a quick parser, which runs on every field and has no branch that depends on the field, and a
//! careful one for the fields that the quick one missed.

pub mod boolean;
pub mod layout;
pub mod moment;
pub mod number;
mod shape;
pub mod string;
pub mod syntax;
pub mod uuid;
mod word;

use bumpalo::Bump;

use super::{Scalar, Vector};
use crate::text::Text;

const SAMPLE_SIZE: usize = 32;

/// The fields of one column that are converted together.
pub struct Batch<'a, 'u> {
    pub fields: &'a [Text<'a>],
    pub nulls: Option<&'a [bool]>,
    pub arena: &'a Bump,
    pub undecided: &'u mut Vec<u32>,
}

impl<'a> Batch<'a, '_> {
    #[inline(always)]
    fn is_null(&self, at: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls[at])
    }

    /// A few fields from all over the batch, by which to choose a quick parser.
    fn sample(&self) -> impl Iterator<Item = Text<'a>> {
        // An odd step is less likely to fall in with a pattern in the rows.
        let positions = (0..self.fields.len()).step_by((self.fields.len() / SAMPLE_SIZE) | 1);
        positions.map(|at| self.fields[at].slice(0..if self.is_null(at) { 0 } else { usize::MAX }))
    }

    /// `quick` gives a value and whether it stands. Blank fields are NULL.
    fn parse<T: Scalar<'a>>(
        self,
        quick: impl Fn(Text<'a>) -> (T, bool),
        careful: impl FnMut(Text<'a>) -> Option<T>,
    ) -> Vector<'a> {
        let (values, nulls) = self.parse_into_slices(quick, careful);
        Vector::new(values, nulls)
    }

    #[inline(never)]
    fn parse_into_slices<T: Copy>(
        mut self,
        quick: impl Fn(Text<'a>) -> (T, bool),
        mut careful: impl FnMut(Text<'a>) -> Option<T>,
    ) -> (&'a [T], Option<&'a [bool]>) {
        let fields = self.fields;
        let missing = &mut self.arena.alloc_slice_fill_copy(fields.len(), false)[..fields.len()];
        let values = self.arena.alloc_slice_fill_with(
            fields.len(),
            #[inline(always)]
            |at| {
                let (value, stands) = quick(fields[at]);
                missing[at] = !stands;
                value
            },
        );
        let nulls = self.settle(missing, &mut |at| careful(fields[at]).map(|value| values[at] = value).is_some());
        (values, nulls)
    }

    /// Retries the `missing` fields that are neither NULL nor blank, and returns the vector's nulls.
    fn settle(&mut self, missing: &'a mut [bool], retry: &mut dyn FnMut(usize) -> bool) -> Option<&'a [bool]> {
        const BLOCK: usize = 64;
        for (block, missing) in missing.chunks_mut(BLOCK).enumerate() {
            let start = block * BLOCK;
            let nulls = self.nulls.map_or(&[false; BLOCK][..], |nulls| &nulls[start..]);
            let mut any_missed = false;
            for (missing, &null) in missing.iter_mut().zip(nulls) {
                any_missed |= *missing & !null;
                *missing |= null;
            }
            if !any_missed {
                continue;
            }
            let rows = missing.iter().zip(nulls).zip(&self.fields[start..]).enumerate();
            let mut missed = rows.fold(0, |bits, (at, ((&missing, &null), field))| {
                bits | u64::from(missing & !null & !field.is_empty()) << at
            });
            while missed != 0 {
                let at = start + missed.trailing_zeros() as usize;
                missed &= missed - 1;
                if retry(at) {
                    missing[at - start] = false;
                } else if !is_blank(&self.fields[at]) {
                    self.undecided.push(at as u32);
                }
            }
        }
        Vector::nulls_if_any(missing)
    }
}

pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte == b' ')
}
