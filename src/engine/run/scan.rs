//! A running scan, as the backend sees it. The backend works too whenever no result is ready, so pool threads only
//! ever help: they leave when there is nothing to do, and are called back when there is.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::chunk::LARGEST_KEPT;
use super::feed::{Context, Spares};
use super::job::{Job, Sink};
use super::lookup::Excerpt;
use super::output::{Output, Piece, Totals};
use super::schedule::Schedule;
use super::worker::Worker;
use crate::error::{Error, INTERNAL};
use crate::pool::{self, lock};
use crate::sink::RowBatch;
use crate::sink::aggregate::{Aggregation, Partial, Spill};
use crate::value::Value;

/// How long the backend may go without checking for interrupts.
const PATIENCE: Duration = Duration::from_millis(10);

struct Shared {
    job: Job,
    spares: Spares,
    state: Mutex<State>,
    changed: Condvar,
    stopped: AtomicBool,
}

struct State {
    schedule: Schedule,
    /// Scratch space for pool threads: one for each that has been called and not started, and those put back.
    workers: Vec<Worker>,
    /// Pool threads that have been called and have not left, and those of them that have started.
    called: usize,
    started: usize,
    sleeping: usize,
    panic: Option<Error>,
}

impl Shared {
    fn sleep<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.sleeping += 1;
        let (mut state, _) = self.changed.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner);
        state.sleeping -= 1;
        state
    }

    fn wake(&self, state: &State) {
        if state.sleeping > 0 {
            self.changed.notify_all();
        }
    }

    /// A pool thread's whole stay.
    fn help(&self) {
        let stopped = || self.stopped.load(Relaxed);
        let context = Context { job: &self.job, spares: &self.spares, stopped: &stopped };
        let mut state = lock(&self.state);
        let Some(mut worker) = state.workers.pop() else { return };
        state.started += 1;
        drop(state);
        let worked = catch_unwind(AssertUnwindSafe(|| {
            let mut state = lock(&self.state);
            while !stopped() {
                if let Some(task) = state.schedule.next_task(false) {
                    drop(state);
                    let done = task.run(&mut worker, &context);
                    state = lock(&self.state);
                    state.schedule.complete(done);
                    self.wake(&state);
                } else if state.schedule.expects_work() {
                    state = self.sleep(state);
                } else {
                    break;
                }
            }
        }));
        let mut state = lock(&self.state);
        if let Err(payload) = worked {
            let text = pool::panic_message(&*payload).unwrap_or("no message");
            state.panic = Some(Error::new(INTERNAL, format!("a csvfdw worker thread panicked: {text}")));
            self.stopped.store(true, Relaxed);
        }
        state.workers.push(worker);
        state.started -= 1;
        state.called -= 1;
        self.wake(&state);
    }
}

pub struct Scan {
    shared: Arc<Shared>,
    worker: Worker,
    /// How many pool threads may be called, and the most that have been at once.
    helpers: usize,
    most_helpers: usize,
    pieces: std::vec::IntoIter<Piece>,
    excerpts: std::vec::IntoIter<Excerpt>,
    error: Option<Error>,
    groups: Option<Groups>,
    pub totals: Totals,
}

struct Groups {
    aggregation: Aggregation,
    /// For the rows that the backend settles. `None` once the aggregation is finished.
    settled: Option<Partial>,
}

impl Scan {
    pub fn new(mut job: Job) -> Self {
        let excerpts = job.excerpts.take();
        let (files, threads) = if excerpts.is_some() { (0, 1) } else { (job.inputs.count(), job.settings.threads) };
        let groups = match &job.query.sink {
            Sink::Rows { .. } => None,
            Sink::Aggregate { spec, .. } => {
                let aggregation =
                    Aggregation::new(spec.clone(), job.leaders.clone(), threads, job.settings.memory_limit);
                Some(Groups { settled: Some(aggregation.partial()), aggregation })
            }
        };
        let schedule = Schedule::new(files, threads);
        let state =
            Mutex::new(State { schedule, workers: Vec::new(), called: 0, started: 0, sleeping: 0, panic: None });
        let (spares, changed, stopped) = Default::default();
        Self {
            shared: Arc::new(Shared { job, spares, state, changed, stopped }),
            worker: Worker::new(groups.as_ref().map(|groups| groups.aggregation.partial())),
            helpers: threads - 1,
            most_helpers: 0,
            pieces: Default::default(),
            excerpts: excerpts.unwrap_or_default().into_iter(),
            error: None,
            groups,
            totals: Totals::default(),
        }
    }

    pub fn threads_used(&self) -> usize {
        1 + self.most_helpers
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.groups.as_ref().map_or(0, |groups| groups.aggregation.spilled_bytes())
    }

