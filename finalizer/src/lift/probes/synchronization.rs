//! Tells the checks of fences, barriers, signals and async copies.

use hsail::source_info::Role;
use hsail::{Instruction, MemoryOrder, MemoryScope, Opcode};
use nyuzi_isa::convention::site::{Action, SKIPS_GLOBAL_MEMORY, SKIPS_GROUP_MEMORY, Use, row};
use nyuzi_isa::convention::{Scope, Subject};

use crate::ir::Type;
use crate::lift::Lifter;

pub(super) fn scope_of(instruction: &Instruction) -> Scope {
    match (instruction.opcode, instruction.scope) {
        (Opcode::Signal | Opcode::SignalNoRet, _) | (_, MemoryScope::System) => Scope::System,
        (_, MemoryScope::Agent) => Scope::Agent,
        (_, MemoryScope::WorkGroup) => Scope::Group,
        // The instructions on queue indices have no scope of their own.
        (_, MemoryScope::None) => Scope::System,
        _ => Scope::Wavefront,
    }
}

/// The scope of the instruction's release or acquire, if it has that `half` of an order.
fn fence(instruction: &Instruction, half: MemoryOrder) -> Option<Scope> {
    match instruction.opcode {
        Opcode::WaveBarrier => Some(Scope::Wavefront),
        Opcode::WaitFbar | Opcode::ArriveFbar | Opcode::LeaveFbar => Some(Scope::Group),
        _ => [half, MemoryOrder::AcquireRelease]
            .contains(&instruction.order)
            .then(|| scope_of(instruction)),
    }
}

impl Lifter<'_> {
    pub(super) fn probe_synchronization(&self, instruction: &Instruction) {
        let b = self.builder;
        match instruction.opcode {
            Opcode::Barrier => {
                let skipped = self.kernel_probes.skipped_memory;
                let value = self.round().pair(b.get(skipped));
                self.probe(Subject::BarrierReached, Some(value));
                b.set(skipped, b.word(0));
            }
            Opcode::Signal | Opcode::SignalNoRet => {
                let handle =
                    &instruction.operands[usize::from(instruction.opcode == Opcode::Signal)];
                let handle = self.registers.read(handle, hsail::Type::U64);
                self.probe(Subject::Signal, Some(handle));
            }
            _ => {}
        }
        let release = fence(instruction, MemoryOrder::Release);
        if let Some(scope) = release {
            self.probe(Subject::Release(scope), None);
        }
        // A release counts from the next meeting on, and any but a mere fence is one itself.
        let is_mere_fence = matches!(instruction.opcode, Opcode::MemFence | Opcode::WaveBarrier);
        if !is_mere_fence
            && release
                .or(fence(instruction, MemoryOrder::Acquire))
                .is_some()
        {
            self.probe(Subject::Meeting, None);
        }
    }

    pub(super) fn probe_after_synchronization(&self, instruction: &Instruction) {
        if let Some(scope) = fence(instruction, MemoryOrder::Acquire) {
            self.probe(Subject::Acquire(scope), None);
        } else if instruction.opcode == Opcode::Barrier {
            self.probe(Subject::BarrierPassed, None);
        } else if instruction.opcode == Opcode::Mov && self.role() == Some(Role::CopyEvent) {
            // The copy is done at once, so only the checks need events that differ.
            let result = &instruction.operands[0];
            let given = self.registers.read(result, instruction.ty);
            let all = self.builder.truth(true);
            let own = self.exchange(Action::Copy, all, Some(given), &[], &[row::DATA]);
            self.registers.write(result, own[0]);
        }
    }

    /// Tells what a marked `mov` shows.
    pub(super) fn probe_role(&self, role: &Role, mov: &Instruction) {
        if mov.opcode != Opcode::Mov || !matches!(mov.ty.bits(), 32 | 64) {
            return;
        }
        let source = &mov.operands[1];
        let value = self.registers.read(source, mov.ty);
        if self.follows_values() {
            match role {
                Role::Object(..) | Role::GroupArgument(_) | Role::BufferArgument(_) => {
                    self.follow_object(role, mov)
                }
                Role::CopiedMember => {
                    self.require_set(&self.shadow_of(source, mov.ty), Use::Result)
                }
                _ => self.require_set(&self.shadow_of(source, mov.ty), Use::Operand),
            }
        }
        match *role {
            Role::BarrierFlags => {
                let all = SKIPS_GROUP_MEMORY | SKIPS_GLOBAL_MEMORY;
                let skipped = !value.resize(Type::Word, false) & all;
                self.builder.set(self.kernel_probes.skipped_memory, skipped);
            }
            Role::CopyArgument(position) => self.probe(Action::CopyArgument(position), Some(value)),
            Role::AwaitedEvent => self.probe(Action::Await, Some(value)),
            _ => {}
        }
    }
}
