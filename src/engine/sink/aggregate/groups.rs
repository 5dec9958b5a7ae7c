//! A table of groups: their keys and states, and the blocks in which they move between tables.

use std::ops::Range;

use bumpalo::Bump;

use super::accumulator::{Accumulator, Column, Input, State, States, Targets};
use super::extreme::{BytesExtreme, Extreme, NumericExtreme};
use super::spec::Layout;
use super::sum::{BigintSum, Count, FloatAvg, FloatSum, IntSum, NumericSum};
use super::table::KeyTable;
use super::{AggregateError, Call, Function, key};
use crate::sink::RowBatch;
use crate::text::{PADDING, Text};
use crate::value::Type;

const BLOCK_GROUPS: usize = 2048;
const BLOCK_BYTES: usize = 64 << 10;

pub struct Groups {
    keys: KeyTable,
    accumulators: Vec<Box<dyn Accumulator>>,
}

fn boxed<S: State>() -> Box<dyn Accumulator> {
    Box::new(States::<S>::default())
}

fn accumulator(call: &Call) -> Box<dyn Accumulator> {
    match (call.function, call.input) {
        (Function::CountRows | Function::Count | Function::CountDistinct, _) => boxed::<Count>(),
        (Function::Min, ty) => extreme::<false>(ty),
        (Function::Max, ty) => extreme::<true>(ty),
        (Function::Sum, Type::Float4 | Type::Float8) => boxed::<FloatSum>(),
        (Function::Avg, Type::Float4 | Type::Float8) => boxed::<FloatAvg>(),
        (Function::Sum | Function::Avg, Type::Int2 | Type::Int4) => boxed::<IntSum>(),
        (Function::Sum | Function::Avg, Type::Int8) => boxed::<BigintSum>(),
        (Function::Sum | Function::Avg, _) => boxed::<NumericSum>(),
    }
}

fn extreme<const MAX: bool>(ty: Type) -> Box<dyn Accumulator> {
    match ty {
        Type::Float4 | Type::Float8 => boxed::<Extreme<f64, MAX>>(),
        Type::Numeric(_) => boxed::<NumericExtreme<MAX>>(),
        Type::Text(_) | Type::Uuid => boxed::<BytesExtreme<MAX, false>>(),
        Type::Char(_) => boxed::<BytesExtreme<MAX, true>>(),
        _ => boxed::<Extreme<i64, MAX>>(),
    }
}

impl Groups {
    pub fn new(calls: &[Call]) -> Self {
        Self { keys: KeyTable::default(), accumulators: calls.iter().map(accumulator).collect() }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn hash(&self, group: usize) -> u64 {
        self.keys.hash(group)
    }

    /// Frees what only finding a group needs.
    pub fn drop_index(&mut self) {
        self.keys.drop_index();
    }

    /// The memory of the keys and states.
    fn data_memory(&self) -> usize {
        self.keys.memory() + self.accumulators.iter().map(|states| states.memory()).sum::<usize>()
    }

    /// The memory it takes with its index, or with the lists by partition that replace the index.
    pub fn memory(&self) -> usize {
        self.data_memory() + self.keys.index_memory().max(self.len() * size_of::<u32>())
    }

    /// The most memory it takes, now or while it is drained into a run.
    pub fn peak_memory(&self) -> usize {
        let states: usize = self.accumulators.iter().map(|states| states.written_size()).sum();
        let draining = self.len() * size_of::<u32>() + self.keys.written_size() + states;
        self.data_memory() + self.keys.index_memory().max(draining)
    }

    pub fn memory_per_group(&self) -> usize {
        self.data_memory() / self.len().max(1)
    }

    /// How many groups to handle at a time.
    pub fn block_len(&self) -> usize {
        (BLOCK_BYTES / self.memory_per_group().max(1)).clamp(1, BLOCK_GROUPS)
    }

    /// The group of each key, made if need be.
    pub fn find<'a>(&mut self, keys: &[Text], arena: &'a Bump) -> &'a [u32] {
        let groups = arena.alloc_slice_fill_copy(keys.len(), 0);
        self.keys.number(keys, groups);
        self.accumulators.iter_mut().for_each(|states| states.resize(self.keys.len()));
        groups
    }

    pub fn update(&mut self, call: usize, targets: Targets, input: Input, arena: &Bump) {
        self.accumulators[call].update(targets, input, arena);
    }

    /// Appends a block: the number of groups, their keys, then their states call by call.
    pub fn write_block(&self, groups: &[u32], out: &mut Vec<u8>) {
        out.extend_from_slice(&(groups.len() as u32).to_le_bytes());
        self.keys.write(groups, out);
        self.accumulators.iter().for_each(|states| states.write(groups, out));
    }

    /// Merges in the first of `blocks`, and returns the others.
    pub fn absorb_block<'a>(&mut self, blocks: Text<'a>, arena: &Bump) -> Text<'a> {
        let count = u32::from_le_bytes(*blocks.window()) as usize;
        let mut rest = blocks.slice(size_of::<u32>()..blocks.len());
        let groups = self.find(arena.alloc_slice_fill_with(count, |_| key::take_framed(&mut rest)), arena);
        let rest = self.accumulators.iter_mut().fold(rest.bytes(), |bytes, states| states.absorb(groups, bytes));
        blocks.slice(blocks.len() - rest.len()..blocks.len())
    }

    pub fn keys<'a>(&self, groups: Range<usize>, arena: &'a Bump) -> &'a mut [Text<'a>] {
        let mut bytes = Vec::with_capacity(groups.len() * 16 + PADDING);
        self.keys.write(arena.alloc_slice_fill_iter(groups.clone().map(|group| group as u32)), &mut bytes);
        let mut rest = Text::copied_into(arena, &bytes);
        arena.alloc_slice_fill_with(groups.len(), |_| key::take_framed(&mut rest))
    }

    /// The result rows of these groups of a main table.
    pub fn output(&self, groups: Range<usize>, layout: &Layout, arena: &Bump) -> Result<RowBatch, AggregateError> {
        let mut batch = RowBatch::default();
        batch.reset(groups.len(), layout.width);
        let keys = self.keys(groups.clone(), arena);
        for (column, &ty) in layout.keys.iter().enumerate() {
            let (cells, nulls) = key::take_column(keys, column + 1 == layout.keys.len(), arena);
            if !key::is_lossy(ty) {
                batch.set_column(column, ty, &key::values(ty, cells, nulls, arena));
            }
        }
        for ((states, call), first) in self.accumulators.iter().zip(&layout.calls).zip(&layout.columns) {
            for (part, ty) in call.output().into_iter().enumerate() {
                states.output(groups.clone(), part, Column { batch: &mut batch, number: first + part, ty, arena })?;
            }
        }
        Ok(batch)
    }
}
