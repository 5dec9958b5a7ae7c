//! The options of tables and columns, as typed values.

mod array;
mod catalog;
mod conflicts;
mod parse;
mod refusal;
#[cfg(test)]
mod tests;
mod values;

pub use array::array_literal;
pub use catalog::Place;
pub use parse::{no_source, validate};
pub use refusal::invalid_value;

use crate::source::Encoding;

/// Options as PostgreSQL stores them: each name with its value.
pub type Pairs = [(String, String)];

#[derive(Clone, Debug, PartialEq)]
pub struct TableOptions {
    pub filename: Option<String>,
    pub program: Option<String>,
    pub header: HeaderMode,
    /// `None` lets the header reveal it.
    pub delimiter: Option<u8>,
    /// `None` turns quoting off.
    pub quote: Option<u8>,
    /// `None` if a quote is escaped by doubling it.
    pub escape: Option<u8>,
    /// `None` is UTF-8, or what a byte order mark says.
    pub encoding: Option<Encoding>,
    pub skip: u64,
    pub skip_after_header: u64,
    pub skip_footer: usize,
    pub comment: Option<String>,
    pub empty_rows: EmptyRows,
    pub allow_empty: bool,
    pub growing: bool,
    pub ragged_rows: RaggedRows,
    pub missing_columns_are_null: bool,
    pub on_error: OnError,
    pub reject_limit: Option<u64>,
    pub log_verbosity: LogVerbosity,
    pub max_record_size: usize,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self {
            filename: None,
            program: None,
            header: HeaderMode::Find,
            delimiter: None,
            quote: Some(b'"'),
            escape: None,
            encoding: None,
            skip: 0,
            skip_after_header: 0,
            skip_footer: 0,
            comment: None,
            empty_rows: EmptyRows::SkipTrailing,
            allow_empty: false,
            growing: false,
            ragged_rows: RaggedRows::Error,
            missing_columns_are_null: false,
            on_error: OnError::Stop,
            reject_limit: None,
            log_verbosity: LogVerbosity::Default,
            max_record_size: 64 << 20,
        }
    }
}

/// A column's own options, with the table's filled in where it has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnOptions {
    pub column_name: Option<String>,
    pub column_aliases: Vec<String>,
    /// The field's number, from 0.
    pub position: Option<usize>,
    pub meta: Option<Meta>,
    pub null: String,
    pub null_values: Vec<String>,
    pub force_null: bool,
    pub force_not_null: bool,
    pub trim: bool,
    pub spelling: Spelling,
    pub timezone: Option<String>,
}

/// How a file writes numbers and dates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spelling {
    pub decimal_separator: Option<u8>,
    pub thousands_separator: Option<String>,
    pub currency_symbol: Option<String>,
    pub date_order: Option<DateOrder>,
    pub date_format: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderMode {
    /// The first record that names the columns.
    Find,
    First,
    Absent,
    Match,
}

/// What becomes of lines of bare delimiters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptyRows {
    SkipTrailing,
    Keep,
    Skip,
}

impl EmptyRows {
    /// What it comes to in text that is not the file's last.
    pub fn away_from_the_end(self) -> Self {
        if self == Self::Skip { Self::Skip } else { Self::Keep }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RaggedRows {
    Error,
    Pad,
    Fit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    Stop,
    Ignore,
    SetNull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogVerbosity {
    Silent,
    Default,
    Verbose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meta {
    Filename,
    Line,
    Modified,
    Partition,
    /// The whole record. No option asks for this, as it shows undeclared fields.
    Record,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}
