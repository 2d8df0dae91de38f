//! Execution, which stands for the RTL's `operand_fetch_stage` and its three pipes:
//! `int_execute_stage`, `dcache_tag_stage` with `dcache_data_stage`, and `fp_execute_stage1` to `5`.
//!
//! Whatever its pipe, an instruction takes its whole effect three cycles after its issue, as
//! [`semantics`](crate::semantics) defines it. By then all older ones have rolled back if they are
//! going to. Only its register stays busy for the rest of the pipe's latency.
//!
//! Hazards, each of which ends in a [rollback](super::writeback):
//! - *A taken branch or a trap.*
//! - *A load that misses*, or a store or cache operation that finds its thread's store buffer in use.
//! - *The I/O bus.* On upstream's, every access runs twice: once to send the request, and once to take
//!   the answer. On the pipelined one, only an access that finds the bus taken or is held does.

use std::ops::Range;

use axi::{MemoryView, Permissions};
use nyuzi_isa::{Access, CacheOperation, Fpu, Instruction, LANES, Pipe, Register, Scalar};

use super::stages::Stage;
use super::{Core, Surroundings};
use crate::semantics::{Event, Execution, Fault, Purpose, Registers, Trap, Width};
use crate::timed::bits::first;
use crate::timed::decoded::{Action, Decoded};
use crate::timed::io::{BusUse, Device, IoPort};
use crate::timed::l1::{DataAccess, Obstacle};
use crate::timed::notice::Notice;

/// Cycles from issue to execution.
const DEPTH: u64 = 3;
/// The latency of a read from the pipelined I/O bus, which has four stages to the cache's two.
const IO_LATENCY: u64 = 8;
/// The upper halves of the addresses that Linux gives a program's heap and mappings.
const HIGH_WORDS: Range<u32> = 0x5000..0x1_0000;

/// Cycles from an instruction's execution to its writeback.
#[inline(always)]
fn rest_of(pipe: Pipe) -> u64 {
    u64::from(pipe.latency()) - DEPTH
}

/// An instruction's run, as the pipeline sees it.
enum Outcome {
    Done,
    /// It has completed through the pipelined I/O bus.
    DoneOnBus,
    Blocked(Obstacle),
    Failed(Fault),
}

#[inline(always)]
fn takes_branch(instruction: Instruction, registers: &Registers) -> bool {
    match instruction {
        Instruction::BranchIfZero { test, .. } => registers.scalar(test) == 0,
        Instruction::BranchIfNotZero { test, .. } => registers.scalar(test) != 0,
        Instruction::Branch { .. }
        | Instruction::BranchRegister { .. }
        | Instruction::Call { .. }
        | Instruction::CallRegister { .. }
        | Instruction::ReturnFromTrap => true,
        _ => false,
    }
}

fn is_load_sync(instruction: Instruction) -> bool {
    matches!(instruction, Instruction::Load { access, .. } if access == Access::Sync)
}

impl Core {
    /// Runs the thread's oldest instruction, or one lane of it.
    #[inline(always)]
    pub(super) fn execute<D: Device>(&mut self, local: usize, around: &mut Surroundings<'_, D>) {
        let decoded = self.queues[local].next_to_execute();
        let thread = &mut self.threads[local];
        let fpu = self.shared.fpu;
        // Most instructions are arithmetic, which needs nothing but the registers.
        if let Action::Run(instruction @ Instruction::Arithmetic { opcode, .. }) = &decoded.action
            && (fpu != Fpu::None || !opcode.needs_fpu())
        {
            let wavefront = || around.device.lanes(thread.control.id());
            let lanes = decoded.width.lanes(&thread.registers, wavefront);
            thread.registers.compute(instruction, *opcode, fpu);
            thread.pc = thread.pc.wrapping_add(4);
            thread.subcycle = 0;
            let due = around.now + rest_of(decoded.pipe);
            self.counters.schedule(Event::Retired, due);
            self.complete(local, lanes, due);
        } else {
            self.execute_any(local, around);
        }
    }

