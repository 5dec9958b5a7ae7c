//! Counts a window's rows without finding their fields, if it can prove that all its records are ordinary rows.

use super::collect::Widths;
use super::dialect::is_line_end;
use super::index::Index;
use super::masks::{Carry, Forms, Search};
use super::records::Rules;
use super::utf8::find_invalid;
use crate::options::EmptyRows;
use crate::text::Text;

/// Little enough that the check of its encoding finds it in the first-level cache.
const STRIP: usize = 32 << 10;

impl Index {
    /// Returns false, and leaves the index as it was, unless the window is whole rows and nothing else.
    pub(super) fn skim(&mut self, window: Text, rules: &Rules) -> bool {
        let ends_in_row = window.split_last().is_some_and(|(&last, before)| {
            let last_line = before.strip_suffix(b"\r").unwrap_or(before).rsplit(|&byte| is_line_end(byte)).next();
            is_line_end(last) && !last_line.is_some_and(|line| rules.dialect.is_bare_delimiters(line))
        });
        if !ends_in_row
            || rules.footer > 0
            || rules.empty_rows == EmptyRows::Skip
            || window.len() > rules.max_record_size
        {
            return false;
        }
        let (mut carry, mut forms, mut widths) = (Carry::RECORD_START, Forms::default(), Widths::new(rules.fields));
        let (mut rows, mut quoted_line_ends) = (0, 0);
        // A character that straddles two strips is checked with both.
        let is_boundary = |&at: &usize| window.get(at).is_none_or(|&byte| byte as i8 >= -0x40);
        for start in (0..window.len()).step_by(STRIP) {
            let strip = start..window.len().min(start + STRIP);
            let characters = || {
                (start.saturating_sub(3)..=start).rfind(is_boundary).unwrap_or(start)
                    ..(strip.end..strip.end + 4).find(is_boundary).unwrap_or(strip.end)
            };
            let search = Search {
                text: window,
                strip: strip.clone(),
                dialect: &rules.dialect,
                carry: &mut carry,
                forms: &mut forms,
                collector: widths,
            };
            let found;
            (found, widths) = rules.instructions.run(search);
            let is_invalid = found.unusual && find_invalid(window.slice(characters()), rules.instructions).is_some();
            if is_invalid || !widths.all_fit() || found.comments || found.stray_text.is_some() {
                return false;
            }
            rows += found.record_ends;
            quoted_line_ends += found.quoted_line_ends;
        }
        if carry.in_quotes() {
            return false;
        }
        (self.skimmed_rows, self.lines) = (rows, (rows + quoted_line_ends) as u64);
        (self.consumed, self.quoted_line_breaks) = (window.len(), quoted_line_ends > 0);
        true
    }
}
