//! Makes the selected rows of a batch ready for the backend.

use super::{RowBatch, Unsettled};
use crate::value::{Batch, Selection};

/// Fills `out` with `rows`, one column for each of `carried`. The first `returned` of those are wanted of every row,
/// the rest only of undecided ones.
pub fn write_rows<'a>(
    batch: &mut Batch<'_, 'a>,
    rows: Selection<'a>,
    carried: &[usize],
    returned: usize,
    out: &mut RowBatch,
) {
    let undecided =
        if batch.any_undecided() { batch.positions(rows.iter().map(|&row| batch.is_undecided(row))) } else { &[] };
    let carried = if undecided.is_empty() { &carried[..returned] } else { carried };
    out.reset(rows.len(), carried.len());
    let all = &batch.all_rows()[..rows.len()];
    let unsettled = batch.arena.alloc_slice_fill_copy(rows.len(), false);
    undecided.iter().for_each(|&at| unsettled[at as usize] = true);

    for (place, &column) in carried.iter().enumerate() {
        let left_raw = match batch.reader(column).datum_type {
            _ if place >= returned => undecided,
            None => all,
            Some(ty) => {
                let converted = batch.convert(column, rows);
                out.set_column(place, ty, &converted.vector);
                converted.undecided
            }
        };
        if left_raw.is_empty() {
            continue;
        }
        let raw_rows = batch.arena.alloc_slice_fill_iter(left_raw.iter().map(|&at| rows[at as usize]));
        let (texts, nulls) = batch.texts(column, raw_rows);
        for (nth, (&at, text)) in left_raw.iter().zip(texts).enumerate() {
            // A domain must see its NULLs too.
            unsettled[at as usize] = true;
            if nulls.is_none_or(|nulls| !nulls[nth]) {
                out.set_raw(at as usize, place, text);
            }
        }
    }

    if unsettled.contains(&true) {
        let listed = (0..).zip(rows).filter(|&(at, _)| unsettled[at as usize]);
        out.unsettled.extend(listed.map(|(at, &row)| Unsettled {
            row: at,
            line: batch.line_of(row),
            undecided: batch.is_undecided(row),
        }));
    }
}
