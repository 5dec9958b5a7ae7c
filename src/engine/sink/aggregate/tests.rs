//! Generated aggregations against a naive twin, and the cases that chance would not find.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::sink::Cell;
use crate::value::{Decimal, Scalar, Type, Value, Vector, Wide};

const NUMERIC: Type = Type::Numeric(None);
const TEXT: Type = Type::Text(None);
const AMPLE: usize = 64 << 20;

impl Spill for Vec<u8> {
    fn write(&mut self, bytes: &[u8]) -> u64 {
        self.extend_from_slice(bytes);
        (self.len() - bytes.len()) as u64
    }

    fn read(&mut self, position: u64, into: &mut [u8]) {
        into.copy_from_slice(&self[position as usize..][..into.len()]);
    }
}

/// The keys, then an argument for each call.
type Row = Vec<Value>;

fn vector<'a>(ty: Type, rows: &[&Row], column: usize, arena: &'a Bump) -> Vector<'a> {
    fn of<'a, T: Scalar<'a>>(rows: &[&Row], column: usize, arena: &'a Bump) -> Vector<'a> {
        // A neighbour's value stands under each NULL, to show if it is used.
        let filler = rows.iter().find_map(|row| T::from_value(&row[column], arena)).unwrap_or_default();
        let values: Vec<T> = rows.iter().map(|row| T::from_value(&row[column], arena).unwrap_or(filler)).collect();
        let nulls = &*arena.alloc_slice_fill_iter(rows.iter().map(|row| row[column] == Value::Null));
        Vector::new(arena.alloc_slice_copy(&values), nulls.contains(&true).then_some(nulls))
    }
    match ty {
        Type::Float8 => of::<f64>(rows, column, arena),
        Type::Numeric(_) => of::<Decimal>(rows, column, arena),
        Type::Text(_) | Type::Char(_) | Type::Uuid => of::<Text>(rows, column, arena),
        _ => of::<i64>(rows, column, arena),
    }
}

/// Reads a numeric in PostgreSQL's short form.
fn read_numeric(body: &[u8]) -> Value {
    let words: Vec<u16> = body.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
    let (scale, weight) = (usize::from(words[0] >> 7 & 0x3F), i32::from((words[0] << 1) as i8 >> 1));
    let group = |power: i32| format!("{:04}", words[1..].get((weight - power) as usize).unwrap_or(&0));
    let [whole, fraction]: [String; 2] = [0..12, -12..0].map(|powers| powers.rev().map(group).collect());
    let sign = if words[0] & 1 << 13 == 0 { "" } else { "-" };
    Value::from_numeric_text(&format!("{sign}{whole}.{}", &fraction[..scale]))
}

fn read(batch: &RowBatch, row: usize, column: usize, ty: Type) -> Value {
    let (datums, cells) = batch.row(row);
    let datum = datums[column];
    // SAFETY: used only on datums passed by reference, which point into the batch, and within their size.
    let bytes = |len| unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(datum as usize), len) };
    let body = || &bytes(u32::from_le_bytes(bytes(4).try_into().unwrap()) as usize >> 2)[4..];
    match (cells[column], ty) {
        (Cell::Null, _) => Value::Null,
        (Cell::Raw, _) => Value::Wide(String::from_utf8(batch.raw(datum).to_vec()).unwrap()),
        (_, Type::Float8) => Value::Float(f64::from_bits(datum)),
        (_, Type::Numeric(_)) => read_numeric(body()),
        (_, Type::Text(_) | Type::Char(_)) => Value::Bytes(body().to_vec()),
        (_, Type::Uuid) => Value::Bytes(bytes(16).to_vec()),
        _ => Value::Int(datum as i64),
    }
}

