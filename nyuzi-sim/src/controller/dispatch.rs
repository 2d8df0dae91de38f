//! An execution command, checked and ready to be shared among schedulers.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use axi::unstable::Pins;
use axi::{
    Address, ExecutionCommand, Fault, FaultKind, MemoryView, Observer, PAGE_BYTES, Permissions,
};
use bytemuck::Zeroable;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{
    KernelDescriptor, MAX_GROUP_BYTES, MAX_GROUP_ITEMS, MAX_PRIVATE_BYTES, Shape, register,
};

use super::grid::Grid;
use super::{segments, whole_groups};

/// A scheduler lets a kernel that parks have this many work-groups alive,
const LIVING_GROUPS: u32 = 32;
/// or more if they would have fewer wavefronts than this,
const LIVING_WAVEFRONTS: u32 = 64;
/// or fewer if their stacks and group segments would take more than this.
const LIVING_BYTES: u64 = 1 << 30;
/// The most wavefronts that a scheduler claims at once.
const BATCH_WAVEFRONTS: u32 = 1024;

/// The device addresses that a dispatch which claims the address space leaves to the host.
const UNCLAIMED_BYTES: u64 = 16 << 20;

const MOST_LIVING_WAVEFRONTS: u32 = LIVING_GROUPS * MAX_GROUP_ITEMS / LANES as u32;

/// The most contexts that one scheduler can have: one for each living wavefront, and one for each
/// hardware thread that has yet to ask for its first.
const CONTEXTS_PER_SCHEDULER: u32 = MOST_LIVING_WAVEFRONTS + 256;

/// Where a command runs.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) cores: u32,
    /// Hardware threads, over all cores.
    pub(crate) threads: u32,
    /// The most schedulers that may serve it.
    pub(crate) schedulers: u32,
    /// How many work-groups keep the threads busy if each has one to itself.
    pub(crate) enough_groups: u32,
    /// Which of the controller's `slots` for commands it has.
    pub(crate) slot: u32,
    pub(crate) slots: u32,
}

pub(crate) struct Dispatch {
    pub(super) grid: Grid,
    pub(super) kernel: KernelDescriptor,
    /// The address of the code object.
    pub(super) image: u32,
    pub(super) stack_bytes: u32,
    pub(super) group_bytes: u32,
    /// The most work-groups that a scheduler may have alive.
    group_limit: AtomicUsize,
    pub(super) observer: Option<Arc<dyn Observer>>,
    placement: Placement,
    schedulers: u32,
    batch_limit: u64,
    registers: [u32; REGISTER_COUNT],
    /// How many work-groups have been claimed. It may overshoot.
    claimed: AtomicU64,
    /// The device addresses that the stacks and the group segment of one work-group take.
    bytes_per_group: u64,
    pins: Arc<Pins>,
    address_space_claim: Once,
}

const REGISTER_COUNT: usize = register::CONTEXT_LIMIT as usize / 4 + 1;

