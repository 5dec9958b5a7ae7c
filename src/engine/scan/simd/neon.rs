//! NEON, which every 64-bit Arm CPU has.

use std::arch::aarch64::*;

use super::{BLOCK, Kernel, Simd};

#[derive(Clone, Copy, Debug)]
pub struct Available;

pub fn available() -> impl Iterator<Item = Available> {
    std::iter::once(Available)
}

impl Available {
    pub fn name(self) -> &'static str {
        "neon"
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        kernel.run(self)
    }
}

impl Simd for Available {
    type Block = [uint8x16_t; 4];

    #[inline(always)]
    fn load(self, bytes: &[u8; BLOCK]) -> Self::Block {
        // SAFETY: both are 64 bytes of plain data.
        unsafe { std::mem::transmute(*bytes) }
    }

    #[inline(always)]
    fn equal(self, block: Self::Block, byte: u8) -> u64 {
        // SAFETY: NEON is part of the target.
        unsafe {
            // Each match keeps its own bit, and pairwise sums gather eight bytes into one.
            let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
            let [a, b, c, d] = block.map(|part| vandq_u8(vceqq_u8(part, vdupq_n_u8(byte)), weights));
            let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)))
        }
    }

    #[inline(always)]
    fn least(self, [so_far, ..]: Self::Block, block: Self::Block) -> Self::Block {
        // SAFETY: NEON is part of the target.
        let lower = |a, b| unsafe { vreinterpretq_u8_s8(vminq_s8(vreinterpretq_s8_u8(a), vreinterpretq_s8_u8(b))) };
        [block.into_iter().fold(so_far, lower); 4]
    }

    #[inline(always)]
    fn has_nul_or_high(self, [least, ..]: Self::Block) -> bool {
        // SAFETY: NEON is part of the target.
        unsafe { vminvq_s8(vreinterpretq_s8_u8(least)) <= 0 }
    }
}
