//! Gathers statistics as a scan goes by, and stores them once it has seen all its chunks.
//!
//! A file's first scan takes only what comes cheaply or is likely to pay. A later one that still has to read a block
//! completes the statistics that its filter could use, for as long as that turns up blocks that it could have skipped.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::format::{Block, Summary, Way};
use super::key::{Reading, WayKey};
use super::question::{Question, Subject, Verdict};
use super::statistics::{Bounding, Statistics};
use super::store::Store;
use crate::pool::lock;
use crate::scan::{Flaw, Index, InstructionSet};
use crate::source::Stamp;
use crate::value::{Batch, Type, Value};

const BLOCK_SIZE: u64 = 256 << 10;
/// Beyond this many, blocks grow instead.
const MOST_BLOCKS: u64 = 1 << 16;
/// How many of a window's values tell whether its column is in order.
const SAMPLES: usize = 7;
/// A window of so few rows is too short to show an order, and cheap to measure.
const FEW_ROWS: usize = 256;
/// A later scan may complete this many chunks to no avail, or one in so many if that is more, and a few more for each
/// that it did not complete in vain.
const TRIALS: u64 = 4;
const BLOCKS_PER_TRIAL: u64 = 64;
const TRIALS_PER_SUCCESS: i64 = 4;

/// What a summary says of the subjects of a question.
pub(super) struct Known {
    pub blocks: Vec<Block>,
    /// By subject, then by block.
    pub statistics: Vec<Vec<Statistics>>,
    /// The blocks that the scan reads.
    pub visited: Vec<usize>,
}

pub struct Recorder {
    question: Arc<Question>,
    stamp: Stamp,
    key: WayKey,
    subject_keys: Vec<u64>,
    instructions: InstructionSet,
    chunks_per_block: u64,
    known: Option<Known>,
    trials: AtomicI64,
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
    is_trial: bool,
    unseen_rows: u64,
    /// What such a record means depends on text beyond its block.
    has_broken_quote: bool,
}

impl Recorder {
    pub(super) fn new(question: Arc<Question>, file: &Reading, subject_keys: Vec<u64>, known: Option<Known>) -> Self {
        let chunks_per_block = match (file.first_byte, &known) {
            (None, _) => u64::MAX,
            (_, Some(_)) => 1,
            (_, None) => BLOCK_SIZE.max(file.stamp.size / MOST_BLOCKS).div_ceil(file.chunk_size as u64),
        };
        let trials = known.as_ref().map_or(0, |known| TRIALS.max(known.blocks.len() as u64 / BLOCKS_PER_TRIAL));
        Self {
            question,
            stamp: file.stamp,
            key: file.key(),
            subject_keys,
            instructions: file.layout.rules.instructions,
            chunks_per_block,
            trials: AtomicI64::new(trials as i64),
            known,
            progress: Mutex::default(),
        }
    }

