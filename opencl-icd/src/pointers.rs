//! The typed pointers that C passes in. Whoever follows one gives its parameter's name, for the
//! reason of a failure.

use std::borrow::Cow;
use std::ffi::c_char;
use std::fmt::Display;

use crate::status::{Failure, Result, Status};

/// The first of some values that the caller provides.
#[repr(transparent)]
pub(crate) struct In<T>(capi_support::ffi::In<T, Status>);

/// Where a result goes.
#[repr(transparent)]
pub(crate) struct Out<T>(capi_support::ffi::Out<T, Status>);

fn null(status: Status, name: impl Display) -> Failure {
    status.because(format_args!("`{name}` is null"))
}

impl<T> In<T> {
    pub(crate) fn null() -> Self {
        Self(capi_support::ffi::In::null())
    }

    pub(crate) fn is_null(&self) -> bool {
        self.0.address() == 0
    }

    /// A copy of the first.
    pub(crate) fn value(&self, name: &str) -> Result<T>
    where
        T: Copy,
    {
        Ok(self.slice(1, name)?[0])
    }

    /// As many as the caller says there are.
    pub(crate) fn slice(&self, length: usize, name: impl Display) -> Result<&[T]> {
        self.0.slice(length).map_err(|status| {
            let alignment = align_of::<T>();
            if self.is_null() {
                null(status, name)
            } else if !self.0.address().is_multiple_of(alignment as u64) {
                status.because(format_args!("`{name}` is not aligned to {alignment} bytes"))
            } else {
                status.because(format_args!("`{name}` cannot be {length} elements long"))
            }
        })
    }
}

impl In<c_char> {
    /// The string's bytes, unless it is null.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        self.0.bytes()
    }

    pub(crate) fn text(&self, name: impl Display) -> Result<Cow<'_, str>> {
        self.0.get().map_err(|status| null(status, name))
    }
}

impl<T> Out<T> {
    pub(crate) fn null() -> Self {
        Self(capi_support::ffi::Out::null())
    }

    pub(crate) fn is_null(&self) -> bool {
        self.0.check().is_err()
    }

    /// Stores a result that the caller must ask for.
    pub(crate) fn put(&self, value: T, name: &str) -> Result {
        self.0.put(value).map_err(|status| null(status, name))
    }

    pub(crate) fn put_if_wanted(&self, value: T) {
        _ = self.0.put(value);
    }
}
