//! Splits a table's conditions between the scan and PostgreSQL.

use csvfdw_engine::expr::Expr;

use super::{Refusal, Translator};
use crate::pg::node::Node;
use crate::settings;

#[derive(Clone, Default)]
pub struct Filter {
    /// In the order to try them.
    pub exprs: Vec<Expr>,
    /// The same conditions in PostgreSQL's order, less those that are [`Filter::rechecked`].
    pub pushed: Vec<Node>,
    pub local: Vec<(Node, Refusal)>,
    /// Those of either kind that can be tried on a file's name and time, before it is opened.
    pub for_files: Vec<Node>,
}

impl Filter {
    pub fn local_conditions(&self) -> Vec<Node> {
        self.local.iter().map(|&(condition, _)| condition).collect()
    }

    /// Local conditions by which the scan drops rows too. It lets through any row that it is unsure of.
    pub fn rechecked(&self) -> impl Iterator<Item = Node> {
        self.local.iter().filter(|(_, refusal)| *refusal == Refusal::Rechecked).map(|&(condition, _)| condition)
    }
}

/// `conditions` are in the order that PostgreSQL would try them, each with whether it may see rows that security
/// conditions would hide.
pub fn split_conditions(translator: &mut Translator, conditions: &[(Node, bool)]) -> Filter {
    let mut filter = Filter::default();
    let is_on = settings::FILTER_PUSHDOWN.get();
    for &(condition, may_go_early) in conditions {
        let known_arguments = translator.arguments.len();
        let translated = if is_on { translator.translate(condition) } else { Err(Refusal::FiltersOff) };
        let is_harmless = translated.as_ref().is_ok_and(|expr| !may_raise(expr));
        let describes_file = |var| translator.column(var).is_some_and(|column| translator.table.describes_file(column));
        let is_about_files = || {
            condition.vars().into_iter().all(describes_file) && !condition.is_volatile() && !condition.is_tied_to_plan()
        };
        if is_on && (may_go_early || is_harmless) && is_about_files() {
            filter.for_files.push(condition);
        }
        match translated {
            // Settled early, it could raise for a row that the other condition is there to keep from it.
            Ok(expr) if !filter.local.is_empty() && !is_harmless => {
                filter.exprs.push(expr);
                filter.local.push((condition, Refusal::Rechecked));
            }
            Ok(expr) => {
                filter.exprs.push(expr);
                filter.pushed.push(condition);
            }
            Err(refusal) => {
                translator.arguments.truncate(known_arguments);
                filter.local.push((condition, refusal));
            }
        }
    }
    // Reordering could change which rows reach a condition that raises.
    if !filter.exprs.iter().any(Expr::can_fail) {
        filter.exprs.sort_by_cached_key(cost);
    }
    filter
}

/// Whether it raises an error for some rows and not for others.
pub fn may_raise(expr: &Expr) -> bool {
    expr.any(|part| matches!(part, Expr::Call(..)) && part.can_fail() && !part.columns().is_empty())
}

/// Rough on purpose: among conditions that cost about the same, the user's order is the best guess.
fn cost(expr: &Expr) -> usize {
    let mut columns = expr.columns();
    columns.sort_unstable();
    columns.dedup();
    columns.len() + 4 * usize::from(expr.any(|part| matches!(part, Expr::Like { .. })))
}
