//! Gathers statistics as a scan goes by, and stores them once it has seen all its chunks.
//!
//! A file's first scan takes only what comes cheaply or is likely to pay. A later one that still has to read a block
//! completes the statistics that its filter could use, so each column is paid for once.

use std::sync::Mutex;

use super::format::{Block, Summary, Way};
use super::key::{Reading, WayKey};
use super::question::Subject;
use super::statistics::{Bounding, Statistics};
use super::store::Store;
use crate::pool::lock;
use crate::scan::{Flaw, Index, InstructionSet};
use crate::source::Stamp;
use crate::value::{Batch, Type, Value, Window};

const BLOCK_SIZE: u64 = 256 << 10;
/// Beyond this many, blocks grow instead.
const MOST_BLOCKS: u64 = 1 << 16;
/// How many of a window's values tell whether its column is in order.
const SAMPLES: usize = 7;
/// A window of so few rows is too short to show an order, and cheap to measure.
const FEW_ROWS: usize = 256;

/// What a summary says of the subjects of a question.
pub(super) struct Known {
    pub blocks: Vec<Block>,
    /// By subject, then by block.
    pub statistics: Vec<Vec<Statistics>>,
    /// The blocks that the scan reads.
    pub visited: Vec<usize>,
}

pub struct Recorder {
    store: Store,
    stamp: Stamp,
    key: WayKey,
    subjects: Vec<(Subject, u64)>,
    instructions: InstructionSet,
    chunks_per_block: u64,
    known: Option<Known>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// For each block that is read, with the statistics of each subject.
    seen: Vec<(Block, Vec<Statistics>)>,
    chunks_done: u64,
    chunks: Option<u64>,
}

/// What is seen of one chunk.
pub struct Survey<'r> {
    recorder: &'r Recorder,
    chunk: u64,
    block: Block,
    /// By subject, with whether it is worth converting and bounding.
    statistics: Vec<(Statistics, bool)>,
    unseen_rows: u64,
    /// What such a record means depends on text beyond its block.
    has_broken_quote: bool,
}

impl Recorder {
    pub(super) fn new<'k>(
        store: Store,
        file: &Reading,
        subjects: impl Iterator<Item = (Subject, &'k u64)>,
        known: Option<Known>,
    ) -> Self {
        let chunks_per_block = match (file.first_byte, &known) {
            (None, _) => u64::MAX,
            (_, Some(_)) => 1,
            (_, None) => BLOCK_SIZE.max(file.stamp.size / MOST_BLOCKS).div_ceil(file.chunk_size as u64),
        };
        Self {
            store,
            stamp: file.stamp,
            key: file.key(),
            subjects: subjects.map(|(subject, &key)| (subject, key)).collect(),
            instructions: file.layout.rules.instructions,
            chunks_per_block,
            known,
            progress: Mutex::default(),
        }
    }

    /// Starts on a chunk, which has no records until the survey is told of some.
    pub fn survey(&self, chunk: u64) -> Survey<'_> {
        let initial = |subject: usize| match &self.known {
            Some(known) if known.statistics[subject][known.visited[self.place(chunk)]].is_complete() => {
                (Statistics::Unseen, false)
            }
            known => (Statistics::OF_NO_ROWS, known.is_some()),
        };
        let statistics = (0..self.subjects.len()).map(initial).collect();
        Survey { recorder: self, chunk, block: Block::default(), statistics, unseen_rows: 0, has_broken_quote: false }
    }

    fn place(&self, chunk: u64) -> usize {
        (chunk / self.chunks_per_block) as usize
    }

    fn save(&self, mut seen: Vec<(Block, Vec<Statistics>)>) -> Option<()> {
        if self.known.is_none() {
            seen.retain(|(block, _)| block.bytes > 0);
        }
        let blocks = match &self.known {
            Some(known) => known.blocks.clone(),
            None => seen.iter().map(|&(block, _)| block).collect(),
        };
        let (rows, encoded_blocks) = (blocks.iter().map(|block| block.rows).sum(), postcard::to_stdvec(&blocks).ok()?);
        let encode = |subject| postcard::to_stdvec(&self.all_of(subject, &seen)).ok();
        let encoded: Vec<_> = (0..self.subjects.len()).map(encode).collect::<Option<_>>()?;
        let mut subjects: Vec<_> =
            self.subjects.iter().zip(&encoded).map(|((_, key), list)| (*key, &list[..])).collect();

        // Another scan may have added to it meanwhile.
        let stored = self.store.load(self.stamp);
        let mut summary = Summary::decode(&stored, self.stamp);
        if let Some(earlier) = summary.take(self.key) {
            if subjects.is_empty() {
                return None;
            }
            let still_holds = |(key, _): &(u64, _)| {
                earlier.blocks == encoded_blocks && self.subjects.iter().all(|(_, own)| own != key)
            };
            subjects.extend(earlier.subjects.iter().copied().filter(still_holds));
        }
        summary.ways.insert(0, Way { key: self.key, rows, blocks: &encoded_blocks, subjects });
        self.store.save(self.stamp, &summary.encode(Store::size_limit(self.stamp))?);
        Some(())
    }

    /// One subject's statistics in every block of the file.
    fn all_of(&self, subject: usize, seen: &[(Block, Vec<Statistics>)]) -> Vec<Statistics> {
        let seen = seen.iter().map(|(_, statistics)| statistics[subject]);
        let Some(Known { statistics, visited, .. }) = &self.known else { return seen.collect() };
        let mut all = statistics[subject].clone();
        visited.iter().zip(seen).filter(|(_, new)| *new != Statistics::Unseen).for_each(|(&at, new)| all[at] = new);
        all
    }
}

