//! Variables of the program, and of its functions.

use std::fmt::Write;

use hsail::Type;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

use super::memory::{Place, segment_pointer};
use super::{Translator, identifier};
use crate::code::{Name, Operand, Val};
use crate::error::Result;
use crate::reader::{Id, Instruction, Module, literal};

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

/// Those at the scope of the program.
#[derive(Default)]
pub(super) struct Variables {
    pub(super) declarations: String,
    /// Each with whether it lies in group memory.
    names: FxHashMap<Id, (String, bool)>,
    /// HSAIL has no addresses in initializers. These are the variable, offset and value of each.
    addresses: Vec<(Id, u64, Id)>,
    initialized_bytes: u64,
    visits: u64,
}

impl Variables {
    pub(super) fn of(module: &Module) -> Result<Self> {
        let mut variables = Self::default();
        for &id in &module.variables {
            variables.declare(module, module.global(id)?)?;
        }
        Ok(variables)
    }

    fn declare(&mut self, module: &Module, variable: Instruction) -> Result {
        let [ty, id] = variable.take()?;
        let (class, ty) = module.pointer(ty)?;
        let (name, initializer) = (
            format!("&{}", unique_name(module, id)),
            variable.from(3).first(),
        );
        let (bytes, alignment) = extent(module, id, ty)?;
        let _ = match (class, initializer) {
            (StorageClass::Workgroup, _) => writeln!(
                self.declarations,
                "align({alignment}) group_u8 {name}[{bytes}];"
            ),
            (StorageClass::UniformConstant | StorageClass::CrossWorkgroup, Some(&initializer)) => {
                self.initialized_bytes += bytes;
                if self.initialized_bytes > MAX_INITIALIZED_BYTES {
                    return Err(unsupported!(
                        "over {} MiB of constants",
                        MAX_INITIALIZED_BYTES >> 20
                    ));
                }
                let (mut contents, addresses) = (vec![0; bytes as usize], self.addresses.len());
                self.lay_out(module, [id, initializer, ty], 0, &mut contents)?;
                let has_addresses = addresses < self.addresses.len();
                let alignment = alignment.max(if has_addresses { 8 } else { 1 });
                let is_const = class == StorageClass::UniformConstant && !has_addresses;
                let qualifier = if is_const { "const " } else { "" };
                let list = format!("{contents:?}");
                let list = list.trim_matches(['[', ']']);
                writeln!(
                    self.declarations,
                    "align({alignment}) {qualifier}global_u8 {name}[{bytes}] = u8[]({list});"
                )
            }
            _ => return Ok(()),
        };
        self.names
            .insert(id, (name, class == StorageClass::Workgroup));
        Ok(())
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
                for (index, &member) in (0..).zip(constant.from(2)) {
                    let (ty, start) = module.member(ty, index)?;
                    self.lay_out(module, [variable, member, ty], offset + start, contents)?;
                }
            }
            Op::Variable | Op::SpecConstantOp => self.addresses.push((variable, offset, id)),
            op => {
                let is_true = matches!(op, Op::ConstantTrue | Op::SpecConstantTrue);
                let bits = if is_true {
                    1
                } else {
                    literal(constant.from(2))
                };
                let place = contents
                    .iter_mut()
                    .skip(offset as usize)
                    .take(module.ty(ty)?.bytes as usize);
                place
                    .zip(bits.to_le_bytes())
                    .for_each(|(place, byte)| *place = byte);
            }
        }
        Ok(())
    }
}

impl<'c> Translator<'c> {
    fn address_of(&self, segment: &str, name: &str) -> Val<'c> {
        let ty = if segment == "global" {
            Type::U64
        } else {
            Type::U32
        };
        let operands = vec![Operand::Address(Some(name.to_owned()), None, 0)];
        self.code
            .compute(ty, format!("lda_{segment}_{}", ty.name()), operands)
    }

    pub(super) fn global_variable(&self, id: Id) -> Result<Val<'c>> {
        match self.variables.names.get(&id) {
            Some((name, true)) => Ok(segment_pointer(self.address_of("group", name))),
            Some((name, false)) => Ok(self.address_of("global", name)),
            None => {
                let name = self.module.name(id).unwrap_or("");
                Err(unsupported!(
                    "the variable `{name}`, which this file does not define"
                ))
            }
        }
    }

    pub(super) fn group_variable_start(&self, id: Id) -> Option<(Name, Val<'c>)> {
        let (name, _) = self
            .variables
            .names
            .get(&id)
            .filter(|(_, is_group)| *is_group)?;
        Some(self.start_of(name))
    }

    pub(super) fn start_of(&self, variable: &str) -> (Name, Val<'c>) {
        (self.code.name(variable), self.code.constant(Type::U64, 0))
    }

    /// Whichever work-item comes first writes them. A compare-and-swap keeps that from being a race.
    pub(super) fn store_addresses_in_constants(&self) -> Result {
        for &(variable, offset, value) in &self.variables.addresses {
            let (base, value) = (
                self.global_variable(variable)? + offset,
                self.scalar(value)?,
            );
            let place = Place {
                segment: "global",
                variable: None,
                base,
                alignment: 1 << (offset | 8).trailing_zeros(),
                is_volatile: false,
            };
            if place.alignment < 8 || value.bits() != 64 {
                place.store(0, value);
                continue;
            }
            self.code
                .when(place.load(0, value.scalar).ne(value.val), || {
                    let operands = vec![place.address(0), base.number(0).into(), value.val.into()];
                    self.code.obtain(
                        Type::U64,
                        "atomic_cas_global_rlx_agent_b64".into(),
                        operands,
                    )
                });
        }
        Ok(())
    }

    /// The private memory that belongs to `id`.
    fn private_place(&mut self, id: Id, ty: Id) -> Result<Place<'c>> {
        let (bytes, alignment) = extent(self.module, id, ty)?;
        self.privates.entry(id).or_insert_with(|| {
            let name = format!("%{}.private", unique_name(self.module, id));
            let _ = writeln!(
                self.declarations,
                "align({alignment}) private_u8 {name}[{bytes}];"
            );
            name
        });
        Ok(Place {
            segment: "private",
            variable: None,
            base: self.address_of("private", &self.privates[&id]),
            is_volatile: false,
            alignment,
        })
    }

    pub(super) fn local_variable(&mut self, variable: Instruction) -> Result<Vec<Val<'c>>> {
        let [ty, id] = variable.take()?;
        let place = self.private_place(id, self.module.pointer(ty)?.1)?;
        if let &[initializer] = variable.from(3) {
            self.store(place, &self.value(initializer)?)?;
        }
        Ok(vec![segment_pointer(place.base)])
    }

    /// A pointer to a copy, for parameter `id`, of a struct that is passed by value.
    pub(super) fn private_copy(&mut self, id: Id, ty: Id, source: Place<'c>) -> Result<Val<'c>> {
        let place = self.private_place(id, ty)?;
        place.copy_from(
            source,
            self.code.constant(Type::U64, self.module.ty(ty)?.bytes),
        );
        Ok(segment_pointer(place.base))
    }
}
