//! Costs, and how many workers a scan can use.

use csvfdw_engine::run::SCANS_BEFORE_LOOKUPS;
use pgrx::pg_sys;

use super::relation::Relation;
use crate::pg::planning::{Join, Planning};
use crate::pg::statistics;
use crate::pg::version::PathParts;
use crate::settings;

/// Below the fuzz that `add_path` allows between costs.
pub const CLEARLY_LESS: f64 = 0.9;
/// In units of `cpu_tuple_cost`, which is taken to be 30 ns.
const COST_OF_OPENING: f64 = 1000.0;
const COST_PER_BYTE: f64 = 0.0033;
const COST_PER_STREAMED_BYTE: f64 = 0.03;
const COST_PER_VALUE: f64 = 0.1;
/// Of a type that only the backend converts, with its input function.
const COST_PER_SLOW_VALUE: f64 = 6.0;
const COST_PER_RETURNED_ROW: f64 = 0.5;
const COST_PER_LOOKED_UP_ROW: f64 = 60.0;
/// Conditions that cost this much for each row are worth sparing by look-ups.
const COSTLY_CONDITIONS: f64 = 100.0;
/// The ordinary scans that come before the first look-up, and the one that notes the records.
const SCANS_FOR_LOOKUPS: f64 = (SCANS_BEFORE_LOOKUPS + 1) as f64;
/// Threads scan while the backend works on earlier rows, which a sum of costs does not show. So a scan that
/// processes share is charged this much more, and wins only if there is much work above it.
const PROCESS_HANDICAP: f64 = 1.6;
/// Less text than this does not keep another thread busy.
const BYTES_PER_THREAD: f64 = 1e6;

/// Who runs a scan.
#[derive(Clone, Copy)]
pub enum Crew {
    /// The backend, with its threads.
    Threads,
    /// Each process of a parallel query, in full and with one thread.
    EachProcess,
    /// This many workers and the leader, between them.
    Workers(usize),
}

pub struct Costs {
    /// For each process.
    pub rows: f64,
    pub startup: f64,
    pub total: f64,
}

impl Costs {
    pub fn into_parts(self, planning: Planning) -> PathParts {
        let (target, private) = (std::ptr::null_mut(), std::ptr::null_mut());
        PathParts {
            rel: planning.rel_pointer(),
            target,
            rows: self.rows,
            startup_cost: self.startup,
            total_cost: self.total,
            private,
        }
    }
}

fn tuple_cost() -> f64 {
    // SAFETY: only the backend's thread sets it.
    unsafe { pg_sys::cpu_tuple_cost }
}

pub fn threads(relation: &Relation) -> f64 {
    (relation.size.text_bytes / BYTES_PER_THREAD).clamp(1.0, settings::max_threads() as f64)
}

/// The engine's work, if it converts this many values of each row that passes, when `hands` share it.
fn of_scanning(relation: &Relation, values_per_row: usize, hands: f64) -> f64 {
    let (size, files) = (&relation.size, relation.files() as f64);
    let values = size.tuples * relation.filter.exprs.len() as f64 + size.returned * values_per_row as f64;
    let shared = COST_OF_OPENING * (files - 1.0) + size.text_bytes * COST_PER_BYTE + values * COST_PER_VALUE;
    let unpacking = size.streamed_bytes * COST_PER_STREAMED_BYTE;
    tuple_cost() * (COST_OF_OPENING + shared / hands + unpacking / hands.min(files))
}

/// The same for one process, which may look rows up instead.
fn of_scanning_alone(planning: Planning, relation: &Relation, values_per_row: usize, threads: f64) -> f64 {
    let scanning = of_scanning(relation, values_per_row, threads);
    let looking_up = tuple_cost() * (COST_OF_OPENING + relation.size.returned * COST_PER_LOOKED_UP_ROW);
    if relation.is_looked_up(planning) { scanning.min(looking_up) } else { scanning }
}

