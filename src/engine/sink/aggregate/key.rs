//! Group keys as byte strings, equal exactly when PostgreSQL's values are.
//!
//! Each value becomes a *cell*. A key is its cells in order, all but the last behind their length, so a lone text is
//! its own key, and what follows a key's first cell is the key of the other columns.

use bumpalo::Bump;

use super::accumulator::Input;
use crate::text::{PADDING, Text};
use crate::value::{Decimal, Type, Value, Values, Vector};

/// No text holds a zero byte, no number ends in one, and a uuid is longer.
const NULL: Text = Text::new(&[0; 1 + PADDING], 1);
/// In place of a one-byte length: eight bytes of length follow.
const LONG: u8 = u8::MAX;
/// In place of a decimal's scale: the numeric's text follows.
const WIDE: u8 = u8::MAX;

/// Whether equal values of the type can look different, so that a cell does not tell which one occurred.
pub fn is_lossy(ty: Type) -> bool {
    matches!(ty, Type::Float4 | Type::Float8 | Type::Numeric(_) | Type::Char(_))
}

pub fn cells<'a>(ty: Type, input: Input<'a>, arena: &'a Bump) -> &'a [Text<'a>] {
    let vector = match input {
        Input::Vector(vector) => vector,
        Input::Wide(text) => return wide_cell(text, arena),
        Input::Rows | Input::Null => return &[NULL],
    };
    let cells = match vector.values {
        Values::Int(values) => number_cells(values, arena, |value| ((value << 1 ^ value >> 63) as u64).into()),
        Values::Float(values) => number_cells(values, arena, float_bits),
        Values::Decimal(values) => number_cells(values, arena, decimal_bits),
        Values::Bytes(values) if matches!(ty, Type::Char(_)) => {
            arena.alloc_slice_fill_iter(values.iter().map(|text| text.trim_end_spaces()))
        }
        Values::Bytes(values) => values,
    };
    let Some(nulls) = vector.nulls else { return cells };
    let masked = cells.iter().zip(nulls).map(|(&cell, &null)| std::hint::select_unpredictable(null, NULL, cell));
    arena.alloc_slice_fill_iter(masked)
}

/// The bits of each number, without the zero bytes at the top.
#[inline(always)]
fn number_cells<'a, T: Copy>(values: &[T], arena: &'a Bump, bits: impl Fn(T) -> u128) -> &'a [Text<'a>] {
    let words = arena.alloc_slice_fill_copy(values.len() + 1 + PADDING / 16, [0; 16]);
    words.iter_mut().zip(values).for_each(|(word, &value)| *word = bits(value).to_le_bytes());
    let words = &*words;
    arena.alloc_slice_fill_with(values.len(), |row| {
        Text::new(words[row..].as_flattened(), 16 - u128::from_le_bytes(words[row]).leading_zeros() as usize / 8)
    })
}

fn float_bits(value: f64) -> u128 {
    // Adding zero turns -0 into 0, and the swap makes round numbers short.
    (if value.is_nan() { f64::NAN } else { value + 0.0 }).to_bits().swap_bytes().into()
}

fn decimal_bits(value: Decimal) -> u128 {
    let value = value.normalized();
    ((value.units() << 1 ^ value.units() >> 127) as u128) << 8 | u128::from(value.scale())
}

fn wide_cell<'a>(text: &str, arena: &'a Bump) -> &'a [Text<'a>] {
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    match Value::from_numeric_text(text) {
        Value::Decimal(decimal) => number_cells(&[decimal], arena, decimal_bits),
        _ => arena.alloc([Text::copied_into(arena, &[&[WIDE], text.as_bytes()].concat())]),
    }
}

/// The keys made of these columns of cells. No columns make one empty key.
pub fn join<'a>(columns: &[&'a [Text<'a>]], arena: &'a Bump) -> &'a [Text<'a>] {
    match *columns {
        [] => &[Text::EMPTY],
        [only] => only,
        // Compiled apart, so that the loop over columns is unrolled.
        [first, last] => join_rows(&[first], last, arena),
        [ref leading @ .., last] => join_rows(leading, last, arena),
    }
}

#[inline(always)]
fn join_rows<'a>(leading: &[&[Text]], last: &[Text], arena: &'a Bump) -> &'a [Text<'a>] {
    let size = |cells: &[Text]| cells.iter().map(|cell| framed_size(cell.len())).sum::<usize>();
    let size = leading.iter().map(|cells| size(cells)).sum::<usize>() + size(last);
    let ends = arena.alloc_slice_fill_copy(last.len(), 0);
    let room = arena.alloc_slice_fill_copy(size + PADDING, 0);
    let mut at = 0;
    for (row, (end, cell)) in ends.iter_mut().zip(last).enumerate() {
        for cells in leading {
            let cell = cells[row];
            at += put_length(cell.len(), &mut room[at..]);
            cell.copy_to(&mut room[at..]);
            at += cell.len();
        }
        cell.copy_to(&mut room[at..]);
        at += cell.len();
        *end = at;
    }
    let (keys, mut start) = (Text::new(room, at), 0);
    arena.alloc_slice_fill_iter(ends.iter().map(|&end| keys.slice(std::mem::replace(&mut start, end)..end)))
}

/// The size of `len` bytes behind their length.
#[inline(always)]
fn framed_size(len: usize) -> usize {
    len + if len < LONG.into() { 1 } else { 9 }
}

/// Returns how many bytes the length took.
#[inline(always)]
pub fn put_length(len: usize, to: &mut [u8]) -> usize {
    if len < LONG.into() {
        to[0] = len as u8;
        return 1;
    }
    to[0] = LONG;
    to[1..9].copy_from_slice(&len.to_le_bytes());
    9
}

/// Takes a length, and that many bytes, off the front of `from`.
#[inline(always)]
pub fn take_framed<'a>(from: &mut Text<'a>) -> Text<'a> {
    let [first, long @ ..] = *from.window::<9>();
    let (start, len) = if first == LONG { (9, usize::from_le_bytes(long)) } else { (1, first.into()) };
    let taken = from.slice(start..start + len);
    *from = from.slice(start + len..from.len());
    taken
}

/// Takes the first cell off each key. Returns the cells, and which are NULL.
pub fn take_column<'a>(keys: &mut [Text<'a>], is_last: bool, arena: &'a Bump) -> (&'a [Text<'a>], &'a [bool]) {
    let take = |key: &mut Text<'a>| if is_last { std::mem::take(key) } else { take_framed(key) };
    let cells = &*arena.alloc_slice_fill_iter(keys.iter_mut().map(take));
    (cells, arena.alloc_slice_fill_iter(cells.iter().map(|&cell| cell == NULL)))
}

/// The values behind cells of a type that is not lossy.
pub fn values<'a>(ty: Type, cells: &'a [Text<'a>], nulls: &'a [bool], arena: &'a Bump) -> Vector<'a> {
    if matches!(ty, Type::Text(_) | Type::Uuid) {
        return Vector::new(cells, Some(nulls));
    }
    let integers = cells.iter().map(|cell| cell.head() as u64).map(|bits| (bits >> 1) as i64 ^ -((bits & 1) as i64));
    Vector::new(arena.alloc_slice_fill_iter(integers), Some(nulls))
}
