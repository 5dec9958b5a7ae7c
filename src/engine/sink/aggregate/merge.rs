//! Plans the merge of all threads' groups, and keeps as many of its tasks going as memory allows.

use std::collections::VecDeque;
use std::sync::Arc;

use super::AggregateError;
use super::crew::Crew;
use super::groups::Groups;
use super::run::{Partition, Piece, Run, Spill, Split, Store};
use super::spec::Layout;
use super::task::{Rules, Task};
use crate::sink::RowBatch;

/// A partition of about this many groups is merged within the cache.
const PARTITION_GROUPS: usize = 16 << 10;
/// Bounds on a task's memory: enough to make progress, and little enough to drain between two ticks.
const TASK_MEMORY: (usize, usize) = (32 << 10, 16 << 20);
/// How many bytes of a table are split between two ticks.
const STRIPE: usize = 4 << 20;

/// All that the scan has left of one table.
#[derive(Default)]
pub struct Collected {
    /// The partials' tables that have groups.
    pub tables: Vec<Groups>,
    /// What they drained, split by [`Split::WIDEST`]; or nothing.
    pub partitions: Vec<Partition>,
}

impl Collected {
    fn has_overflowed(&self) -> bool {
        !self.partitions.is_empty()
    }

    /// The memory that stays taken while the merge runs.
    fn resident_memory(&self) -> usize {
        if self.has_overflowed() { 0 } else { self.tables.iter().map(Groups::memory).sum() }
    }

    /// `is_complete` says that no counts are yet to come.
    fn choose_split(&self, is_complete: bool, table_limit: usize) -> Split {
        if self.has_overflowed() {
            return Split::WIDEST;
        }
        if is_complete && self.tables.len() == 1 {
            return Split::of_about(1);
        }
        let groups: usize = self.tables.iter().map(Groups::len).sum();
        let memory: usize = self.tables.iter().map(Groups::peak_memory).sum();
        Split::of_about((groups / PARTITION_GROUPS).max(memory.div_ceil(table_limit / 2)))
    }

    /// Hands the tables out to the partitions. If there is just one partition, the largest table is left to merge into.
    fn partition(&mut self, table: usize, split: Split, store: &mut Store, spill: &mut dyn Spill, tick: fn()) {
        let has_overflowed = self.has_overflowed();
        self.partitions.resize_with(split.partitions(), Partition::default);
        self.tables.sort_by_key(|groups| std::cmp::Reverse(groups.len()));
        let kept = self.tables.len().min((split.partitions() == 1).into());
        for mut groups in self.tables.drain(kept..) {
            groups.drop_index();
            let groups = Arc::new(groups);
            let stripe = (STRIPE / groups.memory_per_group()).max(1);
            for start in (0..groups.len()).step_by(stripe) {
                tick();
                let range = start..groups.len().min(start + stripe);
                if has_overflowed {
                    store.put(Run::new(table, &groups, range, split), &mut self.partitions, spill);
                    continue;
                }
                for (partition, list) in split.lists(&groups, range) {
                    self.partitions[partition].pieces.push(Piece::Listed(Arc::clone(&groups), list));
                }
            }
        }
    }

    fn into_tasks(mut self, table: usize, split: Split, layout: &Layout) -> Vec<Task> {
        match self.tables.pop() {
            Some(groups) => vec![Task::new(table, split, self.partitions.remove(0), groups)],
            None => Task::for_each(table, split, self.partitions, layout).collect(),
        }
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
        layout: &Arc<Layout>,
        mut collected: Vec<Collected>,
        (threads, memory_limit): (usize, usize),
        store: &mut Store,
        spill: &mut dyn Spill,
        tick: fn(),
    ) -> Self {
        let spare = memory_limit.saturating_sub(collected.iter().map(Collected::resident_memory).sum());
        let most_active = if threads > 1 { threads + 1 } else { 1 };
        let task_memory = (spare / 4 * 3 / most_active).clamp(TASK_MEMORY.0, TASK_MEMORY.1);
        let (table_limit, step_limit) = (task_memory / 4 * 3, task_memory / 8);

        let splits: Vec<Split> = (collected.iter().enumerate())
            .map(|(table, all)| all.choose_split(table < layout.main() || layout.distinct.is_empty(), table_limit))
            .collect();
        for (table, all) in collected.iter_mut().enumerate() {
            all.partition(table, splits[table], store, spill, tick);
        }
        store.limit = spare / 4;

        let main = collected.pop();
        let pairs = collected.into_iter().enumerate();
        let waiting = pairs.flat_map(|(table, all)| all.into_tasks(table, splits[table], layout)).collect();
        let workers = if splits.iter().any(|split| split.partitions() > 1) { threads - 1 } else { 0 };
        let rules = Rules { layout: Arc::clone(layout), main_split: splits[layout.main()], table_limit, step_limit };
        Self { crew: Crew::new(workers, rules), main, waiting, active: 0, most_active, stepped: VecDeque::new() }
    }

    pub fn next_batch(
        &mut self,
        store: &mut Store,
        spill: &mut dyn Spill,
        tick: fn(),
    ) -> Result<Option<RowBatch>, AggregateError> {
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
                let Rules { layout, main_split, .. } = self.crew.rules();
                self.waiting = main.into_tasks(layout.main(), *main_split, layout);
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
            self.waiting.extend(task.into_children(&self.crew.rules().layout));
        } else {
            self.submit(task, store, spill);
        }
    }
}
