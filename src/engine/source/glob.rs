//! Finds the files that a pattern with `*`, `?` and `**` names.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::failure;
use crate::error::{Error, INVALID_VALUE};

const WILDCARDS: [char; 2] = ['*', '?'];
const ENTRIES_PER_TICK: usize = 256;
const SKIP_DOTFILES: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(WILDCARDS)
}

/// The regular files that match, sorted bytewise. A pattern with no wildcard gives itself.
///
/// Wildcards skip dotfiles, and links that dangle or lead out of the folder before the first wildcard.
/// `**` enters each folder once, by its real name if it can, so links make neither loops nor doubles.
pub fn expand(pattern: &str, tick: fn()) -> Result<Vec<PathBuf>, Error> {
    let Some(wildcard) = pattern.find(WILDCARDS) else { return Ok(vec![pattern.into()]) };
    let (root, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let mut steps = rest.split('/').map(Step::new).collect::<Result<Vec<_>, _>>()?;
    if matches!(steps.last(), Some(Step::AnyFolders)) {
        steps.push(Step::new("*")?);
    }
    let mut walk = Walk::new(&steps, root, tick);
    while let Some((folder, step)) = walk.folders.pop().or_else(|| walk.linked_folders.pop_first()) {
        tick();
        walk.search(&folder, step)?;
    }
    walk.files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    walk.files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    Ok(walk.files)
}

/// One component of a pattern.
enum Step<'a> {
    Name(&'a str),
    Wildcard(Pattern),
    AnyFolders,
}

impl<'a> Step<'a> {
    fn new(component: &'a str) -> Result<Self, Error> {
        if component == "**" {
            return Ok(Self::AnyFolders);
        }
        if !is_glob(component) {
            return Ok(Self::Name(component));
        }
        let mut escaped = String::new();
        for character in component.chars() {
            match character {
                '[' | ']' => escaped.extend(['[', character, ']']),
                '*' if escaped.ends_with('*') => {}
                _ => escaped.push(character),
            }
        }
        let invalid = |error| {
            Error::new(INVALID_VALUE, format!("invalid glob \"{component}\": {error}")).hint("Use *, ? and **.")
        };
        Pattern::new(&escaped).map(Self::Wildcard).map_err(invalid)
    }
}

struct Walk<'a> {
    steps: &'a [Step<'a>],
    root: PathBuf,
    real_root: Option<PathBuf>,
    tick: fn(),
    /// Folders yet to be searched, each with the step that applies inside it.
    folders: Vec<(PathBuf, usize)>,
    /// The same for links, which wait until no real folder is left.
    linked_folders: BTreeSet<(PathBuf, usize)>,
    /// The device, inode and step of each folder that `**` has entered.
    entered: HashSet<(u64, u64, usize)>,
    files: Vec<PathBuf>,
}

impl<'a> Walk<'a> {
    fn new(steps: &'a [Step<'a>], root: &str, tick: fn()) -> Self {
        Self {
            steps,
            root: root.into(),
            real_root: None,
            tick,
            folders: vec![(root.into(), 0)],
            linked_folders: BTreeSet::new(),
            entered: HashSet::new(),
            files: Vec::new(),
        }
    }

    fn search(&mut self, folder: &Path, step: usize) -> Result<(), Error> {
        match &self.steps[step] {
            Step::Name(name) => {
                let path = folder.join(name);
                match if_present(path.symlink_metadata(), &path)? {
                    Some(facts) => self.accept(path, facts.file_type(), step + 1),
                    None => Ok(()),
                }
            }
            Step::Wildcard(pattern) => {
                self.list(folder, step + 1, |name, _| pattern.matches_with(&name.to_string_lossy(), SKIP_DOTFILES))
            }
            Step::AnyFolders => {
                let facts = if_present(or_current(folder).metadata(), folder)?;
                if !facts.is_some_and(|facts| self.entered.insert((facts.dev(), facts.ino(), step))) {
                    return Ok(());
                }
                self.folders.push((folder.to_owned(), step + 1));
                self.list(folder, step, |name, kind| !kind.is_file() && !name.as_encoded_bytes().starts_with(b"."))
            }
        }
    }

    fn list(&mut self, folder: &Path, next: usize, wanted: impl Fn(&OsStr, FileType) -> bool) -> Result<(), Error> {
        let shown = or_current(folder);
        let unreadable =
            |error| failure::from_os(format_args!("could not open directory \"{}\"", shown.display()), &error);
        let entries = match fs::read_dir(shown) {
            Err(error) if is_absence(&error) => return Ok(()),
            entries => entries.map_err(unreadable)?,
        };
        for (count, entry) in entries.enumerate() {
            if (count + 1).is_multiple_of(ENTRIES_PER_TICK) {
                (self.tick)();
            }
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name();
            if let Some(kind) = if_present(entry.file_type(), shown)?.filter(|&kind| wanted(&name, kind)) {
                self.accept(folder.join(name), kind, next)?;
            }
        }
        Ok(())
    }

    /// Takes a path that has matched every step before `next`.
    fn accept(&mut self, path: PathBuf, kind: FileType, next: usize) -> Result<(), Error> {
        let is_link = kind.is_symlink();
        let Some(kind) = (if is_link { self.target_within_root(&path)? } else { Some(kind) }) else { return Ok(()) };
        match (next == self.steps.len(), is_link) {
            (true, _) if kind.is_file() => self.files.push(path),
            (false, false) if kind.is_dir() => self.folders.push((path, next)),
            (false, true) if kind.is_dir() => self.linked_folders.extend([(path, next)]),
            _ => {}
        }
        Ok(())
    }

    fn target_within_root(&mut self, link: &Path) -> Result<Option<FileType>, Error> {
        if self.real_root.is_none() {
            self.real_root = if_present(or_current(&self.root).canonicalize(), &self.root)?;
        }
        match (if_present(link.canonicalize(), link)?, &self.real_root) {
            (Some(target), Some(root)) if target.starts_with(root) => {
                Ok(if_present(target.metadata(), link)?.map(|facts| facts.file_type()))
            }
            _ => Ok(None),
        }
    }
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP))
}

/// What is not there does not match. Any other failure is an error, lest the list come out short.
fn if_present<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>, Error> {
    match result {
        Err(error) if is_absence(&error) => Ok(None),
        result => result.map(Some).map_err(|error| failure::cannot_stat(path, &error)),
    }
}
