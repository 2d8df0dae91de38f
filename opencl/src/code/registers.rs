//! Fits a body into HSAIL's registers by a linear scan, and prints it.
//!
//! The finalizer makes SSA values of the registers again, so their choice costs nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write;

use hsail::RegisterKind;

use super::{Instruction, Label, Operand, Register, Statement};

/// The most registers that an instruction names. So many of each kind are kept for spilled values.
const SCRATCH: u32 = 4;

/// How many registers of a kind are given out. With the scratch ones they fill HSAIL's limits.
fn limit(kind: RegisterKind) -> u32 {
    match kind {
        RegisterKind::C => 128 - SCRATCH,
        _ => 2048 / 3 - SCRATCH - 1,
    }
}

#[derive(Clone, Copy)]
enum Home {
    Register(u32),
    Spill(usize),
}

/// The statements from a register's first mention to its last.
#[derive(Clone, Copy)]
struct Life {
    register: Register,
    start: usize,
    end: usize,
    /// Whether it is set and read between the same two labels.
    is_local: bool,
}

impl Instruction {
    fn sources(&self) -> impl Iterator<Item = Register> {
        self.operands.iter().filter_map(|operand| match *operand {
            Operand::Register(register) => Some(register),
            Operand::Address(_, base, _) => base,
            _ => None,
        })
    }

    fn target(&self) -> Option<Label> {
        match self.operands.last() {
            Some(&Operand::Label(label)) => Some(label),
            _ => None,
        }
    }
}

fn instructions(statements: &[Statement]) -> impl Iterator<Item = (usize, &Instruction)> {
    statements
        .iter()
        .enumerate()
        .filter_map(|(at, statement)| match statement {
            Statement::Instruction(instruction) => Some((at, instruction)),
            _ => None,
        })
}

/// Leaves out unused values, jumps to the next statement, and `loc`s and labels that serve nothing.
fn prune(statements: Vec<Statement>, registers: usize, labels: usize) -> Vec<Statement> {
    let (mut reads, mut jumps) = (vec![0_usize; registers], vec![0_usize; labels]);
    for (_, instruction) in instructions(&statements) {
        instruction
            .sources()
            .for_each(|source| reads[source.index] += 1);
        instruction
            .target()
            .into_iter()
            .for_each(|label| jumps[label.0] += 1);
    }
    let mut kept = Vec::new();
    for statement in statements.into_iter().rev() {
        match (&statement, kept.last()) {
            (Statement::Instruction(it), _)
                if it.is_pure && it.result.is_some_and(|result| reads[result.index] == 0) =>
            {
                it.sources().for_each(|source| reads[source.index] -= 1);
            }
            (Statement::Instruction(it), Some(&Statement::Label(next)))
                if it.target() == Some(next) =>
            {
                jumps[next.0] -= 1;
            }
            (Statement::Loc(_), Some(Statement::Loc(_))) => {}
            _ => kept.push(statement),
        }
    }
    kept.retain(|statement| !matches!(statement, Statement::Label(label) if jumps[label.0] == 0));
    kept.reverse();
    kept
}

/// The spans of backward jumps, merged where they overlap, in order.
fn loops(statements: &[Statement], labels: usize) -> Vec<(usize, usize)> {
    let (mut places, mut spans) = (vec![None; labels], Vec::<(usize, usize)>::new());
    for (at, statement) in statements.iter().enumerate() {
        match statement {
            Statement::Label(label) => places[label.0] = Some(at),
            Statement::Instruction(instruction) => {
                if let Some(mut start) = instruction.target().and_then(|label| places[label.0]) {
                    while let Some((earlier, _)) = spans.pop_if(|&mut (_, end)| end >= start) {
                        start = start.min(earlier);
                    }
                    spans.push((start, at));
                }
            }
            _ => {}
        }
    }
    spans
}

