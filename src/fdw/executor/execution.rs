//! A Foreign Scan node at work.

pub mod parallel;

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use csvfdw_engine::options::OnError;
use csvfdw_engine::run::{Inputs, Job, Lookup, Query, Totals};
use csvfdw_engine::sink::{Cell, Unsettled};
use pgrx::pg_sys::{self, Datum};

use self::parallel::Team;
use super::arguments::Arguments;
use super::files::FileFilter;
use super::groups::Groups;
use super::reader::{Reader, Step};
use super::tally::Tally;
use crate::pg::Result;
use crate::pg::eval::{Conditions, Context};
use crate::pg::node::Node;
use crate::pg::slot::Slot;
use crate::pg::zone::TimeZone;
use crate::plan::Plan;
use crate::settings;
use crate::table::ForeignTable;

/// What PostgreSQL lends a scan, for as long as the query runs.
#[derive(Clone, Copy)]
pub struct Surroundings {
    pub memory: pg_sys::MemoryContext,
    pub context: Context,
    /// A row of the table, for those that PostgreSQL settles.
    pub row: Slot,
    pub out: Slot,
}

/// What EXPLAIN ANALYZE shows, summed over rescans.
#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub totals: Totals,
    pub spilled_bytes: u64,
    pub threads: usize,
    pub instructions: Option<&'static str>,
}

enum Phase {
    NotStarted,
    Reading(Box<Reader>),
    /// All rows have been read, and groups are being returned.
    Grouped(Box<Reader>),
    Ended,
}

pub struct Execution {
    pub table: Rc<ForeignTable>,
    pub tally: Tally,
    pub around: Surroundings,
    query: Arc<Query>,
    arguments: Arguments,
    filter: Conditions,
    file_filter: Option<FileFilter>,
    groups: Option<Groups>,
    /// The place in the output of each column that the engine returns.
    places: Vec<usize>,
    phase: Phase,
    /// The rows of the reader's batch that can be returned as they are.
    ready: Range<usize>,
    statistics: Statistics,
    team: Team,
    lookup: Lookup,
}

impl Execution {
    /// `arguments` are the plan's `fdw_exprs`. No file is touched until a row is asked for.
    pub fn new(plan: Plan, table: ForeignTable, arguments: Vec<Node>, around: Surroundings) -> Self {
        let table = Rc::new(table);
        // A stable function may read a setting, which the query or a cursor's owner can change between rescans.
        let varying = arguments.iter().map(|node| node.varies_between_scans() || node.is_mutable());
        Self {
            lookup: Lookup::new(varying.collect()),
            arguments: Arguments::new(arguments, &plan.roles),
            filter: Conditions::new(&plan.nodes(&plan.filter)),
            file_filter: FileFilter::new(&table, &plan.nodes(&plan.file_filter), around.memory),
            groups: Groups::new(&plan, around.memory),
            places: plan.query.returned().iter().map(|&column| table.slot_index(column)).collect(),
            query: Arc::new(plan.query),
            table,
            tally: Tally::default(),
            around,
            phase: Phase::NotStarted,
            ready: 0..0,
            statistics: Statistics::default(),
            team: Team::Alone,
        }
    }

    /// The path of nearly every row. Returns false if no row is ready.
    #[inline(always)]
    pub fn take_ready_row(&mut self) -> bool {
        let Phase::Reading(reader) = &self.phase else { return false };
        let Some(row) = self.ready.next() else { return false };
        let (datums, cells) = reader.batch().row(row);
        self.around.out.fill(|values, nulls| {
            for ((&place, &datum), &cell) in self.places.iter().zip(datums).zip(cells) {
                (values[place], nulls[place]) = (Datum::from(datum), cell == Cell::Null);
            }
        });
        true
    }

    /// Puts the next row in the output slot when none is ready. Returns false if there is no more.
    #[inline(never)]
    pub fn next_row(&mut self) -> Result<bool> {
        // While it is out, an error drops it, which stops its threads at once.
        let mut phase = std::mem::replace(&mut self.phase, Phase::Ended);
        loop {
            phase = match phase {
                Phase::NotStarted => Phase::Reading(Box::new(self.start()?)),
                Phase::Reading(mut reader) => {
                    if self.read(&mut reader).map_err(|failure| self.first_fault(failure))? {
                        self.phase = Phase::Reading(reader);
                        self.take_ready_row();
                        return Ok(true);
                    }
                    self.tally.report(&self.table);
                    Phase::Grouped(reader)
                }
                Phase::Grouped(mut reader) => {
                    if self.groups.as_mut().map_or(Ok(false), |groups| groups.next(&mut reader, self.around.out))? {
                        self.phase = Phase::Grouped(reader);
                        return Ok(true);
                    }
                    self.close(*reader);
                    Phase::Ended
                }
                Phase::Ended => return Ok(false),
            };
        }
    }

