//! Execution. Whatever its pipe, an instruction takes effect three cycles after its issue: by then
//! all older ones have rolled back if they are going to.

use nyuzi_isa::{CacheOperation, Fpu, Instruction, LANES, Pipe, Register, Scalar};

use super::select::latency;
use super::stages::Stage;
use super::{Core, Surroundings};
use crate::semantics::{Event, Execution, Fault, Purpose, Registers, Trap, Width};
use crate::timed::Notice;
use crate::timed::bits::first;
use crate::timed::decode::{Action, Decoded};
use crate::timed::io::{Device, IoPort, Passage};
use crate::timed::l1::{DataAccess, Obstacle};

/// Cycles from issue to execution.
const DEPTH: u64 = 3;
/// The latency of a read from the pipelined I/O bus, which has four stages to the cache's two.
const IO_LATENCY: u64 = 8;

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

impl Core {
    #[inline(always)]
    pub(super) fn execute<D: Device>(&mut self, local: usize, around: &mut Surroundings<'_, D>) {
        let (decoded, thread) = (
            self.queues[local].next_to_execute(),
            &mut self.threads[local],
        );
        let fpu = self.shared.fpu;
        // Most instructions are arithmetic, which needs nothing but the registers.
        if let Action::Run(instruction @ Instruction::Arithmetic { opcode, .. }) = &decoded.action
            && (fpu != Fpu::None || !opcode.needs_fpu())
        {
            let wavefront = || around.device.lanes(thread.control.id());
            let lanes = decoded.width.lanes(&thread.registers, wavefront);
            thread.registers.compute(instruction, *opcode, fpu);
            (thread.pc, thread.subcycle) = (thread.pc.wrapping_add(4), 0);
            let due = around.now + latency(decoded.pipe) - DEPTH;
            self.ledger.announce(Event::Retired, due);
            self.complete(local, lanes, due);
        } else {
            self.execute_any(local, around);
        }
    }

    /// Counts the instruction that has executed, and has its register freed in cycle `due`.
    #[inline(always)]
    fn complete(&mut self, local: usize, lanes: u32, due: u64) {
        let (queue, statistics) = (&mut self.queues[local], &mut self.ledger.statistics);
        let (writes, width) = (
            queue.next_to_execute().writes(),
            queue.next_to_execute().width,
        );
        statistics.instructions += 1;
        statistics.vector_instructions += u64::from(width != Width::Scalar);
        statistics.enabled_lanes += u64::from(lanes);
        self.port.schedule(due, local, writes);
        queue.committed |= writes;
        queue.finish_execution();
    }

    #[inline(never)]
    fn execute_any<D: Device>(&mut self, local: usize, around: &mut Surroundings<'_, D>) {
        let decoded = *self.queues[local].next_to_execute();
        let (thread, now) = (&self.threads[local], around.now);
        let instruction = match decoded.action {
            Action::Run(instruction) => instruction,
            Action::Trap(cause) => {
                return self.fail(
                    local,
                    Trap::at(cause, thread.pc).into(),
                    decoded.pipe,
                    around,
                );
            }
            Action::Unmapped(address) => {
                return self.fail(
                    local,
                    Fault::Bus(Purpose::Fetch, address),
                    decoded.pipe,
                    around,
                );
            }
        };
        let branches = takes_branch(instruction, &thread.registers);
        let lanes = decoded.width.lanes(&thread.registers, || {
            around.device.lanes(thread.control.id())
        });
        let delay = match self.run(local, &decoded, instruction, around) {
            Outcome::Done => latency(decoded.pipe) - DEPTH,
            Outcome::DoneOnBus => self.port.promise_from(IO_LATENCY - DEPTH),
            Outcome::Blocked(obstacle) => return self.block(local, obstacle, now),
            Outcome::Failed(fault) => return self.fail(local, fault, decoded.pipe, around),
        };
        (self.ledger).announce(Event::Retired, now + latency(decoded.pipe) - DEPTH);
        if decoded.goes_by_lane && self.threads[local].subcycle != 0 {
            return;
        }
        self.complete(local, lanes, now + delay);
        self.review_flags(local);
        if branches {
            self.roll_back(local);
        }
    }

    #[inline(always)]
    fn run<D: Device>(
        &mut self,
        local: usize,
        decoded: &Decoded,
        instruction: Instruction,
        around: &mut Surroundings<'_, D>,
    ) -> Outcome {
        let (thread, now) = (&mut self.threads[local], around.now);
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
            self.ledger.loads.hits += 1;
            self.ledger.announce(Event::DataHit, now + 2);
        }
        match (memory.obstacle, board.passage, result) {
            (None, Passage::None, Ok(())) => Outcome::Done,
            (Some(obstacle), ..) => {
                // A cache operation has no way to fail, so it has moved on.
                self.threads[local].pc = pc;
                Outcome::Blocked(obstacle)
            }
            (_, Passage::Blocked, _) => Outcome::Blocked(Obstacle::Io),
            (.., Err(fault)) => Outcome::Failed(fault),
            (_, Passage::Direct, Ok(())) => Outcome::DoneOnBus,
        }
    }

    /// The memory pipe is a stage longer, so its rollbacks come in the next cycle.
    fn block(&mut self, local: usize, obstacle: Obstacle, now: u64) {
        self.stages.replay(local);
        self.obstacle = Some(obstacle);
        match obstacle {
            Obstacle::NearMiss | Obstacle::Miss => {
                self.ledger.loads.misses += 1;
                self.ledger.announce(Event::DataMiss, now + 2);
            }
            Obstacle::StoreBuffer => self.ledger.announce(Event::StoreRollback, now + 3),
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
        self.review_flags(local);
        if is_handled && pipe == Pipe::Memory {
            self.stages.replay(local);
        } else {
            self.roll_back(local);
        }
    }

    /// The address that the memory instruction which executes next has formed, if it has one.
    pub(super) fn address_in_flight(&self) -> Option<u32> {
        let executing = self.stages.at(Stage::Executing);
        let local = (executing != 0).then(|| first(executing))?;
        let (thread, queue) = (&self.threads[local], &self.queues[local]);
        let (mut decoded, mut lane) = (queue.next_to_execute(), thread.subcycle);
        // Behind a blocked access, the one that is about to be discarded has got this far.
        if self.stages.at(Stage::Replaying) == executing {
            lane = usize::from(decoded.goes_by_lane) * (lane + 1) % LANES;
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
        Some(base.wrapping_add_signed(offset))
    }
}
