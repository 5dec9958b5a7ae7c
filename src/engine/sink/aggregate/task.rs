//! The merging of one partition, in short steps that any thread can take.
//!
//! Between steps the backend loads the task's input and takes its output away. A partition that turns out too large
//! is drained into smaller ones; one that fits becomes result rows, or counts for the main table.

use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;

use super::accumulator::{Input, Targets};
use super::groups::Groups;
use super::run::{Partition, Piece, Run, Spill, Split, Store};
use super::shards::Shards;
use super::spec::Layout;
use super::word::Key;
use super::{key, results};
use crate::error::Error;
use crate::sink::{Leaders, RowBatch};
use crate::text::{PADDING, Text};
use crate::value::Vector;

/// What all tasks of a query have in common.
pub struct Rules {
    pub shards: Arc<Shards>,
    pub leaders: Option<Arc<Leaders>>,
    pub main_split: Split,
    /// How much a task's table may grow.
    pub table_limit: usize,
    /// The bytes that a step takes in, or gives out.
    pub step_limit: usize,
}

impl Rules {
    pub fn layout(&self) -> &Layout {
        &self.shards.layout
    }
}

pub struct Task {
    table: usize,
    /// How the partition is split if it does not fit.
    further: Option<Split>,
    unread: Partition,
    loaded: Vec<Piece>,
    groups: Groups,
    /// What `groups` came with.
    own_memory: usize,
    /// How many of `groups` have been given out.
    delivered: usize,
    /// What the last step drained, for `children`.
    overflow: Vec<Run>,
    /// Empty as long as the partition fits.
    children: Vec<Partition>,
    /// What the last step counted, for the main table.
    counts: Option<Run>,
    pub batches: Vec<RowBatch>,
}

impl Task {
    /// Merges a partition of `split` into `groups`. `children` have what was drained from those before.
    pub fn new(table: usize, split: Split, unread: Partition, groups: Groups, children: Vec<Partition>) -> Self {
        Self {
            table,
            further: split.further(),
            unread,
            loaded: Vec::new(),
            own_memory: groups.peak_memory(),
            groups,
            delivered: 0,
            overflow: Vec::new(),
            children,
            counts: None,
            batches: Vec::new(),
        }
    }

    /// A task for each partition that has groups.
    pub fn for_each(table: usize, split: Split, all: Vec<Partition>, layout: &Layout) -> impl Iterator<Item = Self> {
        let occupied = all.into_iter().filter(|partition| !partition.is_empty());
        occupied
            .map(move |partition| Self::new(table, split, partition, Groups::dense(layout.calls_of(table)), Vec::new()))
    }

    pub fn is_done(&self) -> bool {
        self.unread.is_empty() && self.delivered == self.groups.len()
    }

    /// The tasks that a finished one leaves.
    pub fn into_children(self, layout: &Layout) -> impl Iterator<Item = Self> {
        let Self { table, further, children, .. } = self;
        further.map(|split| Self::for_each(table, split, children, layout)).into_iter().flatten()
    }

    /// Before a step, on the backend.
    pub fn load(&mut self, rules: &Rules, store: &mut Store, spill: &mut dyn Spill) {
        let mut size = 0;
        while size < rules.step_limit
            && let Some(piece) = store.take(&mut self.unread, spill)
        {
            size += piece.size();
            self.loaded.push(piece);
        }
    }

    /// After a step, on the backend.
    pub fn unload(&mut self, main: &mut [Partition], store: &mut Store, spill: &mut dyn Spill) {
        self.overflow.drain(..).for_each(|run| store.put(run, &mut self.children, spill));
        if let Some(counts) = self.counts.take() {
            store.put(counts, main, spill);
        }
    }

    pub fn step(&mut self, rules: &Rules) -> Result<(), Error> {
        let mut arena = Bump::new();
        while let Some(piece) = self.loaded.pop() {
            match piece {
                Piece::Written(blocks) => self.absorb(&blocks, rules, &mut arena),
                Piece::Listed(source, list) => self.groups.absorb(&source, &list, &mut arena),
                Piece::Waiting(backlog, shard) => backlog.feed(shard, &mut self.groups, &mut arena),
            }
            self.drain_if_full(rules);
        }
        if !self.unread.is_empty() {
            return Ok(());
        }
        self.groups.drop_index();
        if !self.children.is_empty() {
            self.drain(rules);
        } else if let Some(&call) = rules.layout().distinct.get(self.table) {
            self.count_pairs(call, rules, &mut arena);
        } else {
            for block in self.next_blocks(rules) {
                arena.reset();
                let batch = results::rows_of(&self.groups, block, rules.layout(), rules.leaders.as_deref(), &arena)?;
                self.batches.extend((!batch.is_empty()).then_some(batch));
            }
        }
        Ok(())
    }

    fn absorb(&mut self, padded: &[u8], rules: &Rules, arena: &mut Bump) {
        let mut blocks = Text::new(padded, padded.len() - PADDING);
        while !blocks.is_empty() {
            arena.reset();
            blocks = self.groups.absorb_block(blocks, arena);
            self.drain_if_full(rules);
        }
    }

    fn drain_if_full(&mut self, rules: &Rules) {
        if self.groups.len() > 1 && self.groups.peak_memory() > self.own_memory + rules.table_limit {
            self.drain(rules);
        }
    }

    fn drain(&mut self, rules: &Rules) {
        let Some(split) = self.further else { return };
        self.children.resize_with(split.partitions(), Partition::default);
        let full = std::mem::replace(&mut self.groups, Groups::dense(rules.layout().calls_of(self.table)));
        self.overflow.push(Run::drain(full, split));
    }

    /// The groups that this step gives out.
    fn next_blocks(&mut self, rules: &Rules) -> impl Iterator<Item = Range<usize>> + use<> {
        let (start, block_len) = (self.delivered, self.groups.block_len());
        let count = rules.step_limit / self.groups.memory_per_group().max(1);
        let end = self.groups.len().min(start + count.max(block_len));
        self.delivered = end;
        (start..end).step_by(block_len).map(move |start| start..end.min(start + block_len))
    }

    /// Counts each pair of a value and a key, unless the value is NULL, towards that key's group.
    fn count_pairs(&mut self, call: usize, rules: &Rules, arena: &mut Bump) {
        let layout = rules.layout();
        let mut counts = Groups::new(&layout.calls);
        for block in self.next_blocks(rules) {
            arena.reset();
            let keys = self.groups.keys(block.clone(), arena);
            let (values, nulls) = key::take_column(keys, layout.keys.is_empty(), arena);
            let targets = Targets::Each(counts.find(keys, Key::of, arena));
            counts.update(call, targets, Input::Vector(Vector::new(values, Some(nulls))), arena);
            // A group with all its states may be far larger than a pair.
            if counts.peak_memory() > rules.step_limit {
                self.delivered = block.end;
                break;
            }
        }
        self.counts = Some(Run::drain(counts, rules.main_split));
    }
}
