//! The states of count, sum and avg.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use super::accumulator::{Input, State, Targets, add_each, add_each_numeric, heap_growth};
use crate::error::Error;
use crate::value::{Decimal, Type, Value, Wide};

#[derive(Default, Serialize, Deserialize)]
pub struct Count(u64);

impl State for Count {
    fn update(states: &mut [Self], targets: Targets, input: Input, _: &Bump) -> isize {
        let nulls = match input {
            Input::Null => return 0,
            Input::Vector(vector) => vector.nulls,
            Input::Rows | Input::Wide(_) => None,
        };
        match (targets, nulls) {
            (Targets::Only { group, rows }, None) => states[group as usize].0 += rows as u64,
            (Targets::Only { group, .. }, Some(nulls)) => {
                states[group as usize].0 += nulls.iter().map(|&null| u64::from(!null)).sum::<u64>()
            }
            (Targets::Each(groups), None) => groups.iter().for_each(|&group| states[group as usize].0 += 1),
            (Targets::Each(groups), Some(nulls)) => {
                groups.iter().zip(nulls).for_each(|(&group, &null)| states[group as usize].0 += u64::from(!null));
            }
        }
        0
    }

    fn merge(&mut self, other: Self) {
        self.0 += other.0;
    }

    fn result(&self, _: usize, _: Type) -> Result<Value, Error> {
        Ok(Value::Int(self.0 as i64))
    }
}

/// How many values a sum has, and in the top bit whether it has overflowed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Tally(u64);

impl Tally {
    const ONE: Self = Self(1);
    const OVERFLOWED: u64 = 1 << 63;

    #[inline(always)]
    fn add(&mut self, other: Self, overflowed: bool) {
        self.0 = (self.0 + other.count()) | other.0 & Self::OVERFLOWED;
        if overflowed {
            std::hint::cold_path();
            self.0 |= Self::OVERFLOWED;
        }
    }

    #[inline(always)]
    fn count(self) -> u64 {
        self.0 & !Self::OVERFLOWED
    }

    /// A result column: the first is `total` unless there were no values, and a second is the count.
    #[inline(always)]
    fn result(self, part: usize, overflow: &str, total: impl FnOnce() -> Value) -> Result<Value, Error> {
        match self.0 {
            Self::OVERFLOWED.. => Err(Error::new("22003", overflow)),
            count if part == 1 => Ok(Value::Int(count as i64)),
            0 => Ok(Value::Null),
            _ => Ok(total()),
        }
    }
}

const INTEGER_OVERFLOW: &str = "bigint out of range";
const FLOAT_OVERFLOW: &str = "value out of range: overflow";
const NUMERIC_OVERFLOW: &str = "value overflows numeric format";

/// The [`State::update`] of a state that is no more than the merger of single values.
macro_rules! update_by_merging {
    (|$value:ident: $input:ty| $single:expr) => {
        fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize {
            add_each(states, targets, input, arena, |state, $value: $input| {
                state.merge($single);
                0
            })
        }
    };
}

/// Of smallint and integer.
#[derive(Default, Serialize, Deserialize)]
pub struct IntSum(i64, Tally);

impl State for IntSum {
    update_by_merging!(|value: i64| Self(value, Tally::ONE));

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        let (sum, overflowed) = self.0.overflowing_add(other.0);
        self.0 = sum;
        self.1.add(other.1, overflowed);
    }

    #[inline(always)]
    fn result(&self, part: usize, ty: Type) -> Result<Value, Error> {
        let total = || if ty == Type::Int8 { Value::Int(self.0) } else { Value::Decimal(self.0.into()) };
        self.1.result(part, INTEGER_OVERFLOW, total)
    }
}

/// Of bigint. It would take 2^64 rows to overflow.
#[derive(Default, Serialize, Deserialize)]
pub struct BigintSum(i128, Tally);

impl State for BigintSum {
    update_by_merging!(|value: i64| Self(value.into(), Tally::ONE));

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0 += other.0;
        self.1.add(other.1, false);
    }

    fn result(&self, part: usize, _: Type) -> Result<Value, Error> {
        let total = || Decimal::new(self.0, 0).map_or_else(|| Value::Wide(self.0.to_string()), Value::Decimal);
        self.1.result(part, NUMERIC_OVERFLOW, total)
    }
}

/// The sum is `narrow` plus `wide`, which takes whatever does not fit.
#[derive(Default, Serialize, Deserialize)]
pub struct NumericSum {
    narrow: Decimal,
    tally: Tally,
    wide: Option<Box<Wide>>,
}

