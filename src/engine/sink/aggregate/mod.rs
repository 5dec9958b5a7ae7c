//! Hash aggregation within a memory limit.
//!
//! Each thread feeds a [`Partial`]. While groups are few, each keeps its own, and they are merged at the end. Many
//! groups are kept just once, in shards that all threads share, and a shard that no longer fits is drained to a
//! temporary file. Each shard is then finished on its own. `count(DISTINCT x)` keeps a further table, of pairs of `x`
//! and a key; it is finished first, and adds its counts to the main table.

mod accumulator;
mod backlog;
mod crew;
mod extreme;
mod groups;
mod key;
mod memory;
mod merge;
mod partial;
mod results;
mod run;
mod shards;
mod spec;
mod sum;
mod table;
mod task;
#[cfg(test)]
mod tests;
mod word;

use std::sync::Arc;

use bumpalo::Bump;

use self::groups::Groups;
use self::merge::{Collected, Merge};
pub use self::partial::Partial;
use self::partial::Shares;
pub use self::run::Spill;
use self::run::{Partition, Split, Store};
pub use self::shards::Overflow;
use self::shards::Shards;
use self::spec::Layout;
pub use self::spec::{Call, Function, Spec};
use super::{Leaders, RowBatch};
use crate::error::Error;
use crate::text::Text;

/// Keeps a shard's group numbers within 30 bits.
const LARGEST_LIMIT: usize = 256 << 30;

/// The memory limit is dealt out in this many parts. Those left over are for runs in transit, and for the merge.
const PARTS: usize = 32;
const FOR_SHARDS: usize = 18;
const FOR_THREADS: usize = 8;
const FOR_SETTLED_ROWS: usize = 1;
const FOR_RUNS: usize = 1;

/// The backend's side of one aggregation. It may be dropped at any moment.
pub struct Aggregation {
    shards: Arc<Shards>,
    leaders: Option<Arc<Leaders>>,
    threads: usize,
    memory_limit: usize,
    collected: Vec<Collected>,
    /// What the partials still held when they were handed in.
    late_overflow: Vec<Overflow>,
    merge: Option<Result<Merge, Error>>,
    /// Dropped last, as it then returns the memory of the rest.
    store: Store,
}

impl Aggregation {
    /// The keys of `leaders` are result columns.
    pub fn new(spec: Spec, leaders: Option<Arc<Leaders>>, threads: usize, memory_limit: usize) -> Self {
        let (layout, memory_limit) = (Layout::new(spec), memory_limit.min(LARGEST_LIMIT));
        Self {
            collected: (0..=layout.main()).map(|_| Collected::default()).collect(),
            shards: Arc::new(Shards::new(layout, memory_limit / PARTS * FOR_SHARDS)),
            leaders,
            threads: threads.max(1),
            memory_limit,
            store: Store::new(memory_limit / PARTS * FOR_RUNS),
            late_overflow: Vec::new(),
            merge: None,
        }
    }

    /// The memory limit allows for one for each thread, and one more that only gets [`Partial::update_one`].
    pub fn partial(&self) -> Partial {
        let part = self.memory_limit / PARTS / (self.shards.layout.main() + 1);
        let shares = Shares { scanning: part * FOR_THREADS / self.threads, settling: part * FOR_SETTLED_ROWS };
        Partial::new(Arc::clone(&self.shards), shares)
    }

    /// Takes in what [`Partial::take_overflow`] gave.
    pub fn store(&mut self, Overflow { table, shard, run }: Overflow, spill: &mut dyn Spill) {
        let drained = &mut self.collected[table].drained;
        drained.resize_with(Split::SHARDS.partitions(), Vec::new);
        drained[shard].resize_with(Split::WITHIN_SHARD.partitions(), Partition::default);
        self.store.put(run, &mut drained[shard], spill);
    }

    /// Ends the input. Only [`Self::next_batch`] may follow.
    pub fn finish(&mut self, partials: Vec<Partial>) {
        for partial in partials {
            self.late_overflow.extend(partial.overflow);
            for (collected, own) in self.collected.iter_mut().zip(partial.tables) {
                collected.tables.extend((!own.groups.is_empty()).then_some(own.groups));
                collected.backlogs.extend(own.backlog);
            }
        }
        self.collected.iter_mut().enumerate().for_each(|(table, all)| all.shards = self.shards.take(table));
        let layout = &self.shards.layout;
        let main = &mut self.collected[layout.main()].tables;
        if layout.keys.is_empty() && main.is_empty() {
            let mut only = Groups::new(&layout.calls);
            only.find(&[Text::EMPTY], word::Key::of, &Bump::new());
            main.push(only);
        }
    }

    /// Some more result rows, in no particular order. `tick` is called every few milliseconds, and may unwind.
    pub fn next_batch(&mut self, spill: &mut dyn Spill, tick: fn()) -> Result<Option<RowBatch>, Error> {
        while let Some(overflow) = self.late_overflow.pop() {
            tick();
            self.store(overflow, spill);
        }
        let merge = self.merge.get_or_insert_with(|| {
            let (collected, limits) = (std::mem::take(&mut self.collected), (self.threads, self.memory_limit));
            Ok(Merge::new(&self.shards, self.leaders.take(), collected, limits, &mut self.store, tick))
        });
        let batch = merge.as_mut().map_err(|error| error.clone())?.next_batch(&mut self.store, spill, tick);
        batch.inspect_err(|error| *merge = Err(error.clone()))
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.store.spilled_bytes
    }
}
