//! Byte strings that may be read past their end, so that short ones are handled a word at a time.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use bumpalo::Bump;

/// How many readable bytes follow every [`Text`].
pub const PADDING: usize = 64;

/// Bytes followed by at least [`PADDING`] readable bytes of no particular value.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    start: *const u8,
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: a `Text` is a shared slice in all but form.
unsafe impl Send for Text<'_> {}
// SAFETY: as above.
unsafe impl Sync for Text<'_> {}

/// For each length up to 16, the mask that keeps that many bytes.
static LEADING_BYTES: [u128; 17] = {
    let mut masks = [u128::MAX; 17];
    let mut len = 0;
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

impl<'a> Text<'a> {
    pub const EMPTY: Text<'static> = Text::new(&[0; PADDING], 0);

    /// The first `len` bytes of `padded`, which must hold [`PADDING`] more.
    #[inline]
    pub const fn new(padded: &'a [u8], len: usize) -> Self {
        assert!(len <= padded.len() && padded.len() - len >= PADDING);
        Self { start: padded.as_ptr(), len, borrow: PhantomData }
    }

    pub fn copied_into(arena: &'a Bump, bytes: &[u8]) -> Self {
        Self::written_into(arena, bytes.len(), |room| {
            room[..bytes.len()].copy_from_slice(bytes);
            bytes.len()
        })
    }

    /// Lets `write` fill up to `capacity` bytes and say how many it used. It may scribble on the padding.
    #[inline]
    pub fn written_into(arena: &'a Bump, capacity: usize, write: impl FnOnce(&mut [u8]) -> usize) -> Self {
        let room = arena.alloc_slice_fill_copy(capacity + PADDING, 0);
        let len = write(room);
        Self::new(room, len)
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: these are the first of the bytes that `padded` shows.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    /// The text and its padding.
    #[inline(always)]
    pub fn padded(self) -> &'a [u8] {
        // SAFETY: `new` saw this many bytes borrowed for 'a, and `slice` only narrows the range.
        unsafe { std::slice::from_raw_parts(self.start, self.len + PADDING) }
    }

    /// The bytes in `range`, which is cut to fit, so that there is no branch to take.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len);
        let start = range.start.min(end);
        Self { start: self.start.wrapping_add(start), len: end - start, borrow: PhantomData }
    }

    /// The first `N` bytes, running into the padding if the text is shorter.
    #[inline(always)]
    pub fn window<const N: usize>(self) -> &'a [u8; N] {
        const { assert!(N <= PADDING) };
        // SAFETY: at least `PADDING` bytes are readable from `start`, even if the text is empty.
        unsafe { &*self.start.cast() }
    }

    /// The first 16 bytes in little-endian order, with zeros past the end.
    #[inline(always)]
    pub fn head(self) -> u128 {
        u128::from_le_bytes(*self.window()) & LEADING_BYTES[self.len.min(16)]
    }

    /// A test for equality with this text, which is quicker than `==` when it is made often.
    #[inline(always)]
    pub fn matcher(self) -> impl Fn(Self) -> bool {
        let (head, mask) = (self.head(), LEADING_BYTES[self.len.min(16)]);
        move |other| {
            let same_head = (self.len == other.len) & (head == u128::from_le_bytes(*other.window()) & mask);
            if self.len <= 16 { same_head } else { same_head && self.bytes() == other.bytes() }
        }
    }

    /// Copies the text to the start of `to`, which must have 16 spare bytes that may be overwritten.
    #[inline(always)]
    pub fn copy_to(self, to: &mut [u8]) {
        if self.len <= 16 {
            to[..16].copy_from_slice(self.window::<16>());
        } else {
            to[..self.len].copy_from_slice(self.bytes());
        }
    }

    #[inline(always)]
    pub fn trim_end_spaces(self) -> Self {
        self.slice(0..self.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1))
    }

    #[inline(always)]
    pub fn trim_start_spaces(self) -> Self {
        self.slice(self.iter().position(|&byte| byte != b' ').unwrap_or(self.len)..self.len)
    }

    #[inline(always)]
    pub fn trim_spaces(self) -> Self {
        self.trim_start_spaces().trim_end_spaces()
    }
}

impl Default for Text<'_> {
    fn default() -> Self {
        Text::EMPTY
    }
}

impl Deref for Text<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.matcher()(*other)
    }
}

impl Eq for Text<'_> {}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

/// An owned [`Text`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextBuf(Vec<u8>);

impl TextBuf {
    pub fn new(bytes: &[u8]) -> Self {
        Self([bytes, &[0; PADDING]].concat())
    }

    #[inline]
    pub fn text(&self) -> Text<'_> {
        Text::new(&self.0, self.0.len() - PADDING)
    }
}
