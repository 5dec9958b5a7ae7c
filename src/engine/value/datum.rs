//! Values in PostgreSQL's in-memory form, so that the backend has only to point at them.

use bumpalo::Bump;

use super::{Decimal, Scalar, Type, Values};
use crate::text::Text;

const _: () =
    assert!(cfg!(target_endian = "little") && usize::BITS == 64, "datums are laid out for 64-bit little-endian");

pub const VARLENA_HEADER: usize = 4;
/// The most that any type asks for.
pub const ALIGNMENT: usize = 8;
/// Room that [`Text::copy_to`] may scribble on.
const SLACK: usize = 16;

/// Writes the datum of each value to `out`. Those passed by reference point into `arena`.
pub fn write_datums<'o>(ty: Type, values: Values, arena: &Bump, out: impl Iterator<Item = &'o mut u64>) {
    match (values, ty) {
        (Values::Int(values), _) => out.zip(values).for_each(|(datum, &value)| *datum = value as u64),
        (Values::Float(values), Type::Float4) => {
            out.zip(values).for_each(|(datum, &value)| *datum = (value as f32).to_bits() as i32 as u64);
        }
        (Values::Float(values), _) => out.zip(values).for_each(|(datum, value)| *datum = value.to_bits()),
        (Values::Decimal(values), _) => {
            let narrow = values.iter().all(|&value| narrow_digits(value).is_some());
            let most_groups = if narrow { NARROW_GROUPS } else { WIDE_GROUPS };
            write_varlenas(values, values.len() * 2 * (1 + most_groups), arena, out, write_numeric);
        }
        (Values::Bytes(values), Type::Uuid) => {
            let uuids = arena.alloc_slice_fill_iter(values.iter().map(|uuid| *uuid.window::<16>()));
            out.zip(&*uuids).for_each(|(datum, uuid)| *datum = address(uuid));
        }
        (Values::Bytes(values), _) => {
            write_varlenas(values, values.iter().map(|text| text.len()).sum(), arena, out, |text: Text, body| {
                text.copy_to(body);
                text.len()
            });
        }
    }
}

/// Appends one value as an array holds it, with the padding that aligns the next.
pub fn append_element(ty: Type, values: Values, at: usize, out: &mut Vec<u8>) {
    let start = out.len();
    match (values, ty) {
        (Values::Int(values), Type::Bool) => return out.push(values[at] as u8),
        (Values::Int(values), Type::Int2) => return out.extend((values[at] as i16).to_le_bytes()),
        (Values::Int(values), Type::Int4 | Type::Date) => out.extend((values[at] as i32).to_le_bytes()),
        (Values::Int(values), _) => out.extend(values[at].to_le_bytes()),
        (Values::Float(values), Type::Float4) => out.extend((values[at] as f32).to_le_bytes()),
        (Values::Float(values), _) => out.extend(values[at].to_le_bytes()),
        (Values::Decimal(values), _) => append_numeric(values[at], out),
        (Values::Bytes(values), Type::Uuid) => out.extend_from_slice(&values[at]),
        (Values::Bytes(values), _) => append_varlena(&values[at], out),
    }
    out.resize(start + (out.len() - start).next_multiple_of(VARLENA_HEADER), 0);
}

pub fn append_numeric(value: Decimal, out: &mut Vec<u8>) {
    let mut body = [0; 2 * (1 + WIDE_GROUPS)];
    let len = write_numeric(value, &mut body);
    append_varlena(&body[..len], out);
}

fn append_varlena(body: &[u8], out: &mut Vec<u8>) {
    out.extend(varlena_header(VARLENA_HEADER + body.len()));
    out.extend_from_slice(body);
}

#[inline(always)]
fn varlena_header(size: usize) -> [u8; VARLENA_HEADER] {
    ((size as u32) << 2).to_le_bytes()
}

fn address(bytes: &[u8]) -> u64 {
    bytes.as_ptr().expose_provenance() as u64
}

