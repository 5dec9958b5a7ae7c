//! Decimal fractions as correctly rounded floats. Each function also says whether its result is that.

/// `magnitude / 10^scale`. If both are exact, the division rounds only once.
#[inline(always)]
pub fn scaled(magnitude: u64, scale: u8, negative: bool) -> (f64, bool) {
    const MAX_EXACT_SCALE: u8 = 22;
    // A product of factors vectorises, where a table would not.
    let factor = |bit: u8, power: f64| if scale & bit == 0 { 1.0 } else { power };
    let divisor = factor(1, 1e1) * factor(2, 1e2) * factor(4, 1e4) * factor(8, 1e8) * factor(16, 1e16);
    let value = magnitude as i64 as f64 / divisor;
    (with_sign(value, negative), (magnitude <= 1 << 53) & (scale <= MAX_EXACT_SCALE))
}

/// For each scale, taken as an `i8`, `10^-scale` as the sum of two floats, which is right to about 98 bits.
static FACTORS: [[f64; 2]; 256] = {
    const fn normalized(high: f64, low: f64) -> [f64; 2] {
        [high + low, low - (high + low - high)]
    }
    let mut factors = [[1.0_f64, 0.0]; 256];
    let mut step = 1;
    while step < 128 {
        let ([small, small_rest], [large, large_rest]) = (factors[step - 1], factors[(257 - step) % 256]);
        factors[step] = normalized(small / 10.0, ((small / 10.0).mul_add(-10.0, small) + small_rest) / 10.0);
        factors[256 - step] = normalized(large * 10.0, large.mul_add(10.0, -large * 10.0) + large_rest * 10.0);
        step += 1;
    }
    factors
};

/// For a scale above -128.
#[inline(always)]
pub fn factor(scale: i8) -> [f64; 2] {
    FACTORS[usize::from(scale as u8)]
}

/// A magnitude that fits an `i64`, times a [`factor`]. The product is worked out to twice a
/// float's precision, which tells how it rounds unless it is all but halfway between two floats.
#[inline(always)]
pub fn multiplied(magnitude: u64, [factor, factor_rest]: [f64; 2], negative: bool) -> (f64, bool) {
    const DOUBT: f64 = 1.0 / (1_u128 << 90) as f64;
    let (upper, lower) = ((magnitude & !0x7ff) as i64 as f64, (magnitude & 0x7ff) as i64 as f64);
    let high = upper + lower;
    let (low, product) = (lower - (high - upper), high * factor);
    let rest = high.mul_add(factor, -product) + high.mul_add(factor_rest, low * factor);
    let (least, most) = (product + product.mul_add(-DOUBT, rest), product + product.mul_add(DOUBT, rest));
    (with_sign(most, negative), least == most)
}

#[inline(always)]
fn with_sign(magnitude: f64, negative: bool) -> f64 {
    f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63)
}

/// To a normal `f32`, or zero. Rounding twice differs from rounding once only if the first lands halfway between two.
#[inline(always)]
pub fn narrowed((wide, exact): (f64, bool)) -> (f64, bool) {
    const HALFWAY: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1);
    let is_in_range = (wide == 0.0) | (wide.abs() >= f32::MIN_POSITIVE.into()) & (wide.abs() <= f32::MAX.into());
    (f64::from(wide as f32), exact & is_in_range & (wide.to_bits() % (2 * HALFWAY) != HALFWAY))
}
