//! Types that the engine cannot compute with, but whose datums its threads can make.
//!
//! As with the parsers, each takes a strict subset of PostgreSQL's input and leaves the rest undecided.

mod array;
mod jsonb;
mod labels;

use std::sync::Arc;

use bumpalo::Bump;

use self::labels::Labels;
use super::parse::Fields;
use super::{Reading, Scalar, Type, Vector};
use crate::text::Text;

/// A value may take sixty times its text while it is built, in each thread. Longer ones are left to the backend.
const LONGEST: usize = 128 << 10;

#[derive(Clone, Debug)]
pub enum Builder {
    Enum(Arc<Labels>),
    Json,
    Jsonb,
    /// With the OID of the element's type.
    Array(Type, u32),
}

impl Builder {
    /// `None` for elements whose padding has no bound.
    pub fn of_array(element: Type, oid: u32) -> Option<Self> {
        (!matches!(element, Type::Char(_))).then_some(Self::Array(element, oid))
    }

    /// A type whose datums are passed as these are.
    pub fn carrier(&self) -> Type {
        if matches!(self, Self::Enum(_)) { Type::Int8 } else { Type::Text(None) }
    }

    pub fn element(&self) -> Option<Type> {
        if let Self::Array(element, _) = *self { Some(element) } else { None }
    }

    pub(super) fn convert<'a>(
        &self,
        batch: Fields<'a, '_>,
        elements: Option<&Reading>,
        ascii_only: bool,
    ) -> Vector<'a> {
        let is_readable = move |field: &[u8]| field.len() <= LONGEST && (!ascii_only || field.is_ascii());
        let (fields, mut writer, mut out) = (batch.fields, jsonb::Writer::new(ascii_only), Vec::new());
        let mut write_jsonb = |field: Text, out: &mut Vec<u8>| is_readable(&field) && writer.write(&field, out);
        match *self {
            Self::Enum(ref labels) => labels.with_known(|known| each(batch, |at| known(&fields[at]))),
            // What is valid as jsonb is so as json.
            Self::Json => each(batch, |at| {
                out.clear();
                write_jsonb(fields[at], &mut out).then_some(fields[at])
            }),
            Self::Jsonb => bodies(batch, |at, out| write_jsonb(fields[at], out)),
            Self::Array(element, oid) => {
                let arrays =
                    array::Arrays::read(&batch, element, elements.expect("an array has elements"), is_readable);
                bodies(batch, |at, out| arrays.write(at, oid, out))
            }
        }
    }
}

/// The value that `make` gives for the position of each field but NULL. With `None`, the field is undecided.
fn each<'a, T: Scalar<'a>>(batch: Fields<'a, '_>, make: impl FnMut(usize) -> Option<T>) -> Vector<'a> {
    let (values, nulls) = batch.accept_each(make);
    Vector::new(values, nulls)
}

/// The same for values of variable length, whose bytes after the header `write` appends.
fn bodies<'a>(batch: Fields<'a, '_>, mut write: impl FnMut(usize, &mut Vec<u8>) -> bool) -> Vector<'a> {
    let arena: &Bump = batch.arena;
    let mut all = Vec::with_capacity(batch.fields.iter().map(|field| 2 * field.len().min(LONGEST) + 32).sum());
    let (places, nulls) = batch.accept_each(|at| {
        let start = all.len();
        write(at, &mut all).then_some((start, all.len()))
    });
    let all = Text::copied_into(arena, &all);
    Vector::new(arena.alloc_slice_fill_iter(places.iter().map(|&(start, end)| all.slice(start..end))), nulls)
}
