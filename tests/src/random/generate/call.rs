//! Functions, each written when it is first called.
//!
//! All take the two buffers and a depth. A function that is still being written is called only with
//! a smaller depth, so recursion ends.

use std::mem;

use super::address::RESERVED_REGISTERS;
use super::control::Flow;
use super::memory::{Area, Shape, whole};
use super::values::{Spread, Value};
use super::{Feature, Generator};
use crate::random::operation::{Opcode, Relation};
use crate::random::program::{Call, Contents, Function, Program, Segment, Statement};
use crate::random::types::{Bank, Operand, Register, Type};

const MOST_FUNCTIONS: usize = 5;
const MOST_NESTED_CALLS: u32 = 4;
const MOST_RECURSIVE_CALLS: u32 = 2;
const DEPTHS: u32 = 4;

/// The functions so far.
#[derive(Default)]
pub(super) struct Functions {
    signatures: Vec<Signature>,
    /// The statements of those that are finished.
    pub(super) bodies: Vec<Statement>,
    /// Those being written, innermost last, each with the register that has its depth.
    open: Vec<(usize, Register)>,
    nested_calls: u32,
    recursive_calls: u32,
}

#[derive(Clone, PartialEq)]
struct Signature {
    result: Option<Shape>,
    /// The parameters after the buffers and the depth.
    parameters: Vec<(Shape, Spread)>,
    /// Whether only a whole group may call it.
    has_barriers: bool,
}

impl Functions {
    /// The one being written, unless that is the kernel.
    pub(super) fn current(&self) -> Option<usize> {
        self.open.last().map(|&(function, _)| function)
    }

    fn is_open(&self, function: usize) -> bool {
        self.open.iter().any(|&(open, _)| open == function)
    }
}

impl Generator {
    pub(super) fn call(&mut self) {
        let depth = self.functions.open.last().map(|&(_, depth)| depth);
        if !self.flow.may_call()
            || depth.is_some() && self.functions.nested_calls == MOST_NESTED_CALLS
        {
            return;
        }
        self.functions.nested_calls += u32::from(depth.is_some());
        let finished = self.callable(false);
        let first = match self.try_choose(finished) {
            Some(function) if self.chance(60) => Some(function),
            other => {
                let signature = self.signature();
                self.new_function(signature).or(other)
            }
        };
        let Some(first) = first else { return };
        let mut callees = vec![first];
        if self.has(Feature::Switches) && self.chance(50) {
            let signature = self.functions.signatures[first].clone();
            callees.extend(self.new_function(signature.clone()));
            let alike = |&other: &usize| self.functions.signatures[other] == signature;
            callees.extend(self.callable(false).into_iter().filter(alike));
        }
        let depth = depth.unwrap_or_else(|| {
            let spread = self.spread_for(first);
            self.number_below(DEPTHS, spread)
        });
        self.write_call(callees, depth);
    }

    pub(super) fn recursive_call(&mut self) {
        let open = self.callable(true);
        let (Some(callee), Some(&(_, depth))) = (self.try_choose(open), self.functions.open.last())
        else {
            return;
        };
        if self.flow.may_call() && self.functions.recursive_calls < MOST_RECURSIVE_CALLS {
            self.functions.recursive_calls += 1;
            let is_deepest = self.compare(Relation::Eq, depth, 0);
            self.unless(is_deepest, |this| {
                this.scope(|this| {
                    let smaller = this.word(Opcode::Sub, depth, 1);
                    this.write_call(vec![callee], smaller);
                });
            });
        }
    }

    /// The open or else the finished functions that may be called here.
    fn callable(&self, is_open: bool) -> Vec<usize> {
        let signatures = &self.functions.signatures;
        (0..signatures.len())
            .filter(|&function| self.functions.is_open(function) == is_open)
            .filter(|&function| self.flow.is_together() || !signatures[function].has_barriers)
            .collect()
    }

    /// How much the decisions that lead into `function` may vary.
    fn spread_for(&mut self, function: usize) -> Spread {
        match self.functions.signatures[function].has_barriers {
            true => Spread::Invariant,
            false => self.spread(),
        }
    }

