//! The scanner behind csvfdw. It never calls PostgreSQL, so any of it may run on a worker thread.

mod cache;
pub mod error;
pub mod expr;
pub mod infer;
#[cfg(feature = "fault_injection")]
pub mod injection;
pub mod options;
pub mod pool;
pub mod run;
pub mod scan;
pub mod sink;
pub mod source;
pub mod summary;
pub mod text;
pub mod value;
