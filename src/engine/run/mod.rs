//! Runs a query over a table's files: hands chunks to threads, and their results to the backend in file order.

mod chunk;
mod file;
mod job;
mod lookup;
mod relay;
mod sample;
mod scan;
mod schedule;
mod spread;
mod stream;
mod warm;
mod worker;

pub use file::{FileView, file_constant};
pub use job::{Inputs, Job, Observer, Query, Settings, Sharing, Sink, Table};
pub use lookup::{Conditions, Excerpt, LOOKUP_BYTES_PER_ROW, Lookup};
pub use relay::Relay;
pub use sample::{Extent, Sample};
pub use scan::Scan;
pub use spread::Spread;
pub use worker::{Piece, Totals};
