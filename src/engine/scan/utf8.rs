//! Finds what PostgreSQL refuses in UTF-8 text: malformed sequences and NULs.

use memchr::memchr;

use super::simd::{BLOCK, InstructionSet, Kernel, Simd};
use crate::text::Text;

/// Where the first such thing in `text` starts. `text` starts where a character does.
pub fn find_invalid(text: Text, instructions: InstructionSet) -> Option<usize> {
    if instructions.run(Proof(text)) {
        return None;
    }
    let before_nul = memchr(0, &text).map_or(&*text, |nul| &text[..nul]);
    match simdutf8::compat::from_utf8(before_nul) {
        Ok(_) => (before_nul.len() < text.len()).then_some(before_nul.len()),
        Err(error) => Some(error.valid_up_to()),
    }
}

/// Shows that nearly any valid text is valid. The library branches on whether each block is ASCII, which makes it
/// several times slower on text that is partly so.
struct Proof<'a>(Text<'a>);

/// How many bytes before one decide what it may be.
const REACH: usize = 3;

impl Kernel for Proof<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> bool {
        // A text shorter than a block is left to the library.
        let text = self.0.bytes();
        let Some(last) = text.last_chunk::<{ BLOCK + REACH }>() else { return false };
        let (mut mismatches, mut margins) = ([0; BLOCK], [u8::MAX; BLOCK]);
        let mut check = |bytes: &[u8; BLOCK + REACH]| {
            for at in 0..BLOCK {
                let (mismatch, margin) = judge([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
                (mismatches[at], margins[at]) = (mismatches[at] | mismatch, margins[at].min(margin));
            }
        };
        for start in (0..text.len() - last.len()).step_by(BLOCK) {
            check(text[start..].first_chunk().unwrap_or(last));
        }
        check(last);
        // Spaces stand in for what is beyond either end.
        let (first, [.., third, second, previous]) = ([b' ', b' ', b' ', text[0], text[1], text[2]], *last);
        let at_ends = first.array_windows().copied().chain([[third, second, previous, b' ']]).map(judge);
        mismatches
            .into_iter()
            .zip(margins)
            .chain(at_ends)
            .fold(true, |all, (mismatch, margin)| all & (mismatch < 0x80) & (margin > 0))
    }
}

/// Whether `byte` may follow those three, as arithmetic that vectorises well. The first result has its high bit set
/// if the byte continues a character when it must not, or the reverse. The second is 0 for a NUL, an overlong form, a
/// surrogate, and the start of a character above U+FFFFF.
#[inline(always)]
fn judge([third, second, previous, byte]: [u8; 4]) -> (u8, u8) {
    let must_continue = previous.saturating_sub(0x40) | second.saturating_sub(0x60) | third.saturating_sub(0x70);
    let continues = byte & !byte.wrapping_add(byte);
    let alone = byte.min(0xF4_u8.saturating_sub(byte)).min((byte ^ 0xC0) & 0xFE);
    let overlong = ((previous ^ 0xE0) | byte & 0x20).min((previous ^ 0xF0) | byte & 0x30);
    let surrogate = (previous ^ 0xED) | !byte & 0x20;
    (must_continue ^ continues, alone.min(overlong).min(surrogate))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::TextBuf;
    use crate::value::tests::seeded;

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn agrees_with_the_standard_library(
            valid in "[ -~é€\u{800}\u{d7ff}\u{e000}😀\u{10000}]{40,120}",
            damage in prop::collection::vec(prop::sample::select(b"\x00a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5\xff".to_vec()), 0..5),
            place in prop_oneof![0..4_usize, 0..300_usize],
            cut in 0..4_usize,
        ) {
            let mut bytes = valid.into_bytes();
            bytes.truncate(bytes.len() - cut);
            let place = place.min(bytes.len());
            bytes.splice(place..place, damage);
            let malformed = std::str::from_utf8(&bytes).err().map(|error| error.valid_up_to());
            let expected = malformed.into_iter().chain(memchr(0, &bytes)).min();
            for instructions in InstructionSet::available() {
                prop_assert_eq!(find_invalid(TextBuf::new(&bytes).text(), instructions), expected);
            }
        }
    }
}
