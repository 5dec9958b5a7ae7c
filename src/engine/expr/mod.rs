//! Filters and expressions over vectors.

mod function;
mod like;

pub use function::{Field, Function, Operator, Unit};
pub use like::Like;
