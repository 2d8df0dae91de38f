//! Finds what is wrong with a kernel as it runs, and traces its instructions.
//!
//! The finalizer puts a [probe](nyuzi_isa::convention::Probe) before each access, fence and barrier,
//! and the accelerator hands the events of a dispatch to its [`Watch`]. So this crate sees what the
//! HSAIL says, whatever the code that was made of it.

mod barriers;
mod finding;
mod kind;
mod order;
mod regions;
mod shadow;
mod trace;
mod visibility;
mod watch;

use std::ops::Range;
use std::sync::Arc;

use axi::{Allocation, ExecutionCommand, FenceScope, Smmu};
use host::Mutex;
use nyuzi_isa::convention::Probe;
use rustc_hash::FxHashMap;

use finding::Findings;
pub use finding::{Finding, Place};
pub use kind::{Checks, Kind, ParseError};
use regions::Regions;
pub use trace::Traced;
use visibility::Cache;
pub use watch::Watch;

/// What is known of a system from one dispatch to the next.
pub struct Checker {
    checks: Checks,
    traced: Option<Traced>,
    smmu: Arc<Smmu>,
    shared: Mutex<Shared>,
}

#[derive(Default)]
struct Shared {
    regions: Regions,
    /// By agent.
    caches: FxHashMap<usize, Cache>,
    findings: Findings,
}

/// A kernel with probes, as one dispatch runs it.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Its name.
    pub kernel: String,
    /// What its events refer to.
    pub probes: Arc<[Probe]>,
    /// Whether its global addresses are the host's rather than the device's.
    pub is_large: bool,
    /// The name and the value of each argument that could be such an address.
    pub pointers: Vec<(String, u64)>,
    /// The size of its group segment.
    pub group_bytes: u32,
    /// The size of its private segment.
    pub private_bytes: u32,
}

impl Checker {
    /// A checker for the memory behind `smmu`. Findings and the trace go to standard error.
    pub fn new(checks: Checks, traced: Option<Traced>, smmu: Arc<Smmu>) -> Arc<Self> {
        Arc::new(Self {
            checks,
            traced,
            smmu,
            shared: Mutex::default(),
        })
    }

    /// Notes a buffer, or a variable if it has a name. It counts as freed once nobody else holds it.
    pub fn track(&self, allocation: &Arc<Allocation>, variable: Option<&str>) {
        self.shared.lock().regions.track(allocation, variable);
    }

    /// Notes the bounds of an object in the program's own memory, or forgets them if it is empty.
    pub fn register(&self, object: Range<u64>) {
        self.shared.lock().regions.register(object);
    }

    /// Notes that a command is about to start on an agent. One that only fences has no `launch`.
    pub fn begin(
        self: &Arc<Self>,
        agent: usize,
        command: &ExecutionCommand,
        launch: Option<Launch>,
    ) -> Watch {
        if command.acquire == FenceScope::System {
            self.shared.lock().acquire(agent);
        }
        Watch::new(Arc::clone(self), agent, command, launch)
    }

    /// Notes that the host reads these addresses.
    pub fn host_reads(&self, addresses: Range<u64>) {
        let Shared {
            caches, findings, ..
        } = &mut *self.shared.lock();
        for writer in caches.values().filter_map(|it| it.unreleased(&addresses)) {
            findings.add(writer.finding("and the host reads it before any system-scope release"));
        }
    }

    /// For a host whose reads cannot be seen: reports what kernels wrote and nothing ever released.
    pub fn host_is_done(&self) {
        let Shared {
            caches, findings, ..
        } = &mut *self.shared.lock();
        for writer in caches.values_mut().flat_map(Cache::take_writers) {
            findings.add(writer.finding("and no system-scope release ever shows that to the host"));
        }
    }

    /// All findings so far, in the order in which they first came.
    pub fn findings(&self) -> Vec<Finding> {
        self.shared.lock().findings.to_vec()
    }
}

impl Shared {
    fn acquire(&mut self, agent: usize) {
        let buffers = self.regions.count();
        self.caches.entry(agent).or_default().acquire(buffers);
    }
}
