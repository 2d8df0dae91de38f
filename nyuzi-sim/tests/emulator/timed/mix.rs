//! Random mixes of every kind of instruction, with traps, interrupts and the MMU.
//!
//! `s0` to `s15` and `v0` to `v7` hold data. The others have fixed jobs:
//!
//! | Register | Job | Register | Job |
//! |---|---|---|---|
//! | `s16`, `v16` | addresses | `s22` | lines that all threads write |
//! | `s17` | offset of a stream | `s23` | thread number |
//! | `s18` | size of the private area, less 1 | `s24`, `s25` | inner and outer loop |
//! | `s20` | private area | `s26` | I/O bus |
//! | `s21` | table of constants | `s27`, `gp` | trap handlers |

use std::fmt::Write;

use fastrand::Rng;
use nyuzi_isa::{Instruction, Kind, Opcode, Operand, Register, Scalar};

use super::program::{PROBES, Program, RESULTS, SHARED_BYTES};

/// What a thread has beside its private area: room for offsets, and its stack.
const MARGIN: u32 = 1024 + 64;
const TABLE_WORDS: u32 = 256;

/// Writes a statement, and gives the instructions that it is likely to run.
type Statement = fn(&mut Generator) -> u32;

/// Each with its greatest weight in a program's mix.
const STATEMENTS: [(Statement, u32); 14] = [
    (Generator::arithmetic, 60),
    (Generator::scalar_access, 24),
    (Generator::block_access, 10),
    (Generator::stream, 10),
    (Generator::gather, 2),
    (Generator::constant, 6),
    (Generator::spill, 8),
    (Generator::share, 3),
    (Generator::cache_operation, 2),
    (Generator::input_output, 2),
    (Generator::control, 2),
    (Generator::branch, 10),
    (Generator::repeat, 3),
    (Generator::call, 5),
];

struct Generator {
    random: Rng,
    text: String,
    weights: [u32; STATEMENTS.len()],
    threads: u32,
    /// How many data registers of each kind it uses. Fewer make more dependences.
    registers: u8,
    labels: u32,
    depth: u32,
    is_in_loop: bool,
    /// What each function written so far runs.
    functions: Vec<u32>,
}

macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let statements = format!($($format)*).replace(';', "\n");
        writeln!($generator.text, "{statements}").unwrap();
        statements.lines().count() as u32
    }};
}

/// Seeds take turns at 1, 2 and 4 cores. A fifth make short programs, and a fifth long code.
pub(crate) fn generate(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let cores = 1 << (seed % 3);
    let is_short = seed.is_multiple_of(5);
    let is_wide = seed % 5 == 1;
    let threads = match random.u32(..4) {
        0 => 1,
        1 => random.u32(2..=4 * cores),
        _ if is_short => random.u32(2..=4),
        _ => 4 * cores,
    };
    let span = 512 << random.u32(..=9 - threads.ilog2());
    let mut generator = Generator {
        weights: STATEMENTS.map(|(_, weight)| random.u32(..=weight) * random.u32(..3).min(1)),
        registers: random.u8(3..=16),
        random,
        text: String::new(),
        threads,
        labels: 0,
        depth: 0,
        is_in_loop: false,
        functions: Vec::new(),
    };
    generator.weights[0] += 4;
    let (statements, work) = match (is_short, is_wide) {
        (true, _) => (12, 60),
        (_, true) => (2500, 9000 / threads),
        _ => (generator.random.u32(10..200), 6000 / threads),
    };
    generator.prologue(span, is_short);
    generator.body(statements, work);
    generator.epilogue(is_short);
    Program::assemble(&generator.text, cores, threads, span + MARGIN)
}

