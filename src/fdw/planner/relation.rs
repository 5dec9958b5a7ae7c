//! What is decided about one table in one query.

use csvfdw_engine::options::OnError;
use csvfdw_engine::run::{Conditions, LOOKUP_BYTES_PER_ROW, Query, Sink};
use csvfdw_engine::sink::TopN;

use super::size::Size;
use super::top::{self, Stage, limited_ordering};
use crate::pg::node::Node;
use crate::pg::planning::Planning;
use crate::plan::Plan;
use crate::pushdown::{Filter, Ranked, Refusal, Role, Translator, push_top_n, split_conditions};
use crate::settings;
use crate::table::ForeignTable;

pub struct Relation {
    pub table: ForeignTable,
    /// Its place in the range table.
    pub number: u32,
    pub filter: Filter,
    pub arguments: Vec<(Node, Role)>,
    pub size: Size,
    /// What the rest of the query needs of each row.
    outputs: Vec<Node>,
    top: Option<(TopN, Vec<Node>)>,
    /// The clauses that are not pushed down, each with any expression at fault.
    pub refusals: Vec<(&'static str, Option<Node>, Refusal)>,
}

/// A program may not be run twice at once, and each worker would report the rows that `on_error` passes over.
pub fn is_parallel_safe(table: &ForeignTable) -> bool {
    table.options().program.is_none() && table.options().on_error == OnError::Stop
}

impl Relation {
    pub fn new(planning: Planning, table: ForeignTable) -> Self {
        let number = planning.rel().relid;
        let mut translator = Translator::new(&table, number, Vec::new());
        let filter = split_conditions(&mut translator, &planning.conditions());
        let (size, mut top, mut refusals) = (Size::estimate(planning, &table), None, Vec::new());
        refusals.extend(planning.is_grouped_with_others().then_some(("aggregation", None, Refusal::OnePart)));
        if let Some(ordering) = limited_ordering(planning, Stage::Rows) {
            let is_undecided = |node: &Node| {
                node.vars()
                    .into_iter()
                    .filter_map(|var| translator.column(var))
                    .any(|column| size.is_often_undecided(column))
            };
            let pushed = match ordering {
                Err(refusal) => Err((None, refusal)),
                Ok(_) if !filter.local.is_empty() => Err((None, Refusal::LocalFilter)),
                Ok(ordering)
                    if filter.pushed.iter().chain(ordering.keys.first().map(|(key, _)| key)).any(is_undecided) =>
                {
                    Err((None, Refusal::OftenUndecided))
                }
                Ok(ordering) => push_top_n(&mut translator, &ordering, Ranked::Rows),
            };
            top = pushed.map_err(|(culprit, refusal)| refusals.push((top::CLAUSE, culprit, refusal))).ok();
        }
        let arguments = translator.arguments;
        Self { table, number, filter, arguments, size, outputs: planning.outputs(), top, refusals }
    }

    pub fn files(&self) -> usize {
        self.size.extent.as_ref().map_or(1, |extent| extent.files.max(1))
    }

    /// How many rows leave the engine, and how many of those pass PostgreSQL's conditions too.
    pub fn estimate_rows(&self, planning: Planning) -> (f64, f64) {
        let (returned, rows) = self.size.narrowed(planning, &self.filter);
        let most = if self.top.is_some() { top::most_candidates(planning) } else { f64::INFINITY };
        (returned.min(most), rows.min(most))
    }

    /// Whether it is a subquery's scan that will look up rows by a value from outside, as it is repeated.
    pub fn is_looked_up(&self, planning: Planning) -> bool {
        let varying: Vec<_> = self.arguments.iter().map(|(node, _)| node.varies_between_scans()).collect();
        planning.info().query_level > 1
            && !Conditions::new(&self.filter.exprs, &varying).keys.is_empty()
            && self.allows_lookups()
    }

    fn allows_lookups(&self) -> bool {
        self.size.extent.is_some()
            && self.size.streamed_bytes == 0.0
            && self.size.tuples * LOOKUP_BYTES_PER_ROW as f64 <= settings::memory_limit() as f64
    }

    /// Whether a join may repeat the scan. Each pass would report the rows that `on_error` passes over.
    pub fn may_be_probed(&self) -> bool {
        self.allows_lookups() && self.table.options().on_error == OnError::Stop
    }

    /// Whether processes can share the scan, and might gain by it.
    pub fn may_be_shared(&self, planning: Planning) -> bool {
        let is_one_stream = self.files() == 1 && self.size.streamed_bytes > 0.0;
        // The leader chooses the files once, for all rescans.
        let files_vary = self.filter.for_files.iter().any(|condition| condition.varies_between_scans());
        let is_short = self.top.is_some() || planning.is_only_input() && planning.stops_early();
        let rel = planning.rel();
        rel.consider_parallel && rel.lateral_relids.is_null() && !is_one_stream && !files_vary && !is_short
    }

    /// A plan that feeds `sink` with the rows that pass the pushed conditions, and its `fdw_exprs`.
    pub fn plan(&self, filter: &Filter, sink: Sink, arguments: &[(Node, Role)]) -> (Plan, Vec<Node>) {
        let mut plan = Plan::new(self.table.oid, self.number, Query { filter: filter.exprs.clone(), sink });
        plan.filter = plan.add_all(filter.pushed.iter().copied());
        plan.rechecked = plan.add_all(filter.rechecked());
        plan.file_filter = plan.add_all(filter.for_files.iter().copied());
        plan.roles = arguments.iter().map(|&(_, role)| role).collect();
        (plan, arguments.iter().map(|&(node, _)| node.copy()).collect())
    }

    /// The columns that each row must have, if `local` are the conditions that PostgreSQL will try on it.
    pub fn needed_columns(&self, local: &[Node]) -> Vec<usize> {
        let mut is_needed = vec![false; self.table.attributes.len()];
        let vars = self.outputs.iter().chain(local).flat_map(|node| node.vars());
        for var in vars.filter(|var| var.varno as u32 == self.number) {
            match var.varattno {
                0 => is_needed.fill(true),
                attribute => self.table.column_of(attribute).into_iter().for_each(|column| is_needed[column] = true),
            }
        }
        (0..is_needed.len()).filter(|&column| is_needed[column]).collect()
    }

    pub fn plan_rows(&self, local: &[Node], arguments: &[(Node, Role)]) -> (Plan, Vec<Node>) {
        let (columns, (top, keys)) = (self.needed_columns(local), self.top.clone().unzip());
        let (mut plan, arguments) = self.plan(&self.filter, Sink::Rows { columns, top }, arguments);
        plan.sort_keys = plan.add_all(keys.unwrap_or_default());
        self.filter.local.iter().for_each(|&(condition, refusal)| plan.refuse("a condition", Some(condition), refusal));
        self.refusals.iter().for_each(|&(clause, culprit, refusal)| plan.refuse(clause, culprit, refusal));
        (plan, arguments)
    }
}
