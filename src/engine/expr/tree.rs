//! Expressions as plain data.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::Function;
use crate::value::Type;

/// Booleans are the integers 0 and 1. Every constant is an [`Argument`](super::Argument), given by its number, so
/// that a plan holds no value that depends on a parameter or a setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Column(usize),
    /// True unless this column, whose values the engine cannot compute with, is NULL.
    Opaque(usize),
    Argument(usize, Type),
    Call(Function, Vec<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    IsDistinct(Box<[Expr; 2]>),
    In {
        value: Box<Expr>,
        list: usize,
    },
    Like {
        value: Box<Expr>,
        pattern: usize,
    },
    IsNull(Box<Expr>),
    /// `IS TRUE` or `IS FALSE`.
    Is(bool, Box<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// Conditions with their results; NULL if none holds and there is no `otherwise`.
    Case {
        arms: Vec<[Expr; 2]>,
        otherwise: Option<Box<Expr>>,
    },
    Coalesce(Vec<Expr>),
    /// True at random, with this probability.
    Chance(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Less = 0b001,
    Equal = 0b010,
    LessOrEqual = 0b011,
    Greater = 0b100,
    NotEqual = 0b101,
    GreaterOrEqual = 0b110,
}

impl Comparison {
    #[inline(always)]
    pub fn holds(self, order: Ordering) -> bool {
        self as u8 >> (order as i8 + 1) & 1 == 1
    }

    /// The same test with its sides swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }
}

impl Expr {
    /// Calls `visit` on this and everything under it.
    pub fn walk(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        let children: &[Expr] = match self {
            Self::Column(_) | Self::Opaque(_) | Self::Argument(..) | Self::Chance(_) => &[],
            Self::Call(_, all) | Self::And(all) | Self::Or(all) | Self::Coalesce(all) => all,
            Self::Compare(_, sides) | Self::IsDistinct(sides) => &**sides,
            Self::In { value, .. }
            | Self::Like { value, .. }
            | Self::IsNull(value)
            | Self::Is(_, value)
            | Self::Not(value) => std::slice::from_ref(value),
            Self::Case { arms, otherwise } => {
                otherwise.iter().for_each(|otherwise| otherwise.walk(visit));
                arms.as_flattened()
            }
        };
        children.iter().for_each(|child| child.walk(visit));
    }

    pub fn any(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found |= test(expr));
        found
    }

    /// The columns that it reads, with repeats.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = Vec::new();
        self.walk(&mut |expr| {
            columns.extend(if let Self::Column(column) | Self::Opaque(column) = *expr { Some(column) } else { None })
        });
        columns
    }

    /// The number of the argument that this node itself reads.
    pub fn argument(&self) -> Option<usize> {
        match *self {
            Self::Argument(number, _) | Self::In { list: number, .. } | Self::Like { pattern: number, .. } => {
                Some(number)
            }
            _ => None,
        }
    }

    /// Whether PostgreSQL raises an error for some values.
    pub fn can_fail(&self) -> bool {
        self.any(|expr| matches!(expr, Self::Call(function, _) if function.can_fail()))
    }

    pub fn needs_zone(&self) -> bool {
        self.any(|expr| matches!(expr, Self::Call(function, _) if function.needs_zone()))
    }
}
