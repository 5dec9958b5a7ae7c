//! ANALYZE: the scan counts the rows and lets a few through by chance, and a reservoir keeps as many as are wanted.

use std::ffi::c_int;
use std::sync::Arc;

use csvfdw_engine::expr::Expr;
use csvfdw_engine::options::OnError;
use csvfdw_engine::run::{Extent, Job, Query, Sample, Sink};
use csvfdw_engine::source::Stamp;
use pgrx::PgMemoryContexts;
use pgrx::pg_sys::{self, HeapTuple, Relation};

use crate::executor::{Execution, Surroundings};
use crate::pg::eval::Context;
use crate::pg::slot::Slot;
use crate::pg::{self, Result, guard, owned_by_context, statistics};
use crate::plan::Plan;
use crate::settings;
use crate::table::ForeignTable;

/// How many times the wanted rows to aim for, so that a poor estimate seldom means a second scan.
const MARGIN: f64 = 2.0;

/// Programs and pipes are skipped: reading them may use them up.
pub unsafe extern "C-unwind" fn prepare(
    relation: Relation,
    acquire: *mut pg_sys::AcquireSampleRowsFunc,
    pages: *mut pg_sys::BlockNumber,
) -> bool {
    // SAFETY: PostgreSQL calls this with an open relation, and places for the results.
    unsafe {
        guard(|| {
            let table = ForeignTable::load((*relation).rd_id)?;
            let files = table.files()?;
            // A missing file is an error, as in file_fdw.
            files.first().map(|path| Stamp::of(path)).transpose()?;
            let Some(extent) = Extent::of(&files).filter(|_| table.options().program.is_none()) else {
                return Ok(false);
            };
            *acquire = Some(acquire_rows);
            *pages = statistics::pages(extent.bytes);
            Ok(true)
        })
    }
}

unsafe extern "C-unwind" fn acquire_rows(
    relation: Relation,
    _: c_int,
    out: *mut HeapTuple,
    wanted: c_int,
    live_rows: *mut f64,
    dead_rows: *mut f64,
) -> c_int {
    // SAFETY: PostgreSQL calls this with an open relation, room for `wanted` rows, and places for the counts.
    unsafe {
        guard(|| {
            let wanted = wanted as usize;
            let mut expected = expected_rows(&ForeignTable::load((*relation).rd_id)?)?;
            loop {
                let chance = (MARGIN * wanted as f64 + 100.0) / expected;
                let (mut rows, total) = scan(relation, chance, wanted)?;
                if rows.len() < wanted && chance < 1.0 {
                    expected = total.min(expected / 2.0);
                    continue;
                }
                // In file order, from which PostgreSQL works out each column's correlation.
                rows.sort_unstable_by_key(|&(place, _)| place);
                rows.iter().enumerate().for_each(|(nth, &(_, row))| out.add(nth).write(row));
                (*live_rows, *dead_rows) = (total, 0.0);
                return Ok(rows.len() as c_int);
            }
        })
    }
}

/// 0 if every row is to come to the backend. Under `on_error`, only it can tell which rows count.
fn expected_rows(table: &ForeignTable) -> Result<f64> {
    let extent = Extent::of(&table.files()?).filter(|_| table.options().on_error == OnError::Stop);
    let sample = extent.and_then(|extent| {
        let query = Arc::new(Query { filter: Vec::new(), sink: Sink::Rows { columns: Vec::new(), top: None } });
        Sample::take(&Job::new(table.engine.clone(), query, Vec::new(), extent.inputs(), settings::for_scan()), &extent)
    });
    Ok(sample.map_or(0.0, |sample| sample.rows))
}

/// Up to `wanted` rows, each with a number that follows file order, and the count of all rows.
///
/// # Safety
/// `relation` must be an open table of this wrapper's.
unsafe fn scan(relation: Relation, chance: f64, wanted: usize) -> Result<(Vec<(u64, HeapTuple)>, f64)> {
    // SAFETY: the caller's promise. The executor's memory owns the scan, after an error too, and rows are copied out.
    unsafe {
        let table = ForeignTable::load((*relation).rd_id)?;
        let filter = Vec::from_iter((chance < 1.0).then_some(Expr::Chance(chance)));
        let sink = Sink::Rows { columns: (0..table.attributes.len()).collect(), top: None };
        let plan = Plan::new(table.oid, 0, Query { filter, sink });
        let estate = pg_sys::CreateExecutorState();
        let execution = &mut *PgMemoryContexts::For((*estate).es_query_cxt).switch_to(|memory| {
            let slot = || Slot::new(estate, (*relation).rd_att);
            let context = Context::new(pg_sys::CreateExprContext(estate));
            let around = Surroundings { memory: memory.value(), context, row: slot(), out: slot() };
            owned_by_context(Execution::new(plan, table, Vec::new(), around))
        });

        let (mut kept, mut seen) = (Vec::new(), 0);
        let (row_memory, out) = (execution.around.context.row_memory(), execution.around.out);
        while execution.take_ready_row() || row_memory.run(|| execution.next_row())? {
            seen += 1;
            if kept.len() < wanted {
                kept.push((seen, pg_sys::ExecCopySlotHeapTuple(out.as_ptr())));
            } else if let Some(replaced) = kept.get_mut(statistics::random_below(seen) as usize) {
                pg::check_for_interrupts();
                pg_sys::heap_freetuple(replaced.1);
                *replaced = (seen, pg_sys::ExecCopySlotHeapTuple(out.as_ptr()));
            }
        }
        let total = if chance < 1.0 { execution.statistics().totals.rows } else { seen };
        pg_sys::ExecResetTupleTable((*estate).es_tupleTable, false);
        pg_sys::FreeExecutorState(estate);
        Ok((kept, total as f64))
    }
}
