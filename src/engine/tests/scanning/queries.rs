//! Filters and top-N against naive evaluation.

use std::cmp::Ordering;

use csvfdw_engine::expr::{Argument, Comparison, Expr};
use csvfdw_engine::options::{ColumnOptions, TableOptions};
use csvfdw_engine::run::{Query, Sink, Table};
use csvfdw_engine::sink::{SortKey, TopN};
use csvfdw_engine::value::{Type, Value};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;
use crate::support::Choices;
use crate::support::driver::{self, Files, NoSpill};

const TEXTS: [&str; 6] = ["", "a", "ab", "a\"b", "b,\n", "a text of more than sixteen bytes"];
/// What the arguments hold, by number.
const NUMBER: usize = 0;
const TEXT: usize = 1;
const LIST: usize = 2;
const PREFIX: usize = 3;
const LIMIT: usize = 4;
const LISTED: [i64; 6] = [-3, 0, 1, 2, 5, 8];

type Row = ([Option<i64>; 2], Option<&'static str>);

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let number = || prop::option::weighted(0.8, -9..10_i64);
    vec(([number(), number()], prop::option::weighted(0.8, prop::sample::select(&TEXTS[..]))), 0..2500)
}

fn table() -> Table {
    let columns = [("x", Type::Int4), ("y", Type::Int8), ("t", Type::Text(None)), ("nth", Type::Int8)];
    let columns = columns.map(|(name, ty)| driver::column(name, ty, ColumnOptions::default()));
    Table { options: TableOptions::default(), columns: columns.into() }
}

/// A fourth field holds each row's number.
fn file(rows: &[Row]) -> Vec<u8> {
    let line = |(nth, (numbers, text)): (usize, &Row)| {
        let [x, y] = numbers.map(|number| number.map_or(String::new(), |number| number.to_string()));
        format!("{x},{y},{},{nth}\n", text.map_or(String::new(), |text| format!("\"{}\"", text.replace('"', "\"\""))))
    };
    ["x,y,t,nth\n".to_owned()].into_iter().chain(rows.iter().enumerate().map(line)).collect::<String>().into()
}

/// The numbers of the rows that a query returns.
fn run(rows: &[Row], filter: Vec<Expr>, top: Option<TopN>, limit: usize, way: [u8; 5]) -> Vec<usize> {
    let text = file(rows);
    let way = Choices(&way).way(text.len());
    let arguments = vec![
        Argument::value(Value::Int(2)),
        Argument::value(Value::Bytes(b"a\"b".into())),
        Argument::list(LISTED.map(Value::Int).into()),
        Argument::pattern(Value::Bytes(b"a%".into())),
        Argument::value(Value::Int(limit as i64)),
    ];
    let files = Files::new(&[text], way.gzip);
    let mut scan =
        files.scan(&table().into(), Query { filter, sink: Sink::Rows { columns: vec![3], top } }, arguments, way);
    let mut returned = Vec::new();
    while let Some(piece) = scan.next_piece(&mut NoSpill, &mut |_| ()).unwrap() {
        assert_eq!(piece.rows.unsettled, []);
        returned.extend((0..piece.rows.len()).map(|row| piece.rows.row(row).0[0] as usize));
    }
    returned
}

