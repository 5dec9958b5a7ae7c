//! The bytes that a regular file had when it was opened, and the check that it still has them.

use std::fs::{File, Metadata};
use std::hash::BuildHasher;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::failure::{self, Change, Origin};
use super::sys;
use crate::error::Error;
use crate::pool::lock;
use crate::text::{PADDING, Text};

/// This much is read at opening and kept, so a small file is read only once.
const HEAD_SIZE: u64 = 64 << 10;
/// This much at each end of a file tells an append from a rewrite.
const END_SIZE: usize = 4 << 10;
/// An append sets a file's time before its size, and in between it looks like a rewrite.
const APPEND_PATIENCE_MS: u32 = 200;

/// What identifies one state of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub modified_ns: i128,
    pub changed_ns: i128,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self, Error> {
        path.metadata().map(|facts| Self::from(&facts)).map_err(|error| failure::cannot_stat(path, &error))
    }

    /// Ignores the change time, which renaming, deleting and chmod also set.
    fn has_same_content(&self, other: &Self) -> bool {
        (self.size, self.modified_ns) == (other.size, other.modified_ns)
    }
}

impl From<&Metadata> for Stamp {
    fn from(facts: &Metadata) -> Self {
        let nanoseconds = |seconds: i64, fraction: i64| i128::from(seconds) * 1_000_000_000 + i128::from(fraction);
        Self {
            device: facts.dev(),
            inode: facts.ino(),
            size: facts.len(),
            modified_ns: nanoseconds(facts.mtime(), facts.mtime_nsec()),
            changed_ns: nanoseconds(facts.ctime(), facts.ctime_nsec()),
        }
    }
}

/// Lets another process read the same bytes of a file, even if it has grown since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    stamp: Stamp,
    end_hashes: [u64; 2],
}

impl Pin {
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }
}

pub(super) enum Opened {
    Regular(Box<Snapshot>),
    /// A FIFO, a device, or a file whose size says nothing of its content, as in `/proc`.
    Special(File),
}

pub(super) struct Snapshot {
    file: File,
    path: PathBuf,
    stamp: Stamp,
    /// The first bytes, then [`PADDING`].
    head: Vec<u8>,
    /// Left empty until needed if `head` is the whole file.
    end_hashes: OnceLock<[u64; 2]>,
    /// The latest state found to be an append, or the first error, so that neither is worked out twice.
    verdict: Mutex<Result<Stamp, Error>>,
}

impl Snapshot {
    pub fn take(file: File, path: &Path, pin: Option<&Pin>) -> Result<Opened, Error> {
        let facts = file.metadata().map_err(|error| failure::cannot_stat(path, &error))?;
        if facts.is_dir() {
            return Err(failure::is_directory(path));
        }
        if !facts.is_file() {
            return Ok(Opened::Special(file));
        }
        let found = Stamp::from(&facts);
        let stamp = pin.map_or(found, Pin::stamp);
        if (found.device, found.inode) != (stamp.device, stamp.inode) {
            return Err(failure::changed(path, Change::Replaced));
        }
        let (end_hashes, verdict) = (OnceLock::new(), Mutex::new(Ok(stamp)));
        let mut snapshot = Self { file, path: path.to_owned(), stamp, head: Vec::new(), end_hashes, verdict };
        if !snapshot.read_head()? {
            return Ok(Opened::Special(snapshot.file));
        }
        if stamp.size > HEAD_SIZE {
            snapshot.end_hashes = snapshot.read_end_hashes()?.into();
        }
        if let Some(pin) = pin {
            if snapshot.pin() != *pin {
                return Err(failure::changed(path, Change::Rewritten));
            }
            snapshot.verify()?;
        }
        Ok(Opened::Regular(Box::new(snapshot)))
    }

