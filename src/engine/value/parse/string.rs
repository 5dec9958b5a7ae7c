//! `text`, `varchar` and `char`.

use super::Fields;
use crate::text::Text;
use crate::value::Vector;

/// Padding a whole batch any further would take too much memory, so PostgreSQL does it, a value at a time.
const MAX_PADDED_LEN: usize = 1024;

/// `text` or `varchar`, of at most `limit` characters.
pub fn convert<'a>(batch: Fields<'a, '_>, limit: Option<u32>, ascii_only: bool) -> Vector<'a> {
    let limit = limit.map_or(usize::MAX, |limit| limit as usize);
    let plain = |field: Text| (field.len() <= limit) & (!ascii_only || is_ascii(field));
    if (limit == usize::MAX && !ascii_only) || batch.fields.iter().fold(true, |all, &field| all & plain(field)) {
        return Vector::new(batch.fields, batch.nulls);
    }
    let (values, nulls) = each(batch, |field| if plain(field) { Some(field) } else { cut(field, limit, ascii_only) });
    Vector::new(values, nulls)
}

/// `char(len)`.
pub fn convert_padded<'a>(batch: Fields<'a, '_>, len: u32, ascii_only: bool) -> Vector<'a> {
    let (len, arena) = (len as usize, batch.arena);
    if batch.fields.iter().all(|&field| (field.len() == len) & is_ascii(field)) {
        return Vector::new(batch.fields, batch.nulls);
    }
    let (values, nulls) = each(batch, |field| cut(field, len, ascii_only).filter(|_| len <= MAX_PADDED_LEN));
    let len = len.min(MAX_PADDED_LEN);
    let sizes = arena.alloc_slice_fill_iter(values.iter().map(|&value| value.len() + len - characters(value)));
    let total = sizes.iter().sum();
    let all = Text::written_into(arena, total, |mut room| {
        room.fill(b' ');
        for (value, &size) in values.iter().zip(&*sizes) {
            value.copy_to(room);
            // The copy may have run on past the value.
            room[value.len()..][..16].fill(b' ');
            room = &mut room[size..];
        }
        total
    });
    let mut start = 0;
    for (value, size) in values.iter_mut().zip(&*sizes) {
        *value = all.slice(start..start + size);
        start += size;
    }
    Vector::new(values, nulls)
}

/// The fields that `accept` gives, with empty ones in place of the rest.
fn each<'a>(
    batch: Fields<'a, '_>,
    accept: impl Fn(Text<'a>) -> Option<Text<'a>>,
) -> (&'a mut [Text<'a>], Option<&'a [bool]>) {
    let fields = batch.fields;
    batch.accept_each(|at| accept(fields[at]))
}

/// The first `limit` characters, if only spaces follow them.
#[inline(always)]
fn cut(field: Text, limit: usize, ascii_only: bool) -> Option<Text> {
    if ascii_only && !is_ascii(field) {
        return None;
    }
    let kept = field.len() - characters(field).saturating_sub(limit);
    super::is_blank(&field[kept..]).then(|| field.slice(0..kept))
}

#[inline(always)]
fn characters(text: Text) -> usize {
    if is_ascii(text) { text.len() } else { text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() }
}

#[inline(always)]
fn is_ascii(text: Text) -> bool {
    if text.len() <= 16 { text.head() & u128::from_ne_bytes([0x80; 16]) == 0 } else { text.is_ascii() }
}
