//! The few primitives that differ between instruction sets, and the choice of one at run time.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
use neon as native;
#[cfg(target_arch = "x86_64")]
use x86 as native;

pub const BLOCK: usize = 64;

/// A value of this type exists only if the CPU has its instructions, which makes its methods safe to call.
pub trait Simd: Copy {
    type Block: Copy;

    fn load(self, bytes: &[u8; BLOCK]) -> Self::Block;

    /// One bit for each byte that equals `byte`.
    fn equal(self, block: Self::Block, byte: u8) -> u64;

    /// A block whose least byte, taken as signed, is the least of both blocks'.
    fn least(self, so_far: Self::Block, block: Self::Block) -> Self::Block;

    /// Whether any byte of what `least` gave is NUL or outside ASCII.
    fn has_nul_or_high(self, least: Self::Block) -> bool;

    /// Writes `base` plus the position of each set bit, and says how many. The rest of `out` is scribbled on.
    /// `usual` is how many bits a mask has on average, by which branches are kept predictable.
    #[inline(always)]
    fn positions(self, mask: u64, base: u32, usual: usize, out: &mut [u32; BLOCK]) -> usize {
        const FEW: usize = 6;
        if usual < FEW / 2 && mask.count_ones() as usize <= FEW {
            let mut rest = mask;
            for slot in &mut out[..FEW] {
                (*slot, rest) = (base + rest.trailing_zeros(), rest & rest.wrapping_sub(1));
            }
            return mask.count_ones() as usize;
        }
        let mut count = 0;
        for (nth, byte) in (0..).zip(mask.to_le_bytes()) {
            let (bits, set) = (&BITS_OF_BYTE.positions[usize::from(byte)], BITS_OF_BYTE.counts[usize::from(byte)]);
            // SAFETY: each earlier byte added at most 8 to `count`, so 8 more entries fit in the 64.
            let slots = unsafe { &mut *out.as_mut_ptr().add(count).cast::<[u32; 8]>() };
            *slots = bits.map(|bit| base + 8 * nth + bit);
            count += usize::from(set);
        }
        count
    }
}

#[repr(align(64))]
struct BitsOfByte {
    positions: [[u32; 8]; 256],
    counts: [u8; 256],
}

static BITS_OF_BYTE: BitsOfByte = {
    let mut table = BitsOfByte { positions: [[0; 8]; 256], counts: [0; 256] };
    let mut entry = 0;
    while entry < 256 * 8 {
        let (byte, bit) = (entry / 8, entry % 8);
        if byte >> bit & 1 == 1 {
            table.positions[byte][table.counts[byte] as usize] = bit as u32;
            table.counts[byte] += 1;
        }
        entry += 1;
    }
    table
};

/// Code that is compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub trait Kernel {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(native::Available);

impl InstructionSet {
    /// The best first.
    pub fn available() -> impl Iterator<Item = Self> {
        native::available().map(Self)
    }

    pub fn best() -> Self {
        Self::named_or_best("")
    }

    pub fn named_or_best(name: &str) -> Self {
        let named = Self::available().find(|set| set.name() == name);
        named.or_else(|| Self::available().next()).expect("every target has a baseline")
    }

    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        self.0.run(kernel)
    }
}