    /// Returns false if the file's size turns out to be made up.
    fn read_head(&mut self) -> Result<bool, Error> {
        let size = self.stamp.size;
        let expected = size.min(HEAD_SIZE) as usize;
        // Asking for one byte more shows, at no cost, a file that is longer than it says.
        let asked = expected + usize::from(size <= HEAD_SIZE);
        let mut head = Vec::with_capacity(expected + PADDING);
        loop {
            let filled = head.len();
            match sys::read_into(&self.file, Some(filled as u64), &mut head, asked - filled) {
                Ok(count) if count > 0 && head.len() < expected => {}
                Ok(_) => break,
                Err(_) if size == 0 => return Ok(false),
                Err(error) => return Err(self.read_error(&error)),
            }
        }
        if head.len() != expected && self.current_stamp()?.has_same_content(&self.stamp) {
            return Ok(false);
        }
        if head.len() < expected {
            return Err(failure::changed(&self.path, Change::Truncated));
        }
        head.resize(expected + PADDING, 0);
        self.head = head;
        Ok(true)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    pub fn pin(&self) -> Pin {
        Pin { stamp: self.stamp, end_hashes: self.end_hashes() }
    }

    /// The file's first bytes.
    pub fn head(&self) -> &[u8] {
        self.head_text().bytes()
    }

    pub fn head_text(&self) -> Text<'_> {
        Text::new(&self.head, self.head.len() - PADDING)
    }

    pub fn read_exact_at(&self, offset: u64, room: &mut [u8]) -> Result<(), Error> {
        self.file.read_exact_at(room, offset).map_err(|error| self.read_error(&error))
    }

    /// Appends from one to `limit` bytes, unless `offset` is the end.
    pub fn append_from(&self, offset: u64, buffer: &mut Vec<u8>, limit: usize) -> Result<usize, Error> {
        let limit = (self.stamp.size - offset).min(limit as u64) as usize;
        if let Some(held) = self.head().get(offset as usize..offset as usize + limit) {
            buffer.extend_from_slice(held);
            return Ok(limit);
        }
        match sys::read_into(&self.file, Some(offset), buffer, limit) {
            Ok(0) if limit > 0 => Err(failure::changed(&self.path, Change::Truncated)),
            result => result.map_err(|error| self.read_error(&error)),
        }
    }

    pub fn read_error(&self, error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => failure::changed(&self.path, Change::Truncated),
            _ => failure::cannot_read(&Origin::File(self.path.clone()), error),
        }
    }

    /// Whether the file has been appended to. Any other change to its bytes is an error.
    pub fn verify(&self) -> Result<bool, Error> {
        let now = self.current_stamp()?;
        if now.has_same_content(&self.stamp) {
            return Ok(false);
        }
        let mut verdict = lock(&self.verdict);
        if verdict.as_ref().is_ok_and(|appended| !appended.has_same_content(&now)) {
            *verdict = self.confirm_append(now);
        }
        verdict.clone().map(|_| true)
    }

    fn confirm_append(&self, mut now: Stamp) -> Result<Stamp, Error> {
        for _ in 0..APPEND_PATIENCE_MS {
            if now.size < self.stamp.size {
                return Err(failure::changed(&self.path, Change::Truncated));
            }
            if self.read_end_hashes()? != self.end_hashes() {
                break;
            }
            if now.size > self.stamp.size {
                return Ok(now);
            }
            std::thread::sleep(Duration::from_millis(1));
            now = self.current_stamp()?;
        }
        Err(failure::changed(&self.path, Change::Rewritten))
    }

    fn current_stamp(&self) -> Result<Stamp, Error> {
        let facts = self.file.metadata().map_err(|error| failure::cannot_stat(&self.path, &error))?;
        Ok(Stamp::from(&facts))
    }

    fn end_size(&self) -> usize {
        self.head().len().min(END_SIZE)
    }

    fn end_hashes(&self) -> [u64; 2] {
        let (whole, size) = (self.head(), self.end_size());
        *self.end_hashes.get_or_init(|| [hash(&whole[..size]), hash(&whole[whole.len() - size..])])
    }

    /// The hashes of what now stands at the start of the file, and before its old end.
    fn read_end_hashes(&self) -> Result<[u64; 2], Error> {
        let room = &mut [0; END_SIZE][..self.end_size()];
        let last = self.stamp.size - room.len() as u64;
        let mut hash_at = |offset| self.read_exact_at(offset, room).map(|()| hash(room));
        Ok([hash_at(0)?, hash_at(last)?])
    }
}

/// The seed is fixed, because other processes must get the same hash.
fn hash(bytes: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(bytes)
}
