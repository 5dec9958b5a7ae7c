use proptest::prelude::*;

use super::*;
use crate::error::Error;
use crate::value::tests::seeded;

/// Options written as `name=value name=value`.
fn pairs(list: &str) -> Vec<(String, String)> {
    list.split_terminator(' ')
        .map(|pair| pair.split_once('=').unwrap())
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

fn table(server: &str, table: &str) -> Result<TableOptions, Error> {
    TableOptions::parse(&pairs(server), &pairs(table))
}

fn column(server: &str, table: &str, column: &str) -> Result<ColumnOptions, Error> {
    ColumnOptions::parse(&pairs(server), &pairs(table), &pairs(column))
}

#[track_caller]
fn assert_refused(place: Place, list: &str, sqlstate: &str, words: &str) {
    let error = validate(place, &pairs(list)).expect_err(list);
    let text = format!("{} {}", error.message, error.hint.as_ref().unwrap());
    assert!(error.sqlstate == sqlstate && text.contains(words), "{list}: {error:?}");
}

#[test]
fn every_table_option_is_read() {
    let list = "filename=/x format=csv header=MATCH delimiter=\\t quote=' escape=\\ encoding=cp1252 skip=1 skip_after_header=2 \
        skip_footer=3 comment=// empty_rows=keep allow_empty=on growing=TRUE ragged_rows=fit missing_columns=error \
        on_error=set_null reject_limit=4 log_verbosity=silent max_record_size=2kB";
    let expected = TableOptions {
        filename: Some("/x".into()),
        program: None,
        header: HeaderMode::Match,
        delimiter: Some(b'\t'),
        quote: Some(b'\''),
        escape: Some(b'\\'),
        encoding: Encoding::named("WIN1252"),
        skip: 1,
        skip_after_header: 2,
        skip_footer: 3,
        comment: Some("//".into()),
        empty_rows: EmptyRows::Keep,
        allow_empty: true,
        growing: true,
        ragged_rows: RaggedRows::Fit,
        missing_columns_are_null: false,
        on_error: OnError::SetNull,
        reject_limit: Some(4),
        log_verbosity: LogVerbosity::Silent,
        max_record_size: 2048,
    };
    assert_eq!(validate(Place::Table, &pairs(list)), Ok(()));
    assert_eq!(table("", list), Ok(expected));
    assert_eq!(table("", ""), Ok(TableOptions::default()));
    assert_eq!(table("", "max_record_size=1000MB").unwrap().max_record_size, 1000 << 20);
}

#[test]
fn every_column_option_is_read() {
    let list = "column_name=A column_aliases={B,C} null=NA null_values={-} force_null=true force_not_null=on trim=true \
        decimal_separator=, thousands_separator=\u{A0} currency_symbol=£ date_order=dmy timezone=UTC";
    let expected = ColumnOptions {
        column_name: Some("A".into()),
        column_aliases: vec!["B".into(), "C".into()],
        position: None,
        meta: None,
        null: "NA".into(),
        null_values: vec!["-".into()],
        force_null: true,
        force_not_null: true,
        trim: true,
        spelling: Spelling {
            decimal_separator: Some(b','),
            thousands_separator: Some("\u{A0}".into()),
            currency_symbol: Some("£".into()),
            date_order: Some(DateOrder::Dmy),
            date_format: None,
        },
        timezone: Some("UTC".into()),
    };
    assert_eq!(column("", "", list), Ok(expected));
    assert_eq!(column("", "", "column_position=1").unwrap().position, Some(0));
    assert_eq!(column("", "trim=on", "meta=partition column_name=Year").unwrap().meta, Some(Meta::Partition));
}

#[test]
fn unknown_and_misplaced_names() {
    assert_refused(Place::Table, "delimeter=;", "HV00D", "\"delimiter\"");
    assert_refused(Place::Table, "file_name=x", "HV00D", "\"filename\"");
    assert_refused(Place::Table, "zzz=1", "HV00D", "filename, program, format");
    assert_refused(Place::Table, "force_null=true", "HV00D", "belongs on a column");
    assert_refused(Place::Column, "delimiter=;", "HV00D", "belongs on a foreign table or a server");
    assert_refused(Place::Table, "default=\\D", "HV00D", "null_values, and supply the default with COALESCE");
    assert_refused(Place::Wrapper, "zzz=1", "HV00D", "no valid options");
    for place in [Place::Wrapper, Place::Server, Place::UserMapping, Place::Column] {
        assert_eq!(validate(place, &[]), Ok(()));
        assert_refused(place, "filename=/x", "HV00D", "belongs on a foreign table.");
        assert_refused(place, "program=x", "HV00D", "belongs on a foreign table.");
    }
    assert!(table("program=x", "").is_err());
    let names: std::collections::HashSet<_> = catalog::CATALOG.iter().map(|entry| entry.name).collect();
    assert_eq!(names.len(), catalog::CATALOG.len());
}

#[test]
fn bad_values() {
    let invalid = "filename= format=CSV delimiter=\n quote=\r encoding=klingon skip=-1 skip=1.5 skip_footer=1000001 comment= \
        on_error=skip reject_limit=0 max_record_size=0 max_record_size=1GB max_record_size=1TB max_record_size=MB \
        max_record_size=99999999999999GB null=a\nb null_values=NA decimal_separator=- decimal_separator=,, \
        thousands_separator=0 currency_symbol=1 date_order=DYM date_format=";
    let unsupported = "format=text format=binary delimiter= delimiter=ab delimiter=§ escape=";
    for (options, sqlstate) in [(invalid, "22023"), (unsupported, "0A000"), ("header=1 header=yes trim=t", "42601")] {
        for option in options.split(' ') {
            assert_refused(Place::Table, option, sqlstate, option.split('=').next().unwrap());
        }
    }
    assert_refused(Place::Table, "format=text", "0A000", "file_fdw");
    assert_refused(Place::Column, "column_position=0", "22023", "from 1");
}

#[test]
fn contradictions_in_one_list() {
    assert_refused(Place::Table, "", "HV002", "filename or program");
    assert_refused(Place::Table, "filename=a program=b", "42601", "conflicting");
    for list in [
        "date_order=DMY date_format=%d",
        "column_name=a column_position=1",
        "meta=line null=x",
        "meta=line column_name=a",
    ] {
        assert_refused(Place::Column, list, "42601", "conflicting");
    }
    let lists = [
        "delimiter=; quote=;",
        "delimiter=; escape=;",
        "delimiter=; null=a;b",
        "quote=' null='",
        "delimiter=# comment=#",
        "escape=\\ quote=",
        "reject_limit=1",
        "reject_limit=1 on_error=stop",
        "missing_columns=null header=false",
        "decimal_separator=, thousands_separator=,",
    ];
    for list in lists {
        assert_refused(Place::Server, list, "22023", list.split('=').next().unwrap());
    }
}

#[test]
fn contradictions_between_places() {
    assert_eq!(validate(Place::Server, &pairs("delimiter=\"")), Ok(()));
    assert_eq!(validate(Place::Table, &pairs("filename=a delimiter=\" quote=")), Ok(()));
    assert_refused(Place::Table, "filename=a delimiter=\"", "22023", "delimiter");
    assert!(table("quote=", "delimiter=\"").is_ok());
    assert!(table("", "delimiter=\"").is_err());
    assert!(table("null=a;b", "delimiter=;").is_err());
    assert!(column("delimiter=;", "", "null=a;b").is_err());
    assert!(column("", "thousands_separator=,", "decimal_separator=,").is_err());
    assert!(column("", "thousands_separator=,", "decimal_separator=, thousands_separator=").is_ok());
}

#[test]
fn the_nearer_place_wins() {
    let merged =
        table("delimiter=; skip=2 escape=\\ on_error=ignore reject_limit=5", "delimiter=| quote= on_error=stop")
            .unwrap();
    assert_eq!((merged.delimiter, merged.skip, merged.quote, merged.escape), (Some(b'|'), 2, None, None));
    assert_eq!(merged.reject_limit, None);
    assert_eq!(table("", "escape=\"").unwrap().escape, None);
    assert_eq!(table("escape=\"", "quote='").unwrap().escape, Some(b'"'));

    let merged = column(
        "null=s null_values={s} trim=on",
        "null=t null_values={t} date_order=DMY",
        "null_values={c} date_format=%d",
    )
    .unwrap();
    assert_eq!((&*merged.null, merged.trim, merged.null_values), ("t", true, vec!["t".into(), "c".into()]));
    assert_eq!((merged.spelling.date_order, merged.spelling.date_format), (None, Some("%d".into())));
    assert_eq!(column("date_format=%d", "date_order=YMD", "").unwrap().spelling.date_format, None);
}

#[test]
fn array_literals() {
    let items = array::parse(r#" { NA , n/a,"a,b","",NULL,not known,"q\"\\",x\,y\  } "#).unwrap();
    assert_eq!(items, ["NA", "n/a", "a,b", "", "NULL", "not known", "q\"\\", "x,y "]);
    assert_eq!(array::parse("{ }"), Some(Vec::new()));
    for malformed in ["", "a", "{a", "{a,}", "{,a}", "{{a}}", "{\"a}", "{\"a\"b}", "{a\"b\"}", "{a\\}", "{a}b"] {
        assert_eq!(array::parse(malformed), None, "{malformed}");
    }
    assert_eq!(array_literal(&["NA", "null", "a b", ""]), r#"{NA,"null","a b",""}"#);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn array_literals_round_trip(items in prop::collection::vec("[a \t\n,{}\"\\\\é]{0,4}", 0..4)) {
        let literal = array_literal(&items.iter().map(String::as_str).collect::<Vec<_>>());
        prop_assert_eq!(array::parse(&literal), Some(items));
    }
}
