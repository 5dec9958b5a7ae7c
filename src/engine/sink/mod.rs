//! What a scan feeds: rows, top-N candidates and aggregates.

mod batch;

pub use batch::{Cell, RowBatch, Unsettled};
