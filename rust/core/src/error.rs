//! The one error type of the core. Each variant carries the value at fault.

/// What the core returns.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the core refused or abandoned a call.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs)] // The messages say what each field is.
pub enum Error {
    #[error("unknown {kind} '{name}'; choose from {}", known.join(", "))]
    Unknown { kind: &'static str, name: String, known: Vec<&'static str> },
    #[error("expected {expected} {what}, got {found}")]
    Size { what: &'static str, expected: usize, found: usize },
    #[error("{what} {index} is out of range: there are {count}")]
    OutOfRange { what: &'static str, index: i64, count: usize },
    #[error("{name} must be {expected}, got {value}")]
    Parameter { name: &'static str, expected: &'static str, value: f64 },
    #[error("row {row} {fault}")]
    Row { row: usize, fault: &'static str },
    #[error("there are no {0}")]
    Empty(&'static str),
    #[error("the stored {0} are damaged; restore them from a copy, or build them again")]
    Damaged(&'static str),
    #[error("could not start {threads} threads: {cause}")]
    Threads { threads: usize, cause: String },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Passes if there are as many of `what` as there should be.
    pub fn check_size(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::Size { what, expected, found }) }
    }
}

/// Finds `name` in a table of named choices, or lists the choices in the error.
pub fn look_up<T: Copy>(kind: &'static str, name: &str, table: &[(&'static str, T)]) -> Result<T> {
    match table.iter().find(|(known, _)| *known == name) {
        Some(&(_, choice)) => Ok(choice),
        None => Err(Error::Unknown {
            kind,
            name: name.to_owned(),
            known: table.iter().map(|&(known, _)| known).collect(),
        }),
    }
}
