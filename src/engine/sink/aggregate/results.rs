//! Finished groups as result rows, less those that a top-N rules out.

use std::ops::Range;

use bumpalo::Bump;

use super::accumulator::Outcome;
use super::groups::Groups;
use super::key;
use super::spec::Layout;
use crate::error::Error;
use crate::expr::Expr;
use crate::sink::top::Contenders;
use crate::sink::{Leaders, RowBatch};
use crate::value::{Selection, Type, Vector};

/// Some groups of a main table. Every call's result is worked out, since it may be an error; keys only on demand.
struct Results<'a> {
    groups: &'a Groups,
    first: usize,
    key_types: &'a [Type],
    /// By result column; `None` for a key that can be read back.
    outcomes: Vec<Option<Outcome<'a>>>,
    arena: &'a Bump,
}

impl<'a> Results<'a> {
    /// The keys of these rows, as far as they can be read back.
    fn keys(&self, rows: Selection) -> impl Iterator<Item = Option<Vector<'a>>> + use<'a> {
        let (types, arena) = (self.key_types, self.arena);
        let keys = self.groups.keys(rows.iter().map(|&row| self.first + row as usize), arena);
        types.iter().enumerate().map(move |(column, &ty)| {
            let (cells, nulls) = key::take_column(keys, column + 1 == types.len(), arena);
            (!key::is_lossy(ty)).then(|| key::values(ty, cells, nulls, arena))
        })
    }

    fn of_call(&self, column: usize, rows: Selection) -> Option<Vector<'a>> {
        let all = self.outcomes[column].as_ref()?.vector;
        Some(if rows.len() == all.len() { all } else { all.gather(rows, self.arena) })
    }
}

impl<'a> Contenders<'a> for Results<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn values(&mut self, key: &Expr, rows: Selection<'a>) -> Vector<'a> {
        let &Expr::Column(column) = key else { unreachable!("groups are ranked by result columns") };
        self.of_call(column, rows).or_else(|| self.keys(rows).nth(column)?).expect("a column is a call's or a key")
    }

    fn decided(&self, rows: Selection<'a>) -> Selection<'a> {
        rows
    }
}

pub fn rows_of(
    groups: &Groups,
    range: Range<usize>,
    layout: &Layout,
    leaders: Option<&Leaders>,
    arena: &Bump,
) -> Result<RowBatch, Error> {
    let mut outcomes: Vec<_> = layout.types.iter().map(|_| None).collect();
    for (number, (call, first)) in layout.calls.iter().zip(&layout.columns).enumerate() {
        for (part, ty) in call.output().into_iter().enumerate() {
            outcomes[first + part] = Some(groups.results(number, range.clone(), part, ty, arena)?);
        }
    }
    let has_wide = outcomes.iter().flatten().any(|outcome| !outcome.wide.is_empty());
    let mut results = Results { groups, first: range.start, key_types: &layout.keys, outcomes, arena };
    let all = &*arena.alloc_slice_fill_iter(0..range.len() as u32);
    let rows = leaders.filter(|_| !has_wide).map_or(all, |leaders| leaders.candidates(all, &mut results));

    let (mut batch, mut keys) = (RowBatch::default(), results.keys(rows));
    batch.reset(rows.len(), layout.types.len());
    for (column, &ty) in layout.types.iter().enumerate() {
        let vector = keys.next().flatten().or_else(|| results.of_call(column, rows));
        batch.set_column(column, ty, &vector.expect("a column is a call's or a key"));
        let wide = results.outcomes[column].iter().flat_map(|outcome| &outcome.wide);
        wide.for_each(|(row, text)| batch.set_raw(*row, column, text.as_bytes()));
    }
    Ok(batch)
}
