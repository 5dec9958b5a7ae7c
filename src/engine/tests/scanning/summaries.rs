//! Scans with summaries against the same scans without.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use csvfdw_engine::expr::{Argument, Comparison, Expr};
use csvfdw_engine::options::{ColumnOptions, OnError, TableOptions};
use csvfdw_engine::run::{Inputs, Job, Query, Scan, Settings, Sink, Table, Totals};
use csvfdw_engine::sink::aggregate::{Call, Function, Spec};
use csvfdw_engine::source::Stamp;
use csvfdw_engine::summary::Store;
use csvfdw_engine::value::{Decimal, Type, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use tempfile::TempDir;

use crate::seeded;
use crate::support::driver::{self, Files, NoSpill, Way};

const ROWS: i64 = 20_000;
const SETTLING_TIME: Duration = Duration::from_millis(2100);
/// The columns: in order, in no order, and then in runs, some of which are NULL.
const TYPES: [Type; 6] = [Type::Int4, Type::Int4, Type::Float8, Type::Numeric(None), Type::Text(None), Type::Int4];
const LINE: usize = TYPES.len();
const RUN: i64 = 3000;

fn value(column: usize, row: i64) -> Value {
    let run = row / RUN;
    match column {
        0 => Value::Int(row),
        1 => Value::Int(row * 7919 % 101),
        _ if run == column as i64 => Value::Null,
        2 => Value::Float([-1.5, -0.0, 9.0, 0.0, f64::INFINITY, 2.5, f64::NAN][run as usize]),
        3 => Value::Decimal(Decimal::new(i128::from(run - 3), [0, 13, 14][run as usize % 3]).unwrap()),
        4 => Value::Bytes(format!("{}{run}", "a text of 15 b".repeat(run as usize % 3)).into()),
        _ => Value::Int(run % 3),
    }
}

fn row(row: i64) -> String {
    let field = |column| match value(column, row) {
        Value::Int(value) => format!("{value},"),
        Value::Float(value) if value.is_infinite() => "Infinity,".to_owned(),
        Value::Float(value) => format!("{value},"),
        Value::Decimal(value) => format!("{value},"),
        Value::Bytes(text) => format!("{},", text.escape_ascii()),
        _ => ",".to_owned(),
    };
    // Padding that does not compress, with a line break that misleads guesses.
    let noise = (1..=30_u64).map(|nth| (row as u64 * 31 + nth).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let noise: String = noise.map(|word| format!("{word:016x}")).collect();
    format!("{}\"{noise}\n1,2,3,4,5,6,7\"\r\n", (0..TYPES.len()).map(field).collect::<String>())
}

struct Bench {
    files: Files,
    folder: TempDir,
}

#[derive(Debug, Default, PartialEq)]
struct Answer {
    /// The lines of the rows, or else their count.
    rows: Vec<u64>,
    undecided: Vec<u64>,
    /// Those of the rejected records, and the one that failed the scan.
    errors: Vec<String>,
}

impl Bench {
    /// `edit` may change the rows.
    fn new(gzip: bool, edit: impl FnOnce(&mut Vec<String>)) -> Self {
        let mut rows: Vec<_> = (0..ROWS).map(row).collect();
        edit(&mut rows);
        let files = Files::new(&[format!("c0,c1,c2,c3,c4,c5,noise\n{}", rows.concat()).into()], gzip);
        std::thread::sleep(SETTLING_TIME);
        Self { files, folder: tempfile::tempdir().unwrap() }
    }

    fn store(&self) -> Store {
        Store::new(self.folder.path())
    }

    fn scan(&self, options: &TableOptions, asked: &Asked, way: Way, summaries: Option<Store>) -> (Answer, Totals) {
        let table = table(options);
        let spec = Spec { keys: Vec::new(), calls: vec![Call { function: Function::CountRows, input: Type::Int8 }] };
        let sink = match asked.counts {
            true => Sink::Aggregate { keys: Vec::new(), args: vec![None], spec, top: None },
            false => Sink::Rows { columns: vec![LINE], top: None },
        };
        let (query, inputs) = (Query { filter: asked.filter.clone(), sink }, Inputs::Files(self.files.paths.clone()));
        let settings = Settings { summaries, ..way.settings() };
        let mut scan = Scan::new(Job::new(table.clone(), query.into(), arguments(), inputs, settings));
        let mut answer = Answer::default();
        while let Some(piece) = scan.next_piece(&mut NoSpill, &mut |_| ()).transpose() {
            let Ok(piece) = piece.inspect_err(|error| answer.errors.push(format!("{error:?}"))) else {
                return (answer, scan.totals);
            };
            answer.rows.extend((0..piece.rows.len()).filter(|_| !asked.counts).map(|row| piece.rows.row(row).0[0]));
            answer.undecided.extend(piece.rows.unsettled.iter().map(|row| row.line));
            let errors = piece.rejected.iter().map(|(_, bad)| bad.error(options, Some(&piece.file.layout)));
            answer.errors.extend(errors.map(|error| format!("{error:?}")));
        }
        answer.rows.extend(scan.next_groups(&mut NoSpill).unwrap().map(|groups| groups.row(0).0[0]));
        (answer, scan.totals)
    }

    /// The share of the rows that each of three scans skips. They must all give the usual answer.
    fn check(&self, options: &TableOptions, asked: &Asked, way: Way) -> [f64; 3] {
        let (expected, _) = self.scan(options, asked, Way::default(), None);
        [(); 3].map(|()| {
            let (answer, totals) = self.scan(options, asked, way, Some(self.store()));
            assert!(answer == expected, "{asked:?} {way:?}");
            totals.passed.rows as f64 / ROWS as f64
        })
    }

    fn stored_bytes(&self) -> u64 {
        self.folder.path().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
    }

    fn path(&self) -> &Path {
        &self.files.paths[0]
    }
}

fn table(options: &TableOptions) -> Arc<Table> {
    let column = |(nth, ty)| driver::column(&format!("c{nth}"), ty, ColumnOptions::default());
    driver::table(options.clone(), TYPES.into_iter().enumerate().map(column).collect())
}

#[derive(Debug)]
struct Asked {
    filter: Vec<Expr>,
    counts: bool,
}

const PLACES: usize = 7;

/// For each column and each run: a value, a list and a pattern.
fn arguments() -> Vec<Argument> {
    let of = |(column, run): (usize, i64)| {
        let at = |run: i64| value(column, run % PLACES as i64 * RUN);
        let pattern = format!("{}{run}%", "a text of 15 b".repeat(run as usize % 3));
        [
            Argument::value(at(run)),
            Argument::list(vec![at(run), at(run + 2)]),
            Argument::pattern(Value::Bytes(pattern.into())),
        ]
    };
    (0..TYPES.len()).flat_map(|column| (0..PLACES as i64).map(move |run| (column, run))).flat_map(of).collect()
}

fn argument(column: usize, run: usize) -> usize {
    3 * (column * PLACES + run)
}

fn compare(column: usize, comparison: Comparison, run: usize) -> Expr {
    Expr::Compare(comparison, [Expr::Column(column), Expr::Argument(argument(column, run), TYPES[column])].into())
}

fn first_run(counts: bool) -> Asked {
    Asked { filter: vec![compare(0, Comparison::Less, 1)], counts }
}

fn conditions() -> impl Strategy<Value = Expr> {
    use Comparison::*;
    let comparison = prop::sample::select(vec![Less, LessOrEqual, Equal, NotEqual, GreaterOrEqual, Greater]);
    let leaf = (0..TYPES.len(), 0..PLACES, comparison, 0..8).prop_map(|(column, run, comparison, kind)| {
        let (value, first) = (Expr::Column(column), argument(column, run));
        match kind {
            0 => Expr::IsNull(value.into()),
            1 => Expr::In { value: value.into(), list: first + 1 },
            2 => Expr::Like { value: Expr::Column(4).into(), pattern: first + 2 },
            3 => Expr::IsDistinct([value, Expr::Argument(first, TYPES[column])].into()),
            4 => Expr::Compare(comparison, [Expr::Argument(first, TYPES[column]), value].into()),
            _ => compare(column, comparison, run),
        }
    });
    leaf.prop_recursive(2, 6, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|inner| Expr::Not(inner.into())),
            (any::<bool>(), inner.clone()).prop_map(|(wanted, inner)| Expr::Is(wanted, inner.into())),
            vec(inner.clone(), 2).prop_map(Expr::And),
            vec(inner, 2).prop_map(Expr::Or),
        ]
    })
}

