//! Takes SPIR-V apart into its types, global values and functions. Nothing in it is trusted.

mod constants;
mod debug_info;
mod declarations;
mod handles;
mod modes;
mod types;

use std::collections::BTreeMap;

pub(crate) use debug_info::DebugScope;
pub(crate) use declarations::{DebugVariable, SourceTypes};
use handles::Handle;
pub use handles::{CHANNEL_ORDERS, CHANNEL_TYPES};
use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionModel, LinkageType, Op};
pub(crate) use types::{Kind, Scalar, Type};

use crate::error::Result;

pub(crate) type Id = u32;

pub(crate) const HEADER_WORDS: usize = 5;
const MAX_BYTES: usize = 128 << 20;

/// The words after the header.
pub(crate) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    if !crate::is_spirv(bytes) {
        return Err(invalid!("it does not begin with the magic number"));
    } else if bytes.len() > MAX_BYTES {
        return Err(unsupported!("SPIR-V of over {} MiB", MAX_BYTES >> 20));
    } else if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(invalid!("it is cut short"));
    }
    let is_swapped = u32::from_le_bytes(chunks[0]) != spirv::MAGIC_NUMBER;
    let decode = if is_swapped {
        u32::from_be_bytes
    } else {
        u32::from_le_bytes
    };
    Ok(chunks[HEADER_WORDS..].iter().copied().map(decode).collect())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) file: Id,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) scope: DebugScope,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'w> {
    pub(crate) op: Op,
    pub(crate) words: &'w [u32],
    pub(crate) location: Option<Location>,
}

impl<'w> Instruction<'w> {
    /// Its first operands.
    pub(crate) fn take<const N: usize>(&self) -> Result<[u32; N]> {
        let words = self.words.first_chunk().copied();
        words.ok_or_else(|| invalid!("an Op{:?} has too few operands", self.op))
    }

    /// Its operands from the `first` on, of which there may be none.
    pub(crate) fn from(&self, first: usize) -> &'w [u32] {
        self.words.get(first..).unwrap_or_default()
    }

    fn string(&self, first: usize) -> String {
        let bytes = self.from(first).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into_owned()
    }
}

/// A literal of one or two words.
pub(crate) fn literal(words: &[u32]) -> u64 {
    words
        .iter()
        .take(2)
        .rfold(0, |bits, &word| bits << 32 | u64::from(word))
}

#[derive(Default)]
pub(crate) struct Function<'w> {
    pub(crate) result_type: Id,
    /// The type and the id of each.
    pub(crate) parameters: Vec<[Id; 2]>,
    /// With their labels. A function that is only declared has none.
    pub(crate) blocks: Vec<(Id, Vec<Instruction<'w>>)>,
}

#[derive(Default)]
pub(crate) struct Module<'w> {
    /// The name and the function of each kernel.
    pub(crate) kernels: Vec<(String, Id)>,
    /// Those that matter, which are read once all constants are known.
    execution_modes: Vec<Instruction<'w>>,
    /// The work-group that each kernel's function requires, if any.
    pub(crate) group_sizes: FxHashMap<Id, [u32; 3]>,
    /// Constants and variables.
    pub(crate) globals: FxHashMap<Id, Instruction<'w>>,
    /// The variables among them, in order.
    pub(crate) variables: Vec<Id>,
    pub(crate) functions: FxHashMap<Id, Function<'w>>,
    /// Strings, and the names of instruction sets.
    pub(crate) strings: FxHashMap<Id, String>,
    names: FxHashMap<Id, String>,
    /// The symbols that other modules may use or must define, in order.
    pub(crate) linked: BTreeMap<Id, (String, LinkageType)>,
    /// The values of the scalar constants.
    numbers: FxHashMap<Id, u64>,
    /// The further members of composites that are too long for one instruction.
    continuations: FxHashMap<Id, Vec<&'w [Id]>>,
    last_constant: Id,
    debug_records: FxHashMap<Id, Instruction<'w>>,
    decorations: FxHashMap<Id, Vec<&'w [u32]>>,
    /// The decoration group that an id belongs to.
    groups: FxHashMap<Id, Vec<Id>>,
    /// A type that is not supported is an error only where it is used.
    types: FxHashMap<Id, Result<Type>>,
    /// More about those of them that are images or samplers.
    handles: FxHashMap<Id, Handle>,
}

impl<'w> Module<'w> {
    pub(crate) fn read(mut words: &'w [u32]) -> Result<Self> {
        let mut module = Self::default();
        let mut position = None::<[u32; 3]>;
        let mut scope = DebugScope::default();
        let mut function = None::<(Id, Function)>;
        while let Some(&first) = words.first() {
            let length = first as usize >> 16;
            let code = first & 0xffff;
            let Some(([_, operands @ ..], rest)) = words.split_at_checked(length) else {
                return Err(invalid!("an instruction is empty or cut short"));
            };
            words = rest;
            let op = Op::from_u32(code).ok_or_else(|| invalid!("there is no opcode {code}"))?;
            let instruction = Instruction {
                op,
                words: operands,
                location: position.map(|[file, line, column]| Location {
                    file,
                    line,
                    column,
                    scope,
                }),
            };
            match (op, &mut function) {
                (Op::Line, _) => {
                    position = Some(instruction.take()?).filter(|&[_, line, _]| line > 0)
                }
                (Op::NoLine, _) => position = None,
                // Where a variable is declared matters, so this record stays among the instructions.
                (Op::ExtInst, Some((_, function)))
                    if module.is_debug_record(instruction)
                        && operands.get(3) == Some(&declarations::DECLARE) =>
                {
                    function.add(instruction)?;
                }
                (Op::ExtInst, _) if module.is_debug_record(instruction) => {
                    module.add_debug_record(instruction, &mut scope)?;
                }
                (Op::Function, None) => {
                    let [result_type, id] = instruction.take()?;
                    function = Some((
                        id,
                        Function {
                            result_type,
                            ..Function::default()
                        },
                    ));
                }
                (Op::FunctionEnd, Some(_)) => {
                    module.functions.extend(function.take());
                    position = None;
                    scope = DebugScope::default();
                }
                (_, Some((_, function))) => function.add(instruction)?,
                (_, None) => module.declare(instruction)?,
            }
        }
        if function.is_some() {
            return Err(invalid!("it ends inside a function"));
        }
        module.read_execution_modes()?;
        Ok(module)
    }

