//! What involves other work-items: ids, barriers, atomics and copies by a whole work-group.

use hsail::build::{self, Mnemonic};
use hsail::source_info::Role;
use hsail::{AtomicOperation, Linkage, MemoryOrder, MemoryScope, Opcode, Segment, Type, Variable};
use spirv::{BuiltIn, Decoration, MemorySemantics, Op};

use super::Importer;
use super::composite::pick;
use super::mangled::builtin_variable;
use super::memory::Access;
use super::value::{Part, Value};
use crate::code::{Operand, Val};
use crate::driver::GLOBAL_OFFSET;
use crate::error::Result;
use crate::reader::{Id, Instruction, Kind};

/// HSAIL's instruction for a built-in variable, and the value in dimensions beyond the third.
fn query(builtin: BuiltIn) -> Result<(Option<Opcode>, u64)> {
    Ok(match builtin {
        BuiltIn::GlobalInvocationId => (Some(Opcode::WorkItemAbsId), 0),
        BuiltIn::LocalInvocationId => (Some(Opcode::WorkItemId), 0),
        BuiltIn::WorkgroupId => (Some(Opcode::WorkGroupId), 0),
        BuiltIn::GlobalSize => (Some(Opcode::GridSize), 1),
        BuiltIn::WorkgroupSize => (Some(Opcode::CurrentWorkGroupSize), 1),
        BuiltIn::EnqueuedWorkgroupSize => (Some(Opcode::WorkGroupSize), 1),
        BuiltIn::NumWorkgroups => (Some(Opcode::GridGroups), 1),
        BuiltIn::WorkDim => (Some(Opcode::Dim), 0),
        BuiltIn::GlobalLinearId => (Some(Opcode::WorkItemFlatAbsId), 0),
        BuiltIn::LocalInvocationIndex => (Some(Opcode::CurrentWorkItemFlatId), 0),
        // An HSA grid always starts at 0.
        BuiltIn::GlobalOffset => (None, 0),
        _ => return Err(unsupported!("the built-in variable {builtin:?}")),
    })
}

/// An atomic operation, and its types of 32 and of 64 bits.
pub(super) type Atomic = (AtomicOperation, [Type; 2]);

pub(super) fn atomic_operation(op: Op) -> Option<Atomic> {
    use AtomicOperation::*;
    const BITS: [Type; 2] = [Type::B32, Type::B64];
    const SIGNED: [Type; 2] = [Type::S32, Type::S64];
    const UNSIGNED: [Type; 2] = [Type::U32, Type::U64];
    Some(match op {
        Op::AtomicLoad => (Ld, BITS),
        Op::AtomicExchange => (Exch, BITS),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (Cas, BITS),
        Op::AtomicIAdd | Op::AtomicIIncrement => (Add, UNSIGNED),
        Op::AtomicISub | Op::AtomicIDecrement => (Sub, UNSIGNED),
        Op::AtomicSMin => (Min, SIGNED),
        Op::AtomicUMin => (Min, UNSIGNED),
        Op::AtomicSMax => (Max, SIGNED),
        Op::AtomicUMax => (Max, UNSIGNED),
        Op::AtomicAnd => (And, BITS),
        Op::AtomicOr => (Or, BITS),
        Op::AtomicXor => (Xor, BITS),
        _ => return None,
    })
}

impl<'c> Importer<'c> {
    fn input(&self, id: Id) -> Option<(BuiltIn, Option<Val<'c>>)> {
        if let Some(&derived) = self.inputs.get(&id) {
            return Some(derived);
        }
        let builtin = match self.module.decoration(id, Decoration::BuiltIn) {
            Some(code) => BuiltIn::from_u32(code),
            None => builtin_variable(&self.module.linked.get(&id)?.0),
        };
        Some((builtin?, None))
    }

    /// Notes a pointer that is derived from a built-in variable, if the instruction makes one.
    pub(super) fn follow_input(&mut self, instruction: Instruction) -> Result<bool> {
        use Op::*;
        let (AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | Bitcast
        | PtrCastToGeneric) = instruction.op
        else {
            return Ok(false);
        };
        let [_, id, base] = instruction.take()?;
        let Some((builtin, mut index)) = self.input(base) else {
            return Ok(false);
        };
        if let Some(&last) = instruction.from(3).last() {
            index = Some(self.scalar(last)?.unsigned());
        }
        self.inputs.insert(id, (builtin, index));
        Ok(true)
    }

    /// Does a load, if it is from a built-in variable.
    pub(super) fn load_input(&mut self, load: Instruction) -> Result<bool> {
        let [ty, id, pointer] = load.take()?;
        let Some((builtin, index)) = self.input(pointer) else {
            return Ok(false);
        };
        let value = self.read_builtin(builtin, ty, index)?;
        self.values.insert(id, value);
        Ok(true)
    }

