//! Starts the runtime of a C library, as the environment asks.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;

use hsa_runtime::{Platform, Runtime, RuntimeBuilder};

/// Overrides for the platform's fields, as in `cores=2,fpu=rtl`.
pub const OVERRIDES: &str = "NYUZI_HSA_SET";

/// The most host threads that an accelerator may use.
pub const HOST_THREADS: &str = "NYUZI_HSA_HOST_THREADS";

/// Options that OpenCL compiles every program with, after the program's own.
pub const BUILD_OPTIONS: &str = "NYUZI_HSA_BUILD_OPTIONS";

/// The work-group for OpenCL's launches that name none, as in `16x16`.
pub const GROUP: &str = "NYUZI_HSA_GROUP";

/// Has kernels finalized without vectors, for `nyuzi-hsa advise`.
pub const SCALAR: &str = "NYUZI_HSA_SCALAR";

/// A file that gets a byte for each [`News`], so that `nyuzi-hsa launch` hears of all processes.
pub const LAUNCH_LOG: &str = "NYUZI_HSA_LAUNCH_LOG";

/// What `nyuzi-hsa launch` wants to know.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum News {
    /// A runtime has started.
    Started = b's',
    /// The checks have found something.
    Found = b'f',
}

/// Tells `nyuzi-hsa launch`, if that has started the program.
pub fn tell_launch(news: News) {
    if let Some(path) = env::var_os(LAUNCH_LOG) {
        // The file is gone if this process has outlived the command.
        let log = OpenOptions::new().append(true).open(path);
        _ = log.and_then(|mut log| log.write_all(&[news as u8]));
    }
}

/// The value of a variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

/// The platform that the environment chooses, with its overrides. This starts no thread.
pub fn platform() -> Result<Platform, String> {
    let platform = Platform::from_env().map_err(|error| error.to_string())?;
    let Some(overrides) = variable(OVERRIDES) else {
        return Ok(platform);
    };
    let changed = platform.with_overrides(overrides.split(','));
    changed.map_err(|error| format!("{OVERRIDES}: {error}"))
}

/// Starts a runtime whose kernels reach all memory of the process.
pub fn start(mut builder: RuntimeBuilder) -> Result<Runtime, String> {
    if env::var_os("RUST_LOG").is_some() {
        // It fails if an earlier start has done it.
        _ = env_logger::try_init();
    }
    if let Some(text) = variable(HOST_THREADS) {
        let refusal = |_| format!("{HOST_THREADS}: `{text}` is no whole number");
        builder = builder.host_threads(text.trim().parse().map_err(refusal)?);
    }
    if variable(SCALAR).is_some() {
        builder = builder.scalar();
    }
    let runtime = builder.start().map_err(|error| error.to_string())?;
    // SAFETY: a program that uses the full profile answers for what its kernels touch.
    #[allow(unsafe_code)]
    let shared = unsafe { runtime.share_process_memory() };
    shared.map_err(|error| format!("cannot open /proc/self/maps: {error}"))?;
    tell_launch(News::Started);
    Ok(runtime)
}
