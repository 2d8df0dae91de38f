//! What involves other work-items: ids, barriers, atomics and copies by a whole work-group.

use hsail::Type;
use spirv::{BuiltIn, Decoration, MemorySemantics, Op};

use super::Translator;
use super::composite::pick;
use super::memory::Place;
use crate::code::{Operand, Val};
use crate::error::Result;
use crate::reader::{Id, Instruction};

/// HSAIL's instruction for a built-in variable, and the value in dimensions beyond the third.
fn query(builtin: BuiltIn) -> Result<(Option<&'static str>, u64)> {
    Ok(match builtin {
        BuiltIn::GlobalInvocationId => (Some("workitemabsid"), 0),
        BuiltIn::LocalInvocationId => (Some("workitemid"), 0),
        BuiltIn::WorkgroupId => (Some("workgroupid"), 0),
        BuiltIn::GlobalSize => (Some("gridsize"), 1),
        BuiltIn::WorkgroupSize => (Some("currentworkgroupsize"), 1),
        BuiltIn::EnqueuedWorkgroupSize => (Some("workgroupsize"), 1),
        BuiltIn::NumWorkgroups => (Some("gridgroups"), 1),
        BuiltIn::WorkDim => (Some("dim"), 0),
        BuiltIn::GlobalLinearId => (Some("workitemflatabsid"), 0),
        BuiltIn::LocalInvocationIndex => (Some("currentworkitemflatid"), 0),
        // An HSA grid always starts at 0.
        BuiltIn::GlobalOffset => (None, 0),
        _ => return Err(unsupported!("the built-in variable {builtin:?}")),
    })
}

/// HSAIL's name for an atomic operation, and the letter of its type.
pub(super) fn atomic_operation(op: Op) -> Option<(&'static str, char)> {
    use Op::*;
    Some(match op {
        AtomicLoad => ("ld", 'b'),
        AtomicExchange => ("exch", 'b'),
        AtomicCompareExchange | AtomicCompareExchangeWeak => ("cas", 'b'),
        AtomicIAdd | AtomicIIncrement => ("add", 'u'),
        AtomicISub | AtomicIDecrement => ("sub", 'u'),
        AtomicSMin => ("min", 's'),
        AtomicUMin => ("min", 'u'),
        AtomicSMax => ("max", 's'),
        AtomicUMax => ("max", 'u'),
        AtomicAnd => ("and", 'b'),
        AtomicOr => ("or", 'b'),
        AtomicXor => ("xor", 'b'),
        _ => return None,
    })
}

impl<'c> Translator<'c> {
    fn input(&self, id: Id) -> Option<(BuiltIn, Option<Val<'c>>)> {
        let own = || {
            Some((
                BuiltIn::from_u32(self.module.decoration(id, Decoration::BuiltIn)?)?,
                None,
            ))
        };
        self.inputs.get(&id).copied().or_else(own)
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
        let Some((builtin, index)) = self.input(base) else {
            return Ok(false);
        };
        let last = instruction
            .from(3)
            .last()
            .map(|&index| self.scalar(index))
            .transpose()?;
        self.inputs
            .insert(id, (builtin, last.map(|index| index.unsigned()).or(index)));
        Ok(true)
    }

    /// Does a load, if it is from a built-in variable.
    pub(super) fn load_input(&mut self, load: Instruction) -> Result<bool> {
        let [ty, id, pointer] = load.take()?;
        let Some((builtin, index)) = self.input(pointer) else {
            return Ok(false);
        };
        let ((name, beyond), scalar) = (query(builtin)?, self.element(ty)?);
        let has_axes = !matches!(
            builtin,
            BuiltIn::WorkDim | BuiltIn::GlobalLinearId | BuiltIn::LocalInvocationIndex
        );
        let along = |axis: u32| {
            let word = name.map_or(self.code.constant(Type::U32, 0), |name| {
                self.ask(name, has_axes.then_some(axis))
            });
            super::value::Part {
                val: word.resize(scalar.holder()),
                scalar,
            }
        };
        let parts = (0..if has_axes { 3 } else { 1 }).map(along).collect();
        let all = super::Value {
            ty,
            parts,
            beyond,
            within: None,
        };
        let vals = match index {
            Some(index) => vec![pick(&all, index)?],
            None => all
                .vals()
                .into_iter()
                .take(self.module.ty(ty)?.parts as usize)
                .collect(),
        };
        self.values.insert(
            id,
            super::Value {
                beyond,
                ..self.typed(ty, vals)?
            },
        );
        Ok(true)
    }

