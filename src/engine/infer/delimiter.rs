//! Finds the delimiter: the byte that splits the most records alike.

use std::collections::BTreeMap;

use super::cell::Kind;
use super::sample::{Record, Sample, TOP_RECORDS};
use crate::options::TableOptions;
use crate::scan::find_line_end;

/// In a tie the first wins, as the later ones are more common within values.
const USUAL: [u8; 4] = *b"\t;|,";
/// These count only if they split every record alike, and a space only between numbers.
const RARE: [u8; 5] = *b"\x01\x1f^~ ";

/// The delimiter, and the records that it gives.
pub fn find(sample: &Sample, options: &TableOptions) -> (u8, Vec<Record>) {
    let split = |delimiter| (delimiter, sample.records(options, delimiter, TOP_RECORDS));
    let text = sample.text.text();
    if let Some(delimiter) = options.delimiter.or(announced(&text[..find_line_end(&text).unwrap_or(0)])) {
        return split(delimiter);
    }
    let is_possible =
        |delimiter: &u8| text.contains(delimiter) && ![options.quote, options.escape].contains(&Some(*delimiter));
    let usual = USUAL.into_iter().filter(is_possible).map(split);
    let scored = usual.filter_map(|trial| Some((score(&trial.1)?, trial)));
    let best = scored.rev().max_by_key(|(score, _)| *score).map(|(_, trial)| trial);
    let splits_all = |(delimiter, records): &(u8, Vec<Record>)| {
        let holds_numbers =
            |row: &Record| row.cells.len() > 2 && row.cells.iter().all(|cell| Kind::of(cell) == Kind::Number);
        records.len() > 1
            && (*delimiter != b' ' || holds_numbers(&records[1]))
            && records.iter().all(|record| record.cells.len() == records[0].cells.len().max(2))
    };
    best.or_else(|| RARE.into_iter().filter(is_possible).map(split).find(splits_all)).unwrap_or_else(|| split(b','))
}

/// The delimiter that a first line such as `sep=;` tells spreadsheets of.
pub fn announced(line: &[u8]) -> Option<u8> {
    match line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some(*delimiter),
        _ => None,
    }
}

/// The most common number of fields, other than one.
pub fn usual_width(records: &[Record]) -> Option<usize> {
    // A short table may stand below a long block of narrower records.
    let last_block = &records[records.iter().rposition(|record| record.follows_gap).unwrap_or(0)..];
    let widest = records.iter().map(|record| record.cells.len()).max()?;
    if widest > 1 && last_block.len() > 1 && last_block.iter().all(|record| record.cells.len() == widest) {
        return Some(widest);
    }
    let mut counts = BTreeMap::new();
    for record in records.iter().filter(|record| record.cells.len() > 1) {
        *counts.entry(record.cells.len()).or_insert(0) += if record.is_comment() { 1 } else { TOP_RECORDS };
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(width, _)| width)
}

/// `None` if the delimiter is only part of some values in a file of one column.
fn score(records: &[Record]) -> Option<usize> {
    let width = usual_width(records)?;
    let fits = |record: &&Record| record.cells.len() == width;
    let first = records.iter().position(|record| fits(&record))?;
    let (fitting, from_first) = (records.iter().filter(fits).count(), records.len() - first);
    let opening = records.iter().position(|record| !record.is_comment()).unwrap_or(0);
    if records[opening].cells.len() == 1 {
        let is_set_apart = records[opening + 1..].iter().take(first.saturating_sub(opening)).any(|r| r.follows_gap);
        let opens_with_name = !records[opening].raw.contains([' ', ':']);
        let is_doubtful = fitting < from_first || width == 2 && opens_with_name || first > fitting;
        let is_mostly_whole = 2 * fitting <= from_first || fitting == 1;
        if !is_set_apart && (is_mostly_whole || is_doubtful && (opens_with_name || width == 2)) {
            return None;
        }
    }
    // A wrong delimiter cuts quoted fields in two, or runs them together.
    let is_clean = |record: &&Record| {
        let is_cut = |cell: &String| cell.matches('"').count() % 2 == 1 || cell.contains("\",") || cell.contains(",\"");
        !record.is_broken && !record.cells.iter().any(is_cut)
    };
    let splits_opening = usize::from(records[opening].cells.len() > 1);
    Some(
        2 * fitting
            + records.iter().filter(fits).filter(is_clean).count()
            + splits_opening
            + 2 * usize::from(fitting == from_first),
    )
}
