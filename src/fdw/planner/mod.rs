//! The planner's callbacks: sizes, paths and the plan.

mod cost;
mod grouping;
pub mod hooks;
mod probe;
mod relation;
mod size;
mod top;

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, List, Oid, PlannerInfo, RelOptInfo, UpperRelationKind};

use self::cost::Crew;
use self::grouping::Wanted;
use self::probe::Keys;
use self::relation::Relation;
use self::top::Stage;
use crate::pg::node::{Kind, Node, items, list};
use crate::pg::planning::{Planning, clauses};
use crate::pg::version::{self, PathParts};
use crate::pg::{guard, owned_by_context};
use crate::pushdown::Refusal;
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
            let planning = Planning::new(root, rel);
            let relation = owned_by_context(Relation::new(planning, ForeignTable::load(table)?));
            ((*rel).fdw_private, (*rel).tuples) = (relation.cast(), (*relation).size.tuples);
            ((*relation).size.returned, (*relation).size.rows) = (*relation).estimate_rows(planning);
            let Relation { table, size, .. } = &*relation;
            (*rel).rows = size.rows;
            // Two processes must not both read a pipe.
            (*rel).consider_parallel &= size.extent.is_some();
            for output in planning.outputs() {
                let Kind::Var(var) = output.kind() else { continue };
                let width = table.column_of(var.varattno).and_then(|column| size.width(table, column));
                width.into_iter().for_each(|width| planning.set_width(var, width));
            }
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn get_paths(root: *mut PlannerInfo, rel: *mut RelOptInfo, _: Oid) {
    // SAFETY: PostgreSQL calls this with its own structures, after `get_rel_size`.
    unsafe {
        guard(|| {
            let (planning, relation) = (Planning::new(root, rel), &*relation(rel).expect("sized before"));
            let path = |crew| {
                version::scan_path(
                    root,
                    cost::of_rows(planning, relation, crew).into_parts(planning),
                    (*rel).lateral_relids,
                )
            };
            let threaded = path(Crew::Threads);
            if (*threaded).parallel_safe && cost::threads(relation) > 1.0 {
                (*threaded).parallel_safe = false;
                pg_sys::add_path(rel, path(Crew::EachProcess));
            }
            pg_sys::add_path(rel, threaded);
            for (join, parts) in probe::paths(planning, relation) {
                let probe = version::scan_path(root, parts, join.outer_set);
                (*probe).parallel_safe = false;
                pg_sys::add_path(rel, probe);
            }
            let workers = if relation.may_be_shared(planning) { cost::workers(planning, relation) } else { 0 };
            if workers > 0 {
                let shared = path(Crew::Workers(workers));
                ((*shared).parallel_aware, (*shared).parallel_workers) = (true, workers as i32);
                pg_sys::add_partial_path(rel, shared);
            }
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
            let (stage, target, clauses, having) = match stage {
                UpperRelationKind::UPPERREL_GROUP_AGG => (
                    Stage::Groups,
                    (*output).reltarget,
                    query.groupClause,
                    items((*extra.cast::<pg_sys::GroupPathExtraData>()).havingQual.cast()),
                ),
                UpperRelationKind::UPPERREL_PARTIAL_GROUP_AGG if is_part => {
                    (Stage::PartialGroups, (*output).reltarget, query.groupClause, Vec::new())
                }
                UpperRelationKind::UPPERREL_DISTINCT if query.hasDistinctOn || query.hasTargetSRFs => {
                    relation.refusals.push(("DISTINCT", None, Refusal::Ungrouped));
                    return Ok(());
                }
                UpperRelationKind::UPPERREL_DISTINCT => {
                    (Stage::Distinct, (*root).upper_targets[stage as usize], query.distinctClause, Vec::new())
                }
                _ => return Ok(()),
            };
            if let Some(mut parts) =
                grouping::plan(input, relation, Wanted { stage, target: &*target, clauses, having })
            {
                // It does less than any of PostgreSQL's own paths, whatever the estimates say.
                let (rivals, path) = (items((*output).pathlist), |node: &Node| &*node.as_ptr::<pg_sys::Path>());
                let costs = rivals.iter().map(|rival| path(rival).total_cost);
                parts.total_cost = costs.fold(parts.total_cost, |own, rival| own.min(rival * cost::CLEARLY_LESS));
                // An order would keep a rival alive, though sorting the groups is never more work than sorting the rows.
                (*output).pathlist = list(rivals.into_iter().filter(|rival| path(rival).pathkeys.is_null()));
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
            let (pushed, local): (Vec<_>, Vec<_>) =
                clauses(conditions).into_iter().partition(|condition| relation.filter.pushed.contains(condition));
            let join = (*path).path.param_info.as_ref().filter(|_| (*rel).lateral_relids.is_null());
            let outer_relation = join.map(|join| pg_sys::bms_singleton_member(join.ppi_req_outer) as u32);
            let keys =
                Keys::among(&join.map_or(Vec::new(), |join| clauses(join.ppi_clauses)), relation, outer_relation);
            let (mut plan, arguments) = relation.plan_rows(&local, &keys.arguments);
            // PostgreSQL tries them again, as they are among the local conditions.
            let conditions = plan.add_all(keys.conditions);
            plan.rechecked.extend(conditions);
            plan.query.filter.splice(0..0, keys.exprs);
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
