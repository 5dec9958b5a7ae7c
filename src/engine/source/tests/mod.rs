mod archives;
mod encodings;
mod files;
mod globs;
mod pipes;

use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;

use super::*;

fn no_tick() {
    panic!("only a stream that waits may tick");
}

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn append(path: &Path, bytes: &[u8]) {
    File::options().append(true).open(path).unwrap().write_all(bytes).unwrap();
}

/// About `size` bytes of rows that all differ.
fn rows(size: usize) -> Vec<u8> {
    (0..size as u64 / 24)
        .flat_map(|row| format!("{row:06},{:016x}\n", row.wrapping_mul(0x9E37_79B9_7F4A_7C15)).into_bytes())
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn plain(path: &Path) -> PlainFile {
    match open(path, None, None, no_tick).unwrap() {
        Source::File(file) => file,
        Source::Stream(_) => panic!("expected a plain file"),
    }
}

fn stream(source: Result<Source, Error>) -> Stream {
    match source.unwrap() {
        Source::Stream(stream) => stream,
        Source::File(_) => panic!("expected a stream"),
    }
}

fn drain(stream: &mut Stream, wanted: usize) -> Result<Vec<u8>, Error> {
    let mut all = Vec::new();
    while !stream.fill(&mut all, wanted)? {}
    Ok(all)
}

fn read_all(source: Result<Source, Error>, wanted: usize) -> Result<Vec<u8>, Error> {
    match source? {
        Source::File(file) => Ok(file.read(file.range(), &mut Vec::new())?.to_vec()),
        Source::Stream(mut stream) => drain(&mut stream, wanted),
    }
}

/// What a file of these bytes reads as, which must not depend on how much is asked for at a time.
fn text_of(bytes: &[u8], encoding: Option<&str>) -> Result<Vec<u8>, Error> {
    let file = file_of(bytes);
    let read = |wanted| {
        read_all(open(file.path(), encoding.map(|name| Encoding::named(name).unwrap()), None, no_tick), wanted)
    };
    let whole = read(1 << 18);
    for wanted in if bytes.len() < 1000 { [1, 7] } else { [1001, 4096] } {
        assert!(read(wanted) == whole, "differs when filling {wanted} bytes at a time");
    }
    whole
}

#[track_caller]
fn assert_fails<T>(result: Result<T, Error>, sqlstate: &str, words: &str) -> Error {
    let error = result.err().expect("an error");
    assert!(error.sqlstate == sqlstate && error.message.contains(words) && error.hint.is_some(), "{error:?}");
    error
}

#[test]
fn sources_cross_threads() {
    let file = file_of(b"a\n");
    let (shared, moved) = (plain(file.path()), open(file.path(), None, None, no_tick));
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(shared.range(), 0..2));
        scope.spawn(move || assert_eq!(read_all(moved, 9).unwrap(), b"a\n"));
    });
}
