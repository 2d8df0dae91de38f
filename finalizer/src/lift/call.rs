//! Calls, in each of the three ways that the [call graph](crate::call_graph) chooses among.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hsail::{Instruction, Opcode, Operand, Segment, VariableId};
use rustc_hash::FxHashMap;

use super::frame::{Frame, Offset};
use super::probes::BodyProbes;
use super::registers::Registers;
use super::{Lifted, Lifter, Refusal};
use crate::call_graph::{CallKind, targets, without_repeats};
use crate::ir::{Abort, Access, Block, Builder, Heat, Location, Type, Val, Var};

use crate::program::ExecutableRef;

/// The most HSAIL instructions in all shared bodies of a kernel. More would not fit its code.
const MAX_SHARED_INSTRUCTIONS: usize = 1 << 19;

/// A set of shared bodies that call only one another, and has each function at most once.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Family(u32);

struct SharedFunction {
    function: ExecutableRef,
    family: Family,
    entry: Block,
    /// The offset of its frame, and then those of its result and arguments.
    offsets: Vec<Var>,
    /// Which of `return_blocks` it goes back to.
    caller: Var,
    return_blocks: RefCell<Vec<Block>>,
}

pub(super) struct SharedFunctions {
    bodies: RefCell<FxHashMap<(Family, ExecutableRef), Rc<SharedFunction>>>,
    /// Those that are called, but not yet lifted.
    pending: RefCell<Vec<Rc<SharedFunction>>>,
    last_family: Cell<Family>,
    /// The frame of the shared function that has just returned. Its caller's state lies before it.
    returned_frame: Var,
}

impl SharedFunctions {
    pub(super) fn new(b: &Builder) -> Self {
        Self {
            bodies: RefCell::default(),
            pending: RefCell::default(),
            last_family: Cell::default(),
            returned_frame: b.var(Type::Word),
        }
    }

    fn new_family(&self) -> Family {
        self.last_family.update(|Family(last)| Family(last + 1));
        self.last_family.get()
    }

    fn next_to_lift(&self) -> Option<Rc<SharedFunction>> {
        self.pending.borrow_mut().pop()
    }
}

impl<'b> Lifter<'b> {
    fn shared_body(&self, family: Family, function: ExecutableRef) -> Rc<SharedFunction> {
        let b = self.builder;
        let definition = self.source.program.executable(function);
        let declare = || {
            let offsets = 0..=definition.outputs.len() + definition.inputs.len();
            let body = Rc::new(SharedFunction {
                function,
                family,
                entry: b.block(Heat::Hot),
                offsets: offsets.map(|_| b.var(Type::Word)).collect(),
                caller: b.var(Type::Word),
                return_blocks: RefCell::default(),
            });
            self.shared.pending.borrow_mut().push(Rc::clone(&body));
            body
        };
        let mut bodies = self.shared.bodies.borrow_mut();
        Rc::clone(bodies.entry((family, function)).or_insert_with(declare))
    }

    /// A lifter for the body of `function`.
    fn callee(&self, function: ExecutableRef, base: Offset, arguments: Vec<Offset>) -> Self {
        let b = self.builder;
        Self {
            owner: function,
            relaxes_math: self.source.relaxes_math(function),
            registers: Registers::new(b),
            labels: super::declare_labels(b, self.source, function),
            frame: Frame::new(b, self.source, function, base, arguments),
            end: Some(b.block(Heat::Hot)),
            body_probes: BodyProbes::new(b, self.source, function),
            ..*self
        }
    }

    pub(super) fn lift_shared_functions(&self) -> Result<(), crate::Error> {
        let b = self.builder;
        let mut ends = Vec::new();
        let mut size = 0;
        while let Some(shared) = self.shared.next_to_lift() {
            let function = shared.function;
            size += self.source.calls.size(function);
            if size > MAX_SHARED_INSTRUCTIONS {
                let reason = format!(
                    "its functions, with their copies, have over {MAX_SHARED_INSTRUCTIONS} instructions"
                );
                return Err(self.source.refuse(reason));
            }
            let mut offsets = shared.offsets.iter().copied().map(Offset::Variable);
            let base = offsets.next().expect("the frame's offset comes first");
            let lifter = Self {
                family: shared.family,
                ..self.callee(function, base, offsets.collect())
            };
            b.switch_to(shared.entry);
            b.set_location(Location::default());
            lifter
                .registers
                .declare_all(self.source.program.instructions(function));
            lifter
                .registers
                .vars()
                .into_iter()
                .for_each(|var| b.forget(var));
            lifter.lift_body()?;
            b.set(self.shared.returned_frame, base.get(b));
            ends.push((b.current_block(), shared));
        }
        for (end, shared) in ends {
            b.switch_to(end);
            self.switch(b.get(shared.caller), 0, &shared.return_blocks.borrow());
        }
        Ok(())
    }

