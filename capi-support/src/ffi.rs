//! What C passes in. Only a C caller can make these, and it promises that a pointer that is not
//! null is valid for what the API's header says is done with it. `S` is the API's status code.
#![allow(unsafe_code, reason = "all of C's pointers are followed here")]

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::fs::File;
use std::marker::PhantomData;
use std::os::fd::{BorrowedFd, RawFd};
use std::{io, ptr, slice};

use bytemuck::NoUninit;

use crate::StatusCode;

/// Where a result goes.
#[repr(transparent)]
pub struct Out<T, S>(*mut T, PhantomData<S>);

impl<T, S: StatusCode> Out<T, S> {
    /// Nowhere.
    pub fn null() -> Self {
        Self(ptr::null_mut(), PhantomData)
    }

    /// Refuses a null pointer before any work is done.
    pub fn check(&self) -> Result<(), S> {
        if self.0.is_null() {
            return Err(S::BAD_POINTER);
        }
        Ok(())
    }

    /// Stores the result.
    pub fn put(&self, value: T) -> Result<(), S> {
        self.check()?;
        // SAFETY: the caller provides room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// Where a result goes whose type depends on what was asked for.
impl<S: StatusCode> Out<c_void, S> {
    /// Stores a value.
    pub fn set(&self, value: impl NoUninit) -> Result<(), S> {
        self.set_bytes(bytemuck::bytes_of(&value))
    }

    /// Stores bytes.
    pub fn set_bytes(&self, bytes: &[u8]) -> Result<(), S> {
        self.check()?;
        // SAFETY: the caller provides room for what it asks for.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.cast(), bytes.len()) };
        Ok(())
    }

    /// Copies bytes, which may overlap these, and which kernels may be using.
    pub fn copy_from(&self, source: &In<u8, S>, bytes: usize) -> Result<(), S> {
        self.check()?;
        if source.0.is_null() {
            return Err(S::BAD_POINTER);
        }
        // SAFETY: the caller provides that many bytes at each.
        unsafe { ptr::copy(source.0, self.0.cast(), bytes) };
        Ok(())
    }
}

/// The first of some values that the caller provides.
#[repr(transparent)]
pub struct In<T, S>(*const T, PhantomData<S>);

impl<T, S: StatusCode> In<T, S> {
    /// No values.
    pub fn null() -> Self {
        Self(ptr::null(), PhantomData)
    }

    /// Where they lie.
    pub fn address(&self) -> u64 {
        self.0.expose_provenance() as u64
    }

    /// A copy of the first.
    pub fn value(&self) -> Result<T, S>
    where
        T: Copy,
    {
        Ok(self.slice(1)?[0])
    }

    /// As many of them as the caller says there are.
    pub fn slice(&self, length: usize) -> Result<&[T], S> {
        if length == 0 {
            return Ok(&[]);
        }
        let fits = length <= isize::MAX as usize / size_of::<T>();
        if self.0.is_null() || !self.0.is_aligned() || !fits {
            return Err(S::BAD_POINTER);
        }
        // SAFETY: the caller provides as many values as it says, for as long as the call lasts.
        Ok(unsafe { slice::from_raw_parts(self.0, length) })
    }
}

/// A string that the caller provides.
impl<S: StatusCode> In<c_char, S> {
    /// Its bytes, unless it is null.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the caller provides a terminated string, for as long as the call lasts.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// Its text, unless it is null.
    pub fn optional(&self) -> Option<Cow<'_, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    /// Its text.
    pub fn get(&self) -> Result<Cow<'_, str>, S> {
        self.optional().ok_or(S::BAD_POINTER)
    }
}

/// Bytes that the caller provides, perhaps for longer than the call. Kernels may be using them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Memory<S>(usize, PhantomData<S>);

impl<S: StatusCode> Memory<S> {
    /// Where they begin.
    pub fn address(self) -> Result<u64, S> {
        self.at(0).map(|_| self.0 as u64)
    }

    fn at(self, offset: usize) -> Result<*mut u8, S> {
        let address = self.0.checked_add(offset).filter(|_| self.0 != 0);
        (address.map(ptr::with_exposed_provenance_mut)).ok_or(S::BAD_POINTER)
    }

    /// Stores bytes from `offset` on.
    pub fn write(self, offset: usize, bytes: &[u8]) -> Result<(), S> {
        // SAFETY: the caller provides as much memory as it says, and asks for this part to be written.
        unsafe { ptr::copy(bytes.as_ptr(), self.at(offset)?, bytes.len()) };
        Ok(())
    }

    /// Copies the bytes at `from` in `source` to `offset`. They may overlap.
    pub fn copy(self, offset: usize, source: Self, from: usize, bytes: usize) -> Result<(), S> {
        // SAFETY: the caller provides as much memory as it says at each.
        unsafe { ptr::copy(source.at(from)?, self.at(offset)?, bytes) };
        Ok(())
    }
}

/// A file descriptor that the caller lends for one call.
#[repr(transparent)]
pub struct Descriptor(RawFd);

impl Descriptor {
    /// The same open file, under a descriptor of our own.
    pub fn duplicate(&self) -> io::Result<File> {
        if self.0 < 0 {
            return Err(io::Error::from_raw_os_error(libc::EBADF));
        }
        // SAFETY: it is not -1, and the caller keeps it open for as long as the call lasts.
        let borrowed = unsafe { BorrowedFd::borrow_raw(self.0) };
        Ok(borrowed.try_clone_to_owned()?.into())
    }
}
