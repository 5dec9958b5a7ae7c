//! Integers, numerics and floats.

use super::Fields;
use super::word::{Numbers, Scanned};
use crate::text::Text;
use crate::value::decimal::POWERS_OF_TEN;
use crate::value::spelling::NumberStyle;
use crate::value::{Decimal, Scalar, Type, Vector, float};

/// Longer numbers are left to PostgreSQL.
const MAX_LEN: usize = 400;

/// `ty` must be a number type.
pub fn convert<'a>(batch: Fields<'a, '_>, ty: Type, style: &NumberStyle) -> Vector<'a> {
    // Each word adds to the cost of every field, but the careful parser costs as much as twenty do.
    let lens = batch.sample().map(|field| field.len());
    let (_, second_longest) = lens.fold((0, 0), |(first, second), len| (len.max(first), len.min(first).max(second)));
    let has_exponent = |field: Text| field.iter().rev().take(4).any(|byte| byte.eq_ignore_ascii_case(&b'e'));
    let is_float = matches!(ty, Type::Float4 | Type::Float8);
    match second_longest {
        _ if is_float && (second_longest > 16 || batch.sample().any(has_exponent)) => floats(
            batch,
            ty,
            style,
            #[inline(always)]
            |fields: &[Text], point| Numbers::scan_scientific(fields, point),
            #[inline(always)]
            |scanned, [high, low], at| float::multiplied(scanned.magnitude, [high[at], low[at]], scanned.negative),
        ),
        17.. => convert_by::<3>(batch, ty, style),
        9.. => convert_by::<2>(batch, ty, style),
        _ => convert_by::<1>(batch, ty, style),
    }
}

fn convert_by<'a, const WORDS: usize>(batch: Fields<'a, '_>, ty: Type, style: &NumberStyle) -> Vector<'a> {
    let scan = std::convert::identity(
        #[inline(always)]
        |fields: &[Text], point| (Numbers::scan::<WORDS>(fields, Some(point)), ()),
    );
    match ty {
        Type::Float4 | Type::Float8 => floats(batch, ty, style, scan, quick_float),
        Type::Numeric(None) => decimals(batch, style, scan, quick_numeric, numeric),
        Type::Numeric(Some((precision, scale))) => {
            let careful = |text: &[u8]| numeric(text)?.fitted(precision, scale);
            decimals(batch, style, scan, quick_fitted(precision, scale), careful)
        }
        _ => {
            let range = ty.integer_range();
            let (least, width) = (*range.start(), range.end().abs_diff(*range.start()));
            let (values, nulls) = batch.parse_blocks(
                #[inline(always)]
                |fields| Numbers::scan::<WORDS>(fields, None),
                #[inline(always)]
                move |numbers, at, _| {
                    let scanned = numbers.get(at);
                    (scanned.signed(), scanned.valid & (scanned.signed().wrapping_sub(least) as u64 <= width))
                },
                respelled(style, |text| integer(text).filter(|value| range.contains(value))),
            );
            Vector::new(values, nulls)
        }
    }
}

fn floats<'a, X>(
    batch: Fields<'a, '_>,
    ty: Type,
    style: &NumberStyle,
    scan: impl Fn(&[Text], u8) -> (Numbers, X),
    quick: impl Fn(Scanned, &X, usize) -> (f64, bool),
) -> Vector<'a> {
    if ty == Type::Float8 {
        return decimals(batch, style, scan, quick, |text| float::<f64>(text, f64::MIN_POSITIVE));
    }
    decimals(
        batch,
        style,
        scan,
        #[inline(always)]
        |scanned, more, at| float::narrowed(quick(scanned, more, at)),
        |text| float::<f32>(text, f32::MIN_POSITIVE),
    )
}

