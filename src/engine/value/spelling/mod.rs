//! The options that say how a file writes numbers and dates.

mod date_format;
mod number;

pub use date_format::{DateFormat, check_date_format};
pub use number::{NumberFault, NumberStyle};
