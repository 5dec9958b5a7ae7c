//! The planner's view of a query and of one relation in it.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid};

use super::node::{Kind, Node, items, list};

#[derive(Clone, Copy)]
pub struct Planning {
    root: *mut pg_sys::PlannerInfo,
    rel: *mut pg_sys::RelOptInfo,
}

/// How a nested loop could scan a relation for each row of another.
pub struct Join {
    pub outer: u32,
    pub outer_rows: f64,
    pub outer_set: pg_sys::Relids,
    pub conditions: Vec<Node>,
    /// Those that one scan returns.
    pub rows: f64,
}

impl Planning {
    /// # Safety
    /// Both must be the planner's, and the result must not outlive the callback.
    pub unsafe fn new(root: *mut pg_sys::PlannerInfo, rel: *mut pg_sys::RelOptInfo) -> Self {
        Self { root, rel }
    }

    pub fn info(&self) -> &pg_sys::PlannerInfo {
        // SAFETY: `new`'s contract.
        unsafe { &*self.root }
    }

    pub fn rel(&self) -> &pg_sys::RelOptInfo {
        // SAFETY: `new`'s contract.
        unsafe { &*self.rel }
    }

    pub fn rel_pointer(&self) -> *mut pg_sys::RelOptInfo {
        self.rel
    }

    pub fn query(&self) -> &pg_sys::Query {
        // SAFETY: a planner always has a query.
        unsafe { &*self.info().parse }
    }

    fn restrictions(&self) -> Vec<&'static pg_sys::RestrictInfo> {
        restrictions(self.rel().baserestrictinfo)
    }

    /// The relation's own conditions in the order that the executor would try them, each with whether it may be
    /// tried before security conditions. Those that read no column are left to a node above the scan.
    pub fn conditions(&self) -> Vec<(Node, bool)> {
        // As order_qual_clauses does, which is not exported.
        let rank = |info: &pg_sys::RestrictInfo| {
            let mut cost = pg_sys::QualCost::default();
            // SAFETY: a RestrictInfo is a node, and `cpu_operator_cost` is a setting.
            let is_cheap = unsafe {
                pg_sys::cost_qual_eval_node(&mut cost, std::ptr::from_ref(info).cast_mut().cast(), self.root);
                cost.per_tuple < 10.0 * pg_sys::cpu_operator_cost
            };
            (if info.leakproof && is_cheap { 0 } else { info.security_level }, cost.per_tuple)
        };
        let mut ranked: Vec<_> = self
            .restrictions()
            .into_iter()
            .filter(|info| !info.pseudoconstant)
            .map(|info| (rank(info), info))
            .collect();
        ranked.sort_by(|(left, _), (right, _)| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1)));
        let may_go_early =
            |info: &pg_sys::RestrictInfo| info.leakproof || info.security_level <= self.rel().baserestrict_min_security;
        ranked.into_iter().map(|(_, info)| (Node::of(info.clause), may_go_early(info))).collect()
    }

    /// The conditions that read no column, which an upper path would otherwise lose.
    pub fn gating_conditions(&self) -> Vec<Node> {
        self.restrictions().into_iter().filter(|info| info.pseudoconstant).map(|info| Node::of(info.clause)).collect()
    }

    /// With each other base relation, if this is one that refers to none.
    pub fn joins(&self) -> Vec<Join> {
        let (own, info) = (self.rel(), self.info());
        let is_base = |rel: &pg_sys::RelOptInfo| {
            rel.reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL && rel.lateral_relids.is_null()
        };
        let join = |number: usize| {
            // SAFETY: an entry is null or a relation, and the two are different base relations.
            let (outer, scan) = unsafe {
                let outer = (*info.simple_rel_array.add(number)).as_ref();
                let outer = outer.filter(|outer| is_base(own) && is_base(outer) && outer.relid != own.relid)?;
                (outer, &*pg_sys::get_baserel_parampathinfo(self.root, self.rel, outer.relids))
            };
            let (conditions, outer_rows) = (clauses(scan.ppi_clauses), outer.rows.max(1.0));
            Some(Join { outer: outer.relid, outer_rows, outer_set: outer.relids, conditions, rows: scan.ppi_rows })
        };
        (1..info.simple_rel_array_size as usize).filter_map(join).collect()
    }

    /// What the rest of the query needs from the relation.
    pub fn outputs(&self) -> Vec<Node> {
        // SAFETY: every relation has a target.
        items(unsafe { (*self.rel().reltarget).exprs })
    }

    /// Whether the query reads this relation alone, or a parent of which it is one part.
    pub fn is_only_input(&self) -> bool {
        // SAFETY: it is a set, or null for the empty one.
        unsafe { pg_sys::bms_num_members(self.info().all_baserels) == 1 }
    }

    pub fn is_grouped(&self) -> bool {
        let query = self.query();
        query.hasAggs || self.info().hasHavingQual || !query.groupClause.is_null() || !query.groupingSets.is_null()
    }

    /// Whether the query groups a parent of this relation, and not each part on its own.
    pub fn is_grouped_with_others(&self) -> bool {
        let is_part = self.rel().reloptkind == pg_sys::RelOptKind::RELOPT_OTHER_MEMBER_REL;
        // SAFETY: only the backend's thread sets it.
        is_part && self.is_only_input() && self.is_grouped() && unsafe { !pg_sys::enable_partitionwise_aggregate }
    }

    /// Whether a LIMIT may end the query before all its rows have been read.
    pub fn stops_early(&self) -> bool {
        let query = self.query();
        let clauses = [query.sortClause, query.groupClause, query.distinctClause];
        !query.limitCount.is_null() && !query.hasAggs && clauses.iter().all(|list| list.is_null())
    }

    /// An expression with stable functions and known parameters worked out, which is good only for estimates.
    pub fn estimated_value(&self, node: Node) -> Node {
        // SAFETY: it is an expression.
        Node::of(unsafe { pg_sys::estimate_expression_value(self.root, node.as_ptr()) })
    }

    /// Corrects the mean size of one of the relation's outputs.
    pub fn set_width(&self, output: &pg_sys::Var, width: i32) {
        // SAFETY: there is a width for each attribute, and the target's is the sum of its outputs'.
        unsafe {
            let before = (*self.rel).attr_widths.add((output.varattno - (*self.rel).min_attr) as usize).replace(width);
            (*(*self.rel).reltarget).width += width - before;
        }
    }

    /// An expression of the query, in terms of this relation's columns if it is a part of another.
    pub fn for_this_part(&self, node: Node) -> Node {
        let mut steps = Vec::new();
        let mut relation = self.rel().relid as usize;
        // SAFETY: the array is null or has an entry for each relation, which is null unless that is a part.
        unsafe {
            while let Some(step) = self
                .info()
                .append_rel_array
                .as_ref()
                .and_then(|_| (*self.info().append_rel_array.add(relation)).as_mut())
            {
                relation = step.parent_relid as usize;
                steps.push(std::ptr::from_mut(step));
            }
            steps
                .iter_mut()
                .rev()
                .fold(node, |node, step| Node::of(pg_sys::adjust_appendrel_attrs(self.root, node.as_ptr(), 1, step)))
        }
    }

    /// The query's ORDER BY.
    pub fn sort_keys(&self) -> Vec<(Node, &'static pg_sys::SortGroupClause)> {
        let with_expr = |clause: &'static pg_sys::SortGroupClause| {
            // SAFETY: a sort clause refers to an entry of the target list.
            let entry = unsafe { &*pg_sys::get_sortgroupref_tle(clause.tleSortGroupRef, self.info().processed_tlist) };
            (self.for_this_part(Node::of(entry.expr)), clause)
        };
        sort_group_clauses(self.query().sortClause).into_iter().map(with_expr).collect()
    }

    pub fn selectivity(&self, conditions: &[Node]) -> f64 {
        // SAFETY: they are boolean expressions.
        unsafe {
            pg_sys::clauselist_selectivity(
                self.root,
                list(conditions.iter().copied()),
                0,
                pg_sys::JoinType::JOIN_INNER,
                null_mut(),
            )
        }
    }

    /// What evaluating `exprs` costs, once and for each row.
    pub fn cost_of(&self, exprs: &[Node]) -> pg_sys::QualCost {
        let mut cost = pg_sys::QualCost::default();
        // SAFETY: they are expressions.
        unsafe { pg_sys::cost_qual_eval(&mut cost, list(exprs.iter().copied()), self.root) };
        cost
    }

    pub fn estimate_groups(&self, keys: &[Node], rows: f64) -> f64 {
        // SAFETY: they are expressions.
        unsafe { pg_sys::estimate_num_groups(self.root, list(keys.iter().copied()), rows, null_mut(), null_mut()) }
    }
}

