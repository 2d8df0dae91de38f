//! The pass `schedule`: orders each block so that an instruction's sources have time to arrive.
//!
//! ```text
//! load a; add a1, a, 1            load a; load b
//! load b; add b1, b, 2       ►    add a1, a, 1; add b1, b, 2
//! ```
//!
//! Nyuzi forwards nothing, so a result can be used five to nine cycles after its instruction. Only a
//! few instructions ahead are looked at, which bounds both the time that this takes and the registers
//! that the new order needs. The core's other threads fill what gaps remain.

use std::collections::VecDeque;

use nyuzi_isa::{Access, CustomOpcode, Instruction, Pipe};
use regalloc2::{OperandKind, VReg};

use super::machine::{Form, Machine, MachineInst};
use crate::ir::{Effect, Heat};

const LOOKAHEAD: usize = 12;
/// What a rare block keeps in registers would push the values of hot ones out.
const RARE_LOOKAHEAD: usize = 5;
const NOT_ISSUED: u32 = u32::MAX;

pub(crate) fn schedule(machine: &mut Machine) {
    let mut ready_at = vec![0; machine.register_count];
    let mut is_param = vec![false; machine.register_count];
    for param in machine.blocks.iter().flat_map(|block| &block.params) {
        is_param[param.vreg()] = true;
    }
    let mut now = 0;
    for block in machine
        .blocks
        .iter_mut()
        .filter(|block| block.heat != Heat::Cold && block.insts.len() > 2)
    {
        for result in block
            .insts
            .iter()
            .flat_map(|inst| inst.registers(OperandKind::Def))
        {
            ready_at[result.vreg()] = NOT_ISSUED;
        }
        let lookahead = if block.is_rare {
            RARE_LOOKAHEAD
        } else {
            LOOKAHEAD
        };
        let mut waiting = VecDeque::from(std::mem::take(&mut block.insts));
        while let Some((start, index)) = earliest(&waiting, lookahead, &ready_at, &is_param, now) {
            let inst = waiting.remove(index).expect("it was found there");
            now = start + 1;
            for result in inst.registers(OperandKind::Def) {
                ready_at[result.vreg()] = start + latency(&inst);
            }
            block.insts.push(inst);
        }
    }
}

/// The cycle at which the next instruction can issue, and its index.
fn earliest(
    waiting: &VecDeque<MachineInst>,
    lookahead: usize,
    ready_at: &[u32],
    is_param: &[bool],
    now: u32,
) -> Option<(u32, usize)> {
    let mut best: Option<(u32, usize)> = None;
    let mut crosses_read = false;
    for (index, inst) in waiting.iter().take(lookahead).enumerate() {
        // A call stays in place. Values that it moved ahead of would have to survive it.
        if index > 0 && matches!(inst.form, Form::Call(_)) {
            break;
        }
        let sources = inst
            .registers(OperandKind::Use)
            .map(|source| ready_at[source.vreg()]);
        let start = sources.fold(now, u32::max);
        // A counter that advanced before its old value's last use would need a second register.
        let is_still_needed = |source: VReg| {
            let reads_it =
                |earlier: &MachineInst| earlier.registers(OperandKind::Use).any(|it| it == source);
            is_param[source.vreg()] && waiting.range(..index).any(reads_it)
        };
        let is_held = inst.registers(OperandKind::Use).any(is_still_needed);
        // Nothing moves ahead of an effect, and an effect moves ahead only of arithmetic. Even pure
        // reads of the controller must stay before the request for the next wavefront.
        let has_effect = inst.effect == Effect::Writes;
        if best.is_none_or(|(soonest, _)| start < soonest)
            && !is_held
            && !(has_effect && crosses_read)
        {
            best = Some((start, index));
        }
        if has_effect || best.is_some_and(|(soonest, _)| soonest == now) {
            break;
        }
        crosses_read |= matches!(inst.form, Form::Template(Instruction::Load { .. }));
    }
    best
}

/// Cycles until the result can be used.
fn latency(inst: &MachineInst) -> u32 {
    match inst.form {
        Form::Undefined | Form::Enter | Form::Call(_) => 0,
        Form::Template(Instruction::Load {
            access: Access::Gather,
            ..
        }) => 21,
        // So that the code does not depend on the platform, these are just what is usual.
        Form::Custom(CustomOpcode::DIV | CustomOpcode::SQRT, _) => 20,
        Form::Template(template) | Form::Custom(_, template) => template.pipe().latency(),
        _ => Pipe::Integer.latency(),
    }
}
