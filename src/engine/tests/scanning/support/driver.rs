//! Runs the whole engine over real files, as the backend does.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use csvfdw_engine::error::{Error, INVALID_ENCODING, LIMIT_EXCEEDED};
use csvfdw_engine::expr::Argument;
use csvfdw_engine::options::{ColumnOptions, Meta, TableOptions};
use csvfdw_engine::run::{Inputs, Job, Piece, Query, Relay, Scan, Settings, Sharing, Sink, Table};
use csvfdw_engine::scan::InstructionSet;
use csvfdw_engine::sink::aggregate::{Call, Function, Spec, Spill};
use csvfdw_engine::sink::{Cell, RowBatch};
use csvfdw_engine::source::{self, Source};
use csvfdw_engine::value::{Column, Type};
use flate2::{Compression, write::GzEncoder};
use tempfile::TempDir;

use super::oracle::{Event, Fault};

/// Everything about a scan that must not change its answer.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub instructions: InstructionSet,
    pub threads: usize,
    pub chunk_size: usize,
    pub gzip: bool,
    /// Each thread has a scan of its own, as the processes of a parallel query do.
    pub shared: bool,
}

impl Default for Way {
    fn default() -> Self {
        Self { instructions: InstructionSet::best(), threads: 1, chunk_size: 256 << 10, gzip: false, shared: false }
    }
}

impl Way {
    pub fn settings(self) -> Settings {
        Settings {
            threads: if self.shared { 1 } else { self.threads },
            chunk_size: self.chunk_size,
            instructions: self.instructions,
            memory_limit: 4 << 20,
            ascii_only: false,
            zone: None,
            summaries: None,
            tick: || (),
        }
    }
}

pub fn column(name: &str, ty: Type, options: ColumnOptions) -> Column {
    Column { name: name.to_owned(), base_type: Some(ty), is_domain: false, builder: None, options, zone: None }
}

/// A table of `columns`, and then one for the line.
pub fn table(options: TableOptions, mut columns: Vec<Column>) -> Arc<Table> {
    columns.push(column("line", Type::Int8, ColumnOptions { meta: Some(Meta::Line), ..ColumnOptions::default() }));
    Arc::new(Table { options, columns })
}

pub struct Files {
    pub paths: Vec<PathBuf>,
    _folder: TempDir,
}

impl Files {
    pub fn new(texts: &[Vec<u8>], gzip: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let write = |(number, text): (usize, &Vec<u8>)| {
            let path = folder.path().join(number.to_string());
            let mut file = std::fs::File::create(&path).unwrap();
            if gzip { GzEncoder::new(file, Compression::fast()).write_all(text) } else { file.write_all(text) }
                .unwrap();
            path
        };
        Self { paths: texts.iter().enumerate().map(write).collect(), _folder: folder }
    }

    pub fn scan(&self, table: &Arc<Table>, query: Query, arguments: Vec<Argument>, way: Way) -> Scan {
        Scan::new(Job::new(table.clone(), query.into(), arguments, Inputs::Files(self.paths.clone()), way.settings()))
    }
}

/// No query here has enough groups to spill.
pub struct NoSpill;

impl Spill for NoSpill {
    fn write(&mut self, _: &[u8]) -> u64 {
        panic!("spilled")
    }

