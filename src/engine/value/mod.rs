//! Fields to typed values and column vectors.

mod decimal;
mod types;
mod vector;

pub use decimal::Decimal;
pub use types::{Type, Value};
pub use vector::{Scalar, Values, Vector};
