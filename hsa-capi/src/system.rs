//! The one runtime of the process, from the first `hsa_init` to the last `hsa_shut_down`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use capi_support::{ending, startup};
use host::{Mutex, PerProcess};
use hsa_runtime::{Agent, Runtime, Signal};

use crate::ffi::{Handle, Table};
use crate::objects::code::Code;
use crate::objects::executable::Executable;
use crate::objects::fixed::Fixed;
use crate::objects::heap::Heap;
use crate::objects::image::Image;
use crate::objects::program::Program;
use crate::objects::queue::Queues;
use crate::status::{Result, Status};

/// The major and minor version of the API.
pub(crate) const VERSION: [u16; 2] = [1, 1];

/// The child of a `fork` starts with none, and leaves its parent's as it is.
static RUNNING: PerProcess<Mutex<Option<Running>>> = PerProcess::new();

/// Whether there is a system. Unlike [`RUNNING`], a child inherits this.
static WAS_STARTED: AtomicBool = AtomicBool::new(false);

struct Running {
    system: Arc<System>,
    /// How many calls of `hsa_init` have not been undone.
    users: i32,
}

pub(crate) struct System {
    /// First, so that kernels stop before their code and memory go.
    pub(crate) queues: Queues,
    pub(crate) signals: Table<Signal>,
    pub(crate) signal_groups: Table<Vec<Signal>>,
    pub(crate) programs: Table<Mutex<Program>>,
    pub(crate) code_objects: Table<Code>,
    pub(crate) readers: Table<Vec<u8>>,
    pub(crate) executables: Table<Mutex<Executable>>,
    pub(crate) images: Table<Image>,
    pub(crate) samplers: Table<()>,
    pub(crate) heap: Heap,
    pub(crate) runtime: Runtime,
}

impl System {
    fn start() -> Result<Self> {
        let runtime =
            startup::platform().and_then(|it| startup::start(Runtime::builder().platform(it)));
        let runtime = runtime.map_err(|error| Status::ERROR.because(error))?;
        ending::watch_exit(conclude_at_exit);
        Ok(Self {
            queues: Queues::new(runtime.agents().len()),
            signals: Table::new(Status::INVALID_SIGNAL),
            signal_groups: Table::new(Status::INVALID_SIGNAL_GROUP),
            programs: Table::new(Status::INVALID_PROGRAM),
            code_objects: Table::new(Status::INVALID_CODE_OBJECT),
            readers: Table::new(Status::INVALID_CODE_OBJECT_READER),
            executables: Table::new(Status::INVALID_EXECUTABLE),
            images: Table::new(Status::INVALID_ARGUMENT),
            samplers: Table::new(Status::INVALID_ARGUMENT),
            heap: Heap::new(),
            runtime,
        })
    }

    /// The kernel agents come first, since many programs take the first agent. The host's CPU is last.
    pub(crate) fn agent_count(&self) -> usize {
        self.runtime.agents().len() + 1
    }

    pub(crate) fn agent_index(&self, handle: Handle) -> Result<usize> {
        let index = Fixed::Agent.index(handle, self.agent_count());
        index.ok_or(Status::INVALID_AGENT)
    }

    /// The agent with this handle, or none for the host's CPU.
    pub(crate) fn kernel_agent(&self, handle: Handle) -> Result<Option<&Agent>> {
        Ok(self.runtime.agents().get(self.agent_index(handle)?))
    }
}

impl Drop for System {
    fn drop(&mut self) {
        ending::conclude(&self.runtime);
    }
}

fn conclude_at_exit() {
    if let Some(system) = current() {
        ending::conclude(&system.runtime);
    }
}

pub(crate) fn current() -> Option<Arc<System>> {
    let running = RUNNING.get().lock();
    running.as_ref().map(|it| Arc::clone(&it.system))
}

/// The status for a call that has found no system.
fn not_initialized() -> Status {
    let is_parents = {
        let running = RUNNING.get().lock();
        running.is_none() && WAS_STARTED.load(Ordering::Relaxed)
    };
    if is_parents {
        let reason = format!("the runtime {}; call hsa_init again", host::FORKED);
        return Status::NOT_INITIALIZED.because(reason);
    }
    Status::NOT_INITIALIZED
}

/// Runs the body of an API function that needs no system.
pub(crate) fn guard(body: impl FnOnce() -> Result) -> Status {
    capi_support::guard(body).err().unwrap_or(Status::SUCCESS)
}

/// Runs the body of an API function. No lock is held meanwhile, so callbacks may use the API.
pub(crate) fn call(body: impl FnOnce(&System) -> Result) -> Status {
    guard(|| body(&*current().ok_or_else(not_initialized)?))
}

/// Counts another user, and starts the system for the first.
pub(crate) fn retain() -> Result {
    let mut running = RUNNING.get().lock();
    if let Some(Running { users, .. }) = &mut *running {
        *users = users.checked_add(1).ok_or(Status::REFCOUNT_OVERFLOW)?;
    } else {
        let system = Arc::new(System::start()?);
        *running = Some(Running { system, users: 1 });
        WAS_STARTED.store(true, Ordering::Relaxed);
    }
    Ok(())
}

/// Counts one user less, and stops the system after the last.
pub(crate) fn release() -> Result {
    let mut running = RUNNING.get().lock();
    let Some(Running { users, .. }) = &mut *running else {
        drop(running);
        return Err(not_initialized());
    };
    *users -= 1;
    let unused = running.take_if(|it| it.users == 0);
    WAS_STARTED.store(unused.is_none(), Ordering::Relaxed);
    // Stopping waits for queue callbacks, which may call the API.
    drop(running);
    drop(unused);
    Ok(())
}