    /// Starts on a chunk, which has no records until the survey is told of some.
    pub fn survey(&self, chunk: u64) -> Survey<'_> {
        let subjects = 0..self.subject_keys.len();
        let is_trial =
            self.trials.load(Relaxed) > 0 && subjects.clone().any(|subject| self.complete(subject, chunk).is_none());
        let initial = |subject| match self.complete(subject, chunk) {
            Some(_) => (Statistics::Unseen, false),
            None => (Statistics::OF_NO_ROWS, is_trial),
        };
        let (statistics, block) = (subjects.map(initial).collect(), Block::default());
        Survey { recorder: self, chunk, block, statistics, is_trial, unseen_rows: 0, has_broken_quote: false }
    }

    /// What is known already, if there is nothing to add to it.
    fn complete(&self, subject: usize, chunk: u64) -> Option<Statistics> {
        let Known { statistics, visited, .. } = self.known.as_ref()?;
        Some(statistics[subject][visited[self.place(chunk)]]).filter(|known| known.is_complete())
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
        let encoded: Vec<_> = (0..self.subject_keys.len()).map(encode).collect::<Option<_>>()?;
        let mut subjects: Vec<_> =
            self.subject_keys.iter().zip(&encoded).map(|(&key, list)| (key, &list[..])).collect();

        // Another scan may have added to it meanwhile.
        let stored = self.question.store.load(self.stamp);
        let mut summary = Summary::decode(&stored, self.stamp);
        if let Some(earlier) = summary.take(self.key) {
            if subjects.iter().all(|subject| earlier.subjects.contains(subject)) {
                return None;
            }
            let still_holds =
                |(key, _): &(u64, _)| earlier.blocks == encoded_blocks && !self.subject_keys.contains(key);
            subjects.extend(earlier.subjects.iter().copied().filter(still_holds));
        }
        summary.ways.insert(0, Way { key: self.key, rows, blocks: &encoded_blocks, subjects });
        self.question.store.save(self.stamp, &summary.encode(Store::size_limit(self.stamp))?);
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
    /// Each batch of these rows must then be [prepared](Self::prepare) and [observed](Self::observe).
    pub fn expect(&mut self, index: &Index) {
        let (bytes, rows) = (index.consumed as u64, index.row_count() as u64);
        self.block = Block { bytes, lines: index.lines, rows, has_flaws: !index.flawed.is_empty() };
        self.unseen_rows = if self.statistics.is_empty() { 0 } else { rows };
        self.has_broken_quote = index.flawed.iter().any(|flawed| matches!(flawed.flaw, Flaw::Quote { .. }));
    }

    /// Converts the promising columns before the query does, so that it need not convert any of their rows again.
    pub fn prepare<'a>(&mut self, batch: &mut Batch<'_, 'a>) {
        let Question { subjects, checked, .. } = &*self.recorder.question;
        for (nth, (subject, (statistics, is_promising))) in subjects.iter().zip(&mut self.statistics).enumerate() {
            let (&Subject::Column(column), Some(_), 1..) = (subject, statistics.nulls(), self.unseen_rows) else {
                continue;
            };
            if batch.rows.start == 0 && !*is_promising {
                *is_promising = promises(batch, column, nth == 0 || checked.is_some());
            }
            if *is_promising {
                batch.convert(column, batch.all_rows());
            }
        }
    }

    /// Looks at a batch after the query has, to share the columns that it converted.
    pub fn observe<'a>(&mut self, batch: &mut Batch<'_, 'a>) {
        let all = batch.all_rows();
        if self.unseen_rows == 0 {
            return;
        }
        self.unseen_rows -= all.len() as u64;
        for (subject, (statistics, is_promising)) in self.recorder.question.subjects.iter().zip(&mut self.statistics) {
            let found = match subject {
                _ if statistics.nulls().is_none() => continue,
                Subject::Checked(columns) => {
                    let is_good = |&column: &usize| {
                        batch.reader(column).fast_type.is_some() && batch.convert(column, all).undecided.is_empty()
                    };
                    if columns.iter().all(is_good) { Statistics::ALL_GOOD } else { Statistics::Doubtful }
                }
                &Subject::Column(column) => {
                    let is_bounded = *is_promising || is_word(batch.reader(column).fast_type);
                    match batch.converted_in_full(column).or_else(|| is_promising.then(|| batch.convert(column, all))) {
                        None => Statistics::Unseen,
                        Some(converted) if !converted.undecided.is_empty() => Statistics::Doubtful,
                        Some(converted) if is_bounded => self.recorder.instructions.run(Bounding(converted.vector)),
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
        if self.is_trial {
            let of = |subject| recorder.complete(subject, chunk).unwrap_or(self.statistics[subject].0);
            let is_success = recorder.question.verdict(&block, &of) != Verdict::Read;
            recorder.trials.fetch_add(if is_success { TRIALS_PER_SUCCESS } else { -1 }, Relaxed);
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

/// The range of such values costs next to nothing.
fn is_word(ty: Option<Type>) -> bool {
    !matches!(ty, Some(Type::Numeric(_) | Type::Text(_) | Type::Char(_) | Type::Uuid))
}

/// Whether a column's range in this window is cheap to find, or likely to be narrow. `is_converted` says that the
/// query is expected to convert all its values anyway.
fn promises(batch: &Batch, column: usize, is_converted: bool) -> bool {
    let (rows, ty) = (batch.window.index.rows.len(), batch.reader(column).fast_type);
    if rows <= FEW_ROWS || is_converted && is_word(ty) {
        return true;
    }
    // A rare flag looks as constant as the day in a log does.
    let may_be_constant = is_converted || ty.is_some_and(Type::has_date);
    let sample = |nth: usize| {
        let row = nth * (rows - 1) / (SAMPLES - 1);
        Batch::new(batch.window, row..row + 1, batch.arena).convert(column, &[0]).vector.value(0)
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
