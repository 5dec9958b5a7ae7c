//! Each case is a file's text, and its table as `columns | options` or `error on line N`.

use std::io::Write;

use proptest::prelude::*;

use super::{Description, GivenType, Request, infer, list_folder};
use crate::error::Error;
use crate::run::Settings;
use crate::scan::InstructionSet;
use crate::value::Type;
use crate::value::tests::seeded;

fn is_reserved(word: &str) -> bool {
    word == "order"
}

fn describe(
    files: &[&[u8]],
    options: &[(&str, &str)],
    types: &[GivenType],
    chunk_size: usize,
) -> Result<Description, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (nth, content) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{nth}.csv")), content).unwrap();
    }
    let options: Vec<_> = options.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    let instructions = InstructionSet::best();
    infer(&Request {
        path: folder.path().join("*.csv").to_str().unwrap(),
        server_options: &[],
        options: &options,
        types,
        is_reserved,
        settings: Settings {
            threads: 3,
            chunk_size,
            instructions,
            memory_limit: 0,
            ascii_only: false,
            zone: None,
            summaries: None,
            tick: || {},
        },
    })
}

fn summary(outcome: Result<Description, Error>) -> String {
    let spell = |options: &[(String, String)]| {
        let shown = options.iter().filter(|(name, value)| name != "filename" && (name != "delimiter" || value != ","));
        shown.map(|(name, value)| format!(" {name}={value}")).collect::<String>()
    };
    match outcome {
        Err(error) => error.line.map_or_else(|| error.message.clone(), |line| format!("error on line {line}")),
        Ok(Description { columns, options, .. }) => {
            let columns: Vec<_> =
                columns.iter().map(|c| format!("{} {}{}", c.name, c.type_name, spell(&c.options))).collect();
            format!("{} |{}", columns.join(", "), spell(&options)).trim_end_matches(" |").to_owned()
        }
    }
}

