//! Values of every type as integers of the same order.
//!
//! A smaller value never has a larger rank. An even rank stands for one value; an odd one for any of several.

use crate::text::Text;
use crate::value::{Decimal, POWERS_OF_TEN, Value};

pub type Rank = i128;

const DECIMAL_PLACES: u8 = 12;

pub fn is_exact(rank: Rank) -> bool {
    rank & 1 == 0
}

pub fn of_int(value: i64) -> Rank {
    2 * Rank::from(value)
}

/// An integer of the same order, in which NaN is the greatest and the two zeros are one.
#[inline(always)]
pub fn float_as_int(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits() as i64;
    if value.is_nan() { i64::MAX } else { bits ^ (bits >> 63) & i64::MAX }
}

pub fn of_decimal(value: Decimal) -> Rank {
    let units = value.units();
    match value.scale().checked_sub(DECIMAL_PLACES) {
        Some(extra) => {
            let step = POWERS_OF_TEN[usize::from(extra)];
            2 * units.div_euclid(step) + Rank::from(units % step != 0)
        }
        None => {
            value.units_at(DECIMAL_PLACES).and_then(|units| units.checked_mul(2)).unwrap_or(units.signum() * Rank::MAX)
        }
    }
}

/// The first 16 bytes, as a number. Padding with zeros loses nothing: text has no NUL, and uuids have one length.
#[inline(always)]
pub fn head_of(text: Text) -> u128 {
    text.head().swap_bytes()
}

/// `bytes` followed by endless `filler`.
pub fn of_bytes(bytes: &[u8], filler: u8) -> Rank {
    of_head(u128::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(filler))))
}

pub fn of_head(head: u128) -> Rank {
    (head & !0xff | u128::from(head & 0xff != 0)) as Rank ^ Rank::MIN
}

pub fn of_value(value: &Value) -> Option<Rank> {
    Some(match value {
        Value::Int(value) => of_int(*value),
        Value::Float(value) => of_int(float_as_int(*value)),
        Value::Decimal(value) => of_decimal(*value),
        Value::Bytes(bytes) => of_bytes(bytes, 0),
        Value::Null | Value::Wide(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::TextBuf;
    use crate::value::tests::seeded;

    fn check(left: Value, right: Value) {
        let [low, high] = [&left, &right].map(|value| of_value(value).unwrap());
        assert!(low.cmp(&high) == left.order(&right) || low == high && !is_exact(low), "{left:?} {right:?}");
    }

    fn decimal() -> impl Strategy<Value = Value> {
        (prop_oneof![-20..20i128, -(1i128 << 118)..1 << 118], 0..20usize, 0..=38u8)
            .prop_filter_map("fits", |(units, zeros, scale)| {
                Decimal::new(units.checked_mul(POWERS_OF_TEN[zeros])?, scale).map(Value::Decimal)
            })
    }

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn keeps_the_order_of_floats(left in prop::num::f64::ANY, right in prop::num::f64::ANY) {
            check(Value::Float(left), Value::Float(right));
        }

        #[test]
        fn keeps_the_order_of_decimals(left in decimal(), right in decimal()) {
            check(left, right);
        }

        #[test]
        fn keeps_the_order_of_text(start in "(aé){0,5}", left in "[\x01aé]{0,4}", right in "[\x01aé]{0,4}") {
            let [left, right] = [left, right].map(|end| (start.clone() + &end).into_bytes());
            let rank = of_head(head_of(TextBuf::new(&left).text()));
            prop_assert_eq!(rank, of_bytes(&left, 0));
            prop_assert!((of_bytes(start.as_bytes(), 0)..=of_bytes(start.as_bytes(), 0xff)).contains(&rank));
            check(Value::Bytes(left), Value::Bytes(right));
        }
    }
}
