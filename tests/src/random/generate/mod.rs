//! Makes a program from a seed.
//!
//! Programs are defined by construction: a register is read only where it has been written, a
//! work-item stores only into cells that it owns, and a barrier stands only where the whole group
//! arrives. Each kernel uses a random subset of the [`Feature`]s, since a rare combination is
//! likelier in a kernel that has little else.

mod address;
mod arithmetic;
mod atomic;
mod call;
mod control;
mod data;
mod memory;
mod values;

use fastrand::Rng;

use self::call::Functions;
use self::control::Flow;
use self::memory::Area;
use self::values::{Spread, Value};
use super::operation::Opcode;
use super::program::{Contents, Object, Program, Segment, Statement};
use super::types::{Bank, Register, Type};

/// Something that a kernel may or may not use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Feature {
    Atomics,
    Barriers,
    Branches,
    Calls,
    Conversions,
    Division,
    EarlyExits,
    Floats,
    Gotos,
    GroupMemory,
    KernargArray,
    LargeFunctions,
    Loops,
    Misalignment,
    PrivateMemory,
    Readonly,
    Recursion,
    RegisterPressure,
    Switches,
    Vectors,
    WideIntegers,
}

/// Each feature, with the percentage of kernels that have it.
const FEATURES: [(Feature, u32); 21] = [
    (Feature::Atomics, 25),
    (Feature::Barriers, 30),
    (Feature::Branches, 70),
    (Feature::Calls, 35),
    (Feature::Conversions, 60),
    (Feature::Division, 40),
    (Feature::EarlyExits, 60),
    (Feature::Floats, 35),
    (Feature::Gotos, 35),
    (Feature::GroupMemory, 30),
    (Feature::KernargArray, 20),
    (Feature::LargeFunctions, 30),
    (Feature::Loops, 65),
    (Feature::Misalignment, 20),
    (Feature::PrivateMemory, 35),
    (Feature::Readonly, 20),
    (Feature::Recursion, 40),
    (Feature::RegisterPressure, 15),
    (Feature::Switches, 35),
    (Feature::Vectors, 50),
    (Feature::WideIntegers, 60),
];

/// A kind of statement: the feature that it needs, its weight, and what writes it.
type Production = (Option<Feature>, u32, fn(&mut Generator));

const STRAIGHT_LINE: [Production; 17] = [
    (None, 24, Generator::integer_arithmetic),
    (None, 8, Generator::bit_string),
    (None, 8, Generator::comparison),
    (None, 6, Generator::selection),
    (None, 5, Generator::query),
    (None, 5, Generator::linear_value),
    (None, 12, Generator::load_constant_data),
    (None, 6, Generator::store_to_output),
    (None, 2, Generator::store_by_one_item),
    (None, 10, Generator::access_own_cell),
    (Some(Feature::Atomics), 7, Generator::global_counters),
    (Some(Feature::Atomics), 9, Generator::atomic_on_own_cell),
    (Some(Feature::Conversions), 8, Generator::conversion),
    (Some(Feature::Division), 6, Generator::division),
    (Some(Feature::Floats), 16, Generator::float_operation),
    (Some(Feature::GroupMemory), 4, Generator::group_variable),
    (Some(Feature::PrivateMemory), 4, Generator::private_variable),
];

const CONTROL: [Production; 9] = [
    (Some(Feature::Atomics), 8, Generator::group_counters),
    (Some(Feature::Calls), 16, Generator::call),
    (Some(Feature::Recursion), 25, Generator::recursive_call),
    (Some(Feature::Barriers), 10, Generator::exchange),
    (Some(Feature::Branches), 12, Generator::if_else),
    (Some(Feature::EarlyExits), 8, Generator::early_exit),
    (Some(Feature::Gotos), 5, Generator::goto_graph),
    (Some(Feature::Loops), 9, Generator::counted_loop),
    (Some(Feature::Switches), 5, Generator::switch),
];

pub(super) fn generate(seed: u64) -> Program {
    let mut generator = Generator::new(seed);
    generator.prologue();
    generator.body();
    generator.epilogue();
    generator.program
}

