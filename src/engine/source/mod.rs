//! Bytes: mapped files and their guard, streams and globs.

mod archive;
mod decode;
mod encoding;
mod failure;
mod glob;
mod guard;
mod input;
mod mapping;
mod partition;
mod pipe;
mod plain;
mod program;
mod snapshot;
mod sniff;
mod stream;
mod sys;
#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use encoding::Encoding;
pub use failure::no_match;
pub use glob::{expand, is_glob};
pub use partition::partition_value;
pub use plain::PlainFile;
pub use snapshot::{Pin, Stamp};
pub use stream::Stream;

use crate::error::Error;
use failure::{Change, Origin};
use input::Input;
use pipe::Pipe;
use snapshot::{Opened, Snapshot};

pub enum Source {
    /// A regular file of uncompressed UTF-8, which can be read anywhere by many threads.
    File(PlainFile),
    /// Anything else, which is read from start to end.
    Stream(Stream),
}

impl Source {
    /// `None` unless the bytes come from a regular file.
    pub fn stamp(&self) -> Option<Stamp> {
        self.snapshot().map(Snapshot::stamp)
    }

    /// Whether it is a file on this machine, where a stamp can be trusted to show every change.
    pub fn is_local(&self) -> bool {
        self.snapshot().is_some_and(|snapshot| sys::is_on_local_file_system(snapshot.file()))
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::File(file) => Some(file.snapshot()),
            Self::Stream(stream) => stream.snapshot(),
        }
    }
}

/// Opens a file without blocking. With a `pin`, the source holds the bytes that the pinned one did.
///
/// `tick` is called only by [`Stream::fill`], and only if the stream [waits](Stream::waits).
pub fn open(path: &Path, encoding: Option<Encoding>, pin: Option<&Pin>, tick: fn()) -> Result<Source, Error> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
        .map_err(|error| failure::cannot_open(path, &error))?;
    let origin = || Origin::File(path.to_owned());
    let input = match Snapshot::take(file, path, pin)? {
        Opened::Regular(snapshot) if sniff::compression(snapshot.head()).is_some() => Input::file(snapshot),
        Opened::Regular(snapshot) => match sniff::text(snapshot.head(), encoding, origin)? {
            (Encoding::UTF8, start) => return Ok(Source::File(PlainFile::new(snapshot, start as u64))),
            _ => Input::file(snapshot),
        },
        Opened::Special(_) if pin.is_some() => return Err(failure::changed(path, Change::Replaced)),
        Opened::Special(file) => Input::Pipe(Pipe::from_file(file, origin(), tick)),
    };
    Ok(Source::Stream(Stream::new(input, encoding)))
}

/// Starts a shell command, whose output is the source. Dropping the source ends the command.
pub fn run(command: &OsStr, encoding: Option<Encoding>, tick: fn()) -> Result<Source, Error> {
    Ok(Source::Stream(Stream::new(Input::Pipe(Pipe::from_program(command, tick)?), encoding)))
}

/// `None` unless it is a regular file.
pub fn regular_size(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|facts| facts.is_file()).map(|facts| facts.len())
}
