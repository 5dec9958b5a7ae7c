//! The states of min and, where `MAX` is true, max.

use std::cmp::Ordering;

use bumpalo::Bump;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::accumulator::{Input, State, Targets, add_each, add_each_numeric, heap_growth};
use crate::error::Error;
use crate::text::Text;
use crate::value::{Decimal, Scalar, Type, Value, Wide};

/// Whether a value that compares so with the one kept takes its place.
#[inline(always)]
fn wins<const MAX: bool>(order: Ordering) -> bool {
    if MAX { order.is_gt() } else { order.is_lt() }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Extreme<T, const MAX: bool>(Option<T>);

impl<T: for<'a> Scalar<'a>, const MAX: bool> Extreme<T, MAX> {
    /// Returns 0, the growth of its heap memory.
    #[inline(always)]
    fn add(&mut self, value: T) -> isize {
        if self.0.is_none_or(|kept| wins::<MAX>(value.order(kept))) {
            self.0 = Some(value);
        }
        0
    }
}

impl<T, const MAX: bool> State for Extreme<T, MAX>
where
    T: for<'a> Scalar<'a> + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize {
        add_each(states, targets, input, arena, Self::add)
    }

    fn merge(&mut self, other: Self) {
        if let Some(value) = other.0 {
            self.add(value);
        }
    }

    #[inline(always)]
    fn result(&self, _: usize, _: Type) -> Result<Value, Error> {
        Ok(self.0.map_or(Value::Null, T::to_value))
    }
}

/// The narrow values and the wide ones each have their own extreme, and the two meet at the end.
#[derive(Default, Serialize, Deserialize)]
pub struct NumericExtreme<const MAX: bool> {
    narrow: Extreme<Decimal, MAX>,
    wide: Option<Box<Wide>>,
}

impl<const MAX: bool> State for NumericExtreme<MAX> {
    fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize {
        let of_wide = |wide| Self { narrow: Extreme(None), wide: Some(wide) };
        add_each_numeric(states, targets, input, arena, |state, value| state.narrow.add(value), of_wide)
    }

    fn merge(&mut self, other: Self) {
        self.narrow.merge(other.narrow);
        if let Some(wide) = other.wide
            && self.wide.as_ref().is_none_or(|kept| wins::<MAX>(wide.compare(kept)))
        {
            self.wide = Some(wide);
        }
    }

    fn result(&self, part: usize, ty: Type) -> Result<Value, Error> {
        match &self.wide {
            Some(wide) if self.narrow.0.is_none_or(|narrow| wins::<MAX>(wide.compare(&narrow.into()))) => {
                Ok(wide.to_value())
            }
            _ => self.narrow.result(part, ty),
        }
    }

    fn heap(&self) -> usize {
        self.wide.as_deref().map_or(0, Wide::memory)
    }
}

/// In byte order. `PADDED` values, those of `char`, are compared without their trailing spaces.
#[derive(Default, Serialize, Deserialize)]
pub struct BytesExtreme<const MAX: bool, const PADDED: bool>(Option<Box<[u8]>>);

impl<const MAX: bool, const PADDED: bool> BytesExtreme<MAX, PADDED> {
    /// What an allocator adds to a block, at most.
    const OVERHEAD: usize = 32;

    #[inline(always)]
    fn yields_to(&self, value: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|kept| wins::<MAX>(Self::significant(value).cmp(Self::significant(kept))))
    }

    #[inline(always)]
    fn significant(bytes: &[u8]) -> &[u8] {
        let padding = if PADDED { bytes.iter().rev().take_while(|&&byte| byte == b' ').count() } else { 0 };
        &bytes[..bytes.len() - padding]
    }
}

impl<const MAX: bool, const PADDED: bool> State for BytesExtreme<MAX, PADDED> {
    fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize {
        add_each(states, targets, input, arena, |state, value: Text| {
            if !state.yields_to(&value) {
                return 0;
            }
            heap_growth(state, |state| state.0 = Some(value.bytes().into()))
        })
    }

    fn merge(&mut self, other: Self) {
        if other.0.as_ref().is_some_and(|value| self.yields_to(value)) {
            *self = other;
        }
    }

    fn result(&self, _: usize, _: Type) -> Result<Value, Error> {
        Ok(self.0.as_ref().map_or(Value::Null, |bytes| Value::Bytes(bytes.to_vec())))
    }

    fn heap(&self) -> usize {
        self.0.as_ref().map_or(0, |bytes| bytes.len() + Self::OVERHEAD)
    }
}
