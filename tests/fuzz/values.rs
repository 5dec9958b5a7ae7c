//! Conversion of any bytes to any type. An input's first bytes choose the type and spelling; each line of the rest is
//! a field. A value must not depend on its neighbours, the bytes after it or the instruction set, and must be what a
//! naive parser makes of the text that PostgreSQL would be given.

#![no_main]

use std::sync::Arc;

use bumpalo::Bump;
use csvfdw_engine::options::{DateOrder, Spelling};
use csvfdw_engine::scan::InstructionSet;
use csvfdw_engine::text::{PADDING, Text};
use csvfdw_engine::value::{Decimal, Reading, Surroundings, Type, Value, Zone, hint};
use jiff::civil::{Date, DateTime};

const TYPES: [Type; 22] = [
    Type::Bool,
    Type::Int2,
    Type::Int4,
    Type::Int8,
    Type::Float4,
    Type::Float8,
    Type::Numeric(None),
    Type::Numeric(Some((10, 2))),
    Type::Numeric(Some((38, 18))),
    Type::Numeric(Some((3, -2))),
    Type::Numeric(Some((2, 5))),
    Type::Text(None),
    Type::Text(Some(3)),
    Type::Char(Some(4)),
    Type::Date,
    Type::Time(6),
    Type::Time(1),
    Type::Timestamp(6),
    Type::Timestamp(0),
    Type::TimestampTz(6),
    Type::TimestampTz(3),
    Type::Uuid,
];
const DATE_FORMATS: [&str; 4] = ["%d/%m/%Y", "%Y%m%d", "%b %d, %y %I:%M %p", "%Y-%m-%dT%H:%M:%S%z"];
/// Each leads a batch to another quick parser.
const NEIGHBOURS: [&str; 5] = ["1", "123456789012", "123456789012345678", "2024-01-31", "2024-01-31 10:20:30.5+01"];

fn pick<T: Copy>(choice: u8, options: &[T]) -> T {
    options[usize::from(choice) % options.len()]
}

/// `None` for each field that is undecided.
fn convert(reading: &Reading, fields: &[&[u8]], padding: u8) -> Vec<Option<Value>> {
    let padded: Vec<_> = fields.iter().map(|field| [field, &[padding; PADDING][..]].concat()).collect();
    let texts: Vec<_> = padded.iter().map(|padded| Text::new(padded, padded.len() - PADDING)).collect();
    let (arena, mut undecided) = (Bump::new(), Vec::new());
    let vector = reading.convert(&texts, None, &arena, &mut undecided);
    (0..fields.len()).map(|at| (!undecided.contains(&(at as u32))).then(|| vector.value(at))).collect()
}

/// `None` if this parser does not know the form.
fn naive(ty: Type, text: &str) -> Option<Value> {
    const EPOCH: Date = Date::constant(2000, 1, 1);
    let trimmed = text.trim_ascii();
    let is_iso = trimmed.as_bytes().get(4) == Some(&b'-') && !trimmed.contains(":60");
    Some(match ty {
        Type::Int2 | Type::Int4 | Type::Int8 => {
            Value::Int(trimmed.parse().ok().filter(|value| ty.integer_range().contains(value)).expect("an integer"))
        }
        Type::Float4 => Value::Float(trimmed.parse::<f32>().expect("a float").into()),
        Type::Float8 => Value::Float(trimmed.parse().expect("a float")),
        Type::Numeric(modifier) => {
            let (whole, fraction) = trimmed.split_once('.').unwrap_or((trimmed, ""));
            let exact = Decimal::new(format!("{whole}{fraction}").parse().ok()?, fraction.len().try_into().ok()?)?;
            Value::Decimal(
                modifier.map_or(exact, |(precision, scale)| exact.fitted(precision, scale).expect("it fits")),
            )
        }
        Type::Text(None) => Value::Bytes(text.into()),
        Type::Date if is_iso => Value::Int(trimmed.parse::<Date>().ok()?.duration_since(EPOCH).as_hours() / 24),
        Type::Timestamp(6) if is_iso => {
            let exact = trimmed.parse::<DateTime>().ok().filter(|moment| moment.nanosecond() == 0)?;
            Value::Int(exact.duration_since(EPOCH.into()).as_micros() as i64)
        }
        Type::Uuid => {
            let number = u128::from_str_radix(&trimmed.replace(['-', '{', '}'], ""), 16).expect("a uuid");
            Value::Bytes(number.to_be_bytes().into())
        }
        _ => return None,
    })
}

/// Tells the zeros apart, and makes NaN equal itself.
fn assert_same(left: &Option<Value>, right: &Option<Value>, field: &[u8], reading: &Reading) {
    let same = match (left, right) {
        (Some(Value::Float(left)), Some(Value::Float(right))) => {
            left.to_bits() == right.to_bits() || left.is_nan() && right.is_nan()
        }
        _ => left == right,
    };
    assert!(same, "\"{}\" is {left:?} and {right:?} in {reading:?}", field.escape_ascii());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[ty, numbers, currency, order, format, place, neighbour, set], text)) = input.split_first_chunk() else {
        return;
    };
    let marks = [(None, None), (Some(b','), None), (Some(b','), Some(".")), (None, Some(",")), (Some(b'.'), Some(" "))];
    let (ty, (decimal_separator, thousands)) = (pick(ty, &TYPES), pick(numbers, &marks));
    let spelling = Spelling {
        decimal_separator,
        thousands_separator: thousands.map(str::to_owned),
        currency_symbol: pick(currency, &[None, None, Some("$"), Some("€")]).map(str::to_owned),
        date_order: pick(order, &[None, Some(DateOrder::Dmy), Some(DateOrder::Mdy), Some(DateOrder::Ymd)]),
        date_format: DATE_FORMATS.get(usize::from(format) % 8).map(|&format| format.to_owned()),
    };
    let zone = Zone::new(-(1 << 52)..1 << 52, 3600, vec![(0, 7200), (1 << 44, 3600)]);
    let surroundings =
        Surroundings { semicolon_file: place & 1 != 0, ascii_only: place & 2 != 0, zone: Some(Arc::new(zone)) };
    let reading = Reading::new(ty, &spelling, surroundings);
    let other = reading.clone().with_instruction_set(pick(set, &InstructionSet::available().collect::<Vec<_>>()));

    let fields: Vec<_> = text.split(|&byte| byte == b'\n').take(4).collect();
    let crowd: Vec<_> = fields.iter().copied().chain([pick(neighbour, &NEIGHBOURS).as_bytes(); 8]).collect();
    for (&field, in_crowd) in fields.iter().zip(convert(&other, &crowd, b'7')) {
        let alone = convert(&reading, &[field], 0).remove(0);
        assert_same(&alone, &in_crowd, field, &reading);
        let respelled = reading.respell(field);
        std::hint::black_box(hint(Some(ty), &spelling, field));
        let expected = match (&alone, respelled) {
            (None, _) => continue,
            (_, Err(refusal)) => panic!("\"{}\" is {alone:?} and {refusal:?}", field.escape_ascii()),
            (_, Ok(None)) => Some(Value::Null),
            (_, Ok(Some(text))) => str::from_utf8(&text).ok().and_then(|text| naive(ty, text)),
        };
        if expected.is_some() {
            assert_same(&alone, &expected, field, &reading);
        }
    }
});
