use proptest::prelude::*;

use super::*;

const NUMERIC: Type = Type::Numeric(None);

fn numeric(text: &str) -> Option<Value> {
    Some(Value::from_numeric_text(text))
}

#[test]
fn integers_keep_to_their_range() {
    for (ty, text, expected) in [
        (Type::Int2, "-32768", Some(-32768)),
        (Type::Int2, "32768", None),
        (Type::Int4, " +007 ", Some(7)),
        (Type::Int4, "2147483648", None),
        (Type::Int8, "-9223372036854775808", Some(i64::MIN)),
        (Type::Int8, "9223372036854775808", None),
        (Type::Int8, "1.0", None),
        (Type::Int8, "1_000", None),
    ] {
        assert_eq!(read(&plain(ty), text), expected.map(Value::Int), "{text}");
    }
}

#[test]
fn numerics_keep_their_scale() {
    for (text, expected) in [("1.50e1", "15.0"), ("1E+3", "1000"), ("5.", "5"), ("-.5", "-0.5"), ("-0.00", "0.00")] {
        assert_eq!(read(&plain(NUMERIC), text), numeric(expected), "{text}");
    }
    for text in [".", "-", "1e", "1e 3", "1..2", "NaN", "1e999", "1e-9223372036854775808", "0x1F"] {
        assert_eq!(read(&plain(NUMERIC), text), None, "{text}");
    }
}

#[test]
fn floats_leave_overflow_and_underflow_to_postgresql() {
    assert_eq!(read(&plain(Type::Float8), "-Infinity"), Some(Value::Float(f64::NEG_INFINITY)));
    assert_eq!(read(&plain(Type::Float8), "0e-400"), Some(Value::Float(0.0)));
    assert!(matches!(read(&plain(Type::Float4), "NaN"), Some(Value::Float(value)) if value.is_nan()));
    for (ty, text) in
        [(Type::Float8, "1e400"), (Type::Float8, "1e-400"), (Type::Float4, "1e39"), (Type::Float4, "1e-46")]
    {
        assert_eq!(read(&plain(ty), text), None, "{text}");
    }
}

#[test]
fn float4_is_rounded_once() {
    // As an f64, this is exactly halfway between two f32s.
    let text = "1.00000661611557";
    let expected: f32 = text.parse().unwrap();
    assert_ne!(text.parse::<f64>().unwrap() as f32, expected);
    assert_eq!(read(&plain(Type::Float4), text), Some(Value::Float(expected.into())));
}

#[test]
fn separators_and_symbols_are_checked_and_removed() {
    let pounds = numbers(None, Some(","), Some("£"));
    let euros = numbers(None, Some("."), Some("€"));
    let spaced = numbers(Some(b','), Some(" "), None);
    for (spelling, text, expected) in [
        (&pounds, "£1,183.23", Some("1183.23")),
        (&pounds, "-£5", Some("-5")),
        (&pounds, "£-5", Some("-5")),
        (&pounds, "+ £1,100.00", Some("+1100.00")),
        (&pounds, "(£1,100.00)", Some("-1100.00")),
        (&pounds, "£ (5)", Some("-5")),
        (&euros, "(12,50 €)", Some("-12.50")),
        (&spaced, "−1 234,5", Some("-1234.5")),
        (&pounds, "1,5", None),
        (&pounds, "0,500", None),
        (&pounds, "1234,567", None),
        (&pounds, "1.234,567", None),
        (&euros, "12,50\u{a0}€", Some("12.50")),
        (&euros, "1.234.567,50", Some("1234567.50")),
        (&euros, "1.25", None),
        (&spaced, "1\u{202f}234 567,5", Some("1234567.5")),
        (&spaced, "1.250", None),
    ] {
        let reading = Reading::new(NUMERIC, spelling, Surroundings::default());
        assert_eq!(read(&reading, text), expected.and_then(numeric), "{text}");
        assert_eq!(respelled(&reading, text), expected.map(str::to_owned).ok_or("22P02".into()));
    }
}

