//! Why an option's value is refused, in PostgreSQL's style.

use crate::error::{Error, INVALID_VALUE};

pub(super) const NOT_SUPPORTED: &str = "0A000";
pub(super) const SYNTAX_ERROR: &str = "42601";

pub fn invalid_value(name: &str, value: &str) -> Error {
    Error::new(INVALID_VALUE, format!("invalid value for option \"{name}\": \"{value}\""))
}

/// A bad value. The option's name is added by whoever knows it.
pub(super) struct Refusal {
    pub sqlstate: &'static str,
    pub hint: String,
}

impl Refusal {
    pub fn new(hint: impl Into<String>) -> Self {
        Self { sqlstate: INVALID_VALUE, hint: hint.into() }
    }

    /// Gives the refusal the code that file_fdw has for it.
    pub fn coded(self, sqlstate: &'static str) -> Self {
        Self { sqlstate, ..self }
    }

    pub fn of(self, name: &str, value: &str) -> Error {
        let mut error = invalid_value(name, value).hint(self.hint);
        error.sqlstate = self.sqlstate.to_owned();
        error
    }
}
