//! Connects a runtime's [`Instruments`] with its code, its memory and its queues.

mod follower;
mod instruments;
mod listing;
mod packet_log;
mod sources;
mod trials;
mod waits;
mod watchdog;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use axi::Smmu;
use checker::{Checker, Checks};
use debugger::Debugger;
use host::{Mutex, print_error};
use profiler::Profile;

pub(crate) use follower::{Follower, Hardware};
pub use instruments::{Instruments, OnDeadlock, ProfileOutputs};
pub(crate) use listing::{Listing, Listings, recover_as_finalized, recover_program};
use packet_log::PacketLog;
pub(crate) use watchdog::Watchdog;

pub(crate) struct Monitor {
    pub(crate) instruments: Instruments,
    pub(crate) checker: Option<Arc<Checker>>,
    debugger: Option<Arc<Debugger>>,
    /// By the address of their arguments, the first global ids of launches that do not start at 0.
    pub(crate) global_offsets: Mutex<HashMap<u64, [u32; 3]>>,
    pub(crate) listings: Listings,
    pub(crate) profile: Option<Mutex<Profile>>,
    packet_log: Option<PacketLog>,
    pub(crate) names: OnceLock<Names>,
    is_finished: AtomicBool,
}

pub(crate) struct Names {
    pub(crate) platform: String,
    pub(crate) agents: Vec<String>,
}

impl Monitor {
    pub(crate) fn new(instruments: Instruments, smmu: &Arc<Smmu>) -> Self {
        let Instruments { checks, traced, .. } = instruments;
        let has_probes = checks != Checks::NONE || traced.is_some();
        Self {
            checker: has_probes.then(|| {
                Checker::with_reporting(checks, traced, Arc::clone(smmu), instruments.reporting())
            }),
            debugger: instruments.debugs.then(|| Debugger::new(Arc::clone(smmu))),
            global_offsets: Mutex::default(),
            listings: Listings::default(),
            profile: instruments.needs_timed_mode().then(Mutex::default),
            packet_log: instruments.packet_log.as_deref().and_then(PacketLog::open),
            names: OnceLock::new(),
            is_finished: AtomicBool::new(false),
            instruments,
        }
    }

    /// Whether kernels get probes.
    pub(crate) fn listens(&self) -> bool {
        self.checker.is_some() || self.debugger.is_some()
    }

    fn agent_name(&self, agent: usize) -> &str {
        self.names
            .get()
            .and_then(|it| it.agents.get(agent))
            .map_or("", String::as_str)
    }

    /// Writes the profile where the instruments say, once.
    pub(crate) fn finish(&self) {
        let Some(profile) = &self.profile else {
            return;
        };
        if self.is_finished.swap(true, Ordering::Relaxed) {
            return;
        }
        let profile = profile.lock();
        let outputs = &self.instruments.outputs;
        if outputs.text {
            print_error(&profile.to_text());
        }
        if let Some(path) = &outputs.timeline {
            save(path, &profile.to_timeline());
        }
        if let Some(path) = &outputs.report {
            save(path, &profile.to_html());
        }
    }
}

fn save(path: &Path, contents: &str) {
    if let Err(error) = std::fs::write(path, contents) {
        print_error(&format!(
            "nyuzi-hsa: cannot write {}: {error}\n",
            path.display()
        ));
    }
}
