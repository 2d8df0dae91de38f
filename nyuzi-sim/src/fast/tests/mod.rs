//! Steps, blocks, compiled code and the timed engine must agree, whichever vector instructions
//! the host has. `NYUZI_SIM_SEEDS` tries more programs than the usual few hundred.

mod programs;
mod windows;

use axi::{Allocation, Smmu, Statistics, TestbenchMemory};
use nyuzi_isa::Image;

use super::jit::Target;
use super::*;
use crate::semantics::Registers;
use crate::{Config, Machine};
use programs::{DEVICE, MEMORY_BYTES, random_program};

fn seeds(usual: u64) -> impl Iterator<Item = (u64, Fpu)> {
    let count = std::env::var("NYUZI_SIM_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).zip(
        [Fpu::Ieee, Fpu::Ieee, Fpu::Rtl, Fpu::None]
            .into_iter()
            .cycle(),
    )
}

/// A power switch, and a device that sums up what is written and refuses some reads.
#[derive(Default)]
struct TestBoard {
    is_off: bool,
    sum: u32,
}

impl Board for TestBoard {
    fn read(&mut self, address: u32) -> Option<u32> {
        (address == DEVICE && !self.sum.is_multiple_of(5)).then_some(self.sum)
    }

    fn write(&mut self, address: u32, value: u32) -> Option<()> {
        (address == DEVICE).then(|| self.sum = self.sum.rotate_left(1).wrapping_add(value))
    }

    fn enable_threads(&mut self, _: u32, enabled: bool) {
        self.is_off = !enabled;
    }
}

impl InlineIo for TestBoard {
    fn read_inline(&mut self, address: u32) -> Option<Answer> {
        let lanes = self.lanes();
        self.read(address).map(|value| Answer { value, lanes })
    }

    fn write_inline(&mut self, address: u32, value: u32) -> Option<()> {
        self.write(address, value)
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    registers: Registers,
    memory: Vec<u8>,
    /// Each with its address, its lane and the registers at the time.
    faults: Vec<(u32, usize, Fault, Registers)>,
    statistics: Statistics,
}

struct Trace {
    outcome: Outcome,
    /// Where each call of the engine ended, and the clock there.
    stops: Vec<(u32, u64)>,
    compiled_instructions: u64,
}

fn eager_engine(fpu: Fpu, simd: SimdLevel, target: Option<Target>) -> Engine {
    let is_eager = true;
    let custom = CustomCodes::default();
    let predecoder = Predecoder { fpu, custom, simd };
    Engine {
        blocks: BlockCache::new(predecoder, Policy { target, is_eager }),
        units: Units::default(),
        runs_alone: false,
    }
}

fn contents(memory: &Allocation) -> Vec<u8> {
    let mut bytes = vec![0; memory.bytes()];
    memory.read(0, &mut bytes);
    bytes
}

/// Runs a program on a new engine. Only steps without `blocks`.
fn trace(
    image: &Image,
    fpu: Fpu,
    blocks: Option<(SimdLevel, Option<Target>)>,
    memory: &Allocation,
) -> Trace {
    memory.write(0, &image.segments[0].bytes);
    let (simd, target) = blocks.unwrap_or((SimdLevel::Portable, None));
    run(
        &mut eager_engine(fpu, simd, target),
        fpu,
        blocks.is_some(),
        memory,
        &memory.smmu().view(),
    )
}

/// Runs the program in `memory`, skipping each instruction that faults.
fn run(
    engine: &mut Engine,
    fpu: Fpu,
    has_blocks: bool,
    memory: &Allocation,
    view: &MemoryView<'_>,
) -> Trace {
    let mut turn = Turn {
        thread: &mut Thread::new(0),
        core: &mut Core::new(fpu),
        view,
        reservations: &mut Reservations::default(),
        board: &mut TestBoard::default(),
        tally: &mut Tally::default(),
    };
    let mut faults = Vec::new();
    let mut stops = Vec::new();
    while !turn.board.is_off {
        engine.set_runs_alone(stops.len() % 2 == 0);
        let outcome = if has_blocks {
            engine.run(&mut turn, [1, 30, MAX_BUDGET][stops.len() % 3])
        } else {
            engine.step(&mut turn)
        };
        let thread = &mut *turn.thread;
        stops.push((thread.pc, turn.tally.clock()));
        if let Err(fault) = outcome {
            faults.push((thread.pc, thread.subcycle, fault, thread.registers.clone()));
            thread.pc += 4;
            thread.subcycle = 0;
        }
    }
    Trace {
        outcome: Outcome {
            registers: turn.thread.registers.clone(),
            memory: contents(memory),
            faults,
            statistics: turn.tally.statistics,
        },
        stops,
        compiled_instructions: engine.blocks.compiled_instructions,
    }
}

#[test]
fn blocks_and_compiled_code_agree_with_steps_on_random_programs() {
    let memory = Smmu::bare_metal(MEMORY_BYTES as usize).unwrap();
    let mut instructions = 0;
    let mut compiled = 0;
    for (seed, fpu) in seeds(300) {
        let image = random_program(seed, true);
        let expected = trace(&image, fpu, None, &memory).outcome;
        let mut stops = Vec::new();
        for (level, simd) in SimdLevel::available().enumerate() {
            let trace = trace(&image, fpu, Some((simd, None)), &memory);
            assert!(trace.outcome == expected, "seed {seed}, level {level}");
            stops = trace.stops;
        }
        for target in Target::available() {
            let blocks = (SimdLevel::best(), Some(target));
            let trace = trace(&image, fpu, Some(blocks), &memory);
            assert!(trace.outcome == expected, "seed {seed}, {target:?}");
            assert_eq!(trace.stops, stops, "seed {seed}, {target:?}");
            instructions += expected.statistics.instructions;
            compiled += trace.compiled_instructions;
        }
    }
    assert!(
        compiled >= instructions / 2,
        "only {compiled} of {instructions} were compiled"
    );
}

#[test]
fn jit_interpreter_and_timed_engine_agree_on_random_programs() {
    for (seed, fpu) in seeds(100) {
        let image = random_program(seed, false);
        let memory_after = |mut machine: Machine| {
            machine.load(&image).unwrap();
            assert!(machine.run(&mut Vec::new(), 1 << 20).unwrap().halted);
            machine.read_memory(0, MEMORY_BYTES).unwrap()
        };
        let config = |translation| Config {
            cores: 1,
            fpu,
            translation: Some(translation),
            ..Config::default()
        };
        let timed = Machine::timed(&config(Translation::Off), || {
            Box::<TestbenchMemory>::default()
        });
        let expected = memory_after(timed.unwrap());
        for translation in [Translation::Off, Translation::Eager] {
            let memory = memory_after(Machine::new(&config(translation)).unwrap());
            assert!(memory == expected, "seed {seed}, {translation:?}");
        }
    }
}