    /// Counts the instruction that has executed, and has its register freed in cycle `due`.
    #[inline(always)]
    fn complete(&mut self, local: usize, lanes: u32, due: u64) {
        let queue = &mut self.queues[local];
        let statistics = &mut self.counters.statistics;
        let writes = queue.next_to_execute().writes();
        let width = queue.next_to_execute().width;
        statistics.instructions += 1;
        statistics.vector_instructions += u64::from(width != Width::Scalar);
        statistics.enabled_lanes += u64::from(lanes);
        self.port.schedule(due, local, writes);
        queue.committed |= writes;
        queue.finish_execution();
    }

    /// As [`Self::execute`], for any instruction.
    #[inline(never)]
    fn execute_any<D: Device>(&mut self, local: usize, around: &mut Surroundings<'_, D>) {
        let decoded = *self.queues[local].next_to_execute();
        let thread = &self.threads[local];
        let now = around.now;
        let instruction = match decoded.action {
            Action::Run(instruction) => instruction,
            Action::Custom(word) => return self.execute_custom(local, word, around),
            Action::Trap(cause) => {
                let fault = Trap::at(cause, thread.pc).into();
                return self.fail(local, fault, decoded.pipe, around);
            }
            Action::Unmapped(address) => {
                let fault = Fault::Bus(Purpose::Fetch, address);
                return self.fail(local, fault, decoded.pipe, around);
            }
        };
        let branches = takes_branch(instruction, &thread.registers);
        let lanes = decoded.width.lanes(&thread.registers, || {
            around.device.lanes(thread.control.id())
        });
        let delay = match self.run(local, &decoded, instruction, around) {
            Outcome::Done => rest_of(decoded.pipe),
            Outcome::DoneOnBus => self.port.reserve_from(IO_LATENCY - DEPTH),
            Outcome::Blocked(obstacle) => return self.block(local, obstacle, now),
            Outcome::Failed(fault) => {
                if is_load_sync(instruction) && matches!(fault, Fault::Trap(_)) {
                    self.l1.count_trapped_load_sync(local);
                }
                return self.fail(local, fault, decoded.pipe, around);
            }
        };
        (self.counters).schedule(Event::Retired, now + rest_of(decoded.pipe));
        if decoded.goes_by_lane && self.threads[local].subcycle != 0 {
            return;
        }
        self.complete(local, lanes, now + delay);
        self.update_flags(local, now + 1);
        if branches {
            self.roll_back(local);
        }
    }

    fn execute_custom<D: Device>(
        &mut self,
        local: usize,
        word: u32,
        around: &mut Surroundings<'_, D>,
    ) {
        let decoded = *self.queues[local].next_to_execute();
        let thread = &mut self.threads[local];
        let wavefront = || around.device.lanes(thread.control.id());
        let lanes = decoded.width.lanes(&thread.registers, wavefront);
        let unit = (self.units).start(word, around.now - DEPTH, local, decoded.writes());
        unit.execute(thread, Instruction::decode(word));
        let turn = around.now + rest_of(decoded.pipe);
        self.counters.schedule(Event::Retired, turn);
        self.complete(local, lanes, turn);
        // The unit frees the register, and not the port.
        self.port.schedule(turn, local, 0);
    }

    /// Has `semantics` run an instruction against the data cache and the I/O bus.
    #[inline(always)]
    fn run<D: Device>(
        &mut self,
        local: usize,
        decoded: &Decoded,
        instruction: Instruction,
        around: &mut Surroundings<'_, D>,
    ) -> Outcome {
        let thread = &mut self.threads[local];
        let now = around.now;
        let pc = thread.pc;
        let mut memory = DataAccess {
            l1: &mut self.l1,
            view: around.view,
            thread: local,
            now,
            obstacle: None,
            has_hit: false,
        };
        let mut board: IoPort<'_, D> = around.port(thread.control.id());
        self.shared.cycles = now as u32;
        let mut execution = Execution {
            thread,
            core: &mut self.shared,
            memory: &mut memory,
            board: &mut board,
        };
        let result = if decoded.goes_by_lane {
            execution.execute_lane(instruction)
        } else {
            execution.execute(instruction)
        };
        if memory.has_hit {
            self.counters.loads.hits += 1;
            self.counters.schedule(Event::DataHit, now + 2);
        }
        match (memory.obstacle, board.bus_use, result) {
            (None, BusUse::None, Ok(())) => Outcome::Done,
            (Some(obstacle), ..) => {
                // `semantics` takes a cache operation to be done even if it is blocked, and moves on.
                self.threads[local].pc = pc;
                Outcome::Blocked(obstacle)
            }
            (_, BusUse::Blocked, _) => Outcome::Blocked(Obstacle::Io),
            (.., Err(fault)) => Outcome::Failed(fault),
            (_, BusUse::Direct, Ok(())) => Outcome::DoneOnBus,
        }
    }

