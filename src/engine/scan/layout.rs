//! How one file's rows are read, once its top is known.

use super::dialect::Dialect;
use super::records::Rules;
use super::simd::InstructionSet;
use crate::options::{OnError, RaggedRows, TableOptions};

const MOST_FIELDS: usize = 100_000;

/// How to read one file's rows.
#[derive(Clone, Debug)]
pub struct Layout {
    pub rules: Rules,
    /// For each wanted column, its name and its field, unless the file lacks it.
    pub columns: Vec<(String, Option<usize>)>,
    /// Whether the spaces after a delimiter are padding.
    pub spaced: bool,
    /// Whether a header set the number of fields.
    pub has_header: bool,
}

impl Layout {
    pub fn column_at(&self, field: usize) -> Option<&str> {
        self.columns.iter().find(|(_, bound)| *bound == Some(field)).map(|(name, _)| name.as_str())
    }
}

impl Rules {
    /// The table's own rules, for rows of this many fields.
    pub(super) fn for_rows(options: &TableOptions, delimiter: u8, fields: usize, instructions: InstructionSet) -> Self {
        Self {
            dialect: Dialect::new(options, delimiter),
            fields,
            ragged_rows: options.ragged_rows,
            empty_rows: options.empty_rows,
            footer: options.skip_footer,
            max_record_size: options.max_record_size,
            survives_flaws: options.on_error == OnError::Ignore,
            only_counts: false,
            instructions,
        }
    }

    /// Rules under which a record of any width is a row.
    pub fn for_any_width(options: &TableOptions, delimiter: u8, instructions: InstructionSet) -> Self {
        Self {
            dialect: Dialect::new(options, delimiter),
            fields: MOST_FIELDS,
            ragged_rows: RaggedRows::Pad,
            empty_rows: options.empty_rows.away_from_the_end(),
            footer: 0,
            max_record_size: options.max_record_size,
            survives_flaws: true,
            only_counts: false,
            instructions,
        }
    }
}
