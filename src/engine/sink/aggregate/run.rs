//! Groups on their way to be merged: split by hash, and kept in memory or in a temporary file.

use std::sync::Arc;

use super::backlog::Backlog;
use super::groups::Groups;
use super::memory::return_freed;
use super::word::Word;
use crate::text::PADDING;

const SPILLED_BETWEEN_RETURNS: u64 = 8 << 20;

/// One temporary file. Reads and writes come in any order, only on the backend's thread, and may unwind.
pub trait Spill {
    /// Appends the bytes and returns their position.
    fn write(&mut self, bytes: &[u8]) -> u64;
    fn read(&mut self, position: u64, into: &mut [u8]);
}

/// The bits in the high half of a key's hash that choose its partition.
#[derive(Clone, Copy)]
pub struct Split {
    skipped: u32,
    bits: u32,
}

impl Split {
    pub const SHARDS: Self = Self { skipped: 0, bits: 6 };
    pub const WITHIN_SHARD: Self = Self::SHARDS.further().unwrap();
    const FURTHER_BITS: u32 = 4;

    pub fn of_about(partitions: usize) -> Self {
        Self { skipped: 0, bits: partitions.next_power_of_two().ilog2().min(Self::SHARDS.bits) }
    }

    pub const fn partitions(self) -> usize {
        1 << self.bits
    }

    /// How to split one of the partitions, unless the hash is used up.
    pub const fn further(self) -> Option<Self> {
        let skipped = self.skipped + self.bits;
        if skipped + Self::FURTHER_BITS <= 32 { Some(Self { skipped, bits: Self::FURTHER_BITS }) } else { None }
    }

    #[inline(always)]
    pub fn of(self, hash: u64) -> usize {
        (hash >> 32 >> self.skipped) as usize & (self.partitions() - 1)
    }

    /// The groups of each partition that has any.
    pub fn lists(self, groups: &Groups) -> impl Iterator<Item = (usize, Vec<u32>)> + use<> {
        let mean = groups.len() / self.partitions();
        let mut lists: Vec<_> = (0..self.partitions()).map(|_| Vec::with_capacity(mean + 4 * mean.isqrt())).collect();
        (0..groups.len()).for_each(|group| lists[self.of(groups.hash(group))].push(group as u32));
        lists.into_iter().enumerate().filter(|(_, list)| !list.is_empty())
    }
}

/// Blocks of groups, followed by [`PADDING`] bytes.
pub type Blocks = Vec<u8>;

/// Groups of one table, serialised by partition.
pub struct Run {
    parts: Vec<(usize, Blocks)>,
}

impl Run {
    pub fn drain(mut groups: Groups, split: Split) -> Self {
        groups.drop_index();
        let mut bytes = Vec::new();
        let parts = split.lists(&groups).map(|(partition, list)| {
            bytes.clear();
            list.chunks(groups.block_len()).for_each(|block| groups.write_block(block, &mut bytes));
            (partition, [&bytes[..], &[0; PADDING]].concat())
        });
        Self { parts: parts.collect() }
    }

    pub fn memory(&self) -> usize {
        self.parts.iter().map(|(_, blocks)| Store::cost(blocks)).sum()
    }
}

/// Some of a partition's groups.
pub enum Piece {
    Written(Blocks),
    /// Still in the table of the thread that found them.
    Listed(Arc<Groups>, Vec<u32>),
    /// The rows that still wait for a shard.
    Waiting(Arc<Backlog>, usize),
}

impl Piece {
    pub fn size(&self) -> usize {
        match self {
            Self::Written(blocks) => blocks.len(),
            Self::Listed(groups, list) => groups.memory_per_group() * list.len(),
            Self::Waiting(backlog, shard) => size_of::<Word>() * backlog.places(*shard).len(),
        }
    }
}

#[derive(Default)]
pub struct Partition {
    pub pieces: Vec<Piece>,
    /// The position and length of the last piece spilled, or 0. Each piece's padding ends with this word for the
    /// one before it, so the memory taken does not grow with the file.
    last_spilled: u128,
}

impl Partition {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.last_spilled == 0
    }
}

/// Keeps runs in memory up to a limit, and spills the rest.
pub struct Store {
    pub limit: usize,
    held: usize,
    pub spilled_bytes: u64,
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.spilled_bytes > 0 {
            return_freed();
        }
    }
}

impl Store {
    pub fn new(limit: usize) -> Self {
        Self { limit, held: 0, spilled_bytes: 0 }
    }

    fn cost(blocks: &Blocks) -> usize {
        blocks.len() + 2 * size_of::<Piece>()
    }

    fn link(blocks: &mut Blocks) -> &mut [u8; 16] {
        blocks.last_chunk_mut().expect("blocks are padded")
    }

    pub fn put(&mut self, run: Run, partitions: &mut [Partition], spill: &mut dyn Spill) {
        for (partition, mut blocks) in run.parts {
            let partition = &mut partitions[partition];
            if self.held + Self::cost(&blocks) <= self.limit {
                self.held += Self::cost(&blocks);
                partition.pieces.push(Piece::Written(blocks));
            } else {
                *Self::link(&mut blocks) = partition.last_spilled.to_le_bytes();
                partition.last_spilled = u128::from(spill.write(&blocks)) << 64 | blocks.len() as u128;
                let before = self.spilled_bytes;
                self.spilled_bytes += blocks.len() as u64;
                if before / SPILLED_BETWEEN_RETURNS != self.spilled_bytes / SPILLED_BETWEEN_RETURNS {
                    return_freed();
                }
            }
        }
    }

    pub fn take(&mut self, partition: &mut Partition, spill: &mut dyn Spill) -> Option<Piece> {
        if let Some(piece) = partition.pieces.pop() {
            if let Piece::Written(blocks) = &piece {
                self.held -= Self::cost(blocks);
            }
            return Some(piece);
        }
        (partition.last_spilled != 0).then(|| {
            let mut blocks = vec![0; partition.last_spilled as usize];
            spill.read((partition.last_spilled >> 64) as u64, &mut blocks);
            partition.last_spilled = u128::from_le_bytes(*Self::link(&mut blocks));
            Piece::Written(blocks)
        })
    }
}
