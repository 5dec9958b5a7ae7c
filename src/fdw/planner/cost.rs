//! Sizes and costs.

use csvfdw_engine::source::Stamp;
use pgrx::pg_sys;

use super::relation::Relation;
use crate::pg::planning::Planning;
use crate::pushdown::Filter;
use crate::table::ForeignTable;

/// Below the fuzz that `add_path` allows between costs.
pub const CLEARLY_LESS: f64 = 0.9;
/// For a file that cannot be measured.
const UNKNOWN_BYTES: f64 = 1e6;
const BYTES_PER_FIELD: f64 = 8.0;
/// In units of `cpu_tuple_cost`.
const COST_OF_OPENING: f64 = 1000.0;
const COST_PER_BYTE: f64 = 0.002;
const COST_PER_VALUE: f64 = 0.04;

pub struct Size {
    pub bytes: f64,
    pub tuples: f64,
    /// Those that pass the pushed conditions, and those that pass all.
    pub returned: f64,
    pub rows: f64,
}

impl Size {
    pub fn estimate(planning: Planning, table: &ForeignTable, filter: &Filter) -> Self {
        let stamp = table.options().filename.as_ref().and_then(|path| Stamp::of(path.as_ref()).ok());
        let bytes = stamp.map_or(UNKNOWN_BYTES, |stamp| stamp.size as f64);
        let tuples = (bytes / (BYTES_PER_FIELD * table.attributes.len().max(1) as f64)).round().max(1.0);
        let local: Vec<_> = filter.local.iter().map(|&(condition, _)| condition).collect();
        let returned = tuples * planning.selectivity(&filter.pushed);
        Self { bytes, tuples, returned, rows: (returned * planning.selectivity(&local)).round().max(1.0) }
    }
}

fn tuple_cost() -> f64 {
    // SAFETY: only the backend's thread sets it.
    unsafe { pg_sys::cpu_tuple_cost }
}

fn of_scanning(relation: &Relation) -> f64 {
    let Size { bytes, tuples, .. } = relation.size;
    tuple_cost()
        * (COST_OF_OPENING + bytes * COST_PER_BYTE + tuples * COST_PER_VALUE * relation.filter.exprs.len() as f64)
}

/// The cost of the first row, and of all.
pub fn of_rows(planning: Planning, relation: &Relation) -> (f64, f64) {
    let local: Vec<_> = relation.filter.local.iter().map(|&(condition, _)| condition).collect();
    let local = planning.cost_of(&local);
    let per_row = tuple_cost() * (0.5 + COST_PER_VALUE * planning.outputs().len() as f64) + local.per_tuple;
    (
        tuple_cost() * COST_OF_OPENING + local.startup,
        of_scanning(relation) + local.startup + relation.size.returned * per_row,
    )
}

pub fn of_groups(relation: &Relation, values_per_row: usize, groups: f64) -> (f64, f64) {
    let startup =
        of_scanning(relation) + tuple_cost() * COST_PER_VALUE * relation.size.returned * values_per_row as f64;
    (startup, startup + groups * tuple_cost())
}
