//! Fields to typed values and column vectors.

mod batch;
mod builder;
pub mod calendar;
mod column;
mod datum;
mod decimal;
mod fields;
pub(crate) mod float;
mod hint;
mod parse;
mod reading;
mod spelling;
#[cfg(test)]
pub(crate) mod tests;
mod types;
mod vector;
mod wide;
mod zone;

pub use batch::{BATCH_ROWS, Batch, Converted, Selection, Window, keep};
pub use builder::Builder;
pub use column::{Column, ColumnReader, Origin};
pub use datum::write_datums;
pub use decimal::{Decimal, POWERS_OF_TEN};
pub use hint::{TOTALS, hint};
pub use reading::{Reading, Surroundings};
pub use spelling::check_date_format;
pub use types::{Type, Value};
pub use vector::{Scalar, Values, Vector};
pub use wide::Wide;
pub use zone::Zone;
