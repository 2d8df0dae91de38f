//! Follows the packets of one queue for the checker, the debugger, the profiler and the log of times.

use std::sync::Arc;

use axi::unstable::{Pins, Rows, Snapshot};
use axi::{Attachment, Event, ExecutionCommand, Observer, Outcome, Report, Smmu};
use checker::unstable::Setup;
use checker::{Launch, Watch};
use debugger::Session;
use host::Mutex;
use nyuzi_isa::code_object::{AddressSpace, Argument, Kernel};
use nyuzi_isa::convention::MAX_PRIVATE_BYTES;
use profiler::unstable::Trials;

use super::trials::Finished;
use super::{Listing, Monitor};
use crate::platform::Platform;

pub(crate) struct Follower {
    monitor: Arc<Monitor>,
    smmu: Arc<Smmu>,
    agent: usize,
    hardware: Hardware,
    running: Vec<Followed>,
    /// What each change gains for a fence after the last dispatch.
    next_fence: Trials,
}

/// Tells what the queue's agent is now, if it is a Nyuzi processor: the platform with that one first.
pub(crate) type Hardware = Box<dyn Fn() -> Option<Platform> + Send>;

struct Followed {
    queue: u64,
    command: ExecutionCommand,
    listing: Option<Arc<Listing>>,
    listeners: Arc<Listeners>,
    snapshot: Option<Arc<Mutex<Snapshot>>>,
}

/// Those who hear a command's probes.
struct Listeners {
    watch: Option<Watch>,
    session: Option<Session>,
    /// What the kernel adds to the ids of its work-items.
    global_offset: [u32; 3],
}

impl Observer for Listeners {
    fn observe(&self, event: &Event<'_>) {
        self.exchange(event, &mut Rows::default());
    }

    fn exchange(&self, event: &Event<'_>, rows: &mut Rows) -> u16 {
        let mut event = *event;
        let origin = &mut event.wavefront.group_origin;
        *origin = [0, 1, 2].map(|axis| origin[axis] + self.global_offset[axis]);
        let watch = self.watch.as_ref();
        let answered = watch.map_or(0, |it| it.exchange(&event, rows));
        if let Some(session) = &self.session {
            session.observe(&event, rows, watch.and_then(Watch::take_news));
        }
        answered
    }
}

impl Follower {
    /// None if nobody wants to hear of packets.
    pub(crate) fn new(
        monitor: &Arc<Monitor>,
        smmu: &Arc<Smmu>,
        agent: usize,
        hardware: Hardware,
    ) -> Option<Self> {
        let is_wanted = monitor.listens()
            || monitor.profile.is_some()
            || monitor.packet_log.is_some()
            || monitor.instruments.samples().is_some();
        is_wanted.then(|| Self {
            monitor: Arc::clone(monitor),
            smmu: Arc::clone(smmu),
            agent,
            hardware,
            running: Vec::new(),
            next_fence: Trials::default(),
        })
    }

    pub(crate) fn begin(&mut self, queue: u64, command: &ExecutionCommand) -> Attachment {
        let monitor = &self.monitor;
        let listing = monitor.listings.around(command.kernel);
        let listing =
            listing.filter(|it| !command.is_empty() && it.kernel(command.kernel).is_some());
        let watch = monitor.checker.as_ref().map(|checker| {
            let setup = listing
                .as_deref()
                .and_then(|it| setup(it, command, &self.smmu));
            checker.begin_with(self.agent, command, setup)
        });
        let global_offset = monitor.global_offsets.lock().remove(&command.kernarg);
        let global_offset = global_offset.unwrap_or_default();
        let program = listing.as_ref().and_then(|it| it.debugged.clone());
        let session = (monitor.debugger.as_ref().zip(program))
            .map(|(it, program)| it.begin(program, command, global_offset));
        let listeners = Arc::new(Listeners {
            watch,
            session,
            global_offset,
        });
        let mut attachment = Attachment::default();
        attachment.observer = monitor.listens().then(|| Arc::clone(&listeners) as _);
        attachment.records = monitor.profile.is_some();
        if let Some(listing) = &listing {
            attachment.snapshot = monitor.instruments.wants_advice().then(Arc::default);
            attachment.timed_kernel = (listing.kernel(command.kernel))
                .filter(|it| is_among(it, &monitor.instruments.timed_kernels))
                .map(|it| listing.identify(it));
        }
        self.running.push(Followed {
            queue,
            command: *command,
            listing,
            listeners,
            snapshot: attachment.snapshot.clone(),
        });
        attachment
    }

