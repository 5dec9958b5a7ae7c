//! Several files, archives and folders.

use std::io::Write;

use super::*;
use crate::infer::list_folder;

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
