//! What a scan feeds: rows, top-N candidates and aggregates.

pub mod aggregate;
mod batch;
mod rows;
mod top;

pub use batch::{Cell, RowBatch, Unsettled};
pub use rows::write_rows;
pub use top::{LARGEST_TOP_N, Leaders, SortKey, TopN};