impl Dispatch {
    /// `command` must not be empty.
    pub(crate) fn new(
        command: &ExecutionCommand,
        view: &MemoryView<'_>,
        placement: Placement,
    ) -> Result<Self, Fault> {
        check_sizes(command)?;
        let pins = Arc::new(Pins::new(view.smmu()));
        let (mut kernel, image) = find_kernel(command.kernel, view, &pins)?;
        let kernarg = find_arguments(command.kernarg, kernel.kernarg_bytes, &pins)?;
        let mut grid = Grid::new(command.grid_size, command.group_size);
        if kernel.flags & KernelDescriptor::ONE_LANE != 0 {
            grid.lanes = 1;
        }
        let mut stack_bytes = stack_bytes(&kernel, command.private_bytes)?;
        if grid.total_groups >= placement.enough_groups.into()
            && let Some(version) = whole_groups::version(&kernel, image, &grid, view)
        {
            kernel.entries = [version.entry; 3];
            kernel.flags = KernelDescriptor::WHOLE_GROUPS;
            stack_bytes = version.stack_bytes;
            // To the schedulers, a group is then a single wavefront.
            grid.lanes = MAX_GROUP_ITEMS;
        }
        let group_bytes = command.group_bytes.max(kernel.group_bytes);
        let wavefronts = grid.wavefronts_per_group();
        let parks = kernel.flags & KernelDescriptor::PARKS != 0;

        let stacks = if parks { wavefronts } else { 1 };
        let bytes_per_group =
            u64::from(stacks) * segments::footprint(stack_bytes) + segments::footprint(group_bytes);
        let affordable = (LIVING_BYTES / bytes_per_group).max(1);
        let living_groups = LIVING_GROUPS.min(MOST_LIVING_WAVEFRONTS / stacks);
        let group_limit = affordable.min(
            living_groups
                .max(LIVING_WAVEFRONTS.div_ceil(wavefronts))
                .into(),
        );
        // All schedulers together may take twice what one may.
        let schedulers = (affordable * 2 / group_limit).min(grid.total_groups);
        let mut dispatch = Self {
            grid,
            kernel,
            image,
            stack_bytes,
            group_bytes,
            group_limit: AtomicUsize::new(group_limit as usize),
            observer: None,
            placement,
            schedulers: schedulers.min(placement.schedulers.into()) as u32,
            // A group that waits for an earlier one must not find that stuck in another's batch.
            batch_limit: if parks {
                1
            } else {
                (BATCH_WAVEFRONTS / wavefronts).into()
            },
            registers: [0; REGISTER_COUNT],
            claimed: AtomicU64::new(0),
            bytes_per_group,
            pins,
            address_space_claim: Once::new(),
        };
        dispatch.fill_registers(command, kernarg);
        Ok(dispatch)
    }

    /// An observer hears events in their order, so one scheduler then does all the work.
    pub(crate) fn observed_by(mut self, observer: Option<Arc<dyn Observer>>) -> Self {
        if observer.is_some() {
            self.schedulers = 1;
        }
        Self { observer, ..self }
    }

    /// Whether it can serve for `next`, once it has ended as the dispatch of `own`.
    pub(crate) fn may_repeat(&self, own: &ExecutionCommand, next: &ExecutionCommand) -> bool {
        let mut like_own = *next;
        like_own.kernarg = own.kernarg;
        like_own.packet_id = own.packet_id;
        like_own.completion_signal = own.completion_signal;
        like_own == *own && self.observer.is_none() && !self.address_space_claim.is_completed()
    }

    /// Starts again as a command that it [may repeat](Self::may_repeat) for, under the view that it
    /// was made with. It keeps its pins, which is as if the earlier command were still running.
    pub(crate) fn repeat(&mut self, command: &ExecutionCommand, slot: u32) -> Result<(), Fault> {
        let kernarg = match self.beside_arguments(command.kernarg) {
            Some(address) => address,
            None => find_arguments(command.kernarg, self.kernel.kernarg_bytes, &self.pins)?,
        };
        self.placement.slot = slot;
        *self.claimed.get_mut() = 0;
        self.fill_registers(command, kernarg);
        Ok(())
    }

    /// The device address of other arguments, if they lie in the page where its own begin. Programs
    /// often take them from a pool, and a window has whole pages.
    fn beside_arguments(&self, host: u64) -> Option<u32> {
        let page = u64::from(PAGE_BYTES);
        let word = |offset: u32| u64::from(self.registers[offset as usize / 4]);
        let own = word(register::KERNARG_HOST + 4) << 32 | word(register::KERNARG_HOST);
        let device = self.arguments().start;
        let is_inside = host % page + u64::from(self.kernel.kernarg_bytes) <= page;
        (device != 0 && host / page == own / page && is_inside)
            .then(|| device - device % PAGE_BYTES + (host % page) as u32)
    }