    fn read(&mut self, _: u64, _: &mut [u8]) {
        panic!("spilled")
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// Each with its file's number.
    pub events: Vec<(usize, Event)>,
    /// In full: those of the rejected records, and the one that failed the scan.
    pub errors: Vec<Error>,
}

/// `SELECT *` from a [`table`] of text columns.
pub fn select_all(table: &Arc<Table>, texts: &[Vec<u8>], way: Way) -> Outcome {
    let files = Files::new(texts, way.gzip);
    let query =
        Query { filter: Vec::new(), sink: Sink::Rows { columns: (0..table.columns.len()).collect(), top: None } };
    let mut seen = if way.shared {
        drain_together(table, &query, &files, way)
    } else {
        drain(table, files.scan(table, query, Vec::new(), way))
    };
    seen.truncate(seen.iter().position(|seen| matches!(seen.event, Event::Failed(..))).map_or(usize::MAX, |at| at + 1));
    let errors = seen.iter_mut().filter_map(|seen| seen.error.take()).map(|error| error.file("")).collect();
    Outcome { events: seen.into_iter().map(|seen| (seen.file, seen.event)).collect(), errors }
}

/// `SELECT count(*)`.
pub fn count(table: &Arc<Table>, texts: &[Vec<u8>], way: Way) -> Result<u64, Error> {
    let spec = Spec { keys: Vec::new(), calls: vec![Call { function: Function::CountRows, input: Type::Int8 }] };
    let query =
        Query { filter: Vec::new(), sink: Sink::Aggregate { keys: Vec::new(), args: vec![None], spec, top: None } };
    let files = Files::new(texts, way.gzip);
    let mut scan = files.scan(table, query, Vec::new(), way);
    while let Some(piece) = scan.next_piece(&mut NoSpill, &mut |_| ()).map_err(|error| error.file(""))? {
        assert!(piece.rows.is_empty(), "text is never undecided");
    }
    Ok(scan.next_groups(&mut NoSpill)?.expect("a count has a row").row(0).0[0])
}

struct Seen {
    file: usize,
    event: Event,
    error: Option<Error>,
}

fn drain(table: &Table, mut scan: Scan) -> Vec<Seen> {
    let number = |path: &str| path.rsplit('/').next().unwrap().parse::<usize>().unwrap();
    let mut seen = Vec::new();
    loop {
        let Piece { file: view, rows, rejected } = match scan.next_piece(&mut NoSpill, &mut |_| ()) {
            Ok(Some(piece)) => piece,
            Ok(None) => return seen,
            Err(error) => {
                let (file, line) =
                    error.file.as_deref().zip(error.line).unwrap_or_else(|| panic!("no place: {error:?}"));
                seen.push(Seen {
                    file: number(file),
                    event: Event::Failed(line, fault_of(&error)),
                    error: Some(error),
                });
                return seen;
            }
        };
        let (file, mut rejected) = (number(&view.name), rejected.into_iter().peekable());
        for row in 0..=rows.len() {
            while let Some((_, bad)) = rejected.next_if(|&(before, _)| before as usize == row) {
                let error = bad.error(&table.options, Some(&view.layout));
                seen.push(Seen { file, event: Event::Rejected(bad.line, fault_of(&error)), error: Some(error) });
            }
            seen.extend((row < rows.len()).then(|| Seen { file, event: row_event(&rows, row), error: None }));
        }
        assert!(rejected.next().is_none() && rows.unsettled.is_empty());
        scan.recycle(rows);
    }
}

fn drain_together(table: &Arc<Table>, query: &Query, files: &Files, way: Way) -> Vec<Seen> {
    let relays: Vec<_> = files.paths.iter().map(|_| Relay::default()).collect();
    // SAFETY: the scans have no pool threads and are dropped within the scope below, before `relays` is.
    let relays: &'static [Relay] = unsafe { &*std::ptr::from_ref(relays.as_slice()) };
    // The second file is not pinned, so it goes whole to one scan.
    let pin = |path: &PathBuf| match source::open(path, None, None, || ()).unwrap() {
        Source::File(file) => Some(file.pin()),
        Source::Stream(_) => None,
    };
    let pinned = files.paths.iter().enumerate().filter(|&(number, _)| number != 1);
    let pins: Vec<_> = pinned.filter_map(|(number, path)| Some((number, pin(path)?))).collect();
    let work = || {
        let inputs = Inputs::Shared(files.paths.clone(), Sharing { relays, pins: pins.iter().cloned().collect() });
        drain(table, Scan::new(Job::new(table.clone(), query.clone().into(), Vec::new(), inputs, way.settings())))
    };
    let mut seen: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..way.threads).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    seen.sort_by_key(|seen| match seen.event {
        Event::Row(line, _) | Event::Rejected(line, _) => (seen.file, line),
        Event::Failed(..) => (seen.file, u64::MAX),
    });
    seen
}

fn row_event(rows: &RowBatch, row: usize) -> Event {
    let (datums, cells) = rows.row(row);
    let (&line, datums) = datums.split_last().unwrap();
    let text = |(&datum, &cell): (&u64, &Cell)| {
        let start = std::ptr::with_exposed_provenance::<u8>(datum as usize);
        // SAFETY: a text datum points into `rows`, at four aligned bytes that hold four times its whole size.
        let body = || unsafe { std::slice::from_raw_parts(start.add(4), (*start.cast::<u32>() >> 2) as usize - 4) };
        (cell == Cell::Datum).then(|| String::from_utf8(body().to_vec()).unwrap())
    };
    Event::Row(line, datums.iter().zip(cells).map(text).collect())
}

fn fault_of(error: &Error) -> Fault {
    match error.message.as_str() {
        _ if error.sqlstate == INVALID_ENCODING => Fault::Encoding,
        _ if error.sqlstate == LIMIT_EXCEEDED => Fault::TooLong,
        "text after the closing quote of a CSV field" => Fault::TextAfterQuote,
        "unterminated CSV quoted field" => Fault::OpenQuote,
        "cannot tell where the record with a broken quote ends" => Fault::Uncertain,
        "extra data after last expected column" => Fault::FieldCount,
        message if message.starts_with("missing data for") => Fault::FieldCount,
        _ => Fault::Header,
    }
}