#[test]
fn a_point_before_three_digits_is_ambiguous_in_a_semicolon_file() {
    let surroundings = Surroundings { semicolon_file: true, ..Surroundings::default() };
    let doubting = Reading::new(NUMERIC, &Spelling::default(), surroundings.clone());
    let told = Reading::new(NUMERIC, &numbers(Some(b'.'), None, None), surroundings);
    for text in ["1.250", "-999.000"] {
        assert_eq!((read(&doubting, text), respelled(&doubting, text)), (None, Err("22P02".into())));
        assert_eq!(read(&told, text), numeric(text));
    }
    for text in ["0.250", "1.25", "1.2500", "1000.250", ".250"] {
        assert_eq!(read(&doubting, text), numeric(text));
    }
}

fn number_like() -> impl Strategy<Value = String> {
    prop_oneof!["-?[0-9]{0,12}(\\.[0-9]{0,12})?", "-?0?\\.0{0,20}[0-9]{1,4}", "-?[0-9]{1,20}", "[-+.,/:0-9é]{1,10}"]
        .prop_filter("blank", |text| !text.is_empty())
}

fn float_like() -> impl Strategy<Value = String> {
    // An odd number of 54 bits is halfway between two floats, and so it is times a power of two.
    let near_halfway = (1_u64 << 52..1 << 53, 0..3_usize, -1..=1_i64).prop_map(|(even, halvings, off)| {
        format!("{}e-{halvings}", ((2 * even + 1) * 5_u64.pow(halvings as u32)).wrapping_add_signed(off))
    });
    prop_oneof![
        "-?[0-9]{1,3}\\.[0-9]{0,20}([eE][-+]?[0-9]{1,2})?",
        "-?0\\.0{0,6}[0-9]{15,18}",
        "[0-9]{1,20}[eE][-+]?[0-9]{1,3}",
        "[-+.eE0-9]{1,6}",
        near_halfway,
    ]
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn agrees_with_the_standard_library(text in number_like()) {
        let bits = |value: Option<Value>| value.map(|value| format!("{value:?}"));
        prop_assert_eq!(read(&plain(Type::Int8), &text), text.parse().ok().map(Value::Int));
        prop_assert_eq!(bits(read(&plain(Type::Float8), &text)), bits(text.parse().ok().map(Value::Float)));
        let single = text.parse::<f32>().ok().map(|value| Value::Float(value.into()));
        prop_assert_eq!(bits(read(&plain(Type::Float4), &text)), bits(single));
    }

    #[test]
    fn long_floats_agree_with_the_standard_library(texts in prop::collection::vec(float_like(), 200)) {
        let singles = convert(&plain(Type::Float4), &texts);
        for ((text, double), single) in texts.iter().zip(convert(&plain(Type::Float8), &texts)).zip(singles) {
            let is_zero = !text.split(['e', 'E']).next().unwrap().contains(|c| matches!(c, '1'..='9'));
            let shown = |value: Option<f64>| format!("{:?}", value.map(Value::Float));
            let wide = text.parse::<f64>().ok().filter(|value| value.is_normal() || is_zero);
            let narrow = text.parse::<f32>().ok().filter(|value| value.is_normal() || is_zero);
            prop_assert_eq!(format!("{double:?}"), shown(wide), "{}", text);
            prop_assert_eq!(format!("{single:?}"), shown(narrow.map(f64::from)), "{}", text);
        }
    }

    #[test]
    fn numerics_agree_with_a_digit_at_a_time(text in number_like(), precision in 1..25u16, scale in -3..21i16) {
        let exact = crate::value::Decimal::from_plain_text(text.as_bytes());
        prop_assert_eq!(read(&plain(NUMERIC), &text), exact.map(Value::Decimal));
        let fitted = exact.and_then(|exact| exact.fitted(precision, scale));
        prop_assert_eq!(read(&plain(Type::Numeric(Some((precision, scale)))), &text), fitted.map(Value::Decimal));

        let swapped: String = text.chars().map(|c| match c { '.' => ',', ',' => '.', c => c }).collect();
        let commas = Reading::new(NUMERIC, &numbers(Some(b','), None, None), Surroundings::default());
        prop_assert_eq!(read(&commas, swapped), exact.map(Value::Decimal));
    }
}