    /// A built-in variable, or one of its elements, as a value of type `ty`.
    pub(super) fn read_builtin(
        &self,
        builtin: BuiltIn,
        ty: Id,
        index: Option<Val<'c>>,
    ) -> Result<Value<'c>> {
        let (opcode, beyond) = query(builtin)?;
        let scalar = self.element(ty)?;
        let axes: &[Option<u64>] = match builtin {
            BuiltIn::WorkDim | BuiltIn::GlobalLinearId | BuiltIn::LocalInvocationIndex => &[None],
            _ => &[Some(0), Some(1), Some(2)],
        };
        let along = |&axis: &Option<u64>| {
            let word = opcode.map_or(self.code.constant(Type::U32, 0), |it| self.ask(it, axis));
            let mut val = word.resize(scalar.holder());
            if let (BuiltIn::GlobalInvocationId | BuiltIn::GlobalOffset, Some(axis)) =
                (builtin, axis)
                && self.program.has_global_offset
            {
                val = val + self.global_offset(axis).resize(scalar.holder());
            }
            Part { val, scalar }
        };
        let all = Value {
            ty,
            parts: axes.iter().map(along).collect(),
            beyond,
            within: None,
        };
        let mut vals = match index {
            Some(index) => vec![pick(&all, index)?],
            None => all.vals(),
        };
        vals.truncate(self.module.ty(ty)?.parts as usize);
        Ok(Value {
            beyond,
            ..self.typed(ty, vals)?
        })
    }

    fn global_offset(&self, axis: u64) -> Val<'c> {
        let offsets = self.code.output().table(GLOBAL_OFFSET, |module| {
            module.add_variable(Variable {
                dim: Some(3),
                linkage: Linkage::Program,
                is_definition: false,
                ..build::variable(GLOBAL_OFFSET, Segment::Readonly, Type::U64)
            })
        });
        let load = Mnemonic::new(Opcode::Ld, Type::U64).segment(Segment::Readonly);
        let address = Operand::variable(offsets, 8 * axis);
        self.code.compute(Type::U64, load, vec![address])
    }

    fn ask(&self, opcode: Opcode, axis: Option<u64>) -> Val<'c> {
        use Opcode::*;
        if !matches!(opcode, WorkItemAbsId | WorkItemFlatAbsId | GridSize | Dim) {
            self.sees_groups.set(true);
        }
        let sources = Vec::from_iter(axis.map(Operand::Constant));
        self.code
            .compute(Type::U32, Mnemonic::new(opcode, Type::U32), sources)
    }

    /// `Relaxed` if the constant `semantics` asks for no order, and otherwise `strong`.
    fn order(&self, semantics: Id, strong: MemoryOrder) -> MemoryOrder {
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        match self.module.number(semantics) {
            Ok(bits) if bits & u64::from(orders.bits()) == 0 => MemoryOrder::Relaxed,
            _ => strong,
        }
    }

    /// Completes an atomic instruction, and gives its address too. The scope is the widest of
    /// OpenCL 1.2, whatever is stated: `llvm-spirv` states too narrow a one.
    fn atomic_access(
        &self,
        mnemonic: Mnemonic,
        pointer: Id,
        order: MemoryOrder,
    ) -> Result<(Mnemonic, Operand)> {
        let (access, _) = self.pointee(&self.value(pointer)?)?;
        let scope = match access.segment {
            Segment::Group => MemoryScope::WorkGroup,
            _ => MemoryScope::Agent,
        };
        let mnemonic = mnemonic.segment(access.segment).ordering(order, scope);
        Ok((mnemonic, access.address(0)))
    }

    /// Whatever its flags, it orders all memory. Only the checks go by them.
    pub(super) fn barrier(&self) {
        self.sees_groups.set(true);
        self.code
            .perform(Mnemonic::bare(Opcode::Barrier), Vec::new());
    }

    pub(super) fn fence(&self) {
        let fence = Mnemonic::bare(Opcode::MemFence);
        let fence = fence.ordering(MemoryOrder::AcquireRelease, MemoryScope::Agent);
        self.code.perform(fence, Vec::new());
    }

    pub(super) fn synchronize(&self, instruction: Instruction) -> Result {
        match instruction.op {
            Op::MemoryBarrier => self.fence(),
            Op::AtomicStore | Op::AtomicFlagClear => {
                let [pointer, _, semantics] = instruction.take()?;
                let value = match instruction.op {
                    Op::AtomicStore => self.scalar(instruction.take::<4>()?[3])?.val,
                    _ => self.code.constant(Type::U32, 0),
                };
                let store = Mnemonic::new(Opcode::AtomicNoRet, value.bit_type());
                let order = self.order(semantics, MemoryOrder::Release);
                let (store, address) =
                    self.atomic_access(store.operation(AtomicOperation::St), pointer, order)?;
                self.code.perform(store, vec![address, value.into()]);
            }
            Op::GroupWaitEvents => {
                let [_, count, list] = instruction.take()?;
                self.show_awaited_events(count, list)?;
                self.barrier();
            }
            _ => {
                self.show_semantics(instruction.take::<3>()?[2])?;
                self.barrier();
            }
        }
        Ok(())
    }

    pub(super) fn cooperate(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        if instruction.op == Op::GroupAsyncCopy {
            let [_, _, _, target, source, count, stride, event] = instruction.take()?;
            return (self.copy_together([target, source, count, event], Some(stride))).map(Some);
        }
        if instruction.op == Op::AtomicFlagTestAndSet {
            let [_, _, pointer, _, semantics] = instruction.take()?;
            let order = self.order(semantics, MemoryOrder::AcquireRelease);
            let swap = Mnemonic::new(Opcode::Atomic, Type::B32).operation(AtomicOperation::Exch);
            let (swap, address) = self.atomic_access(swap, pointer, order)?;
            let operands = vec![address, Operand::Constant(1)];
            let old = self.code.compute_with_effect(Type::U32, swap, operands);
            return Ok(Some(vec![old.ne(0)]));
        }
        let Some(atomic @ (operation, _)) = atomic_operation(instruction.op) else {
            return Ok(None);
        };
        let [ty, _, pointer, _, semantics] = instruction.take()?;
        let (order, sources) = match operation {
            AtomicOperation::Ld => (MemoryOrder::Acquire, Vec::new()),
            // The value to compare with comes last in SPIR-V, and first in HSAIL.
            AtomicOperation::Cas => {
                let [.., value, comparand] = instruction.take::<8>()?;
                (MemoryOrder::AcquireRelease, vec![comparand, value])
            }
            _ => (MemoryOrder::AcquireRelease, instruction.from(5).to_vec()),
        };
        let order = self.order(semantics, order);
        Ok(Some(vec![
            self.atomic(atomic, ty, pointer, order, &sources)?,
        ]))
    }

    /// Gives the old value, of type `ty`. Without a source, an addition or subtraction is of 1.
    pub(super) fn atomic(
        &self,
        (operation, [narrow, wide]): Atomic,
        ty: Id,
        pointer: Id,
        order: MemoryOrder,
        sources: &[Id],
    ) -> Result<Val<'c>> {
        let element = self.element(ty)?;
        let ty = match element.bits() {
            32 => narrow,
            64 => wide,
            bits => return Err(unsupported!("an atomic operation on {bits} bits")),
        };
        let mnemonic = Mnemonic::new(Opcode::Atomic, ty).operation(operation);
        let (mnemonic, address) = self.atomic_access(mnemonic, pointer, order)?;
        let mut operands = vec![address];
        operands.extend(self.joined(sources)?.into_iter().map(Operand::from));
        if sources.is_empty() && matches!(operation, AtomicOperation::Add | AtomicOperation::Sub) {
            operands.push(Operand::Constant(1));
        }
        Ok(self
            .code
            .compute_with_effect(element.holder(), mnemonic, operands))
    }

    /// The work-items take turns at the elements at once. Waiting for the event is then a barrier.
    /// The stride is that of the global side. It gives the event.
    pub(super) fn copy_together(
        &self,
        [target, source, count, event]: [Id; 4],
        stride: Option<Id>,
    ) -> Result<Vec<Val<'c>>> {
        let arguments = [target, source, count].into_iter().chain(stride);
        for (position, argument) in (0..).zip(arguments) {
            self.show(Role::CopyArgument(position), self.scalar(argument)?.val);
        }
        let event = self.show(Role::CopyEvent, self.scalar(event)?.val);
        let (target, ty) = self.pointee(&self.value(target)?)?;
        let (source, _) = self.pointee(&self.value(source)?)?;
        let has_padding = matches!(self.module.ty(ty)?.kind, Kind::Vector(_, 3));
        let [target, source] = [(target, true), (source, false)].map(|(mut access, is_target)| {
            access.marks.is_async = self.is_for_checks();
            // A result must be initialized, but a vector of three has padding.
            let is_result = is_target && access.segment == Segment::Global && !has_padding;
            if is_result {
                access
            } else {
                self.copying(access)
            }
        });
        let word = |id| {
            self.scalar(id)
                .map(|part| part.unsigned().resize(Type::U32))
        };
        let count = word(count)?;
        let stride = stride.map_or(Ok(count.number(1)), word)?;
        let bytes = self.module.ty(ty)?.bytes;
        let [x, y, z] = [0, 1, 2].map(|axis| self.ask(Opcode::CurrentWorkGroupSize, Some(axis)));
        let group_size = x * y * z;
        let index = self.ask(Opcode::CurrentWorkItemFlatId, None).to_variable();
        let element = |access: Access<'c>| match access.segment {
            Segment::Global => access.advanced(index * stride, bytes),
            _ => access.advanced(index, bytes),
        };
        self.code.repeat_while(
            || index.lt(count),
            || {
                element(target).copy_from(element(source), index.number(bytes));
                index.set(index + group_size);
            },
        );
        Ok(vec![event])
    }
}
