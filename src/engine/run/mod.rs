//! Runs a query over a table's files: hands chunks to threads, and their results to the backend in file order.

mod chunk;
mod feed;
mod file;
mod job;
mod lookup;
mod output;
mod relay;
mod sample;
mod scan;
mod schedule;
mod spread;
mod stream;
mod turn;
mod warm;
mod worker;

pub use file::{FileView, file_constant};
pub use job::{Inputs, Job, Observer, Query, Settings, Sharing, Sink, Table};
pub use lookup::{Conditions, Excerpt, LOOKUP_BYTES_PER_ROW, Lookup, SCANS_BEFORE_LOOKUPS};
pub use output::{Piece, Totals};
pub use relay::Relay;
pub use sample::{Extent, Sample};
pub use scan::Scan;
pub use spread::Spread;
