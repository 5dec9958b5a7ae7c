//! Numbers distinct keys from 0, in order of arrival.
//!
//! Open addressing with linear probing. A first pass with no branch on the outcome finds the keys that are at or near
//! their first slot, so that its loads overlap. Only the others are probed for. A small table is kept sparse, so that
//! one slot is enough to look at.

use std::hint::select_unpredictable;

use bumpalo::Bump;

use super::key;
use super::memory::make_room;
use super::word::{Heap, Key, Word};
use crate::cache::{load_all, prefetch};
use crate::text::Text;

const FIRST_SLOTS: usize = 1 << 8;
const MOST_SPARSE_SLOTS: usize = 1 << 14;
/// How many slots the first pass looks at in a table that is not sparse.
const NEAR: usize = 4;
/// How many keys take the first pass together. A new key that repeats among them is probed for each time.
const STAGE: usize = u64::BITS as usize;
const LARGE_HEAP: usize = 128 << 10;

#[derive(Default)]
pub struct KeyTable {
    /// Zero, or a key's number plus one, under those of its hash's low 32 bits that the position does not use. The
    /// last [`NEAR`] stay empty.
    slots: Vec<u32>,
    words: Vec<Word>,
    heap: Heap,
    /// Whether it is one of many, which together are large.
    is_dense: bool,
}

/// The likeliest number for a hash, by its first `WIDTH` slots.
#[inline(always)]
fn guess<const WIDTH: usize>(slots: &[u32], mask: u32, hash: u32) -> u32 {
    let near = slots[(hash & mask) as usize..][..WIDTH].iter().rev().copied();
    let slot = near.reduce(|later, slot| select_unpredictable(slot ^ hash <= mask, slot, later));
    (slot.unwrap_or(0) & mask).saturating_sub(1)
}

fn positions(bits: u64) -> impl Iterator<Item = usize> + Clone {
    let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
    rests.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
}

impl KeyTable {
    pub fn dense() -> Self {
        Self { is_dense: true, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The memory that the keys take.
    pub fn memory(&self) -> usize {
        self.words.capacity() * size_of::<Word>() + self.heap.memory()
    }

    pub fn long_keys_memory(&self) -> usize {
        self.heap.memory()
    }

    pub fn index_memory(&self) -> usize {
        size_of_val(&*self.slots)
    }

    /// Frees what only [`Self::number`] needs. It is rebuilt on demand.
    pub fn drop_index(&mut self) {
        self.slots = Vec::new();
    }

    pub fn load(&self) {
        load_all(&self.slots);
        load_all(&self.words);
        self.heap.load();
    }

    pub fn keys<'a>(&'a self, numbers: impl ExactSizeIterator<Item = usize>, arena: &'a Bump) -> &'a mut [Text<'a>] {
        self.heap.texts(numbers.map(|number| self.words[number]), arena)
    }

    #[inline(always)]
    pub fn key(&self, number: usize) -> Key<'_> {
        self.heap.key(self.words[number])
    }

    /// Fills in the number of each item's key, adding those that are new.
    pub fn number<'k, T: Copy>(&mut self, items: &[T], key_of: impl Fn(T) -> Key<'k> + Copy, numbers: &mut [u32]) {
        if self.slots.is_empty() {
            self.grow();
        }
        for (items, numbers) in items.chunks(STAGE).zip(numbers.chunks_mut(STAGE)) {
            let missed = match self.is_sparse(self.mask() as usize) {
                true => self.find_near::<1, T>(items, key_of, numbers),
                false => self.find_near::<NEAR, T>(items, key_of, numbers),
            };
            positions(missed).for_each(|at| numbers[at] = key_of(items[at]).hash() as u32);
            if self.heap.len() > LARGE_HEAP {
                self.prefetch_long(positions(missed).map(|at| numbers[at]));
            }
            positions(missed).for_each(|at| numbers[at] = self.find_or_add(key_of(items[at]), numbers[at]));
        }
    }