/// `write` fills in one value's body and returns its length; `body_bytes` bounds the sum of those.
#[inline(always)]
fn write_varlenas<'a, 'o, T: Scalar<'a>>(
    values: &[T],
    body_bytes: usize,
    arena: &Bump,
    out: impl Iterator<Item = &'o mut u64>,
    write: impl Fn(T, &mut [u8]) -> usize,
) {
    let capacity = body_bytes + (values.len() + 1) * (VARLENA_HEADER + ALIGNMENT) + SLACK;
    let room = arena.alloc_slice_fill_copy(capacity, 0_u8);
    let skew = room.as_ptr().align_offset(ALIGNMENT);
    let room = &mut room[skew..];
    let (base, mut at) = (address(room), 0);
    for (datum, &value) in out.zip(values) {
        let (header, body) = room[at..].split_at_mut(VARLENA_HEADER);
        let size = VARLENA_HEADER + write(value, body);
        header.copy_from_slice(&varlena_header(size));
        *datum = base + at as u64;
        at += size.next_multiple_of(ALIGNMENT);
    }
}

/// A numeric is stored as groups of four digits, counted outwards from the point.
const GROUP: u64 = 10_000;
const NARROW_GROUPS: usize = 4;
const WIDE_GROUPS: usize = 10;

/// What the units are multiplied by so that the point falls between two groups.
fn alignment(value: Decimal) -> u64 {
    [1, 1000, 100, 10][usize::from(value.scale() % 4)]
}

/// The aligned digits, if they make no more than [`NARROW_GROUPS`].
#[inline(always)]
fn narrow_digits(value: Decimal) -> Option<u64> {
    let digits = u64::try_from(value.units().unsigned_abs()).ok()?.checked_mul(alignment(value))?;
    (digits < GROUP.pow(NARROW_GROUPS as u32)).then_some(digits)
}

/// The short form of numeric.c, which holds every [`Decimal`]: a header, then the groups from the first that is not
/// zero to the last.
#[inline(always)]
fn write_numeric(value: Decimal, body: &mut [u8]) -> usize {
    let (header, groups) = body.split_at_mut(2);
    let (all, significant) = match narrow_digits(value) {
        Some(digits) => write_narrow_groups(digits, groups),
        None => write_wide_groups(value, groups),
    };
    let weight = if all == 0 { 0 } else { all as i16 - 1 - i16::from(value.scale().div_ceil(4)) };
    let bits = 0x8000 | u16::from(value.units() < 0) << 13 | u16::from(value.scale()) << 7 | weight as u16 & 0x7F;
    header.copy_from_slice(&bits.to_le_bytes());
    2 + 2 * significant
}

/// Returns how many groups there are with the last ones that are zero, and without. It has no branch to mispredict.
#[inline(always)]
fn write_narrow_groups(digits: u64, out: &mut [u8]) -> (usize, usize) {
    let (high, low) = (digits / GROUP.pow(2), digits % GROUP.pow(2));
    let groups = (high / GROUP) | (high % GROUP) << 16 | (low / GROUP) << 32 | (low % GROUP) << 48;
    let (leading, trailing) = (groups.trailing_zeros() / 16, groups.leading_zeros() / 16);
    out[..8].copy_from_slice(&groups.wrapping_shr(16 * leading).to_le_bytes());
    let all = NARROW_GROUPS - leading as usize;
    (all, all.saturating_sub(trailing as usize))
}

#[inline(never)]
fn write_wide_groups(value: Decimal, out: &mut [u8]) -> (usize, usize) {
    let (units, last_group) = (value.units().unsigned_abs(), u128::from(GROUP / alignment(value)));
    let (mut groups, mut first, mut rest) = ([0; WIDE_GROUPS], WIDE_GROUPS - 1, units / last_group);
    groups[first] = ((units % last_group) as u64 * alignment(value)) as u16;
    while rest != 0 {
        first -= 1;
        (groups[first], rest) = ((rest % u128::from(GROUP)) as u16, rest / u128::from(GROUP));
    }
    let significant = &groups[first..groups.iter().rposition(|&group| group != 0).map_or(first, |last| last + 1)];
    out.as_chunks_mut().0.iter_mut().zip(significant).for_each(|(bytes, group)| *bytes = group.to_le_bytes());
    (WIDE_GROUPS - first, significant.len())
}