/// Deals batches out to the threads in turn. Rows with a wide value, and every 13th, are given one by one.
fn aggregate(spec: &Spec, rows: &[Row], threads: usize, memory: usize) -> Result<(Vec<Row>, u64), Error> {
    let (mut aggregation, mut spill) = (Aggregation::new(spec.clone(), None, threads, memory), Vec::new());
    let mut partials: Vec<Partial> = (0..=threads).map(|_| aggregation.partial()).collect();
    let key_count = spec.keys.len();
    for (number, chunk) in rows.chunks(300).enumerate() {
        let mut batch = Vec::new();
        for (at, row) in chunk.iter().enumerate() {
            if at % 13 == 12 || row.iter().any(|value| matches!(value, Value::Wide(_))) {
                partials[threads].update_one(&row[..key_count], &row[key_count..]);
            } else {
                batch.push(row);
            }
        }
        let arena = Bump::new();
        let keys: Vec<_> = spec.keys.iter().enumerate().map(|(at, &ty)| vector(ty, &batch, at, &arena)).collect();
        let args: Vec<_> = (spec.calls.iter().zip(key_count..))
            .map(|(call, at)| (call.function != Function::CountRows).then(|| vector(call.input, &batch, at, &arena)))
            .collect();
        let partial = &mut partials[number % threads];
        partial.update(batch.len(), &keys, &args, &arena);
        partial.take_overflow().into_iter().for_each(|run| aggregation.store(run, &mut spill));
    }
    aggregation.finish(partials);
    let (types, mut results) = (spec.output(), Vec::new());
    while let Some(batch) = aggregation.next_batch(&mut spill, || ())? {
        let row = |row| types.iter().enumerate().map(|(column, &ty)| read(&batch, row, column, ty)).collect();
        results.extend((0..batch.len()).map(row));
    }
    assert_eq!(aggregation.spilled_bytes(), spill.len() as u64);
    Ok((results, aggregation.spilled_bytes()))
}

fn wide(value: &Value) -> Wide {
    match value {
        Value::Int(value) => Decimal::from(*value).into(),
        Value::Decimal(value) => (*value).into(),
        Value::Wide(text) => Wide::parse(text).unwrap(),
        _ => panic!("{value:?} is not exact"),
    }
}

/// A value under PostgreSQL's equality and order.
#[derive(Debug)]
struct Ordered<'a>(Type, &'a Value);

impl Ord for Ordered<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.1, other.1) {
            (Value::Null, _) | (_, Value::Null) => (*self.1 == Value::Null).cmp(&(*other.1 == Value::Null)),
            (Value::Int(left), Value::Int(right)) => left.cmp(right),
            (Value::Float(left), Value::Float(right)) => left.order(*right),
            (Value::Decimal(left), Value::Decimal(right)) => left.compare(*right),
            (Value::Bytes(left), Value::Bytes(right)) if matches!(self.0, Type::Char(_)) => {
                left.trim_ascii_end().cmp(right.trim_ascii_end())
            }
            (Value::Bytes(left), Value::Bytes(right)) => left.cmp(right),
            (left, right) => wide(left).compare(&wide(right)),
        }
    }
}

impl PartialOrd for Ordered<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ordered<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ordered<'_> {}

/// Tells apart what looks different, such as 0 and -0, while NaN is itself.
fn look(value: &Value) -> String {
    format!("{value:?}")
}

fn naive(call: Call, rows: usize, values: &[&Value]) -> Vec<Value> {
    let count = |count: usize| Value::Int(count as i64);
    let ordered = || values.iter().map(|value| Ordered(call.input, value));
    let exact_sum = || values.iter().map(|value| wide(value)).reduce(|a, b| a.plus(&b)).map(|sum| sum.to_value());
    let floats = || values.iter().map(|value| f64::from_value(value, &Bump::new()).unwrap());
    let result = match (call.function, call.input) {
        (Function::CountRows, _) => Some(count(rows)),
        (Function::Count, _) => Some(count(values.len())),
        (Function::CountDistinct, _) => Some(count(ordered().collect::<BTreeSet<_>>().len())),
        (Function::Min, _) => ordered().min().map(|least| least.1.clone()),
        (Function::Max, _) => ordered().max().map(|greatest| greatest.1.clone()),
        (Function::Sum, Type::Float8) => floats().reduce(|a, b| a + b).map(Value::Float),
        (Function::Avg, Type::Float8) => {
            (!values.is_empty()).then(|| Value::Float(floats().fold(0.0, |a, b| a + b) / values.len() as f64))
        }
        (Function::Sum, Type::Int4) => exact_sum().map(|sum| Value::Int(wide(&sum).to_string().parse().unwrap())),
        (Function::Sum, _) => exact_sum(),
        (Function::Avg, _) => return vec![exact_sum().unwrap_or(Value::Null), count(values.len())],
    };
    vec![result.unwrap_or(Value::Null)]
}

