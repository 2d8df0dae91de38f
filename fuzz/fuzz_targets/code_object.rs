//! A code object is refused, or else survives being written again, and goes through the loader.
#![no_main]

use std::sync::LazyLock;

use hsa_runtime::{CodeObject, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("the runtime starts"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(code) = CodeObject::from_elf(bytes) else {
        return;
    };
    let again = CodeObject::from_elf(&code.to_elf()).expect("what is written can be read");
    assert_eq!(again, code);
    if let Ok(executable) = RUNTIME.agent().load_unbound(&code) {
        for kernel in executable.kernels() {
            assert!(kernel.to_string().starts_with(kernel.name()));
            let _ = kernel.prepare(1, &[]);
        }
    }
});
