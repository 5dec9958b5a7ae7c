//! What a single cell looks like, which tells a header or a footer from the rows.

use super::candidates::CURRENCIES;
use super::profile::marker_number;
use super::sample::Record;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Empty, or a NULL marker.
    Missing,
    Number,
    /// Any other value that is no name: a date, a time, a boolean, a uuid or an address.
    Datum,
    Words,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        let cell = cell.trim();
        if cell.is_empty() || marker_number(cell.as_bytes()).is_some() {
            return Self::Missing;
        }
        let bare =
            CURRENCIES.iter().fold(cell, |cell, symbol| cell.trim_start_matches(symbol).trim_end_matches(symbol));
        let unsigned = bare.trim_matches(['+', '-', '−', ' ', '%']);
        let digits = cell.bytes().filter(u8::is_ascii_digit).count();
        let letters = cell.chars().filter(|c| c.is_alphabetic()).count();
        let is_grouped = || unsigned.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || ".,'".contains(c));
        let is_dated =
            digits >= 3 && letters <= 5 && digits > letters && cell.starts_with(|c: char| c.is_ascii_digit());
        let is_uuid = cell.len() == 36 && cell.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let is_address = cell.contains("://") || cell.contains('@') && cell.contains('.');
        if digits > 0 && (is_grouped() || unsigned.parse::<f64>().is_ok()) {
            Self::Number
        } else if is_dated || is_uuid || is_address && !cell.contains(' ') || is_true_or_false(cell.as_bytes()) {
            Self::Datum
        } else {
            Self::Words
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Datum)
    }

    /// The kind of value that nearly all of a column's cells hold, if there is one.
    pub fn of_column(rows: &[Record], column: usize) -> Option<Self> {
        let kinds: Vec<_> = cells(rows, column).map(Self::of).filter(|&kind| kind != Self::Missing).collect();
        let prevails = |kind: &Self| 4 * kinds.iter().filter(|&other| other == kind).count() > 3 * kinds.len();
        [Self::Number, Self::Datum].into_iter().find(prevails)
    }
}

pub fn cells(rows: &[Record], column: usize) -> impl Iterator<Item = &str> {
    rows.iter().filter_map(move |row| row.cells.get(column)).map(String::as_str)
}

pub fn is_true_or_false(text: &[u8]) -> bool {
    text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false")
}
