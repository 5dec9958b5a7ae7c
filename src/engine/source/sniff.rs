//! What the first bytes say of the rest.

use super::encoding::Encoding;
use super::failure::Origin;
use crate::error::{Error, WRONG_OBJECT_TYPE};

const LONGEST_SIGNATURE: usize = 16;

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
}

/// Whether more bytes could not change the verdict. No signature holds a line feed.
pub fn is_enough(head: &[u8]) -> bool {
    head.len() >= LONGEST_SIGNATURE || head.contains(&b'\n')
}

pub fn compression(head: &[u8]) -> Option<Compression> {
    match head {
        [0x1F, 0x8B, ..] => Some(Compression::Gzip),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

/// The text's encoding and the length of its byte order mark, which outranks the `declared` encoding.
pub fn text(
    head: &[u8],
    declared: Option<Encoding>,
    origin: impl FnOnce() -> Origin,
) -> Result<(Encoding, usize), Error> {
    if let Some((kind, hint)) = other_format(head) {
        return Err(Error::new(WRONG_OBJECT_TYPE, format!("{} is {kind}, not CSV text", origin())).hint(hint));
    }
    Ok(match head {
        [0xEF, 0xBB, 0xBF, ..] => (Encoding::UTF8, 3),
        [0xFF, 0xFE, ..] => (Encoding::UTF16LE, 2),
        [0xFE, 0xFF, ..] => (Encoding::UTF16BE, 2),
        _ => (declared.unwrap_or(Encoding::UTF8), 0),
    })
}

/// What a file that is not text is, and what to do about it.
fn other_format(head: &[u8]) -> Option<(&'static str, &'static str)> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..] => (
            "a zip archive or a spreadsheet (xlsx, ods)",
            "Save a spreadsheet as CSV. Unpack a zip archive, or read it with the option program 'unzip -p FILE'.",
        ),
        [0xD0, 0xCF, 0x11, 0xE0, 0xA1, 0xB1, 0x1A, 0xE1, ..] => {
            ("an Excel spreadsheet (xls) or another Office document", "Save the spreadsheet as CSV.")
        }
        [b'P', b'A', b'R', b'1', 0..=8 | 14..=30, ..] => {
            ("a Parquet file", "Convert it to CSV, or use a wrapper that reads Parquet.")
        }
        [b'B', b'Z', b'h', b'1'..=b'9', block @ ..]
            if block.starts_with(b"1AY&SY") || block.starts_with(b"\x17rE8") =>
        {
            (
                "a bzip2 archive",
                "Unpack it, compress it with gzip or zstd instead, or read it with the option program 'bzip2 -dc FILE'.",
            )
        }
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => (
            "an xz archive",
            "Unpack it, compress it with gzip or zstd instead, or read it with the option program 'xz -dc FILE'.",
        ),
        [b'%', b'P', b'D', b'F', b'-', b'1'..=b'9', b'.', ..] => {
            ("a PDF document", "Ask for the data as CSV, or extract its tables first.")
        }
        _ if head.starts_with(b"SQLite format 3\0") => {
            ("a SQLite database", "Export a table with sqlite3 -csv -header, or use a wrapper that reads SQLite.")
        }
        _ if compression(head).is_some() => ("an archive inside an archive", "Unpack the outer one first."),
        _ => return None,
    })
}