/// The result must not depend on how the rows are cut into chunks.
fn table(files: &[&[u8]], options: &[(&str, &str)]) -> String {
    let [whole, cut] = [1 << 18, 7].map(|chunk_size| summary(describe(files, options, &[], chunk_size)));
    assert_eq!(whole, cut);
    whole
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let found = cases.iter().map(|&(text, expected)| (text, expected, table(&[text.as_bytes()], &[])));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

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
fn delimiters() {
    check(&[
        ("a;b\n1,5;2,5\n", "a numeric decimal_separator=,, b numeric decimal_separator=, | delimiter=;"),
        ("a\tb\nx, y\t1\n", "a text, b bigint | delimiter=\\t"),
        ("a|b\r1|x\r", "a bigint, b text | delimiter=|"),
        ("a,b\n1,x;y\n2,x;z\n", "a bigint, b text"),
        ("\"a;b\",c\n\"1;2\",3\n", "a_b text, c bigint"),
        ("a\x01b\n1\x012\n", "a bigint, b bigint | delimiter=\x01"),
        ("sep=;\na,x;b\n1,y;2\n", "a_x text, b bigint | delimiter=; skip=1"),
        ("a, b\n1, \"x, y\"\n", "a bigint, b text"),
        ("a b c\n1 2 3\n", "a bigint, b bigint, c bigint | delimiter= "),
        ("full name\nAsh Elm\n", "full_name text"),
        ("tags\nx|y\nz\nx|z\n", "tags text"),
        ("name\nAsh\nElm; Oak\nYew\n", "name text"),
        ("a,b\n", "a text, b text"),
    ]);
}

#[test]
fn quoting() {
    check(&[
        ("a,b\n1,\"say \\\"hi\\\", go\"\n\\N,x\n", "a bigint, b text | escape=\\ null=\\N"),
        ("a,b\n1,\"C:\\\"\n", "a bigint, b text"),
        ("a|b\n1|\"Big\" Al\n2|x\n", "a bigint, b text | quote= delimiter=|"),
        ("a\tb\n1\t\"open\n2\tx\n", "a bigint, b text | quote= delimiter=\\t"),
        ("'a','b'\n1,'x, y'\n", "a bigint, b text | quote='"),
    ]);
}

#[test]
fn titles_and_headers() {
    check(&[
        ("Stock report\nPrinted 3 May\n\na,b\nx,1\n", "a text, b bigint | skip=3"),
        ("Stock report,,\n,,\na,b,c\nx,y,z\n", "a text, b text, c text | skip=2"),
        ("# one, two;;\n# ;;\na;b;c\nx;1;2\n", "a text, b bigint, c bigint | delimiter=; skip=2"),
        ("# made by x, y\na,b\n1,2\n", "a bigint, b bigint | skip=1"),
        ("#a,b\n1,2\n", "a bigint, b bigint"),
        ("Account,12\nOwner,Ash\n\na,b,c\nx,1,2\ny,3,4\nz,5,6\n", "a text, b bigint, c bigint | skip=3"),
        ("A1,4\nB2,9\n", "column_1 text, column_2 bigint | header=false"),
        ("F,NO\nF,NO\nM,NO\nF,SE\n", "column_1 text, column_2 text | header=false"),
        ("# log\n1, x\n2, y\n", "column_1 bigint, column_2 text | header=false trim=true skip=1"),
        ("land,2019,2020\nx,1,2\n", "land text, _2019 bigint, _2020 bigint"),
        ("land,2020-01-01\nx,1\n", "land text, _2020_01_01 bigint"),
        ("t,v\ns,m/s\n1,2\n3,4\n5,6\n", "t bigint, v bigint | skip_after_header=1"),
        ("t,n,v\n,,kg\n1,x,2\n3,y,4\n5,z,6\n", "t bigint, n text, v bigint | skip_after_header=1"),
        ("n,v\nAsh,absent\nElm,2\nOak,4\nYew,6\n", "n text, v text"),
        ("a,b,\n1,2\n3,4\n", "a bigint, b bigint, column_3 text column_position=3 | ragged_rows=pad"),
        ("a,b,c\n1,2,3\n,\n4,5,6\n", "a bigint, b bigint, c bigint | empty_rows=skip"),
        ("From:;x\nTo:;y\nBy:;z\n\na;b;c\n1;2;3\n", "a bigint, b bigint, c bigint | delimiter=; skip=4"),
        ("Prices, net\na;b\nx;1,5\n", "a text, b numeric decimal_separator=, | delimiter=; skip=1"),
        ("a,b\n--,---\n1,x\n", "a bigint, b text | skip_after_header=1"),
        ("land,2020,2019\nx,1,2\n", "land text, _2020 bigint, _2019 bigint"),
        ("Ash,unknown,3\nElm,2,4\nOak,3,5\n", "column_1 text, column_2 text, column_3 bigint | header=false"),
        ("a,b\n1,2\n# pause\n3,4\n", "a bigint, b bigint | comment=#"),
        ("a,b\n1,2,\n3,4,\n", "a bigint, b bigint | ragged_rows=fit"),
    ]);
}

#[test]
fn footers() {
    check(&[
        ("a,b\nx,1\n\nRates vary\n", "a text, b bigint | skip_footer=1"),
        ("a,b\nx,1\ny,2\n(2 rows)\n", "a text, b bigint | skip_footer=1"),
        ("a,b\n1,1\n2,2\n3,2\n4,2\nTotal,7\n,\n", "a bigint, b bigint | skip_footer=1"),
        ("a,b,c\nx,1,2\n,,\nMade by the office,,\nSource: us,,\n", "a text, b bigint, c bigint | skip_footer=2"),
        ("a,b,c\r\r\nx,1,2\r\r\nNew York City,,\r\r\n", "a text, b bigint, c bigint"),
        ("a,b,c\nx,1,2\nNew York City,,\n", "a text, b bigint, c bigint"),
    ]);
}

fn notices(files: &[&[u8]]) -> Vec<String> {
    describe(files, &[], &[], 4096).unwrap().notices.into_iter().map(|notice| notice.message).collect()
}

#[test]
fn a_total_is_left_out_if_proved_and_told_of_if_not() {
    check(&[
        ("a,b\nx,1.5\ny,2\nTotal,3.5\n", "a text, b numeric | skip_footer=1"),
        ("a,b,c\n1,x,4\n2,y,5\n,Total,9\n", "a bigint, b text, c bigint | skip_footer=1"),
        ("a,b\nx,1\ny,2\nGrand Total,9\n", "a text, b bigint | skip_footer=1"),
        ("a,b\n1,1\n2,2\n3,2\n4,2\nTotal (4 items),9\n", "a bigint, b bigint | skip_footer=1"),
        ("a,b\nx,1\n\x1a", "a text, b bigint | skip_footer=1"),
    ]);
    let kept = ["a last row may be a total or a footer, and is kept"];
    assert_eq!(notices(&[b"a,b\nShell,1\nEni,2\nTotal,4\n"]), kept);
    assert_eq!(notices(&[b"a,b\nx,1\ny,2\n,3\n"]), kept);
    assert_eq!(notices(&[b"a,b\nx,1\ny,2\nTotal,3\n", b"a,b\nz,1\n"]), kept);
}

#[test]
fn a_repeated_header_is_left_out_if_no_row_goes_with_it() {
    check(&[
        ("a,b\r\n1,x\r\na,b\r\n2,y\r\n", "a bigint, b text | header=false comment=a,b"),
        ("a, b\n1, x\na, b\n2, y\n", "a bigint, b text | header=false comment=a, b trim=true"),
    ]);
    let starts_alike = format!("a,b\n{}a,b\na,bc\n", "1,2\n".repeat(9));
    for text in [&starts_alike, "a,b\nx,y\na,b\n", "\u{feff}a,b\n1,2\n\u{feff}a,b\n3,4\n"] {
        assert_eq!(notices(&[text.as_bytes()]), ["kept 1 line repeating the header among the rows"], "{text}");
    }
}

#[test]
fn markup_is_no_table() {
    for (text, kind) in [("<!DOCTYPE html>\n<p>Gone</p>\n", "HTML"), ("{\"a\":1}\n{\"a\":2}\n", "JSON")] {
        assert!(summary(describe(&[text.as_bytes()], &[], &[], 4096)).contains(kind));
        assert_eq!(table(&[text.as_bytes()], &[("header", "false")]), "column_1 text | header=false");
    }
}

#[test]
fn damage_is_an_error() {
    check(&[
        ("a,b\n1,\"fine\"\n2,\"never closed\n3,x\n", "error on line 3"),
        ("a,b\n1,x\n2,\"never closed\n", "error on line 3"),
        ("a,b\n1,\"x\"\n2,\"y\"z\n", "error on line 3"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "error on line 3"),
        ("a,b\n1,x\n2,\"a \"b\" c\"\n3,y\n", "error on line 3"),
        ("a,b,c\n1,2,3\n4,5", "error on line 3"),
        ("a,b\nAsh,1\nEl", "error on line 3"),
        ("a,b\n1,2,3\n4,5,6\n", "error on line 2"),
        ("a,b\n1,2\n3,4,\n", "error on line 3"),
        ("a;b;c\n1\n2\n3\n", "error on line 2"),
        ("a,b,c\n1,2\n3,4\n", "error on line 2"),
        ("a,b\n#f00,1\n# x\n#0f0,2\n", "error on line 3"),
        ("a,b\n1,\"x\\\"y\"\n2,z\n3\n4,z\n", "error on line 4"),
        ("a,b\n1,\0\n", "error on line 2"),
        ("", "cannot infer columns from an empty file"),
        (&"a,".repeat(1601), "tables can have at most 1600 columns"),
    ]);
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
fn several_files() {
    let cases: [(&[&[u8]], &str); 7] = [
        (&[b"A b,c\n1,2\n", b"c;a_b\n2.5;x\n"], "a_b text, c numeric decimal_separator=."),
        (&[b"a,b\n1,2\n", b"", b"b,c\n3,x\n"], "a bigint, b bigint, c text | allow_empty=true missing_columns=null"),
        (&[b"Big title\n\na,b\n1,2\n", b"a,b\n3,4\n"], "a bigint, b bigint"),
        (&[b",a\nx,1\n", b"a,\n2,y\n"], "column_1 text column_name=, a bigint"),
        (&[b"a,b\n1,2\n\nThe end\n", b"a,b\n3,4\n"], "error on line 4"),
        (&[b"a,b\n1,2\n", b"3,4\n"], "only some of the files seem to have a header"),
        (&[b"a,a,b\n1,2,3\n", b"b,a,a\n1,2,3\n"], "the repeated name \"a\" stands at different places in the files"),
    ];
    for (files, expected) in cases {
        assert_eq!(table(files, &[]), expected);
    }
}

#[test]
fn streams() {
    let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(archive, "a;b\n{}\nThe end\n", "7;x\n".repeat(20_000)).unwrap();
    let found = summary(describe(&[&archive.finish().unwrap()], &[], &[], 4096));
    assert_eq!(found, "a bigint, b text | delimiter=; skip_footer=1");
    let totalled = format!("a,b\n{}Total,9\n", "7,8\n".repeat(20_000));
    let found = summary(describe(&[totalled.as_bytes()], &[("encoding", "WIN1252")], &[], 4096));
    assert_eq!(found, "a bigint, b bigint | encoding=WIN1252 skip_footer=1");
    assert_eq!(table(&[b"caf\xe9,b\n1,\x80 2\n"], &[]), "error on line 1");
    assert_eq!(
        table(&[b"caf\xe9,b\n1,\x80 2\n"], &[("encoding", "WIN1252")]),
        "café bigint, b bigint currency_symbol=€ | encoding=WIN1252"
    );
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

#[test]
fn folders() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["Order.CSV", "a b.csv", "a-b.tsv.gz", "what?.csv", "notes.txt", "notes.gz", ".hidden.csv"] {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    let entries = list_folder(folder.path().to_str().unwrap(), is_reserved, || {}).unwrap();
    let found: Vec<_> = entries.iter().map(|entry| (entry.table.as_str(), entry.filename().is_ok())).collect();
    assert_eq!(found, [("order_", true), ("a_b", true), ("a_b_2", true), ("what", false)]);
    assert!(list_folder(folder.path().join("absent").to_str().unwrap(), is_reserved, || {}).is_err());
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_is_a_table_or_has_a_faulty_line(text in "([,;\t\n\n\r\"'#\\\\ ]|a|é|1|Total|sep=;|2024|--|,,|\n){0,30}") {
        match describe(&[text.as_bytes()], &[], &[], 5) {
            Ok(table) => prop_assert!(!table.columns.is_empty()),
            Err(error) => prop_assert!(error.line.is_some() || error.message.ends_with("empty file"), "{error:?}"),
        }
    }
}
