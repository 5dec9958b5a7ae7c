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
use crate::scan::{InstructionSet, Kernel, Simd};
use crate::text::Text;

/// How many fields are worked on together: one for each bit of a word.
const BLOCK: usize = 64;
const SAMPLE_SIZE: usize = 32;

/// The fields of one column that are converted together.
pub struct Fields<'a, 'u> {
    pub fields: &'a [Text<'a>],
    pub nulls: Option<&'a [bool]>,
    pub instruction_set: InstructionSet,
    pub arena: &'a Bump,
    pub undecided: &'u mut Vec<u32>,
}

impl<'a> Fields<'a, '_> {
    #[inline(always)]
    fn is_null(&self, at: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls[at])
    }

    /// What `accept` gives for the position of each field but NULL, and the nulls. `None` leaves a field undecided.
    pub fn accept_each<T: Default>(
        self,
        mut accept: impl FnMut(usize) -> Option<T>,
    ) -> (&'a mut [T], Option<&'a [bool]>) {
        let nulls = self.arena.alloc_slice_fill_with(self.fields.len(), |at| self.is_null(at));
        let values = self.arena.alloc_slice_fill_with(self.fields.len(), |at| {
            if nulls[at] {
                return T::default();
            }
            accept(at).unwrap_or_else(|| {
                nulls[at] = true;
                self.undecided.push(at as u32);
                T::default()
            })
        });
        (values, Vector::nulls_if_any(nulls))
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
        let (values, nulls) = self.parse_blocks(
            |_| (),
            #[inline(always)]
            move |(), _, field| quick(field),
            careful,
        );
        Vector::new(values, nulls)
    }

    /// Here `quick` is also given what `prepare` made of a block of fields, and the field's place in that block.
    fn parse_blocks<P, T: Copy + Default>(
        mut self,
        prepare: impl Fn(&[Text<'a>]) -> P,
        quick: impl Fn(&P, usize, Text<'a>) -> (T, bool),
        mut careful: impl FnMut(Text<'a>) -> Option<T>,
    ) -> (&'a [T], Option<&'a [bool]>) {
        let fields = self.fields;
        let missing = self.arena.alloc_slice_fill_copy(fields.len(), false);
        let values = self.arena.alloc_slice_fill_copy(fields.len(), T::default());
        self.instruction_set.run(QuickPass { fields, values, missing, prepare, quick });
        let nulls = self.settle(missing, &mut |at| careful(fields[at]).map(|value| values[at] = value).is_some());
        (values, nulls)
    }

    /// Retries the `missing` fields that are neither NULL nor blank, and returns the vector's nulls.
    fn settle(&mut self, missing: &'a mut [bool], retry: &mut dyn FnMut(usize) -> bool) -> Option<&'a [bool]> {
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

struct QuickPass<'a, 'p, T, Prepare, Quick> {
    fields: &'a [Text<'a>],
    values: &'p mut [T],
    missing: &'p mut [bool],
    prepare: Prepare,
    quick: Quick,
}

impl<'a, P, T, Prepare, Quick> Kernel for QuickPass<'a, '_, T, Prepare, Quick>
where
    Prepare: Fn(&[Text<'a>]) -> P,
    Quick: Fn(&P, usize, Text<'a>) -> (T, bool),
{
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Self { fields, values, missing, prepare, quick } = self;
        for ((fields, values), missing) in
            fields.chunks(BLOCK).zip(values.chunks_mut(BLOCK)).zip(missing.chunks_mut(BLOCK))
        {
            let prepared = prepare(fields);
            for at in 0..BLOCK.min(fields.len()).min(values.len()).min(missing.len()) {
                let (value, stands) = quick(&prepared, at, fields[at]);
                (values[at], missing[at]) = (value, !stands);
            }
        }
    }
}

pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte == b' ')
}
