//! The engine's stages, one at a time, on one thread and on text that is already in memory.

use std::hint::black_box;

use bumpalo::Bump;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use csvfdw_engine::expr::{Argument, Comparison, Evaluator, Expr};
use csvfdw_engine::options::{ColumnOptions, Spelling, TableOptions};
use csvfdw_engine::scan::{Ending, Index, InstructionSet, Layout, Rules};
use csvfdw_engine::sink::aggregate::{Aggregation, Call, Function, Spec};
use csvfdw_engine::text::TextBuf;
use csvfdw_engine::value::{
    BATCH_ROWS, Batch, Column, ColumnReader, Origin, Reading, Surroundings, Type, Value, Vector, Window,
};

/// About a chunk's worth.
const ROWS: usize = 4 * BATCH_ROWS;
const TEXT: Type = Type::Text(None);
const CITIES: [&str; 5] = ["Oslo", "Lima", "Auckland", "San Sebastian", "Kuala Lumpur"];

/// Scatters row numbers, so that no branch can be learnt from their order.
fn scatter(row: usize) -> u64 {
    let mixed = (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 16
}

fn sample(ty: Type, row: usize) -> String {
    let n = scatter(row);
    match ty {
        Type::Bool => ["t", "f"][n as usize % 2].to_owned(),
        Type::Int4 => (n % 100_000).to_string(),
        Type::Int8 => n.to_string(),
        Type::Float8 | Type::Numeric(_) => format!("{}.{:02}", n % 9973, n % 100),
        Type::Date => format!("{}-{:02}-{:02}", 1990 + n % 37, 1 + n % 12, 1 + n % 23),
        Type::Timestamp(_) => format!("{} {:02}:{:02}:{:02}", sample(Type::Date, row), n % 24, n % 59, n % 53),
        Type::Uuid => format!("{:08x}-0000-4000-8000-{n:012x}", n as u32),
        _ => CITIES[n as usize % CITIES.len()].to_owned(),
    }
}

const COLUMNS: [Type; 5] = [Type::Int4, TEXT, Type::Numeric(None), Type::Date, Type::Int8];

/// `write` makes a field of a value of a type.
fn file(write: fn(Type, String) -> String) -> TextBuf {
    let line = |row| COLUMNS.map(|ty| write(ty, sample(ty, row))).join(",") + "\n";
    TextBuf::new((0..ROWS).map(line).collect::<String>().as_bytes())
}

fn rules(instructions: InstructionSet) -> Rules {
    let options = TableOptions::default();
    let any_width = Rules::for_any_width(&options, b',', instructions);
    Rules { fields: COLUMNS.len(), ragged_rows: options.ragged_rows, empty_rows: options.empty_rows, ..any_width }
}

fn index(criterion: &mut Criterion) {
    let files = [
        ("plain", file(|_, value| value)),
        ("all quoted", file(|_, value| format!("\"{value}\""))),
        ("inch marks", file(|ty, value| if ty == TEXT { format!("24\" {value}") } else { value })),
    ];
    let mut group = criterion.benchmark_group("index");
    for (name, file) in &files {
        group.throughput(Throughput::Bytes(file.text().len() as u64));
        for set in InstructionSet::available() {
            let (rules, mut index) = (rules(set), Index::default());
            group.bench_function(format!("{name}/{}", set.name()), |bencher| {
                bencher.iter(|| index.build(black_box(file.text()), &rules, Ending::Final, usize::MAX));
                assert_eq!(index.rows.len(), ROWS);
            });
        }
    }
}

fn convert(criterion: &mut Criterion) {
    let types = [
        ("boolean", Type::Bool),
        ("int", Type::Int4),
        ("bigint", Type::Int8),
        ("float8", Type::Float8),
        ("numeric", Type::Numeric(None)),
        ("numeric(12,2)", Type::Numeric(Some((12, 2)))),
        ("varchar(20)", Type::Text(Some(20))),
        ("date", Type::Date),
        ("timestamp", Type::Timestamp(6)),
        ("uuid", Type::Uuid),
    ];
    let mut group = criterion.benchmark_group("convert");
    group.throughput(Throughput::Elements(BATCH_ROWS as u64));
    for (name, ty) in types {
        let samples: Vec<_> = (0..BATCH_ROWS).map(|row| TextBuf::new(sample(ty, row).as_bytes())).collect();
        let fields: Vec<_> = samples.iter().map(TextBuf::text).collect();
        let reading = Reading::new(ty, &Spelling::default(), Surroundings::default());
        let (mut arena, mut undecided) = (Bump::new(), Vec::new());
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                arena.reset();
                black_box(reading.convert(&fields, None, &arena, &mut undecided));
            });
            assert!(undecided.is_empty());
        });
    }
}

