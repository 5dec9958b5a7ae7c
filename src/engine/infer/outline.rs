//! What stands at the top of a file: title lines, a header, and more header lines below that.

use super::cell::{Kind, cells};
use super::delimiter::{self, announced, usual_width};
use super::request::Options;
use super::sample::{Record, Sample};
use crate::options::{HeaderMode, TableOptions};
use crate::scan::HEADER_SEARCH;

/// How many rows a record is compared with.
const COMPARED_ROWS: usize = 40;
const MOST_SUBHEADERS: usize = 3;

pub struct Outline {
    pub delimiter: u8,
    pub title_lines: u64,
    /// `None` if the first record is a row.
    pub header: Option<Vec<String>>,
    /// The header as the file has it.
    pub header_line: Option<String>,
    pub width: usize,
    /// Records of units or of sub-questions, below the header.
    pub subheaders: usize,
    /// How much of the sample is above the first row.
    pub length: usize,
    pub is_spaced: bool,
    pub first_column: Option<Kind>,
    pub has_backslash_nulls: bool,
    /// Whether quotes that are read as data enclose whole fields too often for that to be so.
    pub has_quoted_fields: bool,
    pub is_single_quoted: bool,
}

impl Outline {
    /// `None` if the sample has no record, or only titles.
    pub fn of(sample: &Sample, given: &Options, options: &TableOptions) -> Option<Self> {
        let (delimiter, records) = delimiter::find(sample, options);
        let titles = if given.has("skip") { 0 } else { count_titles(&records, options.header) };
        let (first, below) = records[titles..].split_first()?;
        let has_header = match options.header {
            HeaderMode::Find => is_header(first, below),
            mode => mode != HeaderMode::Absent,
        };
        let subheaders = if has_header && !given.has("skip_after_header") { count_subheaders(below) } else { 0 };
        let rows = if has_header { &below[subheaders..] } else { &records[titles..] };
        let all_cells = || records[titles..].iter().flat_map(|record| &record.cells);
        Some(Self {
            delimiter,
            title_lines: if titles > 0 { first.lines_before } else { 0 },
            header: has_header.then(|| first.cells.clone()),
            header_line: has_header.then(|| first.raw.clone()),
            width: first.cells.len(),
            subheaders,
            length: records[titles + subheaders].end,
            is_spaced: rows.iter().all(|row| row.is_spaced),
            first_column: Kind::of_column(rows, 0),
            has_backslash_nulls: first.cells.len() > 1 && all_cells().any(|cell| cell == "\\N"),
            has_quoted_fields: 3 * all_cells().filter(|cell| is_enclosed(cell, '"')).count() > rows.len(),
            is_single_quoted: first.cells.iter().all(|cell| is_enclosed(cell, '\''))
                && !records.iter().any(|record| record.raw.contains('"')),
        })
    }
}

fn is_enclosed(cell: &str, quote: char) -> bool {
    cell.trim().strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)).is_some_and(|rest| !rest.contains(quote))
}

/// How many records stand above the table. One that may be a header or a row is never among them, so that a header
/// of the wrong width is an error.
fn count_titles(records: &[Record], mode: HeaderMode) -> usize {
    let announcements = usize::from(records.first().is_some_and(|first| announced(first.raw.as_bytes()).is_some()));
    let Some(width) = usual_width(&records[announcements..]) else {
        let is_remark = |record: &&Record| record.raw.starts_with("# ");
        return announcements + records[announcements..].iter().take_while(is_remark).count();
    };
    let is_sparse = |record: &Record| 2 * record.filled() <= width;
    let is_bare = |record: &Record| record.filled() == 0 || record.cells.len() == 1 || record.is_comment();
    let mut start = announcements;
    for (nth, record) in records.iter().enumerate().take(HEADER_SEARCH).skip(announcements) {
        let (above, below) = (&records[start..nth], &records[nth + 1..]);
        if record.cells.len() != width || record.filled() == 0 {
            continue;
        }
        let heads = mode != HeaderMode::Absent && is_header(record, below);
        let is_remark = |record: &Record| record.is_comment() && (is_sparse(record) || record.raw.starts_with("# "));
        let next_full = below.iter().position(|next| !is_sparse(next) && !is_remark(next));
        let is_above_header = next_full.is_some_and(|at| {
            let (next, rest) = (&below[at], &below[at + 1..]);
            let is_title = record.filled() == 1 && !record.cells[0].is_empty() && width > 2 || next.follows_gap;
            // A survey's header is sparse too, but the sub-questions below it leave its first column empty.
            let opens_with_name = !next.cells[0].is_empty() || record.filled() == 1 || record.is_comment();
            opens_with_name && (names_values(next, rest) || is_title && is_header(next, rest))
        });
        if is_above_header && (is_sparse(record) || record.is_comment()) {
            continue;
        }
        let may_be_titles = match heads {
            true => record.follows_gap || above.iter().all(|title| is_sparse(title) || is_bare(title)),
            false => {
                above.iter().all(is_bare) && (width > 2 || record.follows_gap || above.iter().all(Record::is_comment))
            }
        };
        if may_be_titles {
            start = nth;
        }
        break;
    }
    // Whatever follows, plain remarks are no header.
    start + records[start..].iter().take_while(|record| record.is_comment() && record.cells.len() == 1).count()
}

