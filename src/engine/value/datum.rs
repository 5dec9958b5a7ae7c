//! Values in PostgreSQL's in-memory form, so that the backend has only to point at them.

use bumpalo::Bump;

use super::{Decimal, Scalar, Type, Values};
use crate::text::Text;

const _: () =
    assert!(cfg!(target_endian = "little") && usize::BITS == 64, "datums are laid out for 64-bit little-endian");

const VARLENA_HEADER: usize = 4;
const VARLENA_ALIGNMENT: usize = 4;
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
            let narrow = values.iter().all(|&value| narrow_units(value).is_some());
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
    let capacity = body_bytes + (values.len() + 1) * (VARLENA_HEADER + VARLENA_ALIGNMENT) + SLACK;
    let room = arena.alloc_slice_fill_copy(capacity, 0_u8);
    let skew = room.as_ptr().align_offset(VARLENA_ALIGNMENT);
    let room = &mut room[skew..];
    let (base, mut at) = (address(room), 0);
    for (datum, &value) in out.zip(values) {
        let (header, body) = room[at..].split_at_mut(VARLENA_HEADER);
        let size = VARLENA_HEADER + write(value, body);
        header.copy_from_slice(&((size as u32) << 2).to_le_bytes());
        *datum = base + at as u64;
        at += size.next_multiple_of(VARLENA_ALIGNMENT);
    }
}

/// A numeric is stored as groups of four digits, counted outwards from the point.
const GROUP: u64 = 10_000;
const NARROW_GROUPS: usize = 5;
const WIDE_GROUPS: usize = 10;

/// What the units are multiplied by so that the point falls between two groups.
fn alignment(value: Decimal) -> u64 {
    [1, 1000, 100, 10][usize::from(value.scale() % 4)]
}

#[inline(always)]
fn narrow_units(value: Decimal) -> Option<u64> {
    u64::try_from(value.units().unsigned_abs()).ok()?.checked_mul(alignment(value))
}

/// The short form of numeric.c, which holds every [`Decimal`].
#[inline(always)]
fn write_numeric(value: Decimal, body: &mut [u8]) -> usize {
    // Least significant first.
    let mut groups = [0_u16; WIDE_GROUPS];
    let mut count = 0;
    let mut rest = narrow_units(value).unwrap_or_else(|| {
        let (first_group, units) = (u128::from(GROUP / alignment(value)), value.units().unsigned_abs());
        groups[0] = ((units % first_group) as u64 * alignment(value)) as u16;
        count = 1;
        let mut rest = units / first_group;
        while rest > u128::from(u64::MAX) {
            groups[count] = (rest % u128::from(GROUP)) as u16;
            rest /= u128::from(GROUP);
            count += 1;
        }
        rest as u64
    });
    while rest != 0 {
        groups[count] = (rest % GROUP) as u16;
        rest /= GROUP;
        count += 1;
    }
    let groups = &groups[..count];
    let weight = if count == 0 { 0 } else { count as i16 - 1 - i16::from(value.scale().div_ceil(4)) };
    let header = 0x8000 | u16::from(value.units() < 0) << 13 | u16::from(value.scale()) << 7 | weight as u16 & 0x7F;
    body[..2].copy_from_slice(&header.to_le_bytes());
    let significant = &groups[groups.iter().take_while(|&&group| group == 0).count()..];
    for (bytes, group) in body[2..].as_chunks_mut().0.iter_mut().zip(significant.iter().rev()) {
        *bytes = group.to_le_bytes();
    }
    2 + 2 * significant.len()
}
