//! The loop that every function runs in.

use bumpalo::Bump;

use crate::value::{Scalar, Vector, Zone};

/// A function's arguments and surroundings. Its closures also meet the arbitrary values under NULLs, and must
/// not panic on them; `None` from one makes the row undecided.
pub struct Call<'a, 'c> {
    pub args: &'c [Vector<'a>],
    pub zone: Option<&'c Zone>,
    pub arena: &'a Bump,
    pub undecided: &'c mut Vec<u32>,
}

impl<'a> Call<'a, '_> {
    pub fn arg<T: Scalar<'a>>(&self, at: usize) -> &'a [T] {
        T::unwrap(self.args[at].values)
    }

    pub fn unary<A: Scalar<'a>, T: Scalar<'a>>(self, function: impl Fn(A) -> Option<T>) -> Vector<'a> {
        let values = self.arg(0);
        self.over(values, function)
    }

    pub fn binary<A: Scalar<'a>, T: Scalar<'a>>(self, function: impl Fn(A, A) -> Option<T>) -> Vector<'a> {
        let (left, right) = (self.arg(0), self.arg(1));
        self.over_pairs(left, right, function)
    }

    /// Like [`Self::unary`], on values worked out from the argument.
    pub fn over<A: Copy, T: Scalar<'a>>(self, values: &[A], function: impl Fn(A) -> Option<T>) -> Vector<'a> {
        self.over_pairs(
            values,
            values,
            #[inline(always)]
            |value, _| function(value),
        )
    }

    #[inline(never)]
    pub fn over_pairs<A: Copy, T: Scalar<'a>>(
        self,
        left: &[A],
        right: &[A],
        function: impl Fn(A, A) -> Option<T>,
    ) -> Vector<'a> {
        let right = &right[..left.len()];
        let failed = &mut self.arena.alloc_slice_fill_copy(left.len(), false)[..left.len()];
        let results = self.arena.alloc_slice_fill_with(
            left.len(),
            #[inline(always)]
            |at| {
                let result = function(left[at], right[at]);
                failed[at] = result.is_none();
                result.unwrap_or_default()
            },
        );
        Vector::new(results, self.settle(failed))
    }

    /// Reports the rows that `failed` with no NULL argument, and returns the result's nulls.
    fn settle(self, failed: &'a mut [bool]) -> Option<&'a [bool]> {
        let argument_nulls = || self.args.iter().filter_map(|arg| arg.nulls);
        for nulls in argument_nulls() {
            failed.iter_mut().zip(nulls).for_each(|(failed, &null)| *failed &= !null);
        }
        if let Some(failed) = Vector::nulls_if_any(failed) {
            self.undecided.extend((0..).zip(failed).filter_map(|(at, &failed)| failed.then_some(at)));
        }
        for nulls in argument_nulls() {
            failed.iter_mut().zip(nulls).for_each(|(failed, &null)| *failed |= null);
        }
        Vector::nulls_if_any(failed)
    }
}
