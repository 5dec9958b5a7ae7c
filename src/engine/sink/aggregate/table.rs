//! Numbers distinct keys from 0, in order of arrival.
//!
//! Open addressing with linear probing. A short key is one word, compared at once. A small table is kept sparse, so
//! that the first probe nearly always hits; a large one is probed in stages, so that cache misses overlap.

use std::hash::{BuildHasher, Hasher};

use super::key;
use super::memory::{CACHE_SIZE, STAGE, make_room};
use crate::cache::prefetch;
use crate::text::Text;

/// A key of up to [`SHORT`] bytes with its length in the top byte; or, for a longer one, [`LONG`] there, its length
/// in the rest of the upper half and its place in the heap in the lower.
type Word = u128;

const SHORT: usize = 15;
const LONG: Word = 0xFF << 120;
const FIRST_SLOTS: usize = 1 << 10;
const LARGE_SLOTS: usize = CACHE_SIZE / size_of::<u32>();

#[derive(Default)]
pub struct KeyTable {
    /// Zero, or a key's number plus one, under those of its hash's low 32 bits that the position does not use.
    slots: Vec<u32>,
    words: Vec<Word>,
    heap: Vec<u8>,
    written_size: usize,
}

#[inline(always)]
fn short_word(key: Text) -> Word {
    key.head() | (key.len() as Word) << 120
}

#[inline(always)]
fn hash_word(word: Word) -> u64 {
    let fold = |left: u64, right: u64| {
        let product = u128::from(left) * u128::from(right);
        product as u64 ^ (product >> 64) as u64
    };
    fold(fold(word as u64 ^ 0x243F_6A88_85A3_08D3, (word >> 64) as u64 ^ 0xA409_3822_299F_31D0), 0x9E37_79B9_7F4A_7C15)
}

fn hash_long(key: &[u8]) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    hasher.write(key);
    hasher.finish()
}

#[inline(always)]
fn hash_key(key: Text) -> u32 {
    (if key.len() <= SHORT { hash_word(short_word(key)) } else { hash_long(&key) }) as u32
}

impl KeyTable {
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The memory that the keys take.
    pub fn memory(&self) -> usize {
        self.words.capacity() * size_of::<Word>() + self.heap.capacity()
    }

    pub fn index_memory(&self) -> usize {
        size_of_val(&*self.slots)
    }

    /// Frees what only [`Self::number`] needs. It is rebuilt on demand.
    pub fn drop_index(&mut self) {
        self.slots = Vec::new();
    }

    /// The bytes that [`Self::write`] gives for all keys.
    pub fn written_size(&self) -> usize {
        self.written_size
    }

    /// The table uses only the low half, so the high half is free to choose partitions.
    #[inline(always)]
    pub fn hash(&self, number: usize) -> u64 {
        let word = self.words[number];
        self.long_key(word).map_or_else(|| hash_word(word), hash_long)
    }

    /// Fills in the number of each key, adding those that are new.
    pub fn number(&mut self, keys: &[Text], numbers: &mut [u32]) {
        if self.slots.is_empty() {
            self.grow();
        }
        let mut hashes = [0; STAGE];
        for (keys, numbers) in keys.chunks(STAGE).zip(numbers.chunks_mut(STAGE)) {
            let is_large = self.slots.len() >= LARGE_SLOTS;
            let mut at = if is_large { 0 } else { self.number_at_first_probe(keys, numbers) };
            if at == keys.len() {
                continue;
            }
            self.guess(&keys[at..], &mut hashes[at..], &mut numbers[at..]);
            loop {
                at +=
                    keys[at..].iter().zip(&numbers[at..]).take_while(|&(&key, &guess)| self.holds(guess, key)).count();
                let Some(&key) = keys.get(at) else { break };
                numbers[at] = self.find_or_add(key, hashes[at]);
                at += 1;
            }
        }
    }

