//! The types that the engine converts itself, and single owned values of them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Decimal, Scalar};

/// A PostgreSQL type with its modifier. Dates and times count from 2000-01-01, as PostgreSQL's do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    /// With its precision and scale, if declared.
    Numeric(Option<(u16, i16)>),
    /// `text` or `varchar`, with its greatest length in characters.
    Text(Option<u32>),
    /// `char`, with the length that it is padded to.
    Char(Option<u32>),
    Date,
    /// This and the timestamps carry the digits kept of a second, 6 unless declared.
    Time(u8),
    Timestamp(u8),
    TimestampTz(u8),
    Uuid,
}

impl Type {
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int2 | Self::Int4 | Self::Int8)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || matches!(self, Self::Float4 | Self::Float8 | Self::Numeric(_))
    }

    pub fn has_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp(_) | Self::TimestampTz(_))
    }

    /// The values of an integer type.
    pub fn integer_range(self) -> RangeInclusive<i64> {
        match self {
            Self::Int2 => i16::MIN.into()..=i16::MAX.into(),
            Self::Int4 => i32::MIN.into()..=i32::MAX.into(),
            _ => i64::MIN..=i64::MAX,
        }
    }
}

/// One value, in the form that a vector of its type holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// Integers, booleans, days and microseconds.
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    /// A numeric that no [`Decimal`] holds, as PostgreSQL prints it: NaN, an infinity, or many digits.
    Wide(String),
    /// Text in the database's encoding, or a uuid's 16 bytes.
    Bytes(Vec<u8>),
}

impl Value {
    pub fn non_null(&self) -> Option<&Self> {
        (*self != Self::Null).then_some(self)
    }

    /// The order of two values that a vector of one kind could hold.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => left.order(*right),
            (Self::Float(left), Self::Float(right)) => left.order(*right),
            (Self::Decimal(left), Self::Decimal(right)) => left.order(*right),
            (Self::Bytes(left), Self::Bytes(right)) => left.cmp(right),
            _ => std::cmp::Ordering::Equal,
        }
    }
}
