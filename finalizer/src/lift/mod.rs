//! Turns HSAIL into SSA that describes one work-item.

mod address;
mod atomic;
mod call;
mod control;
mod convert;
mod exceptions;
mod fbarrier;
mod float;
mod frame;
mod ids;
mod integer;
mod lanes;
mod memory;
mod packed;
mod probes;
mod registers;
mod signal;

use hsail::source_info::AccessMarks;
use hsail::{Annotation, Instruction, Module, Opcode, Statement};
use nyuzi_isa::convention::Shape;

use crate::call_graph::CallGraph;
use crate::ir::{Block, Builder, Function, Heat, Op, Type, Val};
use crate::program::{ExecutableRef, Program};
use crate::segments::Segments;
use crate::{Error, Options};
use call::{Family, SharedFunctions};
use exceptions::Policies;
use frame::{Frame, Offset};
use memory::PromotedWords;
pub(crate) use probes::Probes;
use registers::Registers;

/// A kernel, and all that it is compiled against.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) kernel: ExecutableRef,
    pub(crate) calls: &'a CallGraph,
    pub(crate) segments: &'a Segments,
    pub(crate) options: &'a Options,
    pub(crate) probes: Option<&'a Probes>,
}

/// Why an instruction cannot be lifted.
enum Refusal {
    Unsupported,
    Because(String),
    InCallee(Error),
}

type Lifted<T = ()> = Result<T, Refusal>;

struct Lifter<'b> {
    builder: &'b Builder,
    source: Source<'b>,
    /// What may be assumed of the wavefront.
    shape: Shape,
    policies: Policies,
    shared: &'b SharedFunctions,
    promoted: &'b PromotedWords,
    /// The executable whose body is being lifted.
    owner: ExecutableRef,
    family: Family,
    registers: Registers<'b>,
    labels: Vec<Block>,
    frame: Frame,
    /// Where a function goes to return, and a kernel that has probes.
    end: Option<Block>,
    kernel_has_locs: bool,
}

pub(crate) fn lift(source: Source<'_>, shape: Shape) -> Result<Function, Error> {
    let builder = Builder::new();
    if !source.options.vectorizes {
        builder.use_one_lane();
    }
    let (b, kernel) = (&builder, source.kernel);
    let lifter = Lifter {
        builder: b,
        source,
        shape,
        shared: &SharedFunctions::new(b),
        policies: Policies::of(source),
        promoted: &PromotedWords::default(),
        owner: kernel,
        family: Family::default(),
        registers: Registers::new(b),
        labels: declare_labels(b, source, kernel),
        frame: Frame::new(
            b,
            source,
            kernel,
            Offset::Constant(source.segments.first_frame),
            Vec::new(),
        ),
        end: source.probes.map(|_| b.block(Heat::Hot)),
        kernel_has_locs: (source.program.executable(source.kernel).body.iter())
            .any(|it| matches!(it, Statement::Annotation(Annotation::Loc(_)))),
    };
    lifter.lift_body()?;
    lifter.probe_end();
    lifter.lift_shared_functions()?;
    drop(lifter);
    Ok(builder.finish())
}

fn declare_labels(b: &Builder, source: Source<'_>, owner: ExecutableRef) -> Vec<Block> {
    let labels = &source.program.executable(owner).labels;
    labels.iter().map(|_| b.block(Heat::Hot)).collect()
}

