//! What a scan feeds: rows, top-N candidates and aggregates.

pub mod aggregate;
mod batch;

pub use batch::{Cell, RowBatch, Unsettled};
