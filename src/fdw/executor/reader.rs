//! One pass over a table's files: the engine's rows and faults, one at a time and in file order.

use std::ops::Range;
use std::rc::Rc;

use csvfdw_engine::error::Error;
use csvfdw_engine::options::OnError;
use csvfdw_engine::run::{Inputs, Job, Piece, Scan};
use csvfdw_engine::scan::BadRecord;
use csvfdw_engine::sink::{Cell, RowBatch, Unsettled};
use pgrx::pg_sys::{self, Datum};

use super::convert::{Conversion, Converters};
use super::progress::Meter;
use crate::pg::session::{self, ReservedDescriptors};
use crate::pg::temp_file::TempFile;
use crate::pg::{self, Result};
use crate::table::ForeignTable;

pub enum Step {
    /// Rows of [`Reader::batch`] that need nothing more.
    Ready(Range<usize>),
    Unsettled(Unsettled),
    /// A record that `on_error` leaves out.
    Rejected(BadRecord),
    End,
}

/// Dropping it stops the scan. Unless the query has failed, [`Reader::close`] must do that.
pub struct Reader {
    pub scan: Scan,
    pub spill: TempFile,
    /// The table's column at each place of a batch.
    pub carried: Vec<usize>,
    /// Those places in the order that puts a row's first fault first.
    pub in_table_order: Vec<usize>,
    pub converters: Converters,
    piece: Option<Piece>,
    /// How many of the piece's rows, unsettled rows and rejected records have been stepped over.
    rows: usize,
    unsettled: usize,
    rejected: usize,
    meter: Meter,
    _descriptors: ReservedDescriptors,
}

impl Reader {
    /// `memory` must outlive the result.
    pub fn new(table: Rc<ForeignTable>, job: Job, memory: pg_sys::MemoryContext) -> Self {
        let descriptors =
            if matches!(job.inputs, Inputs::Program(_)) { 2 } else { job.inputs.count().min(2 * job.settings.threads) };
        let survives_errors = table.options().on_error != OnError::Stop;
        let mut in_table_order: Vec<_> = (0..job.carried.len()).collect();
        in_table_order.sort_unstable_by_key(|&place| job.carried[place]);
        Self {
            in_table_order,
            _descriptors: ReservedDescriptors::new(descriptors),
            meter: Meter::new(table.oid, &job.inputs),
            carried: job.carried.clone(),
            scan: Scan::new(job),
            spill: TempFile::new(memory),
            converters: Converters::new(table, survives_errors, memory),
            piece: None,
            rows: 0,
            unsettled: 0,
            rejected: 0,
        }
    }

    pub fn close(self) {
        self.spill.close();
        self.meter.end();
    }

    /// Each step may free the datums of the one before.
    pub fn step(&mut self) -> Result<Step> {
        loop {
            pg::check_for_interrupts();
            if let Some(piece) = &self.piece {
                let (unsettled, rejected) =
                    (piece.rows.unsettled.get(self.unsettled), piece.rejected.get(self.rejected));
                let stops = [unsettled.map(|row| row.row), rejected.map(|&(before, _)| before)];
                let stop = stops.into_iter().flatten().min().map_or(piece.rows.len(), |row| row as usize);
                if self.rows < stop {
                    return Ok(Step::Ready(std::mem::replace(&mut self.rows, stop)..stop));
                } else if let Some((_, record)) = rejected.filter(|&&(before, _)| before as usize == stop) {
                    self.rejected += 1;
                    return Ok(Step::Rejected(record.clone()));
                } else if let Some(&row) = unsettled {
                    (self.unsettled, self.rows) = (self.unsettled + 1, stop + 1);
                    return Ok(Step::Unsettled(row));
                }
            }
            self.piece.take().into_iter().for_each(|piece| self.scan.recycle(piece.rows));
            (self.rows, self.unsettled, self.rejected) = (0, 0, 0);
            let next = self.scan.next_piece(&mut self.spill, &mut |totals| self.meter.report(totals));
            self.piece = next.map_err(|error| self.disclose(error))?;
            if self.piece.is_none() {
                return Ok(Step::End);
            }
        }
    }

    #[inline(always)]
    fn piece(&self) -> &Piece {
        self.piece.as_ref().expect("a step comes from a piece")
    }

    #[inline(always)]
    pub fn batch(&self) -> &RowBatch {
        &self.piece().rows
    }

    pub fn error_of(&self, record: &BadRecord) -> Error {
        let file = &self.piece().file;
        file.locate(record.error(self.converters.table.options(), Some(&file.layout)))
    }

    /// Adds what the error has of undeclared fields, if the user may see those.
    pub fn disclose(&self, mut error: Error) -> Error {
        if let Some(contents) =
            error.contents.take().filter(|_| session::may_see_whole_file(self.converters.table.owner))
        {
            error.detail = Some(error.detail.take().map_or(contents.clone(), |detail| format!("{detail} {contents}")));
            error.revealing_message.take().into_iter().for_each(|message| error.message = message);
        }
        error
    }

    /// The value at one place of an unsettled row, in the current memory context.
    pub fn value(&mut self, row: Unsettled, place: usize) -> Conversion {
        let (datums, cells) = self.batch().row(row.row as usize);
        match cells[place] {
            Cell::Datum => Ok(Ok(Some(Datum::from(datums[place])))),
            cell => self.convert(row, place, (cell == Cell::Raw).then_some(datums[place])),
        }
    }

    /// NULL in place of that value, which a domain may refuse.
    pub fn null(&mut self, row: Unsettled, place: usize) -> Conversion {
        self.convert(row, place, None)
    }

    fn convert(&mut self, row: Unsettled, place: usize, raw: Option<u64>) -> Conversion {
        let (piece, column) = (self.piece.as_ref().expect("a step comes from a piece"), self.carried[place]);
        let reader = piece.file.readers[column].as_ref().expect("a carried column has a reader");
        if raw.is_none() && reader.datum_type.is_some() {
            return Ok(Ok(None));
        }
        let field = raw.map(|raw| piece.rows.raw(raw));
        self.converters.convert(column, reader.reading.as_ref(), field, |error| piece.file.locate(error).line(row.line))
    }
}