impl<'b> Lifter<'b> {
    fn module(&self) -> &'b Module {
        &self.source.program.modules[self.owner.module]
    }

    fn dispatch(&self, register: u32) -> Val<'b> {
        self.builder.op(Op::Dispatch(register), Type::Word, &[])
    }

    /// A controller register of 64 bits.
    fn wide_dispatch(&self, register: u32) -> Val<'b> {
        self.dispatch(register).pair(self.dispatch(register + 4))
    }

    fn wavefront(&self, register: u32) -> Val<'b> {
        self.builder.op(Op::Wavefront(register), Type::Word, &[])
    }

    fn active(&self) -> Val<'b> {
        self.builder.op(Op::Active, Type::Bool, &[])
    }

    /// Leaves the builder where a function has returned.
    fn lift_body(&self) -> Result<(), Error> {
        self.enter_frame();
        // To the user of a compiler, the lines of HSAIL that it has added mean nothing.
        let mut located = self.kernel_has_locs.then(|| self.builder.line());
        let body = &self.source.program.executable(self.owner).body;
        for (index, statement) in body.iter().enumerate() {
            match statement {
                Statement::Instruction(instruction) => {
                    self.builder.set_line(located.unwrap_or(instruction.line));
                    self.probe_before(instruction, AccessMarks::of(body, index));
                    self.lift_instruction(instruction)
                        .map_err(|why| self.explain(why, instruction))?;
                    self.probe_after(instruction);
                }
                Statement::Annotation(Annotation::Loc(loc)) => located = Some(loc.line),
                Statement::Label(label) => {
                    self.builder.jump(self.labels[label.index()]);
                    self.builder.switch_to(self.labels[label.index()]);
                }
                _ => {}
            }
        }
        if let Some(end) = self.end {
            self.builder.jump(end);
            self.builder.switch_to(end);
        }
        Ok(())
    }

    fn explain(&self, refusal: Refusal, instruction: &Instruction) -> Error {
        let reason = match refusal {
            Refusal::Unsupported => "is not supported".to_owned(),
            Refusal::Because(reason) => reason,
            Refusal::InCallee(error) => return error,
        };
        Error::Instruction {
            module: self.module().name.clone(),
            executable: self.source.program.executable(self.owner).name.clone(),
            line: instruction.line,
            instruction: instruction.mnemonic().to_string(),
            reason,
        }
    }

    fn lift_instruction(&self, instruction: &Instruction) -> Lifted {
        use Opcode::*;
        match instruction.opcode {
            Nop => Ok(()),
            Br | Cbr | Sbr | Ret | Barrier | WaveBarrier | DebugTrap => {
                self.lift_control(instruction)
            }
            Call | Scall | Icall => self.lift_call(instruction),
            Alloca => self.write_result(instruction, Ok(self.lift_alloca(instruction))),
            InitFbar | JoinFbar | WaitFbar | ArriveFbar | LeaveFbar | ReleaseFbar | Ldf => {
                self.lift_fbarrier(instruction)
            }
            Atomic | AtomicNoRet | AddQueueWriteIndex | CasQueueWriteIndex | LdQueueWriteIndex
            | StQueueWriteIndex | LdQueueReadIndex | StQueueReadIndex => {
                self.lift_atomic(instruction)
            }
            Signal | SignalNoRet => self.lift_signal(instruction),
            MemFence => self.lift_fence(instruction),
            Clock => self.write_result(instruction, Ok(self.clock())),
            Mov | Combine | Expand => self.lift_move(instruction),
            ActiveLaneCount | ActiveLaneId | ActiveLaneMask | ActiveLanePermute => {
                self.lift_cross_lane(instruction)
            }
            Ld => self.lift_load(instruction),
            St => self.lift_store(instruction),
            Lda | Stof | Ftos | SegmentP | NullPtr | GroupBasePtr | KernargBasePtr => {
                self.write_result(instruction, self.lift_address(instruction))
            }
            GetDetectExcept | SetDetectExcept | ClearDetectExcept => {
                self.lift_exception_flags(instruction)
            }
            Unpack | UnpackCvt | Sad => self.lift_packed(instruction),
            _ if instruction.ty.is_packed() => self.lift_packed(instruction),
            Class => self.write_result(instruction, Ok(self.lift_class(instruction))),
            Cmp => self.write_result(instruction, self.lift_comparison(instruction)),
            Cvt => self.write_result(instruction, self.lift_conversion(instruction)),
            _ if instruction.ty.is_float() => {
                self.write_result(instruction, self.lift_float(instruction))
            }
            _ => match self.lift_id(instruction) {
                Some(id) => self.write_result(instruction, Ok(id)),
                None => self.write_result(instruction, self.lift_integer(instruction)),
            },
        }
    }

    /// Writes the result of an instruction to its destination.
    fn write_result(&self, instruction: &Instruction, result: Lifted<Val<'b>>) -> Lifted {
        let result = result?;
        self.registers.write(&instruction.operands[0], result);
        Ok(())
    }

    /// Moves words between operands, whatever their sizes.
    fn lift_move(&self, instruction: &Instruction) -> Lifted {
        let (destination, source) = (&instruction.operands[0], &instruction.operands[1]);
        let source_type = if instruction.opcode == Opcode::Mov {
            instruction.ty
        } else {
            instruction.source_type
        };
        if instruction.opcode == Opcode::Mov && source_type.bits() <= 64 {
            return self.write_result(instruction, Ok(self.registers.read(source, source_type)));
        }
        self.registers
            .write_words(destination, &self.registers.read_words(source, source_type));
        Ok(())
    }
}
