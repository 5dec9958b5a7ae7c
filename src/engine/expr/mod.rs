//! Filters and expressions over vectors.

mod argument;
mod evaluate;
mod function;
mod like;
mod tree;

pub use argument::{Argument, List, Member};
pub use evaluate::{Evaluator, constant};
pub use function::{Field, Function, Operator, Unit};
pub use like::Like;
pub use tree::{Comparison, Expr};
