//! Exact decimals as scaled integers.

use std::cmp::Ordering;

/// `units / 10^scale`, packed into one word pair. `==` tells 1.0 from 1.00; [`Decimal::compare`] does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decimal(i128);

/// Powers of ten, as far as an `i128` holds them.
pub static POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

impl Decimal {
    pub const MAX_SCALE: u8 = 38;

    /// `None` if the units take more than 120 bits, which is about 35 digits, or the scale is too large.
    #[inline(always)]
    pub fn new(units: i128, scale: u8) -> Option<Self> {
        ((units << 8 >> 8 == units) & (scale <= Self::MAX_SCALE)).then_some(Self(units << 8 | i128::from(scale)))
    }

    #[inline(always)]
    pub fn units(self) -> i128 {
        self.0 >> 8
    }

    #[inline(always)]
    pub fn scale(self) -> u8 {
        self.0 as u8
    }

    /// The units at a scale no smaller than its own.
    #[inline(always)]
    pub fn units_at(self, scale: u8) -> Option<i128> {
        self.units().checked_mul(POWERS_OF_TEN[usize::from(scale - self.scale())])
    }

    #[inline(always)]
    pub fn compare(self, other: Self) -> Ordering {
        if self.scale() == other.scale() {
            return self.0.cmp(&other.0);
        }
        let scale = self.scale().max(other.scale());
        match (self.units_at(scale), other.units_at(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // The one that overflows is the further from zero.
            (None, _) => self.0.cmp(&0),
            (_, None) => 0.cmp(&other.0),
        }
    }
}

impl From<i64> for Decimal {
    #[inline(always)]
    fn from(integer: i64) -> Self {
        Self(i128::from(integer) << 8)
    }
}