    fn wanted_files(&mut self, mut files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if let Some(filter) = &mut self.file_filter {
            let listed = files.len();
            files = filter.apply(files, self.around.context, self.around.row)?;
            self.statistics.totals.skipped_files += (listed - files.len()) as u64;
        }
        Ok(files)
    }

    fn start(&mut self) -> Result<Reader> {
        let Surroundings { memory, context, row, .. } = self.around;
        let inputs = match self.team.inputs() {
            Some(inputs) => inputs,
            None => self.wanted_files(self.table.files()?).map(|files| self.table.inputs(files))?,
        };
        let arguments =
            if inputs.count() == 0 { self.arguments.unknown() } else { self.arguments.evaluate(context, row)? };
        let mut settings = settings::for_scan();
        if matches!(inputs, Inputs::Shared(..)) {
            settings.threads = 1;
        }
        settings.zone = TimeZone::for_query(&self.query);
        self.statistics.instructions = Some(settings.instructions.name());
        self.tally.start_pass();
        let mut job = Job::new(self.table.engine.clone(), self.query.clone(), arguments, inputs, settings);
        job.excerpts = self.lookup.excerpts(&job, self.statistics.totals.bytes);
        Ok(Reader::new(self.table.clone(), job, memory))
    }

    /// Reads until some rows are ready, or one is in the output slot. Returns false at the end.
    fn read(&mut self, reader: &mut Reader) -> Result<bool> {
        let Surroundings { context, row, out, .. } = self.around;
        loop {
            match reader.step()? {
                Step::Ready(rows) => {
                    self.ready = rows;
                    return Ok(true);
                }
                Step::Rejected(record) => {
                    self.tally.pass_over(&self.table, reader.disclose(reader.error_of(&record)).into(), None, true)?
                }
                Step::Unsettled(unsettled) if !self.settle(reader, unsettled)? => {}
                Step::Unsettled(_) => match &self.groups {
                    Some(groups) => groups.add(reader, context, row)?,
                    None => {
                        out.fill(|_, _| ());
                        self.places.iter().for_each(|&place| out.set(place, row.get(place)));
                        return Ok(true);
                    }
                },
                Step::End => return Ok(false),
            }
            context.row_memory().reset();
        }
    }

    /// Converts a row, and says whether it belongs in the result.
    fn settle(&mut self, reader: &mut Reader, unsettled: Unsettled) -> Result<bool> {
        let (table, Surroundings { context, row, .. }) = (&self.table, self.around);
        let mut is_clean = true;
        // A decided row has only the columns that it returns, which are in the table's order already.
        for nth in 0..if unsettled.undecided { reader.carried.len() } else { self.places.len() } {
            let place = if unsettled.undecided { reader.in_table_order[nth] } else { nth };
            let column = reader.carried[place];
            let value = match reader.value(unsettled, place)? {
                Ok(value) => value,
                Err(failure) => {
                    self.tally.pass_over(table, failure, Some(column), std::mem::take(&mut is_clean))?;
                    if table.options().on_error == OnError::Ignore {
                        return Ok(false);
                    }
                    reader.null(unsettled, place)??
                }
            };
            row.set(table.slot_index(column), value);
        }
        Ok(!unsettled.undecided || context.holds(&self.filter, row)?)
    }

    fn close(&mut self, reader: Reader) {
        self.statistics = self.statistics.with(&reader);
        reader.close();
    }

    /// Stops the scan. The next row asked for is the first again.
    pub fn rewind(&mut self) {
        if let Phase::Reading(reader) | Phase::Grouped(reader) = std::mem::replace(&mut self.phase, Phase::NotStarted) {
            self.close(*reader);
        }
        self.ready = 0..0;
        self.groups.iter_mut().for_each(Groups::forget_results);
    }

    pub fn statistics(&self) -> Statistics {
        match &self.phase {
            Phase::Reading(reader) | Phase::Grouped(reader) => self.statistics.with(reader),
            Phase::NotStarted | Phase::Ended => self.statistics,
        }
    }
}

impl Statistics {
    fn with(mut self, reader: &Reader) -> Self {
        self.totals += reader.scan.totals;
        self.spilled_bytes += reader.scan.spilled_bytes();
        self.threads = self.threads.max(reader.scan.threads_used());
        self
    }
}
