//! The reference: runs one work-item at a time, from barrier to barrier.
//!
//! It refuses whatever HSAIL leaves undefined. That checks the generator, and lets the shrinker
//! change a program blindly.

use std::{array, mem};

use super::atomic::Atomic;
use super::memory::{Byte, Memory, Visit, address_of};
use super::operation::ANY_NAN;
use super::program::{Access, Address, Call, Grid, Label, Program, Query, Segment, Statement};
use super::types::{Bank, Operand, Register};

const WAVEFRONT_SIZE: u32 = 16;
/// More statements than any work-item of a generated kernel executes.
const STEP_LIMIT: u32 = 200_000;

/// Why a program has no defined result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Undefined {
    Address,
    DivergentBarrier,
    Endless,
    MissingLabel,
    Operands,
    Race,
    Uninitialised,
}

/// The output buffer after running `program`.
pub(super) fn evaluate(program: &Program) -> Result<Vec<Byte>, Undefined> {
    let shared = [Segment::Global, Segment::Readonly, Segment::Kernarg];
    let mut evaluator = Evaluator {
        program,
        labels: label_positions(program)?,
        grid_memory: Memory::new(program, &shared),
        group_memory: Memory::new(program, &[]),
        phase: 0,
    };
    for group in points(program.grid.groups()) {
        evaluator.run_group(group)?;
    }
    Ok(evaluator.grid_memory.into_object(Program::OUTPUT))
}

/// Where each label stands, by its number.
fn label_positions(program: &Program) -> Result<Vec<Option<usize>>, Undefined> {
    let mut positions = Vec::new();
    let mut targets = Vec::new();
    for (position, statement) in program.statements.iter().enumerate() {
        match statement {
            &Statement::Label(Label(number)) => {
                positions.resize(positions.len().max(number as usize + 1), None);
                positions[number as usize] = Some(position);
            }
            Statement::Jump(target) | Statement::Branch(_, target) => targets.push(target),
            Statement::Switch(_, cases) => targets.extend(cases),
            _ => {}
        }
    }
    let exists = |label: &&Label| matches!(positions.get(label.0 as usize), Some(Some(_)));
    match targets.iter().all(exists) {
        true => Ok(positions),
        false => Err(Undefined::MissingLabel),
    }
}

/// The points of a box, the first axis running fastest.
fn points([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..width * height * depth).map(move |n| [n % width, n / width % height, n / width / height])
}

fn flatten([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u32 {
    x + width * (y + height * z)
}

struct Evaluator<'a> {
    program: &'a Program,
    labels: Vec<Option<usize>>,
    grid_memory: Memory<'a>,
    group_memory: Memory<'a>,
    phase: u32,
}

struct WorkItem<'a> {
    group: [u32; 3],
    local: [u32; 3],
    registers: [Vec<Option<u64>>; 3],
    private: Memory<'a>,
    /// The index of the next statement.
    next: usize,
    steps: u32,
    callers: Vec<Caller<'a>>,
}

/// What a work-item takes up again when a function returns.
struct Caller<'a> {
    call: &'a Call,
    callee: usize,
    registers: [Vec<Option<u64>>; 3],
    private: Memory<'a>,
    next: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    /// At the barrier before the statement with this index.
    Barrier(usize),
    Finished,
}

impl<'a> Evaluator<'a> {
    fn run_group(&mut self, group: [u32; 3]) -> Result<(), Undefined> {
        self.group_memory = Memory::new(self.program, &[Segment::Group]);
        let mut items: Vec<WorkItem> = points(self.program.grid.size_of_group(group))
            .map(|local| WorkItem {
                group,
                local,
                registers: Default::default(),
                private: Memory::frame(self.program, None),
                callers: Vec::new(),
                next: 0,
                steps: 0,
            })
            .collect();
        loop {
            self.phase += 1;
            let stop = self.run_item(&mut items[0])?;
            for item in &mut items[1..] {
                if self.run_item(item)? != stop {
                    return Err(Undefined::DivergentBarrier);
                }
            }
            if stop == Stop::Finished {
                return Ok(());
            }
        }
    }

