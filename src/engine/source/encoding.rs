//! The names of encodings.

use encoding_rs as lib;

/// An encoding that files may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    name: &'static str,
}

/// PostgreSQL's name, the library's encoding, and other names, in lower case without punctuation.
///
/// Any other label means the first entry that has the library's encoding for it. The library takes
/// LATIN1 and LATIN5 for Windows code pages, so they come after those, with all their labels.
static KNOWN: &[(&str, &lib::Encoding, &[&str])] = &[
    ("UTF8", lib::UTF_8, &["unicode", "utf8sig", "utf8bom", "sqlascii", "ascii", "usascii", "ansix341968"]),
    ("UTF-16LE", lib::UTF_16LE, &["utf16"]),
    ("UTF-16BE", lib::UTF_16BE, &[]),
    ("WIN866", lib::IBM866, &["alt", "windows866"]),
    ("WIN874", lib::WINDOWS_874, &["cp874"]),
    ("WIN1250", lib::WINDOWS_1250, &[]),
    ("WIN1251", lib::WINDOWS_1251, &["win"]),
    ("WIN1252", lib::WINDOWS_1252, &[]),
    ("WIN1253", lib::WINDOWS_1253, &[]),
    ("WIN1254", lib::WINDOWS_1254, &[]),
    ("WIN1255", lib::WINDOWS_1255, &[]),
    ("WIN1256", lib::WINDOWS_1256, &[]),
    ("WIN1257", lib::WINDOWS_1257, &[]),
    ("WIN1258", lib::WINDOWS_1258, &["abc", "tcvn", "tcvn5712", "vscii"]),
    ("LATIN1", lib::WINDOWS_1252, &["iso88591", "iso885911987", "l1", "cp819", "ibm819", "isoir100", "csisolatin1"]),
    ("LATIN2", lib::ISO_8859_2, &[]),
    ("LATIN3", lib::ISO_8859_3, &[]),
    ("LATIN4", lib::ISO_8859_4, &[]),
    ("LATIN5", lib::WINDOWS_1254, &["iso88599", "iso885991989", "l5", "isoir148", "csisolatin5"]),
    ("LATIN6", lib::ISO_8859_10, &[]),
    ("LATIN7", lib::ISO_8859_13, &[]),
    ("LATIN8", lib::ISO_8859_14, &[]),
    ("LATIN9", lib::ISO_8859_15, &[]),
    ("LATIN10", lib::ISO_8859_16, &[]),
    ("ISO_8859_5", lib::ISO_8859_5, &[]),
    ("ISO_8859_6", lib::ISO_8859_6, &[]),
    ("ISO_8859_7", lib::ISO_8859_7, &[]),
    ("ISO_8859_8", lib::ISO_8859_8, &["iso88598i"]),
    ("KOI8R", lib::KOI8_R, &[]),
    ("KOI8U", lib::KOI8_U, &[]),
    ("macintosh", lib::MACINTOSH, &["macroman"]),
    ("x-mac-cyrillic", lib::X_MAC_CYRILLIC, &["maccyrillic"]),
    ("SJIS", lib::SHIFT_JIS, &["mskanji", "win932", "windows932", "cp932"]),
    ("EUC_JP", lib::EUC_JP, &[]),
    ("ISO-2022-JP", lib::ISO_2022_JP, &[]),
    ("UHC", lib::EUC_KR, &["win949", "cp949"]),
    ("EUC_KR", lib::EUC_KR, &[]),
    ("GBK", lib::GBK, &["win936", "windows936", "cp936"]),
    ("EUC_CN", lib::GBK, &[]),
    ("GB18030", lib::GB18030, &[]),
    ("BIG5", lib::BIG5, &["win950", "windows950", "cp950"]),
];

impl Encoding {
    pub const UTF8: Self = Self { name: "UTF8" };
    pub const UTF16LE: Self = Self { name: "UTF-16LE" };
    pub const UTF16BE: Self = Self { name: "UTF-16BE" };

    /// Takes PostgreSQL's names and the web's labels. As in PostgreSQL, case and punctuation do not matter.
    pub fn named(name: &str) -> Option<Self> {
        let is = |known: &str| letters_and_digits(known).eq(letters_and_digits(name));
        let by_name = KNOWN.iter().find(|(known, _, aliases)| is(known) || aliases.iter().any(|alias| is(alias)));
        let by_label = || {
            let labelled = lib::Encoding::for_label(name.as_bytes());
            KNOWN.iter().find(|(_, library, _)| Some(*library) == labelled || is(library.name()))
        };
        by_name.or_else(by_label).map(|&(name, ..)| Self { name })
    }

    /// PostgreSQL's name for it, if it has one.
    pub fn name(self) -> &'static str {
        self.name
    }

    pub(super) fn library(self) -> &'static lib::Encoding {
        KNOWN.iter().find(|(name, ..)| *name == self.name).map_or(lib::UTF_8, |(_, library, _)| library)
    }

    /// How many bytes an ASCII character takes.
    pub(super) fn unit_size(self) -> usize {
        if matches!(self, Self::UTF16LE | Self::UTF16BE) { 2 } else { 1 }
    }

    /// What a byte of a single-byte encoding means to PostgreSQL, which is not always what it means on the web.
    pub(super) fn character(self, library: &'static lib::Encoding, byte: u8) -> Option<char> {
        let on_the_web = || library.decode_without_bom_handling_and_without_replacement(&[byte])?.chars().next();
        match (self.name, byte) {
            ("LATIN1" | "LATIN5", 0x80..=0x9F) => Some(char::from(byte)),
            ("WIN1255", 0xCA) => None,
            ("KOI8U", 0xAE) => Some('╝'),
            ("KOI8U", 0xBE) => Some('╬'),
            // The web fills the gaps in Windows code pages with control characters.
            (name, 0x80..) if name.starts_with("WIN") => on_the_web().filter(|character| !character.is_control()),
            _ => on_the_web(),
        }
    }
}

fn letters_and_digits(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(|byte| byte.to_ascii_lowercase())
}
