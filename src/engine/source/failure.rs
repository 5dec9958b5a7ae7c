//! Why bytes could not be had, in PostgreSQL's style.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::error::{Error, WRONG_OBJECT_TYPE};

const UNDEFINED_FILE: &str = "58P01";
const IO_ERROR: &str = "58030";

/// Where bytes come from, as a message names it.
#[derive(Clone)]
pub(super) enum Origin {
    File(PathBuf),
    Program(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "file \"{}\"", path.display()),
            Self::Program(command) => write!(f, "output of program \"{command}\""),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Truncated,
    Rewritten,
    Replaced,
}

/// `failure` says what could not be done; the operating system's reason follows it.
pub(super) fn from_os(failure: fmt::Arguments<'_>, error: &io::Error) -> Error {
    let (sqlstate, hint) = match error.raw_os_error() {
        Some(libc::ENOENT) => {
            (UNDEFINED_FILE, "Paths are the database server's, not the client's, and relative to its data directory.")
        }
        Some(libc::EACCES | libc::EPERM) => (
            "42501",
            "The operating system user that runs the database server needs permission to read the file \
             and to enter every folder above it.",
        ),
        Some(libc::ENOTDIR | libc::EISDIR | libc::ENAMETOOLONG | libc::ELOOP | libc::ENXIO) => {
            (WRONG_OBJECT_TYPE, "Check that the path leads through folders to a file.")
        }
        Some(libc::EMFILE | libc::ENFILE) => {
            ("53000", "Close some cursors, or raise the database server's limit on open files.")
        }
        _ if error.kind() == io::ErrorKind::OutOfMemory => ("53200", "The database server is short of memory."),
        _ => (IO_ERROR, "The operating system's log on the database server may say more."),
    };
    let reason = error.to_string();
    let reason = reason.split(" (os error").next().unwrap_or_default();
    Error::new(sqlstate, format!("{failure}: {reason}")).hint(hint)
}

pub(super) fn cannot_open(path: &Path, error: &io::Error) -> Error {
    from_os(format_args!("could not open file \"{}\" for reading", path.display()), error)
}

pub(super) fn cannot_stat(path: &Path, error: &io::Error) -> Error {
    from_os(format_args!("could not stat file \"{}\"", path.display()), error)
}

pub(super) fn cannot_read(origin: &Origin, error: &io::Error) -> Error {
    from_os(format_args!("could not read {origin}"), error)
}

/// The hint is the caller's, since what would help depends on why the files were wanted.
pub fn no_match(pattern: &str) -> Error {
    Error::new(UNDEFINED_FILE, format!("no file matches \"{pattern}\""))
}

pub(super) fn is_directory(path: &Path) -> Error {
    let hint = format!("To read the files in it, set filename to a glob such as '{}'.", path.join("*.csv").display());
    Error::new(WRONG_OBJECT_TYPE, format!("\"{}\" is a directory", path.display())).hint(hint)
}

pub(super) fn changed(path: &Path, change: Change) -> Error {
    let change = match change {
        Change::Truncated => "truncated",
        Change::Rewritten => "rewritten",
        Change::Replaced => "replaced",
    };
    Error::new("55000", format!("file \"{}\" was {change} while it was being read", path.display()))
        .hint("Run the query again. To update a file that is in use, append to it, or write a new one and rename it.")
}

pub(super) fn lost_pages(path: &Path) -> Error {
    Error::new(
        IO_ERROR,
        format!("could not read file \"{}\": it was truncated, or there was an I/O error", path.display()),
    )
    .hint("Run the query again. If nothing changed the file, check the storage that holds it.")
}
