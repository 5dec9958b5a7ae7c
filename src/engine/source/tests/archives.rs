use super::*;

const SKIPPABLE_FRAME: &[u8] = b"\x53\x2A\x4D\x18\x03\0\0\0abc";

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
    compressor.include_checksum(true).unwrap();
    compressor.compress(bytes).unwrap()
}

#[test]
fn archives_of_one_or_more_parts() {
    for pack in [gzip, zstd] {
        for text in [Vec::new(), b"a".to_vec(), rows(200), rows(900_000)] {
            assert_eq!(text_of(&pack(&text), None).unwrap(), text);
            let (first, second) = text.split_at(text.len() / 3);
            assert_eq!(text_of(&[pack(first), pack(b""), pack(second)].concat(), None).unwrap(), text);
        }
    }
}

#[test]
fn padding_and_skippable_frames_are_passed_over() {
    assert_eq!(text_of(&[gzip(b"a\n"), vec![0; 300_000]].concat(), None).unwrap(), b"a\n");
    let frames = [SKIPPABLE_FRAME, &zstd(b"a\n"), SKIPPABLE_FRAME, &zstd(b"b\n"), SKIPPABLE_FRAME].concat();
    assert_eq!(text_of(&frames, None).unwrap(), b"a\nb\n");
}

#[test]
fn a_cut_anywhere_is_an_error() {
    for pack in [gzip, zstd] {
        let part = pack(&rows(100));
        let whole = part.repeat(2);
        for cut in (4..whole.len()).filter(|&cut| cut != part.len()) {
            assert_fails(text_of(&whole[..cut], None), "XX001", "damaged");
        }
    }
}

#[test]
fn damage_is_an_error() {
    for pack in [gzip, zstd] {
        let mut bytes = pack(&rows(5000));
        assert_fails(text_of(&[&bytes[..], b"trailing text"].concat(), None), "XX001", "damaged");
        assert_fails(text_of(&[&bytes[..], b"\0\0\0\0\0x"].concat(), None), "XX001", "damaged");
        assert_fails(text_of(&pack(&bytes), None), "42809", "inside an archive");
        bytes[900] ^= 4;
        assert_fails(text_of(&bytes, None), "XX001", "damaged");
    }
}

#[test]
fn a_huge_zstd_window_is_refused() {
    let frame_with_1_gb_window = b"\x28\xB5\x2F\xFD\x00\xA0\x09\0\0a";
    assert_fails(text_of(frame_with_1_gb_window, None), "54000", "window over 128 MB");
}

#[test]
fn one_fill_does_bounded_work() {
    for bytes in [gzip(&vec![b'x'; 1 << 20]), zstd(&vec![b'x'; 1 << 20]), gzip(b"").repeat(10_000)] {
        let (file, mut buffer) = (file_of(&bytes), Vec::with_capacity(2 << 20));
        assert_eq!(stream(open(file.path(), None, None, no_tick)).fill(&mut buffer, 1000), Ok(false));
        assert!(buffer.len() <= 1000);
    }
}

#[test]
fn a_stream_keeps_to_the_bytes_at_opening() {
    let text = rows(900_000);
    let file = file_of(&gzip(&text));
    let [mut grown, mut cut] = [(); 2].map(|()| stream(open(file.path(), None, None, no_tick)));
    let size = Stamp::of(file.path()).unwrap().size;
    append(file.path(), &gzip(b"more\n"));
    assert_eq!(drain(&mut grown, 50_000).unwrap(), text);
    assert_eq!((grown.has_grown(), grown.waits(), grown.bytes_read()), (true, false, size));
    file.as_file().set_len(size / 2).unwrap();
    for _ in 0..2 {
        assert_fails(drain(&mut cut, 50_000), "55000", "truncated");
    }
}
