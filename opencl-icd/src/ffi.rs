//! The conventions that OpenCL's functions share: statuses, lists, properties and queries.

use bytemuck::NoUninit;

use crate::cl::*;
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::status::{Result, Status};

pub(crate) type In<T> = capi_support::ffi::In<T, Status>;
pub(crate) type Out<T> = capi_support::ffi::Out<T, Status>;

/// Runs the body of a function that returns a status.
pub(crate) fn call(body: impl FnOnce() -> Result) -> Status {
    capi_support::guard(body).err().unwrap_or(CL_SUCCESS)
}

/// Runs the body of a function that returns an object or a pointer, which is null on failure.
pub(crate) fn create<T: Default>(status: Out<Status>, body: impl FnOnce() -> Result<T>) -> T {
    let outcome = capi_support::guard(body);
    put_if_wanted(&status, *outcome.as_ref().err().unwrap_or(&CL_SUCCESS));
    outcome.unwrap_or_default()
}

pub(crate) fn put_if_wanted<T>(out: &Out<T>, value: T) {
    _ = out.put(value);
}

pub(crate) fn is_null<T>(values: &In<T>) -> bool {
    values.address() == 0
}

/// A list that is null if and only if it is empty.
pub(crate) fn optional_list<T>(count: u32, values: &In<T>) -> Result<&[T]> {
    CL_INVALID_VALUE.unless((count == 0) == is_null(values))?;
    values.slice(count as usize)
}

/// A list that must not be empty.
pub(crate) fn required_list<T>(count: u32, values: &In<T>) -> Result<&[T]> {
    CL_INVALID_VALUE.unless(count != 0)?;
    values.slice(count as usize)
}

/// Names and values in turn, with the 0 that ends them. It is empty for a null pointer.
#[derive(Default)]
pub(crate) struct Properties(pub(crate) Vec<u64>);

impl Properties {
    /// Fails with `refusal` for a name that is not `known`, or that comes twice.
    pub(crate) fn read(list: &In<u64>, known: &[u32], refusal: Status) -> Result<Self> {
        let mut properties = Self::default();
        if is_null(list) {
            return Ok(properties);
        }
        loop {
            let index = properties.0.len();
            let name = list.slice(index + 1)?[index];
            if name == 0 {
                properties.0.push(0);
                return Ok(properties);
            }
            let name = known.iter().find(|&&it| u64::from(it) == name);
            refusal.unless(name.is_some_and(|&it| properties.get(it).is_none()))?;
            properties.0.extend(&list.slice(index + 2)?[index..]);
        }
    }

    pub(crate) fn get(&self, name: u32) -> Option<u64> {
        let mut pairs = self.0.chunks_exact(2);
        Some(pairs.find(|pair| pair[0] == u64::from(name))?[1])
    }
}

/// Runs the body of a `clGet...Info` function, which gives the answer's bytes.
pub(crate) fn query(
    room: usize,
    out: Pointer,
    size: Out<usize>,
    body: impl FnOnce() -> Result<Vec<u8>>,
) -> Status {
    call(|| {
        let answer = body()?;
        if !out.is_null() {
            CL_INVALID_VALUE.unless(room >= answer.len())?;
            out.span(answer.len())?.write(&answer);
        }
        put_if_wanted(&size, answer.len());
        Ok(())
    })
}

pub(crate) fn value<T: NoUninit>(value: T) -> Vec<u8> {
    bytemuck::bytes_of(&value).to_vec()
}

pub(crate) fn list<T: NoUninit>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

pub(crate) fn boolean(holds: bool) -> Vec<u8> {
    value(u32::from(holds))
}

pub(crate) fn text(text: impl AsRef<[u8]>) -> Vec<u8> {
    [text.as_ref(), &[0]].concat()
}

/// Answers a call for platforms or devices with as many as there is room for.
pub(crate) fn give_handles(all: &[Handle], room: u32, out: Pointer, count: Out<u32>) -> Result {
    let is_wanted = if out.is_null() {
        count.check().is_ok()
    } else {
        room != 0
    };
    CL_INVALID_VALUE.unless(is_wanted)?;
    if !out.is_null() {
        let given = list(&all[..all.len().min(room as usize)]);
        out.span(given.len())?.write(&given);
    }
    put_if_wanted(&count, all.len() as u32);
    Ok(())
}
