//! Decimal fractions as correctly rounded floats. Each function also says whether its result is that.

/// `magnitude / 10^scale`. If both are exact, the division rounds only once.
#[inline(always)]
pub fn scaled(magnitude: u64, scale: u8, negative: bool) -> (f64, bool) {
    const MAX_EXACT_SCALE: u8 = 22;
    // A product of factors vectorises, where a table would not.
    let factor = |bit: u8, power: f64| if scale & bit == 0 { 1.0 } else { power };
    let divisor = factor(1, 1e1) * factor(2, 1e2) * factor(4, 1e4) * factor(8, 1e8) * factor(16, 1e16);
    let value = magnitude as i64 as f64 / divisor;
    (f64::from_bits(value.to_bits() | u64::from(negative) << 63), (magnitude <= 1 << 53) & (scale <= MAX_EXACT_SCALE))
}

/// To an `f32`. Rounding twice differs from rounding once only if the first lands halfway between two.
#[inline(always)]
pub fn narrowed((wide, exact): (f64, bool)) -> (f64, bool) {
    const HALFWAY: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1);
    (f64::from(wide as f32), exact & (wide.to_bits() % (2 * HALFWAY) != HALFWAY))
}