#[test]
fn any_filter_gives_the_same_rows_within_the_size_limit() {
    let (bench, skipping) = (Bench::new(false, |_| ()), std::cell::Cell::new(0));
    let cases = (vec(conditions(), 0..3), any::<bool>(), 1..3_usize, prop::sample::select(vec![5000, 256 << 10]));
    let check = |(filter, counts, threads, chunk_size)| {
        let way = Way { threads, chunk_size, ..Way::default() };
        let [.., skipped] = bench.check(&TableOptions::default(), &Asked { filter, counts }, way);
        skipping.set(skipping.get() + usize::from(skipped > 0.0));
        prop_assert!(bench.stored_bytes() < bench.path().metadata().unwrap().len() / 1000);
        Ok(())
    };
    TestRunner::new(seeded(100)).run(&cases, check).unwrap();
    assert!(skipping.get() > 50, "{}", skipping.get());
}

#[test]
fn an_ordered_column_is_learnt_behind_another_condition() {
    let bench = Bench::new(false, |_| ());
    let filter = vec![compare(1, Comparison::Greater, 1), compare(0, Comparison::Less, 1)];
    let [cold, warm, _] = bench.check(&TableOptions::default(), &Asked { filter, counts: false }, Way::default());
    assert!(cold == 0.0 && warm > 0.8, "{cold} {warm}");
}

