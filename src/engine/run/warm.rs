//! Scanning by a summary. It tells where each block starts, so nothing is guessed and no chunk waits for another.

use super::file::{FileView, PlainLane};
use super::job::Job;
use super::output::Totals;
use super::turn::Confirmed;
use crate::error::{Error, INTERNAL};
use crate::scan::{Ending, Index, Rules};
use crate::source::Stamp;
use crate::summary::{Course, Passed, Reading, Route, Stop};

/// A block's rows may take this much as datums.
const BLOCK_OUTPUT: usize = 32 << 20;

/// `first_byte` is where the rows start, unless the file is a stream.
pub fn course(job: &Job, view: &FileView, stamp: Option<Stamp>, first_byte: Option<u64>) -> Course {
    let Some((question, stamp)) = job.question.as_ref().zip(stamp) else { return Course::default() };
    question.course(&Reading {
        stamp,
        options: &job.table.options,
        columns: &job.table.columns,
        layout: &view.layout,
        readers: &view.readers,
        first_line: view.first_line,
        first_byte,
        chunk_size: view.chunk_size,
        most_rows: (BLOCK_OUTPUT / (size_of::<u64>() * job.carried.len()).max(1)) as u64,
    })
}

/// For a file of which no block is read.
pub fn whole_file(route: &Route, stamp: Option<Stamp>) -> Totals {
    let passed = Passed { bytes: stamp.map_or(0, |stamp| stamp.size), ..route.rest };
    Totals { skipped_files: 1, passed, ..Totals::default() }
}

/// What the chunk at this stop accounts for, besides the rows that it reads.
pub fn account(totals: &mut Totals, route: &Route, chunk: u64) {
    let stop = &route.stops[chunk as usize];
    (totals.bytes, totals.passed) = (stop.block.bytes, stop.passed);
    if chunk as usize + 1 == route.stops.len() {
        totals.passed += route.rest;
    }
}

pub fn index_stop<'a>(
    job: &Job,
    lane: &'a PlainLane,
    stop: &Stop,
    index: &mut Index,
    buffer: &'a mut Vec<u8>,
) -> Result<Confirmed<'a>, Error> {
    let (start, rules) = (lane.rows.start + stop.offset, &lane.view.layout.rules);
    let text = lane.file.read(start..start + stop.block.bytes, buffer)?;
    // The footer and the empty rows around it are in no block.
    let empty_rows = rules.empty_rows.away_from_the_end();
    let has_grown = stop.is_last_of_file && lane.file.verify()?;
    let ending = if has_grown { Ending::Unfinished } else { Ending::Final };
    index.build(text, &Rules { footer: 0, empty_rows, ..rules.clone() }, ending, usize::MAX);
    if !stop.is_last_of_file {
        index.final_flaws = usize::MAX;
    }
    let is_as_recorded = (index.row_count() as u64 == stop.block.rows || has_grown)
        && (index.flawed.is_empty() || stop.block.has_flaws)
        && !index.halted;
    if !is_as_recorded {
        job.question.iter().for_each(|question| question.forget(lane.file.stamp()));
        return Err(Error::new(INTERNAL, "the file has changed, though its size and times have not")
            .hint("Its summary has been dropped. Run the query again.")
            .file(&lane.view.name));
    }
    Ok(Confirmed { text, first_line: lane.view.first_line + stop.lines_before, error: None })
}
