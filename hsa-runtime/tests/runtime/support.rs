//! Small kernels, and a system to run them on.

use std::fmt::{Debug, Display};

use hsa_runtime::{Executable, Kernel, Mode, Platform, Queue, Runtime};

/// Stores `%value` at `%out[%first + id]`, on line 6 of its module.
pub(crate) const FILL: &str = "
prog kernel &fill(kernarg_uA %out, kernarg_u32 %first, kernarg_u32 %value) {
    workitemabsid_u32 $s0, 0; ld_kernarg_u32 $s1, [%first]; add_u32 $s0, $s0, $s1;
    ld_kernarg_u32 $s2, [%value]; ld_kernarg_uA $A5, [%out];
    WIDEN $A6, $s0; shl_uA $A6, $A6, 2; add_uA $A5, $A5, $A6;
    st_global_align(4)_u32 $s2, [$A5];
    ret;
};";

pub(crate) const ENDLESS: &str = "prog kernel &endless() { @again: br @again; };";

/// Puts a module's header before `body`, in which `uA`, `$A` and `WIDEN` follow the address size.
pub(crate) fn module(large: bool, body: &str) -> String {
    let [model, address, register, widen] = match large {
        true => ["large", "_u64", "$d", "cvt_u64_u32"],
        false => ["small", "_u32", "$s", "mov_b32"],
    };
    let body = body
        .replace("_uA", address)
        .replace("$A", register)
        .replace("WIDEN", widen);
    format!("module &m:1:0:$full:${model}:$default;{body}")
}

/// The default platform with overrides, whatever the environment says.
pub(crate) fn start(overrides: &[&str]) -> Runtime {
    let platform = Platform::default().with_overrides(overrides).unwrap();
    Runtime::builder()
        .platform(platform)
        .mode(Mode::Fast)
        .start()
        .unwrap()
}

pub(crate) fn compile(runtime: &Runtime, large: bool, body: &str) -> Executable {
    runtime
        .agent()
        .compile("test.hsail", module(large, body))
        .unwrap()
}

/// A new runtime, a queue, and the first kernel of `body`.
pub(crate) fn set_up(large: bool, body: &str) -> (Runtime, Queue, Kernel) {
    let runtime = start(&[]);
    let kernel = compile(&runtime, large, body).kernels()[0].clone();
    let queue = runtime.agent().queue().unwrap();
    (runtime, queue, kernel)
}

#[track_caller]
pub(crate) fn assert_refused(result: Result<impl Debug, impl Display>, expected: &str) {
    let message = match result {
        Ok(value) => panic!("expected an error with {expected:?}, but got {value:?}"),
        Err(error) => error.to_string(),
    };
    assert!(
        message.contains(expected),
        "{expected:?} is not in {message:?}"
    );
}
