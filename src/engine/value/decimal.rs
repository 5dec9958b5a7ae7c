//! Exact decimals as scaled integers.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;

/// `units / 10^scale`, packed into one word pair. `==` tells 1.0 from 1.00; [`Decimal::compare`] does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decimal(i128);

/// Powers of ten, as far as an `i128` holds them.
pub static POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

impl Decimal {
    pub const MAX_SCALE: u8 = 38;

    /// `None` if the units take more than 120 bits, which is about 35 digits, or the scale is too large.
    #[inline(always)]
    pub fn new(units: i128, scale: u8) -> Option<Self> {
        ((units << 8 >> 8 == units) & (scale <= Self::MAX_SCALE)).then_some(Self::wrapping(units, scale))
    }

    /// For units and a scale that are known to fit.
    #[inline(always)]
    pub(super) fn wrapping(units: i128, scale: u8) -> Self {
        Self(units << 8 | i128::from(scale))
    }

    #[inline(always)]
    pub fn units(self) -> i128 {
        self.0 >> 8
    }

    #[inline(always)]
    pub fn scale(self) -> u8 {
        self.0 as u8
    }

    /// The units at a scale no smaller than its own.
    #[inline(always)]
    pub fn units_at(self, scale: u8) -> Option<i128> {
        product(self.units(), *POWERS_OF_TEN.get(usize::from(scale.checked_sub(self.scale())?))?)
    }

    #[inline(always)]
    pub fn compare(self, other: Self) -> Ordering {
        if self.scale() == other.scale() {
            return self.0.cmp(&other.0);
        }
        let scale = self.scale().max(other.scale());
        match (self.units_at(scale), other.units_at(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // The one that overflows is the further from zero.
            (None, _) => self.0.cmp(&0),
            (_, None) => 0.cmp(&other.0),
        }
    }

    /// The sum, at the larger scale. Like all that follow, it is `None` if no `Decimal` holds the result.
    #[inline(always)]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        if self.scale() == other.scale() {
            return self.0.checked_add(other.0 & !0xff).map(Self);
        }
        let scale = self.scale().max(other.scale());
        let (coarse, fine) = if self.scale() < scale { (self, other) } else { (other, self) };
        let gap = usize::from(scale - coarse.scale());
        if let (Some(units), ..=18) = (coarse.short_units(), gap) {
            return fine.0.checked_add((i128::from(units) * i128::from(POWERS_OF_TEN[gap] as i64)) << 8).map(Self);
        }
        Self::new(coarse.units_at(scale)?.checked_add(fine.units())?, scale)
    }

    /// The units, if they take at most 56 bits: times any `i64`, they still fit a `Decimal`.
    #[inline(always)]
    fn short_units(self) -> Option<i64> {
        i64::try_from(self.0).ok().map(|packed| packed >> 8)
    }

    #[inline(always)]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        if self.scale() == other.scale() {
            return self.0.checked_sub(other.0 & !0xff).map(Self);
        }
        self.checked_add(other.checked_neg()?)
    }

    /// The product, at the sum of the scales.
    #[inline(always)]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let scale = self.scale() + other.scale();
        if let (Some(left), Some(right), ..=Self::MAX_SCALE) = (self.short_units(), other.short_units(), scale) {
            return Some(Self::wrapping(i128::from(left) * i128::from(right), scale));
        }
        Self::new(product(self.units(), other.units())?, scale)
    }

    #[inline(always)]
    pub fn checked_neg(self) -> Option<Self> {
        i128::from(self.scale()).checked_sub(self.0 & !0xff).map(Self)
    }

    /// Rounds half away from zero, or adds zeros. A negative scale rounds to tens, hundreds and so on.
    #[inline]
    pub fn rounded(self, scale: i16) -> Option<Self> {
        let kept = u8::try_from(scale.max(0)).ok()?;
        let dropped = i32::from(self.scale()) - i32::from(scale);
        if dropped <= 0 {
            return Self::new(self.units_at(kept)?, kept);
        }
        let Some(&divisor) = POWERS_OF_TEN.get(dropped as usize) else { return Self::new(0, kept) };
        let units = quotient(self.units() + self.units().signum() * (divisor / 2), divisor);
        Self::new(product(units, POWERS_OF_TEN[usize::from(scale.min(0).unsigned_abs())])?, kept)
    }

    /// The value as `numeric(precision, scale)` holds it, or `None` if it overflows that type.
    #[inline]
    pub fn fitted(self, precision: u16, scale: i16) -> Option<Self> {
        let digits = usize::from(precision) + usize::from(scale.min(0).unsigned_abs());
        self.rounded(scale).filter(|fitted| fitted.units().abs() < POWERS_OF_TEN[digits.min(POWERS_OF_TEN.len() - 1)])
    }

    /// Without trailing zeros after the point, so that equal values are `==`.
    #[inline]
    pub fn normalized(self) -> Self {
        let (mut units, mut scale) = (self.units(), self.scale());
        while scale > 0 {
            let tenth = quotient(units, 10);
            if tenth * 10 != units {
                break;
            }
            (units, scale) = (tenth, scale - 1);
        }
        Self::wrapping(units, scale)
    }

    /// Reads an optional sign and digits with at most one point.
    pub fn from_plain_text(text: &[u8]) -> Option<Self> {
        let unsigned = if let [b'+' | b'-', rest @ ..] = text { rest } else { text };
        // Only leading zeros could let so long a text fit.
        if unsigned.len() > usize::from(Self::MAX_SCALE) + 2 && unsigned[0] != b'0' {
            return None;
        }
        let (mut units, mut point) = (0u128, None);
        for (at, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' if units >> 120 == 0 => units = units * 10 + u128::from(byte - b'0'),
                b'.' if point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        let scale = point.map_or(0, |at| unsigned.len() - 1 - at).try_into().ok()?;
        let sign = if text.starts_with(b"-") { -1 } else { 1 };
        Self::new(sign * units as i128, scale).filter(|_| unsigned.len() > usize::from(point.is_some()))
    }
}

