//! The records whose meaning depends on whether the file ends after them.

use super::dialect::count_lines;
use super::index::Index;
use super::records::{Ending, Rules};
use crate::options::EmptyRows;
use crate::text::Text;

/// More flawed records than this at the end of a file are no footer that a hint should point to.
const LONGEST_LIKELY_FOOTER: usize = 8;

/// Counts of rows and of flawed records, which together mark a place in the index.
#[derive(Clone, Copy)]
struct Place {
    rows: usize,
    flawed: usize,
}

impl Index {
    /// Takes out the footer and the lines of bare delimiters around it. Unless the file ends here, they are left
    /// for the next window to decide.
    pub(super) fn hold_back_tail(&mut self, window: Text, rules: &Rules, ending: Ending) {
        let mut place = Place { rows: self.rows.len(), flawed: self.flawed.len() };
        let mut start = self.consumed;
        let mut hold = |most: usize, wanted: &dyn Fn(&[u8], bool) -> bool| {
            for _ in 0..most {
                match self.record_before(place) {
                    Some((bytes, before)) if wanted(&window[bytes.clone()], before.flawed < place.flawed) => {
                        (start, place) = (bytes.start, before);
                    }
                    _ => break,
                }
            }
            (start, place)
        };
        let is_bare =
            |record: &[u8], _| rules.empty_rows == EmptyRows::SkipTrailing && rules.dialect.is_bare_delimiters(record);
        hold(usize::MAX, &is_bare);
        hold(rules.footer, &|_, _| true);
        let without_footer = hold(usize::MAX, &is_bare);
        let without_last_flaws = hold(LONGEST_LIKELY_FOOTER, &|_, is_flawed| is_flawed);

        let (start, place) = if ending == Ending::More { without_last_flaws } else { without_footer };
        self.final_flaws = without_last_flaws.1.flawed;
        self.rows.truncate(place.rows);
        self.flawed.truncate(place.flawed);
        if self.quoted_line_breaks && start < self.consumed {
            let any_left = self.records().any(|record| record.spans_lines(&window));
            self.quoted_line_breaks = any_left;
        }
        self.lines = self.lines.saturating_sub(count_lines(&window.slice(start..self.consumed)));
        self.consumed = start;
    }

    fn record_before(&self, place: Place) -> Option<(std::ops::Range<usize>, Place)> {
        match self.flawed[..place.flawed].last() {
            Some(last) if last.rows_before == place.rows => {
                Some((last.bytes.clone(), Place { flawed: place.flawed - 1, ..place }))
            }
            _ => self.rows[..place.rows].last().map(|&row| (self.bytes(row), Place { rows: place.rows - 1, ..place })),
        }
    }

    /// Whether enough ordinary rows follow the first flawed record to show that it is not part of the tail.
    pub(super) fn first_flaw_stands(&self, window: Text, rules: &Rules) -> bool {
        self.flawed.first().is_some_and(|first| {
            let after = self.rows[first.rows_before..].iter().rev().take(rules.footer.saturating_add(1));
            after.filter(|&&row| !rules.dialect.is_bare_delimiters(&window[self.bytes(row)])).count() > rules.footer
        })
    }
}
