//! What one scan learns of a large file's blocks, so that later scans can pass over most of them.
//!
//! A [`Question`] is what a query asks of every block. Put to one file, it gives a [`Course`]: a [`Route`] through
//! the blocks that must be read, if the file has a summary, and a [`Recorder`], if there is something to learn.

mod condition;
mod course;
mod format;
mod key;
mod question;
mod rank;
mod recorder;
mod statistics;
mod store;

pub use course::{Course, Passed, Route, Stop};
pub use format::Block;
pub use key::Reading;
pub use question::{Asking, Question};
pub use recorder::{Recorder, Survey};
pub use store::Store;
