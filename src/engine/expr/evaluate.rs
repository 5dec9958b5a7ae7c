//! Evaluates an expression for the selected rows of a batch, a vector at a time.
//!
//! Like PostgreSQL, it evaluates an arm of AND, OR, CASE or COALESCE only for the rows that reach it. It never
//! raises an error: a row that it cannot be sure of is NULL here, and left undecided in the batch.

use std::hash::BuildHasher;

use std::cmp::Ordering;

use bumpalo::Bump;

use super::argument::{List, Member};
use super::{Argument, Comparison, Expr};
use crate::text::Text;
use crate::value::{Batch, Decimal, Scalar, Selection, Type, Value, Values, Vector, Zone};
use crate::with_values;

/// Up to this many members, comparing with each beats hashing.
const SHORT_LIST: usize = 4;

pub struct Evaluator<'w, 'a> {
    pub batch: Batch<'w, 'a>,
    pub arguments: &'a [Argument],
    /// The session's time zone, if any function needs it.
    pub zone: Option<&'a Zone>,
}

impl<'w: 'a, 'a> Evaluator<'w, 'a> {
    /// The rows for which `condition` is surely true.
    pub fn select(&mut self, condition: &Expr, rows: Selection<'a>) -> Selection<'a> {
        if rows.is_empty() {
            return rows;
        }
        let truths = self.evaluate(condition, rows);
        let values = i64::unwrap(truths.values).iter().map(|&value| value != 0);
        let kept = match truths.nulls {
            None => self.batch.keep(rows, values),
            Some(nulls) => self.batch.keep(rows, values.zip(nulls).map(|(value, null)| value & !null)),
        };
        self.batch.decided(kept)
    }

    pub fn evaluate(&mut self, expr: &Expr, rows: Selection<'a>) -> Vector<'a> {
        let arena = self.batch.arena;
        match expr {
            Expr::Column(column) => self.batch.values(*column, rows),
            Expr::Opaque(column) if self.batch.reader(*column).datum_type.is_some() => {
                Vector::new(arena.alloc_slice_fill_copy(rows.len(), 1), self.batch.values(*column, rows).nulls)
            }
            Expr::Opaque(_) => self.give_up(Type::Bool, rows),
            Expr::Argument(number, ty) => match &self.arguments[*number] {
                Argument::Value(value) => repeat(value, *ty, rows.len(), arena),
                _ => self.give_up(*ty, rows),
            },
            Expr::Call(function, args) => {
                let args: Vec<_> = args.iter().map(|arg| self.evaluate(arg, rows)).collect();
                let mut undecided = Vec::new();
                let result = function.apply(&args, self.zone, arena, &mut undecided);
                self.batch.leave_undecided(rows, &undecided);
                result
            }
            Expr::Compare(comparison, sides) => self.compare(*comparison, sides, rows),
            Expr::IsDistinct(sides) => {
                let [left, right] = sides.each_ref().map(|side| self.evaluate(side, rows));
                let differ =
                    with_values!(left.values, left => compare(Comparison::NotEqual, left, each(right.values), arena));
                let distinct = |(at, &differ)| match (left.is_null(at), right.is_null(at)) {
                    (false, false) => differ != 0,
                    (left, right) => left != right,
                };
                Vector::new(truths(differ.iter().enumerate().map(distinct), arena), None)
            }
            Expr::In { value, list } => {
                let value = self.evaluate(value, rows);
                match &self.arguments[*list] {
                    Argument::List(list) => find_in_list(value, list, arena),
                    other => self.null_or_unknown(other, rows),
                }
            }
            Expr::Like { value, pattern } => self.like(value, &self.arguments[*pattern], rows),
            Expr::IsNull(value) => {
                let value = self.evaluate(value, rows);
                Vector::new(truths((0..rows.len()).map(|at| value.is_null(at)), arena), None)
            }
            Expr::Is(wanted, value) => {
                let value = self.evaluate(value, rows);
                Vector::new(truths(is(*wanted, value), arena), None)
            }
            Expr::Not(value) => {
                let value = self.evaluate(value, rows);
                Vector::new(truths(i64::unwrap(value.values).iter().map(|&value| value == 0), arena), value.nulls)
            }
            Expr::Chance(chance) => {
                let (dice, bound) = (foldhash::quality::RandomState::default(), (chance * u64::MAX as f64) as u64);
                Vector::new(truths(rows.iter().map(|row| dice.hash_one(row) < bound), arena), None)
            }
            Expr::And(arms) => self.connect(arms, false, rows),
            Expr::Or(arms) => self.connect(arms, true, rows),
            Expr::Case { arms, otherwise } => {
                let (mut parts, mut open) = (Vec::new(), self.all_positions(rows));
                for [condition, result] in arms {
                    let holds = self.evaluate(condition, self.rows_at(rows, open));
                    let chosen = self.batch.keep(open, is(true, holds));
                    parts.push((chosen, self.evaluate(result, self.rows_at(rows, chosen))));
                    open = self.batch.keep(open, is(true, holds).map(|holds| !holds));
                }
                parts.extend(otherwise.as_ref().map(|result| (open, self.evaluate(result, self.rows_at(rows, open)))));
                assemble(&parts, rows.len(), arena)
            }
            Expr::Coalesce(arms) => {
                let (mut parts, mut open) = (Vec::new(), self.all_positions(rows));
                for arm in arms {
                    let value = self.evaluate(arm, self.rows_at(rows, open));
                    parts.push((open, value));
                    open = self.batch.keep(open, value.nulls.unwrap_or_default().iter().copied());
                }
                assemble(&parts, rows.len(), arena)
            }
        }
    }

    fn all_positions(&self, rows: Selection) -> Selection<'a> {
        &self.batch.all_rows()[..rows.len()]
    }

    fn rows_at(&self, rows: Selection<'a>, positions: &[u32]) -> Selection<'a> {
        if positions.len() == rows.len() {
            return rows;
        }
        self.batch.arena.alloc_slice_fill_iter(positions.iter().map(|&at| rows[at as usize]))
    }

    fn give_up(&mut self, ty: Type, rows: Selection<'a>) -> Vector<'a> {
        self.batch.leave_all_undecided(rows);
        repeat(&Value::Null, ty, rows.len(), self.batch.arena)
    }

    /// The result of a test against a list or pattern that is none.
    fn null_or_unknown(&mut self, argument: &Argument, rows: Selection<'a>) -> Vector<'a> {
        match argument {
            Argument::Value(null) => repeat(null, Type::Bool, rows.len(), self.batch.arena),
            _ => self.give_up(Type::Bool, rows),
        }
    }

    /// The one value of an expression that reads no column, if it is decided and not NULL.
    pub fn constant(&self, expr: &Expr) -> Option<Vector<'a>> {
        constant(expr, self.arguments, self.zone, self.batch.arena)
    }

    fn compare(&mut self, comparison: Comparison, [left, right]: &[Expr; 2], rows: Selection<'a>) -> Vector<'a> {
        let arena = self.batch.arena;
        let (comparison, value, mut constant) = match (self.constant(right), self.constant(left)) {
            (Some(constant), _) => (comparison, self.evaluate(left, rows), constant),
            (_, Some(constant)) => (comparison.flipped(), self.evaluate(right, rows), constant),
            _ => {
                let (left, right) = (self.evaluate(left, rows), self.evaluate(right, rows));
                let nulls = match (left.nulls, right.nulls) {
                    (Some(left), Some(right)) => {
                        Some(&*arena.alloc_slice_fill_iter(left.iter().zip(right).map(|(a, b)| a | b)))
                    }
                    (left, right) => left.or(right),
                };
                return Vector::new(
                    with_values!(left.values, left => compare(comparison, left, each(right.values), arena)),
                    nulls,
                );
            }
        };
        // Equal scales compare without multiplying.
        if let (Values::Decimal(values), Values::Decimal(&[bound])) = (value.values, constant.values) {
            let scale = values.iter().take(8).map(|value| value.scale()).fold(bound.scale(), u8::max);
            let aligned = bound.units_at(scale).and_then(|units| Decimal::new(units, scale));
            constant = Vector::new(arena.alloc([aligned.unwrap_or(bound)]), None);
        }
        Vector::new(
            with_values!(value.values, values => compare_with_one(comparison, values, constant.values, arena)),
            value.nulls,
        )
    }

    fn like(&mut self, value: &Expr, pattern: &Argument, rows: Selection<'a>) -> Vector<'a> {
        let Argument::Pattern { like, source } = pattern else {
            self.evaluate(value, rows);
            return self.null_or_unknown(pattern, rows);
        };
        // If only `%` can match a quote, it does not matter how the quote is written.
        let dialect = self.batch.window.dialect;
        let sees_quotes = source.iter().any(|&byte| [dialect.quote, dialect.escape, Some(b'_')].contains(&Some(byte)));
        let value = match *value {
            Expr::Column(column) if !sees_quotes && self.batch.reader(column).is_plain_text() => {
                self.batch.escaped_values(column, rows)
            }
            _ => self.evaluate(value, rows),
        };
        Vector::new(
            truths(Text::unwrap(value.values).iter().map(|&text| like.matches(text)), self.batch.arena),
            value.nulls,
        )
    }

    /// AND, which the first false arm settles, or OR, which the first true one does.
    fn connect(&mut self, arms: &[Expr], settling: bool, rows: Selection<'a>) -> Vector<'a> {
        let arena = self.batch.arena;
        let (mut open, mut saw_null) = (self.all_positions(rows), None::<&mut [bool]>);
        for arm in arms {
            let value = self.evaluate(arm, self.rows_at(rows, open));
            if let Some(nulls) = value.nulls {
                let saw_null = saw_null.get_or_insert_with(|| arena.alloc_slice_fill_copy(rows.len(), false));
                open.iter().zip(nulls).for_each(|(&at, null)| saw_null[at as usize] |= null);
            }
            open = self.batch.keep(open, is(settling, value).map(|settled| !settled));
        }
        let values = arena.alloc_slice_fill_copy(rows.len(), i64::from(settling));
        open.iter().for_each(|&at| values[at as usize] = i64::from(!settling));
        if let Some(nulls) = &mut saw_null {
            nulls.iter_mut().zip(&*values).for_each(|(null, &value)| *null &= value != i64::from(settling));
        }
        Vector::new(values, saw_null.map(|nulls| &*nulls))
    }
}

/// The one value of an expression that reads no column, if it is decided and not NULL.
pub fn constant<'a>(expr: &Expr, arguments: &[Argument], zone: Option<&Zone>, arena: &'a Bump) -> Option<Vector<'a>> {
    let value = match expr {
        Expr::Argument(number, ty) => match &arguments[*number] {
            Argument::Value(value) => repeat(value, *ty, 1, arena),
            _ => return None,
        },
        Expr::Call(function, args) => {
            let args: Option<Vec<_>> = args.iter().map(|arg| constant(arg, arguments, zone, arena)).collect();
            function.apply(&args?, zone, arena, &mut Vec::new())
        }
        _ => return None,
    };
    (!value.is_null(0)).then_some(value)
}

fn repeat<'a>(value: &Value, ty: Type, count: usize, arena: &'a Bump) -> Vector<'a> {
    fn fill<'a, T: Scalar<'a>>(value: &Value, count: usize, arena: &'a Bump) -> Vector<'a> {
        let value = T::from_value(value, arena);
        let nulls = value.is_none().then(|| &*arena.alloc_slice_fill_copy(count, true));
        Vector::new(arena.alloc_slice_fill_copy(count, value.unwrap_or_default()), nulls)
    }
    match ty {
        Type::Float4 | Type::Float8 => fill::<f64>(value, count, arena),
        Type::Numeric(_) => fill::<Decimal>(value, count, arena),
        Type::Text(_) | Type::Char(_) | Type::Uuid => fill::<Text>(value, count, arena),
        _ => fill::<i64>(value, count, arena),
    }
}

#[inline(always)]
fn truths(values: impl ExactSizeIterator<Item = bool>, arena: &Bump) -> &[i64] {
    arena.alloc_slice_fill_iter(values.map(i64::from))
}

/// `IS TRUE` or `IS FALSE`.
#[inline(always)]
fn is(wanted: bool, vector: Vector) -> impl ExactSizeIterator<Item = bool> {
    i64::unwrap(vector.values)
        .iter()
        .enumerate()
        .map(move |(at, &value)| ((value != 0) == wanted) & !vector.is_null(at))
}

fn each<'a, T: Scalar<'a>>(values: Values<'a>) -> impl Fn(usize) -> T {
    let values = T::unwrap(values);
    move |at| values[at]
}

fn compare_with_one<'a, T: Scalar<'a>>(
    comparison: Comparison,
    left: &[T],
    right: Values<'a>,
    arena: &'a Bump,
) -> &'a [i64] {
    let right = T::unwrap(right)[0];
    if !comparison.is_equality() {
        return compare(comparison, left, |_| right, arena);
    }
    let (is_equal, wanted) = (right.matcher(), comparison == Comparison::Equal);
    truths(left.iter().map(|&value| is_equal(value) == wanted), arena)
}

fn compare<'a, T: Scalar<'a>>(
    comparison: Comparison,
    left: &[T],
    right: impl Fn(usize) -> T,
    arena: &'a Bump,
) -> &'a [i64] {
    let orders = left.iter().enumerate().map(|(at, value)| value.order(right(at)));
    // A loop for each, in which an order of integers is one instruction.
    match comparison {
        Comparison::Less => truths(orders.map(Ordering::is_lt), arena),
        Comparison::LessOrEqual => truths(orders.map(Ordering::is_le), arena),
        Comparison::Greater => truths(orders.map(Ordering::is_gt), arena),
        Comparison::GreaterOrEqual => truths(orders.map(Ordering::is_ge), arena),
        Comparison::Equal | Comparison::NotEqual => {
            let wanted = comparison == Comparison::Equal;
            truths(left.iter().enumerate().map(|(at, value)| value.equals(right(at)) == wanted), arena)
        }
    }
}

