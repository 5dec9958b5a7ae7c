//! Arrays of one dimension. The elements of a whole batch are converted together, like a column's fields.

use std::ops::Range;

use bumpalo::Bump;

use crate::text::Text;
use crate::value::datum::{ALIGNMENT, VARLENA_HEADER, append_element};
use crate::value::parse::Fields;
use crate::value::{Reading, Type, Vector};

/// The bytes before the bitmap of NULLs: the header, the dimensions, the data's offset, the type and the bounds.
const FIXED_SIZE: usize = VARLENA_HEADER + 5 * 4;

pub struct Arrays<'a> {
    ty: Type,
    /// Each field's elements, unless only PostgreSQL can read it.
    places: Vec<Option<Range<usize>>>,
    /// Which elements are written as NULL.
    nulls: &'a [bool],
    /// NULL also where an element could not be converted.
    elements: Vector<'a>,
}

impl<'a> Arrays<'a> {
    pub fn read(batch: &Fields<'a, '_>, ty: Type, reading: &Reading, is_readable: impl Fn(&[u8]) -> bool) -> Self {
        let (arena, mut texts, mut nulls) = (batch.arena, Vec::new(), Vec::new());
        let mut elements_of = |field: Text<'a>| {
            // A field may have a Unicode minus sign, but an element may not.
            (is_readable(&field) && (matches!(ty, Type::Text(_)) || field.is_ascii())).then_some(())?;
            let start = texts.len();
            split(field, arena, |element| {
                texts.push(element.unwrap_or_default());
                nulls.push(element.is_none());
            })?;
            Some(start..texts.len())
        };
        let places = batch.fields.iter().map(|&field| elements_of(field)).collect();
        let (texts, nulls) = (arena.alloc_slice_copy(&texts), &*arena.alloc_slice_copy(&nulls));
        let elements = reading.convert(texts, Vector::nulls_if_any(nulls), arena, &mut Vec::new());
        Self { ty, places, nulls, elements }
    }

    /// Appends the body of one field's array, unless only PostgreSQL can judge it.
    pub fn write(&self, field: usize, oid: u32, out: &mut Vec<u8>) -> bool {
        let is_converted = |places: &Range<usize>| places.clone().all(|at| self.elements.is_null(at) == self.nulls[at]);
        let Some(places) = self.places[field].clone().filter(is_converted) else { return false };
        let (body, nulls) = (out.len(), &self.nulls[places.clone()]);
        let offset = nulls.contains(&true).then(|| (FIXED_SIZE + nulls.len().div_ceil(8)).next_multiple_of(ALIGNMENT));
        let words = [u32::from(!nulls.is_empty()), offset.unwrap_or(0) as u32, oid, nulls.len() as u32, 1];
        out.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
        if nulls.is_empty() {
            // It has no dimension, and so no bounds.
            out.truncate(out.len() - 2 * 4);
        }
        if let Some(offset) = offset {
            let present = |nulls: &[bool]| nulls.iter().rev().fold(0, |bits, &null| bits << 1 | u8::from(!null));
            out.extend(nulls.chunks(8).map(present));
            out.resize(body + offset - VARLENA_HEADER, 0);
        }
        places.filter(|&at| !self.nulls[at]).for_each(|at| append_element(self.ty, self.elements.values, at, out));
        true
    }
}

/// Gives `found` each element, or `None` for NULL. Returns `None` at anything unusual.
fn split<'a>(field: Text<'a>, arena: &'a Bump, mut found: impl FnMut(Option<Text<'a>>)) -> Option<()> {
    let [b'{', inner @ .., b'}'] = field.bytes() else { return None };
    let mut rest = field.slice(1..1 + inner.len());
    while !inner.is_empty() {
        rest = rest.trim_start_spaces();
        let len = if rest.starts_with(b"\"") {
            let (element, len) = quoted(rest, arena)?;
            found(Some(element));
            len
        } else {
            let len =
                rest.iter().take_while(|byte| !matches!(byte, b',' | b'"' | b'\\' | b'{' | b'}' | ..b' ')).count();
            let element = Some(rest.slice(0..len).trim_end_spaces()).filter(|element| !element.is_empty())?;
            found((!element.eq_ignore_ascii_case(b"null")).then_some(element));
            len
        };
        match rest.get(len) {
            Some(b',') => rest = rest.slice(len + 1..usize::MAX),
            Some(_) => return None,
            None => break,
        }
    }
    Some(())
}

/// The element in the quotes that `text` starts with, and the length of all that.
fn quoted<'a>(text: Text<'a>, arena: &'a Bump) -> Option<(Text<'a>, usize)> {
    let (mut unescaped, mut start, mut from) = (Vec::new(), 1, 1);
    loop {
        let at = from + memchr::memchr2(b'"', b'\\', text.get(from..)?)?;
        if text[at] == b'"' && start == 1 {
            return Some((text.slice(1..at), at + 1));
        }
        unescaped.extend_from_slice(&text[start..at]);
        if text[at] == b'"' {
            return Some((Text::copied_into(arena, &unescaped), at + 1));
        }
        (start, from) = (at + 1, at + 2);
    }
}
