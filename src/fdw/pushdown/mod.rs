//! Turns PostgreSQL's expressions into the engine's, or says why not. It is an allow-list: only what the engine
//! computes exactly as PostgreSQL does is pushed down.

mod aggregate;
mod calls;
mod expr;
mod filter;
mod role;
mod top;

pub use aggregate::{GroupingRequest, push_grouping};
pub use expr::Translator;
pub use filter::{Filter, may_raise, split_conditions};
pub use role::Role;
use serde::{Deserialize, Serialize};
pub use top::{Ordering, Ranked, push_top_n};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    FiltersOff,
    AggregatesOff,
    TopNOff,
    Type,
    Function,
    Construct,
    NotAColumn,
    Volatile,
    Subquery,
    TooLarge,
    Nondeterministic,
    CollationOrder,
    VaryingOperand,
    TrailingBackslash,
    Conditional,
    Encoding,
    Rechecked,
    LocalFilter,
    RealSum,
    OrderedAggregate,
    PartialState,
    GroupingSets,
    Ungrouped,
    UncheckedColumn,
    OftenUndecided,
    LargeLimit,
    NotAResult,
    Having,
    LaterStep,
    OnePart,
}

impl Refusal {
    pub fn reason(self) -> &'static str {
        match self {
            Self::FiltersOff => "csvfdw.enable_filter_pushdown is off",
            Self::AggregatesOff => "csvfdw.enable_aggregate_pushdown is off",
            Self::TopNOff => "csvfdw.enable_topn_pushdown is off",
            Self::Type => "only PostgreSQL computes with this type or domain",
            Self::Function => "the scan lacks this function, operator or cast for these types",
            Self::Construct => "the scan lacks this kind of expression",
            Self::NotAColumn => "it reads something other than a stored column of this table",
            Self::Volatile => "it is volatile",
            Self::Subquery => "it depends on a subquery",
            Self::TooLarge => "it is too large",
            Self::Nondeterministic => "the collation is nondeterministic",
            Self::CollationOrder => "text is ordered only in the C collation",
            Self::VaryingOperand => "the pattern, list or unit is not a constant",
            Self::TrailingBackslash => "the pattern ends in a backslash, which is an error for some texts only",
            Self::Conditional => "a subquery or function in it must run only if a row takes its branch",
            Self::Encoding => "the scan matches only UTF-8 text against a pattern",
            Self::Rechecked => "PostgreSQL tries it again, as an error must wait for an earlier condition",
            Self::LocalFilter => "a condition is not pushed down",
            Self::RealSum => "a sum of real depends too much on the order of rows",
            Self::OrderedAggregate => "it has ORDER BY, or DISTINCT outside count, min and max",
            Self::PartialState => "its partial state is internal to PostgreSQL",
            Self::GroupingSets => "it has grouping sets",
            Self::Ungrouped => "the output needs more than the keys and aggregates",
            Self::UncheckedColumn => "on_error needs PostgreSQL to check a column of every row",
            Self::OftenUndecided => "PostgreSQL must convert many of the values, and so is faster at this too",
            Self::LargeLimit => "the limit is above 100,000 rows",
            Self::NotAResult => "groups are ranked only by a key or an aggregate that the scan finishes",
            Self::Having => "HAVING may drop the groups that lead",
            Self::LaterStep => "DISTINCT, a window, a set-returning function or a row lock comes before it",
            Self::OnePart => "the table is one part of its input; for partitions, see enable_partitionwise_aggregate",
        }
    }
}
