//! A table's columns, and how each is read from one file.

use std::sync::Arc;

use bumpalo::Bump;

use super::fields::FieldRules;
use super::parse::Fields;
use super::{Builder, Reading, Surroundings, Type, Vector, Zone};
use crate::options::{ColumnOptions, Meta, Spelling};
use crate::scan::{InstructionSet, Layout};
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

    /// Whether any field of a sound record could be refused as its value.
    pub fn can_be_bad(&self, ascii_only: bool) -> bool {
        ascii_only || self.fast_type() != Some(Type::Text(None))
    }

    pub fn reading(&self, semicolon_file: bool, ascii_only: bool) -> Option<Reading> {
        // The table's spelling is that of its files, not of what the engine itself writes.
        let is_from_file = matches!(self.options.meta, None | Some(Meta::Partition));
        let spelling = if is_from_file { &self.options.spelling } else { &Spelling::default() };
        let surroundings = Surroundings { semicolon_file, ascii_only, zone: self.zone.clone() };
        self.base_type.map(|ty| Reading::new(ty, spelling, surroundings))
    }

    /// Of the options that spell values, only the order of dates reaches inside an array.
    fn reading_of_elements(&self) -> Option<Reading> {
        let element = self.builder.as_ref()?.element()?;
        let spelling = Spelling { date_order: self.options.spelling.date_order, ..Spelling::default() };
        Some(Reading::new(element, &spelling, Surroundings { zone: self.zone.clone(), ..Surroundings::default() }))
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
    pub builder: Option<Builder>,
    /// For the elements of an array.
    elements: Option<Reading>,
    pub(super) instructions: InstructionSet,
    ascii_only: bool,
    pub(super) field_rules: FieldRules,
}

impl ColumnReader {
    pub fn new(column: &Column, origin: Origin, layout: &Layout, ascii_only: bool) -> Self {
        let (instructions, semicolon_file) = (layout.rules.instructions, layout.rules.dialect.delimiter == b';');
        Self {
            field_rules: FieldRules::new(column, &origin, layout),
            origin,
            fast_type: column.fast_type(),
            datum_type: column.datum_type(),
            reading: column
                .reading(semicolon_file, ascii_only)
                .map(|reading| reading.with_instruction_set(instructions)),
            builder: column.builder.clone(),
            elements: column.reading_of_elements().map(|reading| reading.with_instruction_set(instructions)),
            instructions,
            ascii_only,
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
            let batch = Fields { fields, nulls, instruction_set: self.instructions, arena, undecided };
            return builder.convert(batch, self.elements.as_ref(), self.ascii_only);
        }
        self.reading.as_ref().expect("a converted column has a type").convert(fields, nulls, arena, undecided)
    }

    /// Whether the text of a value can be searched while its quotes are still escaped.
    pub fn is_plain_text(&self) -> bool {
        self.fast_type == Some(Type::Text(None)) && !self.field_rules.has_quoted_markers()
    }
}
