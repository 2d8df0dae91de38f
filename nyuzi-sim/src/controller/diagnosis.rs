//! From a fault of a hardware thread to the work-item and source line that caused it.

use axi::{Address, FaultKind, Permissions};
use bytemuck::Pod;
use nyuzi_isa::convention::{Abort, Atomic, AtomicTarget, FaultSite, register};
use nyuzi_isa::{Access, Instruction, TrapCause};

use super::Port;
use super::whole_groups::item_in_lane;
use crate::semantics::{Fault, Purpose, Thread, Trap};

const FAILED_LOOKUP: Fault = Fault::Bus(Purpose::Load, register::BASE + register::TRANSLATE);

fn failed_atomic(fault: Fault) -> Option<Atomic> {
    match fault {
        Fault::Bus(Purpose::Load, address) => Atomic::at(address.checked_sub(register::BASE)?),
        _ => None,
    }
}

impl Port<'_, '_> {
    /// Describes a fault at the thread's program counter.
    pub(crate) fn diagnose(&self, fault: Fault, thread: &Thread) -> axi::Fault {
        let site = self.site(thread.pc);
        let address = fault.address().unwrap_or(0);
        let (lane, address) = match site {
            _ if self.is_gather(thread.pc) => (thread.subcycle, address),
            Some(site) => site.culprit(&thread.registers.scalars, address),
            None => (0, address),
        };
        let kind = if fault.address().is_some() {
            FaultKind::Memory
        } else {
            FaultKind::Trap
        };
        let mut report = axi::Fault::new(kind, self.cause(fault));
        report.line = site.map(|site| site.line).filter(|&line| line != 0);
        report.code_offset = site.map(|site| site.offset);
        report.address = match fault {
            FAILED_LOOKUP => Some(Address::Host(self.host_address())),
            _ => fault.address().map(|_| Address::Device(address)),
        };
        if let Some(atomic) = failed_atomic(fault) {
            let operands = &self.state.atomic_operands;
            let (cause, address) = match atomic.target {
                AtomicTarget::Signal => (
                    "use of a signal that does not exist",
                    Address::Host(operands.handle()),
                ),
                _ => (
                    "atomic access to misaligned, read-only or unmapped memory",
                    Address::Device(operands.address()),
                ),
            };
            report.cause = cause.to_owned();
            report.address = Some(address);
        }
        report.work_item = self.work().map(|work| {
            let item = item_in_lane(&work.wavefront, thread, lane as u32);
            self.scheduler.group(work).geometry.absolute_id(item)
        });
        report
    }

    fn cause(&self, fault: Fault) -> String {
        let is_mapped = |address| {
            self.translator
                .view
                .translate(address, Permissions::READ)
                .is_some()
        };
        match fault {
            FAILED_LOOKUP
                if self
                    .translator
                    .view
                    .smmu()
                    .could_borrow(self.host_address()) =>
            {
                "the device's 4 GiB of addresses are used up by an access"
            }
            FAILED_LOOKUP => "access to unmapped memory",
            Fault::Bus(Purpose::Store, address) if is_mapped(address) => {
                "store to read-only memory"
            }
            Fault::Bus(Purpose::Fetch, address) if is_mapped(address) => {
                "jump to memory that is not executable"
            }
            Fault::Trap(Trap {
                cause: TrapCause::Syscall,
                syscall,
                ..
            }) => {
                return Abort::describe(syscall).map_or_else(|| fault.to_string(), str::to_owned);
            }
            _ => return fault.to_string(),
        }
        .to_owned()
    }

    fn is_gather(&self, pc: u32) -> bool {
        matches!(
            self.record(pc).map(Instruction::decode),
            Some(
                Instruction::Load {
                    access: Access::Gather,
                    ..
                } | Instruction::Store {
                    access: Access::Gather,
                    ..
                }
            )
        )
    }

    /// Searches the image's sorted table, which lies in guest memory and may be damaged.
    fn site(&self, pc: u32) -> Option<FaultSite> {
        let image = self.dispatch.image;
        let kernel = &self.dispatch.kernel;
        let table = image.checked_add(kernel.sites_offset)?;
        let offset = pc.checked_sub(image)?;
        let mut candidates = 0..kernel.site_count;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            let site: FaultSite = self
                .record(table.checked_add(middle.checked_mul(size_of::<FaultSite>() as u32)?)?)?;
            match site.offset.cmp(&offset) {
                std::cmp::Ordering::Less => candidates.start = middle + 1,
                std::cmp::Ordering::Equal => return Some(site),
                std::cmp::Ordering::Greater => candidates.end = middle,
            }
        }
        None
    }

    fn record<T: Pod>(&self, address: u32) -> Option<T> {
        let mut record = T::zeroed();
        self.translator
            .view
            .read(address, bytemuck::bytes_of_mut(&mut record))
            .ok()?;
        Some(record)
    }
}
