//! Random programs that end.
//!
//! Each goes through its random body several times, with other values in the registers each time,
//! which it then stores. A handler skips any instruction that traps.

use std::fmt::Write;

use fastrand::Rng;
use nyuzi_isa::{Access, Image, Instruction, Operand, Register, Scalar, Vector};

pub(super) const MEMORY_BYTES: u32 = 0x1_0000;
/// What the body loads and stores lies around here, on two pages.
const DATA: u32 = 0x4000;
/// The address of a device, which only programs that stray use.
pub(super) const DEVICE: u32 = 0xffff_e000;
/// The values of the registers, for each pass.
const VALUES: u32 = 0x8000;
const PASS_BYTES: u32 = 2304;
const PASSES: u32 = 5;
const BODY_ITEMS: usize = 150;
/// The body may write the registers below this.
const FREE_REGISTERS: u8 = 26;
/// These keep good addresses.
const BASE: u8 = 30;
/// These keep addresses around the end of memory.
const EDGE: u8 = 28;

fn random_value(random: &mut Rng) -> u32 {
    const CORNERS: [u32; 10] = [
        0,
        0xffff,
        0x00ff_ffff,
        0x4f00_0000,
        0x7f80_0000,
        0x7f80_0001,
        0x7fc0_0000,
        0x7fff_ffff,
        0x8000_0000,
        u32::MAX,
    ];
    match random.u8(..5) {
        0 => random.u32(..40),
        1 => CORNERS[random.usize(..CORNERS.len())],
        2 => ((random.f32() - 0.5) * 100.0).to_bits(),
        3 => random.u32(..) >> random.u32(..32),
        _ => random.u32(..),
    }
}

struct Generator {
    random: Rng,
    /// Few registers make operands coincide; many do not fit in the host's.
    registers: u8,
    /// About one item in this many leaves the quick ways.
    rarity: u32,
    strays: bool,
}

impl Generator {
    fn is_rare(&mut self) -> bool {
        self.random.u32(..self.rarity) == 0
    }

    fn scalar(&mut self) -> Scalar {
        Scalar(self.random.u8(..self.registers))
    }

    fn renumber(&mut self, register: &mut Register) {
        *register = Register::new(register.is_vector(), self.scalar().0);
    }

    /// Arithmetic, a load or a store.
    fn plain(&mut self) -> Option<u32> {
        let mut instruction = Instruction::decode(self.random.u32(..));
        match &mut instruction {
            Instruction::Arithmetic {
                dest, a, b, mask, ..
            } => {
                self.renumber(dest);
                self.renumber(a);
                *mask = mask.map(|_| self.scalar());
                *b = match *b {
                    Operand::Scalar(_) => self.scalar().into(),
                    Operand::Vector(_) => Vector(self.scalar().0).into(),
                    // Random words have constants far more often than programs do.
                    Operand::Immediate(_) if self.random.u8(..3) != 0 => return None,
                    constant => constant,
                };
            }
            Instruction::Load {
                access,
                data,
                base,
                offset,
                mask,
            }
            | Instruction::Store {
                access,
                data,
                base,
                offset,
                mask,
            } if self.random.u8(..4) == 0 && (*access != Access::Sync || self.is_rare()) => {
                self.renumber(data);
                *mask = mask.map(|_| self.scalar());
                *base = Register::new(base.is_vector(), BASE);
                *offset = self.random.i32(-4..4) * access.bytes() as i32;
                *offset += i32::from(self.is_rare());
                if self.strays && self.is_rare() {
                    *base = Register::new(base.is_vector(), EDGE);
                }
            }
            Instruction::MoveHigh { dest, .. } => *dest = self.scalar(),
            _ => return None,
        }
        instruction.encode().ok()
    }

