//! Unpacks gzip and zstd straight into the caller's buffer, and passes other bytes through.

use std::io;
use std::mem::MaybeUninit;

use flate2::{Decompress, FlushDecompress, Status};
use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, WriteBuf};

use super::failure;
use super::input::Input;
use super::sniff::{self, Compression};
use crate::error::{Error, LIMIT_EXCEEDED};

const READ_SIZE: usize = 128 << 10;
const GZIP_WINDOW_LOG: u8 = 15;
/// 128 MB, which is what `zstd --long` uses and the most that `zstd -d` accepts unasked.
const ZSTD_WINDOW_LOG: u32 = 27;
/// Bounds the work of one call on an archive of countless empty parts.
const STEPS_PER_FILL: usize = 256;

pub struct Unpacker {
    input: Input,
    input_ended: bool,
    packed: Vec<u8>,
    consumed: usize,
    format: Format,
}

enum Format {
    Unknown,
    Uncompressed,
    Compressed(Codec),
}

impl Unpacker {
    pub fn new(input: Input) -> Self {
        Self { input, input_ended: false, packed: Vec::new(), consumed: 0, format: Format::Unknown }
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    pub fn bytes_used(&self) -> u64 {
        self.input.bytes_read() - (self.packed.len() - self.consumed) as u64
    }

    /// Appends up to `wanted` bytes, perhaps none, and returns true at the end.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool, Error> {
        buffer.try_reserve(wanted).map_err(|error| failure::cannot_read(&self.input.origin(), &error.into()))?;
        if matches!(self.format, Format::Unknown) {
            self.sniff()?;
        }
        let Format::Compressed(codec) = &mut self.format else { return self.pass_through(buffer, wanted) };
        let (start, end) = (buffer.len(), buffer.len() + wanted);
        for _ in 0..STEPS_PER_FILL {
            let before = buffer.len();
            let consumed = match codec.step(&self.packed[self.consumed..], buffer, end - before) {
                Ok(consumed) => consumed,
                Err(reason) => {
                    return Err(self.input.cause_of_damage().unwrap_or_else(|| codec.damage(&self.input, &reason)));
                }
            };
            self.consumed += consumed;
            if buffer.len() == end {
                break;
            }
            if self.consumed < self.packed.len() || buffer.len() > before {
                continue;
            }
            if self.input_ended {
                return if codec.is_between_parts() { Ok(true) } else { Err(codec.cut_off(&self.input)) };
            }
            if self.input.waits() && buffer.len() > start {
                break;
            }
            self.packed.clear();
            self.consumed = 0;
            self.input_ended = self.input.read(&mut self.packed, READ_SIZE)?;
        }
        Ok(false)
    }

    fn sniff(&mut self) -> Result<(), Error> {
        while !self.input_ended && !sniff::is_enough(&self.packed) {
            self.input_ended = self.input.read(&mut self.packed, READ_SIZE)?;
        }
        self.format = match sniff::compression(&self.packed) {
            None => Format::Uncompressed,
            Some(compression) => Format::Compressed(
                Codec::new(compression)
                    .ok_or_else(|| failure::cannot_read(&self.input.origin(), &io::ErrorKind::OutOfMemory.into()))?,
            ),
        };
        Ok(())
    }

