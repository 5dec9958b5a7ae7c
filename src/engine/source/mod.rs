//! Bytes: mapped files and their guard, streams and globs.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding;
