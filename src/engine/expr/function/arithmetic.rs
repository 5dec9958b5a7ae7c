//! Operators on numbers and dates.

use serde::{Deserialize, Serialize};

use super::Call;
use crate::value::calendar::DAYS;
use crate::value::{Decimal, Type, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

pub fn binary<'a>(call: Call<'a, '_>, operator: Operator, ty: Type) -> Vector<'a> {
    match ty {
        // An `f64` has over twice the digits of an `f32`, so rounding its result gives what `f32` arithmetic does.
        Type::Float4 => floats(call, operator, |result| f64::from(result as f32)),
        Type::Float8 => floats(call, operator, |result| result),
        Type::Numeric(_) => match operator {
            Operator::Add => call.binary(Decimal::checked_add),
            Operator::Subtract => call.binary(Decimal::checked_sub),
            Operator::Multiply => call.binary(Decimal::checked_mul),
            Operator::Divide | Operator::Modulo => call.binary(|_: Decimal, _| None::<Decimal>),
        },
        Type::Date => {
            let sign = if operator == Operator::Subtract { -1 } else { 1 };
            call.binary(|a: i64, b| {
                let days = a.wrapping_add(b.wrapping_mul(sign));
                (is_finite(a) & is_finite(b) & DAYS.contains(&days)).then_some(days)
            })
        }
        _ => integers(call, operator, ty),
    }
}

/// Whether a value, if it is a date, is a finite one.
#[inline(always)]
fn is_finite(days: i64) -> bool {
    (i64::from(i32::MIN) + 1..i64::from(i32::MAX)).contains(&days)
}

fn integers<'a>(call: Call<'a, '_>, operator: Operator, ty: Type) -> Vector<'a> {
    let fit = within(ty);
    match operator {
        Operator::Add => call.binary(|a: i64, b| fit(a.checked_add(b)?)),
        // The difference of two dates has this type too.
        Operator::Subtract if ty == Type::Int4 => {
            call.binary(|a: i64, b| fit(a.wrapping_sub(b)).filter(|_| is_finite(a) & is_finite(b)))
        }
        Operator::Subtract => call.binary(|a: i64, b| fit(a.checked_sub(b)?)),
        Operator::Multiply => call.binary(|a: i64, b| fit(a.checked_mul(b)?)),
        Operator::Divide => call.binary(|a: i64, b| fit(a.checked_div(b)?)),
        Operator::Modulo => call.binary(|a: i64, b| (b != 0).then(|| a.wrapping_rem(b))),
    }
}

/// Keeps the values of an integer type.
pub fn within(ty: Type) -> impl Fn(i64) -> Option<i64> + Copy {
    let (least, greatest) = ty.integer_range().into_inner();
    move |value| ((least <= value) & (value <= greatest)).then_some(value)
}

/// An infinity or a zero that does not come from an operand is an error in PostgreSQL.
fn floats<'a>(call: Call<'a, '_>, operator: Operator, round: impl Fn(f64) -> f64) -> Vector<'a> {
    let checked = |a: f64, b: f64, result: f64, may_be_zero: bool| {
        let result = round(result);
        let overflows = result.is_infinite() & !a.is_infinite() & !b.is_infinite();
        (!overflows & (may_be_zero | (result != 0.0))).then_some(result)
    };
    match operator {
        Operator::Add => call.binary(|a, b| checked(a, b, a + b, true)),
        Operator::Subtract => call.binary(|a, b| checked(a, b, a - b, true)),
        Operator::Multiply => call.binary(|a, b| checked(a, b, a * b, (a == 0.0) | (b == 0.0))),
        Operator::Divide => call.binary(|a, b| checked(a, b, a / b, (a == 0.0) | b.is_infinite()).filter(|_| b != 0.0)),
        Operator::Modulo => call.binary(|_: f64, _| None::<f64>),
    }
}

pub fn negate<'a>(call: Call<'a, '_>, ty: Type) -> Vector<'a> {
    let fit = within(ty);
    match ty {
        Type::Float4 | Type::Float8 => call.unary(|value: f64| Some(-value)),
        Type::Numeric(_) => call.unary(Decimal::checked_neg),
        _ => call.unary(|value: i64| fit(value.checked_neg()?)),
    }
}

pub fn abs<'a>(call: Call<'a, '_>, ty: Type) -> Vector<'a> {
    let fit = within(ty);
    match ty {
        Type::Float4 | Type::Float8 => call.unary(|value: f64| Some(value.abs())),
        Type::Numeric(_) => call.unary(|value: Decimal| Decimal::new(value.units().abs(), value.scale())),
        _ => call.unary(|value: i64| fit(value.checked_abs()?)),
    }
}
