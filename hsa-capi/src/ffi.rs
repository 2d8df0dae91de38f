//! What C passes in. Only a C caller can make these, and it promises that a pointer that is not
//! null is valid for what `hsa.h` says is done with it.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use bytemuck::NoUninit;

use crate::status::{Result, Status};

/// Any of the API's structures that hold one 64-bit handle. They are passed as that number is.
pub(crate) type Handle = u64;

/// What the caller wants its callback to be given.
pub(crate) type UserData = *mut c_void;

/// The callback of an iteration over handles.
pub(crate) type Visitor = Option<extern "C" fn(Handle, UserData) -> Status>;

/// The callback of an iteration over the handles that belong to another.
pub(crate) type MemberVisitor = Option<extern "C" fn(Handle, Handle, UserData) -> Status>;

/// Refuses a null callback.
pub(crate) fn required<T>(callback: Option<T>) -> Result<T> {
    callback.ok_or(Status::INVALID_ARGUMENT)
}

/// Visits handles until the callback gives anything but success.
pub(crate) fn visit(
    handles: impl IntoIterator<Item = Handle>,
    visitor: Visitor,
    data: UserData,
) -> Result {
    let visitor = required(visitor)?;
    (handles.into_iter()).try_for_each(|handle| visitor(handle, data).into_result())
}

/// Where a result goes.
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub(crate) fn null() -> Self {
        Self(ptr::null_mut())
    }

    /// Refuses a null pointer before any work is done.
    pub(crate) fn check(&self) -> Result {
        Status::INVALID_ARGUMENT.unless(!self.0.is_null())
    }

    pub(crate) fn put(&self, value: T) -> Result {
        self.check()?;
        // SAFETY: the caller provides room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// Where an attribute goes, whose type depends on which it is.
pub(crate) type Attribute = Out<c_void>;

impl Attribute {
    pub(crate) fn set(&self, value: impl NoUninit) -> Result {
        self.set_bytes(bytemuck::bytes_of(&value))
    }

    pub(crate) fn set_bytes(&self, bytes: &[u8]) -> Result {
        self.check()?;
        // SAFETY: the caller provides room for the attribute that it asks for.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.cast(), bytes.len()) };
        Ok(())
    }

    /// Fills a `char[64]`.
    pub(crate) fn set_name(&self, name: &str) -> Result {
        let mut field = [0; 64];
        (field[..63].iter_mut().zip(name.bytes())).for_each(|(to, from)| *to = from);
        self.set_bytes(&field)
    }
}

/// The first of some values that the caller provides.
#[repr(transparent)]
pub(crate) struct In<T>(*const T);

impl<T> In<T> {
    pub(crate) fn null() -> Self {
        Self(ptr::null())
    }

    pub(crate) fn address(&self) -> u64 {
        self.0.expose_provenance() as u64
    }

    pub(crate) fn slice(&self, length: usize) -> Result<&[T]> {
        if length == 0 {
            return Ok(&[]);
        }
        let fits = length <= isize::MAX as usize / size_of::<T>();
        Status::INVALID_ARGUMENT.unless(!self.0.is_null() && self.0.is_aligned() && fits)?;
        // SAFETY: the caller provides as many values as it says, for as long as the call lasts.
        Ok(unsafe { slice::from_raw_parts(self.0, length) })
    }
}

/// A string that the caller provides.
pub(crate) type Text = In<c_char>;

impl Text {
    pub(crate) fn optional(&self) -> Option<Cow<'_, str>> {
        // SAFETY: the caller provides a terminated string, for as long as the call lasts.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy())
    }

    pub(crate) fn get(&self) -> Result<Cow<'_, str>> {
        required(self.optional())
    }
}