/// From indexed text to selected rows, conversion included.
fn filter(criterion: &mut Criterion) {
    let (file, mut index) = (file(|_, value| value), Index::default());
    let layout = Layout { rules: rules(InstructionSet::best()), columns: Vec::new(), spaced: false, has_header: false };
    index.build(file.text(), &layout.rules, Ending::Final, usize::MAX);
    let reader = |(field, ty)| {
        let options = ColumnOptions::default();
        let column =
            Column { name: String::new(), base_type: Some(ty), is_domain: false, builder: None, options, zone: None };
        Some(ColumnReader::new(&column, Origin::Field(field), &layout, false))
    };
    let readers: Vec<_> = COLUMNS.into_iter().enumerate().map(reader).collect();
    let window = Window::new(file.text(), &index, &layout.rules.dialect, &readers, 1);

    let arguments = [
        Argument::value(Value::Int(50_000)),
        Argument::value(Value::Bytes(b"Lima".into())),
        Argument::list((0..100).map(|n| Value::Int(n * 997)).collect()),
        Argument::pattern(Value::Bytes(b"%Seb%".into())),
    ];
    let less = Expr::Compare(Comparison::Less, [Expr::Column(0), Expr::Argument(0, Type::Int4)].into());
    let equal = Expr::Compare(Comparison::Equal, [Expr::Column(1), Expr::Argument(1, TEXT)].into());
    let conditions = [
        ("int less", less.clone()),
        ("text equal", equal.clone()),
        ("int in list", Expr::In { value: Expr::Column(0).into(), list: 2 }),
        ("like", Expr::Like { value: Expr::Column(1).into(), pattern: 3 }),
        ("or", Expr::Or(vec![less, equal])),
    ];
    let (mut group, mut arena) = (criterion.benchmark_group("filter"), Bump::new());
    group.throughput(Throughput::Elements(ROWS as u64));
    for (name, condition) in conditions {
        let mut select = |start| {
            arena.reset();
            let batch = Batch::new(&window, start..start + BATCH_ROWS, &arena);
            let rows = batch.all_rows();
            Evaluator { batch, arguments: &arguments, zone: None }.select(&condition, rows).len()
        };
        group.bench_function(name, |bencher| {
            bencher.iter(|| (0..ROWS).step_by(BATCH_ROWS).map(&mut select).sum::<usize>())
        });
    }
}

/// From converted values to groups, each with a count and a sum.
fn aggregate(criterion: &mut Criterion) {
    const ROWS: usize = 256 * BATCH_ROWS;
    let amounts: Vec<_> = (0..BATCH_ROWS as i64).collect();
    let args = [None, Some(Vector::new(&amounts, None))];
    let calls = [Function::CountRows, Function::Sum].map(|function| Call { function, input: Type::Int4 });
    let mut group = criterion.benchmark_group("aggregate");
    group.throughput(Throughput::Elements(ROWS as u64));
    let mut bench = |name: &str, key: Type, batches: Vec<Vector>| {
        let (spec, mut arena) = (Spec { keys: vec![key], calls: calls.into() }, Bump::new());
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let mut partial = Aggregation::new(spec.clone(), None, 1, 1 << 30).partial();
                for &keys in &batches {
                    arena.reset();
                    partial.update(BATCH_ROWS, &[keys], &args, &arena);
                }
                partial
            });
        });
    };
    for groups in [10, 1000, 100_000] {
        let keys: Vec<_> = (0..ROWS).map(|row| (scatter(row) % groups) as i64).collect();
        let batches = keys.chunks(BATCH_ROWS).map(|keys| Vector::new(keys, None)).collect();
        bench(&format!("{groups} ints"), Type::Int8, batches);
    }
    let cities = CITIES.map(|city| TextBuf::new(city.as_bytes()));
    let keys: Vec<_> = (0..ROWS).map(|row| cities[scatter(row) as usize % cities.len()].text()).collect();
    bench("5 texts", TEXT, keys.chunks(BATCH_ROWS).map(|keys| Vector::new(keys, None)).collect());
}

criterion_group!(stages, index, convert, filter, aggregate);
criterion_main!(stages);
