//! OpenCL's error codes, whose values are in `cl`, and the failures that give one a reason.

use std::fmt::{self, Display};

use crate::cl::{CL_INVALID_VALUE, CL_OUT_OF_HOST_MEMORY, status_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(pub(crate) i32);

/// An error code with its reason. Only [`Status::because`] makes one.
#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    reason: String,
}

pub(crate) type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Returns a failure unless a condition holds. The reason is formatted only if it does not.
macro_rules! ensure {
    ($holds:expr, $status:expr, $($reason:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($status.because(format_args!($($reason)+)));
        }
    };
}

pub(crate) use ensure;

impl Status {
    /// A reason is a short clause in lower case. It names parameters as OpenCL's headers do.
    #[cold]
    pub(crate) fn because(self, reason: impl Display) -> Failure {
        Failure {
            status: self,
            reason: reason.to_string(),
        }
    }
}

impl Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match status_name(*self) {
            Some(name) => formatter.write_str(name),
            // A program may end a user event with any negative number.
            None => write!(formatter, "status {}", self.0),
        }
    }
}

impl capi_support::StatusCode for Status {
    const BAD_POINTER: Self = CL_INVALID_VALUE;
    const INTERNAL_ERROR: Self = CL_OUT_OF_HOST_MEMORY;
}

impl Failure {
    pub(crate) fn status(&self) -> Status {
        self.status
    }

    pub(crate) fn reason(&self) -> &str {
        &self.reason
    }

    /// The same reason, for a function that has another code for it.
    pub(crate) fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// Says what the reason is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        let Self { status, reason } = self;
        status.because(format_args!("{subject}: {reason}"))
    }

    /// Prints the reason even without checks, where nobody could guess it from the code.
    pub(crate) fn printed(self) -> Self {
        capi_support::complain(&self.reason);
        self
    }
}

/// Runs `body` with the default floating-point state, and turns a panic into a failure.
pub(crate) fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome: Result<Result<T>, Status> = capi_support::guard(|| Ok(body()));
    outcome.unwrap_or_else(|status| Err(status.because("the driver has a fault of its own")))
}
