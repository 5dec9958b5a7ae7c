use proptest::prelude::*;

use super::*;
use crate::value::tests::seeded;

fn utf16(units: impl IntoIterator<Item = u16>, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    units.into_iter().flat_map(to_bytes).collect()
}

#[test]
fn names_and_labels() {
    let names = [
        ("utf-8", "UTF8"),
        ("UTF-16", "UTF-16LE"),
        ("utf_16be", "UTF-16BE"),
        ("cp1252", "WIN1252"),
        ("Windows1250", "WIN1250"),
        ("ISO-8859-1", "LATIN1"),
        ("iso_8859-1:1987", "LATIN1"),
        ("ISO-8859-9", "LATIN5"),
        ("ISO_8859_15", "LATIN9"),
        ("latin10", "LATIN10"),
        ("iso-8859-5", "ISO_8859_5"),
        ("koi8-r", "KOI8R"),
        ("Shift_JIS", "SJIS"),
        ("euc-kr", "EUC_KR"),
        ("gb2312", "GBK"),
    ];
    for (label, name) in names {
        assert_eq!(Encoding::named(label).map(Encoding::name), Some(name), "{label}");
    }
    for unknown in ["", "-", "utf-32", "EUC_TW", "replacement", "iso-2022-kr", "x-user-defined", "utf8é"] {
        assert_eq!(Encoding::named(unknown), None, "{unknown}");
    }
}

#[test]
fn text_is_decoded() {
    let cases: [(&str, &[u8], &str); 9] = [
        ("WIN1252", b"Chef\x92s soup \x804, cr\xE8me br\xFBl\xE9e", "Chef’s soup €4, crème brûlée"),
        ("LATIN1", b"\x80\x9F\xE9\xFD", "\u{80}\u{9F}éý"),
        ("LATIN5", b"\x80\xFD", "\u{80}ı"),
        ("KOI8U", b"\xA4\xAE", "є╝"),
        ("SJIS", b"\x83\x7C|\x95\x5C", "ポ|表"),
        ("GB18030", b"\xD6\xD0\x94\x39\xFC\x36", "中😀"),
        ("UTF-16BE", b"\0a\x4E\x0A", "a上"),
        ("UTF8", b"\xEF\xBB\xBF\xC3\xA9", "é"),
        ("LATIN1", b"\xEF\xBB\xBF\xC3\xA9", "é"),
    ];
    for (encoding, bytes, text) in cases {
        assert_eq!(text_of(bytes, Some(encoding)).unwrap(), text.as_bytes(), "{encoding}");
        assert_eq!(text_of(&gzip(bytes), Some(encoding)).unwrap(), text.as_bytes(), "{encoding}");
    }
}

#[test]
fn a_malformed_sequence_becomes_one_invalid_byte() {
    let cases: [(&str, &[u8], &[u8]); 6] = [
        ("WIN1252", b"a\x81\nb", b"a\xFF\nb"),
        ("LATIN3", b"\xA5", b"\xFF"),
        ("SJIS", b"a\x83\nb\x83", b"a\xFF\nb\xFF"),
        ("UTF-16", b"a\0b", b"a\xFF"),
        ("UTF-16", b"a\0\x00\xD8", b"a\xFF"),
        ("UTF-16", b"\x00\xD8\n\0\x00\xDCb\0", b"\xFF\n\xFFb"),
    ];
    for (encoding, bytes, text) in cases {
        assert_eq!(text_of(bytes, Some(encoding)).unwrap(), text, "{encoding}");
    }
}

#[test]
fn a_byte_order_mark_selects_utf16() {
    let text = "Łódź,上海,😀\n".repeat(30_000);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = utf16(format!("\u{FEFF}{text}").encode_utf16(), to_bytes);
        assert_eq!(text_of(&bytes, None).unwrap(), text.as_bytes());
        assert_eq!(text_of(&gzip(&bytes), Some("UTF-16")).unwrap(), text.as_bytes());
        assert_eq!(text_of(&bytes[..2], None).unwrap(), b"");
    }
}

#[test]
fn text_may_triple_in_size() {
    assert_eq!(text_of(&[0x80; 100_000], Some("WIN1252")).unwrap(), "€".repeat(100_000).as_bytes());
    assert_eq!(text_of(&[0xB1; 100_000], Some("SJIS")).unwrap(), "ｱ".repeat(100_000).as_bytes());
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn latin1_agrees_with_its_definition(bytes in prop::collection::vec(prop_oneof![9 => 0..128u8, 1 => 128..=255u8], 0..300)) {
        let bytes = [b"\n", &bytes[..]].concat();
        let text: String = bytes.iter().copied().map(char::from).collect();
        prop_assert_eq!(text_of(&bytes, Some("LATIN1")).unwrap(), text.as_bytes());
    }

    #[test]
    fn utf16_agrees_with_the_standard_library(units in prop::collection::vec(prop_oneof![any::<u16>(), 0xD800..0xE000u16], 0..99)) {
        let spell = |decoded: Result<char, _>| decoded.map_or(vec![0xFF], |character| character.to_string().into_bytes());
        let text: Vec<u8> = char::decode_utf16(units.clone()).flat_map(spell).collect();
        prop_assert_eq!(text_of(&utf16([0xFEFF].into_iter().chain(units), u16::to_le_bytes), None).unwrap(), text);
    }
}