    fn run_item(&mut self, item: &mut WorkItem<'a>) -> Result<Stop, Undefined> {
        loop {
            let statement = self.program.statements.get(item.next);
            item.next += 1;
            item.steps += 1;
            match statement {
                _ if item.steps > STEP_LIMIT => return Err(Undefined::Endless),
                Some(Statement::Barrier) => return Ok(Stop::Barrier(item.next)),
                None | Some(Statement::Return | Statement::Function(_)) => match item.callers.pop()
                {
                    Some(caller) => self.return_to(caller, item)?,
                    None => return Ok(Stop::Finished),
                },
                Some(statement) => self.execute(statement, item)?,
            }
        }
    }

    fn call(&self, call: &'a Call, item: &mut WorkItem<'a>) -> Result<(), Undefined> {
        let index = call.index.map_or(Ok(0), |index| item.read(index.into()))?;
        let &callee = call
            .callees
            .get(index as usize)
            .ok_or(Undefined::Operands)?;
        let mut frame = Memory::frame(self.program, Some(callee));
        let parameters = &self.program.functions[callee].parameters;
        for (&parameter, elements) in parameters.iter().zip(&call.arguments) {
            let access = self.argument(parameter);
            for (address, &source) in self.addresses(&access, item)?.zip(elements) {
                frame.store(&access, address, item.read(source)?, self.visit(item))?;
            }
        }
        let begins = |it: &Statement| matches!(it, &Statement::Function(it) if it == callee);
        let start = self.program.statements.iter().position(begins);
        item.callers.push(Caller {
            call,
            callee,
            registers: mem::take(&mut item.registers),
            private: mem::replace(&mut item.private, frame),
            next: mem::replace(&mut item.next, start.expect("functions stay") + 1),
        });
        Ok(())
    }

    fn return_to(&self, caller: Caller<'a>, item: &mut WorkItem<'a>) -> Result<(), Undefined> {
        let mut frame = mem::replace(&mut item.private, caller.private);
        (item.registers, item.next) = (caller.registers, caller.next);
        if let Some(result) = self.program.functions[caller.callee].result {
            let access = self.argument(result);
            for (address, &result) in self.addresses(&access, item)?.zip(&caller.call.results) {
                let bits = frame.load(&access, address, self.visit(item))?;
                item.write(result, access.element.wrap(bits.into()));
            }
        }
        Ok(())
    }

    /// An access to all of a function's parameter or result.
    fn argument(&self, object: usize) -> Access {
        Access {
            segment: Segment::Arg,
            element: self.program.objects[object].element,
            alignment: 1,
            address: Address {
                object: Some(object),
                register: None,
                offset: 0,
            },
        }
    }

    fn atomic(&mut self, atomic: &Atomic, item: &mut WorkItem<'a>) -> Result<(), Undefined> {
        let access = &atomic.access;
        let mut visit = self.visit(item);
        visit.is_contended = atomic.is_contended;
        let address = self.addresses(access, item)?.next().unwrap_or_default();
        let sources = atomic.sources.iter().map(|&source| item.read(source));
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        let memory = self.memory(access, item);
        let old = memory.load(access, address, visit)?;
        memory.store(
            access,
            address,
            atomic.update.apply(access.element, old, &sources),
            visit,
        )?;
        if let Some(result) = atomic.result {
            item.set(result, (!atomic.is_contended).then_some(old));
        }
        Ok(())
    }

    fn execute(
        &mut self,
        statement: &'a Statement,
        item: &mut WorkItem<'a>,
    ) -> Result<(), Undefined> {
        match statement {
            Statement::Compute(operation, result, sources) => {
                let mut values = [0; 4];
                for (value, &source) in values.iter_mut().zip(sources) {
                    *value = item.read_any(source)?;
                }
                let value = operation.apply(&values[..sources.len()]);
                item.write(*result, value.ok_or(Undefined::Operands)?);
            }
            Statement::Expand([low, high], source) => {
                let bits = item.read(*source)?;
                item.write(*low, bits & 0xffff_ffff);
                item.write(*high, bits >> 32);
            }
            Statement::Query(query, result) => {
                item.write(*result, item.answer(*query, &self.program.grid).into());
            }
            Statement::Lda(result, object) => item.write(*result, address_of(*object)),
            Statement::Load(access, results) => {
                let (visit, element) = (self.visit(item), access.element);
                for (address, &result) in self.addresses(access, item)?.zip(results) {
                    let bits = self.memory(access, item).load(access, address, visit)?;
                    item.write(result, element.wrap(bits.into()));
                }
            }
            Statement::Store(access, sources) => {
                let visit = self.visit(item);
                for (address, &source) in self.addresses(access, item)?.zip(sources) {
                    let bits = item.read(source)?;
                    self.memory(access, item)
                        .store(access, address, bits, visit)?;
                }
            }
            Statement::Atomic(atomic) => self.atomic(atomic, item)?,
            Statement::Call(call) => self.call(call, item)?,
            Statement::Jump(target) => self.jump(item, *target),
            Statement::Branch(condition, target) => {
                if item.read((*condition).into())? == 1 {
                    self.jump(item, *target);
                }
            }
            Statement::Switch(index, targets) => {
                let target = targets.get(item.read((*index).into())? as usize);
                self.jump(item, *target.ok_or(Undefined::Operands)?);
            }
            Statement::Label(_)
            | Statement::Barrier
            | Statement::Return
            | Statement::Function(_) => {}
        }
        Ok(())
    }

