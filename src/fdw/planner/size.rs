//! How large a table is, and how many of its rows a query wants. No fault in a file is an error here.

use std::sync::Arc;

use csvfdw_engine::run::{Extent, Job, Query, Sample, Settings, Sink, Spread};
use csvfdw_engine::source;
use csvfdw_engine::value::Type;
use pgrx::pg_sys::NodeTag;

use crate::pg::eval::Constant;
use crate::pg::node::Node;
use crate::pg::planning::Planning;
use crate::pg::zone::TimeZone;
use crate::pg::{self, statistics};
use crate::pushdown::{Filter, Role, Translator};
use crate::settings;
use crate::table::ForeignTable;

/// For what cannot be measured.
const UNKNOWN_BYTES: f64 = 1e6;
const BYTES_PER_FIELD: f64 = 8.0;
/// A query of one smaller table has no choice to make that is worth a sample.
const WORTH_SAMPLING: f64 = (1 << 20) as f64;
/// With fewer sampled rows passing, the sample only bounds PostgreSQL's own estimate.
const ENOUGH_PASSED: usize = 5;
/// How far an estimate from ANALYZE's statistics may be from the sample's.
const TOLERANCE: f64 = 1.5;
/// With more rows undecided than this, PostgreSQL is the faster at grouping and ranking: it takes such a row at
/// less cost than the engine takes it back, and in several processes.
const MOST_UNDECIDED: f64 = 0.05;

pub struct Size {
    /// `None` for a program, a pipe, a missing file, and a glob that is not worth listing.
    pub extent: Option<Extent>,
    pub text_bytes: f64,
    pub streamed_bytes: f64,
    pub tuples: f64,
    /// Those that leave the engine, and those that pass all conditions. [`Size::narrowed`] gives them.
    pub returned: f64,
    pub rows: f64,
    is_analyzed: bool,
    sample: Option<Sample>,
    /// The conditions that were tried on the sample, and the columns that they read.
    tried: Vec<Node>,
    tried_columns: Vec<usize>,
}

impl Size {
    pub fn estimate(planning: Planning, table: &ForeignTable) -> Self {
        let is_alone = planning.is_only_input() && planning.info().query_level == 1 && !planning.query().hasSubLinks;
        let is_glance = is_alone && planning.stops_early();
        let pattern = table.options().filename.as_ref().filter(|pattern| !(is_glance && source::is_glob(pattern)));
        let paths = pattern.and_then(|pattern| source::expand(pattern, pg::check_for_interrupts).ok());
        let extent = paths.and_then(|paths| Extent::of(&paths));
        let bytes = extent.as_ref().map_or(UNKNOWN_BYTES, |extent| extent.bytes);

        let (mut sample, mut tried, mut tried_columns) = (None, Vec::new(), Vec::new());
        if let Some(extent) = extent.as_ref().filter(|_| !is_alone || !is_glance && bytes >= WORTH_SAMPLING) {
            let job;
            (job, tried) = sampling_job(planning, table, extent);
            tried_columns = job.query.filter.iter().flat_map(|expr| expr.columns()).collect();
            sample = Sample::take(&job, extent);
        }

        let (pages_then, rows_then) = (f64::from(planning.rel().pages), planning.rel().tuples);
        let is_analyzed = pages_then > 0.0 && rows_then > 0.0;
        let pages_now = if extent.is_some() { f64::from(statistics::pages(bytes)) } else { pages_then };
        let tuples = match &sample {
            Some(sample) if sample.is_complete || !is_analyzed => sample.rows,
            _ if is_analyzed => rows_then * pages_now / pages_then,
            _ => bytes / (BYTES_PER_FIELD * table.attributes.len().max(1) as f64),
        };
        let summarised = |extent: &Extent| extent.summarised_rows(&settings::summaries()?, table.options());
        let known = extent.as_ref().filter(|_| !is_glance && bytes >= WORTH_SAMPLING).and_then(summarised);
        let tuples = known.unwrap_or(tuples).round().max(1.0);
        let (text_bytes, streamed_bytes) =
            sample.as_ref().map_or((bytes, 0.0), |sample| (sample.text_bytes, sample.streamed_bytes));
        let (returned, rows) = (tuples, tuples);
        Self { extent, text_bytes, streamed_bytes, tuples, returned, rows, is_analyzed, sample, tried, tried_columns }
    }