    /// Numbers the short keys that are within `WIDTH` slots of their first. Returns a bit for each of the others.
    #[inline(never)]
    fn find_near<'k, const WIDTH: usize, T: Copy>(
        &self,
        items: &[T],
        key_of: impl Fn(T) -> Key<'k>,
        numbers: &mut [u32],
    ) -> u64 {
        // No key is like this word.
        let words = if self.words.is_empty() { &[Word::MAX >> 1][..] } else { &self.words };
        let (slots, mask) = (&self.slots[..], self.mask());
        items.iter().zip(numbers).rev().fold(0, |missed, (&item, number)| {
            let key @ Key::Short(word) = key_of(item) else { return missed << 1 | 1 };
            *number = guess::<WIDTH>(slots, mask, key.hash() as u32);
            missed << 1 | u64::from(words[*number as usize] != word)
        })
    }

    /// Starts to load the long keys that are likeliest to have these hashes, in steps whose cache misses overlap.
    fn prefetch_long(&self, hashes: impl Iterator<Item = u32> + Clone) {
        let numbers = hashes.map(|hash| guess::<NEAR>(&self.slots, self.mask(), hash) as usize);
        numbers.clone().for_each(|number| prefetch(&self.words, number));
        for number in numbers {
            if let Key::Long(key) = self.key(number) {
                [0, key.len() - 1].into_iter().for_each(|at| prefetch(&key, at));
            }
        }
    }

    /// Appends the keys with these numbers, for [`key::take_framed`] to read.
    pub fn write(&self, numbers: &[u32], out: &mut Vec<u8>) {
        for &number in numbers {
            match self.key(number as usize) {
                Key::Long(key) => {
                    let mut length = [0; 9];
                    let used = key::put_length(key.len(), &mut length);
                    out.extend_from_slice(&length[..used]);
                    out.extend_from_slice(&key);
                }
                Key::Short(word) => {
                    let end = out.len() + 1 + (word >> 120) as usize;
                    out.extend_from_slice(&word.rotate_left(8).to_le_bytes());
                    out.truncate(end);
                }
            }
        }
    }

    #[inline(always)]
    fn mask(&self) -> u32 {
        (self.slots.len() - NEAR - 1) as u32
    }

    /// The first number with this hash that `accept` takes, or else the free slot that ended the search.
    #[inline(always)]
    fn probe(&self, hash: u32, accept: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mask = self.mask();
        let mut at = hash & mask;
        loop {
            let slot = self.slots[at as usize];
            if slot == 0 {
                return Err(at as usize);
            }
            if slot ^ hash <= mask && accept((slot & mask) - 1) {
                return Ok((slot & mask) - 1);
            }
            at = at.wrapping_add(1) & mask;
        }
    }

    #[inline(always)]
    fn occupy(&mut self, at: usize, hash: u32, number: usize) {
        self.slots[at] = hash & !self.mask() | (number as u32 + 1);
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: Key, hash: u32) -> u32 {
        let free = match self.probe(hash, |number| self.heap.holds(self.words[number as usize], key)) {
            Ok(number) => return number,
            Err(free) => free,
        };
        let number = self.len();
        make_room(&mut self.words, number + 1);
        self.words.push(self.heap.add(key));
        self.occupy(free, hash, number);
        if self.is_crowded(self.mask() as usize + 1) {
            self.grow();
        }
        number as u32
    }

    fn is_sparse(&self, slots: usize) -> bool {
        slots <= MOST_SPARSE_SLOTS && !self.is_dense
    }

    fn is_crowded(&self, slots: usize) -> bool {
        self.len() > if self.is_sparse(slots) { slots / 8 } else { slots / 2 }
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = FIRST_SLOTS;
        while self.is_crowded(slots) {
            slots *= if slots < MOST_SPARSE_SLOTS { 4 } else { 2 };
        }
        self.drop_index();
        self.slots = vec![0; slots + NEAR];
        for number in 0..self.len() {
            let hash = self.key(number).hash() as u32;
            if let Err(free) = self.probe(hash, |_| false) {
                self.occupy(free, hash, number);
            }
        }
    }
}
