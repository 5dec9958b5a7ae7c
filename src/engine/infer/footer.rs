//! Tells a footer from last rows that are merely damaged or sparse.

use super::cell::Kind;
use super::outline::Outline;
use super::sample::{Record, Sample};
use crate::options::TableOptions;
use crate::scan::fold_name;

const LONGEST: usize = 20;
const TOTALS: [&str; 7] = ["total", "totals", "grand_total", "sum", "summe", "gesamt", "totaal"];
const OPENINGS: [&str; 8] = ["source", "sources", "note", "notes", "generated", "exported", "copyright", "end"];

/// How many records at the end of a file are no rows, not counting lines of bare delimiters at either end of those.
pub fn count(end: &Sample, outline: &Outline, options: &TableOptions) -> usize {
    let mut records = end.records(options, outline.delimiter, usize::MAX - 1);
    while records.pop_if(|last| last.filled() == 0).is_some() {}
    let is_row = |record: &Record| {
        let has_key = Kind::of(&record.cells[0]).is_value();
        let is_remark = record.filled() == 1
            && (outline.width > 2 || record.follows_gap)
            && Kind::of(&record.cells[0]) == Kind::Words;
        let is_total = is_total(record) && (outline.first_column.is_some() || record.follows_gap);
        record.cells.len() == outline.width && (has_key || !(is_remark || is_total || record.filled() == 0))
    };
    let Some(last_row) = records.iter().rposition(is_row) else { return 0 };
    // Short or sparse records may be rows, so the footer starts at the first that shows itself to be none.
    let after = &records[last_row + 1..];
    let footer = after.iter().position(|record| opens_footer(record, outline)).map_or(&[][..], |at| &after[at..]);
    // With an odd quote, the text may be the inside of a field.
    let is_sound = |record: &Record| {
        !record.is_broken && record.filled() <= outline.width && record.raw.matches('"').count().is_multiple_of(2)
    };
    if outline.width > 1 && footer.len() <= LONGEST && footer.iter().all(is_sound) { footer.len() } else { 0 }
}

fn is_total(record: &Record) -> bool {
    TOTALS.contains(&fold_name(&record.cells[0]).as_str())
}

fn opens_footer(record: &Record, outline: &Outline) -> bool {
    let first = &record.cells[0];
    if Kind::of(first) != Kind::Words && !record.raw.starts_with("--") {
        return false;
    }
    let folded = fold_name(first);
    let opening = folded.split('_').next().unwrap_or_default();
    let is_labelled =
        OPENINGS.contains(&opening) || TOTALS.contains(&opening) || first.starts_with(['#', '(', '*', '©']);
    if record.cells.len() == outline.width {
        let is_sentence = first.split_whitespace().count() > 2;
        return is_total(record)
            || is_labelled && record.follows_gap
            || is_sentence && (record.follows_gap || outline.first_column.is_some());
    }
    let is_prose = record.cells.len() == 1 && first.split_whitespace().count() > 3;
    record.follows_gap || outline.first_column.is_some() || is_labelled || is_prose
}
