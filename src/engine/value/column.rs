//! A table's columns, and how one file's fields become their text or NULL.

use std::sync::Arc;

use bumpalo::Bump;

use super::parse::Batch;
use super::{Builder, Reading, Surroundings, Type, Vector, Zone};
use crate::options::{ColumnOptions, Meta, Spelling};
use crate::scan::{Dialect, Forms, InstructionSet, Layout};
use crate::text::{Text, TextBuf};

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// Its type, or the type under its domain, if the engine knows how that is spelled.
    pub base_type: Option<Type>,
    pub is_domain: bool,
    /// For some types that have no `base_type`.
    pub builder: Option<Builder>,
    pub options: ColumnOptions,
    /// The zone of timestamptz values that carry none.
    pub zone: Option<Arc<Zone>>,
}

impl Column {
    /// `None` if the engine cannot compute with its values.
    pub fn fast_type(&self) -> Option<Type> {
        self.base_type.filter(|_| !self.is_domain)
    }

    /// The type that its datums are made as. `None` if every value must go through PostgreSQL's input function.
    pub fn datum_type(&self) -> Option<Type> {
        self.fast_type().or(self.builder.as_ref().map(Builder::carrier))
    }

    pub fn reading(&self, semicolon_file: bool, ascii_only: bool) -> Option<Reading> {
        // The table's spelling is that of its files, not of what the engine itself writes.
        let is_from_file = matches!(self.options.meta, None | Some(Meta::Partition));
        let spelling = if is_from_file { &self.options.spelling } else { &Spelling::default() };
        let surroundings = Surroundings { semicolon_file, ascii_only, zone: self.zone.clone() };
        self.base_type.map(|ty| Reading::new(ty, spelling, surroundings))
    }
}

/// Where a column's text comes from in one file.
#[derive(Debug)]
pub enum Origin {
    Field(usize),
    /// The same for every row: something about the file, or NULL for a column that it lacks.
    Constant(Option<TextBuf>),
    Line,
    Record,
}

/// One column of one file.
#[derive(Debug)]
pub struct ColumnReader {
    pub origin: Origin,
    pub fast_type: Option<Type>,
    pub datum_type: Option<Type>,
    pub reading: Option<Reading>,
    builder: Option<Builder>,
    instructions: InstructionSet,
    ascii_only: bool,
    trims_start: bool,
    trims_end: bool,
    /// Whether an empty field is NULL, unquoted and quoted.
    empty_is_null: [bool; 2],
    /// The other texts that are NULL, unquoted and quoted.
    markers: Vec<(TextBuf, [bool; 2])>,
    /// For each first byte, a bit for each length modulo 8 that a marker has.
    marker_shapes: Option<Box<[u8; 256]>>,
}

impl ColumnReader {
    pub fn new(column: &Column, origin: Origin, layout: &Layout, ascii_only: bool) -> Self {
        let options = &column.options;
        let is_text = column.base_type.is_none_or(|ty| matches!(ty, Type::Text(_) | Type::Char(_)));
        let null = (&options.null, [!options.force_not_null, options.force_null]);
        // Quotes can tell the text "NA" from NULL, but there is no such number or date.
        let more = options.null_values.iter().map(|marker| (marker, [null.1[0], options.force_null || !is_text]));
        let (mut empty_is_null, mut markers, mut marker_shapes) = ([false; 2], Vec::new(), None);
        for (marker, applies) in std::iter::once(null).chain(more) {
            match marker.as_bytes() {
                [] => empty_is_null = [0, 1].map(|quoted| empty_is_null[quoted] | applies[quoted]),
                bytes => {
                    let shapes: &mut Box<[u8; 256]> = marker_shapes.get_or_insert_with(|| Box::new([0; 256]));
                    shapes[usize::from(bytes[0])] |= 1 << (bytes.len() % 8);
                    markers.push((TextBuf::new(bytes), applies));
                }
            }
        }
        Self {
            fast_type: column.fast_type(),
            datum_type: column.datum_type(),
            builder: column.builder.clone(),
            instructions: layout.rules.instructions,
            ascii_only,
            reading: column
                .reading(layout.rules.dialect.delimiter == b';', ascii_only)
                .map(|reading| reading.with_instruction_set(layout.rules.instructions)),
            trims_start: options.trim || layout.spaced && !matches!(origin, Origin::Field(0)),
            trims_end: options.trim,
            origin,
            empty_is_null,
            markers,
            marker_shapes,
        }
    }