fn find_in_list<'a>(value: Vector<'a>, list: &List, arena: &'a Bump) -> Vector<'a> {
    fn find<'a, T: Scalar<'a> + Member>(values: &[T], list: &List, arena: &'a Bump) -> &'a [i64] {
        if list.members().len() > SHORT_LIST {
            return truths(values.iter().map(|&value| list.contains(value)), arena);
        }
        let found = arena.alloc_slice_fill_copy(values.len(), 0);
        for member in list.members().filter_map(|member| T::from_value(member, arena)) {
            let is_member = member.matcher();
            found.iter_mut().zip(values).for_each(|(found, &value)| *found |= i64::from(is_member(value)));
        }
        found
    }
    let found = with_values!(value.values, values => find(values, list, arena));
    let nulls = if list.has_null {
        Some(
            &*arena.alloc_slice_fill_iter(found.iter().enumerate().map(|(at, &found)| found == 0 || value.is_null(at))),
        )
    } else {
        // Even NULL is not in an empty list.
        value.nulls.filter(|_| list.members().len() > 0)
    };
    Vector::new(found, nulls)
}

/// Puts each part's values at its positions, later parts over earlier ones. The rest is NULL.
fn assemble<'a>(parts: &[(Selection, Vector<'a>)], count: usize, arena: &'a Bump) -> Vector<'a> {
    fn scatter<'a, T: Scalar<'a>>(
        _: &[T],
        parts: &[(Selection, Vector<'a>)],
        count: usize,
        arena: &'a Bump,
    ) -> Vector<'a> {
        let (values, nulls) =
            (arena.alloc_slice_fill_copy(count, T::default()), arena.alloc_slice_fill_copy(count, true));
        for (positions, part) in parts {
            for (nth, (&at, &value)) in positions.iter().zip(T::unwrap(part.values)).enumerate() {
                (values[at as usize], nulls[at as usize]) = (value, part.is_null(nth));
            }
        }
        Vector::new(values, nulls.contains(&true).then_some(nulls))
    }
    with_values!(parts[0].1.values, kind => scatter(kind, parts, count, arena))
}
