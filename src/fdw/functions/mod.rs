//! The SQL functions.

mod rejects;
