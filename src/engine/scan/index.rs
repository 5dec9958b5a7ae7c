//! The records that a window of text holds.

use std::ops::Range;

use super::dialect::{after_line_end, count_lines, find_line_end};
use super::masks::Forms;
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// Its first byte.
    pub start: u32,
    /// Where the end of its first field is among the separators.
    pub first: u32,
    pub fields: u32,
}

/// A record that is no row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flawed {
    pub flaw: Flaw,
    /// Without its line end. After a broken quote, only its first line.
    pub bytes: Range<usize>,
    /// How many rows precede it in the window.
    pub rows_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    FieldCount {
        found: usize,
    },
    /// Invalid UTF-8 or a NUL, at this offset in the record.
    Encoding {
        field: usize,
        offset: usize,
    },
    Quote {
        field: usize,
        fault: QuoteFault,
    },
    TooLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuoteFault {
    TextAfterClosing,
    NeverClosed,
    /// Still open after `max_record_size` bytes.
    OpenTooLong,
}

/// Offsets are from the start of the window.
#[derive(Default)]
pub struct Index {
    /// Where each field ends. Entries past the last row's are scratch.
    pub(super) separators: Vec<u32>,
    pub rows: Vec<Row>,
    /// Rows that were only counted. If there are any, there is no other record.
    pub(super) skimmed_rows: usize,
    pub flawed: Vec<Flawed>,
    /// Where the first record that was not dealt with starts.
    pub consumed: usize,
    /// Line ends before `consumed`.
    pub lines: u64,
    /// How long the text from `consumed` must be before another look can tell more.
    pub retry_length: usize,
    /// Nothing after the last flawed record can be trusted or is wanted.
    pub halted: bool,
    /// The flawed records from this one on are the last in the file.
    pub final_flaws: usize,
    pub forms: Forms,
    pub quoted_line_breaks: bool,
    /// How many fields a row should have, and whether any has fewer.
    pub(super) row_width: usize,
    pub short_rows: bool,
    /// Whether each line up to the last row is one row.
    pub row_per_line: bool,
}

impl Index {
    pub fn row_count(&self) -> usize {
        self.rows.len() + self.skimmed_rows
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.separators[..]) + self.rows.capacity() * size_of::<Row>()
    }

    /// The field as it stands in the file, with any quotes. `field` must be below `row.fields`.
    #[inline(always)]
    pub fn field<'a>(&self, window: Text<'a>, row: Row, field: usize) -> Text<'a> {
        let at = row.first as usize + field;
        let start = if field == 0 { row.start } else { self.separators[at - 1] + 1 };
        window.slice(start as usize..self.separators[at] as usize)
    }

    /// Gives a field after the first of the nth of `rows`, if they have one width and nothing between them.
    #[inline(always)]
    pub fn column<'a>(&self, window: Text<'a>, rows: &[Row], field: usize) -> Option<impl Fn(u32) -> Text<'a> + Copy> {
        let (first, last, width) = (rows.first()?.first as usize, rows.last()?, self.row_width);
        let ends = &self.separators[first..(last.first + last.fields) as usize];
        // No row is narrower, so the total tells.
        let is_regular = !self.short_rows && ends.len() == rows.len() * width && (1..width).contains(&field);
        let bounds = if is_regular { &ends[field - 1..] } else { return None };
        Some(move |nth: u32| {
            let at = nth as usize * width;
            let (end, before) = (bounds[at + 1], bounds[at]);
            window.slice(before as usize + 1..end as usize)
        })
    }

    /// Without its line end.
    pub fn bytes(&self, row: Row) -> Range<usize> {
        row.start as usize..self.separators[(row.first + row.fields - 1) as usize] as usize
    }

    /// Drops the record that starts at `offset`, and all after it.
    pub fn truncate(&mut self, offset: usize) {
        self.rows.truncate(self.rows.partition_point(|row| (row.start as usize) < offset));
        self.flawed.truncate(self.flawed.partition_point(|flawed| flawed.bytes.start < offset));
    }

    /// Rows and flawed records, in file order.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        let (mut rows, mut flawed) = (self.rows.iter().enumerate().peekable(), self.flawed.iter().peekable());
        std::iter::from_fn(move || {
            let next_row = rows.peek().map_or(usize::MAX, |&(number, _)| number);
            match flawed.next_if(|flawed| flawed.rows_before <= next_row) {
                Some(flawed) => Some(Record { bytes: flawed.bytes.clone(), content: Err(flawed.flaw) }),
                None => rows.next().map(|(_, &row)| Record { bytes: self.bytes(row), content: Ok(row) }),
            }
        })
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub bytes: Range<usize>,
    pub content: Result<Row, Flaw>,
}

impl Record {
    /// Where the line after it starts.
    pub fn next_start(&self, window: &[u8]) -> usize {
        after_line_end(window, self.bytes.end)
    }

    pub fn spans_lines(&self, window: &[u8]) -> bool {
        find_line_end(&window[self.bytes.clone()]).is_some()
    }
}

/// Line numbers within a window, cheap when asked for in ascending order.
pub struct LineCounter<'a> {
    window: &'a [u8],
    offset: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    pub fn new(window: &'a [u8], first_line: u64) -> Self {
        Self { window, offset: 0, line: first_line }
    }

    /// `offset` is the start of a line.
    pub fn line_at(&mut self, offset: usize) -> u64 {
        if offset < self.offset {
            self.line = self.line.saturating_sub(count_lines(&self.window[offset..self.offset]));
        } else {
            self.line += count_lines(&self.window[self.offset..offset]);
        }
        self.offset = offset;
        self.line
    }
}
