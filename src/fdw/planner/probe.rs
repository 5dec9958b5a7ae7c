//! Scans that a nested loop repeats with a join key, to look up just the rows that will be joined.
//!
//! PostgreSQL tries a table's own conditions before any join. That is ruinous if one of them runs a subquery for each
//! row, and the join keeps few. Only such tables are probed, since a look-up may fall back to reading the whole file.

use csvfdw_engine::expr::Expr;
use csvfdw_engine::run::Conditions;

use super::cost;
use super::relation::Relation;
use crate::pg::node::Node;
use crate::pg::planning::{Join, Planning};
use crate::pg::version::PathParts;
use crate::plan::Role;
use crate::pushdown::{Translator, may_raise};
use crate::settings;

/// The equalities among a join's conditions, with the arguments of the relation's filter and of these.
pub fn keys(relation: &Relation, outer: u32, conditions: &[Node]) -> (Vec<Expr>, Vec<(Node, Role)>) {
    let mut translator = Translator::new(&relation.table, relation.number, relation.arguments.clone());
    translator.outer_relation = Some(outer);
    let key = |&condition: &Node| {
        let mut attempt = translator.clone();
        let expr = attempt.translate(condition).ok().filter(|expr| !may_raise(expr))?;
        let varying: Vec<_> = attempt.arguments.iter().map(|(node, _)| !node.vars().is_empty()).collect();
        Conditions::new(std::slice::from_ref(&expr), &varying).keys.first()?;
        translator = attempt;
        Some(expr)
    };
    (conditions.iter().filter_map(key).collect(), translator.arguments)
}

/// A path for each join through which probing might pay.
pub fn paths(planning: Planning, relation: &Relation) -> Vec<(Join, PathParts)> {
    if !settings::FILTER_PUSHDOWN.get() || !cost::has_costly_conditions(planning, relation) || !relation.may_be_probed()
    {
        return Vec::new();
    }
    let path = |join: Join| {
        keys(relation, join.outer, &join.conditions).0.first()?;
        let parts = cost::of_probe(planning, relation, &join)?.into_parts(planning);
        Some((join, parts))
    };
    planning.joins().into_iter().filter_map(path).collect()
}
