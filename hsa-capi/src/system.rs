//! The one runtime of the process, from the first `hsa_init` to the last `hsa_shut_down`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hsa_runtime::{Runtime, Signal};
use parking_lot::Mutex;

use crate::code_object::Code;
use crate::ffi::Attribute;
use crate::handles::Table;
use crate::linker::Executable;
use crate::memory::Heap;
use crate::program::Program;
use crate::queue::Queues;
use crate::status::{Result, Status};
use crate::{ending, extension, isa};

/// The major and minor version of the API.
pub(crate) const VERSION: [u16; 2] = [1, 1];

/// The system, and how many calls of `hsa_init` have not been undone.
static SYSTEM: Mutex<Option<(Arc<System>, i32)>> = Mutex::new(None);

pub(crate) struct System {
    /// First, so that kernels stop before their code and memory go.
    pub(crate) queues: Queues,
    pub(crate) signals: Table<Signal>,
    pub(crate) signal_groups: Table<Vec<Signal>>,
    pub(crate) programs: Table<Mutex<Program>>,
    pub(crate) code_objects: Table<Code>,
    pub(crate) readers: Table<Vec<u8>>,
    pub(crate) executables: Table<Mutex<Executable>>,
    pub(crate) heap: Heap,
    pub(crate) runtime: Runtime,
}

impl System {
    fn start() -> Result<Self> {
        if std::env::var_os("RUST_LOG").is_some() {
            // It fails if an earlier start has done it.
            _ = env_logger::try_init();
        }
        let runtime = Runtime::new().map_err(|error| Status::ERROR.because(error))?;
        // SAFETY: a program that uses the full profile answers for what its kernels touch.
        unsafe { runtime.share_process_memory() }.map_err(|error| {
            Status::ERROR.because(format!("cannot open /proc/self/maps: {error}"))
        })?;
        ending::watch_exit();
        Ok(Self {
            queues: Queues::new(runtime.agents().len()),
            signals: Table::new(Status::INVALID_SIGNAL),
            signal_groups: Table::new(Status::INVALID_SIGNAL_GROUP),
            programs: Table::new(Status::INVALID_PROGRAM),
            code_objects: Table::new(Status::INVALID_CODE_OBJECT),
            readers: Table::new(Status::INVALID_CODE_OBJECT_READER),
            executables: Table::new(Status::INVALID_EXECUTABLE),
            heap: Heap::new(),
            runtime,
        })
    }
}

impl Drop for System {
    fn drop(&mut self) {
        ending::conclude(&self.runtime);
    }
}

pub(crate) fn current() -> Option<Arc<System>> {
    SYSTEM.lock().as_ref().map(|(system, _)| Arc::clone(system))
}

/// Keeps a panic from reaching C.
fn guard(body: impl FnOnce() -> Result) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => result.err().unwrap_or(Status::SUCCESS),
        Err(_) => Status::ERROR.because("the call failed through a fault in the library"),
    }
}

/// Runs the body of an API function. No lock is held meanwhile, so callbacks may use the API.
pub(crate) fn call(body: impl FnOnce(&System) -> Result) -> Status {
    let system = current();
    guard(move || body(&*system.ok_or(Status::NOT_INITIALIZED)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    guard(|| {
        match &mut *SYSTEM.lock() {
            Some((_, users)) => *users = users.checked_add(1).ok_or(Status::REFCOUNT_OVERFLOW)?,
            stopped => *stopped = Some((Arc::new(System::start()?), 1)),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    guard(|| {
        let mut system = SYSTEM.lock();
        system.as_mut().ok_or(Status::NOT_INITIALIZED)?.1 -= 1;
        let unused = system.take_if(|(_, users)| *users == 0);
        // Stopping waits for queue callbacks, which may call the API.
        drop(system);
        drop(unused);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_info(attribute: u32, value: Attribute) -> Status {
    const VERSION_MAJOR: u32 = 0;
    const VERSION_MINOR: u32 = 1;
    const TIMESTAMP: u32 = 2;
    const TIMESTAMP_FREQUENCY: u32 = 3;
    const SIGNAL_MAX_WAIT: u32 = 4;
    const ENDIANNESS: u32 = 5;
    const MACHINE_MODEL: u32 = 6;
    const EXTENSIONS: u32 = 7;
    call(|_| match attribute {
        VERSION_MAJOR => value.set(VERSION[0]),
        VERSION_MINOR => value.set(VERSION[1]),
        TIMESTAMP => value.set(axi::timestamp()),
        TIMESTAMP_FREQUENCY => value.set(axi::TIMESTAMP_HERTZ),
        SIGNAL_MAX_WAIT => value.set(u64::MAX),
        ENDIANNESS => value.set(u32::from(cfg!(target_endian = "big"))),
        MACHINE_MODEL => value.set(isa::LARGE_MODEL),
        EXTENSIONS => value.set_bytes(&extension::mask()),
        _ => Err(Status::INVALID_ARGUMENT),
    })
}

versioned!(hsa_init hsa_shut_down hsa_system_get_info);
