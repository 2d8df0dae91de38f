//! Variables of the program, and of its functions.

use std::cell::Cell;

use hsail::build::{self, Mnemonic};
use hsail::{
    AtomicOperation, Data, Linkage, MachineModel, MemoryOrder, MemoryScope, Opcode, Segment, Type,
    Variable, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::Importer;
use super::memory::{Access, segment_pointer};
use super::value::{Value, Within};
use crate::code::{Operand, Output, Val};
use crate::error::Result;
use crate::link::identifier;
use crate::reader::{Id, Instruction, Module};

/// The most bytes in all variables that have an initializer.
const MAX_INITIALIZED_BYTES: u64 = 16 << 20;

/// The size and alignment of variable `id`, which has type `ty`.
pub(super) fn extent(module: &Module, id: Id, ty: Id) -> Result<(u64, u64)> {
    let layout = module.ty(ty)?;
    let stated = module
        .decoration(id, Decoration::Alignment)
        .map_or(1, u64::from);
    match layout.alignment.max(stated).max(4) {
        alignment @ ..=256 => Ok((layout.bytes.max(1), alignment)),
        alignment => Err(unsupported!(
            "an alignment of {alignment} bytes; the limit is 256"
        )),
    }
}

fn unique_name(module: &Module, id: Id) -> String {
    format!("{}.{id}", identifier(module.name(id).unwrap_or("")))
}

/// Every variable is an array of bytes.
fn byte_array(name: String, segment: Segment, (bytes, alignment): (u64, u64)) -> Variable {
    Variable {
        dim: Some(bytes),
        alignment: alignment as u32,
        ..build::variable(name, segment, Type::U8)
    }
}

/// `llvm-spirv` spells an undefined struct or array as a composite of undefined members.
fn is_undefined(module: &Module, constant: Id) -> Result<bool> {
    let mut seen = FxHashSet::from_iter([constant]);
    let mut unvisited = vec![constant];
    while let Some(id) = unvisited.pop() {
        let constant = module.global(id)?;
        match constant.op {
            Op::Undef => {}
            Op::ConstantComposite => {
                unvisited.extend(constant.from(2).iter().filter(|&&it| seen.insert(it)));
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// A variable at the scope of the program. It enters the HSAIL module at its first use.
struct Global {
    variable: Variable,
    declared: Cell<Option<VariableId>>,
}

/// A part of an initializer that only running code can know, as HSAIL has no addresses there.
struct Relocation {
    variable: Id,
    offset: u64,
    value: Id,
}

#[derive(Default)]
pub(super) struct Variables {
    globals: FxHashMap<Id, Global>,
    relocations: Vec<Relocation>,
    initialized_bytes: u64,
    visits: u64,
}

impl Variables {
    /// `exported` is in order.
    pub(super) fn of(module: &Module, exported: &[Id]) -> Result<Self> {
        let mut variables = Self::default();
        for &id in &module.variables {
            let is_exported = exported.binary_search(&id).is_ok();
            if let Some(variable) = variables.describe(module, module.global(id)?, is_exported)? {
                let declared = Cell::new(None);
                variables.globals.insert(id, Global { variable, declared });
            }
        }
        Ok(variables)
    }

    /// The HSAIL variable for `id` and its segment, unless it is of a kind that is not supported.
    pub(super) fn declared(&self, id: Id, output: &Output) -> Option<(VariableId, Segment)> {
        let Global { variable, declared } = self.globals.get(&id)?;
        let add = || output.builder().add_variable(variable.clone());
        let id = declared.get().unwrap_or_else(add);
        declared.set(Some(id));
        Some((id, variable.segment))
    }

    fn describe(
        &mut self,
        module: &Module,
        global: Instruction,
        is_exported: bool,
    ) -> Result<Option<Variable>> {
        let [ty, id] = global.take()?;
        let (class, ty) = module.pointer(ty)?;
        let segment = match class {
            StorageClass::Workgroup => Segment::Group,
            StorageClass::UniformConstant | StorageClass::CrossWorkgroup => Segment::Global,
            _ => return Ok(None),
        };
        let name = format!("&{}", unique_name(module, id));
        let mut variable = byte_array(name, segment, extent(module, id, ty)?);
        let is_imported = matches!(module.linked.get(&id), Some((_, LinkageType::Import)));
        if is_imported || is_exported {
            variable.name = format!("&{}", identifier(module.name(id).unwrap_or("")));
            variable.linkage = Linkage::Program;
        }
        variable.is_const = class == StorageClass::UniformConstant;
        match (segment, global.from(3).first()) {
            (Segment::Global, _) if is_imported => {
                variable.is_definition = false;
                // The declaration's type need not give the length.
                variable.dim = Some(0);
            }
            (Segment::Global, Some(&initializer)) => {
                let earlier = self.relocations.len();
                let contents =
                    self.contents(module, [id, initializer, ty], variable.byte_size())?;
                variable.initializer = Some(Data::Array(Type::U8, contents));
                if self.relocations.len() > earlier {
                    if is_exported {
                        let name = &variable.name[1..];
                        return Err(unsupported!(
                            "the use of `{name}` from another file, as it holds addresses"
                        ));
                    }
                    variable.alignment = variable.alignment.max(8);
                    variable.is_const = false;
                }
            }
            (Segment::Group, None) => {}
            (Segment::Group, Some(&it)) if is_undefined(module, it)? => {}
            _ => return Ok(None),
        }
        Ok(Some(variable))
    }

    fn contents(&mut self, module: &Module, constant: [Id; 3], bytes: u64) -> Result<Vec<u8>> {
        self.initialized_bytes += bytes;
        if self.initialized_bytes > MAX_INITIALIZED_BYTES {
            return Err(unsupported!(
                "over {} MiB of constants",
                MAX_INITIALIZED_BYTES >> 20
            ));
        }
        let mut contents = vec![0; bytes as usize];
        self.lay_out(module, constant, 0, &mut contents)?;
        Ok(contents)
    }

    /// Writes constant `id`, of type `ty`, into the `contents` of `variable`.
    fn lay_out(
        &mut self,
        module: &Module,
        [variable, id, ty]: [Id; 3],
        offset: u64,
        contents: &mut [u8],
    ) -> Result {
        let constant = module.global(id)?;
        self.visits += 1;
        if constant.take::<1>()? != [ty] || self.visits > 4 * MAX_INITIALIZED_BYTES {
            return Err(invalid!("constant %{id} does not fit its place"));
        }
        match constant.op {
            Op::ConstantComposite | Op::SpecConstantComposite => {
                for (index, member) in (0..).zip(module.members(constant)) {
                    let (ty, start) = module.member(ty, index)?;
                    self.lay_out(module, [variable, member, ty], offset + start, contents)?;
                }
            }
            Op::ConstantNull | Op::Undef => {}
            Op::ConstantSampler => return Err(unsupported!("a sampler inside a variable")),
            _ if let Ok(bits) = module.number(id) => {
                let bytes = module.ty(ty)?.bytes as usize;
                contents[offset as usize..][..bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
            }
            _ => self.relocations.push(Relocation {
                variable,
                offset,
                value: id,
            }),
        }
        Ok(())
    }
}

impl<'c> Importer<'c> {
    pub(super) fn address_of(&self, segment: Segment, variable: VariableId) -> Val<'c> {
        let ty = match MachineModel::Large.address_bits(segment) {
            64 => Type::U64,
            _ => Type::U32,
        };
        let mnemonic = Mnemonic::new(Opcode::Lda, ty).segment(segment);
        self.code
            .compute(ty, mnemonic, vec![Operand::variable(variable, 0)])
    }

    pub(super) fn is_global_variable(&self, id: Id) -> bool {
        self.program.variables.globals.contains_key(&id)
    }

    /// A pointer to a variable at the scope of the program.
    pub(super) fn global_variable(&self, id: Id) -> Result<(Val<'c>, Option<Within<'c>>)> {
        let global = self.program.variables.globals.get(&id);
        let is_new = global.is_some_and(|it| it.declared.get().is_none());
        let Some((variable, segment)) = self.program.variables.declared(id, self.code.output())
        else {
            let name = self.module.name(id).unwrap_or("");
            let (class, _) = self
                .module
                .pointer(self.module.global(id)?.take::<1>()?[0])?;
            return Err(unsupported!(
                "the variable `{name}`, of the storage class {class:?} with this initializer"
            ));
        };
        if let Some(fact) = self.declaration(id, variable).filter(|_| is_new) {
            self.code.output().builder().add_fact(&fact);
        }
        let bytes = global.map_or(0, |it| it.variable.byte_size());
        let bounded = |pointer| self.bounded(pointer, self.named(id).as_ref(), bytes);
        let address = self.address_of(segment, variable);
        if segment == Segment::Group {
            return Ok((
                bounded(segment_pointer(address)),
                Some(self.start_of(variable)),
            ));
        }
        Ok((bounded(address), None))
    }

    pub(super) fn start_of(&self, variable: VariableId) -> Within<'c> {
        (variable, self.code.constant(Type::U64, 0))
    }

    /// Whichever work-item comes first writes them. A compare-and-swap keeps that from being a race.
    pub(super) fn store_addresses_in_constants(&self) -> Result {
        for &Relocation {
            variable,
            offset,
            value,
        } in &self.program.variables.relocations
        {
            let (start, _) = self.global_variable(variable)?;
            let value = self.scalar(value)?;
            let alignment = 1 << (offset | 8).trailing_zeros();
            let access = Access::new(Segment::Global, start + offset, alignment);
            if alignment < 8 || value.bits() != 64 {
                access.store(0, value);
                continue;
            }
            self.code
                .when(access.load(0, value.scalar).ne(value.val), || {
                    let swap = Mnemonic::new(Opcode::Atomic, Type::B64)
                        .operation(AtomicOperation::Cas)
                        .segment(Segment::Global)
                        .ordering(MemoryOrder::Relaxed, MemoryScope::Agent);
                    let sources = vec![access.address(0), Operand::Constant(0), value.val.into()];
                    self.code.compute_with_effect(Type::U64, swap, sources)
                });
        }
        Ok(())
    }

    /// The private memory for `id`, which holds a `ty`.
    ///
    /// There is no recursion, so a function's variables lie at module scope. Their addresses are
    /// then constant, and no other function's leftovers make them look initialized to the checks.
    /// Only calls between modules could form a cycle unseen, so a module that exports uses frames.
    fn private_variable(&mut self, id: Id, ty: Id) -> Result<(VariableId, Access<'c>)> {
        let extent = extent(self.module, id, ty)?;
        let name = unique_name(self.module, id);
        let variable = if self.is_kernel || !self.program.exported.is_empty() {
            let name = format!("%{name}.private");
            self.code
                .add_variable(byte_array(name, Segment::Private, extent))
        } else {
            let variable = byte_array(format!("&{name}.private"), Segment::Private, extent);
            self.code.output().builder().add_variable(variable)
        };
        self.privates.insert(id, variable);
        let access = Access {
            variable: Some(variable),
            ..Access::new(Segment::Private, self.code.constant(Type::U32, 0), extent.1)
        };
        Ok((variable, access))
    }

    pub(super) fn local_variable(&mut self, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let [ty, id] = instruction.take()?;
        let (_, target) = self.module.pointer(ty)?;
        let (variable, access) = self.private_variable(id, target)?;
        if let &[initializer] = instruction.from(3) {
            self.store(access, &self.value(initializer)?)?;
        }
        Ok(vec![self.private_pointer(id, variable, target)?])
    }

    /// The pointer to the `variable` that `id` has got, which holds a `ty`.
    fn private_pointer(&self, id: Id, variable: VariableId, ty: Id) -> Result<Val<'c>> {
        let pointer = segment_pointer(self.address_of(Segment::Private, variable));
        Ok(self.bounded(pointer, self.named(id).as_ref(), self.module.ty(ty)?.bytes))
    }

    /// The value of a parameter, given by its type and id, that points to its own copy of a struct.
    pub(super) fn private_copy(
        &mut self,
        [ty, id]: [Id; 2],
        source: Access<'c>,
    ) -> Result<Value<'c>> {
        let (_, target) = self.module.pointer(ty)?;
        let (variable, access) = self.private_variable(id, target)?;
        let bytes = self.module.ty(target)?.bytes;
        let bytes = self.code.constant(Type::U64, bytes);
        self.copying(access).copy_from(self.copying(source), bytes);
        let pointer = self.private_pointer(id, variable, target)?;
        Ok(Value {
            within: Some(self.start_of(variable)),
            ..self.typed(ty, vec![pointer])?
        })
    }
}
