//! Makes a scan cheap that is repeated with other values in `column = value`, as a correlated subquery's is.
//!
//! Once the repeats have read the files a few times over, one more pass notes where each record is, by a hash of
//! those columns. Later scans read only the records with the right hash, and try the whole filter on them as usual.
//! Whatever is out of the ordinary, such as a flaw, a stream or a changed file, is left to a full scan.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bumpalo::Bump;

use super::file::{FileView, Identity, TOP_BYTES, blaming_changes, final_ending, read_top};
use super::job::{Inputs, Job};
use crate::expr::{Comparison, Expr, Member};
use crate::scan::{Ending, Index};
use crate::source::{self, Pin, PlainFile, Source};
use crate::text::{Text, TextBuf};
use crate::value::{BATCH_ROWS, Batch, Vector, Window, Zone};
use crate::with_values;

/// Noting the records costs about as much as this many scans.
pub const SCANS_BEFORE_LOOKUPS: u64 = 2;
/// Less is as quick to scan.
const LEAST_BYTES: u64 = 256 << 10;
/// A table of one file of this size keeps it open. Others do not, lest many partitions use up the descriptors.
const KEPT_OPEN_BYTES: u64 = 32 << 20;
const WINDOW: u64 = 256 << 10;
const LARGEST_WINDOW: u64 = 16 << 20;
/// Reading one record costs about as much as scanning this many bytes.
const BYTES_PER_RECORD: u64 = 8 << 10;
const MOST_RECORDS: u64 = 16 << 10;
const MOST_EXCERPT_BYTES: u64 = 8 << 20;
/// An entry, and its share of the buckets.
pub const LOOKUP_BYTES_PER_ROW: usize = size_of::<Entry>() + size_of::<u32>();
const NO_ENTRY: u32 = u32::MAX;

/// One record of a file.
pub struct Excerpt {
    pub(super) view: Arc<FileView>,
    pub(super) text: TextBuf,
    pub(super) line: u64,
}

/// A filter's conditions, sorted by their use in a lookup.
pub struct Conditions<'a> {
    /// Each has what depends on the row alone, and the varying value that it must equal.
    pub keys: Vec<(&'a Expr, &'a Expr)>,
    /// Those that are the same for every scan.
    fixed: Vec<&'a Expr>,
}

impl<'a> Conditions<'a> {
    /// `varying` tells, for each argument, whether it may differ from one scan to the next.
    pub fn new(filter: &'a [Expr], varying: &[bool]) -> Self {
        let varies = |expr: &Expr| expr.any(|part| part.argument().is_some_and(|number| varying[number]));
        let sides = filter.iter().filter_map(|condition| match condition {
            Expr::Compare(Comparison::Equal, sides) => Some([(&sides[0], &sides[1]), (&sides[1], &sides[0])]),
            _ => None,
        });
        let is_key = |&(key, value): &(&Expr, &Expr)| !varies(key) && varies(value) && value.columns().is_empty();
        Self {
            keys: sides.flatten().filter(is_key).collect(),
            fixed: filter.iter().filter(|expr| !varies(expr)).collect(),
        }
    }
}

/// What is kept from one scan of a query to the next.
pub struct Lookup {
    varying: Vec<bool>,
    state: State,
}

enum State {
    Unconsidered,
    /// Until the scans have read this many bytes.
    Waiting(u64),
    Built(Box<Directory>),
    Refused,
}

impl Lookup {
    pub fn new(varying: Vec<bool>) -> Self {
        Self { varying, state: State::Unconsidered }
    }

    /// Records among which are all that pass the job's filter, in file order; `None` if it must scan.
    /// `bytes_read` is what the earlier scans read.
    pub fn excerpts(&mut self, job: &Job, bytes_read: u64) -> Option<Vec<Excerpt>> {
        let (Inputs::Files(paths), 1..) = (&job.inputs, bytes_read) else { return None };
        let (conditions, state) = (Conditions::new(&job.query.filter, &self.varying), &mut self.state);
        if matches!(state, State::Unconsidered) && !conditions.keys.is_empty() {
            let bytes = paths
                .iter()
                .map(|path| source::regular_size(path))
                .sum::<Option<u64>>()
                .filter(|&bytes| bytes >= LEAST_BYTES);
            *state = bytes.map_or(State::Refused, |bytes| State::Waiting(bytes * SCANS_BEFORE_LOOKUPS));
        }
        if matches!(*state, State::Waiting(enough) if bytes_read >= enough) {
            *state = Directory::build(job, &conditions, paths).map(Box::new).map_or(State::Refused, State::Built);
        }
        let State::Built(directory) = state else { return None };
        let still_holds = directory.paths == *paths && directory.zone == job.settings.zone;
        let excerpts = if still_holds { directory.read(job, &directory.find(job, &conditions)?) } else { None };
        if excerpts.is_none() {
            *state = State::Refused;
        }
        excerpts
    }
}

