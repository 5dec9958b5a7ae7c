//! AVX-512, AVX2 and SSE2.

use std::arch::x86_64::*;

use super::{BLOCK, Kernel, Simd};

#[derive(Clone, Copy, Debug)]
pub enum Available {
    Avx512(Avx512),
    Avx2(Avx2),
    Sse2(Sse2),
}

macro_rules! detected {
    ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
}

pub fn available() -> impl Iterator<Item = Available> {
    let avx2 = detected!("avx2", "bmi1", "bmi2", "fma", "lzcnt", "popcnt").then_some(Avx2(()));
    let avx512 = avx2
        .filter(|_| detected!("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi2", "avx512vpopcntdq"))
        .map(|_| Avx512(()));
    [avx512.map(Available::Avx512), avx2.map(Available::Avx2), Some(Available::Sse2(Sse2))].into_iter().flatten()
}

impl Available {
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512(_) => "avx512",
            Self::Avx2(_) => "avx2",
            Self::Sse2(_) => "sse2",
        }
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt")]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,avx512vpopcntdq")]
        fn with_avx512<K: Kernel>(kernel: K, simd: Avx512) -> K::Output {
            kernel.run(simd)
        }

        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt")]
        fn with_avx2<K: Kernel>(kernel: K, simd: Avx2) -> K::Output {
            kernel.run(simd)
        }

        match self {
            // SAFETY: `available` made the value after detecting these features.
            Self::Avx512(simd) => unsafe { with_avx512(kernel, simd) },
            // SAFETY: as above.
            Self::Avx2(simd) => unsafe { with_avx2(kernel, simd) },
            Self::Sse2(simd) => kernel.run(simd),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Simd for Avx512 {
    type Block = __m512i;

    #[inline(always)]
    fn load(self, bytes: &[u8; BLOCK]) -> __m512i {
        // SAFETY: `self` proves the features, and the load is unaligned and of exactly these bytes.
        unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) }
    }

    #[inline(always)]
    fn equal(self, block: __m512i, byte: u8) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_cmpeq_epi8_mask(block, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn least(self, so_far: __m512i, block: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_min_epi8(so_far, block) }
    }

    #[inline(always)]
    fn has_nul_or_high(self, least: __m512i) -> bool {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_cmple_epi8_mask(least, _mm512_setzero_si512()) != 0 }
    }

    #[inline(always)]
    fn positions(self, mask: u64, base: u32, usual: usize, out: &mut [u32; BLOCK]) -> usize {
        let count = mask.count_ones() as usize;
        let indexes = self.load(&std::array::from_fn(|index| index as u8));
        // SAFETY: `self` proves the features, and the four stores are the four quarters of `out`.
        unsafe {
            let (packed, base) = (_mm512_maskz_compress_epi8(mask, indexes), _mm512_set1_epi32(base as i32));
            macro_rules! store_quarters {
                ($($quarter:literal),*) => {$(
                    let widened = _mm512_cvtepu8_epi32(_mm512_extracti32x4_epi32::<$quarter>(packed));
                    _mm512_storeu_si512(out.as_mut_ptr().add(16 * $quarter).cast(), _mm512_add_epi32(widened, base));
                )*};
            }
            store_quarters!(0);
            // With about 16 to a block, the count alone would make an unpredictable branch.
            if count > if usual >= 12 { 0 } else { 16 } {
                store_quarters!(1);
                if count > 32 {
                    store_quarters!(2, 3);
                }
            }
        }
        count
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Simd for Avx2 {
    type Block = [__m256i; 2];

    #[inline(always)]
    fn load(self, bytes: &[u8; BLOCK]) -> Self::Block {
        // SAFETY: both are 64 bytes of plain data.
        unsafe { std::mem::transmute(*bytes) }
    }

    #[inline(always)]
    fn equal(self, [low, high]: Self::Block, byte: u8) -> u64 {
        // SAFETY: `self` proves the features.
        let (low, high) = unsafe {
            let byte = _mm256_set1_epi8(byte as i8);
            (_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, byte)), _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, byte)))
        };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }

    #[inline(always)]
    fn least(self, [so_far, _]: Self::Block, [low, high]: Self::Block) -> Self::Block {
        // SAFETY: `self` proves the features.
        [unsafe { _mm256_min_epi8(so_far, _mm256_min_epi8(low, high)) }; 2]
    }

    #[inline(always)]
    fn has_nul_or_high(self, [least, _]: Self::Block) -> bool {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(1), least)) != 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sse2;

impl Sse2 {
    #[inline(always)]
    fn mask(block: [__m128i; 4], test: impl Fn(__m128i) -> __m128i) -> u64 {
        // SAFETY: every x86-64 CPU has SSE2.
        block.iter().rev().fold(0, |mask, &part| mask << 16 | unsafe { _mm_movemask_epi8(test(part)) } as u64)
    }
}

impl Simd for Sse2 {
    type Block = [__m128i; 4];

    #[inline(always)]
    fn load(self, bytes: &[u8; BLOCK]) -> Self::Block {
        // SAFETY: both are 64 bytes of plain data.
        unsafe { std::mem::transmute(*bytes) }
    }

    #[inline(always)]
    fn equal(self, block: Self::Block, byte: u8) -> u64 {
        // SAFETY: every x86-64 CPU has SSE2.
        Self::mask(block, |part| unsafe { _mm_cmpeq_epi8(part, _mm_set1_epi8(byte as i8)) })
    }

    #[inline(always)]
    fn least(self, [so_far, ..]: Self::Block, block: Self::Block) -> Self::Block {
        // SSE2 has no signed minimum of bytes, so a byte that is too small becomes -1.
        // SAFETY: every x86-64 CPU has SSE2.
        let note = |so_far, part| unsafe { _mm_or_si128(so_far, _mm_cmplt_epi8(part, _mm_set1_epi8(1))) };
        [block.into_iter().fold(so_far, note); 4]
    }

    #[inline(always)]
    fn has_nul_or_high(self, least: Self::Block) -> bool {
        Self::mask(least, |part| part) != 0
    }
}