    /// The values for `returned` and `rows`. PostgreSQL must by now be able to ask for the columns' statistics.
    pub fn narrowed(&self, planning: Planning, filter: &Filter) -> (f64, f64) {
        let local = filter.local_conditions();
        let untried = |conditions: &[Node]| {
            let untried: Vec<_> = conditions.iter().copied().filter(|node| !self.tried.contains(node)).collect();
            planning.selectivity(&untried)
        };
        let (pushed, passing) = (self.tuples * untried(&filter.pushed), self.passing(planning));
        let rows = pushed * passing * untried(&local);
        let returned = if filter.pushed.is_empty() { pushed } else { pushed * passing };
        (returned, rows.round().max(1.0))
    }

    /// The part of the rows that pass the conditions that were tried.
    fn passing(&self, planning: Planning) -> f64 {
        let expected = || planning.selectivity(&self.tried);
        let Some(sample) = self.sample.as_ref().filter(|sample| sample.tried > 0) else { return expected() };
        if sample.is_complete || sample.passed >= ENOUGH_PASSED && !self.is_analyzed {
            return sample.passing;
        }
        let is_clustered =
            self.tried_columns.iter().filter_map(|&column| self.spread(column)).any(Spread::is_clustered);
        let unseen = if is_clustered { 0.5 / sample.places as f64 } else { 1.0 / sample.tried as f64 };
        let least = if sample.passed > 1 && !is_clustered { sample.passing / TOLERANCE } else { 0.0 };
        expected().clamp(least, sample.passing * TOLERANCE + unseen)
    }

    fn spread(&self, column: usize) -> Option<&Spread> {
        self.sample.as_ref()?.columns.iter().find(|(sampled, _)| *sampled == column).map(|(_, spread)| spread)
    }

    /// Whether the sample of a large table shows that PostgreSQL must convert many values of a column.
    pub fn is_often_undecided(&self, column: usize) -> bool {
        self.text_bytes >= WORTH_SAMPLING
            && self.spread(column).is_some_and(|spread| spread.undecided_fraction() > MOST_UNDECIDED)
    }

    /// What the sample says of a column, unless ANALYZE has said more.
    pub fn spread_unless_analyzed(&self, column: usize) -> Option<&Spread> {
        self.spread(column).filter(|_| !self.is_analyzed)
    }

    /// The mean size of a column's datums, if that depends on its text.
    pub fn width(&self, table: &ForeignTable, column: usize) -> Option<i32> {
        let length = self.spread_unless_analyzed(column)?.mean_length();
        match table.engine.columns[column].base_type? {
            Type::Text(_) | Type::Char(None) => Some(1 + length as i32),
            Type::Numeric(_) => Some(4 + length as i32 / 2),
            _ => None,
        }
    }
}

/// A job that carries every column that the query uses, and the conditions that are its filter.
fn sampling_job(planning: Planning, table: &ForeignTable, extent: &Extent) -> (Job, Vec<Node>) {
    let conditions = planning.conditions();
    let (mut tried, mut filter, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    let mut translator = Translator::new(table, planning.rel().relid, Vec::new());
    // An estimate must not tell of rows that security conditions hide.
    for &(condition, _) in conditions.iter().filter(|&&(_, may_go_early)| may_go_early) {
        let expr = translator.translate(condition).ok();
        // An arm that no row reaches must not raise an error here.
        let has_arms = condition.contains(&[NodeTag::T_CaseExpr, NodeTag::T_CoalesceExpr]);
        let known = |&(node, role): &(Node, Role)| {
            let constant = Constant::of(if has_arms { node } else { planning.estimated_value(node) })?;
            Some(role.argument(|| constant.value(), || constant.values()))
        };
        let more = expr.as_ref().and_then(|_| translator.arguments[arguments.len()..].iter().map(known).collect());
        if let Some((expr, more)) = expr.zip::<Vec<_>>(more) {
            tried.push(condition);
            filter.push(expr);
            arguments.extend(more);
        }
        translator.arguments.truncate(arguments.len());
    }

    let nodes = planning.outputs().into_iter().chain(conditions.iter().map(|&(condition, _)| condition));
    let mut columns: Vec<_> = nodes.flat_map(Node::vars).filter_map(|var| translator.column(var)).collect();
    columns.sort_unstable();
    columns.dedup();
    let query = Arc::new(Query { filter, sink: Sink::Rows { columns, top: None } });
    let settings = Settings { zone: TimeZone::for_query(&query), ..settings::for_scan() };
    (Job::new(table.engine.clone(), query, arguments, extent.inputs(), settings), tried)
}