/// Whether a column of values has a name in `record`, or a date above its numbers.
fn names_values(record: &Record, rows: &[Record]) -> bool {
    named_value_columns(record, rows) > 0
}

fn named_value_columns(record: &Record, rows: &[Record]) -> usize {
    let rows = &rows[..rows.len().min(COMPARED_ROWS)];
    let is_name = |&(column, cell): &(usize, &String)| match Kind::of(cell) {
        Kind::Words => Kind::of_column(rows, column).is_some() && !recurs(record, rows, column),
        Kind::Datum => Kind::of_column(rows, column) == Some(Kind::Number),
        Kind::Number | Kind::Missing => false,
    };
    record.cells.iter().enumerate().filter(is_name).count()
}

/// A copy of the whole record does not count, as joined files repeat their header.
fn recurs(record: &Record, rows: &[Record], column: usize) -> bool {
    let cell = record.cells.get(column).filter(|cell| !cell.trim().is_empty());
    let is_copy = |row: &Record| row.cells == record.cells || row.raw.strip_prefix('\u{feff}') == Some(&record.raw);
    cell.is_some() && rows.iter().any(|row| row.cells.get(column) == cell && !is_copy(row))
}

fn is_header(record: &Record, rows: &[Record]) -> bool {
    let rows = &rows[..rows.len().min(COMPARED_ROWS)];
    let values: Vec<_> = record.cells.iter().filter(|cell| Kind::of(cell).is_value()).collect();
    let named = named_value_columns(record, rows);
    if values.is_empty() {
        return named > 0
            || 2 * (0..record.cells.len()).filter(|&at| recurs(record, rows, at)).count() < record.filled();
    }
    let numbers: Vec<f64> = values.iter().map_while(|cell| cell.trim().parse().ok()).collect();
    let is_ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    let is_series = numbers.len() == values.len() && numbers.len() > 1 && is_ordered;
    let is_year = |cell: &str| cell.trim().parse().is_ok_and(|year: i64| (1700..2200).contains(&year));
    let names_years = values.iter().all(|cell| is_year(cell)) && !cells(rows, record.cells.len() - 1).all(is_year);
    let numbers_fields =
        record.cells[0].is_empty() && numbers.first() == Some(&0.0) && numbers.len() + 1 == record.cells.len();
    // One odd value among others that fit their columns is no reason to lose a row.
    let fits =
        |(column, cell): (usize, &String)| Kind::of_column(rows, column) == Some(Kind::of(cell)) && !is_year(cell);
    let is_odd_row = named == 1 && !(is_series && numbers.len() > 2) && record.cells.iter().enumerate().any(fits);
    named > 0 && !is_odd_row || is_series && (names_years || numbers_fields)
}

/// Such records underline the header, or hold no value, and where the rows have values they have words or leave the key empty.
fn count_subheaders(below: &[Record]) -> usize {
    const LEAST_ROWS: usize = 3;
    let is_rule = |cell: &String| !cell.is_empty() && cell.trim().bytes().all(|byte| byte == b'-');
    if below.first().is_some_and(|first| first.raw.contains("--") && first.cells.iter().all(is_rule)) {
        return 1;
    }
    let is_wordy = |record: &&Record| !record.cells.iter().any(|cell| Kind::of(cell).is_value());
    let count = below.iter().take(MOST_SUBHEADERS + 1).take_while(is_wordy).count();
    let (subheaders, rows) = below.split_at(count);
    if count > MOST_SUBHEADERS || rows.len() < LEAST_ROWS {
        return 0;
    }
    let is_subheader = |record: &Record| {
        let (lacks_key, keyed_by_value) = (record.cells[0].trim().is_empty(), Kind::of_column(rows, 0).is_some());
        let alone_lacks_key = lacks_key && keyed_by_value && cells(rows, 0).all(|key| !key.trim().is_empty());
        // Survey tools write "Response" below each plain question.
        let is_of_survey = || record.filled() > 1 && record.cells.iter().any(|cell| cell.ends_with("Response"));
        let has_only_units = || {
            let is_unit = |(column, cell): (usize, &String)| {
                cell.trim().is_empty() || Kind::of_column(rows, column) == Some(Kind::Number)
            };
            names_values(record, rows) && record.cells.iter().enumerate().all(is_unit)
        };
        record.cells.len() == rows[0].cells.len()
            && ((lacks_key || keyed_by_value) && named_value_columns(record, rows) > 1
                || alone_lacks_key && (is_of_survey() || has_only_units()))
    };
    if subheaders.iter().all(is_subheader) { count } else { 0 }
}
