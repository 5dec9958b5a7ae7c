//! The executor's callbacks.

mod arguments;
mod convert;
mod execution;
mod files;
mod groups;
mod progress;
mod reader;
mod tally;

use std::ffi::c_int;

use pgrx::pg_sys::{self, ForeignScanState};

pub use self::execution::{Execution, Statistics, Surroundings, parallel};
pub use self::reader::{Reader, Step};
use crate::pg::eval::Context;
use crate::pg::node::items;
use crate::pg::slot::Slot;
use crate::pg::{guard, owned_by_context, version};
use crate::plan::Plan;
use crate::table::ForeignTable;

/// `None` under a plain EXPLAIN.
///
/// # Safety
/// `node` must be one of this wrapper's scans, and the result must not outlive the callback.
pub unsafe fn execution<'a>(node: *mut ForeignScanState) -> Option<&'a mut Execution> {
    // SAFETY: only `begin` sets the field, to a value that lives as long as the query.
    unsafe { (*node).fdw_state.cast::<Execution>().as_mut() }
}

/// The node's plan, and its table's place in the range table.
///
/// # Safety
/// As for [`execution`].
pub unsafe fn scan_of<'a>(node: *mut ForeignScanState) -> (&'a pg_sys::ForeignScan, u32) {
    // SAFETY: such a node's plan is a ForeignScan of one table.
    unsafe {
        let scan = &*(*node).ss.ps.plan.cast::<pg_sys::ForeignScan>();
        (scan, pg_sys::bms_next_member(version::scanned_relations(scan), -1) as u32)
    }
}

pub unsafe extern "C-unwind" fn begin(node: *mut ForeignScanState, flags: c_int) {
    if flags as u32 & pg_sys::EXEC_FLAG_EXPLAIN_ONLY != 0 {
        return;
    }
    // SAFETY: PostgreSQL calls this with its own node, in the query's memory context, which so owns the scan. That
    // frees it after an error too, when `end` is not called.
    unsafe {
        guard(|| {
            let ((scan, table_number), estate) = (scan_of(node), (*node).ss.ps.state);
            let relation = &*pg_sys::ExecOpenScanRelation(estate, table_number, flags);
            let around = Surroundings {
                memory: (*estate).es_query_cxt,
                context: Context::new((*node).ss.ps.ps_ExprContext),
                row: Slot::new(estate, relation.rd_att),
                out: Slot::new(estate, (*(*node).ss.ss_ScanTupleSlot).tts_tupleDescriptor),
            };
            let (plan, table) = (Plan::from_list(scan.fdw_private), ForeignTable::load(relation.rd_id)?);
            (*node).fdw_state = owned_by_context(Execution::new(plan, table, items(scan.fdw_exprs), around)).cast();
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn iterate(node: *mut ForeignScanState) -> *mut pg_sys::TupleTableSlot {
    // SAFETY: PostgreSQL calls this with its own node, after `begin`.
    unsafe {
        guard(|| {
            let execution = execution(node).expect("begun before");
            if !execution.take_ready_row() && !execution.next_row()? {
                execution.around.out.clear();
            }
            Ok(execution.around.out.as_ptr())
        })
    }
}

pub unsafe extern "C-unwind" fn rescan(node: *mut ForeignScanState) {
    // SAFETY: PostgreSQL calls this with its own node.
    unsafe {
        guard(|| {
            execution(node).into_iter().for_each(Execution::rewind);
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn end(node: *mut ForeignScanState) {
    // SAFETY: PostgreSQL calls this with its own node.
    unsafe {
        guard(|| {
            if let Some(execution) = execution(node) {
                execution.rewind();
                execution.tally.report(&execution.table);
            }
            Ok(())
        })
    }
}
