//! The table options that suit all the files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Notice;
use super::footer::Footer;
use super::outline::Outline;
use super::request::{Options, Request};
use super::sample::Sampler;
use crate::error::{BAD_FILE_FORMAT, Error, LIMIT_EXCEEDED, WRONG_OBJECT_TYPE};
use crate::options::TableOptions;
use crate::scan::DELIMITERS;

/// PostgreSQL's limit for a table.
pub const MOST_COLUMNS: usize = 1600;
/// Bounds the memory for the names in headers that differ.
const MOST_HEADER_BYTES: usize = 64 << 20;

pub struct Agreement {
    pub options: Options,
    pub notices: Vec<Notice>,
    /// The different headers, in the order of the files. Empty if the files have none.
    pub headers: Vec<Vec<String>>,
    /// The last file's header as it is written, if it has several names.
    pub header_line: Option<String>,
    /// The number of fields in files without a header.
    pub width: usize,
    pub delimiters: Vec<u8>,
    pub has_quoted_fields: bool,
}

/// What the files seen so far have in common. Lines are left out only if every file has them.
#[derive(Default)]
struct Tally {
    headers: Vec<Vec<String>>,
    known_headers: HashSet<Vec<String>>,
    header_bytes: usize,
    delimiters: Vec<u8>,
    title_lines: Option<(u64, u64)>,
    subheaders: Option<usize>,
    footer: Option<usize>,
    may_keep_footer: bool,
    empty_files: usize,
    has_backslash_nulls: bool,
    has_quoted_fields: bool,
    /// The latest outline, and the text above its rows.
    latest: Option<(Outline, Vec<u8>)>,
}

impl Agreement {
    pub fn reach(request: &Request, mut options: Options, paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut tally, parsed) = (Tally::default(), options.of_table()?);
        for path in paths {
            let mut sampler = Sampler::open(path, &parsed, &request.settings)?;
            if let Some(kind) = markup(&sampler.text).filter(|_| !options.has("header")) {
                return Err(Error::new(
                    WRONG_OBJECT_TYPE,
                    format!("file \"{}\" looks like {kind}, not CSV text", path.display()),
                )
                .hint("Export the data as CSV. If it is CSV after all, set header to 'true' or 'false'."));
            }
            let is_like_latest = |(outline, top): &(Outline, Vec<u8>)| {
                outline.header.is_some() && top.ends_with(b"\n") && sampler.text.starts_with(top)
            };
            if !tally.latest.as_ref().is_some_and(is_like_latest) {
                let sample = sampler.top(&parsed)?;
                let Some(outline) = Outline::of(&sample, &options, &parsed) else {
                    if !sample.is_whole_file(&parsed) {
                        return Err(Error::new(BAD_FILE_FORMAT, "found no header or row at the top of the file")
                            .hint("To leave out a great many remarks or blank lines, set comment or skip.")
                            .file(&path.to_string_lossy()));
                    }
                    tally.empty_files += 1;
                    continue;
                };
                if outline.is_single_quoted && options.decide("quote", '\'') {
                    return Self::reach(request, options, paths);
                }
                tally.add(&outline, path)?;
                let top = sample.text.text()[..outline.length].to_vec();
                tally.latest = Some((outline, top));
            }
            if !options.has("skip_footer") && !parsed.growing {
                tally.add_footer(sampler, &parsed)?;
            }
        }
        tally.conclude(options, &paths[0])
    }
}

impl Tally {
    fn add(&mut self, outline: &Outline, path: &Path) -> Result<(), Error> {
        let in_file = |error: Error| error.file(&path.to_string_lossy());
        if outline.width > MOST_COLUMNS {
            return Err(in_file(too_many_columns()));
        }
        if self.latest.as_ref().is_some_and(|(latest, _)| latest.header.is_some() != outline.header.is_some()) {
            return Err(in_file(Error::new(BAD_FILE_FORMAT, "only some of the files seem to have a header"))
                .hint("Set header to 'true' or 'false', or narrow the pattern."));
        }
        if let Some(header) = outline.header.as_ref().filter(|&header| self.known_headers.insert(header.clone())) {
            self.header_bytes += header.iter().map(|name| size_of::<String>() + name.len()).sum::<usize>();
            self.headers.push(header.clone());
        }
        if self.headers.len() > 1 && self.header_bytes > MOST_HEADER_BYTES {
            return Err(in_file(Error::new(LIMIT_EXCEEDED, "the files have too many different headers"))
                .hint("If they have no header, set header 'false'."));
        }
        if outline.width > 1 && !self.delimiters.contains(&outline.delimiter) {
            self.delimiters.push(outline.delimiter);
        }
        let lines = outline.title_lines;
        self.title_lines =
            Some(self.title_lines.map_or((lines, lines), |(least, most)| (least.min(lines), most.max(lines))));
        self.subheaders = Some(self.subheaders.unwrap_or(usize::MAX).min(outline.subheaders));
        self.has_backslash_nulls |= outline.has_backslash_nulls;
        self.has_quoted_fields |= outline.has_quoted_fields;
        Ok(())
    }

