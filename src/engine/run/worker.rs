//! One thread's work on one chunk: index it, filter its rows and feed the sink.

use std::sync::{Arc, Mutex};

use bumpalo::Bump;

use super::chunk::{Confirmed, Scratch, index_block, index_chunk};
use super::file::{FileView, PlainLane, blaming_changes};
use super::job::{Job, Sink};
use super::lookup::Excerpt;
use super::stream::Block;
use super::warm;
use crate::error::Error;
use crate::expr::Evaluator;
use crate::options::EmptyRows;
use crate::pool::lock;
use crate::scan::{BadRecord, Ending, Index, Rules};
use crate::sink::aggregate::{Overflow, Partial};
use crate::sink::{RowBatch, write_rows};
use crate::summary::{Passed, Survey};
use crate::value::{BATCH_ROWS, Batch, Selection, Window};

/// Scratch space that an unusual record made larger than this is given back.
pub const LARGEST_KEPT: usize = 4 << 20;

/// Some of a file's rows, for the backend.
pub struct Piece {
    pub file: Arc<FileView>,
    pub rows: RowBatch,
    /// Records that `on_error` leaves out, each with the number of rows before it.
    pub rejected: Vec<(u32, BadRecord)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub files: u64,
    pub bytes: u64,
    pub rows: u64,
    pub undecided_rows: u64,
    pub skipped_files: u64,
    /// What summaries spared the scan.
    pub passed: Passed,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.files += more.files;
        self.bytes += more.bytes;
        self.rows += more.rows;
        self.undecided_rows += more.undecided_rows;
        self.skipped_files += more.skipped_files;
        self.passed += more.passed;
    }
}

/// What one task leaves for the backend.
#[derive(Default)]
pub struct Output {
    pub pieces: Vec<Piece>,
    pub overflow: Vec<Overflow>,
    pub totals: Totals,
    /// Raised after the pieces.
    pub error: Option<Error>,
}

impl Output {
    pub fn failed(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn memory(&self) -> usize {
        let rejected = |piece: &Piece| {
            piece.rejected.iter().map(|(_, bad)| size_of::<BadRecord>() + bad.text.len()).sum::<usize>()
        };
        let pieces: usize = self.pieces.iter().map(|piece| piece.rows.memory() + rejected(piece)).sum();
        size_of::<Self>() + pieces + self.overflow.iter().map(Overflow::memory).sum::<usize>()
    }
}

/// Memory that has been used once and can be again, which saves faulting its pages in.
#[derive(Default)]
pub struct Spares {
    pub batches: Mutex<Vec<RowBatch>>,
    pub blocks: Mutex<Vec<Vec<u8>>>,
}

/// What a task needs besides its own data.
pub struct Context<'a> {
    pub job: &'a Job,
    pub spares: &'a Spares,
    /// Whether the scan is over. On the backend's thread it may unwind instead.
    pub stopped: &'a dyn Fn() -> bool,
}

#[derive(Default)]
pub struct Worker {
    index: Index,
    pub buffers: [Vec<u8>; 2],
    for_others: Scratch,
    feed: Feed,
}

/// The sink's side of a worker.
#[derive(Default)]
struct Feed {
    arena: Bump,
    partial: Option<Partial>,
}

impl Worker {
    pub fn new(partial: Option<Partial>) -> Self {
        Self { feed: Feed { partial, ..Feed::default() }, ..Self::default() }
    }

    pub fn take_partial(&mut self) -> Option<Partial> {
        self.feed.partial.take()
    }

