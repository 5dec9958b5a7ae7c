//! What sampled runs of rows tell of one column. It keeps no text.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::value::{Batch, Builder, Type, Values, Vector};

#[derive(Default)]
pub struct Spread {
    rows: usize,
    /// The values that are not NULL, and their text.
    values: usize,
    bytes: usize,
    /// Those that only PostgreSQL can convert, unless it must convert all.
    undecided: usize,
    /// A hash for each run of equal neighbours. Files are often sorted or grouped, and a value that repeats at once
    /// says nothing of how often it comes elsewhere.
    runs: Vec<u64>,
    /// Pairs of neighbouring values, those that differ, and those that descend.
    pairs: usize,
    changes: usize,
    descents: usize,
    /// The least and greatest value, of integers and dates.
    bounds: Option<(i64, i64)>,
    /// How many different hashes there are, and how many of them occur once.
    census: OnceCell<(usize, usize)>,
}

impl Spread {
    pub(super) fn add(&mut self, batch: &mut Batch, column: usize) {
        let all = batch.all_rows();
        let (texts, nulls) = batch.texts(column, all);
        let present = || (0..all.len()).filter(|&at| nulls.is_none_or(|nulls| !nulls[at]));
        self.rows += all.len();
        let mut last: Option<&[u8]> = None;
        for text in present().map(|at| texts[at].bytes()) {
            (self.values, self.bytes) = (self.values + 1, self.bytes + text.len());
            let hash = FixedState::default().hash_one(text);
            let is_new_run = last.is_none() || self.runs.last() != Some(&hash);
            self.runs.extend(is_new_run.then_some(hash));
            if let Some(last) = last.replace(text) {
                self.pairs += 1;
                self.changes += usize::from(is_new_run);
                self.descents += usize::from(text < last);
            }
        }

        // An enum's labels are all undecided until the backend has met them.
        let reader = batch.reader(column);
        let Some(ty) = reader.datum_type.filter(|_| !matches!(reader.builder, Some(Builder::Enum(_)))) else { return };
        let converted = batch.convert(column, all);
        self.undecided += converted.undecided.len();
        if let vector @ Vector { values: Values::Int(values), .. } = converted.vector
            && (ty.is_integer() || ty == Type::Date)
        {
            for value in (0..values.len()).filter(|&at| !vector.is_null(at)).map(|at| values[at]) {
                self.bounds = Some(self.bounds.map_or((value, value), |(low, high)| (low.min(value), high.max(value))));
            }
        }
    }

    pub fn null_fraction(&self) -> f64 {
        (self.rows - self.values) as f64 / self.rows.max(1) as f64
    }

    pub fn undecided_fraction(&self) -> f64 {
        self.undecided as f64 / self.rows.max(1) as f64
    }

    /// Of the text of a value that is not NULL.
    pub fn mean_length(&self) -> f64 {
        self.bytes as f64 / self.values.max(1) as f64
    }

    /// Whether neighbours are so alike that the sampled runs may have missed a whole range of values.
    pub fn is_clustered(&self) -> bool {
        self.descents * 20 < self.pairs && self.census().0 > 2
    }

    fn census(&self) -> (usize, usize) {
        *self.census.get_or_init(|| {
            let mut hashes = self.runs.clone();
            hashes.sort_unstable();
            hashes.chunk_by(u64::eq).fold((0, 0), |(all, once), equal| (all + 1, once + usize::from(equal.len() == 1)))
        })
    }

    /// The number of different values in a table of this many rows, by Haas and Stokes's estimator.
    pub fn distinct(&self, table_rows: f64) -> f64 {
        let (seen, (different, once)) = (self.runs.len() as f64, self.census());
        if different == 0 || table_rows < self.rows as f64 + 1.0 {
            return different.max(1) as f64;
        }
        let change_rate = (self.changes as f64).max(0.5) / self.pairs.max(1) as f64;
        let runs = (table_rows * (1.0 - self.null_fraction()) * change_rate).max(seen);
        let estimate = seen * different as f64 / (seen - once as f64 + once as f64 * seen / runs);
        let span = self.bounds.map_or(f64::INFINITY, |(low, high)| high.abs_diff(low) as f64 + 1.0);
        estimate.min(span).round()
    }
}