fn check_against_twin(spec: &Spec, rows: &[Row], results: &[Row]) {
    fn key<'a>(spec: &Spec, row: &'a Row) -> Vec<Ordered<'a>> {
        spec.keys.iter().zip(row).map(|(&ty, value)| Ordered(ty, value)).collect()
    }
    let mut groups: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
    groups.extend(spec.keys.is_empty().then(Default::default));
    rows.iter().for_each(|row| groups.entry(key(spec, row)).or_default().push(row));
    assert_eq!(results.len(), groups.len());
    for result in results {
        let members = groups.remove(&key(spec, result)).expect("each group comes once");
        let occurs = |column: usize, value| members.iter().any(|row| look(&row[column]) == look(value));
        assert!((0..spec.keys.len()).all(|column| occurs(column, &result[column])), "{result:?}");
        let mut found = result[spec.keys.len()..].iter();
        for (&call, column) in spec.calls.iter().zip(spec.keys.len()..) {
            let values: Vec<_> = members.iter().map(|row| &row[column]).filter(|v| **v != Value::Null).collect();
            for (expected, found) in naive(call, members.len(), &values).iter().zip(&mut found) {
                if matches!(call.function, Function::Min | Function::Max) && !values.is_empty() {
                    assert_eq!(Ordered(call.input, found), Ordered(call.input, expected), "{call:?}");
                    assert!(occurs(column, found), "{call:?}: {found:?}");
                } else {
                    assert_eq!(look(found), look(expected), "{call:?}");
                }
            }
        }
    }
}

/// One of about `variety` values, with the type's awkward ones among them. Floats are such as add up exactly.
fn value(ty: Type, variety: u64, random: u64) -> Value {
    let (n, style) = (((random >> 16) % variety) as i64 - 2, (random >> 8) as usize % 256);
    let is_odd = (1..3).contains(&(random % 64));
    match ty {
        _ if random % 16 == 15 => Value::Null,
        Type::Int8 if is_odd => Value::Int([i64::MIN, i64::MAX][style % 2]),
        Type::Float8 if is_odd => Value::Float([f64::NAN, -f64::NAN, f64::INFINITY, -f64::INFINITY][style % 4]),
        Type::Float8 => Value::Float(n as f64 / [4.0, -4.0][style % 2]),
        Type::Numeric(_) => Value::from_numeric_text(&match style % if is_odd { 32 } else { 3 } {
            0 => format!("{n}"),
            1 => format!("{n}.00"),
            2 => format!("{n}.5"),
            3 => ["NaN", "Infinity", "-Infinity"][style % 3].to_owned(),
            4..12 => format!("{n}.{}", "0".repeat(30 + style % 16)),
            12..24 => format!("6{}", "0".repeat(35)),
            _ => format!("{}.{}", "9".repeat(40), "0".repeat(1 + style % 3)),
        }),
        Type::Text(_) if is_odd => Value::Bytes(vec![0xFF; [0, 1, 15, 16, 254, 255, 256, 700][style % 8]]),
        Type::Text(_) => Value::Bytes(format!("{n:0width$}", width = n as usize % 20).into()),
        Type::Char(_) => Value::Bytes(format!("{n}{}", " ".repeat(style % 3)).into()),
        Type::Uuid => Value::Bytes(i128::from(n).to_be_bytes().into()),
        _ => Value::Int(n),
    }
}

fn generate(spec: &Spec, count: usize, variety: u64, seed: u64) -> Vec<Row> {
    use std::hash::BuildHasher;
    let hasher = foldhash::quality::FixedState::with_seed(seed);
    let types = || spec.keys.iter().copied().chain(spec.calls.iter().map(|call| call.input)).enumerate();
    (0..count).map(|row| types().map(|(at, ty)| value(ty, variety, hasher.hash_one((row, at)))).collect()).collect()
}

