//! Hash aggregation within a memory limit.
//!
//! Each thread feeds a [`Partial`] of its own, which drains itself into [`Run`]s when it outgrows its share. At the
//! end all groups are split by hash, and each partition is merged on its own. `count(DISTINCT x)` keeps a further
//! table, of pairs of `x` and a key; it is merged first, and adds its counts to the main table.

mod accumulator;
mod crew;
mod extreme;
mod groups;
mod key;
mod memory;
mod merge;
mod partial;
mod run;
mod spec;
mod sum;
mod table;
mod task;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use bumpalo::Bump;

use self::groups::Groups;
use self::merge::{Collected, Merge};
pub use self::partial::Partial;
use self::partial::Shares;
use self::run::{Partition, Split, Store};
pub use self::run::{Run, Spill};
use self::spec::Layout;
pub use self::spec::{Call, Function, Spec};
use super::RowBatch;
use crate::text::Text;

/// Keeps a table's group numbers within 30 bits.
const LARGEST_SHARE: usize = 16 << 30;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct AggregateError {
    pub sqlstate: &'static str,
    pub message: String,
}

/// The backend's side of one aggregation. It may be dropped at any moment.
pub struct Aggregation {
    layout: Arc<Layout>,
    threads: usize,
    memory_limit: usize,
    store: Store,
    collected: Vec<Collected>,
    /// What the partials still held when they were handed in.
    late_runs: Vec<Run>,
    merge: Option<Result<Merge, AggregateError>>,
}

impl Aggregation {
    pub fn new(spec: Spec, threads: usize, memory_limit: usize) -> Self {
        let layout = Arc::new(Layout::new(spec));
        let collected = (0..=layout.main()).map(|_| Collected::default()).collect();
        let store = Store::new(memory_limit / 32);
        Self { layout, threads: threads.max(1), memory_limit, store, collected, late_runs: Vec::new(), merge: None }
    }

    /// The memory limit allows for one for each thread, and one more that only gets [`Partial::update_one`].
    pub fn partial(&self) -> Partial {
        let settling = (self.memory_limit / 32).min(LARGEST_SHARE);
        let scanning = (self.memory_limit / 32 * 30 / self.threads).min(LARGEST_SHARE);
        Partial::new(Arc::clone(&self.layout), Shares { scanning, settling })
    }

    /// Takes in what [`Partial::take_overflow`] gave.
    pub fn store(&mut self, run: Run, spill: &mut dyn Spill) {
        let partitions = &mut self.collected[run.table].partitions;
        partitions.resize_with(Split::WIDEST.partitions(), Partition::default);
        self.store.put(run, partitions, spill);
    }

    /// Ends the input. Only [`Self::next_batch`] may follow.
    pub fn finish(&mut self, partials: Vec<Partial>) {
        for partial in partials {
            self.late_runs.extend(partial.overflow);
            for (collected, groups) in self.collected.iter_mut().zip(partial.tables) {
                collected.tables.extend((!groups.is_empty()).then_some(groups));
            }
        }
        let main = &mut self.collected[self.layout.main()].tables;
        if self.layout.keys.is_empty() && main.is_empty() {
            let mut only = Groups::new(&self.layout.calls);
            only.find(&[Text::EMPTY], &Bump::new());
            main.push(only);
        }
    }

    /// Some more result rows, in no particular order. `tick` is called every few milliseconds, and may unwind.
    pub fn next_batch(&mut self, spill: &mut dyn Spill, tick: fn()) -> Result<Option<RowBatch>, AggregateError> {
        while let Some(run) = self.late_runs.pop() {
            tick();
            self.store(run, spill);
        }
        let merge = self.merge.get_or_insert_with(|| {
            let (collected, limits) = (std::mem::take(&mut self.collected), (self.threads, self.memory_limit));
            Ok(Merge::new(&self.layout, collected, limits, &mut self.store, spill, tick))
        });
        let batch = merge.as_mut().map_err(|error| error.clone())?.next_batch(&mut self.store, spill, tick);
        batch.inspect_err(|error| *merge = Err(error.clone()))
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.store.spilled_bytes
    }
}
