//! Fields to typed values and column vectors.

mod datum;
mod decimal;
mod types;
mod vector;

pub use datum::write_datums;
pub use decimal::Decimal;
pub use types::{Type, Value};
pub use vector::{Scalar, Values, Vector};
