//! Safe wrappers of PostgreSQL's API, and every difference between its versions.
//!
//! All of it is for the backend's thread, inside a callback. Wrappers of pointers trust PostgreSQL to keep what
//! they point at for as long as the planning or the query that they came from.

mod boundary;
pub mod catalog;
pub mod ddl;
pub mod eval;
pub mod explaining;
pub mod input;
pub mod node;
pub mod planning;
pub mod progress;
pub mod session;
pub mod shared;
pub mod slot;
pub mod statistics;
pub mod temp_file;
pub mod text;
pub mod types;
pub mod version;
pub mod zone;

pub(crate) use boundary::sql_function;
pub use boundary::{Failure, Result, catch, check_for_interrupts, guard, notice, owned_by_context};