    fn add_footer(&mut self, sampler: Sampler, options: &TableOptions) -> Result<(), Error> {
        if let Some((outline, _)) = self.latest.as_ref().filter(|_| self.footer != Some(0)) {
            let Footer { records, may_follow_total } = Footer::of(&sampler.end()?, outline, options);
            self.may_keep_footer |= may_follow_total || self.footer.is_some_and(|others| others != records);
            self.footer = Some(self.footer.unwrap_or(usize::MAX).min(records));
        }
        Ok(())
    }

    fn conclude(self, mut options: Options, first_path: &Path) -> Result<Agreement, Error> {
        let Some((outline, _)) = self.latest else {
            return Err(Error::new(BAD_FILE_FORMAT, "cannot infer columns from an empty file")
                .hint("Declare the columns with CREATE FOREIGN TABLE, and set allow_empty 'true'.")
                .file(&first_path.to_string_lossy()));
        };
        let mut notices = Vec::new();
        let mut tell = |message: String, hint: &str| notices.push(Notice::new(message, hint));
        match self.delimiters[..] {
            [] => drop(options.decide("delimiter", ',')),
            [b'\t'] => drop(options.decide("delimiter", "\\t")),
            [only] => drop(options.decide("delimiter", char::from(only))),
            _ if outline.header.is_some() && self.delimiters.iter().all(|byte| DELIMITERS.contains(byte)) => {}
            _ => {
                return Err(Error::new(BAD_FILE_FORMAT, "the files have different delimiters")
                    .hint("Only a header can tell them apart. Narrow the pattern, or set delimiter."));
            }
        }
        if outline.header.is_none() {
            if options.decide("header", false) {
                tell(
                    "the first line looks like data, so it is read as a row".into(),
                    "If it is a header, set header 'true'.",
                );
            }
            if outline.is_spaced {
                options.decide("trim", true);
            }
        }
        let (least_titles, most_titles) = self.title_lines.unwrap_or_default();
        if least_titles > 0 {
            options.decide("skip", least_titles);
        }
        if most_titles > 0 {
            let bound = if most_titles > least_titles { "up to " } else { "" };
            let message = format!("left out {bound}{} of title at the top", counted(most_titles as usize, "line"));
            tell(message, "To choose how many, set skip.");
        }
        for (name, records, place) in [
            ("skip_after_header", self.subheaders, "below the header"),
            ("skip_footer", self.footer, "of footer at the end"),
        ] {
            if let Some(records @ 1..) = records {
                options.decide(name, records);
                tell(
                    format!("left out {} {place}", counted(records, "line")),
                    &format!("To keep all, set {name} '0'."),
                );
            }
        }
        if self.may_keep_footer {
            tell(
                "a last row may be a total or a footer, and is kept".into(),
                "To leave it out, set skip_footer to the number of records that end every file.",
            );
        }
        if self.empty_files > 0 && options.decide("allow_empty", true) {
            tell(
                format!("found {}", counted(self.empty_files, "empty file")),
                "The option allow_empty reads such a file as no rows.",
            );
        }
        if self.has_backslash_nulls {
            options.decide("null", "\\N");
        }
        let Self { headers, delimiters, has_quoted_fields, .. } = self;
        let header_line = outline.header_line.filter(|_| outline.width > 1);
        Ok(Agreement { options, notices, headers, header_line, width: outline.width, delimiters, has_quoted_fields })
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text that is often saved under a CSV file's name, and would pass for a table of one column.
fn markup(text: &[u8]) -> Option<&'static str> {
    let openings = [("<!doctype html", "HTML"), ("<html", "HTML"), ("<?xml", "XML"), ("{\"", "JSON"), ("[{", "JSON")];
    let opens = |opening: &str| {
        text.trim_ascii_start().get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening.as_bytes()))
    };
    openings.into_iter().find(|(opening, _)| opens(opening)).map(|(_, kind)| kind)
}

pub fn too_many_columns() -> Error {
    Error::new("54011", format!("tables can have at most {MOST_COLUMNS} columns"))
        .hint("Declare the columns that you need with CREATE FOREIGN TABLE; the file may have more.")
}