    /// As [`Reading::convert`]. The column must have a `datum_type`.
    pub fn convert<'a>(
        &self,
        fields: &'a [Text<'a>],
        nulls: Option<&'a [bool]>,
        arena: &'a Bump,
        undecided: &mut Vec<u32>,
    ) -> Vector<'a> {
        if let Some(builder) = &self.builder {
            let batch = Batch { fields, nulls, instruction_set: self.instructions, arena, undecided };
            return builder.convert(batch, self.ascii_only);
        }
        self.reading.as_ref().expect("a converted column has a type").convert(fields, nulls, arena, undecided)
    }

    /// Whether the text of a value can be searched while its quotes are still escaped.
    pub fn is_plain_text(&self) -> bool {
        self.fast_type == Some(Type::Text(None)) && self.markers.iter().all(|(_, [_, quoted])| !quoted)
    }

    /// Turns fields as they stand in the file into their values, and says which are NULL. `forms` tells what the
    /// fields may hold, so that most columns get a loop with little in it.
    #[inline(always)]
    pub fn unwrap<'a>(
        &self,
        fields: impl ExactSizeIterator<Item = Text<'a>>,
        forms: Forms,
        dialect: &Dialect,
        arena: &'a Bump,
    ) -> (&'a [Text<'a>], Option<&'a mut [bool]>) {
        let (quote, mut any_empty, mut any_quoted) = (dialect.quote.unwrap_or(0), false, false);
        let mut note_length = |field: Text<'a>| {
            any_empty |= field.is_empty();
            field
        };
        let fields = match forms.quotes {
            false => arena.alloc_slice_fill_iter(fields.map(note_length)),
            true => arena.alloc_slice_fill_iter(fields.map(|field| {
                any_quoted |= field.window::<1>()[0] == quote;
                note_length(field)
            })),
        };
        let is_padded = forms.padded_quotes || self.trims_start;
        if is_padded {
            self.trim(fields, forms, dialect);
        }
        let may_be_quoted = forms.quotes && (is_padded || any_quoted);
        let nulls = match (may_be_quoted, forms.escaped_quotes || self.marker_shapes.is_some()) {
            _ if !(may_be_quoted || is_padded || any_empty || self.marker_shapes.is_some()) => None,
            (false, false) => self.find_nulls::<false, false>(fields, forms, dialect, arena),
            (false, true) => self.find_nulls::<false, true>(fields, forms, dialect, arena),
            (true, false) => self.find_nulls::<true, false>(fields, forms, dialect, arena),
            (true, true) => self.find_nulls::<true, true>(fields, forms, dialect, arena),
        };
        (fields, nulls)
    }

    fn trim(&self, fields: &mut [Text], forms: Forms, dialect: &Dialect) {
        for field in fields {
            *field = match self.trims_end || forms.padded_quotes && dialect.between_quotes(*field).is_some() {
                true => field.trim_spaces(),
                false if self.trims_start => field.trim_start_spaces(),
                false => *field,
            };
        }
    }

    /// Also takes the quotes off. `RARER` is for escapes and markers.
    #[inline(never)]
    fn find_nulls<'a, const QUOTED: bool, const RARER: bool>(
        &self,
        fields: &mut [Text<'a>],
        forms: Forms,
        dialect: &Dialect,
        arena: &'a Bump,
    ) -> Option<&'a mut [bool]> {
        let (quote, empty_is_null) = (dialect.quote.unwrap_or(0), self.empty_is_null);
        let nulls = arena.alloc_slice_fill_copy(fields.len(), false);
        for (field, null) in fields.iter_mut().zip(&mut *nulls) {
            let quoted = QUOTED && (field.window::<1>()[0] == quote) & (field.len() >= 2);
            if QUOTED {
                *field = field.slice(usize::from(quoted)..field.len() - usize::from(quoted));
            }
            if RARER && forms.escaped_quotes && quoted {
                *field = dialect.unescape(*field, arena);
            }
            *null = (field.is_empty() & empty_is_null[usize::from(quoted)]) | (RARER && self.is_marker(*field, quoted));
        }
        nulls.contains(&true).then_some(nulls)
    }

    #[inline(always)]
    fn is_marker(&self, value: Text, quoted: bool) -> bool {
        self.marker_shapes.as_ref().is_some_and(|shapes| {
            shapes[usize::from(value.window::<1>()[0])] >> (value.len() % 8) & 1 == 1
                && self.markers.iter().any(|(marker, applies)| applies[usize::from(quoted)] && marker.text() == value)
        })
    }
}
