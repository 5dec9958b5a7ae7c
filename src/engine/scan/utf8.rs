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
        let text = self.0.bytes();
        // Spaces stand in for what is beyond either end.
        let mut ends = [b' '; 4 * REACH + 1];
        let (head, tail) = (&text[..text.len().min(REACH)], &text[text.len().saturating_sub(REACH)..]);
        ends[REACH..][..head.len()].copy_from_slice(head);
        let starts_well =
            ends.windows(REACH + 1).take(head.len()).all(|bytes| fault([bytes[0], bytes[1], bytes[2], bytes[3]]) == 0);
        ends[3 * REACH - tail.len()..3 * REACH].copy_from_slice(tail);
        let ends_well = fault([ends[2 * REACH], ends[2 * REACH + 1], ends[2 * REACH + 2], b' ']) == 0;

        let mut faults = [0; BLOCK];
        let mut check = |bytes: &[u8; BLOCK + REACH]| {
            for (at, faults) in faults.iter_mut().enumerate() {
                *faults |= fault([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
            }
        };
        // The last block overlaps the one before. A text shorter than a block is left to the library.
        let Some(last) = text.last_chunk() else { return false };
        for start in (0..text.len() - last.len()).step_by(BLOCK) {
            check(text[start..].first_chunk().unwrap_or(last));
        }
        check(last);
        starts_well && ends_well && faults == [0; BLOCK]
    }
}

/// Not zero if `byte` may not follow those three, or starts a character above U+FFFFF.
#[inline(always)]
fn fault([third, second, previous, byte]: [u8; 4]) -> u8 {
    let must_continue = previous.saturating_sub(0xBF) | second.saturating_sub(0xDF) | third.saturating_sub(0xEF) != 0;
    let continues = (byte as i8) < -0x40;
    let is_never_valid = (byte.wrapping_sub(1) >= 0xF3) | (byte & 0xFE == 0xC0);
    let is_overlong = (previous == 0xE0) & (byte < 0xA0) | (previous == 0xF0) & (byte < 0x90);
    let is_surrogate = (previous == 0xED) & (byte >= 0xA0);
    u8::from((must_continue ^ continues) | is_never_valid | is_overlong | is_surrogate).wrapping_neg()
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
