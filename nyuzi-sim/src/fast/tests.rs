//! Blocks must agree with steps, whichever vector instructions the host has.

use axi::Smmu;
use fastrand::Rng;
use nyuzi_isa::{Access, Instruction, Register, Scalar, Vector};

use super::*;
use crate::semantics::Registers;

const MEMORY_BYTES: usize = 0x8000;
const DATA: u32 = 0x4000;
const INSTRUCTIONS: u32 = 200;
/// These keep good addresses, so that most accesses work.
const BASES: (Scalar, Vector) = (Scalar(30), Vector(30));

struct NoDevices;

impl Board for NoDevices {
    fn read(&mut self, _: u32) -> Option<u32> {
        None
    }

    fn write(&mut self, _: u32, _: u32) -> Option<()> {
        None
    }
}

impl InlineIo for NoDevices {}

fn random_value(random: &mut Rng) -> u32 {
    match random.u8(..4) {
        0 => random.u32(..40),
        1 => [
            0,
            0x8000_0000,
            0x7f80_0000,
            0x7fc0_0000,
            0x4f00_0000,
            u32::MAX,
        ][random.usize(..6)],
        2 => ((random.f32() - 0.5) * 100.0).to_bits(),
        _ => random.u32(..),
    }
}

fn random_instruction(random: &mut Rng) -> Option<u32> {
    let word = random.u32(..);
    let mut instruction = Instruction::decode(word);
    match &mut instruction {
        Instruction::Arithmetic { dest, .. } => return (dest.number() != 30).then_some(word),
        Instruction::Load {
            access,
            data,
            base,
            offset,
            ..
        }
        | Instruction::Store {
            access,
            data,
            base,
            offset,
            ..
        } if data.number() != 30 => {
            if random.u8(..16) != 0 {
                *base = Register::new(*access == Access::Gather, BASES.0.0);
                *offset = random.i32(-4..4) * access.bytes() as i32;
            }
        }
        Instruction::BranchIfZero { offset, .. }
        | Instruction::BranchIfNotZero { offset, .. }
        | Instruction::Branch { offset }
        | Instruction::Call { offset } => *offset = random.i32(1..4) * 4,
        Instruction::MoveHigh { dest, .. } | Instruction::GetControl { dest, .. }
            if dest.0 != 30 => {}
        _ => return None,
    }
    instruction.encode().ok()
}

#[derive(Debug, PartialEq)]
struct Trace {
    registers: Registers,
    memory: Vec<u8>,
    faults: Vec<(u32, usize, Fault)>,
    statistics: axi::Statistics,
}

/// Runs a random program, skipping each instruction that faults. Only steps if `simd` is `None`.
fn trace(seed: u64, fpu: Fpu, simd: Option<SimdLevel>, memory: &axi::Allocation) -> Trace {
    let random = &mut Rng::with_seed(seed);
    let code = std::iter::repeat_with(|| random_instruction(random)).flatten();
    let mut words: Vec<u32> = code.take(INSTRUCTIONS as usize).collect();
    words.resize(DATA as usize / 8, Instruction::Break.encode().unwrap());
    words.resize_with(MEMORY_BYTES / 4, || random_value(random));
    memory.write(0, bytemuck::cast_slice(&words));

    let mut thread = Thread::new(0);
    let Registers {
        vectors, scalars, ..
    } = &mut thread.registers;
    scalars.fill_with(|| random_value(random));
    vectors
        .as_flattened_mut()
        .fill_with(|| random_value(random));
    scalars[usize::from(BASES.0.0)] = DATA;
    vectors[usize::from(BASES.1.0)].fill_with(|| DATA + random.u32(..32) * 4);

    let mut engine = Engine {
        blocks: BlockCache::new(fpu, simd.unwrap_or(SimdLevel::Portable)),
    };
    let mut turn = Turn {
        thread: &mut thread,
        core: &mut Core::new(fpu),
        view: &memory.smmu().view(),
        reservations: &mut Reservations::default(),
        board: &mut NoDevices,
        tally: &mut Tally::default(),
    };
    let mut faults = Vec::new();
    while turn.thread.pc < INSTRUCTIONS * 4 {
        let outcome = if simd.is_some() {
            engine.run(&mut turn, 100)
        } else {
            engine.step(&mut turn)
        };
        if let Err(fault) = outcome {
            faults.push((turn.thread.pc, turn.thread.subcycle, fault));
            (turn.thread.pc, turn.thread.subcycle) = (turn.thread.pc + 4, 0);
        }
    }
    faults.retain(|&(pc, ..)| pc < INSTRUCTIONS * 4);
    let statistics = turn.tally.statistics;
    let mut bytes = vec![0; MEMORY_BYTES];
    memory.read(0, &mut bytes);
    Trace {
        registers: thread.registers,
        memory: bytes,
        faults,
        statistics,
    }
}

#[test]
fn blocks_agree_with_steps_on_random_programs() {
    let memory = Smmu::bare_metal(MEMORY_BYTES).unwrap();
    for seed in 0..600 {
        let fpu = [Fpu::Ieee, Fpu::Ieee, Fpu::Rtl, Fpu::None][seed as usize % 4];
        let expected = trace(seed, fpu, None, &memory);
        for (index, simd) in SimdLevel::available().enumerate() {
            assert!(
                trace(seed, fpu, Some(simd), &memory) == expected,
                "seed {seed}, level {index}"
            );
        }
    }
}