/// One machine multiplication where both fit 64 bits, as nearly all do.
#[inline(always)]
fn product(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => Some(i128::from(left) * i128::from(right)),
        _ => left.checked_mul(right),
    }
}

/// Likewise for division, by a positive number.
#[inline(always)]
fn quotient(dividend: i128, divisor: i128) -> i128 {
    match (i64::try_from(dividend), i64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => (dividend / divisor).into(),
        _ => dividend / divisor,
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let (units, scale) = (self.units().abs(), usize::from(self.scale()));
        let one = POWERS_OF_TEN[scale];
        if scale == 0 { write!(f, "{sign}{units}") } else { write!(f, "{sign}{}.{:0scale$}", units / one, units % one) }
    }
}

impl Value {
    /// The numeric that PostgreSQL prints as `text`.
    pub fn from_numeric_text(text: &str) -> Self {
        Decimal::from_plain_text(text.as_bytes()).map_or_else(|| Self::Wide(text.to_owned()), Self::Decimal)
    }
}

impl From<i64> for Decimal {
    #[inline(always)]
    fn from(integer: i64) -> Self {
        Self(i128::from(integer) << 8)
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigInt;
    use proptest::prelude::*;

    use super::*;
    use crate::value::tests::seeded;

    fn decimal(text: &str) -> Decimal {
        Decimal::from_plain_text(text.as_bytes()).unwrap()
    }

    fn decimals() -> impl Strategy<Value = Decimal> {
        (any::<i128>(), 8..128, prop_oneof![0..3u8, 0..=Decimal::MAX_SCALE])
            .prop_map(|(units, shift, scale)| Decimal::new(units >> shift, scale).unwrap())
    }

    fn exact_units(value: Decimal, scale: u8) -> BigInt {
        BigInt::from(value.units()) * BigInt::from(10).pow((scale - value.scale()).into())
    }

    fn narrowed(units: BigInt, scale: u8) -> Option<Decimal> {
        Decimal::new(units.try_into().ok()?, scale)
    }

    #[test]
    fn fits_a_declared_type() {
        for (text, precision, scale, expected) in [
            ("2.675", 5, 2, Some("2.68")),
            ("-2.675", 5, 2, Some("-2.68")),
            ("-0.004", 5, 2, Some("0.00")),
            ("7", 5, 2, Some("7.00")),
            ("999.995", 5, 2, None),
            ("1250", 2, -2, Some("1300")),
            ("9950", 2, -2, None),
            ("0.0099", 2, 4, Some("0.0099")),
            ("0.01", 2, 4, None),
            ("5.5", 1, -1000, Some("0")),
            ("1", 1000, 500, None),
        ] {
            let fitted = decimal(text).fitted(precision, scale).map(|fitted| fitted.to_string());
            assert_eq!(fitted.as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn keeps_as_text_what_it_cannot_hold() {
        for text in ["NaN", "-Infinity", &"9".repeat(37), &format!("0.{}", "0".repeat(39))] {
            assert_eq!(Value::from_numeric_text(text), Value::Wide(text.to_owned()));
        }
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn arithmetic_is_exact(a in decimals(), b in decimals()) {
            let scale = a.scale().max(b.scale());
            prop_assert_eq!(a.checked_add(b), narrowed(exact_units(a, scale) + exact_units(b, scale), scale));
            prop_assert_eq!(a.checked_sub(b), narrowed(exact_units(a, scale) - exact_units(b, scale), scale));
            prop_assert_eq!(a.checked_mul(b), narrowed(BigInt::from(a.units()) * b.units(), a.scale() + b.scale()));
        }

        #[test]
        fn printing_and_normalizing_keep_the_value(a in decimals()) {
            prop_assert_eq!(Value::from_numeric_text(&a.to_string()), Value::Decimal(a));
            let normal = a.normalized();
            prop_assert!(normal.compare(a).is_eq() && (normal.scale() == 0 || normal.units() % 10 != 0));
        }
    }
}
