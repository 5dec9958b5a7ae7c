//! Rows that wait, sorted by shard, until there are enough for a shard to be worth bringing into the cache.

use std::ops::Range;

use bumpalo::Bump;

use super::accumulator::Input;
use super::groups::Groups;
use super::run::Split;
use super::word::{self, Heap, Key, Word};
use crate::cache::{LINE, prefetch};
use crate::text::Text;
use crate::value::{BATCH_ROWS, Decimal, Scalar, Values, Vector};

const SHARDS: usize = Split::SHARDS.partitions();
/// Bounds on the rows that wait for one shard.
const FEWEST_ROWS: usize = 256;
const MOST_ROWS: usize = 8 << 10;

/// Each column has a stretch of `stride` places for each shard.
pub struct Backlog {
    keys: Vec<Word>,
    args: Vec<Column>,
    stride: usize,
    /// For each shard, the next free place, and the place at which its rows are due.
    next: [u32; SHARDS],
    due: [u32; SHARDS],
    heaps: [Heap; SHARDS],
    heap_limit: usize,
}

struct Column {
    values: Stored,
    /// Empty until there has been a NULL.
    nulls: Vec<bool>,
}

enum Stored {
    /// An input that has no values.
    Nothing(Input<'static>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    Decimal(Vec<Decimal>),
    Bytes(Vec<Word>),
}

fn long_bytes(texts: &[Text]) -> usize {
    texts.iter().map(|text| if text.len() > word::SHORT { text.len() } else { 0 }).sum::<usize>() / texts.len()
}

impl Backlog {
    /// For batches like this one, in about `memory` bytes.
    pub fn new(keys: &[Text], args: &[Input], memory: usize) -> Self {
        let (mut fixed, mut long) = (size_of::<Word>(), long_bytes(keys));
        for arg in args {
            let Input::Vector(vector) = arg else { continue };
            fixed += 1 + crate::with_values!(vector.values, values => size_of_val(&values[0]));
            long += if let Values::Bytes(texts) = vector.values { long_bytes(texts) } else { 0 };
        }
        // A heap grows by doubling. An odd stride keeps the stretches from sharing their places in the cache.
        let stride = (memory / SHARDS / (fixed + 2 * long + 2)).min(MOST_ROWS) | 1;
        let heap_limit = (memory / SHARDS).saturating_sub(stride * fixed) / 2;
        let start = std::array::from_fn(|shard| (shard * stride) as u32);
        Self {
            keys: vec![0; SHARDS * stride],
            args: args.iter().map(|&arg| Column::new(arg, SHARDS * stride)).collect(),
            stride,
            next: start,
            due: start.map(|start| start + FEWEST_ROWS.min(stride) as u32),
            heaps: std::array::from_fn(|_| Heap::default()),
            heap_limit,
        }
    }

    pub fn memory(&self) -> usize {
        let args = self.args.iter().map(Column::memory).sum::<usize>();
        size_of_val(&*self.keys) + args + self.heaps.iter().map(Heap::memory).sum::<usize>()
    }

    /// `deliver` is called for each shard that is due. It must [feed](Self::feed) that shard's table, and return
    /// the table's size.
    pub fn add(&mut self, keys: &[Text], args: &[Input], arena: &Bump, mut deliver: impl FnMut(&Self, usize) -> usize) {
        let (places, mut rows) = (arena.alloc_slice_fill_copy(keys.len(), 0), 0..0);
        while rows.end < keys.len() {
            rows = rows.end..rows.end + self.place_keys(&keys[rows.end..], &mut places[rows.end..]);
            let mut to = Scatter { places: &places[rows.clone()], stride: self.stride, heaps: &mut self.heaps };
            for (column, arg) in self.args.iter_mut().zip(args) {
                if let Input::Vector(vector) = arg {
                    column.store(vector.rows(rows.clone()), &mut to, self.keys.len());
                }
            }
            for shard in 0..SHARDS {
                if self.next[shard] == self.due[shard] || self.heaps[shard].len() > self.heap_limit {
                    // A larger table takes longer to bring into the cache.
                    let (start, wanted) = (shard * self.stride, deliver(self, shard) / 8);
                    self.next[shard] = start as u32;
                    self.due[shard] = (start + wanted.max(FEWEST_ROWS).min(self.stride)) as u32;
                    self.heaps[shard].reset(2 * self.heap_limit);
                }
            }
        }
    }