impl Generator {
    fn prologue(&mut self, span: u32, is_short: bool) {
        let all = (1 << self.threads) - 1;
        let stride = span + MARGIN;
        let events = [self.random.u32(..14), self.random.u32(..14)];
        emit!(
            self,
            "getcr s23, 0; bnz s23, 1f; li s0, {all}; setcr s0, 21; 1:"
        );
        emit!(
            self,
            "lea s0, trap; setcr s0, 1; lea s21, table; li s22, {RESULTS}"
        );
        emit!(self, "move s0, {}; setcr s0, 22", events[0]);
        emit!(self, "move s0, {}; setcr s0, 23", events[1]);
        emit!(
            self,
            "li s18, {span} - 1; li sp, {stride}; mull_i s20, s23, sp; li s26, 0xffff0000"
        );
        emit!(
            self,
            "add_i s20, s20, s22; add_i s20, s20, {SHARED_BYTES}; add_i sp, sp, s20"
        );
        for register in 0..self.registers.min(if is_short { 2 } else { 16 }) {
            let word = 4 * self.random.u32(..TABLE_WORDS);
            let line = register % 8;
            emit!(
                self,
                "load_32 s{register}, {word}(s21); xor s{register}, s{register}, s23"
            );
            emit!(self, "load_v v{line}, {}(s21)", 64 * u32::from(line));
        }
        match self.random.u32(..10) {
            0 => emit!(
                self,
                "lea s16, refill; setcr s16, 7; move s16, 6; setcr s16, 4"
            ),
            1 => emit!(
                self,
                "move s16, 2; setcr s16, 14; move s16, 5; setcr s16, 4"
            ),
            _ => 0,
        };
    }

    fn body(&mut self, statements: u32, work: u32) {
        emit!(self, "b main");
        for function in 0..statements.min(60) / 10 {
            emit!(
                self,
                "f{function}: sub_i sp, sp, 64; store_32 ra, (sp); store_32 s24, 4(sp)"
            );
            let count = self.random.u32(1..8);
            let cost = self.statements(count);
            emit!(
                self,
                "load_32 s24, 4(sp); load_32 ra, (sp); add_i sp, sp, 64; ret"
            );
            self.functions.push(cost + 8);
        }
        emit!(self, "main: li s25, rounds; round:");
        let cost = self.statements(statements);
        emit!(self, "sub_i s25, s25, 1; bnz s25, round; b end");
        self.text
            .insert_str(0, &format!(".set rounds, {}\n", work.div_ceil(cost)));
    }

    /// Stores the registers. The thread that finishes last stops the machine.
    fn epilogue(&mut self, is_short: bool) {
        // A timer interrupt makes its handler start the timer again; any other trap is skipped.
        let period = self.random.u32(300..3000);
        emit!(self, "trap: getcr s27, 3; cmpeq_i s27, s27, 3; bnz s27, 1f");
        emit!(self, "getcr s27, 2; add_i s27, s27, 4; setcr s27, 2; eret");
        emit!(
            self,
            "1: move s27, {period}; store_32 s27, 0x240(s26); move s27, 2; setcr s27, 15; eret"
        );
        emit!(
            self,
            "refill: getcr s27, 5; shr s27, s27, 12; shl s27, s27, 12; or s27, s27, 7"
        );
        emit!(
            self,
            "getcr gp, 3; and gp, gp, 32; bz gp, 1f; dtlbinsert s27, s27; eret"
        );
        emit!(self, "1: itlbinsert s27, s27; eret");
        emit!(self, "end:");
        for register in 1..self.registers.min(if is_short { 4 } else { 16 }) {
            emit!(
                self,
                "xor s0, s0, s{register}; add_i v0, v0, v{}",
                register % 8
            );
        }
        emit!(
            self,
            "xor v0, v0, s0; store_v v0, -64(sp); li s0, {PROBES}; shl s1, s23, 4"
        );
        emit!(
            self,
            "add_i s0, s0, s1; getcr s1, 24; getcr s2, 26; store_32 s1, (s0); store_32 s2, 4(s0)"
        );
        emit!(
            self,
            "1: load_sync s0, (s22); add_i s0, s0, 1; move s1, s0; store_sync s1, (s22); bz s1, 1b"
        );
        emit!(
            self,
            "cmpeq_i s0, s0, {}; move s1, 1; shl s1, s1, s23",
            self.threads
        );
        emit!(
            self,
            "or s1, s1, s0; setcr s1, 20; 1: b 1b; .p2align 6; table:"
        );
        for _ in 0..TABLE_WORDS {
            let word = self.random.u32(..) >> (self.random.u32(..3) * 12);
            emit!(self, ".long {word}");
        }
    }

    fn statements(&mut self, count: u32) -> u32 {
        self.depth += 1;
        let cost = (0..count).map(|_| self.statement()).sum();
        self.depth -= 1;
        cost
    }

