//! Columns of values, borrowed from a batch's arena.

use std::cmp::Ordering;
use std::ops::Range;

use bumpalo::Bump;

use super::{Decimal, Value};
use crate::text::Text;

/// One value for each selected row. The value under a NULL is arbitrary.
#[derive(Clone, Copy, Debug)]
pub struct Vector<'a> {
    pub values: Values<'a>,
    /// `None` if no value is NULL.
    pub nulls: Option<&'a [bool]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    Int(&'a [i64]),
    Float(&'a [f64]),
    Decimal(&'a [Decimal]),
    Bytes(&'a [Text<'a>]),
}

/// Runs `$body` with `$slice` bound to the typed slice inside a [`Values`].
#[macro_export]
macro_rules! with_values {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            $crate::value::Values::Int($slice) => $body,
            $crate::value::Values::Float($slice) => $body,
            $crate::value::Values::Decimal($slice) => $body,
            $crate::value::Values::Bytes($slice) => $body,
        }
    };
}

impl<'a> Vector<'a> {
    pub fn new<T: Scalar<'a>>(values: &'a [T], nulls: Option<&'a [bool]>) -> Self {
        Self { values: T::wrap(values), nulls }
    }

    /// `nulls`, unless no value is NULL.
    #[inline(always)]
    pub fn nulls_if_any(nulls: &[bool]) -> Option<&[bool]> {
        nulls.chunks(256).any(|chunk| chunk.iter().fold(false, |any, &null| any | null)).then_some(nulls)
    }

    pub fn len(&self) -> usize {
        with_values!(self.values, values => values.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_null(&self, at: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls[at])
    }

    pub fn value(&self, at: usize) -> Value {
        if self.is_null(at) { Value::Null } else { with_values!(self.values, values => values[at].to_value()) }
    }

    pub fn rows(&self, rows: Range<usize>) -> Self {
        let nulls = self.nulls.map(|nulls| &nulls[rows.clone()]);
        with_values!(self.values, values => Self::new(&values[rows], nulls))
    }

    /// The values at `positions`.
    pub fn gather(&self, positions: &[u32], arena: &'a Bump) -> Self {
        fn pick<'a, T: Copy>(from: &[T], positions: &[u32], arena: &'a Bump) -> &'a [T] {
            arena.alloc_slice_fill_iter(positions.iter().map(|&at| from[at as usize]))
        }
        let nulls = self.nulls.map(|nulls| pick(nulls, positions, arena));
        with_values!(self.values, values => Self::new(pick(values, positions, arena), nulls))
    }
}

/// What a vector holds, with PostgreSQL's order. Bytes are ordered as in the C collation.
pub trait Scalar<'a>: Copy + Default + 'a {
    fn wrap(values: &'a [Self]) -> Values<'a>;
    /// Panics if `values` is of another kind, which a well-typed plan rules out.
    fn unwrap(values: Values<'a>) -> &'a [Self];
    fn to_value(self) -> Value;
    /// `None` for NULL and for a value that this kind does not hold.
    fn from_value(value: &Value, arena: &'a Bump) -> Option<Self>;
    fn order(self, other: Self) -> Ordering;

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self.order(other).is_eq()
    }

    /// [`Self::equals`], prepared for many others.
    #[inline(always)]
    fn matcher(self) -> impl Fn(Self) -> bool {
        move |other| self.equals(other)
    }
}

macro_rules! conversions {
    ($kind:ident, |$own:ident| $to_owned:expr, |$held:ident, $arena:pat_param| $from_owned:expr) => {
        fn wrap(values: &'a [Self]) -> Values<'a> {
            Values::$kind(values)
        }

        fn unwrap(values: Values<'a>) -> &'a [Self] {
            let Values::$kind(values) = values else { panic!(concat!("expected a vector of ", stringify!($kind))) };
            values
        }

        fn to_value(self) -> Value {
            let $own = self;
            Value::$kind($to_owned)
        }

        fn from_value(value: &Value, $arena: &'a Bump) -> Option<Self> {
            if let Value::$kind($held) = value { Some($from_owned) } else { None }
        }
    };
}

impl<'a> Scalar<'a> for i64 {
    conversions!(Int, |own| own, |held, _| *held);

    #[inline(always)]
    fn order(self, other: Self) -> Ordering {
        self.cmp(&other)
    }
}

impl<'a> Scalar<'a> for f64 {
    conversions!(Float, |own| own, |held, _| *held);

    /// NaN equals itself and is above all else; the two zeros are equal.
    #[inline(always)]
    fn order(self, other: Self) -> Ordering {
        let above = |a: f64, b: f64| (a > b) | (a.is_nan() & !b.is_nan());
        above(self, other).cmp(&above(other, self))
    }
}

impl<'a> Scalar<'a> for Decimal {
    conversions!(Decimal, |own| own, |held, _| *held);

    #[inline(always)]
    fn order(self, other: Self) -> Ordering {
        self.compare(other)
    }
}

impl<'a> Scalar<'a> for Text<'a> {
    conversions!(Bytes, |own| own.to_vec(), |held, arena| Text::copied_into(arena, held));

    #[inline(always)]
    fn order(self, other: Self) -> Ordering {
        self.head().swap_bytes().cmp(&other.head().swap_bytes()).then_with(|| self.bytes().cmp(other.bytes()))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }

    #[inline(always)]
    fn matcher(self) -> impl Fn(Self) -> bool {
        Text::matcher(self)
    }
}
