//! Crossing between Rust and compiled code: the prologue, the epilogue and call-outs.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ESI, R12, R13, R14, R15, RBP, RBX, RCX, RDI, RDX, RSI};
use nyuzi_isa::Scalar;

use super::assembler::at;
use super::compiler::Compiler;
use super::locations::{COUNTS, LANE_COUNTS, PAGE_TABLE, RAW_VECTORS, REGISTERS, WORKSPACE};
use super::masks::{CACHED_MASKS, mask_register};
use super::run::{CallOut, field};
use super::strategy::Strategy;
use crate::semantics::Registers;

const CALLEE_SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

impl Compiler<'_> {
    /// Has the interpreter run the site at hand and those that are joined to it. The masks must
    /// have been released.
    pub(super) fn call_out(&mut self) {
        let later = self.plans[self.current + 1..].iter();
        let joined = later.take_while(|plan| plan.strategy == Strategy::Joined);
        let count = 1 + joined.count();
        let sites = self.current..self.current + count;
        self.copy(EAX, (self.call_outs.len() as i32).into());
        self.call_outs.push(CallOut {
            sites: sites.clone(),
            uncounted: self.deferred.counts,
            wants_preview: self.plan().strategy == Strategy::Previewed,
        });
        let stopped = self.cold_path(move |this| {
            // There is an exit for each number of sites that may have run.
            this.asm
                .emit(Add_rm32_imm32, (EAX, this.exits.len() as i32));
            this.asm.jump(Jmp_rel32_64, this.epilogue);
            for site in &this.sites[sites] {
                this.add_exit(Some(site.pc), true);
                this.deferred.record(site.instruction, false);
            }
        });
        self.asm.jump(Call_rel32_64, self.call_interpreter);
        self.asm.emit(Cmp_rm32_imm32, (EAX, count as i32));
        self.asm.jump(Jne_rel32_64, stopped);
    }

    /// Begins a [`super::run::Function`]. It leaves the stack 8 bytes short of alignment, which a
    /// subroutine's return address makes up.
    pub(super) fn prologue(&mut self) {
        for register in CALLEE_SAVED {
            self.asm.emit(Push_r64, (register,));
        }
        let scalars = at(RDI, offset_of!(Registers, scalars) as i32);
        self.asm.emit(Lea_r64_m, (REGISTERS, scalars));
        self.asm.emit(Mov_r64_rm64, (WORKSPACE, RSI));
        self.asm.emit(Mov_r64_rm64, (PAGE_TABLE, RDX));
        self.asm.emit(Mov_r64_rm64, (COUNTS, field!(counts)));
        if self.ever_raw != 0 {
            self.copy(RAW_VECTORS, 0.into());
        }
        (0..32).for_each(|number| self.drop_standing_anchor(Scalar(number)));
        self.discard_all_bundles();
        self.load_residents();
        self.asm.emit(Jmp_rm64, (RCX,));
    }

    pub(super) fn epilogue(&mut self) {
        self.asm.bind(self.epilogue);
        if self.ever_raw != 0 {
            (self.asm).emit(Mov_rm32_r32, (field!(raw_vectors), RAW_VECTORS));
        }
        if self.target.has_avx512 {
            for index in 0..CACHED_MASKS {
                let memory = field!(masks).plus(index * size_of::<u16>());
                (self.asm).emit(VEX_Kmovw_m16_kr, (memory, mask_register(index)));
            }
        }
        self.store_residents();
        for register in CALLEE_SAVED.into_iter().rev() {
            self.asm.emit(Pop_r64, (register,));
        }
        self.asm.emit(Retnq, ());
    }

    pub(super) fn call_interpreter(&mut self) {
        if self.call_outs.is_empty() {
            return;
        }
        self.asm.bind(self.call_interpreter);
        self.store_residents();
        self.asm.emit(Mov_r64_rm64, (RDI, WORKSPACE));
        self.asm.emit(Mov_r32_rm32, (ESI, EAX));
        self.asm.emit(Call_rm64, (field!(call_out),));
        self.load_residents();
        self.asm.emit(Retnq, ());
    }

    fn load_residents(&mut self) {
        for resident in self.locations.residents() {
            if resident.is_vector {
                self.copy_part(resident.register, resident.memory);
            } else {
                self.copy(resident.register, resident.memory);
            }
        }
        if self.target.has_avx512 {
            self.copy_part(LANE_COUNTS, field!(lane_counts));
        }
    }

    /// Gets ready for Rust code, which would be slow with the upper parts of vector registers in use.
    fn store_residents(&mut self) {
        for resident in self.locations.residents() {
            match (resident.is_written, resident.is_vector) {
                (false, _) => {}
                (true, true) => self.put_part(resident.memory, resident.register),
                (true, false) => {
                    (self.asm).emit(Mov_rm32_r32, (resident.memory, resident.register))
                }
            }
        }
        if self.target.has_avx512 {
            self.put_part(field!(lane_counts), LANE_COUNTS);
        }
        self.asm.emit(Mov_rm64_r64, (field!(counts), COUNTS));
        self.asm.emit(VEX_Vzeroupper, ());
    }
}
