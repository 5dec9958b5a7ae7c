//! Numerics of any size, for the few values and sums that no [`Decimal`] holds.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, Sign};
use serde::{Deserialize, Serialize};

use super::{Decimal, Value};

/// Any value of PostgreSQL's `numeric`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Wide {
    NegativeInfinity,
    /// `units / 10^scale`.
    Finite {
        units: BigInt,
        scale: u32,
    },
    Infinity,
    NaN,
}

impl Wide {
    /// Reads a numeric as PostgreSQL prints it.
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "-Infinity" => Self::NegativeInfinity,
            "Infinity" => Self::Infinity,
            "NaN" => Self::NaN,
            _ => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                Self::Finite { units: [whole, fraction].concat().parse().ok()?, scale: fraction.len().try_into().ok()? }
            }
        })
    }

    /// The sum, at the larger scale.
    pub fn plus(&self, other: &Self) -> Self {
        match (self.aligned(other), self, other) {
            (Some((left, right, scale)), ..) => Self::Finite { units: left + right, scale },
            (_, Self::Finite { .. }, special) | (_, special, Self::Finite { .. }) => special.clone(),
            _ if self.rank() == other.rank() => self.clone(),
            _ => Self::NaN,
        }
    }

    /// PostgreSQL's order, in which NaN equals itself and is above all else.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.aligned(other).map_or_else(|| self.rank().cmp(&other.rank()), |(left, right, _)| left.cmp(&right))
    }

    pub fn to_value(&self) -> Value {
        Value::from_numeric_text(&self.to_string())
    }

    /// The bytes that it takes in a `Box`.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + if let Self::Finite { units, .. } = self { units.bits() as usize / 8 + 32 } else { 0 }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::NegativeInfinity => 0,
            Self::Finite { .. } => 1,
            Self::Infinity => 2,
            Self::NaN => 3,
        }
    }

    /// The units of two finite values at the larger scale, and that scale.
    fn aligned(&self, other: &Self) -> Option<(BigInt, BigInt, u32)> {
        let (Self::Finite { units: left, scale: left_scale }, Self::Finite { units: right, scale: right_scale }) =
            (self, other)
        else {
            return None;
        };
        let (scale, ten) = (*left_scale.max(right_scale), BigInt::from(10));
        Some((left * ten.pow(scale - left_scale), right * ten.pow(scale - right_scale), scale))
    }
}

impl From<Decimal> for Wide {
    fn from(decimal: Decimal) -> Self {
        Self::Finite { units: decimal.units().into(), scale: decimal.scale().into() }
    }
}

impl fmt::Display for Wide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NegativeInfinity => f.write_str("-Infinity"),
            Self::Infinity => f.write_str("Infinity"),
            Self::NaN => f.write_str("NaN"),
            Self::Finite { units, scale } => {
                let (digits, scale) = (units.magnitude().to_string(), *scale as usize);
                let digits = "0".repeat((scale + 1).saturating_sub(digits.len())) + &digits;
                let (whole, fraction) = digits.split_at(digits.len() - scale);
                let sign = if units.sign() == Sign::Minus { "-" } else { "" };
                write!(f, "{sign}{whole}{}{fraction}", if scale == 0 { "" } else { "." })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(text: &str) -> Wide {
        Wide::parse(text).unwrap()
    }

    #[test]
    fn adds_as_postgresql_does() {
        for (left, right, sum) in [
            ("1.50", "-1.5", "0.00"),
            ("-0.001", "0", "-0.001"),
            ("99999999999999999999999999999999999999999", "1", "100000000000000000000000000000000000000000"),
            ("Infinity", "-5", "Infinity"),
            ("-Infinity", "-Infinity", "-Infinity"),
            ("Infinity", "-Infinity", "NaN"),
            ("NaN", "Infinity", "NaN"),
            ("NaN", "1", "NaN"),
        ] {
            assert_eq!(wide(left).plus(&wide(right)).to_string(), sum);
            assert_eq!(wide(right).plus(&wide(left)).to_string(), sum);
        }
    }

    #[test]
    fn orders_as_postgresql_does() {
        let ascending = ["-Infinity", "-2", "-1.99", "0.000", "0.01", "10", "Infinity", "NaN"].map(wide);
        for (i, left) in ascending.iter().enumerate() {
            for (j, right) in ascending.iter().enumerate() {
                assert_eq!(left.compare(right), i.cmp(&j));
            }
        }
        assert!(wide("1.0").compare(&wide("1.00")).is_eq());
    }
}
