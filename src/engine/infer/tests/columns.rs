//! Each column's name, type and spelling.

use super::*;
use crate::value::Type;

/// Each case is a column's values, parted by `|`, and its type and options.
#[track_caller]
fn check_values(delimiter: &str, cases: &[(&str, &str)]) {
    let column = |values: &str| {
        let rows: String = values.split('|').map(|value| format!("k{delimiter}\"{value}\"\n")).collect();
        let found = table(&[format!("key{delimiter}v\n{rows}").as_bytes()], &[]);
        found.split(" |").next().unwrap().trim_start_matches("key text, v ").to_owned()
    };
    let found = cases.iter().map(|&(values, expected)| (values, expected, column(values)));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn numbers() {
    check_values(
        ",",
        &[
            ("1|-2|0|| 7 ", "bigint"),
            ("1|99999999999999999999", "numeric"),
            ("7|2.60|.5|0.05|1e-5|1.5E-300", "numeric"),
            ("90210|00501", "text"),
            ("1|-01", "text"),
            ("1|12E3", "text"),
            ("+4930123456", "text"),
            ("192.168.100.200", "text"),
            ("6,718|776", "bigint thousands_separator=,"),
            ("6,718|7,76", "numeric decimal_separator=,"),
            ("1.250|2.000", "numeric"),
            ("1,5|1.5", "text"),
            ("£1,183.23|+ £8.99|3", "numeric thousands_separator=, currency_symbol=£"),
            ("$1|€2", "text"),
            ("1 234,50 €", "numeric decimal_separator=, thousands_separator=  currency_symbol=€"),
            ("4.5|NA|-", "numeric null_values={NA,-}"),
            ("4.5| NA|: ", r#"numeric null_values={" NA",": "}"#),
            ("−4.5|2", "numeric"),
            ("$1.50|($2.00)", "numeric currency_symbol=$"),
            ("1.50|(2.00)", "text"),
            ("ZA|NA", "text"),
            ("NA|NA", "text"),
        ],
    );
    check_values(";", &[("1.250|2.000", "text"), ("6,718", "text"), ("1.250|2.5", "numeric decimal_separator=.")]);
    check(&[(
        "a;b\n0,35;1.250\n",
        "a numeric decimal_separator=,, b bigint decimal_separator=, thousands_separator=. | delimiter=;",
    )]);
}

#[test]
fn other_types() {
    check_values(
        ",",
        &[
            ("2024-05-01|12-Dec-2019", "date"),
            ("2024-05-01|2024-02-30", "text"),
            ("01/02/2024|13/02/2024", "date date_order=DMY"),
            ("01/02/2024|01/03/2024", "text"),
            ("13/02/2024|02/13/2024", "text"),
            ("1/22/20 17:00|2020-03-01T10:13:19", "timestamp date_order=MDY"),
            ("28.02.2017", "date date_order=DMY"),
            ("10.2.11|1.22.11", "text"),
            ("2024.1.3", "text"),
            ("20240501", "bigint"),
            ("2024-05-01T10:00:00Z|2024-05-01 10:00:00.5+02|2024-05-01 10:00 UTC", "timestamptz"),
            ("2024-05-01T10:00:00Z|2024-05-01 10:00:00", "text"),
            ("2024-05-01 10:00:00.123456789", "text"),
            ("10/Oct/2000:13:55:36 -0700", "timestamptz date_format=%d/%b/%Y:%H:%M:%S %z"),
            ("09:30|9:30 PM|23:59:59.5", "time"),
            ("3:16", "text"),
            ("true|FALSE", "boolean"),
            ("t|F|no", "text"),
            ("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "uuid"),
            ("a0eebc999c0b4ef8bb6d6bb9bd380a11", "text"),
        ],
    );
}

#[test]
fn the_last_row_counts() {
    let rows = format!("a,b\n{}", "7,8\n".repeat(50_000));
    let last = |row: &str| summary(describe(&[format!("{rows}{row}").as_bytes()], &[], &[], 4096));
    assert_eq!(last("2.6,08\n"), "a numeric, b text");
    assert_eq!(last("\nThe end\n"), "a bigint, b bigint | skip_footer=1");
    assert_eq!(last("1,2,3\n"), "error on line 50002");
}

#[test]
fn names() {
    let long = "x".repeat(70);
    check(&[
        ("Order,xmin,2nd try,Größe\n1,2,3,4\n", "order_ bigint, xmin_ bigint, _2nd_try bigint, größe bigint"),
        (
            "a,a,a_2,\nx,y,z,w\n",
            "a text column_position=1, a_3 text column_position=2, a_2 text, column_4 text column_position=4",
        ),
        (
            "Total,total,%\n1,2,3\n",
            "total bigint column_name=Total, total_2 bigint column_name=total, column_3 bigint column_name=%",
        ),
        (
            &format!("{long}a,{long}b\n1,2\n"),
            &format!("{} bigint column_name={long}a, {}_2 bigint column_name={long}b", &long[..63], &long[..61]),
        ),
    ]);
}

#[test]
fn given_options_win() {
    let cases = [
        ("a,b\n01/02/2024,1\n", ("date_order", "DMY"), "a date, b bigint | date_order=DMY"),
        ("a,b\n20240501,1\n", ("date_format", "%Y%m%d"), "a date, b bigint | date_format=%Y%m%d"),
        ("a;b\n1.250;x\n", ("decimal_separator", "."), "a numeric, b text | decimal_separator=. delimiter=;"),
        ("1,2\n3,4\n", ("header", "true"), "_1 bigint, _2 bigint | header=true"),
        ("a,b\n3,4\n", ("header", "false"), "column_1 text, column_2 text | header=false"),
        ("x,y\na,b\n3,4\n", ("skip", "1"), "a bigint, b bigint | skip=1"),
        ("a:b\n3:4\n", ("delimiter", ":"), "a bigint, b bigint | delimiter=:"),
        ("a,b\n1,2\n3\n4,5\n", ("on_error", "ignore"), "a bigint, b bigint | on_error=ignore"),
        ("a,b\n1,2\nsoon,3\n", ("null_values", "{soon}"), "a bigint, b bigint | null_values={soon}"),
        ("a,b\n1,2\n", ("program", "true"), "invalid option \"program\""),
    ];
    for (text, option, expected) in cases {
        assert_eq!(table(&[text.as_bytes()], &[option]), expected);
    }
}

#[test]
fn given_types_keep_the_spelling_that_suits_them() {
    let given =
        |column: &str, name: &str, base| GivenType { column: column.into(), name: name.into(), base: Some(base) };
    let with = |types: &[GivenType]| summary(describe(&[b"A,b\n\"1,000\",\"2,000\"\n"], &[], types, 4096));
    let types = [given("A", "real", Type::Float4), given("b", "text", Type::Text(None))];
    assert_eq!(with(&types), "a real thousands_separator=,, b text");
    assert_eq!(with(&[given("c", "real", Type::Float4)]), "column \"c\" in \"types\" does not exist");
}
