//! The values that PostgreSQL computes for a scan, as the engine takes them.

use csvfdw_engine::expr::Argument;
use csvfdw_engine::value::Value;
use serde::{Deserialize, Serialize};

/// How the engine uses one of the plan's `fdw_exprs`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Value,
    Pattern,
    List,
    /// Of `char` values, whose trailing spaces do not count.
    PaddedList,
}

impl Role {
    /// Takes an expression's `value`, or its `values` if it is a list.
    pub fn argument(self, value: impl FnOnce() -> Value, values: impl FnOnce() -> Option<Vec<Value>>) -> Argument {
        let unpad = |mut value: Value| {
            if let (Self::PaddedList, Value::Bytes(bytes)) = (self, &mut value) {
                bytes.truncate(bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1));
            }
            value
        };
        match self {
            Self::Value => Argument::value(value()),
            Self::Pattern => Argument::pattern(value()),
            Self::List | Self::PaddedList => values()
                .map_or(Argument::Value(Value::Null), |list| Argument::list(list.into_iter().map(unpad).collect())),
        }
    }
}
