//! Answers written by hand. Each line of a table is `columns and options`, a file, and what a scan gives.

use csvfdw_engine::options::{ColumnOptions, TableOptions};
use csvfdw_engine::scan::InstructionSet;
use csvfdw_engine::value::Type;

use crate::support::driver::{self, Way};
use crate::support::oracle::{Event, Fault};

/// `declaration` is words such as `a`, `b:column_position=1` and `skip=2`. `expected` has `1=x|y` for a row on line 1,
/// with `~` for NULL, `2?Fault` for a rejected record and `3!Fault` for an error, then perhaps ` // ` and some words
/// of that error.
fn check(cases: &[(&str, &[u8], &str)]) {
    let pair = |word: &str| word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    for (declaration, file, expected) in cases {
        let (mut options, mut columns) = (Vec::new(), Vec::new());
        for word in declaration.split(' ') {
            match (word.split_once(':'), pair(word)) {
                (Some((name, option)), _) => columns.push((name, Vec::from_iter(pair(option)))),
                (None, Some(option)) => options.push(option),
                (None, None) => columns.push((word, Vec::new())),
            }
        }
        let column = |(name, own): &(&str, Vec<_>)| {
            driver::column(name, Type::Text(None), ColumnOptions::parse(&[], &options, own).unwrap())
        };
        let table = driver::table(TableOptions::parse(&[], &options).unwrap(), columns.iter().map(column).collect());
        let (expected, words) = expected.split_once(" // ").unwrap_or((expected, ""));
        for way in ways() {
            let outcome = driver::select_all(&table, &[file.to_vec()], way);
            let events: Vec<_> = outcome.events.iter().map(|(_, event)| written(event)).collect();
            let story = format!("{declaration}: {} {:?} {way:?}", file.escape_ascii(), outcome.errors);
            assert_eq!(events.join(" "), expected, "{story}");
            assert!(format!("{:?}", outcome.errors).contains(words), "{story}");
        }
    }
}

fn ways() -> impl Iterator<Item = Way> {
    let plain = Way::default();
    let sets = InstructionSet::available().map(move |instructions| Way { instructions, ..plain });
    sets.chain([
        Way { gzip: true, ..plain },
        Way { chunk_size: 1, threads: 3, ..plain },
        Way { chunk_size: 5, threads: 2, shared: true, ..plain },
    ])
}

fn written(event: &Event) -> String {
    match event {
        Event::Row(line, values) => {
            format!(
                "{line}={}",
                values.iter().map(|value| value.as_deref().unwrap_or("~")).collect::<Vec<_>>().join("|")
            )
        }
        Event::Rejected(line, fault) => format!("{line}?{fault:?}"),
        Event::Failed(line, fault) => format!("{line}!{fault:?}"),
    }
}

#[test]
fn quotes() {
    check(&[
        ("a b", b"a,b\n\"x,\"\"y\",\"\"\n", "2=x,\"y|"),
        ("a b", b"a,b\n24\" oak,x\n7\",y\n", "2=24\" oak|x 3=7\"|y"),
        ("a b", b"a,b\n  \"x\" , \"y\"\n", "2=x|y"),
        ("a b", b"a,b\n\"x\n1,2\r\n\",y\n3,4", "2=x\n1,2\r\n|y 5=3|4"),
        ("a b", b"a,b\n1,2\n\"a \"b\" c\",y\n", "2=1|2 3!TextAfterQuote // quote ''"),
        ("a b", b"a,b\n1,\"x\n2,3\n", "2!OpenQuote // never closed"),
        ("a b", b"a,b\n\"x\\\"y\",z\n", "2!TextAfterQuote // backslash"),
        ("a b escape=\\", b"a,b\n\"x\\\"y\\\\\",z\\\n", "2=x\"y\\|z\\"),
        ("a b quote=", b"a,b\n\"x,y\"\n", "2=\"x|y\""),
    ]);
}