    fn pass_through(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool, Error> {
        let held = &self.packed[self.consumed..];
        if held.is_empty() && !self.input_ended {
            self.input_ended = self.input.read(buffer, wanted)?;
        }
        let count = held.len().min(wanted);
        buffer.extend_from_slice(&held[..count]);
        self.consumed += count;
        Ok(self.input_ended && count == held.len())
    }
}

enum Codec {
    GzipMember(Decompress),
    AfterGzipMember,
    /// Zeros may follow the last member, as tape and block devices leave them.
    GzipPadding,
    Zstd {
        context: DCtx<'static>,
        in_frame: bool,
    },
}

impl Codec {
    fn new(compression: Compression) -> Option<Self> {
        Some(match compression {
            Compression::Gzip => Self::GzipMember(Decompress::new_gzip(GZIP_WINDOW_LOG)),
            Compression::Zstd => {
                let mut context = DCtx::try_create()?;
                context.set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_LOG)).ok()?;
                Self::Zstd { context, in_frame: true }
            }
        })
    }

    fn is_between_parts(&self) -> bool {
        !matches!(self, Self::GzipMember(_) | Self::Zstd { in_frame: true, .. })
    }

    /// Appends up to `limit` bytes, which `buffer` has room for, and says how much of `packed` it used.
    fn step(&mut self, packed: &[u8], buffer: &mut Vec<u8>, limit: usize) -> Result<usize, String> {
        if packed.is_empty() && self.is_between_parts() {
            return Ok(0);
        }
        let room = &mut buffer.spare_capacity_mut()[..limit];
        let (consumed, written) = match self {
            Self::GzipMember(member) => {
                let before = (member.total_in(), member.total_out());
                let status = member.decompress_uninit(packed, room, FlushDecompress::None);
                let status = status.map_err(|error| error.message().unwrap_or("invalid data").to_owned())?;
                let counts = ((member.total_in() - before.0) as usize, (member.total_out() - before.1) as usize);
                if status == Status::StreamEnd {
                    *self = Self::AfterGzipMember;
                }
                counts
            }
            Self::AfterGzipMember if packed[0] == 0x1F => {
                *self = Self::GzipMember(Decompress::new_gzip(GZIP_WINDOW_LOG));
                (0, 0)
            }
            Self::AfterGzipMember | Self::GzipPadding if packed.iter().all(|&byte| byte == 0) => {
                *self = Self::GzipPadding;
                (packed.len(), 0)
            }
            Self::AfterGzipMember | Self::GzipPadding => return Err("other data follows the archive".to_owned()),
            Self::Zstd { context, in_frame } => {
                let mut room = Room { bytes: room, filled: 0 };
                let (mut input, mut output) = (InBuffer::around(packed), OutBuffer::around(&mut room));
                *in_frame = context.decompress_stream(&mut output, &mut input).map_err(zstd_safe::get_error_name)? != 0;
                (input.pos(), output.pos())
            }
        };
        // SAFETY: the library wrote that many bytes at the start of `room`.
        unsafe { buffer.set_len(buffer.len() + written) };
        Ok(consumed)
    }

    fn name(&self) -> &'static str {
        if matches!(self, Self::Zstd { .. }) { "zstd" } else { "gzip" }
    }

    fn damage(&self, input: &Input, reason: &str) -> Error {
        let (name, origin) = (self.name(), input.origin());
        if reason.contains("requires too much memory") {
            let message = format!("{origin} is a zstd archive with a window over {} MB", 1 << (ZSTD_WINDOW_LOG - 20));
            let hint =
                "Compress it with a smaller window, or read it with the option program 'zstd -dc --long=31 FILE'.";
            return Error::new(LIMIT_EXCEEDED, message).hint(hint);
        }
        let hint = format!("Check it with {name} -t, and fetch or write it again.");
        Error::new("XX001", format!("{origin} is a damaged {name} archive: {reason}")).hint(hint)
    }

    fn cut_off(&self, input: &Input) -> Error {
        self.damage(input, "unexpected end of data").detail("It was cut off, or is still being written.")
    }
}

/// Part of a vector's spare capacity. Given the vector itself, zstd would fill all of it.
struct Room<'a> {
    bytes: &'a mut [MaybeUninit<u8>],
    filled: usize,
}

// SAFETY: the pointer and the capacity are those of one slice, and only what zstd has filled is shown.
unsafe impl WriteBuf for Room<'_> {
    fn as_slice(&self) -> &[u8] {
        // SAFETY: `filled_until` vouched for these bytes.
        unsafe { self.bytes[..self.filled].assume_init_ref() }
    }

    fn capacity(&self) -> usize {
        self.bytes.len()
    }

    fn as_mut_ptr(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr().cast()
    }

    unsafe fn filled_until(&mut self, filled: usize) {
        self.filled = filled;
    }
}
