//! Other encodings to UTF-8.

use encoding_rs::{DecoderResult, mem};

use super::encoding::Encoding;

/// Stands for a malformed sequence. It is never valid in UTF-8, so the scanner reports it at its own line.
const MALFORMED: u8 = 0xFF;
/// Input is decoded in pieces, through scratch space that stays in the nearest cache.
const PIECE: usize = 8 << 10;
const BLOCK: usize = 16;
const SCRATCH_SIZE: usize = 3 * PIECE + BLOCK;

pub struct Decoder {
    scheme: Scheme,
    scratch: Vec<u8>,
}

enum Scheme {
    /// For each byte, up to three bytes of UTF-8 and then their number.
    SingleByte(Box<[[u8; 4]; 256]>),
    Utf16 {
        big_endian: bool,
        units: Vec<u16>,
    },
    MultiByte(encoding_rs::Decoder),
}

impl Decoder {
    /// `None` for UTF-8.
    pub fn new(encoding: Encoding) -> Option<Self> {
        let library = encoding.library();
        let scheme = match encoding {
            Encoding::UTF8 => return None,
            Encoding::UTF16LE | Encoding::UTF16BE => {
                Scheme::Utf16 { big_endian: encoding == Encoding::UTF16BE, units: Vec::new() }
            }
            _ if library.is_single_byte() => Scheme::SingleByte(Box::new(std::array::from_fn(|byte| {
                let mut entry = [MALFORMED, 0, 0, 1];
                if let Some(character) = encoding.character(library, byte as u8) {
                    entry[3] = character.encode_utf8(&mut entry).len() as u8;
                }
                entry
            }))),
            _ => Scheme::MultiByte(library.new_decoder_without_bom_handling()),
        };
        Some(Self { scheme, scratch: vec![0; SCRATCH_SIZE] })
    }

    /// Appends `input` as UTF-8 and says how much it used, which is all but part of a character, or all if `last`.
    pub fn decode(&mut self, input: &[u8], last: bool, output: &mut Vec<u8>) -> usize {
        let scratch = &mut self.scratch[..];
        match &mut self.scheme {
            Scheme::SingleByte(table) => {
                for piece in input.chunks(PIECE) {
                    let written = single_byte(table, piece, scratch);
                    output.extend_from_slice(&scratch[..written]);
                }
            }
            Scheme::Utf16 { big_endian, units } => {
                let consumed = utf16(input, *big_endian, units, scratch, output);
                if !last {
                    return consumed;
                }
                output.extend((consumed < input.len()).then_some(MALFORMED));
            }
            Scheme::MultiByte(decoder) => multi_byte(decoder, input, last, scratch, output),
        }
        input.len()
    }
}

/// Copies a block at a time, and goes back to mend from its first byte that is not ASCII.
fn single_byte(table: &[[u8; 4]; 256], mut input: &[u8], output: &mut [u8]) -> usize {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; BLOCK]);
    let mut written = 0;
    loop {
        while let Some((block, rest)) = input.split_first_chunk::<BLOCK>() {
            output[written..written + BLOCK].copy_from_slice(block);
            let high_bits = u128::from_le_bytes(*block) & HIGH_BITS;
            if high_bits != 0 {
                let ascii = high_bits.trailing_zeros() as usize / 8;
                (input, written) = (&input[ascii..], written + ascii);
                break;
            }
            (input, written) = (rest, written + BLOCK);
        }
        loop {
            let Some((&byte, rest)) = input.split_first() else { return written };
            let entry = &table[usize::from(byte)];
            output[written..written + 4].copy_from_slice(entry);
            (input, written) = (rest, written + usize::from(entry[3]));
            if input.first().is_some_and(u8::is_ascii) {
                break;
            }
        }
    }
}

/// Leaves an odd byte, or the first half of a surrogate pair, unconsumed at the end.
fn utf16(input: &[u8], big_endian: bool, units: &mut Vec<u16>, scratch: &mut [u8], output: &mut Vec<u8>) -> usize {
    let (mut pairs, _) = input.as_chunks::<2>();
    let mut consumed = 0;
    loop {
        let piece = pairs[..pairs.len().min(PIECE / 2)].iter();
        units.clear();
        if big_endian {
            units.extend(piece.map(|&pair| u16::from_be_bytes(pair)));
        } else {
            units.extend(piece.map(|&pair| u16::from_le_bytes(pair)));
        }
        units.pop_if(|unit| (0xD800..0xDC00).contains(unit));
        if units.is_empty() {
            return consumed;
        }
        (pairs, consumed) = (&pairs[units.len()..], consumed + 2 * units.len());
        // This test has no branch, so it runs on vectors and spares most text the exact one.
        let has_surrogates = units.iter().fold(false, |found, unit| found | (unit & 0xF800 == 0xD800));
        let mut rest = &units[..];
        loop {
            let valid = if has_surrogates { mem::utf16_valid_up_to(rest) } else { rest.len() };
            let written = mem::convert_utf16_to_utf8(&rest[..valid], scratch);
            output.extend_from_slice(&scratch[..written]);
            let Some(after) = rest.get(valid + 1..) else { break };
            output.push(MALFORMED);
            rest = after;
        }
    }
}

fn multi_byte(
    decoder: &mut encoding_rs::Decoder,
    mut input: &[u8],
    last: bool,
    scratch: &mut [u8],
    output: &mut Vec<u8>,
) {
    loop {
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(input, scratch, last);
        output.extend_from_slice(&scratch[..written]);
        input = &input[read..];
        match result {
            DecoderResult::InputEmpty => return,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => output.push(MALFORMED),
        }
    }
}
