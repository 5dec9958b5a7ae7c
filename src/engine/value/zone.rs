//! A time zone as plain data, taken from PostgreSQL's own database so that the two always agree.

use std::ops::Range;

use super::calendar::{DAY, SECOND};

const MAX_BUCKETS: u64 = 8192;

/// Times are microseconds since 2000-01-01.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Zone {
    covered: Range<i64>,
    /// In order. The last has no end.
    periods: Vec<Period>,
    /// For equal steps of time from the first transition on, the first period that may hold such a time.
    buckets: Vec<u32>,
    bucket_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Period {
    end: i64,
    offset: i64,
}

impl Zone {
    /// Offsets are seconds east of UTC. Each transition is an instant and the offset from then on, in order.
    pub fn new(covered: Range<i64>, first_offset: i32, transitions: Vec<(i64, i32)>) -> Self {
        let ends = transitions.iter().map(|&(at, _)| at).chain([i64::MAX]);
        let offsets = [first_offset].into_iter().chain(transitions.iter().map(|&(_, offset)| offset));
        let periods: Vec<_> =
            ends.zip(offsets).map(|(end, offset)| Period { end, offset: i64::from(offset) * SECOND }).collect();

        let first = periods[0].end;
        let span = transitions.last().map_or(0, |&(last, _)| last.abs_diff(first));
        let bucket_bits = (span / MAX_BUCKETS + 1).next_power_of_two().ilog2();
        let buckets = (0..=span >> bucket_bits)
            .map(|bucket| first.saturating_add_unsigned(bucket << bucket_bits))
            .map(|start| transitions.partition_point(|&(at, _)| at < start) as u32)
            .collect();
        // The last instant stands for infinity.
        Self { covered: covered.start.max(i64::MIN + 1)..covered.end, periods, buckets, bucket_bits }
    }

    #[inline(always)]
    pub fn to_local(&self, utc: i64) -> Option<i64> {
        if !self.covered.contains(&utc) {
            return None;
        }
        utc.checked_add(self.periods[self.period_at(utc)].offset)
    }

    /// As in PostgreSQL, a skipped time takes the offset before the change, and a repeated one that after it.
    #[inline(always)]
    pub fn to_utc(&self, local: i64) -> Option<i64> {
        let earliest = local.checked_sub(DAY)?;
        if earliest < self.covered.start || local.checked_add(DAY)? >= self.covered.end {
            return None;
        }
        let at = self.period_at(earliest);
        let before = self.periods[at];
        let after = self.periods.get(at + 1).unwrap_or(&before);
        let changed = local.checked_sub(after.offset)? >= before.end;
        local.checked_sub(if changed { after.offset } else { before.offset })
    }

    /// Whether the zone could be one like `UTC+3`, in which PostgreSQL 18 takes `UTC` to mean the zone itself.
    pub(super) fn may_redefine_utc(&self) -> bool {
        matches!(self.periods[..], [only] if only.offset != 0)
    }

    /// `utc` must be covered.
    #[inline(always)]
    fn period_at(&self, utc: i64) -> usize {
        let first = self.periods[0].end;
        let bucket = (utc.max(first).wrapping_sub(first) as u64 >> self.bucket_bits) as usize;
        let mut at = self.buckets[bucket.min(self.buckets.len() - 1)] as usize;
        // A bucket seldom holds two transitions, so this step leaves the loop nothing to mispredict.
        at += usize::from(utc >= self.periods[at].end);
        while utc >= self.periods[at].end {
            at += 1;
        }
        at
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::calendar::{HOUR, MINUTE};
    use crate::value::tests::seeded;

    #[test]
    fn settles_gaps_and_overlaps_as_postgresql_does() {
        let (spring, autumn) = (70 * DAY, 300 * DAY);
        let new_york =
            Zone::new(0..365 * DAY, -18_000, vec![(spring + 7 * HOUR, -14_400), (autumn + 6 * HOUR, -18_000)]);
        let shown = |local| new_york.to_local(new_york.to_utc(local)?);
        assert_eq!(shown(spring + 150 * MINUTE), Some(spring + 210 * MINUTE));
        assert_eq!(shown(spring + 3 * HOUR), Some(spring + 3 * HOUR));
        assert_eq!(new_york.to_utc(autumn + 59 * MINUTE), Some(autumn + 299 * MINUTE));
        assert_eq!(new_york.to_utc(autumn + 90 * MINUTE), Some(autumn + 390 * MINUTE));
        assert_eq!((new_york.to_local(-1), new_york.to_utc(HOUR), new_york.to_utc(365 * DAY)), (None, None, None));
    }

    #[test]
    fn a_fixed_zone_covers_all_finite_times() {
        let zone = Zone::new(i64::MIN..i64::MAX, 3600, Vec::new());
        assert_eq!((zone.to_local(-5), zone.to_utc(5)), (Some(HOUR - 5), Some(5 - HOUR)));
        for infinity in [i64::MIN, i64::MAX] {
            assert_eq!((zone.to_local(infinity), zone.to_utc(infinity)), (None, None));
        }
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn finds_the_offset_that_a_linear_search_does(
            transitions in prop::collection::btree_map(prop_oneof![-50..50i64, -DAY..DAY], -50_000..50_000, 1..30),
        ) {
            let zone = Zone::new(i64::MIN..i64::MAX, 7, transitions.clone().into_iter().collect());
            for utc in transitions.keys().flat_map(|&at| [at - DAY, at - 1, at, at + 1, at + DAY]) {
                let offset = transitions.range(..=utc).next_back().map_or(7, |(_, &offset)| offset);
                prop_assert_eq!(zone.to_local(utc), Some(utc + i64::from(offset) * SECOND));
            }
        }
    }
}