    /// Has an access that cannot complete roll back in the next cycle.
    fn block(&mut self, local: usize, obstacle: Obstacle, now: u64) {
        self.stages.roll_back_next(local);
        self.obstacle = Some(obstacle);
        match obstacle {
            Obstacle::NearMiss | Obstacle::Miss => {
                self.counters.loads.misses += 1;
                self.counters.schedule(Event::DataMiss, now + 2);
            }
            Obstacle::StoreBuffer => self.counters.schedule(Event::StoreRollback, now + 3),
            Obstacle::Io => {}
        }
    }

    /// Enters a trap handler, or else stops the thread at the instruction.
    #[cold]
    fn fail<D>(
        &mut self,
        local: usize,
        fault: Fault,
        pipe: Pipe,
        around: &mut Surroundings<'_, D>,
    ) {
        let thread = &mut self.threads[local];
        let is_handled =
            matches!(fault, Fault::Trap(trap) if thread.take_trap(trap, &mut self.shared));
        // Instructions behind a suspending `setcr` are already in the pipeline, though the program
        // does not mean them to run. One that faults does so again if its thread is ever resumed.
        let thread = thread.control.id();
        let is_suspended = self.enabled >> local & 1 == 0 || around.io.is_suspending(thread);
        if !is_handled && !is_suspended {
            around.io.notices.push_back(Notice::Fault { thread, fault });
            self.set_enabled(self.enabled & !(1 << local));
        }
        self.update_flags(local, around.now + 1 + u64::from(pipe == Pipe::Memory));
        if is_handled && pipe == Pipe::Memory {
            self.stages.roll_back_next(local);
        } else {
            self.roll_back(local);
        }
    }

    /// The address that `dcache_tag_stage` has looked up for the instruction that executes next, if
    /// any. It decides which way the line of a store replaces in this cycle.
    pub(super) fn address_in_flight(&self, view: &MemoryView<'_>) -> Option<u32> {
        let executing = self.stages.at(Stage::Execute);
        let local = (executing != 0).then(|| first(executing))?;
        let thread = &self.threads[local];
        let queue = &self.queues[local];
        let mut decoded = queue.next_to_execute();
        let mut lane = thread.subcycle;
        // If the thread's oldest access is rolling back, the lookup is that of the lane or instruction
        // behind it, which is about to be squashed.
        if self.stages.at(Stage::MemoryRollback) == executing {
            lane = if decoded.goes_by_lane {
                (lane + 1) % LANES
            } else {
                0
            };
            if lane == 0 {
                decoded = queue.second_to_execute();
            }
        }
        let Action::Run(instruction) = decoded.action else {
            return None;
        };
        let (base, offset) =
            match instruction {
                Instruction::Load { base, offset, .. }
                | Instruction::Store { base, offset, .. } => (base, offset),
                Instruction::GetControl { register, .. }
                | Instruction::SetControl { register, .. } => (Scalar(register).into(), 0),
                Instruction::Cache {
                    operation: CacheOperation::Membar | CacheOperation::TlbInvalAll,
                    ..
                } => return None,
                Instruction::Cache {
                    address, offset, ..
                } => (address.into(), offset),
                _ => return None,
            };
        let base = match base {
            Register::Scalar(base) => thread.registers.scalar(base),
            Register::Vector(base) => thread.registers.vectors[usize::from(base.0)][lane],
        };
        // A disabled lane or a squashed instruction may have any word for its address. That must not
        // let the place of the host's memory, which differs from run to run, choose a set.
        let is_of_host =
            HIGH_WORDS.contains(&base) && view.translate(base, Permissions::READ).is_none();
        Some(if is_of_host {
            0
        } else {
            base.wrapping_add_signed(offset)
        })
    }
}
