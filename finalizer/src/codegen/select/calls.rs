//! Calls, and a routine's entry: operands in the registers that [`calling`] fixes.

use nyuzi_isa::Opcode;
use regalloc2::{Operand, PReg, VReg};

use super::Selector;
use crate::codegen::calling;
use crate::codegen::machine::{Form, VECTOR};
use crate::codegen::operands::{Arithmetic, Source};
use crate::ir::{Effect, Op, Routine, Value};

impl Selector<'_> {
    pub(super) fn enter(&mut self) {
        let mut enter = self.inst(Form::Enter, Effect::Writes);
        for inst in self.function.reachable_insts() {
            let fixed = match inst.op {
                Op::CallerMask => calling::MASK,
                Op::Input(index) => calling::word(index.into()),
                _ => continue,
            };
            self.parameters.entry(inst.op).or_insert_with(|| {
                let register = self.registers.machine.new_register(fixed.class());
                enter.push(Operand::reg_fixed_def(register, fixed));
                register
            });
        }
        self.registers.push(enter);
    }

    pub(super) fn call(&mut self, value: Value, routine: Routine) {
        let args = &self.function[value].args;
        let mut call = self.inst(Form::Call(routine), Effect::Writes);
        let convention = self.callees[&routine];
        if convention.takes_mask {
            call.push(self.pass(args[0], calling::MASK));
        }
        for (index, &arg) in args[1..].iter().enumerate() {
            let fixed = calling::word(index);
            let operand = self.pass(arg, fixed);
            call.push(Operand::reg_fixed_use(
                self.isolate(operand.vreg(), routine),
                fixed,
            ));
        }
        let mut results = Vec::new();
        for index in 0..convention.result_count {
            let register = self.registers.machine.new_register(VECTOR);
            call.push(Operand::reg_fixed_def(register, calling::word(index)));
            results.push(register);
        }
        self.registers.push(call);
        let results = results
            .into_iter()
            .map(|result| self.isolate(result, routine))
            .collect();
        self.results.insert(value, results);
    }

    pub(super) fn call_result(&mut self, value: Value, call: Value, index: usize) {
        if let Some(&register) = self.results[&call].get(index) {
            return self.registers.alias(value, register);
        }
        // A routine that never returns has no results, and this code is never reached.
        let result = self.registers.define(value);
        let zero = Arithmetic::unary(Opcode::Move, Source::Immediate(0));
        self.registers
            .push(zero.into_inst(result, None, self.registers.location));
    }

    /// Around a rare call a copy takes the fixed register, or the allocator would split the value's
    /// whole life for that register's sake.
    fn isolate(&mut self, register: VReg, routine: Routine) -> VReg {
        if !matches!(routine, Routine::RareMath(_)) {
            return register;
        }
        let copy = self.registers.machine.new_register(VECTOR);
        let moving = Arithmetic::unary(Opcode::Move, Source::Register(register));
        self.registers
            .push(moving.into_inst(copy, None, self.registers.location));
        copy
    }

    /// A constant or a scalar is put straight into its fixed register, rather than kept in another.
    pub(super) fn pass(&mut self, value: Value, fixed: PReg) -> Operand {
        let register = self.registers.own(value, fixed.class()).unwrap_or_else(|| {
            let mut insts = Vec::new();
            let register = self.registers.copy(value, fixed.class(), &mut insts);
            insts.into_iter().for_each(|inst| self.registers.push(inst));
            register
        });
        Operand::reg_fixed_use(register, fixed)
    }
}