    /// The next rows in file order; under an aggregate, the next undecided rows. `report` is told of progress.
    pub fn next_piece(
        &mut self,
        spill: &mut dyn Spill,
        report: &mut dyn FnMut(&Totals),
    ) -> Result<Option<Piece>, Error> {
        loop {
            if let Some(piece) = self.pieces.next() {
                return Ok(Some(piece));
            }
            if let Some(error) = &self.error {
                return Err(error.clone());
            }
            let Some(output) = self.next_output()? else { return Ok(None) };
            (self.pieces, self.error) = (output.pieces.into_iter(), output.error);
            self.totals += output.totals;
            report(&self.totals);
            if let Some(groups) = &mut self.groups {
                output.overflow.into_iter().for_each(|run| groups.aggregation.store(run, spill));
            }
        }
    }

    /// For a job with an observer, which leaves no rows.
    pub fn run_to_end(mut self) -> Result<(), Error> {
        while let Some(output) = self.next_output()? {
            output.error.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Takes back a batch whose datums are no longer referred to.
    pub fn recycle(&self, batch: RowBatch) {
        if batch.memory() <= LARGEST_KEPT {
            lock(&self.shared.spares.batches).push(batch);
        }
    }

    fn next_output(&mut self) -> Result<Option<Output>, Error> {
        let shared = self.shared.clone();
        let stopped = || {
            (shared.job.settings.tick)();
            shared.stopped.load(Relaxed)
        };
        let context = Context { job: &shared.job, spares: &shared.spares, stopped: &stopped };
        if let Some(excerpt) = self.excerpts.next() {
            return Ok(Some(self.worker.scan_excerpt(&context, &excerpt)));
        }
        let mut done = None;
        loop {
            (shared.job.settings.tick)();
            let mut state = lock(&shared.state);
            if let Some(done) = done.take() {
                state.schedule.complete(done);
                shared.wake(&state);
            }
            if let Some(error) = &state.panic {
                return Err(error.clone());
            }
            if state.called < self.helpers && state.schedule.wants_help() {
                self.call_for_help(&mut state);
            }
            if let Some(output) = state.schedule.take_output() {
                return Ok(Some(output));
            }
            if let Some(task) = state.schedule.next_task(true) {
                drop(state);
                done = Some(task.run(&mut self.worker, &context));
            } else if state.schedule.is_finished() {
                return Ok(None);
            } else {
                drop(shared.sleep(state));
            }
        }
    }

    fn call_for_help(&mut self, state: &mut State) {
        let shared = self.shared.clone();
        if !pool::spawn(self.helpers, move || shared.help()) {
            self.helpers = 0;
            return;
        }
        state.called += 1;
        if state.called > self.most_helpers {
            self.most_helpers = state.called;
            state.workers.push(Worker::new(self.groups.as_ref().map(|groups| groups.aggregation.partial())));
        }
    }

    /// Sends the pool threads away, and waits for those in the middle of a task. Returns their scratch space.
    fn dismiss_helpers(&self) -> Vec<Worker> {
        self.shared.stopped.store(true, Relaxed);
        let mut state = lock(&self.shared.state);
        self.shared.wake(&state);
        while state.started > 0 {
            state = self.shared.sleep(state);
        }
        std::mem::take(&mut state.workers)
    }

    /// Counts an undecided row that the backend has settled.
    pub fn add_settled_row(&mut self, keys: &[Value], args: &[Value], spill: &mut dyn Spill) {
        if let Some(Groups { aggregation, settled: Some(partial) }) = &mut self.groups {
            partial.update_one(keys, args);
            partial.take_overflow().into_iter().for_each(|run| aggregation.store(run, spill));
        }
    }

    /// The next results of an aggregate, once there are no more pieces.
    pub fn next_groups(&mut self, spill: &mut dyn Spill) -> Result<Option<RowBatch>, Error> {
        let mut helpers = self.dismiss_helpers();
        let Some(Groups { aggregation, settled }) = &mut self.groups else { return Ok(None) };
        if let Some(settled) = settled.take() {
            let workers = helpers.iter_mut().chain([&mut self.worker]);
            aggregation.finish(workers.filter_map(Worker::take_partial).chain([settled]).collect());
        }
        aggregation.next_batch(spill, self.shared.job.settings.tick)
    }
}

impl Drop for Scan {
    /// A pool job that has yet to start keeps `Shared` alive, so files and programs are let go of here.
    fn drop(&mut self) {
        self.dismiss_helpers();
        lock(&self.shared.state).schedule = Schedule::new(0, 1);
    }
}
