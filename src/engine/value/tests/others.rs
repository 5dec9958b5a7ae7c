use proptest::prelude::*;

use super::*;
use crate::options::DateOrder;
use crate::text::TextBuf;
use crate::value::Values;

const BLANK_IS_NULL: [Type; 9] = [
    Type::Bool,
    Type::Int4,
    Type::Float4,
    Type::Numeric(Some((9, 2))),
    Type::Date,
    Type::Time(3),
    Type::Timestamp(0),
    Type::TimestampTz(6),
    Type::Uuid,
];

#[test]
fn blanks_and_nulls_are_null_and_never_undecided() {
    let texts = ["", "   ", "1", "bad", "bad"].map(|text| TextBuf::new(text.as_bytes()));
    let fields: Vec<_> = texts.iter().map(TextBuf::text).collect();
    for ty in BLANK_IS_NULL {
        let (arena, mut undecided) = (Bump::new(), Vec::new());
        let vector = plain(ty).convert(&fields, Some(&[false, false, true, true, false]), &arena, &mut undecided);
        assert_eq!((vector.nulls, undecided), (Some(&[true; 5][..]), vec![4]), "{ty:?}");
        assert_eq!(plain(ty).respell(b"  "), Ok(None));
    }
}

#[test]
fn reads_booleans() {
    for (texts, expected) in [
        (&["t", "TRUE", " Yes ", "y", "oN", "1"], Some(1)),
        (&["F", "False", "no", "N", "off", "0"], Some(0)),
        (&["o", "01", "\x11", "of", "trux", "true12345678"], None),
    ] {
        for text in texts {
            assert_eq!(read(&plain(Type::Bool), text), expected.map(Value::Int), "{text}");
        }
    }
}

#[test]
fn reads_uuids() {
    let text = "a0EEbc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    let expected = Value::Bytes(0xa0eebc99_9c0b_4ef8_bb6d_6bb9bd380a11_u128.to_be_bytes().to_vec());
    for good in [text.to_owned(), text.replace('-', ""), format!("{{{text}}}")] {
        assert_eq!(read(&plain(Type::Uuid), good), Some(expected.clone()));
    }
    for bad in [text.replace('f', "g"), text.replace('-', "+"), format!("{text} "), text[..35].to_owned()] {
        assert_eq!(read(&plain(Type::Uuid), bad), None);
    }
}

#[test]
fn text_is_not_copied() {
    let (arena, fields) = (Bump::new(), [Text::EMPTY]);
    let vector = plain(Type::Text(None)).convert(&fields, None, &arena, &mut Vec::new());
    assert!(matches!(vector.values, Values::Bytes(values) if std::ptr::eq(values, &fields)) && vector.nulls.is_none());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn strings_are_cut_and_padded_by_characters(
        texts in prop::collection::vec("([ab]{0,20}|[aé€ ]{0,9}) {0,3}", 0..20),
        len in 1..24usize,
        ascii_only: bool,
    ) {
        for (ty, width) in [(Type::Text(Some(len as u32)), 0), (Type::Char(Some(len as u32)), len)] {
            let expected = texts.iter().map(|text| {
                let fits = text.chars().skip(len).all(|c| c == ' ') && (text.is_ascii() || !ascii_only);
                fits.then(|| Value::Bytes(format!("{text:width$.len$}").into_bytes()))
            });
            let reading = Reading::new(ty, &Spelling::default(), Surroundings { ascii_only, ..Surroundings::default() });
            prop_assert_eq!(convert(&reading, &texts), expected.collect::<Vec<_>>());
        }
    }

    #[test]
    fn what_the_backend_refuses_is_undecided(
        texts in prop::collection::vec(prop::string::bytes_regex("(?s-u)[-+.,:/ 0-9eT$]{0,12}.?[0-9]{0,60}").unwrap(), 20),
    ) {
        let ordered = Spelling { date_order: Some(DateOrder::Mdy), ..numbers(None, Some("."), Some("$")) };
        let formatted = Spelling { date_format: Some("%y.%j".to_owned()), ..Spelling::default() };
        for (ty, spelling) in BLANK_IS_NULL.into_iter().flat_map(|ty| [(ty, &ordered), (ty, &formatted)]) {
            let reading = Reading::new(ty, spelling, Surroundings::default());
            for (text, value) in texts.iter().zip(convert(&reading, &texts)) {
                prop_assert!(reading.respell(text).is_ok() || value.is_none());
            }
        }
    }
}
