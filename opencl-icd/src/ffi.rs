//! The conventions that OpenCL's functions share: statuses, lists, properties and queries.

use bytemuck::NoUninit;

use crate::checks::report_failed_call;
use crate::cl::*;
use crate::handles::Handle;
use crate::memory::Pointer;
pub(crate) use crate::pointers::{In, Out};
use crate::status::{Failure, Result, Status, ensure, guard};

/// Runs the body of the API's `function`. Every failure that the program sees comes through here.
fn run<T>(function: &str, body: impl FnOnce() -> Result<T>) -> Result<T, Status> {
    guard(body).map_err(|failure| {
        report_failed_call(function, &failure);
        failure.status()
    })
}

/// Runs the body of a function that returns a status.
pub(crate) fn call(function: &str, body: impl FnOnce() -> Result) -> Status {
    run(function, body).err().unwrap_or(CL_SUCCESS)
}

/// Runs the body of a function that returns an object or a pointer, which is null on failure.
pub(crate) fn create<T: Default>(
    function: &str,
    status: Out<Status>,
    body: impl FnOnce() -> Result<T>,
) -> T {
    let outcome = run(function, body);
    status.put_if_wanted(*outcome.as_ref().err().unwrap_or(&CL_SUCCESS));
    outcome.unwrap_or_default()
}

/// A list that is null if and only if it is empty.
pub(crate) fn optional_list<'a, T>(count: u32, values: &'a In<T>, name: &str) -> Result<&'a [T]> {
    ensure!(
        count != 0 || values.is_null(),
        CL_INVALID_VALUE,
        "`{name}` is not null, but its length is given as 0"
    );
    ensure!(
        count == 0 || !values.is_null(),
        CL_INVALID_VALUE,
        "`{name}` is null, but its length is given as {count}"
    );
    values.slice(count as usize, name)
}

/// A list that must not be empty.
pub(crate) fn required_list<'a, T>(count: u32, values: &'a In<T>, name: &str) -> Result<&'a [T]> {
    ensure!(
        count != 0,
        CL_INVALID_VALUE,
        "the length of `{name}` is given as 0"
    );
    values.slice(count as usize, name)
}

/// Names and values in turn, with the 0 that ends them. It is empty for a null pointer.
#[derive(Default)]
pub(crate) struct Properties(pub(crate) Vec<u64>);

impl Properties {
    /// Fails with `refusal` for a name that is not `known`, or that comes twice.
    pub(crate) fn read(list: &In<u64>, known: &[u32], refusal: Status) -> Result<Self> {
        let mut properties = Self::default();
        if list.is_null() {
            return Ok(properties);
        }
        loop {
            let index = properties.0.len();
            let name = list.slice(index + 1, "properties")?[index];
            if name == 0 {
                properties.0.push(0);
                return Ok(properties);
            }
            let is_known = known.iter().any(|&it| u64::from(it) == name);
            ensure!(
                is_known,
                refusal,
                "the property {name:#x} is not supported here"
            );
            let is_first = properties.get(name as u32).is_none();
            ensure!(is_first, refusal, "the property {name:#x} is given twice");
            properties
                .0
                .extend(&list.slice(index + 2, "properties")?[index..]);
        }
    }

    pub(crate) fn get(&self, name: u32) -> Option<u64> {
        let mut pairs = self.0.chunks_exact(2);
        Some(pairs.find(|pair| pair[0] == u64::from(name))?[1])
    }
}

/// Runs the body of a `clGet...Info` function, which gives the answer's bytes.
pub(crate) fn query(
    function: &str,
    room: usize,
    out: Pointer,
    size: Out<usize>,
    body: impl FnOnce() -> Result<Vec<u8>>,
) -> Status {
    call(function, || {
        let answer = body()?;
        if !out.is_null() {
            check_room(room, answer.len())?;
            out.span(answer.len(), "param_value")?.write(&answer);
        }
        size.put_if_wanted(answer.len());
        Ok(())
    })
}

/// Fails unless a query's answer fits the room that the program has for it.
pub(crate) fn check_room(room: usize, bytes: usize) -> Result {
    ensure!(
        room >= bytes,
        CL_INVALID_VALUE,
        "the answer has {bytes} bytes, but `param_value_size` is {room}"
    );
    Ok(())
}

pub(crate) fn unknown_query(name: u32) -> Failure {
    CL_INVALID_VALUE.because(format_args!(
        "`param_name` is {name:#x}, which this function has no answer to"
    ))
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
pub(crate) fn give_handles(
    all: &[Handle],
    name: &str,
    room: u32,
    out: Pointer,
    count: Out<u32>,
) -> Result {
    if out.is_null() {
        ensure!(
            !count.is_null(),
            CL_INVALID_VALUE,
            "both `{name}` and `num_{name}` are null"
        );
    } else {
        ensure!(
            room != 0,
            CL_INVALID_VALUE,
            "`{name}` is not null, but `num_entries` is 0"
        );
        let given = list(&all[..all.len().min(room as usize)]);
        out.span(given.len(), name)?.write(&given);
    }
    count.put_if_wanted(all.len() as u32);
    Ok(())
}
