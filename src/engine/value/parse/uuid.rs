//! UUIDs, with the usual hyphens or none.

use super::Fields;
use crate::text::Text;
use crate::value::Vector;

pub fn convert<'a>(batch: Fields<'a, '_>) -> Vector<'a> {
    let arena = batch.arena;
    let (uuids, nulls) = batch.parse_blocks(
        |_| (),
        #[inline(always)]
        |(), _, field| hyphenated(field),
        careful,
    );
    let all = Text::copied_into(arena, uuids.as_flattened());
    Vector::new(arena.alloc_slice_fill_with(uuids.len(), |at| all.slice(16 * at..16 * at + 16)), nulls)
}

#[inline(always)]
fn hyphenated(field: Text) -> ([u8; 16], bool) {
    let text = field.window::<36>();
    let mut digits = [0; 32];
    digits[..8].copy_from_slice(&text[..8]);
    digits[8..12].copy_from_slice(&text[9..13]);
    digits[12..16].copy_from_slice(&text[14..18]);
    digits[16..20].copy_from_slice(&text[19..23]);
    digits[20..].copy_from_slice(&text[24..]);
    let (uuid, all_hex) = from_hex(&digits);
    (uuid, all_hex & (field.len() == 36) & ([text[8], text[13], text[18], text[23]] == [b'-'; 4]))
}

fn careful(field: Text) -> Option<[u8; 16]> {
    let inner = if matches!(*field, [b'{', .., b'}']) { field.slice(1..field.len() - 1) } else { field };
    let (uuid, stands) = if inner.len() == 32 { from_hex(inner.window()) } else { hyphenated(inner) };
    stands.then_some(uuid)
}

#[inline(always)]
fn from_hex(digits: &[u8; 32]) -> ([u8; 16], bool) {
    let mut all_hex = true;
    let mut nibbles = [0; 32];
    for (nibble, &digit) in nibbles.iter_mut().zip(digits) {
        let is_letter = (digit | 0x20).wrapping_sub(b'a') < 6;
        all_hex &= is_letter | digit.is_ascii_digit();
        *nibble = (digit & 0xf) + if is_letter { 9 } else { 0 };
    }
    (std::array::from_fn(|at| nibbles[2 * at] << 4 | nibbles[2 * at + 1]), all_hex)
}
