//! The SQL functions.

mod import;
mod infer;
mod rejects;
mod statement;

pub use import::import_schema;
