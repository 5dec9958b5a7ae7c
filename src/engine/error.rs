//! What goes wrong, in the terms of a PostgreSQL error report.

pub const SUCCESS: &str = "00000";
pub const BAD_FILE_FORMAT: &str = "22P04";
pub const INVALID_ENCODING: &str = "22021";
pub const INVALID_VALUE: &str = "22023";
pub const WRONG_OBJECT_TYPE: &str = "42809";
pub const LIMIT_EXCEEDED: &str = "54000";
pub const INTERNAL: &str = "XX000";

/// COPY shows this much of a value.
const SHOWN_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Report>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub sqlstate: String,
    pub message: String,
    pub detail: Option<String>,
    /// More detail, which shows fields of the file that the table may not declare.
    pub contents: Option<String>,
    /// In place of the message, for a user who may see such fields.
    pub revealing_message: Option<String>,
    pub hint: Option<String>,
    pub file: Option<String>,
    /// Whether `file` is the command of a program.
    pub is_program: bool,
    pub line: Option<u64>,
    pub column: Option<String>,
    /// The start of the column's value.
    pub value: Option<String>,
}

impl Error {
    pub fn new(sqlstate: impl Into<String>, message: impl Into<String>) -> Self {
        Self(Box::new(Report { sqlstate: sqlstate.into(), message: message.into(), ..Report::default() }))
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }

    pub fn contents(mut self, contents: impl Into<String>) -> Self {
        self.contents = Some(contents.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn file(mut self, file: &str) -> Self {
        self.file = Some(file.to_owned());
        self
    }

    /// Names the file, or the program whose output is at fault.
    pub fn input(mut self, name: &str, is_program: bool) -> Self {
        self.is_program = is_program;
        self.file(name)
    }

    pub fn line(mut self, line: u64) -> Self {
        self.line = Some(line);
        self
    }

    pub fn column(mut self, column: Option<&str>) -> Self {
        self.column = column.map(str::to_owned);
        self
    }

    pub fn value(mut self, value: &[u8]) -> Self {
        self.value = Some(excerpt(value));
        self
    }
}

impl std::ops::Deref for Error {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

impl std::ops::DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Report {
        &mut self.0
    }
}

/// Text that any message can hold.
pub fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}

/// The start of `bytes`, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    let mut text = printable(&bytes[..bytes.len().min(SHOWN_BYTES + 4)]);
    if bytes.len() > SHOWN_BYTES {
        text.truncate(text.floor_char_boundary(SHOWN_BYTES));
        text.push_str("...");
    }
    text
}
