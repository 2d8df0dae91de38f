//! Calls: by copying the function, or by jumping to its [shared](crate::call_graph) body.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hsail::{Instruction, Opcode, Operand, VariableId};
use nyuzi_isa::convention::Abort;
use rustc_hash::FxHashMap;

use super::frame::{Frame, Offset};
use super::registers::Registers;
use super::{Lifted, Lifter, Refusal};
use crate::call_graph::{targets, without_repeats};
use crate::ir::{Block, Builder, Heat, Type, Val, Var};
use crate::kernel::refuse;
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
    /// Which of `return_places` it goes back to.
    caller: Var,
    return_places: RefCell<Vec<Block>>,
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
        let (b, definition) = (self.builder, self.source.program.executable(function));
        let declare = || {
            let offsets = 0..=definition.outputs.len() + definition.inputs.len();
            let body = Rc::new(SharedFunction {
                function,
                family,
                entry: b.block(Heat::Hot),
                offsets: offsets.map(|_| b.var(Type::Word)).collect(),
                caller: b.var(Type::Word),
                return_places: RefCell::default(),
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
            registers: Registers::new(b),
            labels: super::declare_labels(b, self.source, function),
            frame: Frame::new(b, self.source, function, base, arguments),
            end: Some(b.block(Heat::Hot)),
            ..*self
        }
    }

    pub(super) fn lift_shared_functions(&self) -> Result<(), crate::Error> {
        let b = self.builder;
        let (mut ends, mut size) = (Vec::new(), 0);
        while let Some(shared) = self.shared.next_to_lift() {
            let function = shared.function;
            size += self.source.calls.size(function);
            if size > MAX_SHARED_INSTRUCTIONS {
                let reason = format!(
                    "its functions, with their copies, have over {MAX_SHARED_INSTRUCTIONS} instructions"
                );
                return Err(refuse(self.source, reason));
            }
            let mut offsets = shared.offsets.iter().copied().map(Offset::Variable);
            let base = offsets.next().expect("the frame's offset comes first");
            let lifter = Self {
                family: shared.family,
                ..self.callee(function, base, offsets.collect())
            };
            b.switch_to(shared.entry);
            b.set_line(0);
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
            self.switch(b.get(shared.caller), 0, &shared.return_places.borrow());
        }
        Ok(())
    }

    pub(super) fn lift_call(&self, instruction: &Instruction) -> Lifted {
        let (b, operands) = (self.builder, &instruction.operands);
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
        let (join, line) = (b.block(Heat::Hot), b.line());
        self.switch(index.resize(Type::Word, false), 0, &arms);
        for function in distinct {
            b.switch_to(blocks[&function]);
            b.set_line(line);
            match function {
                Some(function) => self.call(function, outputs.iter().chain(inputs))?,
                None => self.abort_if(b.truth(true), Abort::BadCall),
            }
            b.jump(join);
        }
        b.switch_to(join);
        Ok(())
    }

    fn call<'a>(
        &self,
        function: ExecutableRef,
        arguments: impl Iterator<Item = &'a VariableId>,
    ) -> Lifted {
        let definition = self.source.program.executable(function);
        if !definition.is_definition {
            return Err(Refusal::Because(format!(
                "calls {}, which no module defines",
                definition.name
            )));
        }
        let arguments: Vec<Val<'b>> = arguments.map(|&id| self.offset_in_frame(id)).collect();
        let calls = self.source.calls;
        // This holds for a copy too, as the bodies that it calls would join it to the other copies.
        let family = match calls.needs_lanes_together(self.owner) {
            true => self.shared.new_family(),
            false => self.family,
        };
        if !calls.is_shared(function) {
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
        let mut return_places = shared.return_places.borrow_mut();
        b.set(shared.caller, b.word(return_places.len() as u32));
        b.jump(shared.entry);
        return_places.push(b.block(Heat::Hot));
        b.switch_to(return_places[return_places.len() - 1]);
    }

    /// Keeps all that this function knows between its own frame and the callee's.
    fn call_recursively(&self, callee: &SharedFunction, arguments: &[Val<'b>]) {
        let (b, own) = (self.builder, self.shared_body(self.family, self.owner));
        let mut vars = self.registers.vars();
        vars.extend(
            own.offsets
                .iter()
                .chain([&own.caller])
                .chain(&self.frame.allocated),
        );
        let words: Vec<Val<'b>> = vars.iter().flat_map(|&var| to_words(b.get(var))).collect();
        let bytes =
            (4 * words.len() as u32).next_multiple_of(self.source.segments.private.alignment);

        let start = self.frame_end();
        self.require_stack(start + bytes);
        for (index, word) in (0..).zip(words) {
            self.store_private_word(start + 4 * index, word);
        }
        self.jump_to_shared(callee, start + bytes, arguments);

        let mut place = b.get(self.shared.returned_frame) - bytes;
        let mut next_word = || {
            let next = place + 4;
            self.load_private_word(std::mem::replace(&mut place, next))
        };
        for var in vars {
            let value = match b.type_of(var) {
                Type::Bool => next_word().ne(0),
                Type::Wide => next_word().pair(next_word()),
                _ => next_word(),
            };
            b.set(var, value);
        }
    }
}

fn to_words(value: Val<'_>) -> Vec<Val<'_>> {
    match value.ty() {
        Type::Bool => vec![value.to_number(Type::Word)],
        Type::Wide => vec![value.low(), value.high()],
        _ => vec![value],
    }
}
