//! One thread's side of an aggregation.
//!
//! It starts with a table of its own. If that outgrows the cache, its groups go to the shards. If they had few rows
//! each, a table of its own does not pay, and from then on its rows go to the shards too, through a backlog.

use std::sync::Arc;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::accumulator::Input;
use super::backlog::Backlog;
use super::groups::Groups;
use super::run::Split;
use super::shards::{Overflow, Shards};
use super::word::Key;
use super::{Function, key};
use crate::text::Text;
use crate::value::{Value, Vector};

/// Past this size, a table is slower than a backlog. Long keys do not count, as they slow both.
const LARGEST_OWN_TABLE: usize = 2500 << 10;
/// With this many rows to a group, it is quicker to move groups to the shards than rows.
const ROWS_WORTH_A_GROUP: usize = 8;

/// The memory that a [`Partial`] may take for each table.
#[derive(Clone, Copy)]
pub struct Shares {
    /// For one that is fed batches.
    pub scanning: usize,
    /// For one that is fed nothing but single rows.
    pub settling: usize,
}

pub struct Partial {
    shards: Arc<Shards>,
    shares: Shares,
    is_scanning: bool,
    pub(super) tables: Vec<OwnTable>,
    pub(super) overflow: Vec<Overflow>,
    row_arena: Bump,
    shard_arena: Bump,
}

pub(super) struct OwnTable {
    pub groups: Groups,
    /// Those that `groups` has taken in.
    rows: usize,
    pub backlog: Option<Backlog>,
}

impl Partial {
    pub(super) fn new(shards: Arc<Shards>, shares: Shares) -> Self {
        let empty = |table| OwnTable { groups: Groups::new(shards.layout.calls_of(table)), rows: 0, backlog: None };
        let (tables, (row_arena, shard_arena)) = ((0..=shards.layout.main()).map(empty).collect(), Default::default());
        Self { shards, shares, is_scanning: false, tables, overflow: Vec::new(), row_arena, shard_arena }
    }

    /// Takes in a batch. `args` has an entry for each call, `None` for `CountRows`.
    pub fn update(&mut self, rows: usize, keys: &[Vector], args: &[Option<Vector>], arena: &Bump) {
        if rows > 0 {
            self.is_scanning = true;
            let keys = arena.alloc_slice_fill_iter(keys.iter().map(|&key| Input::Vector(key)));
            let args = arena.alloc_slice_fill_iter(args.iter().map(|arg| arg.map_or(Input::Null, Input::Vector)));
            self.add(rows, keys, args, arena);
        }
    }

    /// Takes in one row, which may hold wide values. `args` has an entry for each call, ignored for `CountRows`.
    pub fn update_one(&mut self, keys: &[Value], args: &[Value]) {
        let mut arena = std::mem::take(&mut self.row_arena);
        let [keys, args] = [keys, args]
            .map(|values| &*arena.alloc_slice_fill_iter(values.iter().map(|value| Input::of_value(value, &arena))));
        self.add(1, keys, args, &arena);
        arena.reset();
        self.row_arena = arena;
    }

    /// The groups that no longer fit. The memory limit allows for one lot of them in transit from each partial.
    pub fn take_overflow(&mut self) -> Vec<Overflow> {
        std::mem::take(&mut self.overflow)
    }

    fn add<'a>(&mut self, rows: usize, keys: &[Input<'a>], args: &[Input<'a>], arena: &'a Bump) {
        let shards = Arc::clone(&self.shards);
        let layout = &shards.layout;
        // In a sorted file most batches are of one group, as all are when there are no keys.
        let is_one_group = layout.distinct.is_empty() && keys.iter().all(|key| key.is_constant()) || keys.is_empty();
        // The first column is left for the value that a table of pairs puts before the keys.
        let mut columns = ArenaVec::with_capacity_in(1 + keys.len(), arena);
        columns.push(&[][..]);
        let keys_to_find = keys.iter().map(|&key| if is_one_group { key.first_row() } else { key });
        columns.extend(layout.keys.iter().zip(keys_to_find).map(|(&ty, key)| key::cells(ty, key, arena)));
        for (table, &call) in layout.distinct.iter().enumerate() {
            columns[0] = key::cells(layout.calls[call].input, args[call], arena);
            self.add_to(table, rows, key::join(&columns, arena), &[], arena);
        }

        let calls = layout.calls.iter().zip(&layout.columns).enumerate();
        let inputs = arena.alloc_slice_fill_iter(calls.map(|(number, (call, &column))| match call.function {
            Function::CountRows => Input::Rows,
            Function::CountDistinct => Input::Null,
            _ => *keys.get(column).unwrap_or_else(|| &args[number]),
        }));
        self.add_to(layout.main(), rows, key::join(&columns[1..], arena), inputs, arena);
    }

    fn add_to(&mut self, table: usize, rows: usize, keys: &[Text], inputs: &[Input], arena: &Bump) {
        let Self { shards, overflow, shard_arena, .. } = self;
        let (own, is_batch) = (&mut self.tables[table], keys.len() > 1);
        if let Some(backlog) = own.backlog.as_mut().filter(|_| is_batch) {
            return backlog.add(keys, inputs, arena, |backlog, shard| {
                shards.add(table, shard, overflow, |groups| backlog.feed(shard, groups, shard_arena))
            });
        }
        let groups = own.groups.find(keys, Key::of, arena);
        own.groups.add(rows, groups, inputs, arena);
        own.rows += rows;

        let share = if self.is_scanning { self.shares.scanning } else { self.shares.settling };
        let limit = if own.backlog.is_some() { share / 8 } else { share };
        if own.groups.memory() > limit.min(LARGEST_OWN_TABLE + own.groups.long_keys_memory()) {
            let full = std::mem::replace(&mut own.groups, Groups::new(shards.layout.calls_of(table)));
            for (shard, list) in Split::SHARDS.lists(&full) {
                shards.add(table, shard, overflow, |groups| groups.absorb(&full, &list, shard_arena));
            }
            if std::mem::take(&mut own.rows) < full.len() * ROWS_WORTH_A_GROUP && is_batch {
                drop(full);
                own.backlog = Some(Backlog::new(keys, inputs, share / 8 * 7));
            }
        }
    }
}