#[derive(Default)]
struct Directory {
    paths: Vec<PathBuf>,
    /// The one in which the keys and the fixed conditions were worked out.
    zone: Option<Arc<Zone>>,
    files: Vec<(Pin, Arc<FileView>)>,
    kept_open: Option<PlainFile>,
    stretches: Vec<Stretch>,
    /// One for each row that may pass the fixed conditions, in file order.
    entries: Vec<Entry>,
    /// The first entry for each hash.
    buckets: Vec<u32>,
}

/// A window of a file, from which its entries count their offsets and lines.
struct Stretch {
    file: usize,
    offset: u64,
    line: u64,
    entries_end: usize,
}

struct Entry {
    start: u32,
    end: u32,
    line: u32,
    /// The next entry of its bucket; its hash until the buckets are made.
    next: u32,
}

impl Directory {
    fn build(job: &Job, conditions: &Conditions, paths: &[PathBuf]) -> Option<Self> {
        let mut directory = Self { paths: paths.to_vec(), zone: job.settings.zone.clone(), ..Self::default() };
        for (number, path) in paths.iter().enumerate() {
            let file = open(job, path, None)?;
            let identity = Identity::new(path.as_os_str(), number, Some(file.stamp()));
            let view = blaming_changes(&file, || directory.note_file(job, conditions, &identity, &file)).ok()??;
            file.verify().ok()?;
            directory.files.push((file.pin(), view));
            directory.kept_open = Some(file).filter(|file| paths.len() == 1 && file.stamp().size >= KEPT_OPEN_BYTES);
        }
        let Self { entries, buckets, .. } = &mut directory;
        *buckets = vec![NO_ENTRY; entries.len().max(1)];
        for (number, entry) in entries.iter_mut().enumerate().rev() {
            let bucket = bucket_of(entry.next, buckets.len());
            entry.next = std::mem::replace(&mut buckets[bucket], number as u32);
        }
        Some(directory)
    }

    fn note_file(
        &mut self,
        job: &Job,
        conditions: &Conditions,
        identity: &Identity,
        file: &PlainFile,
    ) -> Option<Arc<FileView>> {
        let (range, mut buffer, mut index, mut arena) = (file.range(), Vec::new(), Index::default(), Bump::new());
        let ending_at =
            |end: u64| Some(if end < range.end { Ending::More } else { final_ending(job, file.verify().ok()?) });
        let top = file.read(range.start..TOP_BYTES as u64, &mut buffer).ok()?;
        let (view, body) = read_top(job, identity, top, ending_at(TOP_BYTES as u64)?)?;
        let (mut offset, mut line, mut size) = (range.start + (top.len() - body.len()) as u64, view.first_line, WINDOW);
        let rules = &view.layout.rules;
        let most_entries = (job.settings.memory_limit / LOOKUP_BYTES_PER_ROW).min(NO_ENTRY as usize);
        loop {
            (job.settings.tick)();
            let (text, ending) = (file.read(offset..offset + size, &mut buffer).ok()?, ending_at(offset + size)?);
            let text = text.slice(0..ending.usable_length(&text));
            index.build(text, rules, ending, usize::MAX);
            let window = Window::new(text, &index, &rules.dialect, &view.readers, line);
            self.note_rows(job, conditions, &window, &mut arena)?;
            if !index.flawed.is_empty() || size > LARGEST_WINDOW || self.entries.len() > most_entries {
                return None;
            }
            let length = index.consumed as u32;
            self.stretches.push(Stretch { file: self.files.len(), offset, line, entries_end: self.entries.len() });
            if ending != Ending::More {
                return Some(view);
            }
            file.release(offset..offset + u64::from(length));
            (offset, line) = (offset + u64::from(length), line + index.lines);
            size = if length == 0 { 2 * size } else { WINDOW };
        }
    }

