//! Labels and constants on top of iced's encoder.

use std::mem;

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

use crate::semantics::Lanes;

/// The address that the encoder is told the code has. Constants lie just below it.
const ORIGIN: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arg {
    Register(Register),
    Memory(MemoryOperand),
    Constant(i32),
}

impl Arg {
    pub(super) fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) => Some(register),
            _ => None,
        }
    }

    pub(super) fn is_indexed_by(self, register: Register) -> bool {
        matches!(self, Self::Memory(memory) if memory.index == register)
    }

    /// The memory `bytes` further on. Anything else stays as it is.
    pub(super) fn plus(mut self, bytes: usize) -> Self {
        if let Self::Memory(memory) = &mut self {
            memory.displacement += bytes as i64;
            memory.displ_size = 1;
        }
        self
    }

    /// A word of memory as all lanes of an AVX-512 instruction's last operand.
    pub(super) fn in_all_lanes(mut self) -> Self {
        if let Self::Memory(memory) = &mut self {
            memory.is_broadcast = true;
        }
        self
    }
}

impl From<Register> for Arg {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<i32> for Arg {
    fn from(constant: i32) -> Self {
        Self::Constant(constant)
    }
}

/// The 64-bit register that a 32-bit one is part of.
pub(super) fn wide(register: Register) -> Register {
    Register::RAX + (register as u32 - Register::EAX as u32)
}

/// The 128-bit register that a wider one begins with.
pub(super) fn low_lanes(register: Register) -> Register {
    let first = if register >= Register::ZMM0 {
        Register::ZMM0
    } else {
        Register::YMM0
    };
    Register::XMM0 + (register as u32 - first as u32)
}

/// The low byte or half of a 32-bit register or of memory.
pub(super) fn narrow(arg: Arg, bytes: u32) -> Arg {
    let Arg::Register(register) = arg else {
        return arg;
    };
    let number = register as u32 - Register::EAX as u32;
    Arg::Register(match bytes {
        // In the enumeration, `ah` to `bh` lie between the first four low bytes and the others.
        1 if number >= 4 => Register::SPL + (number - 4),
        1 => Register::AL + number,
        2 => Register::AX + number,
        _ => register,
    })
}

/// `[base + offset]`
pub(super) fn at(base: Register, offset: i32) -> Arg {
    indexed(base, Register::None, 1, offset)
}

/// `[base + index * scale + offset]`
pub(super) fn indexed(base: Register, index: Register, scale: u32, offset: i32) -> Arg {
    let size = u32::from(offset != 0);
    Arg::Memory(MemoryOperand::with_base_index_scale_displ_size(
        base,
        index,
        scale,
        offset.into(),
        size,
    ))
}

/// A tuple of an instruction's operands.
pub(super) trait Args {
    fn list(self) -> impl AsRef<[Arg]>;
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Into<Arg>),*> Args for ($($type,)*) {
            fn list(self) -> impl AsRef<[Arg]> {
                [$(self.$index.into()),*] as [Arg; _]
            }
        }
    )*};
}

tuples!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

pub(super) struct Assembler {
    encoder: Encoder,
    code: Vec<u8>,
    labels: Vec<Option<usize>>,
    /// Where each 32-bit distance ends, and where it leads.
    distances: Vec<(usize, Label)>,
    /// Each with its number, counted downwards from the code.
    constants: FxHashMap<Lanes, usize>,
    wide_constants: FxHashMap<u64, Label>,
    error: Option<IcedError>,
}

impl Assembler {
    pub(super) fn new() -> Self {
        Self {
            encoder: Encoder::new(64),
            code: Vec::new(),
            labels: Vec::new(),
            distances: Vec::new(),
            constants: FxHashMap::default(),
            wide_constants: FxHashMap::default(),
            error: None,
        }
    }

    pub(super) fn emit(&mut self, code: Code, args: impl Args) {
        self.emit_masked(code, Register::None, args);
    }

    /// An instruction under one of AVX-512's mask registers, or under none.
    pub(super) fn emit_masked(&mut self, code: Code, mask: Register, args: impl Args) {
        self.encode(build(code, mask, args.list().as_ref()));
    }

    /// As [`Self::emit_masked`], but it clears the disabled lanes.
    pub(super) fn emit_zeroing(&mut self, code: Code, mask: Register, args: impl Args) {
        let instruction = build(code, mask, args.list().as_ref());
        self.encode(instruction.map(|mut instruction| {
            instruction.set_zeroing_masking(true);
            instruction
        }));
    }

