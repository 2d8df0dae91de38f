//! Statements that compute values, with guards against the operands that HSAIL leaves undefined.

use super::values::{Spread, Value};
use super::{Feature, Generator};
use crate::random::operation::Opcode::*;
use crate::random::operation::{Direction, Operation, Relation};
use crate::random::program::{Query, Statement};
use crate::random::types::{Bank, Operand, Register, Type};

impl Generator {
    pub(super) fn integer_arithmetic(&mut self) {
        let ty = self.integer_type();
        let signed = if ty.bits() == 32 {
            Type::S32
        } else {
            Type::S64
        };
        let operation = match self.rng.u32(..20) {
            0..7 => self.choose([Add, Sub, Mul, Mad]).on(ty),
            7..11 => self.choose([Min, Max, MulHi, Carry, Borrow]).on(ty),
            11..14 => self.choose([Shl, Shr]).on(ty),
            14..18 => self.choose([And, Or, Xor, Not]).on(ty.bank().bit_type()),
            18 => self.choose([Abs, Neg]).on(signed),
            _ => return self.multiply_24(),
        };
        self.apply(operation);
    }

    fn multiply_24(&mut self) {
        let ty = self.choose([Type::U32, Type::S32]);
        let operation = self.choose([Mul24, Mul24Hi, Mad24, Mad24Hi]).on(ty);
        let (mut sources, spread) = self.sources(operation);
        for source in &mut sources {
            let field = [*source, 0.into(), 24.into()];
            *source = self.temporary(BitExtract.on(ty), field).into();
        }
        self.define(operation, sources, spread);
    }

    pub(super) fn division(&mut self) {
        let ty = self.integer_type();
        let operation = self.choose([Div, Rem]).on(ty);
        let (mut sources, spread) = self.sources(operation);
        if self.chance(30) {
            sources[1] = self.constant(ty);
        }
        sources[1] = match sources[1] {
            Operand::Constant(bits) => Operand::Constant(bits.max(1)),
            divisor => self.nonzero(ty, divisor).into(),
        };
        let may_overflow = !matches!(sources[1], Operand::Constant(bits) if ty.number(bits) != -1);
        if operation.opcode == Div && ty.is_signed() && may_overflow {
            let least = Operand::Constant(ty.wrap(ty.bounds().0 + 1));
            sources[0] = self.temporary(Max.on(ty), [sources[0], least]).into();
        }
        self.define(operation, sources, spread);
    }

    /// A divisor of any magnitude.
    fn nonzero(&mut self, ty: Type, value: Operand) -> Register {
        let shift = self.rng.u32(..ty.bits()) * u32::from(self.rng.bool());
        let value = self.temporary(Shr.on(ty), [value, shift.into()]).into();
        let is_zero = Cmp(Relation::Eq).between(Type::B1, ty);
        let is_zero = self.temporary(is_zero, [value, 0.into()]).into();
        self.temporary(Cmov.on(ty.bank().bit_type()), [is_zero, 7.into(), value])
    }

    pub(super) fn bit_string(&mut self) {
        let ty = self.integer_type();
        let bits = ty.bank().bit_type();
        let operation = self.choose([
            BitExtract.on(ty),
            BitInsert.on(ty),
            BitMask.on(bits),
            BitRev.on(bits),
            BitSelect.on(bits),
            FirstBit.between(Type::U32, ty),
            LastBit.between(Type::U32, ty),
            PopCount.between(Type::U32, bits),
        ]);
        let (mut sources, spread) = self.sources(operation);
        if let (BitExtract | BitInsert | BitMask, [.., offset, width]) =
            (operation.opcode, &mut sources[..])
        {
            [*offset, *width] = self.bit_field(ty.bits(), *offset, *width);
        }
        self.define(operation, sources, spread);
    }

    /// An offset and a width of a field that ends within `bits`. Only their low bits count.
    fn bit_field(&mut self, bits: u32, offset: Operand, width: Operand) -> [Operand; 2] {
        if self.chance(50) {
            let offset = self.rng.u32(..bits);
            let width = self.rng.u32(..=bits - offset);
            return [offset, width].map(|low| (low + bits * self.choose([0, 0, 1, 5])).into());
        }
        let [low_offset, low_width] = [offset, width]
            .map(|value| self.temporary(And.on(Type::B32), [value, (bits - 1).into()]));
        let room = self.word(Sub, bits, low_offset);
        [offset, self.word(Min, low_width, room).into()]
    }