/// `scan` may give more than the numbers, which `quick` is shown with the field's place in its block.
fn decimals<'a, T: Scalar<'a>, X>(
    batch: Fields<'a, '_>,
    style: &NumberStyle,
    scan: impl Fn(&[Text], u8) -> (Numbers, X),
    quick: impl Fn(Scanned, &X, usize) -> (T, bool),
    careful: impl Fn(&[u8]) -> Option<T>,
) -> Vector<'a> {
    let (point, doubts_point) = (style.point(), style.doubts_point());
    let (values, nulls) = batch.parse_blocks(
        #[inline(always)]
        move |fields| scan(fields, point),
        #[inline(always)]
        move |(numbers, more), at, _| {
            let scanned = numbers.get(at);
            let (value, exact) = quick(scanned, more, at);
            let doubtful = doubts_point & (scanned.scale == 3) & (1000..1_000_000).contains(&scanned.magnitude);
            (value, scanned.valid & exact & !doubtful)
        },
        respelled(style, careful),
    );
    Vector::new(values, nulls)
}

/// `parse`, applied to a field in PostgreSQL's spelling.
fn respelled<T>(style: &NumberStyle, parse: impl Fn(&[u8]) -> Option<T>) -> impl FnMut(Text) -> Option<T> {
    let mut room = Vec::new();
    move |field| if field.len() > MAX_LEN { None } else { parse(style.respell(&field, &mut room).ok()?.trim_ascii()) }
}

#[inline(always)]
fn quick_numeric(scanned: Scanned, (): &(), _: usize) -> (Decimal, bool) {
    (Decimal::wrapping(scanned.signed().into(), scanned.scale % 32), true)
}

/// Adds zeros to reach the declared scale, and misses values that would be rounded.
fn quick_fitted(precision: u16, scale: i16) -> impl Fn(Scanned, &(), usize) -> (Decimal, bool) {
    // For each scale as written, the factor to apply and the magnitude from which it overflows.
    let by_scale: [(i64, u64); 32] = std::array::from_fn(|written| match usize::try_from(scale) {
        Ok(scale) if (written..=18).contains(&scale) => {
            let digits = usize::from(precision).saturating_sub(scale - written).min(35 - (scale - written)).min(19);
            (POWERS_OF_TEN[scale - written] as i64, POWERS_OF_TEN[digits] as u64)
        }
        _ => (0, 0),
    });
    let scale = scale.clamp(0, 18) as u8;
    #[inline(always)]
    move |scanned, (), _| {
        let (factor, limit) = by_scale[usize::from(scanned.scale % 32)];
        let units = i128::from(scanned.signed()) * i128::from(factor);
        (Decimal::wrapping(units, scale), scanned.magnitude < limit)
    }
}

#[inline(always)]
fn quick_float(scanned: Scanned, (): &(), _: usize) -> (f64, bool) {
    float::scaled(scanned.magnitude, scanned.scale, scanned.negative)
}

pub fn integer(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}

pub fn numeric(text: &[u8]) -> Option<Decimal> {
    Decimal::from_plain_text(text).or_else(|| {
        let at = memchr::memchr2(b'e', b'E', text)?;
        let mantissa = Decimal::from_plain_text(&text[..at])?;
        let scale = i64::from(mantissa.scale()).checked_sub(integer(&text[at + 1..])?)?;
        if scale >= 0 {
            return Decimal::new(mantissa.units(), scale.try_into().ok()?);
        }
        Decimal::new(mantissa.units().checked_mul(*POWERS_OF_TEN.get(scale.unsigned_abs() as usize)?)?, 0)
    })
}

/// Overflow and underflow are errors in PostgreSQL, so values beyond the normal range are left to it.
fn float<F: fast_float2::FastFloat + Into<f64>>(text: &[u8], least_normal: F) -> Option<f64> {
    let value: f64 = fast_float2::parse::<F, _>(text).ok()?.into();
    let stands = if value.is_nan() {
        text.eq_ignore_ascii_case(b"nan")
    } else if value.is_infinite() {
        !text.iter().any(u8::is_ascii_digit)
    } else {
        let mut mantissa = text.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
        value.abs() >= least_normal.into() || !mantissa.any(|byte| matches!(byte, b'1'..=b'9'))
    };
    stands.then_some(value)
}