    fn write_call(&mut self, callees: Vec<usize>, depth: Register) {
        let signature = self.functions.signatures[callees[0]].clone();
        let [input, output] = [Program::INPUT, Program::OUTPUT].map(|it| self.buffer_register(it));
        let mut arguments: Vec<Vec<Operand>> =
            [input, output, depth].map(|it| vec![it.into()]).into();
        for (shape, spread) in signature.parameters {
            let elements = (0..shape.count).map(|_| self.operand(shape.element, spread).0);
            arguments.push(elements.collect());
        }
        let index = (callees.len() > 1).then(|| {
            let spread = self.spread_for(callees[0]);
            self.number_below(callees.len() as u32, spread)
        });
        let results = (signature.result)
            .map_or_else(Vec::new, |shape| self.destinations(shape, Spread::Varying));
        self.emit(Statement::Call(Call {
            callees,
            index,
            arguments,
            results,
        }));
    }

    fn signature(&mut self) -> Signature {
        Signature {
            result: self.chance(85).then(|| self.shape()),
            parameters: (0..self.rng.u32(..4))
                .map(|_| (self.shape(), self.spread()))
                .collect(),
            has_barriers: self.flow.is_together() && self.chance(50),
        }
    }

    /// Sets the present body aside and writes a function, if there is room for one.
    fn new_function(&mut self, signature: Signature) -> Option<usize> {
        let function = self.program.functions.len();
        if function == MOST_FUNCTIONS {
            return None;
        }
        let budget = self.choose([2, 4, 9]);
        let start = vec![Statement::Function(function)];
        let statements = mem::replace(&mut self.program.statements, start);
        let outer = (
            mem::take(&mut self.values),
            mem::take(&mut self.areas),
            mem::replace(&mut self.free, [RESERVED_REGISTERS; 3]),
            mem::replace(&mut self.flow, Flow::of_function(signature.has_barriers)),
            mem::replace(&mut self.budget, budget),
        );
        self.functions.signatures.push(signature.clone());
        self.write_function(function, signature);
        (self.values, self.areas, self.free, self.flow, self.budget) = outer;
        let body = mem::replace(&mut self.program.statements, statements);
        self.functions.bodies.extend(body);
        Some(function)
    }

    fn write_function(&mut self, function: usize, signature: Signature) {
        let depth = self.register(Bank::Single);
        self.functions.open.push((function, depth));
        let parameters = self.parameters(&signature, depth);
        self.first_variables();
        let result = signature.result.map(|shape| (self.formal(shape), shape));
        let is_padded = self.has(Feature::LargeFunctions) && self.chance(70);
        self.program.functions.push(Function {
            result: result.map(|(area, _)| area.cell.object),
            parameters,
            is_padded,
        });
        if let Some((area, shape)) = result {
            self.store(area.cell, shape);
        }
        while self.budget > 0 {
            self.statement();
        }
        self.end_of_barriers();
        self.budget = 1;
        self.statement();
        if let Some((area, shape)) = result.filter(|_| self.chance(80)) {
            self.store(area.cell, shape);
        }
        self.observe_values();
        self.functions.open.pop();
    }

    /// Declares the parameters, and loads them.
    fn parameters(&mut self, signature: &Signature, depth: Register) -> Vec<usize> {
        let mut parameters = Vec::new();
        let [input, output] = [Program::INPUT, Program::OUTPUT].map(|it| self.buffer_register(it));
        for register in [input, output, depth] {
            let element: Type = register.bank.unsigned_type();
            let object = self.formal(Shape { element, count: 1 }).cell.object;
            self.load_argument(object, register);
            parameters.push(object);
        }
        self.values.push(Value::fixed(depth, Spread::Varying));
        for &(shape, spread) in &signature.parameters {
            let area = self.formal(shape);
            self.load(area.cell, shape, spread);
            if shape.count > 1 {
                let (place, part) = self.part_of(area);
                self.load(place, part, Spread::Varying);
            }
            parameters.push(area.cell.object);
        }
        parameters
    }

    fn formal(&mut self, shape: Shape) -> Area {
        let object = self.declare(
            Segment::Arg,
            shape.element,
            shape.bytes(),
            1,
            Contents::Undefined,
        );
        Area {
            cell: whole(object, None, shape.bytes()),
            alignment: shape.element.bytes(),
        }
    }
}