struct Generator {
    rng: Rng,
    features: Vec<Feature>,
    program: Program,
    /// The values that are defined on every path to the present statement.
    values: Vec<Value>,
    /// The writable memory that is defined on every path to the present statement.
    areas: Vec<Area>,
    /// For each bank, the lowest register that is not in use.
    free: [usize; 3],
    flow: Flow,
    functions: Functions,
    labels: u32,
    /// How many more productions the kernel gets.
    budget: u32,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let features: Vec<Feature> = FEATURES
            .into_iter()
            .filter_map(|(feature, percent)| (rng.u32(..100) < percent).then_some(feature))
            .collect();
        let program = Program {
            large_model: rng.u32(..3) > 0,
            fpu: ["ieee", "rtl", "none"][rng.u32(..3) as usize],
            trusts_offsets: rng.u32(..8) > 0,
            is_vectorized: rng.u32(..12) > 0,
            grid: data::grid(&mut rng),
            objects: Vec::new(),
            functions: Vec::new(),
            statements: Vec::new(),
        };
        Self {
            flow: Flow::new(features.contains(&Feature::Barriers)),
            budget: [4, 12, 30, 70][rng.u32(..4) as usize],
            rng,
            features,
            program,
            values: Vec::new(),
            areas: Vec::new(),
            free: [address::RESERVED_REGISTERS; 3],
            functions: Functions::default(),
            labels: 0,
        }
    }

    /// Declares the buffers and arguments, and gives later statements some values to work on.
    fn prologue(&mut self) {
        self.declare_data(Segment::Global, Type::U8, 4096, 64);
        self.declare_data(Segment::Global, Type::U8, 0, 64);
        for buffer in [Program::INPUT, Program::OUTPUT] {
            self.scalar_arguments();
            let ty = self.program.address_type(Segment::Global);
            let contents = Contents::Pointer(buffer);
            let argument = self.declare(Segment::Kernarg, ty, ty.bytes(), 1, contents);
            self.load_argument(argument, self.buffer_register(buffer));
        }
        if self.has(Feature::KernargArray) {
            self.declare_data(Segment::Kernarg, Type::U8, 96, 16);
        }
        if self.has(Feature::Readonly) {
            self.declare_data(Segment::Readonly, Type::U32, 256, 16);
        }
        self.first_variables();
    }

    fn first_variables(&mut self) {
        self.linear_value();
        self.load_constant_data();
        for spread in [Spread::Uniform, Spread::Varying, Spread::Varying] {
            let ty = self.integer_type().bank().bit_type();
            let initial = self.operand(ty, spread).0;
            let register = self.temporary(Opcode::Mov.on(ty), [initial]);
            self.values.push(Value::variable(register, spread));
        }
    }

    fn scalar_arguments(&mut self) {
        for _ in 0..self.rng.u32(1..3) {
            let ty = self.element_type();
            let argument = self.declare_data(Segment::Kernarg, ty, ty.bytes(), 1);
            let register = self.register(ty.bank());
            self.load_argument(argument, register);
            self.values.push(Value::fixed(register, Spread::Invariant));
        }
    }

    fn body(&mut self) {
        if self.has(Feature::RegisterPressure) {
            let spread = self.choose([Spread::Uniform, Spread::Varying, Spread::Varying]);
            for _ in 0..self.rng.u32(30..70) {
                self.long_lived_value(spread);
            }
        }
        while self.budget > 0 {
            self.statement();
        }
        self.end_of_barriers();
        self.budget = 2;
        self.statements(2);
    }

    fn epilogue(&mut self) {
        self.observe_values();
        self.reserve_output(64, 1);
        self.program.statements.append(&mut self.functions.bodies);
    }

    /// Writes the values that are left into the output, so that all of them stay live.
    fn observe_values(&mut self) {
        for value in self.values.clone() {
            self.observe(value.register);
        }
    }

    /// Writes up to `most` statements of any kind.
    fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(1..=most) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        if self.budget > 0 && self.flow.may_nest() {
            self.produce(&[&STRAIGHT_LINE[..], &CONTROL[..]].concat());
        } else {
            self.produce(&STRAIGHT_LINE);
        }
    }

    fn produce(&mut self, productions: &[Production]) {
        self.budget = self.budget.saturating_sub(1);
        let tickets: Vec<fn(&mut Self)> = productions
            .iter()
            .filter(|(feature, ..)| feature.is_none_or(|feature| self.has(feature)))
            .flat_map(|&(_, weight, write)| (0..weight).map(move |_| write))
            .collect();
        self.choose(tickets)(self);
    }

    /// Runs `write`, then forgets the values and areas that it made and frees their registers.
    fn scope(&mut self, write: impl FnOnce(&mut Self)) {
        let (values, areas, free) = (self.values.len(), self.areas.len(), self.free);
        write(self);
        for value in self.values.split_off(values) {
            self.put_to_use(value);
        }
        self.areas.truncate(areas);
        self.free = free;
    }

    fn declare(
        &mut self,
        segment: Segment,
        element: Type,
        bytes: u32,
        alignment: u32,
        contents: Contents,
    ) -> usize {
        self.program.objects.push(Object {
            owner: self.functions.current(),
            segment,
            element,
            bytes,
            alignment: alignment.max(element.bytes()),
            contents,
        });
        self.program.objects.len() - 1
    }

    fn declare_data(&mut self, segment: Segment, ty: Type, bytes: u32, alignment: u32) -> usize {
        let contents = Contents::Bytes(data::bytes(&mut self.rng, bytes));
        self.declare(segment, ty, bytes, alignment, contents)
    }

    fn register(&mut self, bank: Bank) -> Register {
        let number = self.free[bank as usize];
        self.free[bank as usize] += 1;
        Register { bank, number }
    }

    fn emit(&mut self, statement: Statement) {
        self.program.statements.push(statement);
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn choose<T>(&mut self, choices: impl IntoIterator<Item = T>) -> T {
        self.try_choose(choices).expect("there is a choice")
    }

    fn try_choose<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.choice(Vec::from_iter(choices))
    }
}