    pub(crate) fn end(&mut self, packet_id: u64, report: &Report) {
        let is_it = |it: &Followed| it.command.packet_id == packet_id;
        let Some(index) = self.running.iter().position(is_it) else {
            return;
        };
        let Followed {
            queue,
            command,
            listing,
            listeners,
            snapshot,
        } = self.running.swap_remove(index);
        if let Some(watch) = &listeners.watch {
            watch.end();
        }
        if let Some(session) = &listeners.session {
            session.end(match &report.outcome {
                Outcome::Failed(fault) => Some(fault),
                _ => None,
            });
        }
        let monitor = &self.monitor;
        let kernel = listing.as_ref().and_then(|it| it.kernel(command.kernel));
        let name =
            (!command.is_empty()).then(|| kernel.map_or("built-in kernel", |it| &it.symbol.name));
        if let Some(log) = &monitor.packet_log {
            log.append(name, &report.statistics);
        }
        let (Some(profile), Some(names)) = (&monitor.profile, monitor.names.get()) else {
            return;
        };
        let try_changes = || {
            let dispatch = Finished {
                smmu: &self.smmu,
                listing: listing.as_deref()?,
                command: &command,
                timing: (report.statistics.timing)
                    .filter(|_| report.outcome == Outcome::Completed)?,
                snapshot: std::mem::take(&mut *snapshot?.lock()),
            };
            Some(dispatch.gains(&(self.hardware)()?, monitor.instruments.board.clone()))
        };
        let trials = if command.is_empty() {
            self.next_fence.clone()
        } else {
            let gains = try_changes().unwrap_or_default();
            self.next_fence = gains.of_fence;
            gains.of_dispatch
        };
        let packet = profiler::Packet {
            platform: &names.platform,
            agent: monitor.agent_name(self.agent),
            queue,
            id: packet_id,
            name: name.unwrap_or("barrier"),
            code: listing.as_ref().map(|it| (&it.code, it.device_address)),
            report,
        };
        profile.lock().add_tried(packet, trials);
    }
}

/// No names stand for all kernels.
fn is_among(kernel: &Kernel, names: &[String]) -> bool {
    let own = kernel.symbol.name.trim_start_matches('&');
    names.is_empty() || names.iter().any(|it| it.trim_start_matches('&') == own)
}

fn setup(listing: &Listing, command: &ExecutionCommand, smmu: &Smmu) -> Option<Setup> {
    let kernel = listing.kernel(command.kernel)?;
    let is_large = listing.code.metadata.large_model;
    let index = listing.code.metadata.kernels.element_offset(kernel)?;
    let launch = Launch {
        kernel: kernel.symbol.name.clone(),
        probes: Arc::default(),
        is_large,
        pointers: pointers(kernel, command.kernarg, if is_large { 8 } else { 4 }, smmu),
        group_bytes: command.group_bytes.max(kernel.group_bytes),
        // A stack that grows has a test of its own.
        private_bytes: if kernel.has_dynamic_stack {
            2 * MAX_PRIVATE_BYTES
        } else {
            command.private_bytes.max(kernel.private_bytes)
        },
    };
    Some(Setup {
        launch,
        sites: Arc::clone(&listing.sites),
        code: Arc::clone(&listing.code),
        layout: listing.layouts.get(index).cloned().unwrap_or_default(),
    })
}

/// Whether an argument is a buffer's address. HSAIL does not say, so there any may be that has the
/// size and the type of one.
fn may_be_pointer(argument: &Argument, address_bytes: u32) -> bool {
    let points = match &argument.declaration {
        Some(declared) => matches!(
            declared.address_space,
            AddressSpace::Global | AddressSpace::Constant
        ),
        None => argument.type_name.starts_with(['u', 'b']),
    };
    points && argument.bytes == address_bytes
}

/// The names and values of the arguments that may point to buffers.
fn pointers(kernel: &Kernel, kernarg: u64, bytes: u32, smmu: &Smmu) -> Vec<(String, u64)> {
    let view = smmu.view();
    let pins = Pins::new(smmu);
    let arguments = kernel.arguments.iter();
    let arguments = arguments.filter(|it| may_be_pointer(it, bytes));
    let values = arguments.filter_map(|argument| {
        let at = pins.lookup(kernarg.checked_add(argument.offset.into())?)?;
        let mut value = [0; 8];
        view.read(at.device, &mut value[..bytes as usize]).ok()?;
        // The `%` is HSAIL's, and no part of the name in another language.
        let name = argument
            .name
            .strip_prefix('%')
            .filter(|_| argument.declaration.is_some());
        Some((
            name.unwrap_or(&argument.name).to_owned(),
            u64::from_le_bytes(value),
        ))
    });
    values.collect()
}
