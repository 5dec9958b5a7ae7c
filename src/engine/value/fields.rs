//! Turns fields as they stand in a file into their text, or NULL.

use bumpalo::Bump;

use super::{Column, Origin, Type, Vector};
use crate::scan::{Dialect, Forms, Kernel, Layout, Simd, Span};
use crate::text::{Text, TextBuf};

/// What one column of one file makes of spaces, quotes and markers.
#[derive(Debug)]
pub struct FieldRules {
    trims_start: bool,
    trims_end: bool,
    /// Whether an empty field is NULL, unquoted and quoted.
    empty_is_null: [bool; 2],
    /// The other texts that are NULL, unquoted and quoted.
    markers: Vec<(TextBuf, [bool; 2])>,
    /// For each first byte, a bit for each length modulo 8 that a marker has.
    marker_shapes: Option<Box<[u8; 256]>>,
    longest_marker: u32,
}

impl FieldRules {
    pub fn new(column: &Column, origin: &Origin, layout: &Layout) -> Self {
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
        let trims_start = options.trim || layout.spaced && !matches!(origin, Origin::Field(0));
        let longest_marker = markers.iter().map(|(marker, _)| marker.text().len() as u32).max().unwrap_or(0);
        Self { trims_start, trims_end: options.trim, empty_is_null, markers, marker_shapes, longest_marker }
    }

    pub fn has_quoted_markers(&self) -> bool {
        self.markers.iter().any(|(_, [_, quoted])| *quoted)
    }

    #[inline(always)]
    fn is_marker(&self, shapes: &[u8; 256], value: Text, quoted: bool) -> bool {
        shapes[usize::from(value.window::<1>()[0])] >> (value.len() % 8) & 1 == 1
            && self.markers.iter().any(|(marker, applies)| applies[usize::from(quoted)] && marker.text() == value)
    }
}

/// Gives the text of each span, and which are NULL. Each step is a loop of its own: most are left out for most
/// columns, and the compiler vectorises those that need not look at the text.
pub struct Unwrapping<'a, 'r> {
    pub text: Text<'a>,
    pub spans: &'a mut [Span],
    pub rules: &'r FieldRules,
    /// What the fields may hold.
    pub forms: Forms,
    pub dialect: &'r Dialect,
    pub arena: &'a Bump,
}

impl<'a> Kernel for Unwrapping<'a, '_> {
    type Output = (&'a [Text<'a>], Option<&'a mut [bool]>);

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Self::Output {
        if self.forms.padded_quotes || self.rules.trims_start && !self.trim_few() {
            self.trim();
        }
        let quoted = self.dialect.quote.filter(|_| self.forms.quotes).and_then(
            #[inline(always)]
            |quote| self.strip_quotes(quote),
        );
        let Self { text, spans, rules, forms, dialect, arena } = self;
        let fields = fill(arena, spans, |span| text.slice(span.range()));
        if let Some(quoted) = quoted.filter(|_| forms.escaped_quotes) {
            for (field, _) in fields.iter_mut().zip(quoted).filter(|&(_, &quoted)| quoted) {
                *field = dialect.unescape(*field, arena);
            }
        }
        let shortest = spans.iter().fold(u32::MAX, |shortest, span| shortest.min(span.len()));
        // Escapes make a field longer than its value.
        if shortest > rules.longest_marker && !(forms.escaped_quotes && rules.marker_shapes.is_some()) {
            return (fields, None);
        }

        let quoted = quoted.unwrap_or_else(|| arena.alloc_slice_fill_copy(spans.len(), false));
        let (nulls, [if_bare, if_quoted]) = (fill(arena, spans, |span| span.is_empty()), rules.empty_is_null);
        nulls.iter_mut().zip(quoted).for_each(|(null, &quoted)| *null &= quoted & if_quoted | !quoted & if_bare);
        if let Some(shapes) = &rules.marker_shapes {
            for ((null, &field), &quoted) in nulls.iter_mut().zip(&*fields).zip(quoted) {
                *null |= rules.is_marker(shapes, field, quoted);
            }
        }
        (fields, Vector::nulls_if_any(nulls).is_some().then_some(nulls))
    }
}

/// Unlike `alloc_slice_fill_iter`, this is sure to be compiled for the kernel's instruction set.
#[inline(always)]
fn fill<'a, T>(arena: &'a Bump, spans: &[Span], value_of: impl Fn(Span) -> T) -> &'a mut [T] {
    arena.alloc_slice_fill_with(
        spans.len(),
        #[inline(always)]
        |at| value_of(spans[at]),
    )
}

impl<'a> Unwrapping<'a, '_> {
    /// Takes up to four spaces from each end that is to be trimmed. Returns whether that was surely all.
    #[inline(always)]
    fn trim_few(&mut self) -> bool {
        let text = self.text;
        let word_at = |at: usize| *text.slice(at..usize::MAX).window();
        let words =
            fill(self.arena, self.spans, |span| [span.range().start, span.range().end.wrapping_sub(4)].map(word_at));
        let spaces = |word: u32| (word ^ 0x2020_2020).trailing_zeros() / 8;
        let (most_at_end, mut is_all) = (if self.rules.trims_end { 4 } else { 0 }, true);
        for (span, &[start, end]) in self.spans.iter_mut().zip(&*words) {
            // No word ends within the text's first bytes.
            let (has_end, first) = (span.range().end >= 4, spaces(u32::from_le_bytes(start)).min(span.len()));
            let last =
                spaces(u32::from_be_bytes(end)).min(span.len() - first).min(if has_end { most_at_end } else { 0 });
            is_all &= has_end & (first < 4) & (last < 4);
            *span = span.narrowed(first, last);
        }
        is_all
    }

    #[inline(never)]
    fn trim(&mut self) {
        let Self { text, rules, forms, dialect, .. } = *self;
        for span in &mut *self.spans {
            let field = text.slice(span.range());
            let trims_end = rules.trims_end || forms.padded_quotes && dialect.between_quotes(field).is_some();
            let rest = if trims_end || rules.trims_start { field.trim_start_spaces() } else { field };
            let kept = if trims_end { rest.trim_end_spaces() } else { rest };
            *span = span.narrowed((field.len() - rest.len()) as u32, (rest.len() - kept.len()) as u32);
        }
    }

    /// Says which fields had any, unless none did.
    #[inline(always)]
    fn strip_quotes(&mut self, quote: u8) -> Option<&'a [bool]> {
        let bytes = self.text.padded();
        let quoted = fill(self.arena, self.spans, |span| bytes.get(span.range().start) == Some(&quote));
        Vector::nulls_if_any(quoted)?;
        for (span, quoted) in self.spans.iter_mut().zip(&mut *quoted) {
            *quoted &= span.len() >= 2;
            *span = span.narrowed((*quoted).into(), (*quoted).into());
        }
        Some(quoted)
    }
}
