//! The records that a window of text holds.

use std::ops::Range;

use bumpalo::Bump;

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

/// A field's place: between two separators, as they stand in the index.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span {
    before: u32,
    end: u32,
}

impl Span {
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.before.wrapping_add(1) as usize..self.end as usize
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        self.end.wrapping_sub(self.before).wrapping_sub(1)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Without this many of its first and of its last bytes.
    #[inline(always)]
    pub fn narrowed(self, first: u32, last: u32) -> Self {
        Self { before: self.before.wrapping_add(first), end: self.end.wrapping_sub(last) }
    }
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

    /// The field as it stands in the file, with any quotes. It is empty if the row is too short to have it.
    pub fn field<'a>(&self, window: Text<'a>, row: Row, field: usize) -> Text<'a> {
        window.slice(self.span(row, field).range())
    }

    #[inline(always)]
    fn span(&self, row: Row, field: usize) -> Span {
        let at = row.first as usize + field;
        match field {
            0 => Span { before: row.start.wrapping_sub(1), end: self.separators[at] },
            _ if field < row.fields as usize => Span { before: self.separators[at - 1], end: self.separators[at] },
            _ => Span { before: u32::MAX, end: 0 },
        }
    }

    /// One field of the selected ones of `rows`.
    pub fn spans<'a>(&self, rows: &[Row], selection: &[u32], field: usize, arena: &'a Bump) -> &'a mut [Span] {
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return &mut [] };
        let (ends, width) =
            (&self.separators[first.first as usize..(last.first + last.fields) as usize], self.row_width);
        if self.short_rows || !(1..width).contains(&field) {
            return arena.alloc_slice_fill_iter(selection.iter().map(|&row| self.span(rows[row as usize], field)));
        }
        let span = |ends: &[u32]| Span { end: ends[field], before: ends[field - 1] };
        // No row is narrower, so the total tells whether all have one width and nothing between them.
        if ends.len() != rows.len() * width {
            let span_of = |row: &Row| span(&self.separators[row.first as usize..]);
            return match selection.len() == rows.len() {
                true => arena.alloc_slice_fill_iter(rows.iter().map(span_of)),
                false => arena.alloc_slice_fill_iter(selection.iter().map(|&row| span_of(&rows[row as usize]))),
            };
        }
        if selection.len() == rows.len() {
            return arena.alloc_slice_fill_iter(ends.chunks_exact(width).map(span));
        }
        arena.alloc_slice_fill_iter(selection.iter().map(|&row| span(&ends[row as usize * width..])))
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
