//! The expressions that PostgreSQL evaluates once for each scan.

use csvfdw_engine::expr::Argument;

use crate::pg::Result;
use crate::pg::eval::{Context, Prepared};
use crate::pg::node::Node;
use crate::pg::slot::Slot;
use crate::pushdown::Role;

const DATA_EXCEPTION: &str = "22";

pub struct Arguments(Vec<(Prepared, Role)>);

impl Arguments {
    pub fn new(nodes: Vec<Node>, roles: &[Role]) -> Self {
        Self(nodes.into_iter().map(Prepared::new).zip(roles.iter().copied()).collect())
    }

    /// For a scan that reads nothing, and so must raise none of their errors.
    pub fn unknown(&self) -> Vec<Argument> {
        self.0.iter().map(|_| Argument::Unknown).collect()
    }

    /// One that refuses a value is unknown, so that its error is raised for the first row that needs it, if any does.
    pub fn evaluate(&self, context: Context, row: Slot) -> Result<Vec<Argument>> {
        let evaluate = |(expr, role): &(Prepared, Role)| {
            // Asked first, as a subquery that has run no longer shows.
            let survives = context.survives_failure_of(expr);
            match context.result(expr, row) {
                Err(failure) if survives && failure.error.sqlstate.starts_with(DATA_EXCEPTION) => Ok(Argument::Unknown),
                outcome => outcome.map(|result| role.argument(|| result.value(), || result.values())),
            }
        };
        self.0.iter().map(evaluate).collect()
    }
}
