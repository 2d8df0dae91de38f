//! The pool of values that statements read and write.

use super::{Feature, Generator, data};
use crate::random::operation::{Opcode, Operation, Relation};
use crate::random::program::{Query, Statement};
use crate::random::types::{Bank, Operand, Register, Type};

/// How much a value differs among the work-items of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spread {
    /// Certainly the same in all of them, so it may decide whether a barrier is reached.
    Invariant,
    /// Made from uniform values alone, though divergent control flow may have told lanes apart.
    Uniform,
    /// An id, scaled and moved by uniform values.
    Linear,
    Varying,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub(super) register: Register,
    pub(super) spread: Spread,
    is_variable: bool,
}

impl Value {
    /// A value that nothing else overwrites.
    pub(super) fn fixed(register: Register, spread: Spread) -> Self {
        Self {
            register,
            spread,
            is_variable: false,
        }
    }

    /// A value that later statements may assign to.
    pub(super) fn variable(register: Register, spread: Spread) -> Self {
        Self {
            register,
            spread: spread.max(Spread::Uniform),
            is_variable: true,
        }
    }
}

impl Generator {
    /// The most that the next statement's operands may vary.
    pub(super) fn spread(&mut self) -> Spread {
        use Spread::*;
        self.choose([
            Invariant, Uniform, Uniform, Linear, Varying, Varying, Varying,
        ])
    }

    /// A type for integer arithmetic.
    pub(super) fn integer_type(&mut self) -> Type {
        let types = if self.has(Feature::WideIntegers) {
            4
        } else {
            2
        };
        self.choose(Type::ARITHMETIC.into_iter().take(types))
    }

