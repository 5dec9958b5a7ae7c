//! The path that groups and aggregates inside the scan.

use std::ptr::null_mut;

use csvfdw_engine::run::Sink;
use pgrx::pg_sys::{self, NodeTag};

use super::cost;
use super::relation::Relation;
use super::top::{self, Stage, limited_ordering};
use crate::pg::node::{Node, items, list};
use crate::pg::planning::{Planning, keys_in_target, target_list};
use crate::pg::version::PathParts;
use crate::plan::Grouping;
use crate::pushdown::{GroupingRequest, Ranked, Refusal, Translator, push_grouping, push_top_n};
use crate::settings;

/// The groups that the planner asks for.
pub struct Wanted<'a> {
    pub stage: Stage,
    pub target: &'a pg_sys::PathTarget,
    pub clauses: *mut pg_sys::List,
    pub having: Vec<Node>,
}

/// The path's estimates and private data, for the caller to place. If it is refused, the relation records why.
pub fn plan(input: Planning, relation: &mut Relation, wanted: Wanted) -> Option<PathParts> {
    let refusal = match try_plan(input, relation, wanted) {
        Ok(parts) => return Some(parts),
        Err((culprit, refusal)) => ("aggregation", culprit, refusal),
    };
    relation.refusals.push(refusal);
    None
}

fn try_plan(input: Planning, relation: &Relation, wanted: Wanted) -> Result<PathParts, (Option<Node>, Refusal)> {
    let Wanted { stage, target, clauses, having } = wanted;
    let mut translator = Translator::new(&relation.table, relation.number, relation.arguments.clone());
    let mut filter = relation.filter.clone();
    let obstacles = [
        (!settings::AGGREGATE_PUSHDOWN.get(), Refusal::AggregatesOff),
        (!input.query().groupingSets.is_null(), Refusal::GroupingSets),
        (!relation.filter.local.is_empty(), Refusal::LocalFilter),
        (
            (0..relation.table.attributes.len()).any(|column| relation.size.is_often_undecided(column)),
            Refusal::OftenUndecided,
        ),
        (!input.rel().lateral_relids.is_null(), Refusal::NotAColumn),
    ];
    if let Some((_, refusal)) = obstacles.into_iter().find(|&(applies, _)| applies) {
        return Err((None, refusal));
    }
    // The node above the scan that would try these is replaced along with it.
    for condition in input.gating_conditions().into_iter().rev() {
        filter.exprs.insert(0, translator.translate(condition).map_err(|refusal| (Some(condition), refusal))?);
        filter.pushed.insert(0, condition);
        filter.for_files.insert(0, condition);
    }

    let keys = keys_in_target(target, clauses).ok_or((None, Refusal::Ungrouped))?;
    let request = GroupingRequest { keys, outputs: [items(target.exprs), having.clone()].concat() };
    let pushed = push_grouping(&mut translator, &request)?;
    let keys: Vec<_> = request.keys.iter().map(|&(key, _)| key).collect();
    let groups = if keys.is_empty() { 1.0 } else { input.estimate_groups(&keys, relation.size.rows) };
    let (startup_cost, total_cost) = cost::of_groups(input, relation, keys.len() + pushed.aggregates.len(), groups);

    let results = [&keys[..], &pushed.aggregates].concat();
    let top = limited_ordering(input, stage).filter(|_| !keys.is_empty()).map(|ordering| match ordering {
        Ok(ordering) if having.is_empty() => {
            push_top_n(&mut translator, &ordering, Ranked::Groups(&pushed.spec, &results))
        }
        other => Err((None, other.err().unwrap_or(Refusal::Having))),
    });
    let (pushed_top, sort_keys) = top.clone().and_then(Result::ok).unzip();
    let sink = Sink::Aggregate { keys: pushed.keys, args: pushed.arg_exprs, spec: pushed.spec, top: pushed_top };
    let (mut plan, arguments) = relation.plan(&filter, sink, &translator.arguments);
    plan.sort_keys = plan.add_all(sort_keys.unwrap_or_default());
    if let Some(Err((culprit, refusal))) = top {
        plan.refuse(top::CLAUSE, culprit, refusal);
    }
    plan.grouping = Some(Grouping {
        keys: plan.add_all(keys.iter().copied()),
        aggregates: plan.add_all(pushed.aggregates.iter().copied()),
        args: pushed.args.iter().map(|arg| arg.map(|arg| plan.add(arg))).collect(),
    });
    // The planner would point `fdw_exprs` at an output that matched one of them, before any row exists.
    let is_constant = |key: Node| !key.contains(&[NodeTag::T_Var]);
    let outputs =
        keys.iter().map(|&key| if is_constant(key) { Node::null_of_type(key) } else { key }).chain(pushed.aggregates);
    let rows = (groups * input.selectivity(&having)).round().max(1.0);
    let private = pack([plan.to_list(), list(arguments), target_list(outputs), list(having)]);
    Ok(PathParts { rel: null_mut(), target: null_mut(), rows, startup_cost, total_cost, private })
}

/// An empty list is a null pointer, which a list of nodes may not hold, so each has a first item to spare.
fn pack(lists: [*mut pg_sys::List; 4]) -> *mut pg_sys::List {
    list(lists.map(|part| Node::of(list(std::iter::once(Node::from_bytes(&[])).chain(items(part))))))
}

/// The plan's `fdw_private`, `fdw_exprs`, `fdw_scan_tlist` and conditions.
pub fn unpack(private: *mut pg_sys::List) -> [*mut pg_sys::List; 4] {
    let parts = items(private);
    std::array::from_fn(|nth| list(items(parts[nth].as_ptr()).into_iter().skip(1)))
}