    pub(super) fn comparison(&mut self) {
        let (source, relation) = match self.chance(15) {
            true => (Type::B1, self.choose([Relation::Eq, Relation::Ne])),
            false => (self.integer_type(), self.choose(Relation::ORDERED)),
        };
        let result = self.comparison_result();
        self.apply(Cmp(relation).between(result, source));
    }

    fn comparison_result(&mut self) -> Type {
        match self.rng.u32(..10) {
            0 if self.has(Feature::Floats) => Type::F32,
            1..4 => self.integer_type(),
            _ => Type::B1,
        }
    }

    /// Moves, conditional moves and logic on conditions.
    pub(super) fn selection(&mut self) {
        let ty = self.integer_type().bank().bit_type();
        let operation = match self.rng.u32(..6) {
            0..3 => Cmov.on(ty),
            3 => Mov.on(ty),
            _ => self.choose([And, Or, Xor, Not, Mov, Cmov]).on(Type::B1),
        };
        self.apply(operation);
    }

    pub(super) fn conversion(&mut self) {
        if self.has(Feature::WideIntegers) && self.chance(20) {
            return match self.chance(50) {
                true => self.apply(Combine.between(Type::B64, Type::B32)),
                false => self.expand(),
            };
        }
        loop {
            let [result, source] = [0, 1].map(|_| match self.chance(12) {
                true => Type::B1,
                false => self.element_type(),
            });
            if result.bits() != source.bits() {
                return self.apply(Cvt.between(result, source));
            }
        }
    }

    fn expand(&mut self) {
        let most = self.spread();
        let (source, spread) = self.operand(Type::B64, most);
        let halves = [0, 1].map(|_| self.register(Bank::Single));
        self.emit(Statement::Expand(halves, source));
        self.values
            .extend(halves.map(|half| Value::fixed(half, spread)));
    }

    pub(super) fn float_operation(&mut self) {
        let most = self.spread();
        let (a, b) = (self.float_operand(most), self.float_operand(most));
        match self.rng.u32(..10) {
            0..5 => self.float_arithmetic(a, b, most),
            5..7 => {
                let relation =
                    self.choose([&Relation::ORDERED[..], &Relation::FLOAT_ONLY].concat());
                let result = self.comparison_result();
                self.define(Cmp(relation).between(result, Type::F32), vec![a, b], most);
            }
            7 => {
                let integer = self.element_type();
                let operation = self.choose([
                    Cvt.between(Type::F32, integer),
                    Cvt.between(Type::F32, integer),
                    Cvt.between(Type::F32, Type::B1),
                    Cvt.between(Type::B1, Type::F32),
                ]);
                self.apply(operation);
            }
            _ => self.float_to_integer(a, most),
        }
    }

    /// Any bits, or a number of moderate size, where sums round and cancel.
    fn float_operand(&mut self, most: Spread) -> Operand {
        if self.chance(60) {
            return self.operand(Type::F32, most).0;
        }
        self.scaled_integer(Type::S16, most).into()
    }

    /// A float between zero and some value of type `ty`.
    fn scaled_integer(&mut self, ty: Type, most: Spread) -> Register {
        let integer = self.operand(ty, most).0;
        let float = self.temporary(Cvt.between(Type::F32, ty), [integer]);
        let scale = self.choose([0.5f32, 0.37, 0.001]).to_bits();
        self.temporary(Mul.on(Type::F32), [float.into(), scale.into()])
    }

    /// A short chain whose result, if it is some NaN, is replaced by a constant.
    fn float_arithmetic(&mut self, a: Operand, b: Operand, most: Spread) {
        let (mut result, mut other) = (a, b);
        for _ in 0..self.rng.u32(1..=3) {
            let operation = self.choose([Add, Sub, Mul]).on(Type::F32);
            result = self.temporary(operation, [result, other]).into();
            other = self.choose([a, b, result]);
        }
        let is_nan = Cmp(Relation::Nan).between(Type::B1, Type::F32);
        let is_nan = self.temporary(is_nan, [result, result]).into();
        let sources = vec![is_nan, self.constant(Type::F32), result];
        self.define(Cmov.on(Type::B32), sources, most);
    }

