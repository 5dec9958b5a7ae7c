//! Drops rows or groups that cannot be among the first few of an order. PostgreSQL sorts and limits those that are left.

use std::cmp::Ordering;
use std::sync::Mutex;

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use crate::expr::{Argument, Evaluator, Expr};
use crate::pool::lock;
use crate::value::{Scalar, Selection, Value, Values, Vector, keep};
use crate::with_values;

/// Beyond this many rows, the bookkeeping would cost more than it saves.
pub const LARGEST_TOP_N: usize = 100_000;
const KEPT_KEY_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopN {
    pub keys: Vec<SortKey>,
    /// Whether rows that are equal on these keys may differ in rank, or are all wanted.
    pub keeps_ties: bool,
    /// The arguments that hold LIMIT and OFFSET.
    pub limit: usize,
    pub offset: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    /// Less is nearer the top.
    #[inline(always)]
    fn rank<T>(&self, left: Option<T>, right: Option<T>, order: impl Fn(T, T) -> Ordering) -> Ordering {
        let (natural, reversed) = match (left, right) {
            (Some(left), Some(right)) => (order(left, right), self.descending),
            (left, right) => (left.is_none().cmp(&right.is_none()), self.nulls_first),
        };
        if reversed { natural.reverse() } else { natural }
    }
}

/// Rows or groups that are ranked together.
pub trait Contenders<'a> {
    fn arena(&self) -> &'a Bump;
    fn values(&mut self, key: &Expr, rows: Selection<'a>) -> Vector<'a>;
    /// Those of `rows` for which all values so far were known.
    fn decided(&self, rows: Selection<'a>) -> Selection<'a>;
}

impl<'w: 'a, 'a> Contenders<'a> for Evaluator<'w, 'a> {
    fn arena(&self) -> &'a Bump {
        self.batch.arena
    }

    fn values(&mut self, key: &Expr, rows: Selection<'a>) -> Vector<'a> {
        self.evaluate(key, rows)
    }

    fn decided(&self, rows: Selection<'a>) -> Selection<'a> {
        self.batch.decided(rows)
    }
}

/// What all of a scan's threads know of the rows that they have passed on.
pub struct Leaders {
    top: TopN,
    count: usize,
    first_keys: Mutex<FirstKeys>,
}

#[derive(Default)]
struct FirstKeys {
    best: Vec<Value>,
    /// At least `count` rows rank this high.
    bar: Option<Value>,
}

impl Leaders {
    /// `None` if the limit is absent, invalid or too large to help.
    pub fn new(top: &TopN, arguments: &[Argument]) -> Option<Self> {
        let number = |argument: usize| match arguments[argument] {
            Argument::Value(Value::Int(number)) => usize::try_from(number).ok(),
            _ => None,
        };
        let count = number(top.limit)?.saturating_add(top.offset.and_then(number).unwrap_or(0));
        (1..=LARGEST_TOP_N).contains(&count).then(|| Self { top: top.clone(), count, first_keys: Mutex::default() })
    }

    /// The decided rows that may reach the top.
    pub fn candidates<'a>(&self, rows: Selection<'a>, contenders: &mut dyn Contenders<'a>) -> Selection<'a> {
        let (top, first, arena) = (&self.top, &self.top.keys[0], contenders.arena());
        // PostgreSQL would have computed these for every row, and raised their errors.
        for key in top.keys[1..].iter().filter(|key| key.expr.can_fail()) {
            contenders.values(&key.expr, rows);
        }
        let bar = lock(&self.first_keys).bar.clone();
        let values = contenders.values(&first.expr, rows);
        let mut tied = match bar {
            Some(bar) => with_values!(values.values, typed => {
                let ranks = ranks(first, typed, values, Scalar::from_value(&bar, arena));
                keep(rows, ranks.map(Ordering::is_le), arena)
            }),
            None => rows,
        };

        // Each key settles the rows on either side of the last place, and passes the ties to the next.
        let mut chosen = bumpalo::collections::Vec::new_in(arena);
        for key in &top.keys {
            let places = self.count - chosen.len();
            if tied.len() <= places {
                break;
            }
            contenders.values(&key.expr, tied);
            tied = contenders.decided(tied);
            if tied.len() > places {
                let values = contenders.values(&key.expr, tied);
                let ranks = with_values!(values.values, typed => ranks_against_nth(key, typed, values, places - 1));
                chosen.extend_from_slice(keep(tied, ranks.iter().map(|rank| rank.is_lt()), arena));
                tied = keep(tied, ranks.iter().map(|rank| rank.is_eq()), arena);
            }
        }
        let places = if top.keeps_ties { usize::MAX } else { self.count - chosen.len() };
        chosen.extend(contenders.decided(tied).iter().take(places));
        chosen.sort_unstable();
        let chosen = contenders.decided(chosen.into_bump_slice());
        if !chosen.is_empty() {
            self.raise_bar(first, contenders.values(&first.expr, chosen));
        }
        chosen
    }

    fn raise_bar(&self, key: &SortKey, values: Vector) {
        // Any rows will do to set the bar, so those whose keys would take too much memory are left out.
        let is_short = |at: usize| match values.values {
            Values::Bytes(texts) => texts[at].len() <= KEPT_KEY_BYTES / self.count,
            _ => true,
        };
        let mut known = lock(&self.first_keys);
        known.best.extend((0..values.len()).filter(|&at| is_short(at)).map(|at| values.value(at)));
        if known.best.len() >= self.count + known.bar.as_ref().map_or(0, |_| self.count / 2) {
            let rank = |left: &Value, right: &Value| key.rank(left.non_null(), right.non_null(), Value::order);
            known.bar = Some(known.best.select_nth_unstable_by(self.count - 1, rank).1.clone());
            known.best.truncate(self.count);
        }
    }
}

#[inline(always)]
fn ranks<'a, T: Scalar<'a>>(
    key: &SortKey,
    typed: &[T],
    values: Vector,
    bar: Option<T>,
) -> impl Iterator<Item = Ordering> {
    typed.iter().enumerate().map(move |(at, &value)| key.rank((!values.is_null(at)).then_some(value), bar, T::order))
}

/// How each value ranks against the one in place `nth`.
fn ranks_against_nth<'a, T: Scalar<'a>>(key: &SortKey, typed: &[T], values: Vector, nth: usize) -> Vec<Ordering> {
    let mut sorted: Vec<_> =
        typed.iter().enumerate().map(|(at, &value)| (!values.is_null(at)).then_some(value)).collect();
    let bar = *sorted.select_nth_unstable_by(nth, |&left, &right| key.rank(left, right, T::order)).1;
    ranks(key, typed, values, bar).collect()
}
