//! Loads and stores through the SMMU's page table.
//!
//! An access that is misaligned, not permitted, or a store to a line that may be reserved, is
//! refused before it has any effect.

use axi::{PAGE_BYTES, Permissions};
use iced_x86::Code::*;
use iced_x86::Register::{self, AL, CL, EAX, ECX, EDX, RAX, RCX, RDX};
use nyuzi_isa::{Access, LINE_BYTES, Register as Guest, Scalar};

use super::anchors::Addressing;
use super::assembler::{Arg, Label, at, indexed, narrow, wide};
use super::compiler::Compiler;
use super::locations::PAGE_TABLE;
use super::operands::Transfer;
use super::run::field;
use crate::semantics::Reserved;

pub(super) fn permission(is_store: bool) -> Permissions {
    if is_store {
        Permissions::WRITE
    } else {
        Permissions::READ
    }
}

impl Compiler<'_> {
    pub(super) fn transfer(&mut self, transfer: Transfer) {
        let Transfer {
            is_store,
            access,
            data,
            offset,
            mask,
            ..
        } = transfer;
        let refused = self.refusal();
        let Guest::Scalar(base) = transfer.base else {
            return self.gather(transfer, refused);
        };
        if access == Access::Sync {
            let address = self.address(base, offset);
            let data = Scalar(data.number());
            return if is_store {
                self.store_sync(address, data, refused)
            } else {
                self.load_sync(address, data, refused)
            };
        }
        if is_store {
            self.check_reservations(base, offset, refused);
        }
        let mut memory = self.host_memory(base, transfer, refused);
        // What has an anchor is mostly the stack, or a row that this wavefront walks by itself.
        if data.is_vector() && matches!(self.plan().addressing, Addressing::LookUp) {
            self.prefetch_after(memory);
        }
        if is_store {
            memory = self.discard_bundles_around(memory);
        }
        match (data, is_store) {
            (Guest::Vector(data), false) => self.load_lanes(data, memory, mask),
            (Guest::Vector(data), true) => self.store_lanes(memory, data, mask),
            (Guest::Scalar(data), false) => {
                let out = self.locations.scalar(data).register().unwrap_or(EAX);
                self.extend_into(out, memory, access);
                self.set_scalar(data, out.into());
            }
            (Guest::Scalar(data), true) => self.store_scalar(memory, data, access),
        }
    }

    /// The register that holds `base + offset`, which is `eax` or the base's own.
    pub(super) fn address(&mut self, base: Scalar, offset: i32) -> Register {
        let base = self.in_register(self.locations.scalar(base), EAX);
        if offset == 0 {
            return base;
        }
        self.asm.emit(Lea_r32_m, (EAX, at(wide(base), offset)));
        EAX
    }

    /// The page table's entry for an address. It leaves the page's number in `page`.
    pub(super) fn page_entry(&mut self, page: Register, address: Register) -> Arg {
        self.copy(page, address.into());
        (self.asm).emit(Shr_rm32_imm8, (page, PAGE_BYTES.ilog2() as i32));
        indexed(PAGE_TABLE, wide(page), 8, 0)
    }

    /// Checks the entry in `rcx`, and leaves there the distance from device to host addresses.
    pub(super) fn require_permissions(&mut self, needed: Permissions, refused: Label) {
        for permission in [Permissions::READ, Permissions::WRITE] {
            if needed.allow(permission) {
                self.asm.emit(Test_rm8_imm8, (CL, permission.bits() as i32));
                self.asm.jump(Je_rel32_64, refused);
            }
        }
        self.asm.emit(And_rm64_imm32, (RCX, -(PAGE_BYTES as i32)));
    }

    /// The host memory at a device address. It is addressed through `rcx` and `address`.
    pub(super) fn look_up(
        &mut self,
        address: Register,
        bytes: u32,
        needed: Permissions,
        refused: Label,
    ) -> Arg {
        if bytes > 1 {
            (self.asm).emit(Test_rm8_imm8, (narrow(address.into(), 1), bytes as i32 - 1));
            self.asm.jump(Jne_rel32_64, refused);
        }
        let entry = self.page_entry(ECX, address);
        self.asm.emit(Mov_r64_rm64, (RCX, entry));
        self.require_permissions(needed, refused);
        indexed(RCX, wide(address), 1, 0)
    }

    /// Refuses a store that may have to end a reservation. Mostly there is none at all.
    fn check_reservations(&mut self, base: Scalar, offset: i32, refused: Label) {
        let free = self.asm.label();
        let some = self.cold_path(move |this| {
            let address = this.address(base, offset);
            this.require_unreserved(address, field!(reserved.lines), refused);
            this.asm.jump(Jmp_rel32_64, free);
        });
        self.jump_if_any_reserved(some);
        self.asm.bind(free);
    }

    pub(super) fn jump_if_any_reserved(&mut self, target: Label) {
        self.asm.emit(Cmp_rm64_imm8, (field!(reserved.lines), 0));
        self.asm.jump(Jne_rel32_64, target);
    }

    /// Puts the number of an address's line in the low bits of `rcx`.
    fn line_number(&mut self, address: Register) {
        (self.asm).emit(
            VEX_Rorx_r32_rm32_imm8,
            (ECX, address, LINE_BYTES.ilog2() as i32),
        );
    }

    pub(super) fn require_unreserved(&mut self, address: Register, lines: Arg, refused: Label) {
        self.line_number(address);
        self.asm.emit(VEX_Shrx_r64_rm64_r64, (RCX, lines, RCX));
        self.asm.emit(Test_rm8_imm8, (CL, 1));
        self.asm.jump(Jne_rel32_64, refused);
    }

    /// Does what [`Reserved::reserve`] does.
    fn load_sync(&mut self, address: Register, data: Scalar, refused: Label) {
        let memory = self.look_up(address, 4, Permissions::READ, refused);
        self.asm
            .emit(Mov_rm32_r32, (field!(reserved.address), address));
        self.copy(ECX, memory);
        self.asm.emit(Mov_rm32_r32, (field!(reserved.value), ECX));
        self.line_number(address);
        self.asm.emit(Mov_r64_rm64, (RAX, field!(reserved.others)));
        self.asm.emit(Bts_rm64_r64, (RAX, RCX));
        self.asm.emit(Mov_rm64_r64, (field!(reserved.lines), RAX));
        self.set_scalar(data, field!(reserved.value));
    }

    /// Does what [`Reserved::redeem`] does, and then compares and swaps.
    fn store_sync(&mut self, address: Register, data: Scalar, refused: Label) {
        self.asm
            .emit(Cmp_r32_rm32, (address, field!(reserved.address)));
        self.asm.jump(Jne_rel32_64, refused);
        self.require_unreserved(address, field!(reserved.others), refused);
        let memory = self.look_up(address, 4, Permissions::READ_WRITE, refused);
        self.asm.emit(Lea_r64_m, (RCX, memory));
        self.asm.emit(Mov_r64_rm64, (RAX, field!(reserved.others)));
        self.asm.emit(Mov_rm64_r64, (field!(reserved.lines), RAX));
        (self.asm).emit(
            Mov_rm32_imm32,
            (field!(reserved.address), Reserved::NOWHERE as i32),
        );
        self.asm.emit(Push_r64, (RDX,));
        self.copy(EDX, self.locations.scalar(data));
        self.copy(EAX, field!(reserved.value));
        let [shared, done] = [(); _].map(|()| self.asm.label());
        self.asm.emit(Cmp_rm8_imm8, (field!(runs_alone), 0));
        self.asm.jump(Je_rel32_64, shared);
        self.asm.emit(Cmp_r32_rm32, (EAX, at(RCX, 0)));
        self.asm.jump(Jne_rel32_64, done);
        self.asm.emit(Mov_rm32_r32, (at(RCX, 0), EDX));
        self.asm.jump(Jmp_rel32_64, done);
        self.asm.bind(shared);
        self.asm.emit_locked(Cmpxchg_rm32_r32, (at(RCX, 0), EDX));
        self.asm.bind(done);
        self.asm.emit(Pop_r64, (RDX,));
        self.copy(EAX, 0.into());
        self.asm.emit(Sete_rm8, (AL,));
        self.set_scalar(data, EAX.into());
    }

    pub(super) fn membar(&mut self) {
        let done = self.asm.label();
        self.asm.emit(Cmp_rm8_imm8, (field!(runs_alone), 0));
        self.asm.jump(Jne_rel32_64, done);
        // An exchange with memory is a full fence.
        self.asm.emit(Xchg_rm32_r32, (field!(values), EAX));
        self.asm.bind(done);
    }

    fn store_scalar(&mut self, mut memory: Arg, data: Scalar, access: Access) {
        let data = self.locations.scalar(data);
        if data.register().is_none() && memory.is_indexed_by(RAX) {
            self.asm.emit(Lea_r64_m, (RCX, memory));
            memory = at(RCX, 0);
        }
        let data = self.in_register(data, EAX);
        let code = match access.bytes() {
            1 => Mov_rm8_r8,
            2 => Mov_rm16_r16,
            _ => Mov_rm32_r32,
        };
        (self.asm).emit(code, (memory, narrow(data.into(), access.bytes())));
    }
}