    fn float_to_integer(&mut self, any_float: Operand, most: Spread) {
        use Direction::*;
        let direction = self.choose([Zero, Zero, Near, Up, Down]);
        let (ty, saturate) = (self.element_type(), self.rng.bool());
        let source = match saturate {
            true => any_float,
            false => self.scaled_integer(ty, most).into(),
        };
        let opcode = Round {
            direction,
            saturate,
        };
        self.define(opcode.between(ty, Type::F32), vec![source], most);
    }

    pub(super) fn query(&mut self) {
        use Query::*;
        let axis = self.choose([0, 0, 1, 2]);
        let grid = self.program.grid;
        let mut queries = vec![
            (CurrentWorkGroupSize(axis), Spread::Invariant),
            (Dim, Spread::Invariant),
            (GridGroups(axis), Spread::Invariant),
            (GridSize(axis), Spread::Invariant),
            (WorkGroupId(axis), Spread::Invariant),
            (WorkGroupSize(axis), Spread::Invariant),
            (CurrentWorkItemFlatId, Spread::Linear),
            (WorkItemAbsId(axis), Spread::Linear),
            (WorkItemFlatAbsId, Spread::Linear),
            (WorkItemFlatId, Spread::Linear),
            (WorkItemId(axis), Spread::Linear),
        ];
        // Only in one dimension do both flattened ids give a partial group the same lanes.
        if grid.dimensions == 1 && self.program.is_vectorized {
            queries.push((LaneId, Spread::Linear));
        }
        let (query, spread) = self.choose(queries);
        let bank = match query {
            GridSize(_) | WorkItemAbsId(_) | WorkItemFlatAbsId => self.integer_type().bank(),
            _ => Bank::Single,
        };
        let result = self.destination(bank, spread);
        self.emit(Statement::Query(query, result));
    }

    /// An id scaled or moved by a uniform value, which may make it wrap within a wavefront.
    pub(super) fn linear_value(&mut self) {
        let ty = self.integer_type();
        let mut id = self.linear_id().0;
        if ty.bank() == Bank::Double {
            id = self.temporary(Cvt.between(ty, Type::U32), [id.into()]);
        }
        let operation = self.choose([Add, Add, Sub, Mul, Shl]).on(ty);
        let other = operation.source_types()[1];
        let other = match self.chance(60) {
            true => self.constant(other),
            false => self.operand(other, Spread::Uniform).0,
        };
        self.define(operation, vec![id.into(), other], Spread::Linear);
    }

    /// A value that occupies a register until the kernel ends, as it is costly to make again.
    pub(super) fn long_lived_value(&mut self, most: Spread) {
        let ty = self.integer_type();
        let [a, b] = [0, 1].map(|_| self.value(ty.bank(), most));
        let sources = [a.register.into(), self.constant(ty), b.register.into()];
        let register = self.temporary(Mad.on(ty), sources);
        let value = match self.chance(30) {
            true => Value::variable(register, most),
            false => Value::fixed(register, a.spread.max(b.spread)),
        };
        self.values.push(value);
    }

    /// Applies an operation that is defined for all operands.
    fn apply(&mut self, operation: Operation) {
        let (sources, spread) = self.sources(operation);
        self.define(operation, sources, spread);
    }

    /// Operands for `operation`, and how much its result varies.
    fn sources(&mut self, operation: Operation) -> (Vec<Operand>, Spread) {
        let most = self.spread();
        let (sources, spreads): (Vec<_>, Vec<_>) = (operation.source_types().into_iter())
            .map(|ty| self.operand(ty, most))
            .unzip();
        let stays_linear = matches!(operation.opcode, Add | Sub | Mul | Mad | Mov | Cvt);
        match spreads.into_iter().max().expect("operations have sources") {
            Spread::Linear if !stays_linear => (sources, Spread::Varying),
            spread => (sources, spread),
        }
    }
}
