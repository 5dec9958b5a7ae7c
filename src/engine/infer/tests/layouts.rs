//! Delimiters, quotes, and the lines around the rows.

use proptest::prelude::*;

use super::*;
use crate::value::tests::seeded;

fn notices(files: &[&[u8]]) -> Vec<String> {
    describe(files, &[], &[], 4096).unwrap().notices.into_iter().map(|notice| notice.message).collect()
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
fn a_file_whose_first_record_is_far_down_is_not_taken_for_empty() {
    let found = |files: &[&[u8]], options: &[(&str, &str)]| summary(describe(files, options, &[], 4096));
    let [remarks, blanks] =
        ["# a remark\n", "\n"].map(|line| line.repeat(20_000) + "a,b\n1,x\n").map(String::into_bytes);
    assert_eq!(found(&[&remarks], &[("comment", "#")]), "a bigint, b text | comment=#");
    assert_eq!(found(&[&blanks], &[]), "a bigint, b text");
    assert_eq!(found(&[b"a\n2\n", &blanks], &[]), "a bigint, b text | missing_columns=null");
    assert_eq!(found(&[format!("a,\"b\n{}", "1,2\n".repeat(20_000)).as_bytes()], &[]), "error on line 1");

    let no_top = "found no header or row at the top of the file";
    assert_eq!(found(&[&remarks], &[]), no_top);
    assert_eq!(found(&[("# a remark\n".repeat(200) + "a,b\n1,x\n").as_bytes()], &[]), no_top);
    let endless = format!("#{:999}\n", "").repeat(5000);
    assert_eq!(found(&[endless.as_bytes()], &[("comment", "#"), ("max_record_size", "1kB")]), no_top);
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