    fn fill_registers(&mut self, command: &ExecutionCommand, kernarg: u32) {
        let mut put = |offset: u32, values: &[u32]| {
            self.registers[offset as usize / 4..][..values.len()].copy_from_slice(values);
        };
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let Placement {
            cores,
            schedulers,
            slots,
            ..
        } = self.placement;
        put(register::GRID_SIZE, &command.grid_size);
        put(register::GROUP_SIZE, &command.group_size);
        put(register::GROUP_COUNT, &self.grid.group_count);
        put(register::DIMENSIONS, &[command.dimensions]);
        put(register::KERNARG, &[kernarg]);
        put(register::IMAGE, &[self.image]);
        put(register::KERNARG_HOST, &halves(command.kernarg));
        put(register::PACKET_ID, &halves(command.packet_id));
        put(
            register::COMPLETION_SIGNAL,
            &halves(command.completion_signal),
        );
        put(register::GROUP_BYTES, &[self.group_bytes]);
        put(
            register::PRIVATE_BYTES,
            &[command.private_bytes.max(self.kernel.private_bytes)],
        );
        put(register::CORE_COUNT, &[cores]);
        put(
            register::CONTEXT_LIMIT,
            &[slots * schedulers * CONTEXTS_PER_SCHEDULER],
        );
    }

    /// One of the registers that are the same for the whole dispatch.
    #[inline]
    pub(super) fn register(&self, offset: u32) -> Option<u32> {
        self.registers.get(offset as usize / 4).copied()
    }

    /// The device addresses of the kernel arguments.
    pub(crate) fn arguments(&self) -> Range<u32> {
        let start = self.registers[register::KERNARG as usize / 4];
        start..start + self.kernel.kernarg_bytes
    }

    /// The windows that it has looked up.
    pub(crate) fn pins(&self) -> &Arc<Pins> {
        &self.pins
    }

    #[inline]
    pub(super) fn group_limit(&self) -> usize {
        self.group_limit.load(Ordering::Relaxed)
    }

    pub(super) fn slot(&self) -> u32 {
        self.placement.slot
    }

    /// Asks the SMMU, once, for whole windows onto all that the arguments may point to, however
    /// large. Without them the kernel runs its slow version, which looks up every access.
    ///
    /// No other command starts meanwhile, so a kernel that may wait for one must do without.
    pub(super) fn claim_address_space(&self, view: &MemoryView<'_>) {
        if self.kernel.may_wait() {
            return;
        }
        self.address_space_claim.call_once(|| {
            let words = self.arguments().step_by(size_of::<u64>());
            let pointers: Vec<_> = words.filter_map(|at| view.load_wide(at)).collect();
            // A work-group for each hardware thread keeps them all busy.
            let group_limit = self.placement.threads.div_ceil(self.schedulers);
            let groups = self
                .grid
                .total_groups
                .min((group_limit * self.schedulers).into());
            if self
                .pins
                .claim(&pointers, groups * self.bytes_per_group + UNCLAIMED_BYTES)
            {
                self.group_limit
                    .fetch_min(group_limit as usize, Ordering::Relaxed);
            }
        });
    }

    /// The id of a scheduler's `index`th context.
    pub(super) fn context_id(&self, scheduler: u32, index: usize) -> u32 {
        let Placement {
            schedulers, slot, ..
        } = self.placement;
        (slot * schedulers + scheduler) * CONTEXTS_PER_SCHEDULER + index as u32
    }

    #[inline]
    pub(super) fn entry(&self, shape: Shape) -> u32 {
        self.image.wrapping_add(self.kernel.entries[shape as usize])
    }

    /// How many wavefronts it has if no work-group is cut short.
    pub(crate) fn most_wavefronts(&self) -> u64 {
        let items = self.grid.group([0; 3]).items;
        let wavefronts = items.div_ceil(self.grid.lanes.min(LANES as u32));
        (self.grid.total_groups).saturating_mul(wavefronts.into())
    }

    /// How many schedulers there is work and memory for.
    pub(crate) fn schedulers(&self) -> usize {
        self.schedulers as usize
    }

    pub(crate) fn has_unclaimed_groups(&self) -> bool {
        self.unclaimed_groups() > 0
    }

