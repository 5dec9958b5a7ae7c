//! What the threads hand to the backend.

use std::sync::Arc;

use super::file::FileView;
use crate::error::Error;
use crate::scan::BadRecord;
use crate::sink::RowBatch;
use crate::sink::aggregate::Overflow;
use crate::summary::Passed;

/// Some of a file's rows, for the backend.
pub struct Piece {
    pub file: Arc<FileView>,
    pub rows: RowBatch,
    /// Records that `on_error` leaves out, each with the number of rows before it.
    pub rejected: Vec<(u32, BadRecord)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub files: u64,
    pub bytes: u64,
    pub rows: u64,
    pub undecided_rows: u64,
    pub skipped_files: u64,
    /// What summaries spared the scan.
    pub passed: Passed,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.files += more.files;
        self.bytes += more.bytes;
        self.rows += more.rows;
        self.undecided_rows += more.undecided_rows;
        self.skipped_files += more.skipped_files;
        self.passed += more.passed;
    }
}

/// What one task leaves for the backend.
#[derive(Default)]
pub struct Output {
    pub pieces: Vec<Piece>,
    pub overflow: Vec<Overflow>,
    pub totals: Totals,
    /// Raised after the pieces.
    pub error: Option<Error>,
}

impl Output {
    pub fn failed(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn memory(&self) -> usize {
        let rejected = |piece: &Piece| {
            piece.rejected.iter().map(|(_, bad)| size_of::<BadRecord>() + bad.text.len()).sum::<usize>()
        };
        let pieces: usize = self.pieces.iter().map(|piece| piece.rows.memory() + rejected(piece)).sum();
        size_of::<Self>() + pieces + self.overflow.iter().map(Overflow::memory).sum::<usize>()
    }
}
