//! Numbers of up to 8 or 16 bytes, read in one word with no branch on their length.
//!
//! The text is turned into digit values and shifted to the top of the word, which drops what follows it and
//! supplies leading zeros. A minus sign becomes one more zero, and the digits before a point move up over it.

use crate::text::Text;

/// `magnitude / 10^scale` with a sign. The other fields are arbitrary unless it is `valid`.
#[derive(Clone, Copy)]
pub struct Scanned {
    pub magnitude: u64,
    /// Under 16.
    pub scale: u8,
    pub negative: bool,
    pub valid: bool,
}

impl Scanned {
    #[inline(always)]
    pub fn signed(self) -> i64 {
        let sign = -i64::from(self.negative);
        (self.magnitude as i64 ^ sign) - sign
    }
}

pub trait Word {
    /// Digits after an optional minus sign.
    fn integer(text: Text) -> Scanned;
    /// The same, with at most one `point`.
    fn decimal(text: Text, point: u8) -> Scanned;
}

/// The number that eight digit values spell, the first being in the lowest byte.
#[inline(always)]
pub fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

#[inline(always)]
fn sixteen_digits(digits: u128) -> u64 {
    eight_digits(digits as u64) * 100_000_000 + eight_digits((digits >> 64) as u64)
}

macro_rules! word {
    ($word:ty, $value:ident) => {
        const _: () = {
            const BYTES: usize = size_of::<$word>();
            const ONES: $word = <$word>::MAX / 0xff;

            /// The aligned digit values, the top bit of each byte that is no digit, and whether there is a sign.
            #[inline(always)]
            fn aligned(text: Text) -> ($word, $word, bool) {
                let word = <$word>::from_le_bytes(*text.window());
                let negative = word as u8 == b'-';
                let zeros = ONES * <$word>::from(b'0') - <$word>::from(u8::from(negative) * (b'0' - b'-'));
                let digits = (word ^ zeros).wrapping_shl((text.len() as u32).wrapping_mul(8).wrapping_neg());
                (digits, (digits | digits.wrapping_add(ONES * 0x76)) & (ONES * 0x80), negative)
            }

            impl Word for $word {
                #[inline(always)]
                fn integer(text: Text) -> Scanned {
                    let (digits, others, negative) = aligned(text);
                    let valid = (others == 0) & (text.len() <= BYTES) & (text.len() > usize::from(negative));
                    Scanned { magnitude: $value(digits), scale: 0, negative, valid }
                }

                #[inline(always)]
                fn decimal(text: Text, point: u8) -> Scanned {
                    let (digits, others, negative) = aligned(text);
                    let at_point = others >> 7;
                    let has_point = others != 0;
                    let before_point = at_point.wrapping_sub(has_point.into());
                    let unpointed = digits ^ at_point.wrapping_mul((point ^ b'0').into());
                    let faults = (at_point & before_point) | (unpointed & at_point.wrapping_mul(0xff));
                    let has_digit = text.len() > usize::from(negative) + usize::from(has_point);
                    Scanned {
                        // Adding 255 times the whole part moves it up a byte.
                        magnitude: $value(unpointed.wrapping_add((unpointed & before_point).wrapping_mul(0xff))),
                        scale: ((<$word>::BITS - 1 - (others | 1 << (<$word>::BITS - 1)).trailing_zeros()) / 8) as u8,
                        negative,
                        valid: (faults == 0) & (text.len() <= BYTES) & has_digit,
                    }
                }
            }
        };
    };
}

word!(u64, eight_digits);
word!(u128, sixteen_digits);
