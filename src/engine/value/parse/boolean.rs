//! Booleans, by one look-up on the first letter and the length.

use super::Fields;
use crate::text::Text;
use crate::value::Vector;

const WORDS: [(&str, bool); 12] = [
    ("true", true),
    ("t", true),
    ("yes", true),
    ("y", true),
    ("on", true),
    ("1", true),
    ("false", false),
    ("f", false),
    ("no", false),
    ("n", false),
    ("off", false),
    ("0", false),
];

/// A word matches if its `significant` bits, which leave out letter case, are as `expected`.
#[derive(Clone, Copy)]
struct Entry {
    expected: u64,
    significant: u64,
    value: bool,
}

#[inline(always)]
const fn slot(first: u8, len: usize) -> usize {
    first as usize % 32 + len % 8 * 32
}

static ENTRIES: [Entry; 256] = {
    let mut entries = [Entry { expected: 1, significant: 0, value: false }; 256];
    let mut index = 0;
    while index < WORDS.len() {
        let word = WORDS[index].0.as_bytes();
        let mut entry = Entry { expected: 0, significant: 0, value: WORDS[index].1 };
        let mut at = 0;
        while at < word.len() {
            let significant = if word[at].is_ascii_alphabetic() { !0x20 } else { 0xff };
            entry.significant |= (significant as u64) << (8 * at);
            entry.expected |= ((word[at] & significant) as u64) << (8 * at);
            at += 1;
        }
        entries[slot(word[0], word.len())] = entry;
        index += 1;
    }
    entries
};

pub fn convert<'a>(batch: Fields<'a, '_>) -> Vector<'a> {
    batch.parse(quick, |field| {
        let (value, stands) = quick(field.trim_spaces());
        stands.then_some(value)
    })
}

#[inline(always)]
fn quick(field: Text) -> (i64, bool) {
    let word = u64::from_le_bytes(*field.window());
    let entry = &ENTRIES[slot(word as u8, field.len())];
    (entry.value.into(), (word & entry.significant == entry.expected) & (field.len() < 8))
}