    fn item(&mut self, index: usize) -> String {
        let ahead = (index + self.random.usize(1..5)).min(BODY_ITEMS);
        let behind = index.saturating_sub(self.random.usize(..30));
        let register = self.scalar();
        match self.random.u8(..100) {
            0..3 => format!("bz {register}, item{ahead}"),
            3..6 => format!("and s27, {register}, 1\n bnz s27, item{ahead}"),
            6 => format!("b item{ahead}"),
            7 => format!("sub_i s29, s29, 1\n cmpgt_i s27, s29, 0\n bnz s27, item{behind}"),
            8 => "call function".into(),
            9 => "lea ra, function\n call ra".into(),
            10 => format!("lea s27, item{ahead}\n b s27"),
            11 => ["membar", "nop", "dflush s30"][self.random.usize(..3)].into(),
            12 => {
                let offset = self.random.i32(-4..4) * 4;
                let between = self.word();
                format!(
                    "load_sync {register}, {offset}(s30)\n {between}\n store_sync {}, {offset}(s30)",
                    self.scalar()
                )
            }
            13..17 => self.masked_by_comparisons(),
            17..21 => self.float_chain(),
            21..23 => self.accesses_with_one_base(),
            24..27 => self.neighbouring_gathers(&format!("item{ahead}")),
            23 if self.strays => self.device_accesses(),
            _ if self.is_rare() => {
                [format!("getcr {register}, 0"), "break".into()][self.random.usize(..2)].clone()
            }
            _ => self.word(),
        }
    }

    fn vector(&mut self) -> Vector {
        Vector(self.scalar().0)
    }

