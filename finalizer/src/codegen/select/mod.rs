//! The pass `select`: chooses Nyuzi instructions, with virtual registers.
//!
//! ```text
//! y = add x, 7
//! z = select c, y, x         ►    add_i_mask %z, %c, %x, 7
//! ```
//!
//! Most operations are one instruction. What pays is to absorb others into it: a `select` into the
//! mask, a small constant into the immediate, a scalar into the second source, and an addend into
//! an access's offset.

mod calls;
mod memory;

use cranelift_entity::SecondaryMap;

use nyuzi_isa::convention::WAVEFRONT_REGISTER;
use nyuzi_isa::{Access, CustomOpcode, Instruction, Kind, Opcode};
use regalloc2::{Operand, VReg};
use rustc_hash::FxHashMap;

use super::calling::{self, Callees};
use super::machine::{Form, Machine, MachineBlock, MachineInst, SCALAR, VECTOR};
use super::operands::{Arithmetic, Registers, Source};
use crate::analysis::{Graph, Layout, Loops};
use crate::ir::{
    Block, Edge, Effect, Function, Heat, Kind as FunctionKind, Op, Order, Relation, Terminator,
    Value,
};
use crate::target::sequences::IMAGE_REGISTER;

/// `callees` must have every routine that the function calls.
pub(crate) fn select(function: &Function, callees: &Callees) -> Machine {
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    let layout = Layout::of(&graph, &loops);
    let mut selector = Selector {
        function,
        registers: Registers::new(function, &graph, &loops),
        uses: function.uses(graph.order()),
        callees,
        parameters: FxHashMap::default(),
        results: FxHashMap::default(),
        outputs: Vec::new(),
    };
    selector.enter();

    // Each branch is followed by a block for each of its edges, where moves can go.
    let mut numbers = SecondaryMap::new();
    let mut count = 0;
    for &block in layout.blocks() {
        numbers[block] = count;
        count += if function[block].terminator.condition().is_some() {
            3
        } else {
            1
        };
    }
    let mut blocks = Vec::with_capacity(count);
    for &block in layout.blocks() {
        selector.select_block(block, &numbers, &mut blocks);
    }
    for &block in layout.blocks() {
        let selected = &mut blocks[numbers[block]];
        let heat = function[block].heat;
        selected.insts = std::mem::take(&mut selector.registers.insts[block]);
        let header = loops.around(block).next().map(|it| loops[it].header);
        selected.is_rare = heat == Heat::Cold || header.is_some_and(|it| function[it].heat < heat);
    }
    let mut machine = Machine {
        is_routine: function.kind == FunctionKind::Routine,
        callees: callees.clone(),
        blocks,
        ..selector.registers.machine
    };
    machine.remove_dead_code();
    machine
}

fn opcode_of(op: Op) -> Option<Opcode> {
    use Opcode::*;
    let by_relation = |relation: Relation, opcodes: [Opcode; 6]| opcodes[relation as usize];
    Some(match op {
        Op::Add => AddI,
        Op::Sub => SubI,
        Op::Mul => MullI,
        Op::MulHighUnsigned => MulhU,
        Op::MulHighSigned => MulhI,
        Op::And => And,
        Op::Or => Or,
        Op::Xor => Xor,
        Op::Shl => Shl,
        Op::Shr => Shr,
        Op::Sar => Ashr,
        Op::LeadingZeros => Clz,
        Op::TrailingZeros => Ctz,
        Op::SignExtend(8) => Sext8,
        Op::SignExtend(16) => Sext16,
        Op::FloatAdd => AddF,
        Op::FloatSub => SubF,
        Op::FloatMul => MulF,
        Op::IntToFloat => Itof,
        Op::FloatToInt => Ftoi,
        Op::ReciprocalEstimate => Reciprocal,
        Op::Shuffle => Shuffle,
        Op::ReadLane => GetLane,
        Op::Compare(relation, Order::Signed) => {
            by_relation(relation, [CmpEqI, CmpNeI, CmpLtI, CmpLeI, CmpGtI, CmpGeI])
        }
        Op::Compare(relation, Order::Unsigned) => {
            by_relation(relation, [CmpEqI, CmpNeI, CmpLtU, CmpLeU, CmpGtU, CmpGeU])
        }
        Op::Compare(relation, Order::Float) => {
            by_relation(relation, [CmpEqF, CmpNeF, CmpLtF, CmpLeF, CmpGtF, CmpGeF])
        }
        _ => return None,
    })
}