    pub fn scan_chunk(&mut self, context: &Context, lane: &PlainLane, chunk: u64) -> Output {
        let (job, route) = (context.job, lane.course.route.as_ref());
        let stop = route.map(|route| &route.stops[chunk as usize]);
        let mut survey = lane.course.recorder.as_ref().map(|recorder| recorder.survey(chunk));
        let scan = || {
            let confirmed = match stop {
                Some(stop) => warm::index_stop(job, lane, stop, &mut self.index, &mut self.buffers[0]).map(Some),
                None => index_chunk(
                    job,
                    lane,
                    chunk,
                    &mut self.index,
                    &mut self.buffers,
                    &mut self.for_others,
                    context.stopped,
                ),
            };
            self.feed.take_window(context, &lane.view, &self.index, chunk, confirmed, survey.as_mut())
        };
        let mut output = blaming_changes(&lane.file, scan).unwrap_or_else(Output::failed);
        let bytes = if chunk == 0 { 0 } else { lane.nominal_start(chunk) }..lane.nominal_start(chunk + 1);
        output.totals.bytes = bytes.end - bytes.start;
        output.totals.files = u64::from(chunk == 0);
        lane.file.release(stop.map(|stop| lane.rows.start + stop.offset).map_or(bytes, |start| start..start));
        if let Some(route) = route {
            warm::account(&mut output.totals, route, chunk);
            self.feed.count(job, output.totals.passed.counted_rows as usize);
        }
        self.shrink();
        // Whatever was made of bytes that the file no longer has, faults included, is void.
        let has_grown = match lane.file.verify() {
            Ok(has_grown) => has_grown,
            Err(error) => return Output::failed(error),
        };
        submit(survey.filter(|_| !has_grown), context, &output, lane.is_last(chunk));
        output
    }

    /// For a file that need not be read.
    pub fn pass_file(&mut self, job: &Job, totals: Totals) -> Output {
        self.feed.count(job, totals.passed.counted_rows as usize);
        Output { totals, ..Output::default() }
    }

    pub fn scan_block(&mut self, context: &Context, block: Block) -> Output {
        let confirmed = index_block(context.job, &block, &mut self.index, &mut self.buffers[1], context.stopped);
        let mut survey = block.lane.recorder.as_ref().map(|recorder| recorder.survey(block.number));
        let mut output =
            self.feed.take_window(context, &block.lane.view, &self.index, block.number, confirmed, survey.as_mut());
        submit(survey, context, &output, block.ending != Ending::More);
        output.totals.bytes = block.source_bytes;
        output.totals.files = u64::from(block.number == 0);
        lock(&context.spares.blocks).push(block.bytes);
        self.shrink();
        output
    }

    pub fn scan_excerpt(&mut self, context: &Context, Excerpt { view, text, line }: &Excerpt) -> Output {
        // It is known to be a row, wherever in the file it stands.
        let rules = Rules { footer: 0, empty_rows: EmptyRows::Keep, ..view.layout.rules.clone() };
        self.index.build(text.text(), &rules, Ending::Final, 1);
        let confirmed = Confirmed { text: text.text(), first_line: *line, error: None };
        let mut output = self.feed.take_window(context, view, &self.index, 0, Ok(Some(confirmed)), None);
        output.totals.bytes = text.text().len() as u64;
        output
    }

    fn shrink(&mut self) {
        self.buffers
            .iter_mut()
            .filter(|buffer| buffer.capacity() > LARGEST_KEPT)
            .for_each(|buffer| *buffer = Vec::new());
        if self.index.memory() > LARGEST_KEPT {
            self.index = Index::default();
        }
        if self.feed.arena.allocated_bytes() > LARGEST_KEPT {
            self.feed.arena = Bump::new();
        }
    }
}

