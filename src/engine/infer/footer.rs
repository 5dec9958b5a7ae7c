//! Tells a footer from last rows that are merely damaged or sparse.

use super::cell::Kind;
use super::outline::Outline;
use super::sample::{Record, Sample};
use crate::options::TableOptions;
use crate::scan::fold_name;
use crate::value::TOTALS;

const LONGEST: usize = 20;
const OPENINGS: [&str; 8] = ["source", "sources", "note", "notes", "generated", "exported", "copyright", "end"];

pub struct Footer {
    /// How many records at the end of a file are no rows, not counting lines of bare delimiters at either end of those.
    pub records: usize,
    /// The last row looks like a total, but nothing proves that it is one.
    pub may_follow_total: bool,
}

impl Footer {
    pub fn of(end: &Sample, outline: &Outline, options: &TableOptions) -> Self {
        let mut all = end.records(options, outline.delimiter, usize::MAX - 1);
        while all.pop_if(|last| last.filled() == 0).is_some() {}
        let records = count(&all, outline);
        let may_follow_total = all[..all.len() - records].split_last().is_some_and(|(last, above)| {
            let lacks_key = |record: &Record| record.cells[0].trim().is_empty();
            let has = |kind| last.cells.iter().any(|cell| Kind::of(cell) == kind);
            let is_unlabelled =
                lacks_key(last) && !has(Kind::Words) && !has(Kind::Datum) && !above.iter().any(lacks_key);
            has(Kind::Number) && (is_unlabelled || is_called_total(last) && !above.iter().all(is_called_total))
        });
        Self { records, may_follow_total }
    }
}

fn count(records: &[Record], outline: &Outline) -> usize {
    let is_total = |nth: usize| is_total(&records[nth], &records[..nth], outline);
    let is_row = |&nth: &usize| {
        let record = &records[nth];
        let first = Kind::of(&record.cells[0]);
        let is_remark = first == Kind::Words && record.filled() == 1 && (outline.width > 2 || record.follows_gap);
        record.cells.len() == outline.width
            && (first.is_value() || !(is_remark || record.filled() == 0 || is_total(nth)))
    };
    let Some(last_row) = (0..records.len()).rfind(is_row) else { return 0 };
    // Short or sparse records may be rows, so the footer starts at the first that shows itself to be none.
    let start = (last_row + 1..records.len()).find(|&nth| is_total(nth) || opens_footer(&records[nth], outline));
    let footer = &records[start.unwrap_or(records.len())..];
    // With an odd quote, the text may be the inside of a field.
    let is_sound = |record: &Record| {
        !record.is_broken && record.filled() <= outline.width && record.raw.matches('"').count().is_multiple_of(2)
    };
    if outline.width > 1 && footer.len() <= LONGEST && footer.iter().all(is_sound) { footer.len() } else { 0 }
}

fn label(record: &Record) -> String {
    record.cells.iter().find(|cell| !cell.trim().is_empty()).map(|cell| fold_name(cell)).unwrap_or_default()
}

fn is_called_total(record: &Record) -> bool {
    let label = label(record);
    TOTALS.iter().any(|total| label.strip_prefix(total).is_some_and(|rest| rest.is_empty() || rest.starts_with('_')))
}

/// A firm or a product may be called Total, so the name alone is no proof.
fn is_total(record: &Record, above: &[Record], outline: &Outline) -> bool {
    let (label, is_in_key) = (label(record), !record.cells[0].trim().is_empty());
    is_called_total(record)
        && (is_in_key && outline.first_column.is_some()
            || record.follows_gap && TOTALS.contains(&label.as_str())
            || label == "grand_total"
            || record.cells.len() == outline.width && adds_up(record, above))
}

/// Whether each of the record's numbers is the sum of several above it.
fn adds_up(record: &Record, above: &[Record]) -> bool {
    let is_sum = |column: usize, point: char| {
        let number = |cell: &str| {
            let plain = cell.replace(|c: char| !(c.is_ascii_digit() || c == '-' || c == point), "");
            plain.replace(point, ".").parse::<f64>().ok().filter(|_| Kind::of(cell) == Kind::Number)
        };
        let rows = above.iter().filter(|row| !is_called_total(row));
        let terms: Vec<_> = rows.filter_map(|row| number(row.cells.get(column)?)).filter(|&term| term != 0.0).collect();
        let is_near = |total: f64| (total - terms.iter().sum::<f64>()).abs() <= total.abs() * 1e-9;
        terms.len() > 1 && number(&record.cells[column]).is_some_and(is_near)
    };
    let mut numbers = (0..record.cells.len()).filter(|&at| Kind::of(&record.cells[at]) == Kind::Number).peekable();
    numbers.peek().is_some() && numbers.all(|column| is_sum(column, '.') || is_sum(column, ','))
}

fn opens_footer(record: &Record, outline: &Outline) -> bool {
    let first = &record.cells[0];
    if Kind::of(first) != Kind::Words && !record.raw.starts_with("--") {
        return false;
    }
    let folded = fold_name(first);
    let opening = folded.split('_').next().unwrap_or_default();
    let is_labelled =
        OPENINGS.contains(&opening) || TOTALS.contains(&opening) || first.starts_with(['#', '(', '*', '©', '\x1a']);
    if record.cells.len() == outline.width {
        let is_sentence = first.split_whitespace().count() > 2;
        return is_labelled && record.follows_gap
            || is_sentence && (record.follows_gap || outline.first_column.is_some());
    }
    let is_prose = record.cells.len() == 1 && first.split_whitespace().count() > 3;
    record.follows_gap || outline.first_column.is_some() || is_labelled || is_prose
}