    fn statement(&mut self) -> u32 {
        let mut ticket = self.random.u32(..self.weights.iter().sum::<u32>());
        for (weight, (statement, _)) in self.weights.into_iter().zip(STATEMENTS) {
            match ticket.checked_sub(weight) {
                Some(rest) => ticket = rest,
                None => return statement(self),
            }
        }
        unreachable!("a ticket is less than the sum of the weights")
    }

    fn register(&mut self, is_vector: bool) -> Register {
        let count = self.registers.min(if is_vector { 8 } else { 16 });
        Register::new(is_vector, self.random.u8(..count))
    }

    fn scalar(&mut self) -> Register {
        self.register(false)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    /// A vector load or store up to its address, with or without a mask.
    fn vector_mnemonic(&mut self, mnemonics: [&str; 2]) -> String {
        let mnemonic = self.pick(&mnemonics);
        let data = self.register(true);
        let mask = self.scalar();
        if self.random.bool() {
            format!("{mnemonic}_mask {data}, {mask},")
        } else {
            format!("{mnemonic} {data},")
        }
    }

    fn arithmetic(&mut self) -> u32 {
        let opcode = self.pick(Opcode::ALL);
        let is_vector = self.random.bool() || matches!(opcode, Opcode::Shuffle | Opcode::GetLane);
        let dest = self.register(is_vector && !opcode.kind().writes_scalar());
        let b = match self.random.u32(..3) {
            0 if opcode.takes_immediate() => Operand::Immediate(self.random.i32(-200..200)),
            1 if opcode != Opcode::GetLane => self.register(is_vector).into(),
            _ => self.register(opcode == Opcode::Shuffle).into(),
        };
        let mask = Scalar(self.scalar().number());
        let instruction = match opcode.kind() {
            Kind::Unary => Instruction::unary(opcode, dest, b),
            _ => Instruction::binary(opcode, dest, self.register(is_vector), b),
        };
        let instruction =
            instruction.masked((dest.is_vector() && self.random.bool()).then_some(mask));
        emit!(
            self,
            ".long {} # {instruction}",
            instruction.encode().unwrap()
        )
    }

    /// Points `s16` to a line of the private area.
    fn address(&mut self) -> u32 {
        if self.random.u32(..3) == 0 {
            return emit!(self, "move s16, s20");
        }
        let source = self.scalar();
        let factor = 64 * self.random.u32(1..100);
        emit!(self, "add_i s16, {source}, s25; mull_i s16, s16, {factor}")
            + emit!(self, "and s16, s16, s18; add_i s16, s16, s20")
    }

    fn scalar_accesses(&mut self, base: &str, offsets: std::ops::Range<u32>) -> u32 {
        let count = self.random.u32(1..4);
        for _ in 0..count {
            let (mnemonic, bytes) = self.pick(&[
                ("load_u8", 1),
                ("load_s8", 1),
                ("load_u16", 2),
                ("load_s16", 2),
                ("load_32", 4),
                ("load_32", 4),
                ("store_8", 1),
                ("store_16", 2),
                ("store_32", 4),
            ]);
            let data = self.scalar();
            let offset = self.random.u32(offsets.clone());
            emit!(
                self,
                "{mnemonic} {data}, {}({base})",
                offset / bytes * bytes
            );
        }
        count
    }

    fn scalar_access(&mut self) -> u32 {
        self.address() + self.scalar_accesses("s16", 0..128)
    }

    fn spill(&mut self) -> u32 {
        emit!(self, "sub_i sp, sp, 64")
            + self.scalar_accesses("sp", 8..64)
            + emit!(self, "add_i sp, sp, 64")
    }

    fn block_access(&mut self) -> u32 {
        let access = self.vector_mnemonic(["load_v", "store_v"]);
        let offset = 64 * self.random.u32(..4);
        self.address() + emit!(self, "{access} {offset}(s16)")
    }

    fn stream(&mut self) -> u32 {
        let stride = self.pick(&[64, 64, 128, 1024, 4096]);
        emit!(
            self,
            "add_i s17, s17, {stride}; and s17, s17, s18; add_i s16, s17, s20"
        ) + if self.random.bool() {
            let access = self.vector_mnemonic(["load_v", "store_v"]);
            emit!(self, "{access} (s16)")
        } else {
            self.scalar_accesses("s16", 0..64)
        }
    }

    fn gather(&mut self) -> u32 {
        let access = self.vector_mnemonic(["load_gath", "store_scat"]);
        let source = self.register(true);
        let reach = self.pick(&[60, 252]);
        self.address()
            + emit!(
                self,
                "and v16, {source}, {reach}; add_i v16, v16, s16; {access} (v16)"
            )
            + 16
    }

    fn constant(&mut self) -> u32 {
        let dest = self.scalar();
        let word = self.random.u32(..);
        match self.random.u32(..3) {
            0 => emit!(self, "li {dest}, {word}"),
            1 => emit!(self, "load_32 {dest}, {}(s21)", word % TABLE_WORDS * 4),
            _ => emit!(self, "load_v v0, {}(s21)", word % (TABLE_WORDS / 16) * 64),
        }
    }

    /// Adds to a common sum, or uses the thread's own word in a line that all use.
    fn share(&mut self) -> u32 {
        let data = self.scalar();
        let line = 64 * self.random.u32(1..4);
        let own = "shl s16, s23, 2; add_i s16, s16, s22";
        match self.random.u32(..3) {
            0 => {
                emit!(
                    self,
                    "1: load_sync s16, {line}(s22); add_i s16, s16, {data}"
                ) + emit!(self, "store_sync s16, {line}(s22); bz s16, 1b")
            }
            1 => emit!(self, "{own}; store_32 {data}, 512 + {line}(s16)"),
            _ => emit!(self, "{own}; load_32 {data}, 512 + {line}(s16)"),
        }
    }

    fn cache_operation(&mut self) -> u32 {
        let operation = self.pick(&[
            "membar",
            "dflush s16",
            "dflush s16; membar",
            "dflush s16; dinvalidate s16; membar",
            "lea s16, 1f; iinvalidate s16; 1: nop",
        ]);
        self.address() + emit!(self, "{operation}")
    }

    /// Only a lone thread prints, since the order of several would depend on timing.
    fn input_output(&mut self) -> u32 {
        let data = self.scalar();
        let port = if self.threads == 1 { 0x48 } else { 0x300 };
        if self.random.bool() {
            emit!(self, "load_32 {data}, 0x40(s26)")
        } else {
            emit!(
                self,
                "and s16, {data}, 15; add_i s16, s16, 65; store_32 s16, {port}(s26)"
            )
        }
    }

    fn control(&mut self) -> u32 {
        let a = self.scalar();
        let b = self.scalar();
        match self.random.u32(..6) {
            0 => emit!(self, "syscall 1") + 7,
            1 => emit!(self, "load_32 {a}, 2(s20)") + 7,
            2 => emit!(self, "getcr {a}, 0"),
            3 => emit!(self, "nop"),
            _ => emit!(self, "setcr {a}, 11; getcr {b}, 11"),
        }
    }

    fn branch(&mut self) -> u32 {
        if self.depth > 2 {
            return self.arithmetic();
        }
        let label = self.label();
        let test = self.scalar();
        let count = self.random.u32(..4);
        let branch = self.pick(&["bz s16,", "bnz s16,", "bz s16,", "bnz s16,", "b"]);
        emit!(
            self,
            "add_i s16, {test}, s25; and s16, s16, 1; {branch} {label}"
        ) + self.statements(count) / 2
            + emit!(self, "{label}:")
    }

    fn repeat(&mut self) -> u32 {
        if self.is_in_loop {
            return self.arithmetic();
        }
        let label = self.label();
        let times = self.random.u32(2..7);
        let count = self.random.u32(1..5);
        emit!(self, "move s24, {times}; {label}:");
        self.is_in_loop = true;
        let cost = self.statements(count) + emit!(self, "sub_i s24, s24, 1; bnz s24, {label}");
        self.is_in_loop = false;
        times * cost
    }

    /// Calls an earlier function, so there is no recursion.
    fn call(&mut self) -> u32 {
        let function = self.random.usize(..=self.functions.len());
        match self.functions.get(function).filter(|&&cost| cost < 100) {
            Some(&cost) if self.random.bool() => cost + emit!(self, "call f{function}"),
            Some(&cost) => cost + emit!(self, "lea s16, f{function}; call s16"),
            None => self.arithmetic(),
        }
    }
}
