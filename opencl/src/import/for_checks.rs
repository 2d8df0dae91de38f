//! What code shows to the checks if it is compiled for them: the objects that pointers belong to,
//! barriers' flags, and the arguments of async copies. Otherwise these functions add nothing.

use hsail::build::{Mnemonic, Operation};
use hsail::source_info::Role;
use hsail::{Opcode, Segment, Type};

use super::Importer;
use super::memory::Access;
use super::source_names::Named;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Id, Kind, Scalar};

/// A struct with more numbers than this is copied to global memory without a look at them.
const MAX_COPIED_NUMBERS: usize = 64;

/// `CLK_LOCAL_MEM_FENCE`, `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE`, as [`Role::BarrierFlags`].
fn barrier_flags(flags: Val<'_>) -> Val<'_> {
    (flags & 3) | (flags >> 1 & 2)
}

impl<'c> Importer<'c> {
    pub(super) fn is_for_checks(&self) -> bool {
        self.program.names.is_some()
    }

    /// A copy of a value that has a role. It `is_needed` even if nothing uses it.
    fn marked(&self, role: Role, val: Val<'c>, is_needed: bool) -> Val<'c> {
        if !self.is_for_checks() {
            return val;
        }
        let result = self.code.body().new_register(val.ty());
        let mov = Mnemonic::new(Opcode::Mov, val.bit_type());
        let operation = if is_needed {
            Operation::effect(mov, Some(result), vec![val.into()])
        } else {
            Operation::pure(mov, result, vec![val.into()])
        };
        self.code.body().push(operation.with_role(role));
        Val::in_register(self.code, val.ty(), result)
    }

    pub(super) fn show(&self, role: Role, val: Val<'c>) -> Val<'c> {
        self.marked(role, val, true)
    }

    /// Gives a pointer the bounds of the object at its address.
    pub(super) fn bounded(&self, pointer: Val<'c>, named: Option<&Named>, bytes: u64) -> Val<'c> {
        let name = named.map_or_else(|| "an unnamed object".into(), Named::spelled);
        match bytes.try_into() {
            Ok(bytes @ 1..) => self.marked(Role::Object(name, bytes), pointer, false),
            _ => pointer,
        }
    }

    /// Offset 0 of group or private memory is a variable like any other, so null needs bounds.
    pub(super) fn null_pointer(&self) -> Val<'c> {
        let null = self.code.constant(Type::U64, 0);
        self.marked(Role::Object(String::new(), 0), null, false)
    }

    pub(super) fn group_argument(&self, name: &str, pointer: Val<'c>) -> Val<'c> {
        let name = name.trim_start_matches('%').into();
        self.marked(Role::GroupArgument(name), pointer, false)
    }

    pub(super) fn buffer_argument(&self, name: &str, pointer: Val<'c>) -> Val<'c> {
        let name = name.trim_start_matches('%').into();
        self.marked(Role::BufferArgument(name), pointer, false)
    }

    /// The size of an array that an access chain should not leave. One with a single element may
    /// stand for any number.
    pub(super) fn array_bytes(&self, ty: Id) -> Result<Option<u64>> {
        let layout = self.module.ty(ty)?;
        let has_bounds = self.is_for_checks() && matches!(layout.kind, Kind::Array(_, 2..));
        Ok(has_bounds.then_some(layout.bytes))
    }

    /// For a barrier that is given a `cl_mem_fence_flags`.
    pub(super) fn show_fence_flags(&self, flags: Id) -> Result {
        if self.is_for_checks() {
            let flags = self.scalar(flags)?.unsigned().resize(Type::U32);
            self.show(Role::BarrierFlags, barrier_flags(flags));
            self.has_shown_flags.set(true);
        }
        Ok(())
    }

    /// For an `OpControlBarrier`, unless the real flags have just been shown.
    pub(super) fn show_semantics(&self, semantics: Id) -> Result {
        if self.is_for_checks() && !self.has_shown_flags.take() {
            let semantics = self.scalar(semantics)?.unsigned().resize(Type::U32);
            let flags = (semantics >> 8 & 3) | (semantics >> 10 & 2);
            self.show(Role::BarrierFlags, flags);
        }
        Ok(())
    }

    /// For the barrier that waits for so many events. It orders nothing but their copies.
    pub(super) fn show_awaited_events(&self, count: Id, list: Id) -> Result {
        if !self.is_for_checks() {
            return Ok(());
        }
        let code = self.code;
        let count = self.scalar(count)?.unsigned().resize(Type::U32);
        // Clang passes a generic pointer even where the language has none.
        let list = self.scalar(list)?.val.resize(Type::U32);
        let events = Access::new(Segment::Private, list, 8);
        let index = count.number(0).to_variable();
        code.repeat_while(
            || index.lt(count),
            || {
                let event = events.advanced(index, 8).load(0, Scalar::Integer(64));
                self.show(Role::AwaitedEvent, event);
                index.set(index + 1);
            },
        );
        self.show(Role::BarrierFlags, count.number(0));
        Ok(())
    }

    /// Marks an access as part of a copy, whose bytes need not be initialized.
    pub(super) fn copying(&self, mut access: Access<'c>) -> Access<'c> {
        access.marks.is_copy |= self.is_for_checks();
        access
    }

    /// After a struct of so many bytes has been copied from `pointer` to global memory.
    pub(super) fn show_copied_members(&self, pointer: Id, source: Access<'c>, bytes: u64) {
        let original = self.casts.get(&pointer).copied().unwrap_or(pointer);
        let (Some(names), Some(named)) = (&self.program.names, self.named(original)) else {
            return;
        };
        if source.segment == Segment::Global
            || u64::from(names.types.borrow().get(named.ty).bytes) != bytes
        {
            return;
        }
        for (offset, size) in names.numbers_in(named.ty, MAX_COPIED_NUMBERS) {
            if matches!(size, 1 | 2 | 4 | 8) {
                self.show(
                    Role::CopiedMember,
                    source.load(offset, Scalar::Integer(8 * size)),
                );
            }
        }
    }
}