    /// An integer type of any width.
    pub(super) fn element_type(&mut self) -> Type {
        match self.chance(40) {
            true => self.choose(Type::INTEGERS.into_iter().take(4)),
            false => self.integer_type(),
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Operand {
        Operand::Constant(data::constant(&mut self.rng, ty))
    }

    /// A constant or a value that varies at most by `most`, and how much it does.
    pub(super) fn operand(&mut self, ty: Type, most: Spread) -> (Operand, Spread) {
        if self.chance(20) {
            return (self.constant(ty), Spread::Invariant);
        }
        let value = self.value(ty.bank(), most);
        (value.register.into(), value.spread)
    }

    /// A value that varies at most by `most`, made on the spot if the pool has none.
    pub(super) fn value(&mut self, bank: Bank, most: Spread) -> Value {
        let fits = |value: &Value| value.register.bank == bank && value.spread <= most;
        let mut candidates: Vec<Value> = self.values.iter().copied().filter(fits).collect();
        if self.chance(40) {
            let widest = candidates.iter().map(|value| value.spread).max();
            candidates.retain(|value| Some(value.spread) == widest);
        }
        if self.chance(40) {
            candidates.drain(..candidates.len().saturating_sub(3));
        }
        self.try_choose(candidates).unwrap_or_else(|| match bank {
            Bank::Control => Value::fixed(self.condition(most), most),
            Bank::Single => Value::fixed(self.ask(Query::WorkGroupId(0)), Spread::Invariant),
            Bank::Double => {
                let halves = [0, 1].map(|_| self.operand(Type::B32, most).0);
                let combine = Opcode::Combine.between(Type::B64, Type::B32);
                Value::fixed(self.temporary(combine, halves), most)
            }
        })
    }

    /// A condition that is often true and often false.
    pub(super) fn condition(&mut self, most: Spread) -> Register {
        let relation = self.choose(Relation::ORDERED);
        if most >= Spread::Linear && self.chance(30) {
            let (id, bound) = self.linear_id();
            let limit = self.rng.u32(..bound);
            return self.compare(relation, id, limit);
        }
        let ty = self.integer_type();
        let left = self.value(ty.bank(), most).register;
        let sources = if self.chance(50) {
            let mask = self.choose([1u32, 2, 3, 5, 7, 16]);
            let and = Opcode::And.on(ty.bank().bit_type());
            let masked = self.temporary(and, [left.into(), mask.into()]);
            [masked.into(), (self.rng.u32(..) & mask).into()]
        } else {
            [left.into(), self.operand(ty, most).0]
        };
        self.temporary(Opcode::Cmp(relation).between(Type::B1, ty), sources)
    }

    /// A register with a number below `count`.
    pub(super) fn number_below(&mut self, count: u32, most: Spread) -> Register {
        let value = self.value(Bank::Single, most).register;
        if self.has(Feature::Division) && self.chance(30) {
            return self.word(Opcode::Rem, value, count);
        }
        let mask = count.next_power_of_two() - 1;
        let masked = self.temporary(Opcode::And.on(Type::B32), [value.into(), mask.into()]);
        match count.is_power_of_two() {
            true => masked,
            false => self.word(Opcode::Min, masked, count - 1),
        }
    }

    /// An id that mostly counts up from lane to lane, and a number that it stays below.
    pub(super) fn linear_id(&mut self) -> (Register, u32) {
        let grid = self.program.grid;
        match self.rng.u32(..8) {
            0..3 => (self.ask(Query::WorkItemAbsId(0)), grid.size[0]),
            3 => (self.ask(Query::WorkItemId(0)), grid.group[0]),
            4 => (self.ask(Query::CurrentWorkItemFlatId), grid.group_items()),
            5 => (self.ask(Query::WorkItemFlatId), grid.group.iter().product()),
            _ => (self.flat_id(), grid.items()),
        }
    }

    /// The flattened absolute id, asked for or worked out as a compiler's output would.
    pub(super) fn flat_id(&mut self) -> Register {
        if self.chance(50) {
            return self.ask(Query::WorkItemFlatAbsId);
        }
        let last = self.program.grid.dimensions - 1;
        let outermost = self.ask(Query::WorkItemAbsId(last));
        (0..last).rev().fold(outermost, |outer, axis| {
            let [size, id] =
                [Query::GridSize(axis), Query::WorkItemAbsId(axis)].map(|q| self.ask(q));
            self.temporary(Opcode::Mad.on(Type::U32), [outer, size, id].map(Into::into))
        })
    }

    /// Computes a value for the pool: a new one, or a variable's next.
    pub(super) fn define(&mut self, operation: Operation, sources: Vec<Operand>, spread: Spread) {
        let result = self.destination(operation.result.bank(), spread);
        self.emit(Statement::Compute(operation, result, sources));
    }

    /// A register for a result that varies by `spread`. Sources must be chosen before it.
    pub(super) fn destination(&mut self, bank: Bank, spread: Spread) -> Register {
        if self.chance(35)
            && let Some(variable) = self.variable(bank, spread)
        {
            return variable;
        }
        let register = self.register(bank);
        let value = match self.rng.u32(..10) {
            0 => Value::variable(register, Spread::Varying),
            1 => Value::variable(register, spread),
            _ => Value::fixed(register, spread),
        };
        self.values.push(value);
        register
    }

    /// A variable that may be assigned here. Most uniform ones are spared divergent assignments.
    fn variable(&mut self, bank: Bank, spread: Spread) -> Option<Register> {
        let least = match self.flow.is_divergent() && self.chance(80) {
            true => Spread::Varying,
            false => spread,
        };
        let variables: Vec<Register> = (self.values.iter())
            .filter(|value| value.is_variable && value.spread >= least)
            .map(|value| value.register)
            .filter(|register| register.bank == bank)
            .collect();
        self.try_choose(variables)
    }

    /// Lets a value that goes out of scope affect the output.
    pub(super) fn put_to_use(&mut self, value: Value) {
        let bank = value.register.bank;
        match self.variable(bank, value.spread) {
            Some(variable) if self.chance(90) => {
                let mix = match bank {
                    Bank::Control => Opcode::Xor.on(Type::B1),
                    _ => self
                        .choose([Opcode::Add, Opcode::Sub])
                        .on(bank.unsigned_type()),
                };
                let sources = vec![value.register.into(), variable.into()];
                self.emit(Statement::Compute(mix, variable, sources));
            }
            _ => self.observe(value.register),
        }
    }

    /// Computes into a new register that stays out of the pool.
    pub(super) fn temporary(
        &mut self,
        operation: Operation,
        sources: impl Into<Vec<Operand>>,
    ) -> Register {
        let result = self.register(operation.result.bank());
        self.emit(Statement::Compute(operation, result, sources.into()));
        result
    }

    /// A temporary from an operation on two `u32`.
    pub(super) fn word(
        &mut self,
        opcode: Opcode,
        a: impl Into<Operand>,
        b: impl Into<Operand>,
    ) -> Register {
        self.temporary(opcode.on(Type::U32), [a.into(), b.into()])
    }

    /// A temporary from a comparison of two `s32`.
    pub(super) fn compare(
        &mut self,
        relation: Relation,
        a: Register,
        b: impl Into<Operand>,
    ) -> Register {
        let compare = Opcode::Cmp(relation).between(Type::B1, Type::S32);
        self.temporary(compare, [a.into(), b.into()])
    }

    /// A temporary with an id or a size.
    pub(super) fn ask(&mut self, query: Query) -> Register {
        let result = self.register(Bank::Single);
        self.emit(Statement::Query(query, result));
        result
    }
}
