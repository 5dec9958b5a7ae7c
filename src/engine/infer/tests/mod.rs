//! Each case is a file's text, and its table as `columns | options` or `error on line N`.

mod columns;
mod files;
mod layouts;

use super::{Description, GivenType, Request, infer};
use crate::error::Error;
use crate::run::Settings;
use crate::scan::InstructionSet;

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