impl NumericSum {
    /// Returns how many bytes the heap memory grew by.
    #[inline(always)]
    fn add(&mut self, value: Decimal) -> isize {
        if self.narrow.scale() == value.scale()
            && let Some(sum) = self.narrow.checked_add(value)
        {
            self.narrow = sum;
            return 0;
        }
        self.add_unlike(value)
    }

    #[cold]
    fn add_unlike(&mut self, value: Decimal) -> isize {
        if let Some(sum) = self.narrow.checked_add(value) {
            self.narrow = sum;
            return 0;
        }
        let full = std::mem::replace(&mut self.narrow, value);
        heap_growth(self, |state| state.add_wide(full.into()))
    }

    fn add_wide(&mut self, value: Wide) {
        self.wide = Some(Box::new(self.wide.as_ref().map(|wide| wide.plus(&value)).unwrap_or(value)));
    }
}

impl State for NumericSum {
    fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize {
        let add = |state: &mut Self, value| {
            state.tally.add(Tally::ONE, false);
            state.add(value)
        };
        let of_wide = |wide| Self { narrow: Decimal::default(), tally: Tally::ONE, wide: Some(wide) };
        add_each_numeric(states, targets, input, arena, add, of_wide)
    }

    fn merge(&mut self, other: Self) {
        self.tally.add(other.tally, false);
        self.add(other.narrow);
        if let Some(wide) = other.wide {
            self.add_wide(*wide);
        }
    }

    fn result(&self, part: usize, _: Type) -> Result<Value, Error> {
        self.tally.result(part, NUMERIC_OVERFLOW, || match &self.wide {
            Some(wide) => wide.plus(&self.narrow.into()).to_value(),
            None => Value::Decimal(self.narrow),
        })
    }

    fn heap(&self) -> usize {
        self.wide.as_deref().map_or(0, Wide::memory)
    }
}

#[derive(Serialize, Deserialize)]
pub struct FloatSum(f64, Tally);

impl Default for FloatSum {
    /// Adding to -0 changes no value, not even -0.
    fn default() -> Self {
        Self(-0.0, Tally::default())
    }
}

impl State for FloatSum {
    update_by_merging!(|value: f64| Self(value, Tally::ONE));

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        let sum = self.0 + other.0;
        self.1.add(other.1, sum.is_infinite() && self.0.is_finite() && other.0.is_finite());
        self.0 = sum;
    }

    fn result(&self, part: usize, _: Type) -> Result<Value, Error> {
        self.1.result(part, FLOAT_OVERFLOW, || Value::Float(self.0))
    }
}

/// PostgreSQL's avg also sums squared deviations, and fails if those overflow. Only huge values can bring that
/// about, so only their deviations are kept here.
#[derive(Default, Serialize, Deserialize)]
pub struct FloatAvg {
    sum: f64,
    squares: f64,
    tally: Tally,
}

impl FloatAvg {
    const HUGE: f64 = 1e100;

    /// Takes in `other`. `deviation` gives the squares that this adds, from the two counts.
    #[inline(always)]
    fn combine(&mut self, other: Self, deviation: impl FnOnce(f64, f64) -> f64) {
        let (sum, mut overflowed) = (self.sum + other.sum, false);
        self.squares += other.squares;
        if self.sum.abs() + other.sum.abs() > Self::HUGE {
            std::hint::cold_path();
            let (own, others) = (self.tally.count(), other.tally.count());
            if own > 0 && others > 0 && self.sum.is_finite() && other.sum.is_finite() {
                self.squares += deviation(own as f64, others as f64);
                overflowed = sum.is_infinite() || self.squares.is_infinite();
            }
        }
        self.sum = sum;
        self.tally.add(other.tally, overflowed);
    }
}

impl State for FloatAvg {
    /// The step of Youngs and Cramer, which overflows where PostgreSQL's does.
    fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize {
        add_each(states, targets, input, arena, |state, value: f64| {
            let sum = state.sum + value;
            // Adding -0 is free.
            let single = Self { sum: value, squares: -0.0, tally: Tally::ONE };
            state.combine(single, |count, _| (value * (count + 1.0) - sum).powi(2) / (count * (count + 1.0)));
            0
        })
    }

    fn merge(&mut self, other: Self) {
        let sums = (self.sum, other.sum);
        self.combine(other, |left, right| left * right * (sums.0 / left - sums.1 / right).powi(2) / (left + right));
    }

    fn result(&self, part: usize, _: Type) -> Result<Value, Error> {
        self.tally.result(part, FLOAT_OVERFLOW, || Value::Float(self.sum / self.tally.count() as f64))
    }
}
