//! The debug records that describe the source's variables and their types.

use hsail::source_info::{AddressSpace, Member, Shape, SourceType};
use rustc_hash::FxHashMap;
use spirv::StorageClass;

use super::{Id, Instruction, Module};

const TYPE_BASIC: u32 = 2;
const TYPE_POINTER: u32 = 3;
const TYPE_QUALIFIER: u32 = 4;
const TYPE_ARRAY: u32 = 5;
const TYPE_VECTOR: u32 = 6;
const TYPEDEF: u32 = 7;
const TYPE_ENUM: u32 = 9;
const TYPE_COMPOSITE: u32 = 10;
const TYPE_MEMBER: u32 = 11;
const GLOBAL_VARIABLE: u32 = 18;
const LOCAL_VARIABLE: u32 = 26;
pub(super) const DECLARE: u32 = 28;

/// The tag of a composite that is a union.
const UNION: u32 = 2;
/// A type that is nested more deeply counts as opaque.
const MAX_DEPTH: u32 = 64;

/// A variable as its record has it.
pub(crate) struct DebugVariable<'m> {
    /// The `OpVariable` or the parameter that holds it.
    pub(crate) holder: Id,
    pub(crate) name: &'m str,
    pub(crate) ty: Id,
    pub(crate) line: u32,
    /// The lexical block or function that it is declared in.
    pub(crate) block: Id,
    pub(crate) is_parameter: bool,
}

impl Module<'_> {
    /// The variable that an instruction declares, if it is a `DebugDeclare`.
    pub(crate) fn declared_by(&self, instruction: Instruction) -> Option<DebugVariable<'_>> {
        let is_record = instruction.op == spirv::Op::ExtInst && self.is_debug_record(instruction);
        let &[DECLARE, local, holder, ..] = instruction.from(3) else {
            return None;
        };
        let (LOCAL_VARIABLE, &[name, ty, _, line, _, block, _, ref position @ ..]) =
            self.record(local).filter(|_| is_record)?
        else {
            return None;
        };
        Some(DebugVariable {
            holder,
            name: self.strings.get(&name)?,
            ty,
            line,
            block,
            is_parameter: !position.is_empty(),
        })
    }

    /// Those in the global, constant and local address spaces.
    pub(crate) fn lasting_variables(&self) -> impl Iterator<Item = DebugVariable<'_>> {
        self.debug_records.keys().filter_map(|&id| {
            let (GLOBAL_VARIABLE, &[name, ty, _, line, _, block, _, holder, ..]) =
                self.record(id)?
            else {
                return None;
            };
            Some(DebugVariable {
                holder,
                name: self.strings.get(&name)?,
                ty,
                line,
                block,
                is_parameter: false,
            })
        })
    }
}

/// The types that have been asked for, by the numbers that they have got.
#[derive(Default)]
pub(crate) struct SourceTypes {
    pub(crate) list: Vec<SourceType>,
    numbers: FxHashMap<Id, u32>,
}

fn opaque(name: &str) -> SourceType {
    SourceType {
        name: name.into(),
        bytes: 0,
        shape: Shape::Opaque,
    }
}

impl SourceTypes {
    pub(crate) fn get(&self, number: u32) -> &SourceType {
        &self.list[number as usize]
    }

    /// The number of the type with this record.
    pub(crate) fn number(&mut self, module: &Module, id: Id) -> u32 {
        self.convert(module, id, 0)
    }

    fn add(&mut self, ty: SourceType) -> u32 {
        self.list.push(ty);
        self.list.len() as u32 - 1
    }

    fn convert(&mut self, module: &Module, id: Id, depth: u32) -> u32 {
        if let Some(&known) = self.numbers.get(&id) {
            return known;
        }
        // A struct may point to itself, so it has its number before it has its members.
        let number = self.add(opaque("void"));
        self.numbers.insert(id, number);
        if depth < MAX_DEPTH
            && let Some(ty) = self.describe(module, id, depth + 1)
        {
            self.list[number as usize] = ty;
        }
        number
    }

    /// The type that a record is, without its qualifiers and its other names.
    fn describe(&mut self, module: &Module, id: Id, depth: u32) -> Option<SourceType> {
        let name = |id: &Id| module.strings.get(id).cloned().unwrap_or_default();
        let bytes = |bits: Id| Some((module.number(bits).ok()? / 8) as u32);
        let (name, bytes, shape) = match module.record(id).filter(|_| depth < MAX_DEPTH)? {
            (TYPE_BASIC, [own, size, encoding, ..]) => {
                let shape = match encoding {
                    2 => Shape::Bool,
                    3 => Shape::Float,
                    4 | 5 => Shape::Signed,
                    _ => Shape::Unsigned,
                };
                (name(own), bytes(*size)?, shape)
            }
            (TYPE_POINTER, &[target, class, ..]) => {
                let space = match StorageClass::from_u32(class) {
                    Some(StorageClass::Function) => AddressSpace::Private,
                    Some(StorageClass::Workgroup) => AddressSpace::Local,
                    Some(StorageClass::CrossWorkgroup) => AddressSpace::Global,
                    Some(StorageClass::UniformConstant) => AddressSpace::Constant,
                    // An image, a sampler or an event.
                    _ => {
                        return Some(SourceType {
                            bytes: 8,
                            ..opaque("handle")
                        });
                    }
                };
                let target = self.convert(module, target, depth);
                (String::new(), 8, Shape::Pointer(space, target))
            }
            (TYPE_QUALIFIER, &[base, ..]) | (TYPE_ENUM, &[_, base, ..]) => {
                return self.describe(module, base, depth + 1);
            }
            (TYPEDEF, [own, base, ..]) => {
                let ty = self.describe(module, *base, depth + 1)?;
                (name(own), ty.bytes, ty.shape)
            }
            (TYPE_ARRAY, &[element, ref operands @ ..]) => {
                // The lower bounds that may follow the lengths are no numbers.
                let lengths = operands.iter().map_while(|&it| module.number(it).ok());
                let mut ty = self.convert(module, element, depth);
                for length in Vec::from_iter(lengths).into_iter().rev() {
                    let length = u32::try_from(length).ok()?;
                    ty = self.add(SourceType {
                        name: String::new(),
                        bytes: self.get(ty).bytes.checked_mul(length)?,
                        shape: Shape::Array(ty, length),
                    });
                }
                return Some(self.get(ty).clone());
            }
            (TYPE_VECTOR, &[element, length @ 1..=16, ..]) => {
                let element = self.convert(module, element, depth);
                let bytes = (self.get(element).bytes).checked_mul(length.next_power_of_two())?;
                (String::new(), bytes, Shape::Vector(element, length))
            }
            (TYPE_COMPOSITE, [own, tag, _, _, _, _, _, size, _, members @ ..]) => {
                let members = members
                    .iter()
                    .filter_map(|&it| self.member(module, it, depth));
                let members = members.collect();
                let shape = match *tag {
                    UNION => Shape::Union(members),
                    _ => Shape::Struct(members),
                };
                (name(own), bytes(*size)?, shape)
            }
            _ => return None,
        };
        Some(SourceType { name, bytes, shape })
    }

    fn member(&mut self, module: &Module, id: Id, depth: u32) -> Option<Member> {
        let (TYPE_MEMBER, &[name, ty, _, _, _, _, offset, ..]) = module.record(id)? else {
            return None;
        };
        Some(Member {
            name: module.strings.get(&name).cloned().unwrap_or_default(),
            offset: (module.number(offset).ok()? / 8) as u32,
            ty: self.convert(module, ty, depth),
        })
    }
}