impl Feed {
    fn take_window(
        &mut self,
        context: &Context,
        view: &Arc<FileView>,
        index: &Index,
        #[cfg_attr(not(feature = "fault_injection"), allow(unused_variables))] chunk: u64,
        confirmed: Result<Option<Confirmed>, Error>,
        mut survey: Option<&mut Survey>,
    ) -> Output {
        #[cfg(feature = "fault_injection")]
        let confirmed = crate::injection::strike(chunk).and(confirmed);
        let Confirmed { text, first_line, error } = match confirmed {
            Ok(Some(confirmed)) => confirmed,
            Ok(None) => return Output::default(),
            Err(error) => return Output::failed(error),
        };
        let mut output = Output { error, ..Output::default() };
        output.totals.rows = index.row_count() as u64;
        let window = Window::new(text, index, &view.layout.rules.dialect, &view.readers, first_line);
        survey.iter_mut().for_each(|survey| survey.expect(index));
        if index.flawed.is_empty() && context.job.only_counts() {
            self.count(context.job, index.row_count());
            return output;
        }

        let mut flawed = index.flawed.iter().enumerate().peekable();
        // A window with no rows still has one batch, for its flawed records.
        for start in (0..index.rows.len().max(1)).step_by(BATCH_ROWS) {
            if start > 0 && (context.stopped)() {
                break;
            }
            self.arena.reset();
            let rows = start..index.rows.len().min(start + BATCH_ROWS);
            let batch = Batch::new(&window, rows.clone(), &self.arena);
            let mut evaluator = context.job.evaluator(batch);
            survey.iter_mut().for_each(|survey| survey.prepare(&mut evaluator.batch));
            let leaving = match &context.job.observer {
                Some(observer) => {
                    observer.observe(&evaluator.batch, view.layout.rules.fields);
                    &[]
                }
                None => feed_batch(context.job, &mut evaluator, self.partial.as_mut()),
            };
            output.overflow.extend(self.partial.iter_mut().flat_map(Partial::take_overflow));

            let mut rejected = Vec::new();
            let is_here = |rows_before: usize| rows_before < rows.end || rows.end == index.rows.len();
            while let Some((nth, bad)) = flawed.next_if(|(_, bad)| is_here(bad.rows_before)) {
                let before = leaving.partition_point(|&row| start + (row as usize) < bad.rows_before) as u32;
                let (line, is_last) = (window.line_at(bad.bytes.start), nth >= index.final_flaws);
                rejected.push((before, BadRecord::new(bad.flaw, line, &text[bad.bytes.clone()], is_last)));
            }
            if !leaving.is_empty() || !rejected.is_empty() {
                let mut rows = lock(&context.spares.batches).pop().unwrap_or_default();
                write_rows(
                    &mut evaluator.batch,
                    leaving,
                    &context.job.carried,
                    context.job.query.returned().len(),
                    &mut rows,
                );
                output.totals.undecided_rows += rows.unsettled.len() as u64;
                output.pieces.push(Piece { file: view.clone(), rows, rejected });
            }
            survey.iter_mut().for_each(|survey| survey.observe(&mut evaluator.batch));
        }
        output
    }

    fn count(&mut self, job: &Job, rows: usize) {
        if let (Some(partial), Sink::Aggregate { args, .. }) = (&mut self.partial, &job.query.sink) {
            partial.update(rows, &[], &vec![None; args.len()], &self.arena);
        }
    }
}

/// A chunk that failed or was given up keeps its file from being recorded.
fn submit(survey: Option<Survey>, context: &Context, output: &Output, is_last: bool) {
    if let Some(survey) = survey.filter(|_| output.error.is_none() && !(context.stopped)()) {
        survey.submit(is_last);
    }
}

/// Filters a batch and feeds the sink. Returns the rows that go to the backend: results, and undecided rows.
fn feed_batch<'a>(job: &Job, evaluator: &mut Evaluator<'_, 'a>, partial: Option<&mut Partial>) -> Selection<'a> {
    let mut rows = evaluator.batch.all_rows();
    for &column in &job.checked {
        match evaluator.batch.reader(column).datum_type {
            Some(_) => drop(evaluator.batch.values(column, rows)),
            None => evaluator.batch.leave_all_undecided(rows),
        }
    }
    rows = job
        .query
        .filter
        .iter()
        .fold(evaluator.batch.decided(rows), |rows, condition| evaluator.select(condition, rows));

    match (&job.query.sink, partial, &job.leaders) {
        _ if rows.is_empty() => {}
        (Sink::Aggregate { keys, args, .. }, Some(partial), _) => {
            let mut keys: Vec<_> = keys.iter().map(|key| evaluator.evaluate(key, rows)).collect();
            let mut args: Vec<_> =
                args.iter().map(|arg| arg.as_ref().map(|arg| evaluator.evaluate(arg, rows))).collect();
            let (batch, mut count) = (&evaluator.batch, rows.len());
            if batch.any_undecided() {
                let decided = batch.positions(rows.iter().map(|&row| !batch.is_undecided(row)));
                keys.iter_mut()
                    .chain(args.iter_mut().flatten())
                    .for_each(|vector| *vector = vector.gather(decided, batch.arena));
                count = decided.len();
            }
            partial.update(count, &keys, &args, batch.arena);
            rows = &[];
        }
        (Sink::Rows { .. }, _, Some(leaders)) => rows = leaders.candidates(rows, evaluator),
        _ => {}
    }

    evaluator.batch.with_undecided(rows)
}
