//! Rows made ready for the backend.

use bumpalo::Bump;

use crate::value::{Type, Vector, write_datums};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Cell {
    Datum,
    Null,
    /// Text that the backend must give to the type's input function.
    Raw,
}

/// What the backend has left to do for a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsettled {
    pub row: u32,
    /// The row's line in its file.
    pub line: u64,
    /// Whether it has yet to pass the pushed filter.
    pub undecided: bool,
}

/// Datums, row by row. Those passed by reference live as long as the batch, until it is reset.
#[derive(Default)]
pub struct RowBatch {
    width: usize,
    rows: usize,
    datums: Vec<u64>,
    cells: Vec<Cell>,
    arena: Bump,
    raw: Vec<u8>,
    /// In row order. A scan lists every row that has a raw cell.
    pub unsettled: Vec<Unsettled>,
}

impl RowBatch {
    /// Makes it `rows` rows of NULLs, keeping its memory.
    pub fn reset(&mut self, rows: usize, width: usize) {
        (self.rows, self.width) = (rows, width);
        self.datums.resize(rows * width, 0);
        self.cells.clear();
        self.cells.resize(rows * width, Cell::Null);
        self.arena.reset();
        self.raw.clear();
        self.unsettled.clear();
    }

    /// `vector` has a value for every row.
    pub fn set_column(&mut self, column: usize, ty: Type, vector: &Vector) {
        if self.rows == 0 {
            return;
        }
        write_datums(ty, vector.values, &self.arena, self.datums[column..].iter_mut().step_by(self.width));
        let cells = self.cells[column..].iter_mut().step_by(self.width);
        match vector.nulls {
            Some(nulls) => {
                cells.zip(nulls).for_each(|(cell, &null)| *cell = if null { Cell::Null } else { Cell::Datum })
            }
            None => cells.for_each(|cell| *cell = Cell::Datum),
        }
    }

    pub fn set_raw(&mut self, row: usize, column: usize, text: &[u8]) {
        let at = row * self.width + column;
        self.datums[at] = (self.raw.len() as u64) << 32 | text.len() as u64;
        self.cells[at] = Cell::Raw;
        self.raw.extend_from_slice(text);
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> (&[u64], &[Cell]) {
        let range = row * self.width..(row + 1) * self.width;
        (&self.datums[range.clone()], &self.cells[range])
    }

    /// The text behind the datum of a [`Cell::Raw`].
    pub fn raw(&self, datum: u64) -> &[u8] {
        &self.raw[(datum >> 32) as usize..][..datum as u32 as usize]
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.datums.capacity() * 9 + self.arena.allocated_bytes() + self.raw.capacity()
    }
}
