//! The groups that all threads share, in tables that are each small enough for the cache.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use super::groups::Groups;
use super::run::{Run, Split};
use super::spec::Layout;
use crate::pool::lock;

/// The groups of one shard that no longer fit in memory.
pub struct Overflow {
    pub(super) table: usize,
    pub(super) shard: usize,
    pub(super) run: Run,
}

impl Overflow {
    pub fn memory(&self) -> usize {
        self.run.memory()
    }
}

pub struct Shards {
    pub layout: Layout,
    /// Made when a thread first has more groups than it may keep to itself.
    tables: Vec<OnceLock<Vec<Mutex<Groups>>>>,
    memory: AtomicUsize,
    limit: usize,
}

impl Shards {
    pub fn new(layout: Layout, limit: usize) -> Self {
        let tables = (0..=layout.main()).map(|_| OnceLock::new()).collect();
        Self { layout, tables, memory: AtomicUsize::new(0), limit }
    }

    fn empty(&self, table: usize) -> Groups {
        Groups::dense(self.layout.calls_of(table))
    }

    /// Lets `add` add to a shard, which is then drained if all together are over the limit. Returns its size.
    pub fn add(
        &self,
        table: usize,
        shard: usize,
        overflow: &mut Vec<Overflow>,
        add: impl FnOnce(&mut Groups),
    ) -> usize {
        let make = || (0..Split::SHARDS.partitions()).map(|_| Mutex::new(self.empty(table))).collect();
        let mut groups = lock(&self.tables[table].get_or_init(make)[shard]);
        let before = groups.memory();
        add(&mut groups);
        let (size, growth) = (groups.memory(), groups.memory().wrapping_sub(before));
        if self.memory.fetch_add(growth, Relaxed).wrapping_add(growth) > self.limit {
            self.memory.fetch_sub(size, Relaxed);
            let full = std::mem::replace(&mut *groups, self.empty(table));
            drop(groups);
            overflow.push(Overflow { table, shard, run: Run::drain(full, Split::WITHIN_SHARD) });
        }
        size
    }

    /// A table's shards, or none if no thread needed them.
    pub fn take(&self, table: usize) -> Vec<Groups> {
        let shards = self.tables[table].get().into_iter().flatten();
        shards.map(|shard| std::mem::replace(&mut *lock(shard), self.empty(table))).collect()
    }
}