    fn note_rows(&mut self, job: &Job, conditions: &Conditions, window: &Window, arena: &mut Bump) -> Option<()> {
        let index = window.index;
        for first in (0..index.rows.len()).step_by(BATCH_ROWS) {
            arena.reset();
            let evaluator =
                || job.evaluator(Batch::new(window, first..index.rows.len().min(first + BATCH_ROWS), arena));
            let (mut filter, mut keys) = (evaluator(), evaluator());
            let all = filter.batch.all_rows();
            let passed = conditions.fixed.iter().fold(all, |rows, condition| filter.select(condition, rows));
            let rows = filter.batch.with_undecided(passed);
            let hashes = arena.alloc_slice_fill_copy(rows.len(), 0);
            conditions.keys.iter().for_each(|(key, _)| mix_in(hashes, keys.evaluate(key, rows)));
            if keys.batch.any_undecided() {
                return None;
            }
            self.entries.try_reserve(rows.len()).ok()?;
            self.entries.extend(rows.iter().zip(hashes).map(|(&row, &mut next)| {
                let (row, start) = (first + row as usize, index.rows[first + row as usize].start);
                // With the first byte of its line end, without which an empty line would be no record.
                let end = window.text.len().min(index.bytes(index.rows[row]).end + 1) as u32;
                Entry { start, end, line: (window.line_of_row(row) - window.first_line) as u32, next }
            }));
        }
        Some(())
    }

    /// The entries with the hash of the job's values; `None` if they are too many, or a value is undecided.
    fn find(&self, job: &Job, conditions: &Conditions) -> Option<Vec<usize>> {
        let (arena, index, mut hash) = (Bump::new(), Index::default(), [0]);
        // The values read no column, so any one row will do.
        let window = Window::new(Text::EMPTY, &index, &self.files.first()?.1.layout.rules.dialect, &[], 0);
        let batch = Batch::new(&window, 0..1, &arena);
        let mut evaluator = job.evaluator(batch);
        for (_, value) in &conditions.keys {
            let value = evaluator.evaluate(value, &[0]);
            if evaluator.batch.any_undecided() || value.is_null(0) {
                return (!evaluator.batch.any_undecided()).then(Vec::new);
            }
            mix_in(&mut hash, value);
        }
        let bytes: u64 = self.files.iter().map(|(pin, _)| pin.stamp().size).sum();
        let most = (bytes / BYTES_PER_RECORD).min(MOST_RECORDS) as usize;
        let present = |number: u32| (number != NO_ENTRY).then_some(number as usize);
        let first = present(self.buckets[bucket_of(hash[0], self.buckets.len())]);
        let found: Vec<_> =
            std::iter::successors(first, |&number| present(self.entries[number].next)).take(most + 1).collect();
        (found.len() <= most).then_some(found)
    }

    fn read(&self, job: &Job, found: &[usize]) -> Option<Vec<Excerpt>> {
        let stretch_of =
            |number| &self.stretches[self.stretches.partition_point(|stretch| stretch.entries_end <= number)];
        let (mut excerpts, mut buffer, mut room) = (Vec::new(), Vec::new(), MOST_EXCERPT_BYTES);
        for numbers in found.chunk_by(|&left, &right| stretch_of(left).file == stretch_of(right).file) {
            let file_number = stretch_of(numbers[0]).file;
            let (pin, view) = &self.files[file_number];
            let reopened = if self.kept_open.is_some() { None } else { open(job, &self.paths[file_number], Some(pin)) };
            let file = self.kept_open.as_ref().or(reopened.as_ref())?;
            for &number in numbers {
                let (entry, stretch) = (&self.entries[number], stretch_of(number));
                room = room.checked_sub((entry.end - entry.start).into())?;
                let text = file
                    .read(stretch.offset + u64::from(entry.start)..stretch.offset + u64::from(entry.end), &mut buffer)
                    .ok()?;
                excerpts.push(Excerpt {
                    view: view.clone(),
                    text: TextBuf::new(&text),
                    line: stretch.line + u64::from(entry.line),
                });
            }
            file.verify().ok()?;
        }
        Some(excerpts)
    }
}

fn open(job: &Job, path: &Path, pin: Option<&Pin>) -> Option<PlainFile> {
    match source::open(path, job.table.options.encoding, pin, job.settings.tick).ok()? {
        Source::File(file) => Some(file),
        Source::Stream(_) => None,
    }
}

/// NULLs, which equal nothing, all count as one more value.
fn mix_in(hashes: &mut [u32], vector: Vector) {
    with_values!(vector.values, values => {
        for (at, (hash, &value)) in hashes.iter_mut().zip(values).enumerate() {
            let own = if vector.is_null(at) { 1 } else { Member::hash(value) };
            *hash = ((u64::from(*hash) ^ own).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
        }
    })
}

fn bucket_of(hash: u32, buckets: usize) -> usize {
    ((u64::from(hash) * buckets as u64) >> 32) as usize
}