    /// Numbers keys as long as they are short and in their first slot, and returns how many were.
    #[inline(never)]
    fn number_at_first_probe(&self, keys: &[Text], numbers: &mut [u32]) -> usize {
        let (slots, words, mask) = (&self.slots[..], &self.words[..], self.mask());
        let find = |(&key, number): (&Text, &mut u32)| {
            let word = (key.len() <= SHORT).then(|| short_word(key))?;
            *number = (slots.get((hash_word(word) as u32 & mask) as usize)? & mask).wrapping_sub(1);
            (*words.get(*number as usize)? == word).then_some(())
        };
        keys.iter().zip(numbers).map_while(find).count()
    }

    /// Finds each key's hash and the first number with that hash, and starts to load that number's word.
    #[inline(never)]
    fn guess(&self, keys: &[Text], hashes: &mut [u32], numbers: &mut [u32]) {
        let (slots, words, mask) = (&self.slots[..], &self.words[..], self.mask());
        for (&key, hash) in keys.iter().zip(&mut *hashes) {
            *hash = hash_key(key);
            prefetch(slots, (*hash & mask) as usize);
        }
        for (number, &hash) in numbers.iter_mut().zip(&*hashes) {
            *number = self.probe(hash, |_| true).unwrap_or(u32::MAX);
            prefetch(words, *number as usize);
        }
    }

    /// Appends the keys with these numbers, for [`key::take_framed`] to read.
    pub fn write(&self, numbers: &[u32], out: &mut Vec<u8>) {
        numbers.iter().for_each(|&number| prefetch(&self.words, number as usize));
        for &number in numbers {
            let word = self.words[number as usize];
            if let Some(key) = self.long_key(word) {
                let mut length = [0; 9];
                let used = key::put_length(key.len(), &mut length);
                out.extend_from_slice(&length[..used]);
                out.extend_from_slice(key);
            } else {
                let end = out.len() + 1 + (word >> 120) as usize;
                out.extend_from_slice(&word.rotate_left(8).to_le_bytes());
                out.truncate(end);
            }
        }
    }

    #[inline(always)]
    fn mask(&self) -> u32 {
        (self.slots.len() - 1) as u32
    }

    #[inline(always)]
    fn long_key(&self, word: Word) -> Option<&[u8]> {
        (word >= LONG).then(|| &self.heap[word as usize..][..((word ^ LONG) >> 64) as usize])
    }

    #[inline(always)]
    fn holds(&self, number: u32, key: Text) -> bool {
        self.words.get(number as usize).is_some_and(|&word| {
            if key.len() <= SHORT { word == short_word(key) } else { self.long_key(word) == Some(key.bytes()) }
        })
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
    fn find_or_add(&mut self, key: Text, hash: u32) -> u32 {
        let free = match self.probe(hash, |number| self.holds(number, key)) {
            Ok(number) => return number,
            Err(free) => free,
        };
        let (number, place) = (self.len(), self.heap.len());
        make_room(&mut self.words, number + 1);
        if key.len() <= SHORT {
            self.words.push(short_word(key));
        } else {
            self.words.push(LONG | (key.len() as Word) << 64 | place as Word);
            make_room(&mut self.heap, place + key.len());
            self.heap.extend_from_slice(&key);
        }
        self.written_size += key::framed_size(key.len());
        self.occupy(free, hash, number);
        if self.is_crowded(self.slots.len()) {
            self.grow();
        }
        number as u32
    }

    fn is_crowded(&self, slots: usize) -> bool {
        self.len() > if slots < LARGE_SLOTS / 2 { slots / 8 } else { slots / 2 }
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = FIRST_SLOTS;
        while self.is_crowded(slots) {
            slots *= if slots < LARGE_SLOTS / 4 { 4 } else { 2 };
        }
        self.drop_index();
        self.slots = vec![0; slots];
        let mut hashes = [0; STAGE];
        for start in (0..self.len()).step_by(STAGE) {
            let numbers = start..self.len().min(start + STAGE);
            for (number, hash) in numbers.clone().zip(&mut hashes) {
                *hash = self.hash(number) as u32;
                prefetch(&self.slots, (*hash & self.mask()) as usize);
            }
            for (number, &hash) in numbers.zip(&hashes) {
                if let Err(free) = self.probe(hash, |_| false) {
                    self.occupy(free, hash, number);
                }
            }
        }
    }
}
