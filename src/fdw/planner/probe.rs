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
use crate::pushdown::{Role, Translator, may_raise};
use crate::settings;

/// The equalities among a join's conditions that the scan can look up.
#[derive(Default)]
pub struct Keys {
    pub conditions: Vec<Node>,
    pub exprs: Vec<Expr>,
    /// Those of the relation's own filter, and then those of the keys.
    pub arguments: Vec<(Node, Role)>,
}

impl Keys {
    pub fn among(conditions: &[Node], relation: &Relation, outer: Option<u32>) -> Self {
        let mut keys = Self { arguments: relation.arguments.clone(), ..Self::default() };
        for &condition in conditions {
            let mut translator = Translator::new(&relation.table, relation.number, keys.arguments.clone());
            translator.outer_relation = outer;
            let Ok(expr) = translator.translate(condition) else { continue };
            let varying: Vec<_> = translator.arguments.iter().map(|(node, _)| !node.vars().is_empty()).collect();
            if !may_raise(&expr) && !Conditions::new(std::slice::from_ref(&expr), &varying).keys.is_empty() {
                keys.conditions.push(condition);
                keys.exprs.push(expr);
                keys.arguments = translator.arguments;
            }
        }
        keys
    }
}

/// A path for each join through which probing might pay.
pub fn paths(planning: Planning, relation: &Relation) -> Vec<(Join, PathParts)> {
    if !settings::FILTER_PUSHDOWN.get() || !cost::has_costly_conditions(planning, relation) || !relation.may_be_probed()
    {
        return Vec::new();
    }
    let path = |join: Join| {
        Keys::among(&join.conditions, relation, Some(join.outer)).exprs.first()?;
        let parts = cost::of_probe(planning, relation, &join)?.into_parts(planning);
        Some((join, parts))
    };
    planning.joins().into_iter().filter_map(path).collect()
}
