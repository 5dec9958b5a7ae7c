//! Decimal fractions as correctly rounded floats. Each function also says whether its result is that.

/// `magnitude / 10^scale`, for a scale under 16. If both are exact, the division rounds only once.
#[inline(always)]
pub fn scaled(magnitude: u64, scale: u8, negative: bool) -> (f64, bool) {
    static DIVISORS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let value = magnitude as i64 as f64 / DIVISORS[usize::from(scale % 16)];
    (f64::from_bits(value.to_bits() | u64::from(negative) << 63), magnitude <= 1 << 53)
}

/// To an `f32`. Rounding twice differs from rounding once only if the first lands halfway between two.
#[inline(always)]
pub fn narrowed((wide, exact): (f64, bool)) -> (f64, bool) {
    const HALFWAY: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1);
    (f64::from(wide as f32), exact & (wide.to_bits() % (2 * HALFWAY) != HALFWAY))
}