#[test]
fn a_column_in_no_order_is_learnt_later_if_that_pays() {
    let short_row = |row: i64| format!("{},{},,,,,\n", row % 2 * RUN, row * 7919 % 101);
    let bench = Bench::new(false, |rows| *rows = (0..25 * ROWS).map(short_row).collect());
    // Half the rows reach the second condition, and none passes it.
    let filter = vec![compare(0, Comparison::Less, 1), compare(1, Comparison::Less, 0)];
    let [cold, second, third] = bench.check(&TableOptions::default(), &Asked { filter, counts: false }, Way::default());
    assert!(cold == 0.0 && second < third / 2.0 && third == 25.0, "{cold} {second} {third}");
}

#[test]
fn a_footer_and_trailing_empty_rows_stay_out() {
    let bench = Bench::new(false, |rows| {
        // Enough empty rows for a block to end among them.
        rows[1000] = ",,,,,,\n".repeat(60_000);
        rows.extend([",,,,,,\n", "total\n", ",,,,,,\n"].map(str::to_owned));
    });
    let (options, way) = (TableOptions { skip_footer: 1, ..TableOptions::default() }, Way::default());
    for filter in [vec![Expr::IsNull(Expr::Column(0).into())], vec![compare(0, Comparison::Greater, 6)], Vec::new()] {
        let counts = filter.is_empty();
        assert!(bench.check(&options, &Asked { filter, counts }, way)[2] > 0.8);
    }
    let stamp = Stamp::of(bench.path()).unwrap();
    assert_eq!(bench.store().row_count(stamp, &options), Some(ROWS as u64 - 1 + 60_000));
    assert_eq!(bench.store().row_count(stamp, &TableOptions::default()), None);
}

#[test]
fn faults_are_found_again() {
    let bench = Bench::new(false, |rows| {
        rows[9000] = "too,short\n".to_owned();
        rows[15_000] = "15000,bad,,,,,\n".to_owned();
        rows.push("the end".to_owned());
    });
    let lenient = TableOptions { on_error: OnError::Ignore, ..TableOptions::default() };
    for counts in [false, true] {
        assert!(bench.check(&lenient, &first_run(counts), Way::default())[2] > 0.7);
        assert_eq!(bench.check(&TableOptions::default(), &first_run(counts), Way::default()), [0.0; 3]);
    }
    let (answer, _) = bench.scan(&lenient, &first_run(false), Way::default(), Some(bench.store()));
    assert_eq!((answer.errors.len(), answer.undecided), (2, vec![2 * 15_000 + 1]));
}

#[test]
fn a_bad_value_in_an_earlier_condition_keeps_its_block() {
    let bench = Bench::new(false, |rows| rows[15_000] = "15000,bad,,,,,\n".to_owned());
    let asked =
        Asked { filter: vec![compare(1, Comparison::Greater, 1), compare(0, Comparison::Less, 1)], counts: false };
    assert!(bench.check(&TableOptions::default(), &asked, Way::default())[2] > 0.7);
    let (answer, _) = bench.scan(&TableOptions::default(), &asked, Way::default(), Some(bench.store()));
    assert_eq!(answer.undecided, [2 * 15_000 + 2]);
}

#[test]
fn a_compressed_file_is_one_block() {
    let (bench, options) = (Bench::new(true, |_| ()), TableOptions::default());
    let way = Way { threads: 2, ..Way::default() };
    assert_eq!(bench.check(&options, &Asked { filter: Vec::new(), counts: true }, way), [0.0, 1.0, 1.0]);
    let none = Asked { filter: vec![compare(0, Comparison::Less, 0)], counts: false };
    assert_eq!(bench.check(&options, &none, way), [0.0, 1.0, 1.0]);
    assert_eq!(bench.check(&options, &first_run(false), way), [0.0; 3]);
}
