//! A run of rows whose columns are converted only when, and only where, they are asked for.

use std::io::Write;
use std::ops::Range;

use bumpalo::Bump;

use super::Vector;
use super::column::{ColumnReader, Origin};
use super::fields::Unwrapping;
use crate::scan::{Dialect, Forms, Index, LineCounter};
use crate::text::{PADDING, Text};

/// Few enough that a batch's vectors stay in cache.
pub const BATCH_ROWS: usize = 1024;

static ALL_ROWS: [u32; BATCH_ROWS] = {
    let mut rows = [0; BATCH_ROWS];
    let mut row = 0;
    while row < BATCH_ROWS {
        rows[row] = row as u32;
        row += 1;
    }
    rows
};

/// Row numbers within a batch, ascending.
pub type Selection<'a> = &'a [u32];

/// An indexed window of one file.
pub struct Window<'a> {
    pub text: Text<'a>,
    pub index: &'a Index,
    pub dialect: &'a Dialect,
    /// By the table's column number; `None` for columns that the query does not use.
    pub readers: &'a [Option<ColumnReader>],
    pub first_line: u64,
    lines: std::cell::RefCell<LineCounter<'a>>,
}

impl<'a> Window<'a> {
    pub fn new(
        text: Text<'a>,
        index: &'a Index,
        dialect: &'a Dialect,
        readers: &'a [Option<ColumnReader>],
        first_line: u64,
    ) -> Self {
        Self { text, index, dialect, readers, first_line, lines: LineCounter::new(text.bytes(), first_line).into() }
    }

    pub fn line_at(&self, offset: usize) -> u64 {
        self.lines.borrow_mut().line_at(offset)
    }

    pub fn line_of_row(&self, row: usize) -> u64 {
        if self.index.row_per_line {
            self.first_line + row as u64
        } else {
            self.line_at(self.index.rows[row].start as usize)
        }
    }
}

/// The values of some rows of a column, as far as the engine could tell them.
#[derive(Clone, Copy)]
pub struct Converted<'a> {
    pub vector: Vector<'a>,
    /// Positions in the vector that only PostgreSQL can convert.
    pub undecided: &'a [u32],
    selection: Selection<'a>,
}

pub struct Batch<'w, 'a> {
    pub window: &'a Window<'w>,
    pub arena: &'a Bump,
    /// Its rows' numbers in the window.
    pub rows: Range<usize>,
    converted: &'a mut [Option<Converted<'a>>],
    /// For each row, whether PostgreSQL must settle it. Empty while there is none.
    undecided: &'a mut [bool],
}