fn specs() -> impl Strategy<Value = Spec> {
    use Function::*;
    static TYPES: [Type; 7] = [Type::Int4, Type::Int8, Type::Float8, NUMERIC, TEXT, Type::Char(None), Type::Uuid];
    let call = prop_oneof![
        (select(&[CountRows, Count, CountDistinct, Min, Max][..]), select(&TYPES[..])),
        (select(&[Sum, Avg][..]), select(&TYPES[..4])),
    ];
    let calls = prop::collection::vec(call.prop_map(|(function, input)| Call { function, input }), 0..5);
    (prop::collection::vec(select(&TYPES[..]), 0..4), calls).prop_map(|(keys, calls)| Spec { keys, calls })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

    #[test]
    fn agrees_with_the_twin(
        spec in specs(),
        count in select(&[0, 1, 40, 700, 3000][..]),
        variety in select(&[3, 40, 100_000][..]),
        seed: u64,
        is_sorted: bool,
        threads in 1..4_usize,
        memory in select(&[0, 200 << 10, 2 << 20, AMPLE][..]),
    ) {
        let mut rows = generate(&spec, count, variety, seed);
        if is_sorted {
            rows.sort_by_cached_key(|row| format!("{:?}", &row[..spec.keys.len()]));
        }
        check_against_twin(&spec, &rows, &aggregate(&spec, &rows, threads, memory).unwrap().0);
    }
}

#[test]
fn merges_many_groups_with_and_without_spilling() {
    let calls = [Function::CountDistinct, Function::Sum].map(|function| Call { function, input: Type::Int4 });
    let spec = Spec { keys: vec![TEXT], calls: calls.into() };
    let rows = generate(&spec, 150_000, 100_000, 1);
    for (threads, memory) in [(1, AMPLE), (2, AMPLE), (3, 4 << 20), (2, 100 << 10)] {
        let (results, spilled) = aggregate(&spec, &rows, threads, memory).unwrap();
        check_against_twin(&spec, &rows, &results);
        assert_eq!(spilled > 0, memory < AMPLE);
    }
}

fn total(function: Function, input: Type, values: &[Value], threads: usize) -> Result<String, Error> {
    // NULLs put each value in a batch of its own.
    let spaced = values.iter().flat_map(|value| [vec![vec![value.clone()]], vec![vec![Value::Null]; 299]].concat());
    let spec = Spec { keys: Vec::new(), calls: vec![Call { function, input }] };
    aggregate(&spec, &spaced.collect::<Vec<_>>(), threads, AMPLE).map(|(results, _)| look(&results[0][0]))
}

#[test]
fn floats_overflow_where_postgresql_does() {
    let overflow = Error::new("22003", "value out of range: overflow");
    for (function, values, expected) in [
        (Function::Sum, &[1e308, 1e308][..], None),
        (Function::Sum, &[1e200, -1e200], Some(0.0)),
        (Function::Sum, &[f64::INFINITY, 1e308], Some(f64::INFINITY)),
        (Function::Sum, &[-0.0, -0.0], Some(-0.0)),
        (Function::Avg, &[-0.0, -0.0], Some(0.0)),
        (Function::Avg, &[1e308, 1e308], None),
        (Function::Avg, &[1e200, -1e200], None),
        (Function::Avg, &[1e200, 0.0], None),
        (Function::Avg, &[1e200], Some(1e200)),
        (Function::Avg, &[1e200, 1e200], Some(1e200)),
        (Function::Avg, &[1e150, -1e150], Some(0.0)),
        (Function::Avg, &[1e200, f64::INFINITY], Some(f64::INFINITY)),
    ] {
        let expected = expected.map(|result| look(&Value::Float(result))).ok_or(overflow.clone());
        let values: Vec<_> = values.iter().copied().map(Value::Float).collect();
        for threads in [1, 2] {
            assert_eq!(total(function, Type::Float8, &values, threads), expected, "{function:?} {values:?}");
        }
    }
}

#[test]
fn a_sum_of_integers_overflows_bigint() {
    // These stand for billions of rows.
    let error = total(Function::Sum, Type::Int4, &[Value::Int(i64::MAX), Value::Int(1)], 2).unwrap_err();
    assert_eq!((error.sqlstate.as_str(), error.message.as_str()), ("22003", "bigint out of range"));
}

#[test]
fn counts_any_number_of_rows_at_once() {
    let calls = vec![Call { function: Function::CountRows, input: Type::Bool }];
    let mut aggregation = Aggregation::new(Spec { keys: Vec::new(), calls }, None, 1, AMPLE);
    let mut partial = aggregation.partial();
    partial.update(1 << 50, &[], &[None], &Bump::new());
    aggregation.finish(vec![partial]);
    let batch = aggregation.next_batch(&mut Vec::new(), || ()).unwrap().unwrap();
    assert_eq!(read(&batch, 0, 0, Type::Int8), Value::Int(1 << 50));
}
