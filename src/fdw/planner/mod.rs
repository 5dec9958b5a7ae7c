//! The planner's callbacks: sizes, paths and the plan.

mod cost;
mod grouping;
mod relation;

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, List, Oid, PlannerInfo, RelOptInfo, UpperRelationKind};

use self::relation::Relation;
use crate::pg::node::{Node, items, list};
use crate::pg::planning::{Planning, restrictions};
use crate::pg::version::{self, PathParts};
use crate::pg::{guard, owned_by_context};
use crate::table::ForeignTable;

/// What `get_rel_size` left, unless the relation is no plain scan of a table.
///
/// # Safety
/// `rel` must belong to this wrapper, and the result must not outlive the callback.
unsafe fn relation<'a>(rel: *mut RelOptInfo) -> Option<&'a mut Relation> {
    // SAFETY: only `get_rel_size` sets the field, to a value that lives as long as the planning.
    unsafe { (*rel).fdw_private.cast::<Relation>().as_mut() }
}

pub unsafe extern "C-unwind" fn is_parallel_safe(
    _: *mut PlannerInfo,
    _: *mut RelOptInfo,
    entry: *mut pg_sys::RangeTblEntry,
) -> bool {
    // SAFETY: PostgreSQL calls this with a foreign table's entry.
    unsafe { guard(|| Ok(relation::is_parallel_safe(&ForeignTable::load((*entry).relid)?))) }
}

pub unsafe extern "C-unwind" fn get_rel_size(root: *mut PlannerInfo, rel: *mut RelOptInfo, table: Oid) {
    // SAFETY: PostgreSQL calls this with its own structures, in the planning's memory context.
    unsafe {
        guard(|| {
            let relation = Relation::new(Planning::new(root, rel), ForeignTable::load(table)?);
            ((*rel).tuples, (*rel).rows) = (relation.size.tuples, relation.size.rows);
            (*rel).fdw_private = owned_by_context(relation).cast();
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn get_paths(root: *mut PlannerInfo, rel: *mut RelOptInfo, _: Oid) {
    // SAFETY: PostgreSQL calls this with its own structures, after `get_rel_size`.
    unsafe {
        guard(|| {
            let relation = relation(rel).expect("sized before");
            let (startup_cost, total_cost) = cost::of_rows(Planning::new(root, rel), relation);
            let parts =
                PathParts { rel, target: null_mut(), rows: (*rel).rows, startup_cost, total_cost, private: null_mut() };
            pg_sys::add_path(rel, version::scan_path(root, parts));
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn get_upper_paths(
    root: *mut PlannerInfo,
    stage: UpperRelationKind::Type,
    input: *mut RelOptInfo,
    output: *mut RelOptInfo,
    extra: *mut c_void,
) {
    // SAFETY: PostgreSQL calls this with its own structures, and `extra` is of the type that the stage says.
    unsafe {
        guard(|| {
            let Some(relation) = relation(input).filter(|_| !pg_sys::is_dummy_rel(input)) else { return Ok(()) };
            let (input, query) = (Planning::new(root, input), &*(*root).parse);
            let is_part = input.rel().reloptkind == pg_sys::RelOptKind::RELOPT_OTHER_MEMBER_REL;
            let (target, clauses, having) = match stage {
                UpperRelationKind::UPPERREL_GROUP_AGG => (
                    (*output).reltarget,
                    query.groupClause,
                    items((*extra.cast::<pg_sys::GroupPathExtraData>()).havingQual.cast()),
                ),
                UpperRelationKind::UPPERREL_PARTIAL_GROUP_AGG if is_part => {
                    ((*output).reltarget, query.groupClause, Vec::new())
                }
                UpperRelationKind::UPPERREL_DISTINCT if !query.hasDistinctOn && !query.hasTargetSRFs => {
                    ((*root).upper_targets[stage as usize], query.distinctClause, Vec::new())
                }
                _ => return Ok(()),
            };
            if let Some(mut parts) = grouping::plan(input, relation, &*target, clauses, having) {
                // It does less than any of PostgreSQL's own paths, whatever the estimates say.
                let rivals =
                    items((*output).pathlist).into_iter().map(|path| (*path.as_ptr::<pg_sys::Path>()).total_cost);
                parts.total_cost = rivals.fold(parts.total_cost, |own, rival| own.min(rival * cost::CLEARLY_LESS));
                let parts =
                    PathParts { rel: output, target, startup_cost: parts.startup_cost.min(parts.total_cost), ..parts };
                pg_sys::add_path(output, version::upper_path(root, parts));
            }
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn get_plan(
    _: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    _: Oid,
    path: *mut pg_sys::ForeignPath,
    targets: *mut List,
    conditions: *mut List,
    outer: *mut pg_sys::Plan,
) -> *mut pg_sys::ForeignScan {
    // SAFETY: PostgreSQL calls this with its own structures, and one of the paths made above.
    unsafe {
        guard(|| {
            let Some(relation) = relation(rel) else {
                let [private, arguments, outputs, having] = grouping::unpack((*path).fdw_private);
                return Ok(pg_sys::make_foreignscan(
                    targets,
                    having,
                    0,
                    arguments,
                    private,
                    outputs,
                    null_mut(),
                    outer,
                ));
            };
            let all = restrictions(conditions)
                .into_iter()
                .filter(|info| !info.pseudoconstant)
                .map(|info| Node::of(info.clause));
            let (pushed, local): (Vec<_>, Vec<_>) =
                all.partition(|condition| relation.filter.pushed.contains(condition));
            let (plan, arguments) = relation.plan_rows(&local);
            let (local, rechecked) = (list(local), list(pushed));
            Ok(pg_sys::make_foreignscan(
                targets,
                local,
                (*rel).relid,
                list(arguments),
                plan.to_list(),
                null_mut(),
                rechecked,
                outer,
            ))
        })
    }
}