struct Selector<'f> {
    function: &'f Function,
    registers: Registers<'f>,
    uses: SecondaryMap<Value, u32>,
    callees: &'f Callees,
    /// In a routine, the registers of its mask and its inputs.
    parameters: FxHashMap<Op, VReg>,
    /// The registers of each call's results.
    results: FxHashMap<Value, Vec<VReg>>,
    /// In a routine, what its return uses.
    outputs: Vec<Operand>,
}

impl Selector<'_> {
    fn select_block(
        &mut self,
        block: Block,
        numbers: &SecondaryMap<Block, usize>,
        blocks: &mut Vec<MachineBlock>,
    ) {
        let data = &self.function[block];
        self.registers.block = block;
        let params = data
            .params
            .iter()
            .map(|&param| self.registers.define(param))
            .collect();
        for &value in &data.insts {
            self.registers.location = self.function[value].location;
            self.select_inst(value);
        }
        let mut main = self.leave(Form::Return, data.heat);
        let mut edge_blocks = Vec::new();
        match &data.terminator {
            Terminator::Return => main.terminator.operands.extend(self.outputs.drain(..)),
            Terminator::Fallback => main.terminator.form = Form::Fallback,
            Terminator::Jump(edge) => {
                main = self.jump(edge, numbers, data.heat);
                self.registers.insts[block].append(&mut main.insts);
            }
            Terminator::Branch(condition, edges) => {
                let (tested, if_zero) = self.test(*condition);
                main.terminator.form = Form::Branch { if_zero };
                main.terminator.read(tested);
                main.successors
                    .extend([1, 2].map(|index| regalloc2::Block::new(numbers[block] + index)));
                let heat = |edge: &Edge| data.heat.max(self.function[edge.target].heat);
                let heats = edges.each_ref().map(heat);
                edge_blocks.extend(
                    edges
                        .iter()
                        .zip(heats)
                        .map(|(edge, heat)| self.jump(edge, numbers, heat)),
                );
            }
        }
        blocks.push(MachineBlock { params, ..main });
        blocks.append(&mut edge_blocks);
    }

    fn leave(&self, form: Form, heat: Heat) -> MachineBlock {
        MachineBlock {
            params: Vec::new(),
            insts: Vec::new(),
            terminator: self.inst(form, Effect::Writes),
            successors: Default::default(),
            args: Vec::new(),
            heat,
            is_rare: heat == Heat::Cold,
        }
    }

    fn jump(
        &mut self,
        edge: &Edge,
        numbers: &SecondaryMap<Block, usize>,
        heat: Heat,
    ) -> MachineBlock {
        let mut block = self.leave(Form::Jump, heat);
        block
            .successors
            .push(regalloc2::Block::new(numbers[edge.target]));
        for (&param, &arg) in self.function[edge.target].params.iter().zip(&edge.args) {
            let class = self.registers.class(param);
            let own = self.registers.own(arg, class);
            block
                .args
                .push(own.unwrap_or_else(|| self.registers.copy(arg, class, &mut block.insts)));
        }
        block
    }

    /// A register to branch on, and whether the condition holds when it is zero.
    fn test(&mut self, condition: Value) -> (VReg, bool) {
        let function = self.function;
        if let Some((inverse, _)) = function.with_constant(condition, Op::Xor) {
            let (tested, if_zero) = self.test(inverse);
            return (tested, !if_zero);
        }
        if let Op::Compare(
            relation @ (Relation::Eq | Relation::Ne),
            Order::Signed | Order::Unsigned,
        ) = function[condition].op
            && let Some((tested, 0)) = function.with_constant(condition, function[condition].op)
        {
            return (self.registers.scalar(tested), relation == Relation::Eq);
        }
        (self.registers.scalar(condition), false)
    }

    fn inst(&self, form: Form, effect: Effect) -> MachineInst {
        MachineInst::new(form, effect, self.registers.location)
    }

    fn select_inst(&mut self, value: Value) {
        let inst = &self.function[value];
        let args = inst.args.as_slice();
        match inst.op {
            Op::Ballot | Op::LaneMask | Op::MultipleOf(_) | Op::WavefrontMask => {
                self.alias(value, args[0])
            }
            Op::CallerMask | Op::Input(_) => self.registers.alias(value, self.parameters[&inst.op]),
            Op::Call(routine) => self.call(value, routine),
            Op::Result(index) => self.call_result(value, args[0], index.into()),
            Op::Output(index) => {
                let output = self.pass(args[0], calling::word(index.into()));
                self.outputs.push(output);
            }
            Op::ReadLane if self.registers.class(args[0]) == SCALAR => self.alias(value, args[0]),
            Op::Select if self.registers.class(value) == VECTOR => {
                self.merge(value, args[0], args[1], args[2])
            }
            Op::Select => self.choose_scalar(value, args[0], args[1], args[2]),
            Op::Custom(code) => self.custom(value, code),
            Op::LaneId => self.load_lane_ids(value),
            Op::Dispatch(offset) | Op::Wavefront(offset) | Op::IoRead(offset) => {
                let result = self.registers.define(value);
                let lanes = args.first().filter(|_| inst.op.effect() == Effect::Writes);
                let mut read = self.read_io(offset, result, inst.op.effect());
                read.fault = lanes.map(|&lanes| self.fault_operands(&mut read, lanes, None));
                self.registers.push(read);
            }
            Op::IoWrite(offset) => {
                let mut write = self.inst(Form::Undefined, Effect::Writes);
                let data = write.read(self.registers.scalar(args[0]));
                let base = write.read_io_base();
                write.form =
                    Form::Template(Instruction::store(Access::Word, data, base, offset as i32));
                self.registers.push(write);
            }
            Op::Park(offset) => self
                .registers
                .push(self.inst(Form::Park(offset), Effect::Writes)),
            Op::NoteWavefront => self.note_wavefront(args[0]),
            Op::Abort(why) => {
                let mut abort = self.inst(
                    Form::Template(Instruction::Syscall { number: why as i32 }),
                    Effect::Writes,
                );
                abort.fault = Some(self.fault_operands(&mut abort, args[0], None));
                self.registers.push(abort);
            }
            Op::MemoryBarrier => self
                .registers
                .push(self.inst(Form::Template(Instruction::MEMBAR), Effect::Writes)),
            op if opcode_of(op).is_some() => {
                let arithmetic = self.arithmetic(value, false);
                let result = self.registers.define(value);
                self.registers
                    .push(arithmetic.into_inst(result, None, inst.location));
            }
            _ => self.access_memory(value),
        }
    }

    fn alias(&mut self, value: Value, same: Value) {
        let register = self.registers.scalar(same);
        self.registers.alias(value, register);
    }

    /// The one instruction that computes `value`.
    fn arithmetic(&mut self, value: Value, is_masked: bool) -> Arithmetic {
        let inst = &self.function[value];
        let is_vector = |value: Value| self.registers.class(value) == VECTOR;
        let mut op = inst.op;
        let mut args = inst.args.clone();
        if args.len() == 2 && !is_vector(args[0]) && is_vector(args[1]) {
            if let Op::Compare(relation, order) = op {
                op = Op::Compare(relation.swapped(), order);
                args.swap(0, 1);
            } else if op.is_commutative() {
                args.swap(0, 1);
            }
        }
        let class = if is_vector(value) || args.iter().any(|&arg| is_vector(arg)) {
            VECTOR
        } else {
            SCALAR
        };
        let opcode = opcode_of(op).expect("the caller has found an opcode");
        match *args {
            [b] => Arithmetic::unary(opcode, Source::Register(self.registers.get(b, class))),
            _ => {
                let a = self.registers.get(args[0], class);
                Arithmetic::binary(opcode, a, self.registers.source(args[1], opcode, is_masked))
            }
        }
    }

    /// A masked instruction does the merging itself; failing that, a masked move.
    fn merge(&mut self, value: Value, mask: Value, chosen: Value, others: Value) {
        let writes_lanes = |opcode: Opcode| matches!(opcode.kind(), Kind::Unary | Kind::Binary);
        let is_absorbed = self.uses[chosen] == 1
            && self.registers.is_local(chosen)
            && self.registers.class(chosen) == VECTOR
            && opcode_of(self.function[chosen].op).is_some_and(writes_lanes);
        let arithmetic = if is_absorbed {
            self.arithmetic(chosen, true)
        } else {
            Arithmetic::unary(
                Opcode::Move,
                self.registers.source(chosen, Opcode::Move, true),
            )
        };
        let merge = (self.registers.scalar(mask), self.registers.vector(others));
        let result = self.registers.define(value);
        self.registers
            .push(arithmetic.into_inst(result, Some(merge), self.registers.location));
    }

    /// Nyuzi has no scalar conditional move, so this is `no ^ ((yes ^ no) & condition)`.
    fn choose_scalar(&mut self, value: Value, condition: Value, yes: Value, no: Value) {
        let r = &mut self.registers;
        let mut mask = r.scalar(condition);
        if (self.function[yes].known_zero & self.function[no].known_zero) >> 16 != u64::MAX >> 16 {
            mask = r.compute(Arithmetic::unary(Opcode::Sext16, Source::Register(mask)));
        }
        let result = if self.function.as_constant(no) == Some(0) {
            let yes = r.source(yes, Opcode::And, false);
            r.compute(Arithmetic::binary(Opcode::And, mask, yes))
        } else {
            let difference = match self.function.as_constant(yes) {
                Some(0) => r.scalar(no),
                _ => {
                    let no = r.scalar(no);
                    let yes = r.source(yes, Opcode::Xor, false);
                    r.compute(Arithmetic::binary(Opcode::Xor, no, yes))
                }
            };
            let no = r.source(no, Opcode::Xor, false);
            let change = r.compute(Arithmetic::binary(
                Opcode::And,
                difference,
                Source::Register(mask),
            ));
            r.compute(Arithmetic::binary(Opcode::Xor, change, no))
        };
        r.alias(value, result);
    }

    /// A third operand lies in the register that gets the result.
    fn custom(&mut self, value: Value, code: u8) {
        let class = self.registers.class(value);
        let mut args = self.function[value].args.clone();
        if code == CustomOpcode::FMA && self.registers.class(args[0]) == SCALAR {
            args.swap(0, 1);
        }
        let mut inst = self.inst(Form::Undefined, Effect::Pure);
        let r = &mut self.registers;
        let a = inst.read(r.get(args[0], class));
        let b = match args.get(1) {
            Some(&b) => inst.read(r.get(b, r.class(b))),
            None => inst.read_io_base(),
        };
        let third = args.get(2).map(|&third| r.get(third, class));
        let dest = inst.write(r.define(value), third);
        inst.form = Form::Custom(code, Instruction::binary(Opcode::SubF, dest, a, b));
        r.push(inst);
    }

    fn note_wavefront(&mut self, flat_id: Value) {
        let mut note = self.inst(Form::Undefined, Effect::Writes);
        let dest = note.reserved(WAVEFRONT_REGISTER);
        let source = match self.registers.source(flat_id, Opcode::Move, false) {
            Source::Register(register) => note.read(register).into(),
            Source::Immediate(value) => nyuzi_isa::Operand::from(value),
        };
        note.form = Form::Template(Instruction::unary(Opcode::Move, dest, source));
        self.registers.push(note);
        self.registers.machine.notes_wavefronts = true;
    }

    fn read_io(&self, offset: u32, result: VReg, effect: Effect) -> MachineInst {
        let mut read = self.inst(Form::Undefined, effect);
        let data = read.write(result, None);
        let base = read.read_io_base();
        read.form = Form::Template(Instruction::load(Access::Word, data, base, offset as i32));
        read
    }

    /// The lane numbers are the first line of every image.
    fn load_lane_ids(&mut self, value: Value) {
        let image = self.registers.machine.new_register(SCALAR);
        self.registers
            .push(self.read_io(IMAGE_REGISTER, image, Effect::Pure));
        let mut load = self.inst(Form::Undefined, Effect::Pure);
        let data = load.write(self.registers.define(value), None);
        let base = load.read(image);
        load.form = Form::Template(Instruction::load(Access::Block, data, base, 0));
        self.registers.push(load);
    }
}
