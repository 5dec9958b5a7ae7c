//! Takes an indexed window through the filter and into the sink, a batch at a time.

use std::sync::{Arc, Mutex};

use bumpalo::Bump;

use super::chunk::LARGEST_KEPT;
use super::file::FileView;
use super::job::{Job, Sink};
use super::output::{Output, Piece};
use super::turn::Confirmed;
use crate::error::Error;
use crate::expr::Evaluator;
use crate::pool::lock;
use crate::scan::{BadRecord, Index};
use crate::sink::aggregate::Partial;
use crate::sink::{RowBatch, write_rows};
use crate::summary::Survey;
use crate::value::{BATCH_ROWS, Batch, Selection, Window};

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

/// The sink's side of a worker.
#[derive(Default)]
pub struct Feed {
    arena: Bump,
    pub partial: Option<Partial>,
}

impl Feed {
    pub fn new(partial: Option<Partial>) -> Self {
        Self { partial, arena: Bump::new() }
    }

    pub fn shrink(&mut self) {
        if self.arena.allocated_bytes() > LARGEST_KEPT {
            self.arena = Bump::new();
        }
    }

    pub fn take_window(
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

    pub fn count(&mut self, job: &Job, rows: usize) {
        if let (Some(partial), Sink::Aggregate { args, .. }) = (&mut self.partial, &job.query.sink) {
            partial.update(rows, &[], &vec![None; args.len()], &self.arena);
        }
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
