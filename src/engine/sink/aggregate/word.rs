//! Byte strings as words of one size, which are quick to store and to compare.

use std::hash::{BuildHasher, Hasher};

use bumpalo::Bump;

use super::memory::make_room;
use crate::cache::load_all;
use crate::text::{PADDING, Text};

/// A string of up to [`SHORT`] bytes with its length in the top byte; or, for a longer one, [`LONG`] there, its
/// length in the rest of the upper half and its place in a [`Heap`] in the lower.
pub type Word = u128;

pub const SHORT: usize = 15;
const LONG: Word = 0xFF << 120;

/// A string on its way into a table or a heap.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Short(Word),
    Long(Text<'a>),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(text: Text<'a>) -> Self {
        if text.len() <= SHORT { Self::Short(text.head() | (text.len() as Word) << 120) } else { Self::Long(text) }
    }

    /// A table uses only the low half, so the high half is free to choose partitions.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        match self {
            Self::Short(word) => hash_short(word),
            Self::Long(text) => hash_long(text),
        }
    }
}

#[inline(always)]
fn hash_short(word: Word) -> u64 {
    let fold = |left: u64, right: u64| {
        let product = u128::from(left) * u128::from(right);
        product as u64 ^ (product >> 64) as u64
    };
    fold(fold(word as u64 ^ 0x243F_6A88_85A3_08D3, (word >> 64) as u64 ^ 0xA409_3822_299F_31D0), 0x9E37_79B9_7F4A_7C15)
}

fn hash_long(text: Text) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    hasher.write(&text);
    hasher.finish()
}

/// The long strings of some words, followed by padding.
#[derive(Default)]
pub struct Heap(Vec<u8>);

impl Heap {
    pub fn len(&self) -> usize {
        self.0.len().saturating_sub(PADDING)
    }

    pub fn memory(&self) -> usize {
        self.0.capacity()
    }

    /// Forgets its strings, and leaves room for just this many bytes.
    pub fn reset(&mut self, room: usize) {
        self.0.clear();
        self.0.shrink_to(room);
    }

    #[inline(always)]
    pub fn add(&mut self, key: Key) -> Word {
        match key {
            Key::Short(word) => word,
            Key::Long(text) => self.add_long(text),
        }
    }

    fn add_long(&mut self, text: Text) -> Word {
        let place = self.len();
        self.0.truncate(place);
        make_room(&mut self.0, place + text.padded().len());
        self.0.extend_from_slice(text.padded());
        LONG | (text.len() as Word) << 64 | place as Word
    }

    #[inline(always)]
    pub fn key(&self, word: Word) -> Key<'_> {
        if word < LONG {
            Key::Short(word)
        } else {
            Key::Long(Text::new(&self.0[word as usize..], ((word ^ LONG) >> 64) as usize))
        }
    }

    #[inline(always)]
    pub fn holds(&self, word: Word, key: Key) -> bool {
        match key {
            Key::Short(other) => word == other,
            Key::Long(text) => matches!(self.key(word), Key::Long(held) if *held == *text),
        }
    }

    pub fn load(&self) {
        load_all(&self.0);
    }

    pub fn texts<'a>(&'a self, words: impl ExactSizeIterator<Item = Word>, arena: &'a Bump) -> &'a mut [Text<'a>] {
        let count = words.len();
        let all = arena.alloc_slice_fill_copy(count + PADDING / size_of::<Word>(), [0; size_of::<Word>()]);
        all.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        let (words, all) = (&all[..count], Text::new(all.as_flattened(), count * size_of::<Word>()));
        arena.alloc_slice_fill_iter(words.iter().enumerate().map(|(nth, bytes)| {
            let start = nth * size_of::<Word>();
            match self.key(Word::from_le_bytes(*bytes)) {
                Key::Short(_) => all.slice(start..start + usize::from(bytes[SHORT])),
                Key::Long(text) => text,
            }
        }))
    }
}