    fn one_of(&mut self, words: &[&'static str]) -> &'static str {
        words[self.random.usize(..words.len())]
    }

    /// Comparisons, logic on their results, and uses of those as masks.
    fn masked_by_comparisons(&mut self) -> String {
        let mut masks = vec![self.scalar()];
        let mut text = String::new();
        for _ in 0..self.random.usize(3..12) {
            let [a, b] = [(); _].map(|()| masks[self.random.usize(..masks.len())]);
            let [x, y] = [(); _].map(|()| self.vector());
            let dest = self.scalar();
            let logic = self.one_of(&["and", "or", "xor"]);
            match self.random.u8(..3) {
                0 => writeln!(text, "cmplt_u {dest}, {x}, {y}"),
                1 => writeln!(text, "{logic} {dest}, {a}, {b}"),
                _ => writeln!(text, "add_i_mask {x}, {a}, {y}, {b}"),
            }
            .unwrap();
            masks.push(dest);
        }
        text
    }

    /// Float arithmetic whose results only float arithmetic may come to read.
    fn float_chain(&mut self) -> String {
        let mut last = self.vector();
        let mut step = |_| {
            let opcode = self.one_of(&["add_f", "sub_f", "mul_f"]);
            let source = std::mem::replace(&mut last, self.vector());
            format!("{opcode} {last}, {source}, {}\n", self.vector())
        };
        (0..3).map(&mut step).collect()
    }

    /// They lie around the boundary of two pages, or around the end of memory.
    fn accesses_with_one_base(&mut self) -> String {
        let base = if self.strays && self.is_rare() {
            EDGE
        } else {
            BASE
        };
        let offset = self.random.i32(-2..2) * 64 + i32::from(self.is_rare()) * 4;
        let mut text = format!("add_i s27, s{base}, {offset}\n");
        for _ in 0..self.random.usize(2..6) {
            let verb = self.one_of(&["load", "store"]);
            let index = self.random.i32(-2..2);
            match self.random.bool() {
                true => writeln!(text, "{verb}_32 {}, {}(s27)", self.scalar(), index * 4),
                false => writeln!(text, "{verb}_v {}, {}(s27)", self.vector(), index * 64),
            }
            .unwrap();
        }
        text
    }

    /// Now and then something comes between them, such as a store to what they read.
    fn neighbouring_gathers(&mut self, end: &str) -> String {
        let base = if self.strays && self.is_rare() {
            EDGE
        } else {
            BASE
        };
        let (suffix, mask) = match self.random.bool() {
            true => ("_mask", format!("{},", self.scalar())),
            false => ("", String::new()),
        };
        let mut text = String::new();
        for _ in 0..self.random.usize(2..7) {
            let offset = self.random.i32(-2..3) * 4;
            let data = self.vector();
            writeln!(text, "load_gath{suffix} {data}, {mask} {offset}(v{base})").unwrap();
            match self.random.u8(..8) {
                0 => writeln!(text, "store_v {}, (s{BASE})", self.vector()).unwrap(),
                1 => writeln!(text, "{}", self.word()).unwrap(),
                2 => writeln!(text, "and s27, {}, 1\n bz s27, {end}", self.scalar()).unwrap(),
                _ => {}
            }
        }
        text
    }

    fn device_accesses(&mut self) -> String {
        let mut text = format!("move s27, {}\n", DEVICE as i32);
        for _ in 0..self.random.usize(1..5) {
            let [a, b] = [(); _].map(|()| self.scalar());
            match self.random.u8(..4) {
                0 => writeln!(text, "load_32 {a}, (s27)"),
                1 => writeln!(text, "store_32 {a}, (s27)"),
                2 => writeln!(text, "membar"),
                _ => writeln!(text, "add_i {a}, {a}, {b}"),
            }
            .unwrap();
        }
        text
    }

    fn word(&mut self) -> String {
        let word = std::iter::repeat_with(|| self.plain()).flatten().next();
        format!(".long {}", word.unwrap())
    }
}

/// Loads or stores the registers that the body may write.
fn transfer_registers(verb: &str) -> String {
    (0..u32::from(FREE_REGISTERS)).fold(String::new(), |mut text, number| {
        let vector = number * 64;
        let scalar = 2048 + number * 4;
        writeln!(text, "{verb}_v v{number}, {vector}(s26)").unwrap();
        writeln!(text, "{verb}_32 s{number}, {scalar}(s26)").unwrap();
        text
    })
}

/// An image of all [`MEMORY_BYTES`]. If it `strays`, some of its accesses go outside those.
pub(super) fn random_program(seed: u64, strays: bool) -> Image {
    let mut random = Rng::with_seed(seed);
    let mut generator = Generator {
        registers: [2, 5, 12, FREE_REGISTERS][random.usize(..4)],
        rarity: [20, 1000][random.usize(..2)],
        random: random.fork(),
        strays,
    };
    let body: String = (0..BODY_ITEMS)
        .map(|index| format!("item{index}: {}\n", generator.item(index)))
        .collect();
    let load = transfer_registers("load");
    let store = transfer_registers("store");
    let function = generator.word();
    let end = VALUES + PASSES * PASS_BYTES;
    let source = format!(
        "   lea s27, skip\n setcr s27, 1
            li s26, {VALUES}\n li s30, {DATA}\n load_v v30, -64(s26)
            li s28, {MEMORY_BYTES}\n sub_i v28, v30, s30\n add_i v28, v28, s28\n sub_i v28, v28, 56
        pass:
            {load} move s29, 6\n getcr s27, 0
            {body}
        item{BODY_ITEMS}:
            getcr s27, 0
            {store} add_i s26, s26, {PASS_BYTES}
            li s27, {end}\n cmplt_u s27, s26, s27\n bnz s27, pass
            membar\n move s27, -1\n setcr s27, 20
        halt: b halt
        function: {function}\n ret
        skip: getcr s28, 2\n add_i s28, s28, 4\n setcr s28, 2\n move s28, 0\n setcr s28, 13\n eret"
    );
    let mut image = nyuzi_isa::assemble("random.s", source.as_bytes()).unwrap();
    let bytes = &mut image.segments[0].bytes;
    bytes.resize(DATA as usize - 0x400, 0);
    let spread = [16, 32, 1000][random.usize(..3)];
    while bytes.len() < MEMORY_BYTES as usize {
        let value = match bytes.len() as u32 {
            address if (VALUES - 64..VALUES).contains(&address) => DATA + random.u32(..spread) * 4,
            _ => random_value(&mut random),
        };
        bytes.extend(value.to_le_bytes());
    }
    image
}
