//! Plans the merge of all threads' groups, and keeps as many of its tasks going as memory allows.

use std::collections::VecDeque;
use std::sync::Arc;

use super::backlog::Backlog;
use super::crew::Crew;
use super::groups::Groups;
use super::run::{Partition, Piece, Spill, Split, Store};
use super::shards::Shards;
use super::spec::Layout;
use super::task::{Rules, Task};
use crate::error::Error;
use crate::sink::{Leaders, RowBatch};

/// A partition of about this many groups is merged within the cache.
const PARTITION_GROUPS: usize = 8 << 10;
/// Bounds on a task's memory: enough to make progress, and little enough to drain between two ticks.
const TASK_MEMORY: (usize, usize) = (32 << 10, 16 << 20);

/// All that the scan has left of one table.
#[derive(Default)]
pub struct Collected {
    /// The threads' own tables that have groups, and the rows that they have yet to add to the shards.
    pub tables: Vec<Groups>,
    pub backlogs: Vec<Backlog>,
    /// One for each partition of [`Split::SHARDS`], or none. So too for what was drained from them.
    pub shards: Vec<Groups>,
    pub drained: Vec<Vec<Partition>>,
    partitions: Vec<Partition>,
}

impl Collected {
    /// The memory that stays taken while the merge runs.
    fn resident_memory(&self) -> usize {
        let backlogs: usize = self.backlogs.iter().map(Backlog::memory).sum();
        backlogs + self.tables.iter().chain(&self.shards).map(Groups::memory).sum::<usize>()
    }

    /// `is_complete` says that no counts are yet to come.
    fn choose_split(&self, is_complete: bool, table_limit: usize) -> Split {
        if !self.shards.is_empty() {
            return Split::SHARDS;
        }
        if is_complete && self.tables.len() == 1 {
            return Split::of_about(1);
        }
        let groups: usize = self.tables.iter().map(Groups::len).sum();
        let memory: usize = self.tables.iter().map(Groups::peak_memory).sum();
        Split::of_about((groups / PARTITION_GROUPS).max(memory.div_ceil(table_limit / 2)))
    }

    /// Hands all out to the partitions. If there is just one partition, the largest table is its shard.
    fn partition(&mut self, split: Split, tick: fn()) {
        self.partitions.resize_with(split.partitions(), Partition::default);
        self.tables.sort_by_key(Groups::len);
        self.shards.extend(self.tables.pop_if(|_| split.partitions() == 1));
        for mut groups in self.tables.drain(..) {
            tick();
            groups.drop_index();
            let groups = Arc::new(groups);
            for (partition, list) in split.lists(&groups) {
                self.partitions[partition].pieces.push(Piece::Listed(Arc::clone(&groups), list));
            }
        }
        for backlog in self.backlogs.drain(..).map(Arc::new) {
            for (shard, partition) in self.partitions.iter_mut().enumerate() {
                partition.pieces.push(Piece::Waiting(Arc::clone(&backlog), shard));
            }
        }
    }

    fn into_tasks(mut self, table: usize, split: Split, layout: &Layout) -> Vec<Task> {
        if self.shards.is_empty() {
            return Task::for_each(table, split, self.partitions, layout).collect();
        }
        self.drained.resize_with(self.shards.len(), Vec::new);
        let parts = self.partitions.into_iter().zip(self.shards).zip(self.drained);
        parts.map(|((unread, groups), children)| Task::new(table, split, unread, groups, children)).collect()
    }
}

pub struct Merge {
    crew: Crew,
    /// The main table, until the tables of pairs have added their counts to it.
    main: Option<Collected>,
    /// A stack, so that a split partition is finished before the next is begun.
    waiting: Vec<Task>,
    /// How many tasks hold memory: those with the crew, and those in `stepped`.
    active: usize,
    most_active: usize,
    stepped: VecDeque<Task>,
}

impl Merge {
    pub fn new(
        shards: &Arc<Shards>,
        leaders: Option<Arc<Leaders>>,
        mut collected: Vec<Collected>,
        (threads, memory_limit): (usize, usize),
        store: &mut Store,
        tick: fn(),
    ) -> Self {
        let layout = &shards.layout;
        let spare = memory_limit.saturating_sub(collected.iter().map(Collected::resident_memory).sum());
        let most_active = if threads > 1 { threads + 1 } else { 1 };
        let task_memory = (spare / 4 * 3 / most_active).clamp(TASK_MEMORY.0, TASK_MEMORY.1);
        let (table_limit, step_limit) = (task_memory / 4 * 3, task_memory / 8);

        let splits: Vec<Split> = (collected.iter().enumerate())
            .map(|(table, all)| all.choose_split(table < layout.main() || layout.distinct.is_empty(), table_limit))
            .collect();
        collected.iter_mut().zip(&splits).for_each(|(all, &split)| all.partition(split, tick));
        store.limit = spare / 4;

        let main = collected.pop();
        let pairs = collected.into_iter().enumerate();
        let waiting = pairs.flat_map(|(table, all)| all.into_tasks(table, splits[table], layout)).collect();
        let workers = if splits.iter().any(|split| split.partitions() > 1) { threads - 1 } else { 0 };
        let (shards, main_split) = (Arc::clone(shards), splits[layout.main()]);
        let rules = Rules { shards, leaders, main_split, table_limit, step_limit };
        Self { crew: Crew::new(workers, rules), main, waiting, active: 0, most_active, stepped: VecDeque::new() }
    }

    pub fn next_batch(
        &mut self,
        store: &mut Store,
        spill: &mut dyn Spill,
        tick: fn(),
    ) -> Result<Option<RowBatch>, Error> {
        loop {
            tick();
            self.stepped.extend(self.crew.poll().transpose()?);
            if let Some(at) = self.stepped.iter().position(|task| task.batches.is_empty())
                && let Some(task) = self.stepped.remove(at)
            {
                self.carry_on(task, store, spill);
            } else if self.active < self.most_active
                && let Some(task) = self.waiting.pop()
            {
                self.active += 1;
                self.submit(task, store, spill);
            } else if let Some(task) = self.stepped.front_mut() {
                return Ok(task.batches.pop());
            } else if self.active > 0 {
                self.stepped.extend(self.crew.help().transpose()?);
            } else if let Some(main) = self.main.take() {
                let rules = self.crew.rules();
                self.waiting = main.into_tasks(rules.layout().main(), rules.main_split, rules.layout());
            } else {
                return Ok(None);
            }
        }
    }

    fn submit(&mut self, mut task: Task, store: &mut Store, spill: &mut dyn Spill) {
        task.load(self.crew.rules(), store, spill);
        self.crew.submit(task);
    }

    fn carry_on(&mut self, mut task: Task, store: &mut Store, spill: &mut dyn Spill) {
        task.unload(self.main.as_mut().map_or(&mut [], |main| &mut main.partitions), store, spill);
        if task.is_done() {
            self.active -= 1;
            self.waiting.extend(task.into_children(self.crew.rules().layout()));
        } else {
            self.submit(task, store, spill);
        }
    }
}
