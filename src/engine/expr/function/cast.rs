//! Casts.

use super::arithmetic::within;
use super::{Call, datetime};
use crate::text::Text;
use crate::value::Type::{self, Bool, Char, Date, Float4, Float8, Int4, Numeric, Time, Timestamp, TimestampTz};
use crate::value::{Decimal, Vector, float};

pub fn is_supported(from: Type, to: Type) -> bool {
    match (from, to) {
        // PostgreSQL goes through the C library's printing, to 6 or 15 digits.
        (Float4 | Float8, Numeric(_)) => false,
        (Bool, Int4) | (Char(_), Type::Text(None)) => true,
        (Date, Timestamp(_) | TimestampTz(_)) | (Timestamp(_) | TimestampTz(_), Date) => true,
        (Timestamp(had) | TimestampTz(had), Time(kept) | Timestamp(kept) | TimestampTz(kept)) => kept >= had,
        _ => from.is_number() && to.is_number(),
    }
}

/// Leaves out the errors that a time zone can cause.
pub fn can_fail(from: Type, to: Type) -> bool {
    match (from, to) {
        (Bool | Char(_) | Timestamp(_) | TimestampTz(_), _) => false,
        (_, Numeric(typmod)) => typmod.is_some(),
        (Float4, Float4 | Float8) | (Float8, Float8) => false,
        (_, Float4 | Float8) => !from.is_integer(),
        _ => !(from.is_integer() && to.integer_range().end() >= from.integer_range().end()),
    }
}

pub fn apply<'a>(call: Call<'a, '_>, from: Type, to: Type) -> Vector<'a> {
    let fit = within(to);
    match (from, to) {
        (Bool, _) | (Numeric(_), Numeric(None)) | (Float4 | Float8, Float8) | (TimestampTz(_), TimestampTz(_)) => {
            call.args[0]
        }
        (Char(_), _) => call.unary(|text: Text<'a>| Some(text.trim_end_spaces())),
        (Date | Timestamp(_) | TimestampTz(_), _) => datetime::cast(call, from, to),

        (Float4 | Float8, Float4) => call.unary(|wide: f64| {
            let narrow = f64::from(wide as f32);
            ((narrow.is_infinite() == wide.is_infinite()) & ((narrow == 0.0) == (wide == 0.0))).then_some(narrow)
        }),
        (Float4 | Float8, _) => call.unary(|value: f64| {
            let rounded = value.round_ties_even();
            fit(rounded as i64).filter(|_| (i64::MIN as f64..i64::MAX as f64).contains(&rounded))
        }),

        (Numeric(_), Numeric(Some((precision, scale)))) => call.unary(|value: Decimal| value.fitted(precision, scale)),
        (Numeric(_), Float4) => call.unary(|value| or_parsed::<f32>(float::narrowed(to_float(value)), value)),
        (Numeric(_), Float8) => call.unary(|value| or_parsed::<f64>(to_float(value), value)),
        (Numeric(_), _) => call.unary(|value: Decimal| fit(value.rounded(0)?.units().try_into().ok()?)),

        (_, Float4) => call.unary(|value: i64| Some(f64::from(value as f32))),
        (_, Float8) => call.unary(|value: i64| Some(value as f64)),
        (_, Numeric(None)) => call.unary(|value: i64| Some(Decimal::from(value))),
        (_, Numeric(Some((precision, scale)))) => {
            call.unary(|value: i64| Decimal::from(value).fitted(precision, scale))
        }
        _ if can_fail(from, to) => call.unary(fit),
        _ => call.args[0],
    }
}

#[inline(always)]
fn to_float(value: Decimal) -> (f64, bool) {
    let magnitude = u64::try_from(value.units().unsigned_abs()).unwrap_or(u64::MAX);
    float::scaled(magnitude, value.scale(), value.units() < 0)
}

/// PostgreSQL prints the numeric and parses that. No [`Decimal`] overflows a float or vanishes in one.
#[inline(always)]
fn or_parsed<F: fast_float2::FastFloat + Into<f64>>((float, exact): (f64, bool), value: Decimal) -> Option<f64> {
    if exact { Some(float) } else { fast_float2::parse::<F, _>(value.to_string()).ok().map(Into::into) }
}