#[test]
fn lines_that_are_no_rows() {
    check(&[
        ("a b", b"\xEF\xBB\xBFa,b\r1,2\r\n\n  \n3,4", "2=1|2 5=3|4"),
        ("a", b"a\n\n \n\\.\n", "2=~ 3=  4=\\."),
        ("a b", b"a,b\n,\n1,2\n,\n,,,\n\n", "2=~|~ 3=1|2"),
        ("a b", b"a,b\n,,\n1,2\n", "2!FieldCount"),
        ("a b empty_rows=keep", b"a,b\n1,2\n,\n", "2=1|2 3=~|~"),
        ("a b empty_rows=skip", b"a,b\n,,\n1,2\n", "3=1|2"),
        ("a b comment=#", b"#\"\na,b\n#,\"\n1,#\n\"\n#\",2\n", "4=1|# 5=\n#|2"),
        ("a b skip=2", b"\"\n1,2\na,b\n3,4\n", "4=3|4"),
        ("a b skip_after_header=1", b"a,b\n\n\"k\ng\"\n1,2\n", "5=1|2"),
        ("a skip_after_header=1", b"a\n\n1\n", "3=1"),
        ("a b skip_after_header=1", b"a,b\n\"k\ng\",\"m\"m\n1,2\n", "2!TextAfterQuote"),
        ("a b skip_footer=1", b"a,b\n1,2\n,\ntotal\n,\n", "2=1|2"),
        ("a b", b"a,b\n1,2\ntotal\n", "2=1|2 3!FieldCount // skip_footer"),
        ("a b growing=true", b"a,b\n1,2\n3,4", "2=1|2"),
        ("a b growing=true", b"a,b\n1,2\n3,\"x\ny\n", "2=1|2"),
        ("a b growing=true", b"a,b\n3,\"x\n4,5\n", "2!OpenQuote"),
    ]);
}

#[test]
fn nulls_and_spaces() {
    check(&[
        ("a b", b"a,b\n,\"\"\n 1 , \n", "2=~| 3= 1 | "),
        ("a b trim=true", b"a,b\n 1 ,\" 2\"\n ,x\n", "2=1| 2 3=~|x"),
        ("a b null=NA", b"a,b\nNA,\"NA\"\n,x\n", "2=~|NA 3=|x"),
        ("a b null_values={-,n/a}", b"a,b\n-,n/a\n,--\n", "2=~|~ 3=~|--"),
        ("a:force_null=true b:force_not_null=true", b"a,b\n\"\",\n", "2=~|"),
    ]);
}

#[test]
fn bad_records() {
    check(&[
        ("a b", b"a,b\n1,2,3\n", "2!FieldCount // ragged_rows 'fit'"),
        ("a b ragged_rows=pad", b"a,b\n1\n1,2,3\n", "2=1|~ 3!FieldCount"),
        ("a b ragged_rows=fit", b"a,b\n1\n1,2,3,4,5\n", "2=1|~ 3=1|2"),
        ("a", b"a,b\n1,\xE9\n", "2!Encoding // 0xe9"),
        ("a b", b"a,b\n1,\0\n", "2!Encoding // NUL"),
        ("a b max_record_size=5", b"a,b\n12,45\r\n12,456\n", "2=12|45 3!TooLong // max_record_size"),
        ("a b on_error=ignore", b"a,b\n1\n\xFF,2\n3,4\n", "2?FieldCount 3?Encoding 4=3|4"),
        ("a b on_error=ignore", b"a,b\n1,\"x\n2,y\n3,\"z\"\n", "2?TextAfterQuote 3=2|y 4=3|z"),
        ("a b on_error=ignore", b"a,b\n1,2,3,\"x\n4,5\n", "2?OpenQuote 3=4|5"),
        ("a b on_error=ignore", b"a,b\n1,\"\n\"\n2,\"x\n3,4\n", "2=1|\n 4!Uncertain"),
        ("a b on_error=ignore", b"a,b\n1,\"x\"y\n2,3\n4,\"\n\"\n", "2?TextAfterQuote 3=2|3 2!Uncertain"),
    ]);
}

