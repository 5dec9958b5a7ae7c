//! Where a query's ORDER BY with LIMIT applies.

use pgrx::pg_sys::{CmdType, LimitOption};

use crate::pg::node::Node;
use crate::pg::planning::Planning;
use crate::pushdown::{Ordering, Refusal};

pub const CLAUSE: &str = "ORDER BY with LIMIT";
/// About how many rows a pushed top-N lets through for each that is wanted.
const CANDIDATES_PER_LEADER: f64 = 20.0;

/// What a scan gives, in the order in which a query makes them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Rows,
    /// One partition's part of each group.
    PartialGroups,
    Groups,
    Distinct,
}

/// The query's ORDER BY and LIMIT, if they are this stage's concern.
pub fn limited_ordering(planning: Planning, stage: Stage) -> Option<Result<Ordering, Refusal>> {
    let (query, is_grouped) = (planning.query(), planning.is_grouped());
    let is_last =
        (stage >= Stage::Groups || !is_grouped) && (stage == Stage::Distinct || query.distinctClause.is_null());
    let changes_rows = query.hasWindowFuncs || query.hasTargetSRFs || !query.rowMarks.is_null();
    let is_plain =
        query.commandType == CmdType::CMD_SELECT && (is_last || stage == Stage::Groups) && planning.is_only_input();
    let limit = Node::new(query.limitCount).filter(|_| is_plain && !query.sortClause.is_null())?;
    let with_ties = query.limitOption == LimitOption::LIMIT_OPTION_WITH_TIES;
    let ordering = || Ordering { keys: planning.sort_keys(), limit, offset: Node::new(query.limitOffset), with_ties };
    Some((is_last && !changes_rows).then(ordering).ok_or(Refusal::LaterStep))
}

pub fn most_candidates(planning: Planning) -> f64 {
    let limit = planning.info().limit_tuples;
    if limit > 0.0 { limit * CANDIDATES_PER_LEADER } else { f64::INFINITY }
}
