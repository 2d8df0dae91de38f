//! Loads, stores and the translation of their addresses.

use axi::IO_BASE;
use nyuzi_isa::control::{FLAG_MMU, FLAG_SUPERVISOR};
use nyuzi_isa::{Access, Instruction, Register, TrapCause};

use super::alu::blend;
use super::tlb::{Mapping, PAGE_MASK};
use super::{Board, Core, Event, Execution, Fault, Memory, Purpose, Thread, Trap, enabled_lanes};

/// The register value for the zero-extended `value` that a scalar load has read.
#[inline(always)]
pub(crate) fn extend(access: Access, value: u32) -> u32 {
    match access {
        Access::S8 => value as i8 as u32,
        Access::S16 => value as i16 as u32,
        _ => value,
    }
}

impl<M: Memory, B: Board> Execution<'_, M, B> {
    /// Runs a load or store, in those of `lanes` that its own mask enables.
    #[inline(always)]
    pub(super) fn transfer(&mut self, instruction: Instruction, lanes: u16) -> Result<(), Fault> {
        let enabled = |mask| self.thread.registers.mask(mask) & lanes;
        match instruction {
            Instruction::Load {
                access,
                data,
                base,
                offset,
                mask,
            } => self.load(access, data, base, offset, enabled(mask)),
            Instruction::Store {
                access,
                data,
                base,
                offset,
                mask,
            } => self.store(access, data, base, offset, enabled(mask)),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn load(
        &mut self,
        access: Access,
        data: Register,
        base: Register,
        offset: i32,
        mask: u16,
    ) -> Result<(), Fault> {
        let data = usize::from(data.number());
        self.each_address(
            access,
            base,
            offset,
            mask,
            Purpose::Load,
            |this, address| {
                let registers = &mut this.thread.registers;
                let scalar = &mut registers.scalars[data];
                let vector = &mut registers.vectors[data];
                match access {
                    Access::Word if address >= IO_BASE => *scalar = this.board.read(address)?,
                    Access::Sync => *scalar = this.memory.load_sync(address)?,
                    Access::Block => {
                        *vector = blend(mask, &this.memory.load_block(address)?, vector)
                    }
                    Access::Gather => {
                        vector[this.thread.subcycle] = this.memory.load(address, 4)?
                    }
                    _ => *scalar = extend(access, this.memory.load(address, access.bytes())?),
                }
                Some(())
            },
        )
    }

    #[inline(always)]
    fn store(
        &mut self,
        access: Access,
        data: Register,
        base: Register,
        offset: i32,
        mask: u16,
    ) -> Result<(), Fault> {
        let data = usize::from(data.number());
        self.each_address(
            access,
            base,
            offset,
            mask,
            Purpose::Store,
            |this, address| {
                let registers = &mut this.thread.registers;
                let scalar = &mut registers.scalars[data];
                let vector = &registers.vectors[data];
                match access {
                    Access::Word if address >= IO_BASE => {
                        return this.board.write(address, *scalar);
                    }
                    Access::Sync => *scalar = this.memory.store_sync(address, *scalar)?.into(),
                    Access::Block => this.memory.store_block(address, vector, mask)?,
                    Access::Gather => {
                        this.memory
                            .store(address, 4, vector[this.thread.subcycle])?
                    }
                    _ => this.memory.store(address, access.bytes(), *scalar)?,
                }
                this.core.count(Event::Store, u64::from(!M::BUFFERS_STORES));
                Some(())
            },
        )
    }

    /// Calls `transfer` with the one physical address of a scalar base, or with that of each
    /// enabled lane of a vector base from the thread's subcycle on.
    #[inline(always)]
    fn each_address(
        &mut self,
        access: Access,
        base: Register,
        offset: i32,
        mask: u16,
        purpose: Purpose,
        transfer: impl Fn(&mut Self, u32) -> Option<()>,
    ) -> Result<(), Fault> {
        let visit = |this: &mut Self, base: u32| {
            let address = base.wrapping_add_signed(offset);
            let address = this
                .thread
                .translate(this.core, address, access.bytes(), purpose)?;
            transfer(this, address).ok_or(Fault::Bus(purpose, address))
        };
        match base {
            Register::Scalar(base) => visit(self, self.thread.registers.scalar(base)),
            Register::Vector(base) => enabled_lanes(mask & u16::MAX << self.thread.subcycle)
                .try_for_each(|lane| {
                    self.thread.subcycle = lane;
                    visit(
                        self,
                        self.thread.registers.vectors[usize::from(base.0)][lane],
                    )
                }),
        }
    }
}

impl Thread {
    /// The physical address of an access. The checks go in the order of their traps' priority.
    #[inline(always)]
    pub(crate) fn translate(
        &self,
        core: &mut Core,
        address: u32,
        bytes: u32,
        purpose: Purpose,
    ) -> Result<u32, Trap> {
        let flags = self.control.flags();
        match self.look_up(core, flags, address, bytes, purpose)? {
            (_, Some(trap)) => Err(trap),
            (physical, None) => Ok(physical),
        }
    }

    /// The same under these flags. Unless the TLB misses, there is an address even if there is a trap.
    #[inline(always)]
    pub(crate) fn look_up(
        &self,
        core: &mut Core,
        flags: u32,
        address: u32,
        bytes: u32,
        purpose: Purpose,
    ) -> Result<(u32, Option<Trap>), Trap> {
        let mapping = self.mapping(core, flags, address, purpose)?;
        let cause = if !mapping.is(Mapping::PRESENT) {
            TrapCause::PageNotPresent
        } else if mapping.is(Mapping::SUPERVISOR) && flags & FLAG_SUPERVISOR == 0 {
            TrapCause::SupervisorPage
        } else if address & (bytes - 1) != 0 {
            TrapCause::Misaligned
        } else if purpose == Purpose::Store && !mapping.is(Mapping::WRITABLE) {
            TrapCause::ReadOnlyPage
        } else if purpose == Purpose::Fetch && !mapping.is(Mapping::EXECUTABLE) {
            TrapCause::NotExecutable
        } else {
            return Ok((mapping.apply(address), None));
        };
        Ok((
            mapping.apply(address),
            Some(Trap::on_access(cause, purpose, address)),
        ))
    }

    /// The physical address for a cache operation, which ignores a page that is not present.
    pub(super) fn translate_line(
        &self,
        core: &mut Core,
        address: u32,
    ) -> Result<Option<u32>, Trap> {
        let mapping = self.mapping(core, self.control.flags(), address, Purpose::Load)?;
        Ok(mapping.is(Mapping::PRESENT).then(|| mapping.apply(address)))
    }

    #[inline(always)]
    fn mapping(
        &self,
        core: &mut Core,
        flags: u32,
        address: u32,
        purpose: Purpose,
    ) -> Result<Mapping, Trap> {
        let control = &self.control;
        if flags & FLAG_MMU == 0 {
            let flags = Mapping::PRESENT | Mapping::WRITABLE | Mapping::EXECUTABLE;
            return Ok(Mapping(address & PAGE_MASK | flags));
        }
        let (tlb, miss) = match purpose {
            Purpose::Fetch => (&core.instruction_tlb, Event::InstructionTlbMiss),
            _ => (&core.data_tlb, Event::DataTlbMiss),
        };
        tlb.look_up(address, control.address_space).ok_or_else(|| {
            core.count(miss, 1);
            Trap::on_access(TrapCause::TlbMiss, purpose, address)
        })
    }
}
