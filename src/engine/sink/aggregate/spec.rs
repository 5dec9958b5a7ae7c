//! What to compute, and the states and result columns that it takes.

use serde::{Deserialize, Serialize};

use super::key;
use crate::value::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    CountRows,
    Count,
    CountDistinct,
    Sum,
    Avg,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub function: Function,
    /// Ignored for `CountRows` and `Count`.
    pub input: Type,
}

/// With no keys there is exactly one result row, even for no input. With no calls it is `SELECT DISTINCT`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spec {
    pub keys: Vec<Type>,
    pub calls: Vec<Call>,
}

impl Call {
    /// The result columns. An exact average has two, the sum and the count, for PostgreSQL to divide.
    pub fn output(self) -> Vec<Type> {
        match (self.function, self.input) {
            (Function::CountRows | Function::Count | Function::CountDistinct, _) => vec![Type::Int8],
            (Function::Min | Function::Max, input) => vec![input],
            (Function::Sum | Function::Avg, Type::Float4 | Type::Float8) => vec![Type::Float8],
            (Function::Sum, Type::Int2 | Type::Int4) => vec![Type::Int8],
            (Function::Sum, _) => vec![Type::Numeric(None)],
            (Function::Avg, _) => vec![Type::Numeric(None), Type::Int8],
        }
    }
}

impl Spec {
    /// The result column of the nth of the keys and calls, unless it has two.
    pub fn column_of(&self, nth: usize) -> Option<usize> {
        let widths = self.keys.iter().map(|_| 1).chain(self.calls.iter().map(|call| call.output().len()));
        (widths.clone().nth(nth)? == 1).then(|| widths.take(nth).sum())
    }

    /// The result columns: the keys, then those of each call.
    pub fn output(&self) -> Vec<Type> {
        self.keys.iter().copied().chain(self.calls.iter().flat_map(|call| call.output())).collect()
    }
}

/// The tables of a query: one of pairs for each `count(DISTINCT)`, then the main one.
pub struct Layout {
    pub keys: Vec<Type>,
    /// The calls asked for, then a minimum for each key that cannot be read back, to show a value that occurred.
    pub calls: Vec<Call>,
    /// The first result column of each of `calls`. That of a key's minimum is the key's own.
    pub columns: Vec<usize>,
    /// Of all result columns.
    pub types: Vec<Type>,
    /// The call that each table of pairs serves.
    pub distinct: Vec<usize>,
}

impl Layout {
    pub fn new(spec: Spec) -> Self {
        let (types, Spec { keys, mut calls }) = (spec.output(), spec);
        let (mut columns, mut width) = (Vec::new(), keys.len());
        for call in &calls {
            columns.push(width);
            width += call.output().len();
        }
        for (column, &input) in keys.iter().enumerate().filter(|&(_, &ty)| key::is_lossy(ty)) {
            calls.push(Call { function: Function::Min, input });
            columns.push(column);
        }
        let distinct = (0..calls.len()).filter(|&call| calls[call].function == Function::CountDistinct).collect();
        Self { keys, calls, columns, types, distinct }
    }

    /// The number of the main table, which is the last.
    pub fn main(&self) -> usize {
        self.distinct.len()
    }

    pub fn calls_of(&self, table: usize) -> &[Call] {
        if table == self.main() { &self.calls } else { &[] }
    }
}
