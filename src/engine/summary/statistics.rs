//! What is known of one column in one block.

use serde::{Deserialize, Serialize};

use super::rank::{self, Rank};
use crate::scan::{Kernel, Simd};
use crate::value::{Decimal, Values, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Statistics {
    Unseen,
    /// Some value is bad, or only PostgreSQL can convert it.
    Doubtful,
    /// Every value is good, but finding their range did not seem worth its cost.
    Counted {
        nulls: u64,
    },
    /// `least` is above `greatest` if there are only NULLs.
    Bounded {
        nulls: u64,
        least: Rank,
        greatest: Rank,
    },
}

impl Statistics {
    pub const OF_NO_ROWS: Self = Self::Bounded { nulls: 0, least: Rank::MAX, greatest: Rank::MIN };

    /// For a subject that has no range.
    pub const ALL_GOOD: Self = Self::Bounded { nulls: 0, least: 0, greatest: 0 };

    pub fn counting(vector: Vector) -> Self {
        Self::Counted { nulls: count_nulls(vector) }
    }

    /// The number of NULLs, if every value is known to be good.
    pub fn nulls(self) -> Option<u64> {
        match self {
            Self::Counted { nulls } | Self::Bounded { nulls, .. } => Some(nulls),
            Self::Unseen | Self::Doubtful => None,
        }
    }

    /// Whether another look would tell nothing new.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Doubtful | Self::Bounded { .. })
    }

    /// Those of both sets of rows together.
    pub fn join(self, other: Self) -> Self {
        match (self, other, self.nulls().zip(other.nulls()).map(|(these, those)| these + those)) {
            (Self::Doubtful, ..) | (_, Self::Doubtful, _) => Self::Doubtful,
            (.., None) => Self::Unseen,
            (Self::Bounded { least, greatest, .. }, Self::Bounded { least: low, greatest: high, .. }, Some(nulls)) => {
                Self::Bounded { nulls, least: least.min(low), greatest: greatest.max(high) }
            }
            (.., Some(nulls)) => Self::Counted { nulls },
        }
    }
}

#[inline(always)]
fn count_nulls(vector: Vector) -> u64 {
    vector.nulls.map_or(0, |nulls| nulls.iter().map(|&null| u32::from(null)).sum::<u32>().into())
}

/// Finds the range of a vector that has no undecided value.
pub struct Bounding<'a>(pub Vector<'a>);

impl Kernel for Bounding<'_> {
    type Output = Statistics;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Statistics {
        let (Self(vector), ints) = (self, [i64::MAX, i64::MIN]);
        let nulls = count_nulls(vector);
        let [least, greatest] = match vector.values {
            _ if nulls == vector.len() as u64 => [Rank::MAX, Rank::MIN],
            Values::Int(values) => extremes(values, vector.nulls, ints, |value| value).map(rank::of_int),
            Values::Float(values) => extremes(values, vector.nulls, ints, rank::float_as_int).map(rank::of_int),
            Values::Decimal(values) => decimal_extremes(values, vector),
            Values::Bytes(values) => extremes(values, vector.nulls, [u128::MAX, 0], rank::head_of).map(rank::of_head),
        };
        Statistics::Bounded { nulls, least, greatest }
    }
}

/// The least and the greatest key. A NULL counts as `none`, which changes neither.
#[inline(always)]
fn extremes<T: Copy, K: Copy + Ord>(
    values: &[T],
    nulls: Option<&[bool]>,
    none: [K; 2],
    key: impl Fn(T) -> K,
) -> [K; 2] {
    let [mut least, mut greatest] = none;
    if let Some(nulls) = nulls {
        for (&value, &null) in values.iter().zip(nulls) {
            least = least.min(if null { none[0] } else { key(value) });
            greatest = greatest.max(if null { none[1] } else { key(value) });
        }
    } else {
        for &value in values {
            (least, greatest) = (least.min(key(value)), greatest.max(key(value)));
        }
    }
    [least, greatest]
}

/// Comparing decimals is much cheaper than ranking them.
fn decimal_extremes(values: &[Decimal], vector: Vector) -> [Rank; 2] {
    let present = values.iter().enumerate().filter(|&(at, _)| !vector.is_null(at)).map(|(_, &value)| [value; 2]);
    let widen = |[least, greatest]: [Decimal; 2], [value, _]: [Decimal; 2]| {
        [
            if value.compare(least).is_lt() { value } else { least },
            if value.compare(greatest).is_gt() { value } else { greatest },
        ]
    };
    present.reduce(widen).map_or([Rank::MAX, Rank::MIN], |ends| ends.map(rank::of_decimal))
}