    /// Stores keys, and notes their places, until a shard is due. Returns how many rows that was.
    #[inline(never)]
    fn place_keys(&mut self, keys: &[Text], places: &mut [u32]) -> usize {
        let stored = &mut self.keys[..];
        for (row, (&key, place)) in keys.iter().zip(places).enumerate() {
            let key = Key::of(key);
            let shard = Split::SHARDS.of(key.hash());
            *place = self.next[shard];
            put(self.heaps[shard].add(key), stored, *place);
            self.next[shard] = *place + 1;
            if *place + 1 == self.due[shard] {
                return row + 1;
            }
        }
        keys.len()
    }

    pub fn places(&self, shard: usize) -> Range<usize> {
        shard * self.stride..self.next[shard] as usize
    }

    /// Adds a shard's rows to its groups.
    pub fn feed(&self, shard: usize, groups: &mut Groups, arena: &mut Bump) {
        let (all, heap) = (self.places(shard), &self.heaps[shard]);
        groups.load_for(all.len());
        for start in all.clone().step_by(BATCH_ROWS) {
            arena.reset();
            let (places, arena) = (start..all.end.min(start + BATCH_ROWS), &*arena);
            let args = self.args.iter().map(|column| column.input(places.clone(), heap, arena));
            let found = groups.find(&self.keys[places.clone()], |word| heap.key(word), arena);
            groups.add(found.len(), found, arena.alloc_slice_fill_iter(args), arena);
        }
    }
}

/// The hardware does not foresee the stores of so many stretches.
#[inline(always)]
fn put<T>(value: T, to: &mut [T], place: u32) {
    prefetch(to, place as usize + 2 * LINE / size_of::<T>());
    to[place as usize] = value;
}

/// Where each of some rows goes.
struct Scatter<'a> {
    places: &'a [u32],
    stride: usize,
    heaps: &'a mut [Heap; SHARDS],
}

impl Scatter<'_> {
    fn values<T: Copy>(&self, values: &[T], to: &mut [T]) {
        self.places.iter().zip(values).for_each(|(&place, &value)| put(value, to, place));
    }

    fn texts(&mut self, texts: &[Text], to: &mut [Word]) {
        for (&place, &text) in self.places.iter().zip(texts) {
            put(self.heaps[(place / self.stride as u32) as usize].add(Key::of(text)), to, place);
        }
    }
}

impl Column {
    fn new(input: Input, places: usize) -> Self {
        let values = match input {
            Input::Rows => Stored::Nothing(Input::Rows),
            Input::Null | Input::Wide(_) => Stored::Nothing(Input::Null),
            Input::Vector(vector) => match vector.values {
                Values::Int(_) => Stored::Int(vec![0; places]),
                Values::Float(_) => Stored::Float(vec![0.0; places]),
                Values::Decimal(_) => Stored::Decimal(vec![Decimal::default(); places]),
                Values::Bytes(_) => Stored::Bytes(vec![0; places]),
            },
        };
        Self { values, nulls: Vec::new() }
    }

    fn memory(&self) -> usize {
        self.nulls.len()
            + match &self.values {
                Stored::Nothing(_) => 0,
                Stored::Int(values) => size_of_val(&**values),
                Stored::Float(values) => size_of_val(&**values),
                Stored::Decimal(values) => size_of_val(&**values),
                Stored::Bytes(words) => size_of_val(&**words),
            }
    }

    fn store(&mut self, vector: Vector, to: &mut Scatter, places: usize) {
        match &mut self.values {
            Stored::Nothing(_) => unreachable!("a call's argument is of the same kind in every batch"),
            Stored::Int(stored) => to.values(Scalar::unwrap(vector.values), stored),
            Stored::Float(stored) => to.values(Scalar::unwrap(vector.values), stored),
            Stored::Decimal(stored) => to.values(Scalar::unwrap(vector.values), stored),
            Stored::Bytes(stored) => to.texts(Scalar::unwrap(vector.values), stored),
        }
        if let Some(nulls) = vector.nulls {
            self.nulls.resize(places, false);
            to.values(nulls, &mut self.nulls);
        } else if !self.nulls.is_empty() {
            to.places.iter().for_each(|&place| self.nulls[place as usize] = false);
        }
    }

    fn input<'a>(&'a self, places: Range<usize>, heap: &'a Heap, arena: &'a Bump) -> Input<'a> {
        let nulls = self.nulls.get(places.clone()).and_then(Vector::nulls_if_any);
        Input::Vector(match &self.values {
            Stored::Nothing(input) => return *input,
            Stored::Int(values) => Vector::new(&values[places], nulls),
            Stored::Float(values) => Vector::new(&values[places], nulls),
            Stored::Decimal(values) => Vector::new(&values[places], nulls),
            Stored::Bytes(words) => Vector::new(heap.texts(words[places].iter().copied(), arena), nulls),
        })
    }
}
