//! How a command ends.

use std::io;
use std::process::ExitCode;

use super::text;

pub type Result<T> = std::result::Result<T, Error>;

/// The end of a command that ran through all its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Success,
    /// An input or a check failed, and the user has been told.
    Failure,
}

impl Outcome {
    /// A failure if this is one, or if `failed`.
    pub fn or_failed(self, failed: bool) -> Self {
        if failed { Self::Failure } else { self }
    }
}

/// What stops a command early.
#[derive(Debug)]
pub enum Error {
    /// A wrong call: exit status 2.
    Usage(String),
    /// Exit status 1.
    Failed(String),
    /// Nobody reads the output any more, which is no fault.
    ClosedPipe,
}

/// For writes to standard output. An error on a named file should become [`Error::Failed`] with that name.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }
}

pub fn exit_code(result: Result<Outcome>) -> ExitCode {
    let (status, message) = match result {
        Ok(Outcome::Success) | Err(Error::ClosedPipe) => return ExitCode::SUCCESS,
        Ok(Outcome::Failure) => return ExitCode::FAILURE,
        Err(Error::Failed(message)) => (1, message),
        Err(Error::Usage(message)) => (2, message),
    };
    text::error(&message);
    ExitCode::from(status)
}
