//! Kernels, and their arguments.

use hsail::build::{self, Head, Mnemonic};
use hsail::source_info::{Argument, Fact};
use hsail::{ControlKind, ExecutableKind, Linkage, Opcode, Segment, Type, Variable, VariableId};
use rustc_hash::FxHashSet;
use spirv::{Op, StorageClass};

use super::memory::{Access, segment_pointer};
use super::value::Value;
use super::{Importer, declaration, variables};
use crate::code::{Operand, Val};
use crate::error::Result;
use crate::link::identifier;
use crate::reader::{Function, Id, Kind, Module, Scalar};

/// The function that has a kernel's code. `llvm-spirv` makes the entry point a wrapper, which only
/// hands its arguments to a function of the kernel's name.
fn unwrapped<'m>(module: &'m Module, name: &str, entry: &'m Function) -> &'m Function<'m> {
    let parameters = || entry.parameters.iter().map(|[_, id]| id);
    if let [(_, block)] = &entry.blocks[..]
        && let [call, end] = block[..]
        && (call.op, end.op) == (Op::FunctionCall, Op::Return)
        && let [callee, arguments @ ..] = call.from(2)
        && arguments.iter().eq(parameters())
        && module.name(*callee) == Some(name)
        && let Ok(inner) = module.function(*callee)
        && inner.parameters.len() == arguments.len()
    {
        return inner;
    }
    entry
}

/// The type of a `kernarg` variable that holds such numbers.
fn argument_type(element: Scalar, declared: &Argument) -> Type {
    // An integer under a `typedef` is unsigned.
    let spelled = declared.type_name.trim_end_matches(char::is_numeric);
    match (element.stored_type(), spelled) {
        (Type::U8, "char") => Type::S8,
        (Type::U16, "short") => Type::S16,
        (Type::U32, "int") => Type::S32,
        (Type::U64, "long") => Type::S64,
        (ty, _) => ty,
    }
}

impl<'c> Importer<'c> {
    pub(super) fn kernel(&mut self, name: &str, id: Id) -> Result {
        self.name = name.into();
        self.is_kernel = true;
        let entry = self.module.function(id)?;
        let function = unwrapped(self.module, name, entry);
        self.locate_start(function)?;
        if let Some(size) = self.module.group_sizes.get(&id) {
            self.code
                .body()
                .add_control(ControlKind::RequiredWorkGroupSize, size);
        }

        let symbol = format!("&{}", identifier(name));
        let mut head = Head::new(ExecutableKind::Kernel, symbol, Linkage::Program);
        let declarations = declaration::describe(self.module, name, &entry.parameters)?;
        let mut taken = FxHashSet::default();
        for (index, declared) in declarations.into_iter().enumerate() {
            let [ty, id] = function.parameters[index];
            let own_name = self.module.name(id).map(identifier);
            let name = match own_name.filter(|name| taken.insert(name.clone())) {
                Some(name) => format!("%{name}"),
                None => format!("%argument.{}", index + 1),
            };
            let (variable, value) = self.kernel_argument(name, [ty, id], &declared)?;
            head.inputs.push(variable);
            self.code
                .body()
                .add_fact(&Fact::Argument(variable, declared));
            self.values.insert(id, value);
        }

        self.store_addresses_in_constants()?;
        self.blocks(function)?;
        if self.sees_groups.get() {
            self.code.body().add_fact(&Fact::UniformGroups);
        }
        if !self.sees_addresses.get() {
            self.code.body().add_fact(&Fact::IndicesInBounds);
        }
        self.spend(self.code.body().statement_count())?;
        self.code.finish(head);
        Ok(())
    }

    /// An argument's variable and value.
    fn kernel_argument(
        &mut self,
        name: String,
        [ty, id]: [Id; 2],
        declared: &Argument,
    ) -> Result<(VariableId, Value<'c>)> {
        let code = self.code;
        let add = |ty: Type, dim: Option<u64>, alignment: u64| {
            code.output().builder().add_variable(Variable {
                dim,
                alignment: alignment as u32,
                ..build::variable(&name, Segment::Kernarg, ty)
            })
        };
        let layout = self.module.ty(ty)?;
        match layout.kind {
            _ if let Some(handle) = self.module.handle(ty) => {
                code.output().builder().use_images();
                let variable = add(handle.ty, None, layout.alignment);
                let value = self.load_kernarg(Type::U64, handle.ty, variable, 0);
                Ok((variable, self.typed(ty, vec![value])?))
            }
            Kind::Pointer(StorageClass::Workgroup, _) => {
                let variable = add(Type::U32, None, 4);
                let offset = self.load_kernarg(Type::U32, Type::U32, variable, 0);
                let pointer = self.group_argument(&name, segment_pointer(offset));
                Ok((variable, self.typed(ty, vec![pointer])?))
            }
            Kind::Pointer(StorageClass::Function, target) => {
                let (bytes, alignment) = variables::extent(self.module, id, target)?;
                let variable = add(Type::U8, Some(bytes), alignment);
                let base = self.address_of(Segment::Kernarg, variable);
                let source = Access::new(Segment::Kernarg, base, alignment);
                Ok((variable, self.private_copy([ty, id], source)?))
            }
            Kind::Array(..) | Kind::Struct(_) => Err(unsupported!(
                "a struct argument that is not passed by a pointer"
            )),
            _ => {
                let element = self.element(ty)?;
                let stored = argument_type(element, declared);
                let length = Some(layout.bytes / element.bytes()).filter(|&it| it > 1);
                let variable = add(stored, length, layout.alignment);
                let load =
                    |(_, offset)| self.load_kernarg(element.holder(), stored, variable, offset);
                let mut vals = Vec::from_iter(self.module.parts(ty)?.into_iter().map(load));
                if let (Kind::Pointer(..), [pointer]) = (&layout.kind, &mut vals[..]) {
                    *pointer = self.buffer_argument(&name, *pointer);
                }
                Ok((variable, self.typed(ty, vals)?))
            }
        }
    }

    fn load_kernarg(
        &self,
        holder: Type,
        stored: Type,
        variable: VariableId,
        offset: u64,
    ) -> Val<'c> {
        let load = Mnemonic::new(Opcode::Ld, stored).segment(Segment::Kernarg);
        self.code
            .compute(holder, load, vec![Operand::variable(variable, offset)])
    }
}
