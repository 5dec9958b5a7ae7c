//! Opens one of a scan's files, and binds the table's columns to it.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Arc;

use super::job::{Inputs, Job};
use super::output::Totals;
use super::relay::Relay;
use super::stream::Feeder;
use super::warm;
use crate::error::{Error, printable};
use crate::options::{Meta, RaggedRows};
use crate::pool;
use crate::scan::{Ending, Head, HeadReader, Layout};
use crate::source::{self, PlainFile, Source, Stamp};
use crate::summary::Course;
use crate::text::{Text, TextBuf};
use crate::value::{Column, ColumnReader, Origin};

/// Most headers fit in this, and it doubles for those that do not.
pub const FIRST_LOOK: usize = 4 << 10;
/// Samples and look-ups seek a header in this much.
pub(super) const TOP_BYTES: usize = 64 << 10;
/// A chunk's rows may take about this much as datums.
const CHUNK_OUTPUT: usize = 4 << 20;

/// All that is needed to make sense of a file's rows. It does not keep the file open.
pub struct FileView {
    pub name: String,
    is_program: bool,
    pub layout: Layout,
    /// By the table's column number; `None` for columns that the query does not use.
    pub readers: Vec<Option<ColumnReader>>,
    /// The line on which the rows start.
    pub first_line: u64,
    pub(super) chunk_size: usize,
}

impl FileView {
    pub fn locate(&self, error: Error) -> Error {
        error.input(&self.name, self.is_program)
    }
}

/// Which file a scan is reading, before its header is known.
pub struct Identity {
    pub name: String,
    number: usize,
    stamp: Option<Stamp>,
    /// The stamp again, if the file is one that summaries are kept of.
    pub summarised: Option<Stamp>,
}

impl Identity {
    pub(super) fn new(name: &std::ffi::OsStr, number: usize, stamp: Option<Stamp>) -> Self {
        Self { name: printable(name.as_bytes()), number, stamp, summarised: None }
    }

    pub fn view(&self, job: &Job, mut layout: Layout, first_line: u64) -> Arc<FileView> {
        layout.rules.only_counts = job.only_counts();
        let path = match &job.inputs {
            Inputs::Files(paths) | Inputs::Shared(paths, _) => Some(paths[self.number].as_path()),
            Inputs::Program(_) => None,
        };
        let mut is_used = vec![false; job.table.columns.len()];
        job.carried.iter().for_each(|&column| is_used[column] = true);
        let mut fields = layout.columns.iter().map(|(_, field)| *field);
        let reader = |(column, is_used): (&Column, bool)| {
            let field = if column.options.meta.is_none() { fields.next().flatten() } else { None };
            let origin = || match (field, column.options.meta) {
                (Some(field), _) => Origin::Field(field),
                (_, Some(Meta::Line)) => Origin::Line,
                (_, Some(Meta::Record)) => Origin::Record,
                _ => Origin::Constant(
                    path.and_then(|path| file_constant(column, path, self.stamp))
                        .map(|text| TextBuf::new(text.as_bytes())),
                ),
            };
            is_used.then(|| ColumnReader::new(column, origin(), &layout, job.settings.ascii_only))
        };
        let readers = job.table.columns.iter().zip(is_used).map(reader).collect();

        // Padded and missing columns make datums out of no text at all.
        let shortest_row = if layout.rules.ragged_rows == RaggedRows::Pad { 2 } else { layout.rules.fields };
        let affordable = CHUNK_OUTPUT / (size_of::<u64>() * job.carried.len()).max(1) * shortest_row;
        let chunk_size = job.settings.chunk_size.min(affordable).max(1);
        Arc::new(FileView {
            name: self.name.clone(),
            is_program: path.is_none(),
            layout,
            readers,
            first_line,
            chunk_size,
        })
    }
}

/// The text of a column that depends on the file alone, or `None` for NULL.
pub fn file_constant(column: &Column, path: &Path, stamp: Option<Stamp>) -> Option<String> {
    match column.options.meta? {
        Meta::Filename => Some(printable(path.as_os_str().as_bytes())),
        Meta::Modified => {
            Some(jiff::Timestamp::from_microsecond(stamp?.modified_ns.div_euclid(1000) as i64).ok()?.to_string())
        }
        Meta::Partition => {
            let name = column.options.column_name.as_ref().unwrap_or(&column.name);
            Some(printable(&source::partition_value(path, name)?))
        }
        Meta::Line | Meta::Record => None,
    }
}

pub enum Opened {
    Plain(Arc<PlainLane>),
    Stream(Box<Feeder>),
    /// Its summary tells all that the query needs.
    Passed(Totals),
    /// It has no rows, or another process has it.
    Nothing {
        bytes: Option<u64>,
    },
}

/// A file whose chunks can be read in any order.
pub struct PlainLane {
    pub file: PlainFile,
    pub view: Arc<FileView>,
    /// Where its rows are.
    pub rows: Range<u64>,
    pub course: Course,
    own_relay: Relay,
    shared_relay: Option<&'static Relay>,
}

impl PlainLane {
    pub fn relay(&self) -> &Relay {
        self.shared_relay.unwrap_or(&self.own_relay)
    }

    /// Where a chunk starts, before that is moved to a line end. The first is small, which makes LIMIT cheap.
    pub fn nominal_start(&self, chunk: u64) -> u64 {
        let size = self.view.chunk_size as u64;
        let first = if self.rows.end - self.rows.start <= size / 4 { size } else { size.div_ceil(32) };
        let offset = chunk.checked_sub(1).map_or(0, |whole| first + whole * size);
        (self.rows.start + offset).min(self.rows.end)
    }

