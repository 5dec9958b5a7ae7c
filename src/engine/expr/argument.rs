//! The constants of one scan, each prepared for its use.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::Like;
use crate::text::Text;
use crate::value::{Decimal, Scalar, Value};

pub enum Argument {
    /// Also a list or a pattern that is NULL.
    Value(Value),
    List(List),
    Pattern {
        like: Box<Like>,
        source: Vec<u8>,
    },
    /// Beyond the engine, so that any row that needs it is undecided.
    Unknown,
}

impl Argument {
    pub fn value(value: Value) -> Self {
        if matches!(value, Value::Wide(_)) { Self::Unknown } else { Self::Value(value) }
    }

    pub fn pattern(value: Value) -> Self {
        let Value::Bytes(source) = value else { return Self::value(value) };
        Like::new(&source).map_or(Self::Unknown, |like| Self::Pattern { like: Box::new(like), source })
    }

    pub fn list(values: Vec<Value>) -> Self {
        let mut list = List { members: HashTable::with_capacity(values.len()), has_null: false };
        for value in values {
            match value {
                Value::Wide(_) => return Self::Unknown,
                Value::Null => list.has_null = true,
                _ => drop(
                    list.members.entry(hash(&value), |member| *member == value, hash).or_insert_with(|| value.clone()),
                ),
            }
        }
        Self::List(list)
    }
}

/// The right-hand side of `IN`.
pub struct List {
    members: HashTable<Value>,
    pub has_null: bool,
}

impl List {
    /// All but the NULLs.
    pub fn members(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.members.iter()
    }

    #[inline]
    pub fn contains(&self, value: impl Member) -> bool {
        self.members.find(value.hash(), |member| value.is(member)).is_some()
    }
}

/// Equal values hash alike, however they are written.
pub trait Member: Copy {
    fn hash(self) -> u64;
    fn is(self, value: &Value) -> bool;
}

fn hash(value: &Value) -> u64 {
    match value {
        Value::Int(value) => value.hash(),
        Value::Float(value) => value.hash(),
        Value::Decimal(value) => value.hash(),
        Value::Bytes(bytes) => FixedState::default().hash_one(bytes.as_slice()),
        Value::Null | Value::Wide(_) => 0,
    }
}

macro_rules! members {
    ($($ty:ty, $kind:ident, |$value:ident| $key:expr, |$own:ident, $other:ident| $equal:expr;)*) => {$(
        impl Member for $ty {
            #[inline]
            fn hash(self) -> u64 {
                let $value = self;
                FixedState::default().hash_one($key)
            }

            #[inline]
            fn is(self, value: &Value) -> bool {
                let $own = self;
                matches!(value, Value::$kind($other) if $equal)
            }
        }
    )*};
}

members! {
    i64, Int, |value| value, |own, other| own == *other;
    f64, Float, |value| if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }, |own, other| own.equals(*other);
    Decimal, Decimal, |value| value.normalized().units(), |own, other| own.equals(*other);
    Text<'_>, Bytes, |value| value.bytes(), |own, other| own.bytes() == other;
}