impl Survey<'_> {
    /// Each batch of these rows must then be [observed](Self::observe).
    pub fn expect(&mut self, index: &Index) {
        let (bytes, rows) = (index.consumed as u64, index.row_count() as u64);
        self.block = Block { bytes, lines: index.lines, rows, has_flaws: !index.flawed.is_empty() };
        self.unseen_rows = if self.statistics.is_empty() { 0 } else { rows };
        self.has_broken_quote = index.flawed.iter().any(|flawed| matches!(flawed.flaw, Flaw::Quote { .. }));
    }

    /// Looks at a batch after the query has, to share the columns that it converted.
    pub fn observe<'a>(&mut self, batch: &mut Batch<'_, 'a>) {
        let all = batch.all_rows();
        if self.unseen_rows == 0 {
            return;
        }
        self.unseen_rows -= all.len() as u64;
        for ((subject, _), (statistics, is_promising)) in self.recorder.subjects.iter().zip(&mut self.statistics) {
            let found = match subject {
                _ if statistics.nulls().is_none() => continue,
                Subject::Checked(columns) => {
                    let is_good = |&column: &usize| {
                        batch.reader(column).fast_type.is_some() && batch.convert(column, all).undecided.is_empty()
                    };
                    if columns.iter().all(is_good) { Statistics::ALL_GOOD } else { Statistics::Doubtful }
                }
                &Subject::Column(column) => {
                    let ready = batch.converted_in_full(column);
                    if batch.rows.start == 0 && !*is_promising {
                        *is_promising = promises(batch, column, ready.is_some());
                    }
                    match ready.or_else(|| is_promising.then(|| batch.convert(column, all))) {
                        None => Statistics::Unseen,
                        Some(converted) if !converted.undecided.is_empty() => Statistics::Doubtful,
                        Some(converted) if *is_promising => self.recorder.instructions.run(Bounding(converted.vector)),
                        Some(converted) => Statistics::counting(converted.vector),
                    }
                }
            };
            *statistics = statistics.join(found);
        }
    }

    /// Only for a chunk that was scanned to its end with no error, in a file that has not changed.
    pub fn submit(self, is_last: bool) {
        let Self { recorder, chunk, block, .. } = self;
        if self.unseen_rows > 0 || self.has_broken_quote {
            return;
        }
        let (mut progress, place) = (lock(&recorder.progress), recorder.place(chunk));
        if progress.seen.len() <= place {
            progress.seen.resize(place + 1, (Block::default(), vec![Statistics::OF_NO_ROWS; self.statistics.len()]));
        }
        let (sum, joined) = &mut progress.seen[place];
        (sum.bytes, sum.lines, sum.rows) = (sum.bytes + block.bytes, sum.lines + block.lines, sum.rows + block.rows);
        sum.has_flaws |= block.has_flaws;
        joined.iter_mut().zip(self.statistics).for_each(|(joined, (more, _))| *joined = joined.join(more));
        progress.chunks_done += 1;
        progress.chunks = progress.chunks.or(is_last.then_some(chunk + 1));
        if progress.chunks == Some(progress.chunks_done) {
            let seen = std::mem::take(&mut progress.seen);
            drop(progress);
            recorder.save(seen);
        }
    }
}

/// Whether a column's range in this window is cheap to find, or likely to be narrow.
fn promises(batch: &Batch, column: usize, is_converted: bool) -> bool {
    let (rows, ty) = (batch.window.index.rows.len(), batch.reader(column).fast_type);
    let is_word = !matches!(ty, Some(Type::Numeric(_) | Type::Text(_) | Type::Char(_) | Type::Uuid));
    if rows <= FEW_ROWS || is_converted && is_word {
        return true;
    }
    // A rare flag looks as constant as the day in a log does.
    let may_be_constant = is_converted || ty.is_some_and(Type::has_date);
    let window: &Window = batch.window;
    let sample = |nth: usize| {
        let row = nth * (rows - 1) / (SAMPLES - 1);
        Batch::new(window, row..row + 1, batch.arena).convert(column, &[0]).vector.value(0)
    };
    let mut values = (0..SAMPLES).map(sample).filter(|value| *value != Value::Null);
    let Some(mut previous) = values.next() else { return may_be_constant };
    let (mut rises, mut falls) = (false, false);
    for value in values {
        let order = value.order(&previous);
        (rises, falls, previous) = (rises | order.is_gt(), falls | order.is_lt(), value);
        if rises && falls {
            return false;
        }
    }
    rises || falls || may_be_constant
}