    pub fn is_last(&self, chunk: u64) -> bool {
        match &self.course.route {
            Some(route) => chunk + 1 >= route.stops.len() as u64,
            None => self.nominal_start(chunk + 1) == self.rows.end,
        }
    }

    /// The next chunk that nobody has, if there is one.
    pub fn claim(&self) -> Option<u64> {
        Some(self.relay().claim()).filter(|&chunk| chunk == 0 || !self.is_last(chunk - 1))
    }
}

/// Runs `work` on a file's bytes. If they are mapped and change between two looks, `work` may panic, and the
/// change is then the error.
pub fn blaming_changes<T>(file: &PlainFile, work: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match file.verify() {
        // Any other payload is the backend's own error, raised by `tick`.
        Err(change) if pool::panic_message(&*payload).is_some() => change,
        _ => resume_unwind(payload),
    })
}

/// What follows the last byte of a file.
pub fn final_ending(job: &Job, has_grown: bool) -> Ending {
    if job.table.options.growing || has_grown { Ending::Unfinished } else { Ending::Final }
}

pub fn open(job: &Job, number: usize, buffer: &mut Vec<u8>, stopped: &dyn Fn() -> bool) -> Result<Opened, Error> {
    let (encoding, tick) = (job.table.options.encoding, job.settings.tick);
    let mut shared_relay = None;
    let (name, source) = match &job.inputs {
        Inputs::Program(command) => (command.as_os_str(), source::run(command, encoding, tick)?),
        Inputs::Files(paths) => (paths[number].as_os_str(), source::open(&paths[number], encoding, None, tick)?),
        Inputs::Shared(paths, sharing) => {
            let (relay, pin) = (&sharing.relays[number], sharing.pins.get(&number));
            if pin.is_none() && relay.claim() > 0 {
                return Ok(Opened::Nothing { bytes: None });
            }
            shared_relay = pin.map(|_| relay);
            (paths[number].as_os_str(), source::open(&paths[number], encoding, pin, tick)?)
        }
    };
    // An observer wants every row, and processes that share a file's chunks must agree on what those are.
    let is_whole = job.observer.is_none() && (shared_relay.is_none() || matches!(source, Source::Stream(_)));
    let applies = |&stamp: &Stamp| job.question.as_ref().is_some_and(|question| question.applies_to(stamp));
    let summarised = source.stamp().filter(|stamp| is_whole && applies(stamp) && source.is_local());
    let identity = Identity { summarised, ..Identity::new(name, number, source.stamp()) };
    let file = match source {
        Source::File(file) => file,
        // A stream cannot be read in parts, pinned or not.
        Source::Stream(_) if shared_relay.is_some_and(|relay| relay.claim() > 0) => {
            return Ok(Opened::Nothing { bytes: None });
        }
        Source::Stream(stream) => return Ok(Opened::Stream(Box::new(Feeder::new(stream, identity)))),
    };

    let mut reader = HeadReader::new(&job.table.options, &job.wanted, job.settings.instructions);
    let (mut rows, mut look) = (file.range(), FIRST_LOOK as u64);
    while !stopped() {
        let seen = file.read(rows.start..rows.start + look, buffer)?;
        let ending = if rows.start + look >= rows.end { final_ending(job, file.verify()?) } else { Ending::More };
        let (head, consumed) = blaming_changes(&file, || read_head(&mut reader, seen, ending))?;
        rows.start += consumed as u64;
        file.verify()?;
        match head.map_err(|error| error.file(&identity.name))? {
            Head::Incomplete => look = next_look(seen.len() - consumed, consumed) as u64,
            Head::Empty => break,
            Head::Read(layout) => {
                let view = identity.view(job, layout, reader.line);
                let course = warm::course(job, &view, summarised, Some(rows.start));
                if let Some(route) = course.route.as_ref().filter(|route| route.stops.is_empty()) {
                    return Ok(Opened::Passed(warm::whole_file(route, summarised)));
                }
                return Ok(Opened::Plain(Arc::new(PlainLane {
                    file,
                    view,
                    rows,
                    course,
                    own_relay: Relay::default(),
                    shared_relay,
                })));
            }
        }
    }
    Ok(Opened::Nothing { bytes: Some(file.stamp().size) })
}

/// Also says how much of `text` was consumed.
pub fn read_head(reader: &mut HeadReader, text: Text, ending: Ending) -> (Result<Head, Error>, usize) {
    let whole = text.slice(0..ending.usable_length(&text));
    let mut rest = whole;
    (reader.read(&mut rest, ending), whole.len() - rest.len())
}

/// How much text to show a header's reader next.
pub fn next_look(left_over: usize, consumed: usize) -> usize {
    2 * left_over + (2 * consumed).clamp(FIRST_LOOK, 1 << 20)
}

/// A file's layout, and the text below its header, if `top` is enough to tell.
pub(super) fn read_top<'t>(
    job: &Job,
    identity: &Identity,
    top: Text<'t>,
    ending: Ending,
) -> Option<(Arc<FileView>, Text<'t>)> {
    let mut reader = HeadReader::new(&job.table.options, &job.wanted, job.settings.instructions);
    let (Ok(Head::Read(layout)), consumed) = read_head(&mut reader, top, ending) else { return None };
    Some((identity.view(job, layout, reader.line), top.slice(consumed..top.len())))
}
