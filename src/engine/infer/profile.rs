//! What is known of one column: the candidates that have read all its values so far.

use std::collections::BTreeSet;

use bumpalo::Bump;

use super::appearance::{self, Clocks};
use super::candidates::{Candidate, Candidates, Family, Set};
use super::cell::is_true_or_false;
use crate::error::printable;
use crate::text::Text;
use crate::value::Type;

/// Texts that mean NULL among values of another type. None has a digit.
const MARKERS: [&str; 29] = [
    "NA", "N/A", "n/a", "na", "N.A.", "n.a.", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "Null", "(null)",
    "None", "none", "nil", "\\N", "-", "--", "---", "–", "—", "?", ".", "..", ":", "NaT",
];

pub fn marker_number(text: &[u8]) -> Option<usize> {
    MARKERS.iter().position(|marker| marker.as_bytes() == text)
}

#[derive(Clone)]
pub struct Profile {
    pub alive: Set,
    /// A bit for each of the [`MARKERS`] seen.
    markers: u32,
    /// Those seen with spaces around them, which the reader matches as they stand.
    padded_markers: BTreeSet<String>,
    pub has_values: bool,
    pub clocks: Clocks,
}

impl Profile {
    pub fn new(candidates: &Candidates) -> Self {
        Self {
            alive: candidates.all(),
            markers: 0,
            padded_markers: BTreeSet::new(),
            has_values: false,
            clocks: Clocks::default(),
        }
    }

    pub fn is_text(&self) -> bool {
        self.alive == 0
    }

    pub fn markers(&self) -> Vec<&str> {
        let bare = (0..MARKERS.len()).filter(|nth| self.markers >> nth & 1 == 1).map(|nth| MARKERS[nth]);
        bare.chain(self.padded_markers.iter().map(String::as_str)).collect()
    }

    pub fn merge(&mut self, other: &Self) {
        self.alive &= other.alive;
        self.markers |= other.markers;
        self.padded_markers.extend(other.padded_markers.iter().cloned());
        self.has_values |= other.has_values;
        self.clocks.merge(other.clocks);
    }

    pub fn add<'a>(&mut self, candidates: &Candidates, texts: &'a [Text<'a>], nulls: Option<&[bool]>, arena: &'a Bump) {
        let values = self.without_missing(texts, nulls, arena);
        if values.is_empty() {
            return;
        }
        self.has_values = true;
        let (mut untested, mut vetted) = (self.alive, None);
        while untested != 0 {
            let nth = untested.trailing_zeros() as usize;
            let candidate = &candidates.list[nth];
            // Most candidates fail on the first value.
            let refuted = if !reads(candidate, &values[..1], arena) || !reads(candidate, values, arena) {
                1 << nth
            } else if vetted == Some(candidate.family) || self.vet(candidates, candidate.family, values) {
                vetted = Some(candidate.family);
                untested &= !candidate.implies;
                0
            } else {
                candidates.of_family(candidate.family)
            };
            self.alive &= !refuted;
            untested &= !refuted;
        }
    }

    /// The texts that are not NULL, blank or a marker.
    fn without_missing<'a>(
        &mut self,
        texts: &'a [Text<'a>],
        nulls: Option<&[bool]>,
        arena: &'a Bump,
    ) -> &'a [Text<'a>] {
        let has_early_digit = |text: &Text| {
            let [first, second] = *text.window::<2>();
            first.is_ascii_digit() & !text.is_empty() | second.is_ascii_digit() & (text.len() > 1)
        };
        if nulls.is_none() && texts.iter().fold(true, |all, text| all & has_early_digit(text)) {
            return texts;
        }
        let (values, mut count) = (arena.alloc_slice_fill_copy(texts.len(), Text::EMPTY), 0);
        for (at, &text) in texts.iter().enumerate() {
            let mut is_value = !nulls.is_some_and(|nulls| nulls[at]);
            if is_value & !has_early_digit(&text) {
                is_value = !text.trim_spaces().is_empty() && !self.note_marker(text);
            }
            values[count] = text;
            count += usize::from(is_value);
        }
        &values[..count]
    }

    /// Whether the text is a marker.
    fn note_marker(&mut self, text: Text) -> bool {
        const WIDEST_PADDED: usize = 40;
        match marker_number(&text.trim_spaces()).filter(|_| text.len() <= WIDEST_PADDED) {
            Some(nth) if MARKERS[nth].len() == text.len() => self.markers |= 1 << nth,
            Some(_) => drop(self.padded_markers.insert(printable(&text))),
            None => return false,
        }
        true
    }

    /// Whether values that parse are also meant as this family, and lose nothing by it.
    fn vet(&mut self, candidates: &Candidates, family: Family, values: &[Text]) -> bool {
        match family {
            Family::Number => appearance::are_quantities(values),
            Family::Moment => values
                .iter()
                .all(|value| appearance::is_date(value, candidates.has_given_order) && self.clocks.add(value)),
            Family::Formatted => true,
            Family::Time => values.iter().all(|value| appearance::is_time_of_day(value)),
            Family::Boolean => values.iter().all(|value| is_true_or_false(&value.trim_spaces())),
            Family::Uuid => values.iter().all(|value| value.len() == 36),
        }
    }
}

fn reads<'a>(candidate: &Candidate, values: &'a [Text<'a>], arena: &'a Bump) -> bool {
    let mut undecided = Vec::new();
    candidate.reading.convert(values, None, arena, &mut undecided);
    let is_wide_numeric = |&at: &u32| {
        let respelled = candidate.reading.respell(&values[at as usize]);
        respelled.is_ok_and(|text| text.is_some_and(|text| appearance::is_wide_decimal(&text)))
    };
    undecided.is_empty() || candidate.ty == Type::Numeric(None) && undecided.iter().all(is_wide_numeric)
}