    fn jump(&self, item: &mut WorkItem, target: Label) {
        item.next = self.labels[target.0 as usize].expect("targets were checked");
    }

    fn visit(&self, item: &WorkItem) -> Visit {
        let grid = &self.program.grid;
        Visit {
            group: flatten(item.group, grid.groups()),
            item: item.answer(Query::WorkItemFlatAbsId, grid),
            phase: self.phase,
            statement: item.next as u32 - 1,
            is_contended: false,
        }
    }

    /// The addresses of successive elements.
    fn addresses(
        &self,
        access: &Access,
        item: &WorkItem,
    ) -> Result<impl Iterator<Item = u64> + use<>, Undefined> {
        let address = access.address;
        let register = address.register.map_or(Ok(0), |r| item.read(r.into()))?;
        let sum = (address.object.map_or(0, address_of))
            .wrapping_add(register)
            .wrapping_add_signed(address.offset);
        let first = self.program.address_type(access.segment).truncate(sum);
        self.grid_memory.check_alignment(access, first)?;
        Ok((first..).step_by(access.element.bytes() as usize))
    }

    fn memory<'b>(&'b mut self, access: &Access, item: &'b mut WorkItem<'a>) -> &'b mut Memory<'a> {
        match access.segment {
            Segment::Private | Segment::Arg => &mut item.private,
            Segment::Group => &mut self.group_memory,
            _ => &mut self.grid_memory,
        }
    }
}

impl WorkItem<'_> {
    /// Reads an operand all of whose bits matter.
    fn read(&self, operand: Operand) -> Result<u64, Undefined> {
        match (operand, self.read_any(operand)?) {
            (Operand::Register(register), ANY_NAN) if register.bank == Bank::Single => {
                Err(Undefined::Operands)
            }
            (_, bits) => Ok(bits),
        }
    }

    fn read_any(&self, operand: Operand) -> Result<u64, Undefined> {
        match operand {
            Operand::Constant(bits) => Ok(bits),
            Operand::Register(Register { bank, number }) => {
                let value = self.registers[bank as usize].get(number);
                value.copied().flatten().ok_or(Undefined::Uninitialised)
            }
        }
    }

    fn write(&mut self, register: Register, bits: u64) {
        self.set(register, Some(bits));
    }

    fn set(&mut self, register: Register, bits: Option<u64>) {
        let bank = &mut self.registers[register.bank as usize];
        bank.resize(bank.len().max(register.number + 1), None);
        bank[register.number] = bits;
    }

    fn answer(&self, query: Query, grid: &Grid) -> u32 {
        let absolute =
            array::from_fn(|axis| self.group[axis] * grid.group[axis] + self.local[axis]);
        let current_size = grid.size_of_group(self.group);
        match query {
            Query::CurrentWorkGroupSize(axis) => current_size[axis],
            Query::CurrentWorkItemFlatId => flatten(self.local, current_size),
            Query::Dim => grid.dimensions as u32,
            Query::GridGroups(axis) => grid.groups()[axis],
            Query::GridSize(axis) => grid.size[axis],
            Query::LaneId => flatten(self.local, current_size) % WAVEFRONT_SIZE,
            Query::WorkGroupId(axis) => self.group[axis],
            Query::WorkGroupSize(axis) => grid.group[axis],
            Query::WorkItemAbsId(axis) => absolute[axis],
            Query::WorkItemFlatAbsId => flatten(absolute, grid.size),
            Query::WorkItemFlatId => flatten(self.local, grid.group),
            Query::WorkItemId(axis) => self.local[axis],
        }
    }
}
