//! What a scan is to do. None of it changes while the scan runs.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Excerpt, Relay};
use crate::expr::{Argument, Evaluator, Expr};
use crate::options::{Meta, OnError, TableOptions};
use crate::scan::{InstructionSet, Wanted};
use crate::sink::{Leaders, TopN, aggregate};
use crate::source::Pin;
use crate::summary::{Asking, Question, Store};
use crate::value::{Batch, Column, Zone};

#[derive(Clone, Debug)]
pub struct Table {
    pub options: TableOptions,
    pub columns: Vec<Column>,
}

impl Table {
    /// The columns that are read from fields.
    pub fn wanted(&self) -> Vec<Wanted> {
        let from_fields = self.columns.iter().filter(|column| column.options.meta.is_none());
        from_fields.map(|column| Wanted::new(&column.name, &column.options)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// Conditions that must all hold, in the order to try them.
    pub filter: Vec<Expr>,
    pub sink: Sink,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sink {
    Rows {
        columns: Vec<usize>,
        top: Option<TopN>,
    },
    /// One argument for each of the spec's calls; `count(*)` has none.
    Aggregate {
        keys: Vec<Expr>,
        args: Vec<Option<Expr>>,
        spec: aggregate::Spec,
        /// Its keys are columns of the result.
        top: Option<TopN>,
    },
}

impl Sink {
    pub fn top(&self) -> Option<&TopN> {
        let (Self::Rows { top, .. } | Self::Aggregate { top, .. }) = self;
        top.as_ref()
    }

    /// Whether it needs nothing of a row but that it exists.
    pub(super) fn only_counts(&self) -> bool {
        let counts = |call: &aggregate::Call| call.function == aggregate::Function::CountRows;
        matches!(self, Self::Aggregate { spec, .. } if spec.keys.is_empty() && spec.calls.iter().all(counts))
    }
}

impl Query {
    pub fn exprs(&self) -> Vec<&Expr> {
        let mut exprs: Vec<_> = self.filter.iter().collect();
        match &self.sink {
            Sink::Rows { top, .. } => exprs.extend(top.iter().flat_map(|top| &top.keys).map(|key| &key.expr)),
            Sink::Aggregate { keys, args, .. } => exprs.extend(keys.iter().chain(args.iter().flatten())),
        }
        exprs
    }

    /// The columns that every row leaves with.
    pub fn returned(&self) -> &[usize] {
        if let Sink::Rows { columns, .. } = &self.sink { columns } else { &[] }
    }

    fn carried(&self, table: &Table, checked: &[usize]) -> Vec<usize> {
        let mut needed = vec![false; table.columns.len()];
        self.exprs().iter().flat_map(|expr| expr.columns()).for_each(|column| needed[column] = true);
        checked.iter().for_each(|&column| needed[column] = true);
        self.returned().iter().for_each(|&column| needed[column] = false);
        self.returned().iter().copied().chain((0..needed.len()).filter(|&column| needed[column])).collect()
    }
}

/// If bad values are passed over, which rows exist must not depend on the columns that a query reads.
fn checked_columns(table: &Table, ascii_only: bool) -> Vec<usize> {
    let can_be_bad = |column: &Column| column.options.meta != Some(Meta::Record) && column.can_be_bad(ascii_only);
    let is_checked = |&number: &usize| table.options.on_error != OnError::Stop && can_be_bad(&table.columns[number]);
    (0..table.columns.len()).filter(is_checked).collect()
}

#[derive(Clone)]
pub struct Settings {
    /// Including the backend's own.
    pub threads: usize,
    pub chunk_size: usize,
    pub instructions: InstructionSet,
    /// For all threads' groups together.
    pub memory_limit: usize,
    /// The database is not UTF-8, so the backend must convert any other text.
    pub ascii_only: bool,
    /// The session's time zone, if the query needs it.
    pub zone: Option<Arc<Zone>>,
    /// `None` to neither use nor record them.
    pub summaries: Option<Store>,
    /// Called often on the backend's thread, with no lock held, to check for interrupts. It may unwind.
    pub tick: fn(),
}

pub enum Inputs {
    Files(Vec<PathBuf>),
    Program(OsString),
    /// Files that other processes are scanning too. Such a scan must have one thread.
    Shared(Vec<PathBuf>, Sharing),
}

pub struct Sharing {
    /// One for each file, in memory that all the processes see.
    pub relays: &'static [Relay],
    /// The files that are shared chunk by chunk, by number. Any other goes whole to the process that claims it.
    pub pins: HashMap<usize, Pin>,
}

impl Inputs {
    pub fn count(&self) -> usize {
        match self {
            Self::Files(paths) | Self::Shared(paths, _) => paths.len(),
            Self::Program(_) => 1,
        }
    }
}

/// Is shown every row in place of the sink, on any thread and in no order.
pub trait Observer: Send + Sync {
    /// `width` is the number of fields that the file's rows should have.
    fn observe(&self, batch: &Batch, width: usize);
}

pub struct Job {
    pub table: Arc<Table>,
    pub query: Arc<Query>,
    pub inputs: Inputs,
    pub settings: Settings,
    pub arguments: Vec<Argument>,
    pub observer: Option<Arc<dyn Observer>>,
    /// If set, these are scanned in place of the inputs.
    pub excerpts: Option<Vec<Excerpt>>,
    pub(super) wanted: Vec<Wanted>,
    /// The columns of a batch: those returned, then those needed to settle an undecided row.
    pub carried: Vec<usize>,
    pub(super) checked: Vec<usize>,
    pub(super) leaders: Option<Arc<Leaders>>,
    pub(super) question: Option<Arc<Question>>,
}

impl Job {
    pub(super) fn evaluator<'w, 'a>(&'a self, batch: Batch<'w, 'a>) -> Evaluator<'w, 'a> {
        Evaluator { batch, arguments: &self.arguments, zone: self.settings.zone.as_deref() }
    }

    /// Whether the query needs nothing of a row but that it exists.
    pub(super) fn only_counts(&self) -> bool {
        self.query.filter.is_empty() && self.checked.is_empty() && self.query.sink.only_counts()
    }

    pub fn new(
        table: Arc<Table>,
        query: Arc<Query>,
        arguments: Vec<Argument>,
        inputs: Inputs,
        settings: Settings,
    ) -> Self {
        let leaders = query.sink.top().and_then(|top| Leaders::new(top, &arguments)).map(Arc::new);
        let checked = checked_columns(&table, settings.ascii_only);
        let (wanted, carried) = (table.wanted(), query.carried(&table, &checked));
        let asking = Asking {
            columns: &table.columns,
            filter: &query.filter,
            arguments: &arguments,
            zone: settings.zone.as_deref(),
            ascii_only: settings.ascii_only,
            checked: &checked,
            only_counts: query.sink.only_counts(),
        };
        let question = settings.summaries.clone().map(|store| Arc::new(Question::new(store, asking)));
        Self {
            table,
            query,
            inputs,
            settings,
            arguments,
            observer: None,
            excerpts: None,
            wanted,
            carried,
            checked,
            leaders,
            question,
        }
    }
}
