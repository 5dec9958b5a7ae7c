//! The groups that one thread has found so far.

use std::sync::Arc;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::accumulator::{Input, Targets};
use super::groups::Groups;
use super::run::{Run, Split};
use super::spec::Layout;
use super::{Function, key};
use crate::value::{Value, Vector};

/// The memory that a [`Partial`] may take, with the run that it drains into.
#[derive(Clone, Copy)]
pub struct Shares {
    /// For one that is fed batches.
    pub scanning: usize,
    /// For one that is fed nothing but single rows.
    pub settling: usize,
}

pub struct Partial {
    layout: Arc<Layout>,
    shares: Shares,
    is_scanning: bool,
    pub(super) tables: Vec<Groups>,
    pub(super) overflow: Vec<Run>,
    row_arena: Bump,
}

impl Partial {
    pub(super) fn new(layout: Arc<Layout>, shares: Shares) -> Self {
        let tables = (0..=layout.main()).map(|table| Groups::new(layout.calls_of(table))).collect();
        Self { layout, shares, is_scanning: false, tables, overflow: Vec::new(), row_arena: Bump::new() }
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
    pub fn take_overflow(&mut self) -> Vec<Run> {
        std::mem::take(&mut self.overflow)
    }

    fn add<'a>(&mut self, rows: usize, keys: &[Input<'a>], args: &[Input<'a>], arena: &'a Bump) {
        let layout = &*self.layout;
        // In a sorted file most batches are of one group, as all are when there are no keys.
        let is_one_group = layout.distinct.is_empty() && keys.iter().all(|key| key.is_constant()) || keys.is_empty();
        // The first column is left for the value that a table of pairs puts before the keys.
        let mut columns = ArenaVec::with_capacity_in(1 + keys.len(), arena);
        columns.push(&[][..]);
        let keys_to_find = keys.iter().map(|&key| if is_one_group { key.first_row() } else { key });
        columns.extend(layout.keys.iter().zip(keys_to_find).map(|(&ty, key)| key::cells(ty, key, arena)));
        for (pairs, &call) in self.tables.iter_mut().zip(&layout.distinct) {
            columns[0] = key::cells(layout.calls[call].input, args[call], arena);
            pairs.find(key::join(&columns, arena), arena);
        }

        let main = &mut self.tables[layout.main()];
        let groups = main.find(key::join(&columns[1..], arena), arena);
        let targets = if is_one_group { Targets::Only { group: groups[0], rows } } else { Targets::Each(groups) };
        for (number, (call, &column)) in layout.calls.iter().zip(&layout.columns).enumerate() {
            let input = match call.function {
                Function::CountRows => Input::Rows,
                Function::CountDistinct => continue,
                _ => *keys.get(column).unwrap_or_else(|| &args[number]),
            };
            main.update(number, targets, input, arena);
        }
        self.drain_if_full();
    }

    fn drain_if_full(&mut self) {
        let share = if self.is_scanning { self.shares.scanning } else { self.shares.settling };
        if self.tables.iter().map(Groups::peak_memory).sum::<usize>() > share {
            for (table, groups) in self.tables.iter_mut().enumerate() {
                let full = std::mem::replace(groups, Groups::new(self.layout.calls_of(table)));
                self.overflow.push(Run::drain(table, full, Split::WIDEST));
            }
        }
    }
}
