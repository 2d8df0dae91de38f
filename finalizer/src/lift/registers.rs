//! HSAIL's registers and constants as SSA values.

use std::cell::RefCell;

use hsail::{Address, Instruction, Operand, Register, RegisterKind};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Builder, Type, Val, Var};

/// The words of an operand, the lowest first.
pub(super) type Words<'b> = SmallVec<[Val<'b>; 4]>;

/// The registers of one kernel or function.
pub(super) struct Registers<'b> {
    builder: &'b Builder,
    /// A `$q` register has two wide halves; any other has only half 0.
    vars: RefCell<FxHashMap<(Register, u8), Var>>,
}

/// The type that holds an HSAIL value, or half of one of 128 bits.
pub(super) fn ir_type(ty: hsail::Type) -> Type {
    ir_type_of_kind(RegisterKind::holding(ty))
}

fn ir_type_of_kind(kind: RegisterKind) -> Type {
    match kind {
        RegisterKind::C => Type::Bool,
        RegisterKind::S => Type::Word,
        RegisterKind::D | RegisterKind::Q => Type::Wide,
    }
}

impl<'b> Registers<'b> {
    pub(super) fn new(builder: &'b Builder) -> Self {
        let vars = RefCell::default();
        Self { builder, vars }
    }

    fn var(&self, register: Register, half: u8) -> Var {
        let new = || self.builder.var(ir_type_of_kind(register.kind));
        *self
            .vars
            .borrow_mut()
            .entry((register, half))
            .or_insert_with(new)
    }

    /// Makes [`Self::vars`] complete before the code is lifted.
    pub(super) fn declare_all<'a>(&self, code: impl Iterator<Item = &'a Instruction>) {
        for operand in code.flat_map(|it| &it.operands).flat_map(Operand::elements) {
            if let Operand::Register(register)
            | Operand::Address(Address {
                register: Some(register),
                ..
            }) = *operand
            {
                (0..register.kind.bits().div_ceil(64))
                    .for_each(|half| _ = self.var(register, half as u8));
            }
        }
    }

    pub(super) fn vars(&self) -> Vec<Var> {
        self.vars.borrow().values().copied().collect()
    }

    pub(super) fn get(&self, register: Register) -> Val<'b> {
        self.builder.get(self.var(register, 0))
    }

    /// An operand of at most 64 bits. One narrower than a word has its register's upper bits.
    pub(super) fn read(&self, operand: &Operand, ty: hsail::Type) -> Val<'b> {
        self.read_half(operand, ty, 0)
    }

    fn read_half(&self, operand: &Operand, ty: hsail::Type, half: u8) -> Val<'b> {
        let bits = match operand {
            Operand::Register(register) => return self.builder.get(self.var(*register, half)),
            Operand::Constant(constant) => constant.bits,
            _ => self.builder.lanes().into(),
        };
        match ir_type(ty) {
            Type::Bool => self.builder.truth(bits != 0),
            ir_type => self.builder.constant(ir_type, (bits >> (64 * half)) as u64),
        }
    }

    /// An operand of any size, or a vector of them.
    pub(super) fn read_words(&self, operand: &Operand, ty: hsail::Type) -> Words<'b> {
        let mut words = Words::new();
        for element in operand.elements() {
            for half in 0..ty.bits().div_ceil(64) as u8 {
                let value = self.read_half(element, ty, half);
                match value.ty() {
                    Type::Wide => words.extend([value.low(), value.high()]),
                    _ => words.push(value),
                }
            }
        }
        words
    }

    /// Truncates or extends `value` with zeros to the size of the register.
    pub(super) fn write(&self, operand: &Operand, value: Val<'b>) {
        if let Operand::Register(register) = operand {
            let value = value.resize(ir_type_of_kind(register.kind), false);
            self.builder.set(self.var(*register, 0), value);
        }
    }

    pub(super) fn write_words(&self, operand: &Operand, mut words: &[Val<'b>]) {
        for element in operand.elements() {
            let &Operand::Register(register) = element else {
                continue;
            };
            let (own, rest) = words.split_at(register.kind.bits() as usize / 32);
            for (half, part) in (0..).zip(own.chunks(2)) {
                let value = part.get(1).map_or(part[0], |&high| part[0].pair(high));
                self.builder.set(self.var(register, half), value);
            }
            words = rest;
        }
    }
}