    fn declare(&mut self, instruction: Instruction<'w>) -> Result {
        use Op::*;
        let first = || instruction.take().map(|[id]| id);
        match instruction.op {
            MemoryModel if first()? != spirv::AddressingModel::Physical64 as u32 => {
                return Err(unsupported!(
                    "SPIR-V for shaders or 32-bit addresses; compile for the target spir64"
                ));
            }
            EntryPoint if first()? == ExecutionModel::Kernel as u32 => {
                self.kernels
                    .push((instruction.string(2), instruction.take::<2>()?[1]));
            }
            Capability => modes::check_capability(first()?)?,
            ExecutionMode | ExecutionModeId => self.execution_modes.push(instruction),
            ConstantCompositeContinuedINTEL | SpecConstantCompositeContinuedINTEL => {
                let continuations = self.continuations.entry(self.last_constant).or_default();
                continuations.push(instruction.words);
            }
            TypeStructContinuedINTEL => {
                return Err(unsupported!("a struct of over 65,533 members"));
            }
            String | ExtInstImport => drop(self.strings.insert(first()?, instruction.string(1))),
            Name => drop(self.names.insert(first()?, instruction.string(1))),
            Decorate => {
                let [id, decoration] = instruction.take()?;
                if decoration == Decoration::LinkageAttributes as u32 {
                    let linkage = instruction
                        .words
                        .last()
                        .and_then(|&it| LinkageType::from_u32(it));
                    let linkage =
                        linkage.ok_or_else(|| invalid!("%{id} has no kind of linkage"))?;
                    self.linked.insert(id, (instruction.string(2), linkage));
                }
                add_bounded(self.decorations.entry(id).or_default(), instruction.from(1))?;
            }
            GroupDecorate => {
                for &member in instruction.from(1) {
                    add_bounded(self.groups.entry(member).or_default(), first()?)?;
                }
            }
            ConstantTrue
            | ConstantFalse
            | Constant
            | ConstantComposite
            | ConstantSampler
            | ConstantNull
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstant
            | SpecConstantComposite
            | SpecConstantOp
            | Undef
            | Variable => {
                let [_, id] = instruction.take()?;
                if self.globals.insert(id, instruction).is_some() {
                    return Err(invalid!("%{id} is defined twice"));
                }
                if instruction.op == Variable {
                    self.variables.push(id);
                } else if let Some(number) = self.evaluate(instruction) {
                    self.numbers.insert(id, number);
                }
                self.last_constant = id;
            }
            _ => self.declare_type(instruction)?,
        }
        Ok(())
    }

    pub(crate) fn name(&self, id: Id) -> Option<&str> {
        let linked = self.linked.get(&id).map(|(name, _)| name);
        linked.or(self.names.get(&id)).map(String::as_str)
    }

    /// The first operand of each such decoration of `id`, or 0 for one that has none.
    pub(crate) fn decorations(&self, id: Id, wanted: Decoration) -> impl Iterator<Item = u32> {
        let owners = self
            .groups
            .get(&id)
            .into_iter()
            .flatten()
            .copied()
            .chain([id]);
        let all = owners
            .filter_map(|owner| self.decorations.get(&owner))
            .flatten();
        all.filter(move |words| words[0] == wanted as u32)
            .map(|words| words.get(1).map_or(0, |&it| it))
    }

    pub(crate) fn decoration(&self, id: Id, wanted: Decoration) -> Option<u32> {
        self.decorations(id, wanted).next()
    }

    pub(crate) fn global(&self, id: Id) -> Result<Instruction<'w>> {
        let global = self.globals.get(&id).copied();
        global.ok_or_else(|| invalid!("%{id} is used, but is no value"))
    }

    pub(crate) fn function(&self, id: Id) -> Result<&Function<'w>> {
        self.functions
            .get(&id)
            .ok_or_else(|| invalid!("%{id} is no function"))
    }
}

/// Decorations are searched at each use, so there must not be many.
fn add_bounded<T>(list: &mut Vec<T>, item: T) -> Result {
    list.push(item);
    (list.len() <= 32)
        .then_some(())
        .ok_or_else(|| invalid!("an id has over 32 decorations"))
}

impl<'w> Function<'w> {
    fn add(&mut self, instruction: Instruction<'w>) -> Result {
        match (instruction.op, self.blocks.last_mut()) {
            (Op::FunctionParameter, None) => self.parameters.push(instruction.take()?),
            (Op::Label, _) => self.blocks.push((instruction.take::<1>()?[0], Vec::new())),
            (_, Some((_, block))) => block.push(instruction),
            // Those without meaning may stand anywhere.
            (Op::ExtInst, None) => {}
            (op, None) => return Err(invalid!("an Op{op:?} is in no block")),
        }
        Ok(())
    }
}