    pub(super) fn unclaimed_groups(&self) -> u64 {
        (self.grid.total_groups).saturating_sub(self.claimed.load(Ordering::Relaxed))
    }

    /// The next work-groups in flattened order. Batches shrink towards the end, so that the
    /// schedulers finish together.
    pub(super) fn claim(&self) -> Option<Range<u64>> {
        let total = self.grid.total_groups;
        let left = total
            .checked_sub(self.claimed.load(Ordering::Relaxed))
            .filter(|&left| left != 0)?;
        let share = left >> (self.schedulers.ilog2() + 2);
        let batch = share.clamp(1, self.batch_limit);
        let first = self.claimed.fetch_add(batch, Ordering::Relaxed);
        (first < total).then(|| first..total.min(first + batch))
    }
}

fn check_sizes(command: &ExecutionCommand) -> Result<(), Fault> {
    let items = command
        .group_size
        .iter()
        .fold(1, |items: u32, &size| items.saturating_mul(size));
    let cause = if !(1..=MAX_GROUP_ITEMS).contains(&items) {
        format!("a work-group must have from 1 to {MAX_GROUP_ITEMS} work-items")
    } else if command.group_bytes > MAX_GROUP_BYTES {
        format!("a work-group can have at most {MAX_GROUP_BYTES} bytes of group memory")
    } else if command.private_bytes > MAX_PRIVATE_BYTES {
        format!("a work-item can have at most {MAX_PRIVATE_BYTES} bytes of private memory")
    } else {
        return Ok(());
    };
    Err(Fault::new(FaultKind::InvalidArguments, cause))
}

fn fault_at(kind: FaultKind, cause: &str, host: u64) -> Fault {
    let mut fault = Fault::new(kind, cause);
    fault.address = Some(Address::Host(host));
    fault
}

/// The descriptor at a host address, and the device address of its image.
fn find_kernel(
    host: u64,
    view: &MemoryView<'_>,
    pins: &Pins,
) -> Result<(KernelDescriptor, u32), Fault> {
    let invalid = |cause| fault_at(FaultKind::InvalidKernel, cause, host);
    let mut kernel = KernelDescriptor::zeroed();
    let found = pins.lookup(host);
    let found = found.filter(|found| {
        view.read(found.device, bytemuck::bytes_of_mut(&mut kernel))
            .is_ok()
    });
    let address = found
        .ok_or_else(|| invalid("the kernel object is in unmapped memory"))?
        .device;
    if kernel.magic != KernelDescriptor::MAGIC {
        return Err(invalid("the kernel object is not a Nyuzi kernel"));
    }
    let image = address.wrapping_sub(kernel.offset);
    let is_code = |&entry: &u32| {
        let address = image.wrapping_add(entry);
        address.is_multiple_of(4) && view.translate(address, Permissions::EXECUTE).is_some()
    };
    if !kernel.entries.iter().all(is_code) {
        return Err(invalid("the kernel's entry is not in executable memory"));
    }
    if kernel.group_bytes > MAX_GROUP_BYTES {
        return Err(invalid("the kernel needs more group memory than there is"));
    }
    Ok((kernel, image))
}

/// The device address of the arguments. A kernel that has none may be given any pointer.
fn find_arguments(host: u64, bytes: u32, pins: &Pins) -> Result<u32, Fault> {
    let found = if host == 0 {
        None
    } else {
        pins.lookup_range(host, bytes)
    };
    match found {
        Some(found) if found.window.bytes - (found.device - found.window.device) >= bytes => {
            Ok(found.device)
        }
        None if bytes == 0 => Ok(0),
        _ => Err(fault_at(
            FaultKind::InvalidArguments,
            "the kernel arguments are in unmapped memory",
            host,
        )),
    }
}

fn stack_bytes(kernel: &KernelDescriptor, private_bytes: u32) -> Result<u32, Fault> {
    kernel.stack_for(private_bytes).ok_or_else(|| {
        Fault::new(
            FaultKind::OutOfResources,
            "the kernel's stack is larger than the address space",
        )
    })
}
