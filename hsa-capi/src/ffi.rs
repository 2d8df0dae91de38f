//! The types of the API's parameters and callbacks.

use std::ffi::{c_char, c_void};

pub(crate) use capi_support::handles::Handle;

use crate::status::{Result, Status};

/// Where a result goes.
pub(crate) type Out<T> = capi_support::ffi::Out<T, Status>;

/// Where an attribute goes, whose type depends on which it is.
pub(crate) type Attribute = Out<c_void>;

/// The first of some values that the caller provides.
pub(crate) type In<T> = capi_support::ffi::In<T, Status>;

/// Bytes that the caller provides, perhaps for longer than the call.
pub(crate) type Memory = capi_support::ffi::Memory<Status>;

/// A string that the caller provides.
pub(crate) type Text = In<c_char>;

/// The living objects of one kind.
pub(crate) type Table<T> = capi_support::handles::Table<T, Status>;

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

/// The value of an enumeration that has the same codes in C as in BRIG.
pub(crate) fn from_code<T>(code: u32, decode: fn(u16) -> Option<T>) -> Result<T> {
    required(u16::try_from(code).ok().and_then(decode))
}

/// Calls the program's own code, and fails with any status but success.
pub(crate) fn call_back(callback: impl FnOnce() -> Status) -> Result {
    host::with_callers_floats(callback).into_result()
}

/// Visits handles until the callback gives anything but success.
pub(crate) fn visit(
    handles: impl IntoIterator<Item = Handle>,
    visitor: Visitor,
    data: UserData,
) -> Result {
    let visitor = required(visitor)?;
    (handles.into_iter()).try_for_each(|handle| call_back(|| visitor(handle, data)))
}

/// A name as a `char[64]`.
pub(crate) fn name_field(name: &str) -> [u8; 64] {
    let mut field = [0; 64];
    let length = name.len().min(field.len() - 1);
    field[..length].copy_from_slice(&name.as_bytes()[..length]);
    field
}