fn conditions() -> impl Strategy<Value = Expr> {
    use Comparison::*;
    let number = || prop::sample::select(vec![Expr::Column(0), Expr::Column(1), Expr::Argument(NUMBER, Type::Int8)]);
    let number = || prop_oneof![3 => number(), 1 => vec(number(), 2).prop_map(Expr::Coalesce)];
    let comparison = || prop::sample::select(vec![Less, LessOrEqual, Equal, NotEqual, GreaterOrEqual, Greater]);
    let texts = || Box::new([Expr::Column(2), Expr::Argument(TEXT, Type::Text(None))]);
    let leaves = prop_oneof![
        (comparison(), [number(), number()]).prop_map(|(comparison, sides)| Expr::Compare(comparison, sides.into())),
        comparison().prop_map(move |comparison| Expr::Compare(comparison, texts())),
        [number(), number()].prop_map(|sides| Expr::IsDistinct(sides.into())),
        number().prop_map(|value| Expr::In { value: value.into(), list: LIST }),
        Just(Expr::Like { value: Expr::Column(2).into(), pattern: PREFIX }),
        (0..3_usize).prop_map(|column| Expr::IsNull(Expr::Column(column).into())),
    ];
    leaves.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|inner| Expr::Not(inner.into())),
            (any::<bool>(), inner.clone()).prop_map(|(wanted, inner)| Expr::Is(wanted, inner.into())),
            vec(inner.clone(), 2..4).prop_map(Expr::And),
            vec(inner.clone(), 2..4).prop_map(Expr::Or),
            (vec([inner.clone(), inner.clone()], 1..3), prop::option::of(inner))
                .prop_map(|(arms, otherwise)| Expr::Case { arms, otherwise: otherwise.map(Box::new) }),
        ]
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naive {
    Number(i64),
    Text(&'static str),
    Truth(bool),
}

fn evaluate(expr: &Expr, row: &Row) -> Option<Naive> {
    let value = |expr: &Expr| evaluate(expr, row);
    let is = |truth, expr: &Expr| value(expr) == Some(Naive::Truth(truth));
    let connect = |arms: &[Expr], settling| match arms.iter().any(|arm| is(settling, arm)) {
        true => Some(settling),
        false => arms.iter().all(|arm| is(!settling, arm)).then_some(!settling),
    };
    Some(Naive::Truth(match expr {
        Expr::Column(2) => return row.1.map(Naive::Text),
        Expr::Column(column) => return row.0[*column].map(Naive::Number),
        Expr::Argument(NUMBER, _) => return Some(Naive::Number(2)),
        Expr::Argument(..) => return Some(Naive::Text("a\"b")),
        Expr::Coalesce(arms) => return arms.iter().find_map(value),
        Expr::Case { arms, otherwise } => {
            let chosen = arms.iter().find(|[condition, _]| is(true, condition)).map(|[_, result]| result);
            return value(chosen.or(otherwise.as_deref())?);
        }
        Expr::Compare(comparison, sides) => {
            let (left, right) = (value(&sides[0])?, value(&sides[1])?);
            match comparison {
                Comparison::Less => left < right,
                Comparison::LessOrEqual => left <= right,
                Comparison::Equal => left == right,
                Comparison::NotEqual => left != right,
                Comparison::GreaterOrEqual => left >= right,
                Comparison::Greater => left > right,
            }
        }
        Expr::IsDistinct(sides) => value(&sides[0]) != value(&sides[1]),
        Expr::In { value: member, .. } => LISTED.map(Naive::Number).contains(&value(member)?),
        Expr::Like { .. } => row.1?.starts_with('a'),
        Expr::IsNull(inner) => value(inner).is_none(),
        Expr::Is(truth, inner) => is(*truth, inner),
        Expr::Not(inner) => value(inner)? == Naive::Truth(false),
        Expr::And(arms) => connect(arms, false)?,
        Expr::Or(arms) => connect(arms, true)?,
        Expr::Call(..) | Expr::Chance(_) | Expr::Opaque(_) => unreachable!("none is generated"),
    }))
}

fn passing(rows: &[Row], filter: &[Expr]) -> Vec<usize> {
    let passes = |row: &Row| filter.iter().all(|condition| evaluate(condition, row) == Some(Naive::Truth(true)));
    (0..rows.len()).filter(|&nth| passes(&rows[nth])).collect()
}

fn rank(keys: &[SortKey], left: &Row, right: &Row) -> Ordering {
    let by_key = |key: &SortKey| match (evaluate(&key.expr, left), evaluate(&key.expr, right)) {
        (Some(left), Some(right)) if key.descending => right.cmp(&left),
        (Some(left), Some(right)) => left.cmp(&right),
        (left, right) if key.nulls_first => left.is_some().cmp(&right.is_some()),
        (left, right) => left.is_none().cmp(&right.is_none()),
    };
    keys.iter().map(by_key).fold(Ordering::Equal, Ordering::then)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn filters(rows in rows(), filter in vec(conditions(), 1..3), way: [u8; 5]) {
        prop_assert_eq!(run(&rows, filter.clone(), None, 0, way), passing(&rows, &filter));
    }

    #[test]
    fn top_n(
        rows in rows(),
        filter in vec(conditions(), 0..2),
        keys in vec((0..3_usize, any::<[bool; 2]>()), 1..4),
        limit in prop_oneof![1..20_usize, 1..1500_usize],
        keeps_ties: bool,
        way: [u8; 5],
    ) {
        let key = |(column, [descending, nulls_first]): (_, [bool; 2])| SortKey { expr: Expr::Column(column), descending, nulls_first };
        let keys: Vec<_> = keys.into_iter().map(key).collect();
        let order = |left: &usize, right: &usize| rank(&keys, &rows[*left], &rows[*right]);
        let best = |mut candidates: Vec<usize>| {
            candidates.sort_by(order);
            let last = candidates.get(limit - 1).copied().filter(|_| keeps_ties);
            candidates.truncate(last.map_or(limit, |last| candidates.partition_point(|nth| order(nth, &last).is_le())));
            candidates
        };
        let top = TopN { keys: keys.clone(), keeps_ties, limit: LIMIT, offset: None };
        let (returned, all) = (run(&rows, filter.clone(), Some(top), limit, way), passing(&rows, &filter));
        prop_assert!(returned.is_sorted_by(|a, b| a < b) && returned.iter().all(|nth| all.binary_search(nth).is_ok()));
        let (got, expected) = (best(returned), best(all));
        prop_assert_eq!(got.len(), expected.len());
        prop_assert!(got.iter().zip(&expected).all(|(got, expected)| order(got, expected).is_eq()));
    }
}
