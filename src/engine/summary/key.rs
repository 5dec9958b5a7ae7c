//! What a summary depends on, besides the version of its file.

use std::fmt::Debug;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde::{Deserialize, Serialize};

use super::question::Subject;
use crate::options::TableOptions;
use crate::scan::{Layout, Rules};
use crate::source::Stamp;
use crate::value::{Column, ColumnReader};

/// One file, as one scan reads it.
pub struct Reading<'a> {
    pub stamp: Stamp,
    pub options: &'a TableOptions,
    pub columns: &'a [Column],
    pub layout: &'a Layout,
    pub readers: &'a [Option<ColumnReader>],
    pub first_line: u64,
    /// Where the rows start. `None` if the file can only be read from start to end, as one block.
    pub first_byte: Option<u64>,
    pub chunk_size: usize,
    /// The most rows that the scan can afford to take at a time.
    pub most_rows: u64,
}

/// Tells apart the ways of cutting one file into rows and fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WayKey {
    pub options: u64,
    layout: u64,
}

/// Going by `Debug`, a field that is added to any of the options is never forgotten here.
fn digest(described: impl Debug, more: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((format!("{described:?}"), more))
}

/// A glob and a table of one of its files share summaries.
pub(super) fn of_options(options: &TableOptions) -> u64 {
    digest(TableOptions { filename: None, ..options.clone() }, ())
}

impl Reading<'_> {
    pub(super) fn key(&self) -> WayKey {
        // The other rules come from the options alone.
        let Layout { rules: Rules { dialect, fields, .. }, spaced, .. } = self.layout;
        let layout = digest(dialect, (fields, spaced, self.first_line, self.first_byte));
        WayKey { options: of_options(self.options), layout }
    }

    pub(super) fn key_of(&self, subject: &Subject, ascii_only: bool) -> u64 {
        let of_column = |&number: &usize| {
            let Column { name: _, base_type, is_domain, builder: _, options, zone } = &self.columns[number];
            let origin = self.readers[number].as_ref().map(|reader| &reader.origin);
            digest((base_type, is_domain, options, origin, ascii_only), zone)
        };
        match subject {
            Subject::Column(number) => of_column(number),
            Subject::Checked(numbers) => digest("checked", numbers.iter().map(of_column).collect::<Vec<_>>()),
        }
    }
}
