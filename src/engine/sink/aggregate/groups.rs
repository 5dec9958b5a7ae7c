//! A table of groups: their keys and states, and the blocks in which they move between tables.

use std::ops::Range;

use bumpalo::Bump;

use super::accumulator::{Accumulator, Input, Outcome, State, States, Targets};
use super::extreme::{BytesExtreme, Extreme, NumericExtreme};
use super::sum::{BigintSum, Count, FloatAvg, FloatSum, IntSum, NumericSum};
use super::table::KeyTable;
use super::word::Key;
use super::{Call, Function, key};
use crate::cache::LINE;
use crate::error::Error;
use crate::text::{PADDING, Text};
use crate::value::Type;

const BLOCK_GROUPS: usize = 2048;
const BLOCK_BYTES: usize = 64 << 10;
/// A larger table would push its own start out of the cache.
const LARGEST_LOADED: usize = 1 << 20;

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

    /// For one of many tables, where memory counts for more than a quick first probe.
    pub fn dense(calls: &[Call]) -> Self {
        Self { keys: KeyTable::dense(), ..Self::new(calls) }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn hash(&self, group: usize) -> u64 {
        self.keys.key(group).hash()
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

    pub fn long_keys_memory(&self) -> usize {
        self.keys.long_keys_memory()
    }

    /// The most memory it takes, while it is drained into a run.
    pub fn peak_memory(&self) -> usize {
        self.memory() + self.data_memory()
    }

    pub fn memory_per_group(&self) -> usize {
        self.data_memory() / self.len().max(1)
    }

    /// How many groups to handle at a time.
    pub fn block_len(&self) -> usize {
        (BLOCK_BYTES / self.memory_per_group().max(1)).clamp(1, BLOCK_GROUPS)
    }

    /// The group of each item's key, made if need be.
    pub fn find<'a, 'k, T: Copy>(
        &mut self,
        items: &[T],
        key_of: impl Fn(T) -> Key<'k> + Copy,
        arena: &'a Bump,
    ) -> &'a [u32] {
        let groups = arena.alloc_slice_fill_copy(items.len(), 0);
        self.keys.number(items, key_of, groups);
        self.accumulators.iter_mut().for_each(|states| states.resize(self.keys.len()));
        groups
    }

    /// Takes in rows, with an input for each call. They have a group each, or one for all.
    pub fn add(&mut self, rows: usize, groups: &[u32], inputs: &[Input], arena: &Bump) {
        let targets = if let [group] = *groups { Targets::Only { group, rows } } else { Targets::Each(groups) };
        inputs.iter().enumerate().for_each(|(call, &input)| self.update(call, targets, input, arena));
    }

    /// Brings it all into the cache, if this many rows would touch most of it anyway.
    pub fn load_for(&self, rows: usize) {
        if self.memory() < (rows * (2 + self.accumulators.len()) * LINE).min(LARGEST_LOADED) {
            self.keys.load();
            self.accumulators.iter().for_each(|states| states.load());
        }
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
        let groups = self.find(arena.alloc_slice_fill_with(count, |_| key::take_framed(&mut rest)), Key::of, arena);
        let rest = self.accumulators.iter_mut().fold(rest.bytes(), |bytes, states| states.absorb(groups, bytes));
        blocks.slice(blocks.len() - rest.len()..blocks.len())
    }

    /// Merges in some groups of another table.
    pub fn absorb(&mut self, other: &Self, groups: &[u32], arena: &mut Bump) {
        let mut bytes = Vec::new();
        for block in groups.chunks(other.block_len()) {
            bytes.clear();
            arena.reset();
            other.write_block(block, &mut bytes);
            bytes.extend_from_slice(&[0; PADDING]);
            self.absorb_block(Text::new(&bytes, bytes.len() - PADDING), arena);
        }
    }

    pub fn keys<'a>(&'a self, groups: impl ExactSizeIterator<Item = usize>, arena: &'a Bump) -> &'a mut [Text<'a>] {
        self.keys.keys(groups, arena)
    }

    /// One of a call's result columns, which has type `ty`.
    pub fn results<'a>(
        &self,
        call: usize,
        groups: Range<usize>,
        part: usize,
        ty: Type,
        arena: &'a Bump,
    ) -> Result<Outcome<'a>, Error> {
        self.accumulators[call].results(groups, part, ty, arena)
    }
}