/// What waits on later text is held in memory, so there is a limit to it.
#[test]
fn endless_blank_lines_are_refused() {
    let options = TableOptions { delimiter: Some(b','), quote: None, max_record_size: 4096, ..TableOptions::default() };
    let table = driver::table(
        options,
        ["a", "b"].map(|name| driver::column(name, Type::Text(None), ColumnOptions::default())).into(),
    );
    let blanks = format!("{:4000}\n", "").repeat(9000);
    for (top, line, hint) in [("", 1, "skip"), ("a,b\n,\n", 2, "empty_rows")] {
        let outcome = driver::select_all(&table, &[format!("{top}{blanks}").into()], Way::default());
        assert_eq!(outcome.events, [(0, Event::Failed(line, Fault::TooLong))]);
        assert!(outcome.errors[0].hint.as_ref().is_some_and(|given| given.contains(hint)));
    }
}

#[test]
fn header_is_found() {
    let below_titles = |count| ["title\n".repeat(count).as_bytes(), b"a,b\n1,2\n"].concat();
    check(&[
        ("a b", b"x,b,a\n1,2,3\n", "2=3|2"),
        ("a b", b"a,b", ""),
        ("a b", b"Report,\n\n\"May\" 2024\na,b\n1,2\n", "5=1|2"),
        ("a b", b"1,2\na,b\n3,4\n", "1!Header // skip '1'"),
        ("a b", &below_titles(99), "101=1|2"),
        ("a b", &below_titles(100), "1!Header // column_name"),
        ("a b", b"a,c\n1,2\n", "1!Header // header 'false'"),
        ("a b", b"", "1!Header // allow_empty"),
        ("a b allow_empty=true", b"", ""),
        ("a b", b"a,\xE9b\n1,2\n", "1!Encoding // WIN1252"),
        ("order_date b", b" Order  Date ,B\n1,2\n", "2=1|2"),
        ("a", b"A,a\n1,2\n", "2=2"),
        ("a_b", b"A b,a-b\n1,2\n", "1!Header // column_position"),
        ("a:column_name=x b:column_aliases={y,z}", b"z,x,a\n1,2,3\n", "2=2|1"),
        ("a:column_position=1 b", b",b\n1,2\n", "2=1|2"),
        ("a:column_position=1", b"x,\"y\"z\n1,2\n3,4\n", "1!TextAfterQuote"),
        ("a b c missing_columns=null", b"a\nb,a\n1,2\n", "3=2|1|~"),
    ]);
}

#[test]
fn header_option() {
    check(&[
        ("a b header=true", b"b,a\n1,2\n", "2=2|1"),
        ("a b header=true", b"x,b\n1,2\n", "2=1|2"),
        ("a b header=true", b"x,a\n1,2\n", "1!Header // by position"),
        ("a b header=true", b"a,\"b\n1,2\n", "1!OpenQuote"),
        ("a b header=true missing_columns=null", b"x,a\n1,2\n", "2=2|~"),
        ("a b header=false", b"a,b\n", "1=a|b"),
        ("a:column_position=3 header=false", b"1,2,3\n", "1=3"),
        ("a b header=match", b"a,b\n1,2\n", "2=1|2"),
        ("a b header=match", b"a,B\n", "1!Header // mismatch in header line field 2"),
        ("a b header=match", b"a,b,c\n", "1!Header // got 3, expected 2"),
    ]);
}

#[test]
fn header_reveals_delimiter() {
    check(&[
        ("a b", b"a;x,y,z;b\n1,5;2;3\n", "2=1,5|3"),
        ("a b", b"\"a\"\t\"b\"\n1\t2\n", "2=1|2"),
        ("a b", b"One, two, three\na|b\n1|2\n", "3=1|2"),
        ("a", b";a\n0;x\n", "2=x"),
        ("a b header=true", b"x;y\n1;2\n", "2=1|2"),
        ("a b delimiter=,", b"a;b\n1;2\n", "1!Header"),
        ("a b", b"a, b\n 1,  2 \n3, \n", "2= 1|2  3=3|~"),
        ("a b", b"a, b,c\n1, 2,3\n", "2=1| 2"),
    ]);
}