impl<'w: 'a, 'a> Batch<'w, 'a> {
    pub fn new(window: &'a Window<'w>, rows: Range<usize>, arena: &'a Bump) -> Self {
        Self {
            window,
            arena,
            rows,
            converted: arena.alloc_slice_fill_copy(window.readers.len(), None),
            undecided: &mut [],
        }
    }

    pub fn all_rows(&self) -> Selection<'static> {
        &ALL_ROWS[..self.rows.len()]
    }

    pub fn reader(&self, column: usize) -> &'w ColumnReader {
        self.window.readers[column].as_ref().expect("a used column has a reader")
    }

    pub fn line_of(&self, row: u32) -> u64 {
        self.window.line_of_row(self.rows.start + row as usize)
    }

    /// A column's values. A row that needs PostgreSQL is NULL here, and undecided from now on.
    pub fn values(&mut self, column: usize, selection: Selection<'a>) -> Vector<'a> {
        let converted = self.convert(column, selection);
        self.leave_undecided(selection, converted.undecided);
        converted.vector
    }

    /// A text column's values with any quotes in them still escaped, which saves copying them.
    pub fn escaped_values(&mut self, column: usize, selection: Selection<'a>) -> Vector<'a> {
        let converted = self.convert_texts(column, selection, false);
        self.leave_undecided(selection, converted.undecided);
        converted.vector
    }

    /// The column must have a `datum_type`.
    pub fn convert(&mut self, column: usize, selection: Selection<'a>) -> Converted<'a> {
        match self.converted[column] {
            Some(known) if std::ptr::eq(known.selection, selection) => known,
            Some(known) if known.selection.len() == self.rows.len() && known.undecided.is_empty() => {
                let is_all = selection.len() == self.rows.len();
                Converted {
                    vector: if is_all { known.vector } else { known.vector.gather(selection, self.arena) },
                    selection,
                    ..known
                }
            }
            _ => *self.converted[column].insert(self.convert_texts(column, selection, true)),
        }
    }

    /// A column's values in every row, if they have been converted already.
    pub fn converted_in_full(&self, column: usize) -> Option<Converted<'a>> {
        self.converted[column].filter(|known| known.selection.len() == self.rows.len())
    }

    fn convert_texts(&self, column: usize, selection: Selection<'a>, unescape: bool) -> Converted<'a> {
        let (texts, nulls) = self.read_texts(column, selection, unescape);
        let mut undecided = Vec::new();
        let vector = self.reader(column).convert(texts, nulls, self.arena, &mut undecided);
        Converted { vector, undecided: self.arena.alloc_slice_copy(&undecided), selection }
    }

    /// A column's text in the selected rows, and which of them are NULL.
    pub fn texts(&self, column: usize, selection: &[u32]) -> (&'a [Text<'a>], Option<&'a [bool]>) {
        self.read_texts(column, selection, true)
    }

    fn read_texts(&self, column: usize, selection: &[u32], unescape: bool) -> (&'a [Text<'a>], Option<&'a [bool]>) {
        let (reader, arena, count) = (self.reader(column), self.arena, selection.len());
        let Window { text, index, .. } = *self.window;
        let rows = &index.rows[self.rows.clone()];
        let selected = selection.iter().map(|&row| rows[row as usize]);
        match &reader.origin {
            Origin::Field(field) => self.read_field(reader, *field, selection, unescape),
            Origin::Constant(Some(constant)) => (arena.alloc_slice_fill_copy(count, constant.text()), None),
            Origin::Constant(None) => {
                (arena.alloc_slice_fill_default(count), Some(arena.alloc_slice_fill_copy(count, true)))
            }
            Origin::Record => (arena.alloc_slice_fill_iter(selected.map(|row| text.slice(index.bytes(row)))), None),
            Origin::Line => {
                const MOST_DIGITS: usize = 20;
                let digits = |&row: &u32| {
                    Text::written_into(arena, MOST_DIGITS, |mut room| {
                        write!(room, "{}", self.line_of(row)).map_or(0, |()| MOST_DIGITS + PADDING - room.len())
                    })
                };
                (arena.alloc_slice_fill_iter(selection.iter().map(digits)), None)
            }
        }
    }

    fn read_field(
        &self,
        reader: &ColumnReader,
        field: usize,
        selection: &[u32],
        unescape: bool,
    ) -> (&'a [Text<'a>], Option<&'a [bool]>) {
        let (&Window { text, index, dialect, .. }, arena) = (self.window, self.arena);
        let forms = Forms { escaped_quotes: unescape && index.forms.escaped_quotes, ..index.forms };
        let rows = &index.rows[self.rows.clone()];
        let spans = index.spans(rows, selection, field, arena);
        let (fields, mut nulls) =
            reader.instructions.run(Unwrapping { text, spans, rules: &reader.field_rules, forms, dialect, arena });
        if index.short_rows {
            let nulls = nulls.get_or_insert_with(|| arena.alloc_slice_fill_copy(fields.len(), false));
            nulls
                .iter_mut()
                .zip(selection)
                .for_each(|(null, &row)| *null |= rows[row as usize].fields as usize <= field);
        }
        (fields, nulls.map(|nulls| &*nulls))
    }

    /// Leaves the rows at these positions of `selection` to PostgreSQL.
    pub fn leave_undecided(&mut self, selection: &[u32], positions: &[u32]) {
        if !positions.is_empty() && self.undecided.is_empty() {
            self.undecided = self.arena.alloc_slice_fill_copy(self.rows.len(), false);
        }
        positions.iter().for_each(|&at| self.undecided[selection[at as usize] as usize] = true);
    }

    pub fn leave_all_undecided(&mut self, selection: &[u32]) {
        self.leave_undecided(selection, &ALL_ROWS[..selection.len()]);
    }

    pub fn any_undecided(&self) -> bool {
        !self.undecided.is_empty()
    }

    pub fn is_undecided(&self, row: u32) -> bool {
        self.undecided.get(row as usize) == Some(&true)
    }

    pub fn undecided_rows(&self) -> Selection<'a> {
        self.keep(&ALL_ROWS[..self.undecided.len()], self.undecided.iter().copied())
    }

    /// The rows of `selection`, and all undecided ones.
    pub fn with_undecided(&self, selection: Selection<'a>) -> Selection<'a> {
        if !self.any_undecided() {
            return selection;
        }
        let (all, mut selected) = (self.all_rows(), selection.iter().peekable());
        self.keep(all, all.iter().map(|row| selected.next_if_eq(&row).is_some() | self.is_undecided(*row)))
    }

    pub fn decided(&self, selection: Selection<'a>) -> Selection<'a> {
        if self.any_undecided() {
            self.keep(selection, selection.iter().map(|&row| !self.is_undecided(row)))
        } else {
            selection
        }
    }

    /// The positions, from 0, at which `wanted` is true.
    #[inline(always)]
    pub fn positions(&self, wanted: impl ExactSizeIterator<Item = bool>) -> Selection<'a> {
        self.keep(&ALL_ROWS[..wanted.len()], wanted)
    }

    /// The rows of `selection` for which `wanted` is true.
    #[inline(always)]
    pub fn keep(&self, selection: Selection<'a>, wanted: impl Iterator<Item = bool>) -> Selection<'a> {
        keep(selection, wanted, self.arena)
    }
}

#[inline(always)]
pub fn keep<'a>(selection: Selection<'a>, wanted: impl Iterator<Item = bool>, arena: &'a Bump) -> Selection<'a> {
    let (kept, mut count) = (arena.alloc_slice_fill_copy(selection.len(), 0), 0);
    for (&row, wanted) in selection.iter().zip(wanted) {
        kept[count] = row;
        count += usize::from(wanted);
    }
    // The same slice, so that columns converted for it are found again.
    if count == selection.len() { selection } else { &kept[..count] }
}