/// A value that crosses a label is taken to live through all of any loop that it touches.
fn lives(statements: &[Statement], registers: usize, labels: usize) -> Vec<Life> {
    let (mut lives, mut last_label) = (vec![None::<Life>; registers], 0);
    for (at, statement) in statements.iter().enumerate() {
        match statement {
            Statement::Label(_) => last_label = at,
            Statement::Instruction(instruction) => {
                let reads = instruction.sources().map(|source| (source, false));
                for (register, is_set) in reads.chain(instruction.result.map(|it| (it, true))) {
                    let first = Life {
                        register,
                        start: at,
                        end: at,
                        is_local: is_set,
                    };
                    let life = lives[register.index].get_or_insert(first);
                    life.end = at;
                    life.is_local &= life.start >= last_label;
                }
            }
            _ => {}
        }
    }
    let loops = loops(statements, labels);
    let around = |at: usize| {
        let span = loops.get(loops.partition_point(|&(_, end)| end < at));
        span.copied()
            .filter(|&(start, _)| start <= at)
            .unwrap_or((at, at))
    };
    let mut lives: Vec<Life> = lives.into_iter().flatten().collect();
    for life in lives.iter_mut().filter(|life| !life.is_local) {
        (life.start, life.end) = (around(life.start).0, around(life.end).1);
    }
    lives.sort_by_key(|life| life.start);
    lives
}

/// Where each register lives, and how many are spilled.
fn allocate(lives: &[Life], registers: usize) -> (Vec<Home>, usize) {
    let (mut homes, mut spills) = (vec![Home::Register(0); registers], 0);
    for &kind in RegisterKind::ALL {
        let mut free: BinaryHeap<_> = (0..limit(kind)).map(Reverse).collect();
        let mut taken: BinaryHeap<Reverse<(usize, u32)>> = BinaryHeap::new();
        for life in lives.iter().filter(|life| life.register.kind == kind) {
            while let Some(&Reverse((end, number))) = taken.peek()
                && end < life.start
            {
                taken.pop();
                free.push(Reverse(number));
            }
            homes[life.register.index] = match free.pop() {
                Some(Reverse(number)) => {
                    taken.push(Reverse((life.end, number)));
                    Home::Register(number)
                }
                None => {
                    spills += 1;
                    Home::Spill(spills - 1)
                }
            };
        }
    }
    (homes, spills)
}

pub(super) fn print(statements: Vec<Statement>, registers: usize, labels: usize) -> String {
    let statements = prune(statements, registers, labels);
    let (homes, spills) = allocate(&lives(&statements, registers, labels), registers);
    let mut text = String::new();
    if spills > 0 {
        let _ = writeln!(text, "spill_u64 %spill.slots[{spills}];");
    }
    for statement in &statements {
        let _ = match statement {
            Statement::Instruction(instruction) => text.write_str(&spell(instruction, &homes)),
            Statement::Label(label) => writeln!(text, "{label}:"),
            Statement::Loc(line) | Statement::Text(line) => writeln!(text, "{line}"),
        };
    }
    text
}

/// An instruction, between the loads and the store of its spilled registers.
fn spell(instruction: &Instruction, homes: &[Home]) -> String {
    let (mut before, mut after, mut scratch) = (String::new(), String::new(), 0);
    let mut name = |register: Register, is_result: bool| {
        let kind = register.kind;
        let slot = match homes[register.index] {
            Home::Register(number) => return format!("${}{number}", kind.name()),
            Home::Spill(slot) => format!("[%spill.slots][{}]", 8 * slot),
        };
        let name = format!("${}{}", kind.name(), limit(kind) + scratch % SCRATCH);
        scratch += 1;
        let (bits, word) = (kind.bits(), limit(RegisterKind::S) + SCRATCH);
        let _ = match (kind, is_result) {
            (RegisterKind::C, true) => writeln!(
                after,
                "cvt_u32_b1 $s{word}, {name}; st_spill_u32 $s{word}, {slot};"
            ),
            (RegisterKind::C, false) => writeln!(
                before,
                "ld_spill_u32 $s{word}, {slot}; cvt_b1_u32 {name}, $s{word};"
            ),
            (_, true) => writeln!(after, "st_spill_u{bits} {name}, {slot};"),
            (_, false) => writeln!(before, "ld_spill_u{bits} {name}, {slot};"),
        };
        name
    };
    let mut operands = Vec::from_iter(instruction.result.map(|result| name(result, true)));
    operands.extend(instruction.operands.iter().map(|operand| match operand {
        Operand::Register(register) => name(*register, false),
        Operand::Address(variable, base, offset) => {
            let variable = variable
                .as_ref()
                .map(|name| format!("[{name}]"))
                .unwrap_or_default();
            match base {
                Some(base) => format!("{variable}[{} + {offset}]", name(*base, false)),
                None => format!("{variable}[{offset}]"),
            }
        }
        Operand::Label(label) => label.to_string(),
        Operand::Text(text) => text.clone(),
    }));
    format!(
        "{before}{} {};\n{after}",
        instruction.mnemonic,
        operands.join(", ")
    )
}