    /// An instruction that reads and writes memory atomically.
    pub(super) fn emit_locked(&mut self, code: Code, args: impl Args) {
        let instruction = build(code, Register::None, args.list().as_ref());
        self.encode(instruction.map(|mut instruction| {
            instruction.set_has_lock_prefix(true);
            instruction
        }));
    }

    /// `add register, constant` of 64 bits, which takes the constant from memory after the code.
    pub(super) fn add_wide(&mut self, register: Register, constant: u64) {
        let label = self.label();
        let label = *self.wide_constants.entry(constant).or_insert(label);
        self.emit_with_label(Code::Add_r64_rm64, register, label);
    }

    /// A jump or call with a 32-bit distance.
    pub(super) fn jump(&mut self, code: Code, label: Label) {
        self.encode(Instruction::with_branch(code, ORIGIN as u64));
        self.distances.push((self.code.len(), label));
    }

    /// An instruction whose last operand is the memory at a label.
    pub(super) fn emit_with_label(&mut self, code: Code, register: Register, label: Label) {
        self.emit(code, (register, at(Register::RIP, ORIGIN as i32)));
        self.distances.push((self.code.len(), label));
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>) {
        let address = (ORIGIN + self.code.len()) as u64;
        match instruction.and_then(|instruction| self.encoder.encode(&instruction, address)) {
            Ok(_) => {
                let mut bytes = self.encoder.take_buffer();
                self.code.append(&mut bytes);
                self.encoder.set_buffer(bytes);
            }
            Err(error) => self.error = Some(error),
        }
    }

    pub(super) fn data(&mut self, bytes: &[u8]) {
        self.code.extend(bytes);
    }

    /// Four bytes of data: the distance from their end to a label.
    pub(super) fn distance_to(&mut self, label: Label) {
        self.data(&[0; 4]);
        self.distances.push((self.code.len(), label));
    }

    /// Pads with bytes that must never run.
    pub(super) fn align(&mut self, bytes: usize) {
        self.code.resize(self.code.len().next_multiple_of(bytes), 0);
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub(super) fn bind(&mut self, label: Label) {
        self.labels[label.0] = Some(self.code.len());
    }

    pub(super) fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Where a bound label lies within the code.
    pub(super) fn offset(&self, label: Label) -> usize {
        self.labels[label.0].expect("every label in use is bound")
    }

    /// Aligned memory that holds `lanes`.
    pub(super) fn constant(&mut self, lanes: Lanes) -> Arg {
        let next = self.constants.len() + 1;
        let number = *self.constants.entry(lanes).or_insert(next);
        at(Register::RIP, (ORIGIN - number * size_of::<Lanes>()) as i32)
    }

    /// The constants followed by the code, and where the code begins.
    pub(super) fn finish(mut self) -> Result<(Vec<u8>, usize), IcedError> {
        if let Some(error) = self.error {
            return Err(error);
        }
        self.align(size_of::<u64>());
        for (constant, label) in mem::take(&mut self.wide_constants) {
            self.bind(label);
            self.data(&constant.to_le_bytes());
        }
        let mut code = mem::take(&mut self.code);
        for &(end, label) in &self.distances {
            let distance = self.offset(label) as i32 - end as i32;
            code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        let mut constants = vec![Lanes::default(); self.constants.len()];
        for (&lanes, number) in &self.constants {
            constants[self.constants.len() - number] = lanes;
        }
        let constants: &[u8] = bytemuck::cast_slice(&constants);
        Ok(([constants, &code].concat(), constants.len()))
    }
}

fn build(code: Code, mask: Register, args: &[Arg]) -> Result<Instruction, IcedError> {
    use Arg::{Constant as C, Memory as M, Register as R};
    let mut instruction = match *args {
        [] => Ok(Instruction::with(code)),
        [R(a)] => Instruction::with1(code, a),
        [M(a)] => Instruction::with1(code, a),
        [R(a), R(b)] => Instruction::with2(code, a, b),
        [R(a), M(b)] => Instruction::with2(code, a, b),
        [R(a), C(b)] => Instruction::with2(code, a, b),
        [M(a), R(b)] => Instruction::with2(code, a, b),
        [M(a), C(b)] => Instruction::with2(code, a, b),
        [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), C(c)] => Instruction::with3(code, a, b, c),
        [R(a), M(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), M(b), C(c)] => Instruction::with3(code, a, b, c),
        [M(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), R(c), C(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), C(d)] => Instruction::with4(code, a, b, c, d),
        _ => unreachable!("no instruction has such operands"),
    }?;
    instruction.set_op_mask(mask);
    Ok(instruction)
}