    pub(super) fn lift_call(&self, instruction: &Instruction) -> Lifted {
        let b = self.builder;
        let operands = &instruction.operands;
        let (Operand::Variables(outputs), Operand::Variables(inputs)) =
            (&operands[0], &operands[2])
        else {
            return Err(Refusal::Unsupported);
        };
        let mut functions = targets(self.source.program, self.owner.module, instruction);
        let index = match instruction.opcode {
            Opcode::Call => b.word(0),
            Opcode::Scall => self.registers.read(&operands[1], instruction.ty),
            _ => {
                let index = self.registers.read(&operands[1], instruction.ty) - 1;
                let count = functions.len() as u32;
                functions.push(None);
                index.unless(index.gt(count), count)
            }
        };
        let distinct = without_repeats(functions.iter().copied());
        let blocks: FxHashMap<_, _> = distinct
            .iter()
            .map(|&it| (it, b.block(Heat::Hot)))
            .collect();
        let arms: Vec<Block> = functions.iter().map(|it| blocks[it]).collect();
        let join = b.block(Heat::Hot);
        let location = b.location();
        self.switch(index.resize(Type::Word, false), 0, &arms);
        for function in distinct {
            b.switch_to(blocks[&function]);
            b.set_location(location);
            match function {
                Some(function) => {
                    let call = || self.call(function, outputs, inputs);
                    self.probe_call(function, [outputs, inputs], call)?;
                }
                None => self.abort_if(b.truth(true), Abort::BadCall),
            }
            b.jump(join);
        }
        b.switch_to(join);
        Ok(())
    }

    fn call(
        &self,
        function: ExecutableRef,
        outputs: &[VariableId],
        inputs: &[VariableId],
    ) -> Lifted {
        let definition = self.source.program.executable(function);
        if !definition.is_definition {
            return self.call_unit(function, outputs, inputs);
        }
        let calls = self.source.calls;
        if calls.kind(function) == CallKind::Routine {
            self.call_routine(self.callable[&function], outputs, inputs);
            return Ok(());
        }
        let arguments = outputs.iter().chain(inputs);
        let arguments: Vec<Val<'b>> = arguments.map(|&id| self.offset_in_frame(id)).collect();
        // This holds for inlining too, as the bodies that a copy calls would join it to the other copies.
        let family = if calls.needs_lanes_together(self.owner) {
            self.shared.new_family()
        } else {
            self.family
        };
        if calls.kind(function) == CallKind::Inline {
            let arguments = arguments.into_iter().map(Offset::holding).collect();
            let copy = Self {
                family,
                ..self.callee(function, Offset::holding(self.frame_end()), arguments)
            };
            copy.lift_body().map_err(Refusal::InCallee)?;
        } else if calls.may_reenter(self.owner, function) {
            self.call_recursively(&self.shared_body(self.family, function), &arguments);
        } else {
            self.jump_to_shared(
                &self.shared_body(family, function),
                self.frame_end(),
                &arguments,
            );
        }
        Ok(())
    }

    fn jump_to_shared(&self, shared: &SharedFunction, frame: Val<'b>, arguments: &[Val<'b>]) {
        let b = self.builder;
        for (&var, &offset) in shared.offsets.iter().zip([frame].iter().chain(arguments)) {
            b.set(var, offset);
        }
        let mut return_blocks = shared.return_blocks.borrow_mut();
        b.set(shared.caller, b.word(return_blocks.len() as u32));
        b.jump(shared.entry);
        return_blocks.push(b.block(Heat::Hot));
        b.switch_to(return_blocks[return_blocks.len() - 1]);
    }

    /// Keeps all that this function knows between its own frame and the callee's.
    fn call_recursively(&self, callee: &SharedFunction, arguments: &[Val<'b>]) {
        let b = self.builder;
        let own = self.shared_body(self.family, self.owner);
        let mut vars = self.registers.vars();
        vars.extend(
            own.offsets
                .iter()
                .chain([&own.caller])
                .chain(&self.frame.allocated),
        );
        let words: Vec<Val<'b>> = vars.iter().flat_map(|&var| b.get(var).words()).collect();
        let bytes =
            (4 * words.len() as u32).next_multiple_of(self.source.segments.private.alignment);

        let start = self.frame_end();
        self.require_stack(start + bytes);
        for (index, word) in (0..).zip(words) {
            self.store_in_frame(Segment::Private, start + 4 * index, Access::WORD, word);
        }
        self.jump_to_shared(callee, start + bytes, arguments);

        let start = b.get(self.shared.returned_frame) - bytes;
        let mut words = (0_u32..)
            .map(|index| self.load_from_frame(Segment::Private, start + 4 * index, Access::WORD));
        for var in vars {
            b.set(var, Val::from_words(b.type_of(var), &mut words));
        }
    }
}
