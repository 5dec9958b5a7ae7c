//! Files that change under a scan.

use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use csvfdw_engine::options::{ColumnOptions, OnError, TableOptions};
use csvfdw_engine::run::{Query, Sink};
use csvfdw_engine::value::Type;

use crate::support::driver::{self, Files, NoSpill, Way};

/// The file is large enough to be mapped, so its bytes change under the scanner.
#[test]
fn rewriting_a_file_under_a_scan_is_reported_as_that() {
    const PIECE: usize = 1 << 20;
    let columns = ["x", "y", "t"].map(|name| driver::column(name, Type::Text(None), ColumnOptions::default()));
    let table = driver::table(TableOptions { on_error: OnError::Ignore, ..TableOptions::default() }, columns.into());
    let rows = "1,2,\"a\"\"b\"\r\n".repeat(PIECE);
    let files = Files::new(&[format!("x,y,t\n{rows}").into()], false);
    let file = std::fs::File::options().write(true).open(&files.paths[0]).unwrap();
    let versions = [&rows.as_bytes()[..PIECE], &[b'"'; PIECE], &[b','; PIECE], &[b'\n'; PIECE]];
    for threads in 1..=4 {
        let query = Query { filter: Vec::new(), sink: Sink::Rows { columns: vec![0, 2], top: None } };
        let mut scan = files.scan(&table, query, Vec::new(), Way { threads, ..Way::default() });
        while scan.totals.bytes < 2 * PIECE as u64 {
            scan.next_piece(&mut NoSpill, &mut |_| ()).unwrap().unwrap();
        }
        let (offset, failed) = (scan.totals.bytes, AtomicBool::new(false));
        let error = std::thread::scope(|scope| {
            file.write_all_at(versions[1], offset).unwrap();
            scope.spawn(|| {
                let rewrites = versions.iter().cycle().take(10_000).take_while(|_| !failed.load(Relaxed));
                rewrites.for_each(|version| file.write_all_at(version, offset).unwrap());
            });
            let error =
                std::iter::from_fn(|| scan.next_piece(&mut NoSpill, &mut |_| ()).transpose()).find_map(Result::err);
            failed.store(true, Relaxed);
            error
        });
        assert!(error.as_ref().is_some_and(|error| error.message.contains("while it was being read")), "{error:?}");
        file.write_all_at(rows.as_bytes(), "x,y,t\n".len() as u64).unwrap();
    }
}
