//! Finds what is wrong with a kernel as it runs, and traces its instructions.
//!
//! The finalizer puts a [probe](nyuzi_isa::convention::Probe) before each access, fence and barrier,
//! and the accelerator hands the events of a dispatch to its [`Watch`]. So this crate sees what the
//! HSAIL says, whatever the code that was made of it.

mod barriers;
mod commands;
mod contents;
mod copies;
mod finding;
mod findings;
mod kind;
mod order;
mod regions;
mod setup;
mod shadow;
mod suppressions;
mod trace;
mod visibility;
mod watch;

use std::ops::Range;
use std::sync::Arc;

use axi::{Allocation, ExecutionCommand, FenceScope, Smmu};
use host::Mutex;
use nyuzi_isa::convention::Probe;
use rustc_hash::FxHashMap;

use commands::Commands;
use contents::Unwritten;
pub use finding::{Finding, Place};
use findings::{Findings, Reporting};
pub use kind::{Checks, Kind, ParseError};
use regions::Regions;
use setup::{Setup, Terms};
pub use suppressions::{FindingPattern, Suppressions};
pub use trace::Traced;
use visibility::{Cache, with_consequence};
pub use watch::Watch;

/// Plumbing between this workspace's crates, which is unstable.
#[doc(hidden)]
pub mod unstable {
    pub use crate::commands::{Command, Footprint, Past};
    pub use crate::findings::Reporting;
    pub use crate::setup::{Grant, Setup, Terms};
}

/// What is known of a system from one dispatch to the next.
pub struct Checker {
    checks: Checks,
    traced: Option<Traced>,
    smmu: Arc<Smmu>,
    shared: Mutex<Shared>,
}

struct Shared {
    regions: Regions,
    unwritten: Unwritten,
    commands: Commands,
    /// By the address of the dispatch's arguments.
    terms: FxHashMap<u64, Terms>,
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
        Self::with_reporting(checks, traced, smmu, Reporting::default())
    }

    /// The same, with suppressions or a log. It is unstable.
    #[doc(hidden)]
    pub fn with_reporting(
        checks: Checks,
        traced: Option<Traced>,
        smmu: Arc<Smmu>,
        reporting: Reporting,
    ) -> Arc<Self> {
        let shared = Mutex::new(Shared {
            regions: Regions::default(),
            unwritten: Unwritten::default(),
            commands: Commands::default(),
            terms: FxHashMap::default(),
            caches: FxHashMap::default(),
            findings: Findings::new(reporting),
        });
        Arc::new(Self {
            checks,
            traced,
            smmu,
            shared,
        })
    }

    /// Changes the terms of the dispatches whose arguments lie at `kernarg`. It is unstable.
    #[doc(hidden)]
    pub fn change_terms(&self, kernarg: u64, change: impl FnOnce(&mut Terms)) {
        change(self.shared.lock().terms.entry(kernarg).or_default());
    }

    /// No dispatch has its arguments there any more. It is unstable.
    #[doc(hidden)]
    pub fn drop_terms(&self, kernarg: u64) {
        self.shared.lock().terms.remove(&kernarg);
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
        self.begin_with(agent, command, launch.map(Setup::from))
    }

    /// The same with more knowledge of the kernel. It is unstable.
    #[doc(hidden)]
    pub fn begin_with(
        self: &Arc<Self>,
        agent: usize,
        command: &ExecutionCommand,
        setup: Option<Setup>,
    ) -> Watch {
        let mut shared = self.shared.lock();
        if command.acquire == FenceScope::System {
            shared.acquire(agent);
        }
        let terms = shared.terms.get(&command.kernarg).cloned();
        Watch::new(
            Arc::clone(self),
            agent,
            command,
            setup,
            terms.unwrap_or_default(),
        )
    }

    /// Notes that the host reads these addresses.
    pub fn host_reads(&self, addresses: Range<u64>) {
        let Shared {
            caches, findings, ..
        } = &mut *self.shared.lock();
        for writer in caches.values().filter_map(|it| it.unreleased(&addresses)) {
            findings.add(with_consequence(
                writer,
                "and the host reads it before any system-scope release",
            ));
        }
    }

    /// For a host whose reads cannot be seen: reports what kernels wrote and nothing ever released.
    pub fn host_is_done(&self) {
        let Shared {
            caches, findings, ..
        } = &mut *self.shared.lock();
        for writer in caches.values_mut().flat_map(Cache::take_writers) {
            findings.add(with_consequence(
                &writer,
                "and no system-scope release ever shows that to the host",
            ));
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
