//! Decides which of a file's blocks a scan reads, and whether it records what it sees.

use std::ops::AddAssign;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::format::{Block, Summary};
use super::key::Reading;
use super::question::{Question, Verdict};
use super::recorder::{Known, Recorder};
use super::store::Store;
use crate::source::Stamp;

/// A change sooner than this after the one before may leave a file's times as they were.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// Only a giant record makes a block larger than this.
const LARGEST_BLOCK: u64 = 256 << 20;
/// A summary is rewritten only if at least one in this many of its blocks would gain by it.
const BLOCKS_PER_GAIN: usize = 16;

/// How one scan reads one file.
#[derive(Default)]
pub struct Course {
    /// `None` to read all of it, as if it had no summary.
    pub route: Option<Route>,
    pub recorder: Option<Recorder>,
}

pub struct Route {
    /// The blocks to read, in order.
    pub stops: Vec<Stop>,
    /// What comes after the last of them.
    pub rest: Passed,
}

pub struct Stop {
    /// What lies between the stop before and this one.
    pub passed: Passed,
    pub block: Block,
    pub is_last_of_file: bool,
    /// These count from the first row.
    pub offset: u64,
    pub lines_before: u64,
    pub(super) number: usize,
}

/// Blocks that are not read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passed {
    pub blocks: u64,
    pub bytes: u64,
    pub rows: u64,
    /// Those of the rows that `count(*)` must add.
    pub counted_rows: u64,
}

impl AddAssign for Passed {
    fn add_assign(&mut self, more: Self) {
        self.blocks += more.blocks;
        self.bytes += more.bytes;
        self.rows += more.rows;
        self.counted_rows += more.counted_rows;
    }
}

impl Question {
    /// Whether summaries are kept of such a file, provided that it is on this machine.
    pub fn applies_to(&self, stamp: Stamp) -> bool {
        let limit = self.asked_at.duration_since(UNIX_EPOCH + SETTLING_TIME).map_or(0, |time| time.as_nanos() as i128);
        Store::is_for(stamp) && stamp.modified_ns.max(stamp.changed_ns) <= limit
    }

    /// The file must be one that this [applies to](Self::applies_to).
    pub fn course(self: &Arc<Self>, file: &Reading) -> Course {
        let keys: Vec<_> = self.subjects.iter().map(|subject| file.key_of(subject, self.ascii_only)).collect();
        let recorder = |known| Recorder::new(self.clone(), file, keys.clone(), known);
        let Some(known) = self.can_gain().then(|| self.recall(file, &keys)).flatten() else {
            return Course { route: None, recorder: Some(recorder(None)) };
        };

        let route = self.route(&known);
        let is_affordable = |stop: &Stop| stop.block.rows <= file.most_rows && stop.block.bytes <= LARGEST_BLOCK;
        let can_gain = |stop: &&Stop| {
            !stop.block.has_flaws && known.statistics.iter().any(|blocks| !blocks[stop.number].is_complete())
        };
        let learns = route.stops.iter().filter(can_gain).count() * BLOCKS_PER_GAIN >= known.blocks.len();
        let is_useful = learns || route.stops.len() < known.blocks.len();
        let follows_route = match file.first_byte {
            Some(_) if !(is_useful && route.stops.iter().all(is_affordable)) => return Course::default(),
            Some(_) => true,
            None => route.stops.is_empty(),
        };
        let visited = route.stops.iter().map(|stop| stop.number).collect();
        Course {
            recorder: learns.then(|| recorder(Some(Known { visited, ..known }))),
            route: follows_route.then_some(route),
        }
    }

    /// For a summary that has turned out not to fit its file.
    pub fn forget(&self, stamp: Stamp) {
        self.store.forget(stamp);
    }

    fn recall(&self, file: &Reading, subjects: &[u64]) -> Option<Known> {
        let stored = self.store.load(file.stamp);
        let way = Summary::decode(&stored, file.stamp).take(file.key())?;
        let blocks = way.blocks().filter(|blocks| !blocks.is_empty())?;
        let statistics = subjects.iter().map(|&subject| way.statistics(subject, blocks.len())).collect();
        Some(Known { blocks, statistics, visited: Vec::new() })
    }

    fn route(&self, Known { blocks, statistics, .. }: &Known) -> Route {
        let (mut stops, mut rest, mut offset, mut lines_before) = (Vec::new(), Passed::default(), 0, 0);
        for (number, &block) in blocks.iter().enumerate() {
            match self.verdict(&block, &|subject| statistics[subject][number]) {
                Verdict::Read => {
                    let (passed, is_last_of_file) = (std::mem::take(&mut rest), number + 1 == blocks.len());
                    stops.push(Stop { passed, block, is_last_of_file, offset, lines_before, number });
                }
                verdict => {
                    let counted_rows = if verdict == Verdict::Count { block.rows } else { 0 };
                    rest += Passed { blocks: 1, bytes: block.bytes, rows: block.rows, counted_rows };
                }
            }
            (offset, lines_before) = (offset + block.bytes, lines_before + block.lines);
        }
        Route { stops, rest }
    }
}
