//! The CSV files in a folder, each with a name for its table.

use std::path::{Path, PathBuf};

use super::names::identifiers;
use crate::error::Error;
use crate::options::invalid_value;
use crate::source::{self, Stamp};

const EXTENSIONS: [&str; 2] = [".csv", ".tsv"];
const ARCHIVES: [&str; 4] = [".gz", ".gzip", ".zst", ".zstd"];

pub struct Entry {
    pub table: String,
    path: PathBuf,
}

impl Entry {
    /// The `filename` that means this file and no other.
    pub fn filename(&self) -> Result<&str, Error> {
        self.path.to_str().filter(|path| !source::is_glob(path)).ok_or_else(|| {
            Error::new("42602", format!("cannot import file \"{}\"", self.path.display()))
                .detail("Its name holds * or ?, which would match other files too, or is not UTF-8.")
                .hint(format!("Rename it, or leave it out with EXCEPT ({}).", self.table))
        })
    }
}

/// In the order of their names. As under a glob, dotfiles and links that lead elsewhere are left out.
pub fn list_folder(folder: &str, is_reserved: fn(&str) -> bool, tick: fn()) -> Result<Vec<Entry>, Error> {
    if folder.is_empty() || source::is_glob(folder) {
        return Err(invalid_value("directory", folder)
            .hint("Name one folder, without * or ?. For one table over many files, use csvfdw_create_table."));
    }
    let inside = format!("{}/", folder.trim_end_matches('/'));
    // A glob is silent about a folder that is missing, or is a file.
    Stamp::of(Path::new(&inside))?;
    let paths = source::expand(&format!("{inside}*"), tick)?;
    let files: Vec<_> = paths.into_iter().filter_map(|path| Some((stem(&path)?, path))).collect();
    let stems: Vec<_> = files.iter().map(|(stem, _)| stem.as_str()).collect();
    let tables = identifiers(&stems, is_reserved, |nth| format!("table_{}", nth + 1));
    Ok(files.into_iter().zip(tables).map(|((_, path), table)| Entry { table, path }).collect())
}

fn stem(path: &Path) -> Option<String> {
    fn without<'a>(name: &'a str, endings: &[&str]) -> Option<&'a str> {
        let (stem, ending) = name.split_at(name.rfind('.')?);
        endings.contains(&ending.to_ascii_lowercase().as_str()).then_some(stem)
    }
    let name = path.file_name()?.to_string_lossy();
    without(without(&name, &ARCHIVES).unwrap_or(&name), &EXTENSIONS).map(str::to_owned)
}