/// Of a scan that returns rows.
pub fn of_rows(planning: Planning, relation: &Relation, crew: Crew) -> Costs {
    let local = relation.filter.local_conditions();
    let needed = relation.needed_columns(&local).into_iter().map(|column| &relation.table.engine.columns[column]);
    let slow_values = needed.filter(|column| column.datum_type().is_none()).count() as f64;
    let per_row = tuple_cost() * (COST_PER_RETURNED_ROW + slow_values * COST_PER_SLOW_VALUE);
    let (local, outputs) = (planning.cost_of(&local), planning.outputs());
    let (values, target) = (outputs.len() + relation.filter.local.len(), planning.cost_of(&outputs));
    let (scanning, processes) = match crew {
        Crew::Threads => (of_scanning_alone(planning, relation, values, threads(relation)), 1.0),
        Crew::EachProcess => (of_scanning_alone(planning, relation, values, 1.0), 1.0),
        Crew::Workers(workers) => {
            let hands = (workers + usize::from(leader_takes_part())) as f64;
            (of_scanning(relation, values, hands) * PROCESS_HANDICAP, parallel_divisor(workers))
        }
    };
    let returning = relation.size.returned * (per_row + local.per_tuple) + relation.size.rows * target.per_tuple;
    let preparing = local.startup + target.startup;
    Costs {
        rows: (relation.size.rows / processes).round().max(1.0),
        startup: preparing + tuple_cost() * COST_OF_OPENING,
        total: preparing + scanning + returning / processes,
    }
}

pub fn has_costly_conditions(planning: Planning, relation: &Relation) -> bool {
    planning.cost_of(&relation.filter.local_conditions()).per_tuple >= tuple_cost() * COSTLY_CONDITIONS
}

/// Of one scan for one outer row. `None` if the loop, should it have to read the file each time, would cost more
/// than one scan of all the rows.
pub fn of_probe(planning: Planning, relation: &Relation, join: &Join) -> Option<Costs> {
    let (whole, part) = (of_rows(planning, relation, Crew::Threads), join.rows / relation.size.rows);
    let scanning = of_scanning(relation, 1, threads(relation));
    let finding = tuple_cost() * relation.size.returned * part * COST_PER_LOOKED_UP_ROW
        + scanning * SCANS_FOR_LOOKUPS / join.outer_rows;
    let total = whole.startup + finding.min(scanning) + whole.total * part;
    (scanning * join.outer_rows < whole.total).then_some(Costs { rows: join.rows, startup: whole.startup, total })
}

/// The cost of the first group, and of all.
pub fn of_groups(planning: Planning, relation: &Relation, values_per_row: usize, groups: f64) -> (f64, f64) {
    let startup = of_scanning_alone(planning, relation, values_per_row, threads(relation));
    (startup, startup + groups * tuple_cost())
}

fn leader_takes_part() -> bool {
    // SAFETY: only the backend's thread sets it.
    unsafe { pg_sys::parallel_leader_participation }
}

/// As get_parallel_divisor does, which is not exported.
fn parallel_divisor(workers: usize) -> f64 {
    let leader = if leader_takes_part() { (1.0 - 0.3 * workers as f64).max(0.0) } else { 0.0 };
    workers as f64 + leader
}

/// How many workers to share a scan with: as many as for a table of its size, if there are cores for them.
pub fn workers(planning: Planning, relation: &Relation) -> usize {
    let pages = statistics::pages(relation.size.text_bytes);
    let spare_cores = settings::cores().max(settings::max_threads()) - usize::from(leader_takes_part());
    // SAFETY: the relation is the planner's, and the rest are settings.
    unsafe {
        if i64::from(pages) < pg_sys::min_parallel_table_scan_size.into() {
            return 0;
        }
        let most = pg_sys::max_parallel_workers_per_gather.min(spare_cores.max(1) as i32);
        pg_sys::compute_parallel_worker(planning.rel_pointer(), pages.into(), -1.0, most) as usize
    }
}
