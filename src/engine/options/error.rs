//! Why options are refused, in PostgreSQL's style.

pub(super) const INVALID_VALUE: &str = "22023";
pub(super) const NOT_SUPPORTED: &str = "0A000";
pub(super) const SYNTAX_ERROR: &str = "42601";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct OptionError {
    pub sqlstate: &'static str,
    pub message: String,
    pub hint: Option<String>,
}

impl OptionError {
    pub(super) fn new(sqlstate: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { sqlstate, message: message.into(), hint: Some(hint.into()) }
    }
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

    pub fn of(self, name: &str, value: &str) -> OptionError {
        OptionError::new(self.sqlstate, format!("invalid value for option \"{name}\": \"{value}\""), self.hint)
    }
}