    fn ask(&self, name: &str, axis: Option<u32>) -> Val<'c> {
        let operands = axis
            .map(|axis| Operand::Text(axis.to_string()))
            .into_iter()
            .collect();
        self.code
            .compute(Type::U32, format!("{name}_u32"), operands)
    }

    /// The modifiers of an atomic instruction from its segment on, and its address. The scope is
    /// the widest of OpenCL 1.2, whatever is stated: `llvm-spirv` states too narrow a one.
    fn atomic_access(
        &self,
        [pointer, semantics]: [Id; 2],
        strong_order: &str,
    ) -> Result<(String, Operand)> {
        let (place, _) = self.pointee(&self.value(pointer)?)?;
        let segment = place.segment;
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let is_relaxed = self
            .module
            .number(semantics)
            .is_ok_and(|bits| bits & u64::from(orders.bits()) == 0);
        let order = if is_relaxed { "rlx" } else { strong_order };
        let scope = if segment == "group" { "wg" } else { "agent" };
        Ok((format!("{segment}_{order}_{scope}"), place.address(0)))
    }

    pub(super) fn synchronize(&self, instruction: Instruction) -> Result {
        match instruction.op {
            Op::MemoryBarrier => self.code.perform("memfence_scar_agent", Vec::new()),
            Op::AtomicStore => {
                let [pointer, _, semantics, value] = instruction.take()?;
                let (modifiers, address) = self.atomic_access([pointer, semantics], "screl")?;
                let value = self.scalar(value)?.val.unsigned();
                self.code.perform(
                    format!("atomicnoret_st_{modifiers}_b{}", value.width()),
                    vec![address, value.into()],
                );
            }
            _ => self.code.perform("barrier", Vec::new()),
        }
        Ok(())
    }

    pub(super) fn cooperate(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        if instruction.op == Op::GroupAsyncCopy {
            return self.copy_together(instruction).map(Some);
        }
        let Some((name, letter)) = atomic_operation(instruction.op) else {
            return Ok(None);
        };
        let [ty, _, pointer, _, semantics] = instruction.take()?;
        let holder = self.element(ty)?.holder();
        let (modifiers, address) = self.atomic_access(
            [pointer, semantics],
            if name == "ld" { "scacq" } else { "scar" },
        )?;
        let sources = match instruction.op {
            Op::AtomicIIncrement | Op::AtomicIDecrement => vec![self.code.constant(holder, 1)],
            // The value to compare with comes last in SPIR-V.
            _ if name == "cas" => self
                .joined(instruction.from(6))?
                .into_iter()
                .rev()
                .collect(),
            _ => self.joined(instruction.from(5))?,
        };
        let operands = [address]
            .into_iter()
            .chain(sources.into_iter().map(|it| it.unsigned().into()));
        let mnemonic = format!("atomic_{name}_{modifiers}_{letter}{}", holder.bits());
        Ok(Some(vec![self.code.obtain(
            holder,
            mnemonic,
            operands.collect(),
        )]))
    }

    /// The work-items take turns at the elements at once. Waiting for the event is then a barrier.
    fn copy_together(&self, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let [_, _, _, target, source, count, stride, event] = instruction.take()?;
        let ((target, ty), (source, _)) = (
            self.pointee(&self.value(target)?)?,
            self.pointee(&self.value(source)?)?,
        );
        let word = |id| {
            self.scalar(id)
                .map(|part| part.unsigned().resize(Type::U32))
        };
        let (count, stride, bytes) = (word(count)?, word(stride)?, self.module.ty(ty)?.bytes);
        let [x, y, z] = [0, 1, 2].map(|axis| self.ask("currentworkgroupsize", Some(axis)));
        let (size, index) = (
            x * y * z,
            self.ask("currentworkitemflatid", None).to_variable(),
        );
        let element = |place: Place<'c>| {
            place.advanced(
                if place.segment == "global" {
                    index * stride
                } else {
                    index
                },
                bytes,
            )
        };
        self.code.repeat_while(
            || index.lt(count),
            || {
                element(target).copy_from(element(source), index.number(bytes));
                index.set(index + size);
            },
        );
        Ok(self.value(event)?.vals())
    }
}