/// The expressions of a list of restrictions, less those that are left to a node above the scan.
pub fn clauses(list: *mut pg_sys::List) -> Vec<Node> {
    restrictions(list).into_iter().filter(|info| !info.pseudoconstant).map(|info| Node::of(info.clause)).collect()
}

fn restrictions(list: *mut pg_sys::List) -> Vec<&'static pg_sys::RestrictInfo> {
    items(list)
        .into_iter()
        .filter_map(|node| if let Kind::RestrictInfo(info) = node.kind() { Some(info) } else { None })
        .collect()
}

fn sort_group_clauses(list: *mut pg_sys::List) -> Vec<&'static pg_sys::SortGroupClause> {
    items(list)
        .into_iter()
        .filter_map(|node| if let Kind::SortGroupClause(clause) = node.kind() { Some(clause) } else { None })
        .collect()
}

/// The expression in `target` and the equality operator of each of `clauses`; `None` if the target lacks one.
pub fn keys_in_target(target: &pg_sys::PathTarget, clauses: *mut pg_sys::List) -> Option<Vec<(Node, Oid)>> {
    let exprs = items(target.exprs);
    // SAFETY: it is null, or has one entry for each expression.
    let labels = unsafe {
        target.sortgrouprefs.as_ref().map_or(&[][..], |_| std::slice::from_raw_parts(target.sortgrouprefs, exprs.len()))
    };
    let key = |clause: &pg_sys::SortGroupClause| {
        Some((exprs[labels.iter().position(|&label| label == clause.tleSortGroupRef)?], clause.eqop))
    };
    sort_group_clauses(clauses).into_iter().map(key).collect()
}

/// The description of a scan's output that has no table to describe it.
pub fn target_list(exprs: impl IntoIterator<Item = Node>) -> *mut pg_sys::List {
    // SAFETY: each is an expression.
    let entry =
        |(place, expr): (i16, Node)| unsafe { pg_sys::makeTargetEntry(expr.copy().as_ptr(), place, null_mut(), false) };
    list((1..).zip(exprs).map(|numbered| Node::of(entry(numbered).cast::<pg_sys::Node>())))
}
