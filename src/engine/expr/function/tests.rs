use jiff::civil::{DateTime, date};
use jiff::{SignedDuration, ToSpan};
use proptest::prelude::*;

use super::Operator::{Add, Divide, Modulo, Multiply, Subtract};
use super::*;
use crate::value::Type::{Date, Float4, Float8, Int2, Int4, Int8};
use crate::value::Value::{Float, Int};
use crate::value::calendar::{DAY, DAYS, HOUR, MINUTE};
use crate::value::tests::seeded;
use crate::value::{Decimal, Scalar, Value};

const EPOCH: DateTime = date(2000, 1, 1).at(0, 0, 0, 0);
const NUMERIC: Type = Type::Numeric(None);
const TIME: Type = Type::Time(6);
const TIMESTAMP: Type = Type::Timestamp(6);
const ZONED: Type = Type::TimestampTz(6);

/// The result for one row, or `None` if it is undecided. Clocks go back from +01:30 to +00:30 at noon UTC on day 0.
fn apply(function: &Function, args: &[Value]) -> Option<Value> {
    fn vector<'a, T: Scalar<'a>>(value: &Value, arena: &'a Bump) -> Vector<'a> {
        // The second row has the same values under NULLs.
        Vector::new(arena.alloc([T::from_value(value, arena).unwrap(); 2]), Some(&[false, true]))
    }
    let (arena, mut undecided) = (Bump::new(), Vec::new());
    let args = args.iter().map(|arg| match arg {
        Int(_) => vector::<i64>(arg, &arena),
        Float(_) => vector::<f64>(arg, &arena),
        Value::Decimal(_) => vector::<Decimal>(arg, &arena),
        _ => vector::<crate::text::Text>(arg, &arena),
    });
    let zone = Zone::new(-100 * DAY..100 * DAY, 5400, vec![(12 * HOUR, 1800)]);
    let zone = function.needs_zone().then_some(&zone);
    let result = function.apply(&args.collect::<Vec<_>>(), zone, &arena, &mut undecided);
    assert!(result.is_null(1));
    assert_eq!(undecided, if result.is_null(0) { &[0][..] } else { &[] });
    undecided.is_empty().then(|| result.value(0))
}

fn numeric(text: &str) -> Value {
    Value::from_numeric_text(text)
}

fn micros(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_micros() as i64
}

#[test]
fn operators_leave_errors_to_postgresql() {
    let infinite_date = Int(i32::MAX.into());
    for (operator, ty, left, right, expected) in [
        (Divide, Int4, Int(-7), Int(2), Some(Int(-3))),
        (Divide, Int4, Int(i32::MIN.into()), Int(-1), None),
        (Modulo, Int8, Int(i64::MIN), Int(-1), Some(Int(0))),
        (Modulo, Int2, Int(1), Int(0), None),
        (Add, Float8, Float(f64::MAX), Float(f64::MAX), None),
        (Add, Float8, Float(f64::INFINITY), Float(1.0), Some(Float(f64::INFINITY))),
        (Multiply, Float8, Float(1e-200), Float(1e-200), None),
        (Multiply, Float4, Float(2f64.powi(100)), Float(2f64.powi(100)), None),
        (Divide, Float8, Float(0.0), Float(0.0), None),
        (Divide, Float8, Float(1.0), Float(f64::INFINITY), Some(Float(0.0))),
        (Multiply, NUMERIC, numeric("1.50"), numeric("-2.0"), Some(numeric("-3.000"))),
        (Subtract, NUMERIC, numeric("1"), numeric("0.05"), Some(numeric("0.95"))),
        (Subtract, Date, Int(10), Int(3), Some(Int(7))),
        (Subtract, Date, infinite_date.clone(), Int(i32::MAX.into()), None),
        (Subtract, Int4, infinite_date, Int(3), None),
    ] {
        assert_eq!(apply(&Function::Arithmetic(operator, ty), &[left, right]), expected, "{operator:?} {ty:?}");
    }
    assert_eq!(apply(&Function::Negate(Int2), &[Int(-32768)]), None);
    assert_eq!(apply(&Function::Abs(Int8), &[Int(i64::MIN)]), None);
    assert_eq!(apply(&Function::Abs(NUMERIC), &[numeric("-1.50")]), Some(numeric("1.50")));
}

#[test]
fn casts_round_and_check_as_postgresql_does() {
    for (from, to, value, expected) in [
        (Int4, Int2, Int(32768), None),
        (Int8, Float4, Int(16_777_217), Some(Float(16_777_216.0))),
        (Int4, Type::Numeric(Some((3, 1))), Int(12), Some(numeric("12.0"))),
        (Int4, Type::Numeric(Some((3, 1))), Int(100), None),
        (Float8, Int4, Float(2.5), Some(Int(2))),
        (Float8, Int8, Float(i64::MAX as f64), None),
        (Float8, Int8, Float(f64::NAN), None),
        (Float8, Float4, Float(1e-60), None),
        (NUMERIC, Int4, numeric("-2.5"), Some(Int(-3))),
        (Type::Char(Some(4)), Type::Text(None), Value::Bytes(b" a  ".into()), Some(Value::Bytes(b" a".into()))),
        (TIMESTAMP, Date, Int(-1), Some(Int(-1))),
        (TIMESTAMP, TIME, Int(-1), Some(Int(DAY - 1))),
        (Date, TIMESTAMP, Int(i32::MAX.into()), None),
        (Date, ZONED, Int(0), Some(Int(-90 * MINUTE))),
        (ZONED, Date, Int(-HOUR), Some(Int(0))),
        (ZONED, TIMESTAMP, Int(200 * DAY), None),
    ] {
        let cast = Function::cast(from, to).unwrap();
        assert!(expected.is_some() || cast.can_fail());
        assert_eq!(apply(&cast, &[value]), expected, "{cast:?}");
    }
    for (from, to) in [(Float8, NUMERIC), (ZONED, Type::Timestamp(0)), (Type::Bool, Int8), (TIME, Date)] {
        assert_eq!(Function::cast(from, to), None);
    }
}

#[test]
fn truncation_looks_the_offset_up_again_only_from_days_on() {
    let truncated = |unit, time| apply(&Function::truncate(unit, ZONED).unwrap(), &[Int(time)]);
    assert_eq!(truncated("HOURS", 12 * HOUR), Some(Int(11 * HOUR + 30 * MINUTE)));
    assert_eq!(truncated("day", 13 * HOUR), Some(Int(-90 * MINUTE)));
    assert_eq!(truncated("century", 0), None);
    assert_eq!(truncated("second", i64::MIN), None);
}

#[test]
fn extract_has_the_scale_of_each_field() {
    for (field, from, value, expected) in [
        ("second", TIMESTAMP, 63_500_000, "3.500000"),
        ("milliseconds", TIME, 63_500_000, "3500.000"),
        ("epoch", Date, 0, "946684800"),
        ("epoch", ZONED, 1, "946684800.000001"),
        ("hour", TIME, DAY, "24"),
        ("minute", ZONED, 0, "30"),
        ("century", Date, 0, "20"),
    ] {
        let extracted = |as_float| apply(&Function::extract(field, from, as_float).unwrap(), &[Int(value)]);
        assert_eq!((extracted(false), extracted(true)), (Some(numeric(expected)), expected.parse().ok().map(Float)));
    }
    for (field, from) in [("hour", Date), ("day", TIME), ("quarters", TIMESTAMP), ("julian", Date), ("year", Int4)] {
        assert_eq!(Function::extract(field, from, false), None);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn smallints_agree_with_i16(a: i16, b: i16, shift in 0..16) {
        let b = b >> shift;
        for (operator, expected) in
            [(Add, a.checked_add(b)), (Subtract, a.checked_sub(b)), (Multiply, a.checked_mul(b)), (Divide, a.checked_div(b))]
        {
            let result = apply(&Function::Arithmetic(operator, Int2), &[Int(a.into()), Int(b.into())]);
            prop_assert_eq!(result, expected.map(|value| Int(value.into())));
        }
    }

    #[test]
    fn float4_is_computed_as_f32(a in prop::num::f32::NORMAL, b in prop::num::f32::NORMAL) {
        for (operator, expected) in [(Add, a + b), (Subtract, a - b), (Multiply, a * b), (Divide, a / b)] {
            let result = apply(&Function::Arithmetic(operator, Float4), &[Float(a.into()), Float(b.into())]);
            prop_assert_eq!(result, (expected.is_finite() && expected != 0.0).then_some(Float(expected.into())));
        }
    }

    #[test]
    fn numerics_become_the_floats_that_their_text_does(units: i128, shift in 8..128, scale in 0..=Decimal::MAX_SCALE) {
        let value = Decimal::new(units >> shift, scale).unwrap();
        let cast = |to| apply(&Function::cast(NUMERIC, to).unwrap(), &[Value::Decimal(value)]);
        prop_assert_eq!(cast(Float8), value.to_string().parse().ok().map(Float));
        prop_assert_eq!(cast(Float4), value.to_string().parse::<f32>().ok().map(|float| Float(float.into())));
    }

    #[test]
    fn the_calendar_agrees_with_jiff(timestamp in DAYS.start * DAY..DAYS.end * DAY) {
        let time = EPOCH + SignedDuration::from_micros(timestamp);
        for (field, directive) in [
            ("year", "%Y"), ("quarter", "%q"), ("month", "%m"), ("day", "%d"), ("hour", "%H"), ("minute", "%M"),
            ("week", "%V"), ("isoyear", "%G"), ("dow", "%w"), ("isodow", "%u"), ("doy", "%j"), ("second", "%S%.6f"),
        ] {
            let extracted = apply(&Function::extract(field, TIMESTAMP, false).unwrap(), &[Int(timestamp)]);
            prop_assert_eq!(extracted, Some(numeric(&time.strftime(directive).to_string())), "{}", field);
        }
        let day = time.start_of_day();
        for (unit, expected) in [
            ("minute", day.date().at(time.hour(), time.minute(), 0, 0)),
            ("day", day),
            ("week", day - time.weekday().to_monday_zero_offset().days()),
            ("month", day.first_of_month()),
            ("quarter", day.first_of_month() - ((time.month() - 1) % 3).months()),
            ("year", day.first_of_year()),
        ] {
            let truncated = apply(&Function::truncate(unit, TIMESTAMP).unwrap(), &[Int(timestamp)]);
            prop_assert_eq!(truncated, Some(Int(micros(expected))), "{}", unit);
        }
    }
}
