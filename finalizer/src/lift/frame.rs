//! The frame of a running kernel or function.

use hsail::{Instruction, Opcode, VariableId};

use super::{Lifter, Source};
use crate::ir::{Abort, Builder, Heat, Op, Order, Type, Val, Var};
use crate::program::ExecutableRef;

/// An offset in private memory. A plain value would not do: after a call of a shared function, the
/// code before the call does not dominate.
#[derive(Clone, Copy)]
pub(super) enum Offset {
    Constant(u32),
    Variable(Var),
}

impl Offset {
    pub(super) fn holding(value: Val<'_>) -> Self {
        match value.as_constant() {
            Some(constant) => Self::Constant(constant as u32),
            None => Self::Variable(value.builder().var_of(value)),
        }
    }

    pub(super) fn get(self, b: &Builder) -> Val<'_> {
        match self {
            Self::Constant(constant) => b.word(constant),
            Self::Variable(var) => b.get(var),
        }
    }
}

pub(super) struct Frame {
    pub(super) base: Offset,
    /// Where the caller has the result and the arguments, in that order.
    pub(super) arguments: Vec<Offset>,
    /// The bytes that `alloca` has added, if the code has one.
    pub(super) allocated: Option<Var>,
}

impl Frame {
    pub(super) fn new(
        b: &Builder,
        source: Source<'_>,
        owner: ExecutableRef,
        base: Offset,
        arguments: Vec<Offset>,
    ) -> Self {
        let allocates = source
            .program
            .instructions(owner)
            .any(|it| it.opcode == Opcode::Alloca);
        Self {
            base,
            arguments,
            allocated: allocates.then(|| b.var(Type::Word)),
        }
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn enter_frame(&self) {
        if let Some(allocated) = self.frame.allocated {
            self.builder.set(allocated, self.builder.word(0));
        }
        self.check_stack();
    }

    /// The offset at which a callee's frame may begin.
    pub(super) fn frame_end(&self) -> Val<'b> {
        let end = self.frame.base.get(self.builder) + self.source.segments.frame_bytes(self.owner);
        self.frame
            .allocated
            .map_or(end, |allocated| end + self.builder.get(allocated))
    }

    /// The offset in private memory of a variable in the frame, or of a function's argument.
    pub(super) fn offset_in_frame(&self, id: VariableId) -> Val<'b> {
        if let Some(offset) = self.source.segments.offset(self.owner.sibling(id)) {
            return self.frame.base.get(self.builder) + offset;
        }
        let function = self.source.program.executable(self.owner);
        let mut formals = function
            .outputs
            .iter()
            .chain(&function.inputs)
            .zip(&self.frame.arguments);
        let (_, offset) = formals
            .find(|&(&formal, _)| formal == id)
            .expect("the rest are arguments");
        offset.get(self.builder)
    }

    pub(super) fn lift_alloca(&self, instruction: &Instruction) -> Val<'b> {
        let b = self.builder;
        let start = self.frame_end();
        let allocated = self
            .frame
            .allocated
            .expect("the frame knows of this instruction");
        let alignment = self.source.segments.private.alignment;
        // Any size beyond the limit overflows the stack, and must not wrap around instead.
        let bytes = self
            .registers
            .read(&instruction.operands[1], hsail::Type::U32)
            .min(1 << 30, Order::Unsigned);
        b.set(
            allocated,
            b.get(allocated) + ((bytes + (alignment - 1)) & !(alignment - 1)),
        );
        self.check_stack();
        start
    }

    fn check_stack(&self) {
        self.require_stack(self.frame_end());
    }

    pub(super) fn require_stack(&self, end: Val<'b>) {
        if self.source.segments.is_dynamic {
            self.abort_if(end.gt(self.private_bytes()), Abort::StackOverflow);
        }
    }

    pub(super) fn abort_if(&self, condition: Val<'b>, why: Abort) {
        self.builder.if_then(condition, Heat::Cold, || {
            self.builder.active().unary(Op::Abort(why), Type::Void);
        });
    }
}
