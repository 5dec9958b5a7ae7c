//! What the planner is told outside a wrapper's callbacks: the sample's statistics, and to be wary of loops.

use std::sync::OnceLock;

use pgrx::pg_sys::{self, NodeTag, PlannerInfo, RelOptInfo};

use super::relation::Relation;
use crate::pg::node::{Node, items};
use crate::pg::{guard, statistics};

static EARLIER_STATISTICS: OnceLock<pg_sys::get_relation_stats_hook_type> = OnceLock::new();
static EARLIER_JOINS: OnceLock<pg_sys::set_join_pathlist_hook_type> = OnceLock::new();

pub fn install() {
    // SAFETY: only the backend's thread uses the hooks.
    unsafe {
        EARLIER_STATISTICS.get_or_init(|| (&raw mut pg_sys::get_relation_stats_hook).replace(Some(column_statistics)));
        EARLIER_JOINS.get_or_init(|| (&raw mut pg_sys::set_join_pathlist_hook).replace(Some(guard_against_loops)));
    }
}

/// The relation at a place in the range table, if it is one of this wrapper's and has been sized.
///
/// # Safety
/// `number` must be within the planner's arrays, and the result must not outlive the hook.
unsafe fn relation_at<'a>(root: *mut PlannerInfo, number: usize) -> Option<&'a Relation> {
    // SAFETY: the caller's promise. An entry is null or a relation, and the callback tells whose it is.
    unsafe {
        let rel = (*(*root).simple_rel_array.add(number)).as_ref()?;
        let sized_by = rel.fdwroutine.as_ref()?.GetForeignRelSize?;
        let is_ours = std::ptr::fn_addr_eq(sized_by, super::get_rel_size as unsafe extern "C-unwind" fn(_, _, _));
        is_ours.then(|| rel.fdw_private.cast::<Relation>().as_ref())?
    }
}

/// Without a count of distinct values PostgreSQL takes it to be 200, and misjudges every join.
unsafe extern "C-unwind" fn column_statistics(
    root: *mut PlannerInfo,
    entry: *mut pg_sys::RangeTblEntry,
    attribute: pg_sys::AttrNumber,
    out: *mut pg_sys::VariableStatData,
) -> bool {
    // SAFETY: PostgreSQL calls this with its own structures, and this frame has nothing to drop.
    unsafe {
        if EARLIER_STATISTICS.get().copied().flatten().is_some_and(|earlier| earlier(root, entry, attribute, out)) {
            return true;
        }
        if (*entry).relkind as u8 != pg_sys::RELKIND_FOREIGN_TABLE || (*entry).inh {
            return false;
        }
        guard(|| {
            let mut numbers = 1..(*root).simple_rel_array_size as usize;
            let number = numbers.find(|&number| *(*root).simple_rte_array.add(number) == entry);
            let found = number.and_then(|number| relation_at(root, number)).and_then(|relation| {
                let spread = relation.size.spread_unless_analyzed(relation.table.column_of(attribute)?)?;
                Some((spread.null_fraction(), spread.distinct(relation.size.tuples)))
            });
            Ok(found.map(|(nulls, distinct)| statistics::supply(&mut *out, nulls, distinct)).is_some())
        })
    }
}

/// Files have no indexes, so a nested loop that meets more rows than expected costs far more than a hash join.
unsafe extern "C-unwind" fn guard_against_loops(
    root: *mut PlannerInfo,
    join: *mut RelOptInfo,
    outer: *mut RelOptInfo,
    inner: *mut RelOptInfo,
    kind: pg_sys::JoinType::Type,
    extra: *mut pg_sys::JoinPathExtraData,
) {
    // SAFETY: PostgreSQL calls this with its own structures, and this frame has nothing to drop. A relation's members
    // are places in the range table.
    unsafe {
        if let Some(earlier) = EARLIER_JOINS.get().copied().flatten() {
            earlier(root, join, outer, inner, kind, extra);
        }
        guard(|| {
            let any_reads_files = |rel: *mut RelOptInfo| {
                let after =
                    |number: &i32| Some(pg_sys::bms_next_member((*rel).relids, *number)).filter(|&next| next > 0);
                std::iter::successors(Some(0), after).skip(1).any(|number| reads_files(root, number as usize))
            };
            // Anti joins and joins on related columns are often put at one row.
            let least_rows = (*outer).rows.min((*inner).rows).sqrt().round();
            if (*join).rows < least_rows && (*join).rows > 0.0 && any_reads_files(join) {
                raise_rows(join, least_rows);
            }
            let is_guess = (*outer).relid == 0 || !(*outer).baserestrictinfo.is_null();
            if pg_sys::enable_material && is_guess && any_reads_files(inner) {
                keep_inner_rows(join, inner);
            }
            Ok(())
        })
    }
}

fn paths_of(rel: &RelOptInfo) -> impl Iterator<Item = Node> + use<> {
    items(rel.pathlist).into_iter().chain(items(rel.partial_pathlist))
}

/// # Safety
/// `join` must be the planner's.
unsafe fn raise_rows(join: *mut RelOptInfo, rows: f64) {
    // SAFETY: the caller's promise.
    unsafe {
        let factor = rows / std::mem::replace(&mut (*join).rows, rows);
        let paths = paths_of(&*join).map(Node::as_ptr::<pg_sys::Path>);
        paths
            .filter(|&path| (*path).param_info.is_null())
            .for_each(|path| (*path).rows = ((*path).rows * factor).round());
    }
}

/// A loop that expects one outer row keeps no inner rows, and would read a file again for each one more that came.
///
/// # Safety
/// Both must be the planner's.
unsafe fn keep_inner_rows(join: *mut RelOptInfo, inner: *mut RelOptInfo) {
    // SAFETY: the caller's promise, and a path's tag tells its type.
    unsafe {
        for path in paths_of(&*join).filter(|path| path.is(NodeTag::T_NestPath)) {
            let side = &mut (*path.as_ptr::<pg_sys::NestPath>()).jpath.innerjoinpath;
            let keeps_rows = pg_sys::ExecMaterializesOutput((**side).pathtype);
            if (**side).parent == inner && (**side).param_info.is_null() && !keeps_rows {
                *side = pg_sys::create_material_path(inner, *side).cast();
            }
        }
    }
}

/// Whether a relation is one of this wrapper's, or has one as a part.
///
/// # Safety
/// As for [`relation_at`].
unsafe fn reads_files(root: *mut PlannerInfo, number: usize) -> bool {
    // SAFETY: the caller's promise, and the list's items are of this type.
    unsafe {
        let is_parent = (*(*root).simple_rte_array.add(number)).as_ref().is_some_and(|entry| entry.inh);
        let parts = if is_parent { items((*root).append_rel_list) } else { Vec::new() };
        let mut parts = parts.into_iter().map(|part| &*part.as_ptr::<pg_sys::AppendRelInfo>());
        relation_at(root, number).is_some()
            || parts.any(|part| part.parent_relid as usize == number && reads_files(root, part.child_relid as usize))
    }
}
