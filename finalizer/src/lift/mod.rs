//! Turns HSAIL into IR that describes one work-item, inlining calls as the
//! [call graph](crate::call_graph) decides.
//!
//! The result suits every version of a kernel: nothing here knows the floating-point unit, the
//! wavefront's shape or the target. Registers become SSA values, and so do private variables that are
//! only accessed at constant offsets.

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
mod images;
mod integer;
mod lanes;
mod memory;
mod packed;
mod probes;
mod registers;
mod routine;
mod signal;

use hsail::source_info::{self, AccessMarks, LocationTracker};
use hsail::{Annotation, Instruction, Module, Opcode, Statement};
use rustc_hash::FxHashMap;

use crate::call_graph::CallGraph;
use crate::ir::{Block, Builder, Function, Heat, Kind, Routine, Val};
use crate::locations::Locations;
use crate::program::{ExecutableRef, Program};
use crate::segments::Segments;
use crate::{Error, Options};
use call::{Family, SharedFunctions};
use exceptions::Policies;
use frame::{Frame, Offset};
use memory::PromotedWords;
pub(crate) use probes::Probes;
use probes::{BodyProbes, KernelProbes};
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
    pub(crate) locations: &'a Locations,
}

impl Source<'_> {
    pub(crate) fn refuse(self, reason: String) -> Error {
        let kernel = self.program.executable(self.kernel).name.clone();
        Error::Kernel { kernel, reason }
    }

    /// What a body says of itself comes before the option.
    fn relaxes_math(self, owner: ExecutableRef) -> bool {
        let stated = source_info::relaxes_math(self.program.executable(owner));
        stated.unwrap_or(self.options.relaxes_math)
    }

    fn kernel_has_locs(self) -> bool {
        let mut statements = self.program.executable(self.kernel).body.iter();
        statements.any(|it| matches!(it, Statement::Annotation(Annotation::Loc(_))))
    }
}

/// The functions that are really called.
pub(crate) type Callable = FxHashMap<ExecutableRef, Routine>;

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
    callable: &'b Callable,
    policies: Policies,
    shared: &'b SharedFunctions,
    promoted: &'b PromotedWords,
    kernel_probes: &'b KernelProbes,
    body_probes: BodyProbes,
    /// The executable whose body is being lifted.
    owner: ExecutableRef,
    relaxes_math: bool,
    family: Family,
    registers: Registers<'b>,
    labels: Vec<Block>,
    frame: Frame,
    /// Where a function goes to return, and a kernel that has probes.
    end: Option<Block>,
    kernel_has_locs: bool,
}

pub(crate) fn lift_kernel(source: Source<'_>, callable: &Callable) -> Result<Function, Error> {
    let kind = if source.options.vectorizes {
        Kind::Kernel
    } else {
        Kind::ScalarKernel
    };
    lift(source, callable, source.kernel, kind)
}

pub(crate) fn lift_routine(
    source: Source<'_>,
    callable: &Callable,
    function: ExecutableRef,
) -> Result<Function, Error> {
    lift(source, callable, function, Kind::Routine)
}

fn lift(
    source: Source<'_>,
    callable: &Callable,
    owner: ExecutableRef,
    kind: Kind,
) -> Result<Function, Error> {
    let builder = Builder::of_kind(kind);
    let b = &builder;
    let base = Offset::Constant(source.segments.frame_offset(owner));
    let has_epilogue = kind == Kind::Routine || source.probes.is_some();
    let lifter = Lifter {
        builder: b,
        source,
        callable,
        shared: &SharedFunctions::new(b),
        policies: Policies::of(source),
        promoted: &PromotedWords::default(),
        kernel_probes: &KernelProbes::new(b, source, kind),
        body_probes: BodyProbes::new(b, source, owner),
        owner,
        relaxes_math: source.relaxes_math(owner),
        family: Family::default(),
        registers: Registers::new(b),
        labels: declare_labels(b, source, owner),
        frame: Frame::new(b, source, owner, base, Vec::new()),
        end: has_epilogue.then(|| b.block(Heat::Hot)),
        kernel_has_locs: source.kernel_has_locs(),
    };
    if kind == Kind::Routine {
        lifter.lift_as_routine(owner)?;
    } else {
        lifter.lift_body()?;
        lifter.probe_end();
        lifter.lift_shared_functions()?;
    }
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

    /// Leaves the builder where a function has returned.
    fn lift_body(&self) -> Result<(), Error> {
        let b = self.builder;
        let locations = self.source.locations;
        let executable = self.source.program.executable(self.owner);
        let call = b.location();
        let mut tracker = LocationTracker::default();
        let mut last_loc = None;
        // To the user of a compiler, the lines of HSAIL that it has added mean nothing.
        let mut located = self.kernel_has_locs.then_some(call);
        self.enter_frame();
        self.probe_entry();
        for (index, statement) in executable.body.iter().enumerate() {
            match statement {
                Statement::Instruction(instruction) => {
                    b.set_location(located.unwrap_or_else(|| {
                        let name = &executable.name;
                        locations.of_hsail(self.owner.module, name, instruction.line, call)
                    }));
                    let marks = AccessMarks::of(&executable.body, index);
                    let lift = || self.lift_instruction(instruction, marks);
                    self.probe_instruction(index, instruction, marks, lift)
                        .map_err(|why| self.explain(why, instruction, last_loc.as_ref()))?;
                }
                Statement::Annotation(annotation) => {
                    let loc = tracker.advance(annotation);
                    self.probe_annotation(annotation, loc.as_ref());
                    if let Some(loc) = loc {
                        located = Some(locations.of_source(&loc, call));
                        last_loc = Some(loc);
                    }
                }
                Statement::Label(label) => {
                    b.jump(self.labels[label.index()]);
                    b.switch_to(self.labels[label.index()]);
                    self.probe_label(index);
                }
                &Statement::Variable(id) => self.probe_definition(id),
                _ => {}
            }
        }
        if let Some(end) = self.end {
            b.jump(end);
            b.switch_to(end);
        }
        Ok(())
    }

    fn explain(
        &self,
        refusal: Refusal,
        instruction: &Instruction,
        loc: Option<&source_info::Location>,
    ) -> Error {
        let mut reason = match refusal {
            Refusal::Unsupported => "is not supported".to_owned(),
            Refusal::Because(reason) => reason,
            Refusal::InCallee(error) => return error,
        };
        if let Some(loc) = loc {
            reason += &format!(" (at {}:{})", loc.frame.file, loc.frame.line);
        }
        Error::Instruction {
            module: self.module().name.clone(),
            executable: self.source.program.executable(self.owner).name.clone(),
            line: instruction.line,
            instruction: instruction.mnemonic().to_string(),
            reason,
        }
    }

    fn lift_instruction(&self, instruction: &Instruction, marks: AccessMarks) -> Lifted {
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
            Ld => match self.handle_in_variable(instruction) {
                Some(handle) => self.write_result(instruction, Ok(handle)),
                None => self.lift_load(instruction, marks),
            },
            RdImage | LdImage | StImage | ImageFence | QueryImage | QuerySampler => {
                self.lift_image(instruction)
            }
            St => self.lift_store(instruction, marks),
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
        let destination = &instruction.operands[0];
        let source = &instruction.operands[1];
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
