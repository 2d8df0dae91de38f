//! Loads and stores, laid out so that no two work-items race.

use super::address::Reference;
use super::values::{Spread, Value};
use super::{Feature, Generator, data};
use crate::random::operation::{Opcode, Relation};
use crate::random::program::{Contents, Program, Query, Segment, Statement};
use crate::random::types::{Bank, Register, Type};

/// The least that HSA promises: group memory for a group, and private memory for a work-item.
const GROUP_BYTES: u32 = 32 * 1024;
const PRIVATE_BYTES: u32 = 256;

/// Initialised memory with a cell of `cell.stride` bytes for each work-item.
#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    /// The work-item's own cell.
    pub(super) cell: Reference,
    /// The largest element that is aligned in every cell.
    pub(super) alignment: u32,
}

/// What one instruction moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    pub(super) element: Type,
    pub(super) count: u32,
}

impl Shape {
    pub(super) fn bytes(self) -> u32 {
        self.element.bytes() * self.count
    }
}

impl Generator {
    pub(super) fn load_argument(&mut self, object: usize, result: Register) {
        let place = whole(object, None, 0);
        let access = self.access(place, self.program.objects[object].element);
        self.emit(Statement::Load(access, vec![result]));
    }

    /// Loads from the input, the readonly table or the array among the arguments.
    pub(super) fn load_constant_data(&mut self) {
        let objects = self.program.objects.iter().enumerate();
        let tables: Vec<(usize, u32)> = objects
            .filter(|(index, object)| {
                let is_table = matches!(object.contents, Contents::Bytes(_)) && object.bytes > 64;
                let is_visible =
                    object.segment != Segment::Kernarg || self.functions.current().is_none();
                is_table && is_visible && *index != Program::OUTPUT
            })
            .map(|(index, object)| (index, object.bytes))
            .collect();
        let (object, bytes) = self.choose(tables);
        let shape = self.shape();
        let size = self.granule(shape);
        let stride = self.choose([shape.bytes(), shape.bytes(), shape.bytes(), size, size * 3]);
        let start = self.choose([0, 1]) * self.rng.u32(..bytes / 2 / size) * size;
        let (index, spread) = match self.chance(15) {
            true => (None, Spread::Invariant),
            false => {
                let (index, spread) = self.index((bytes - start - shape.bytes()) / stride + 1);
                (Some(index), spread)
            }
        };
        let place = Reference {
            start,
            ..whole(object, index, stride)
        };
        self.load(place, shape, spread);
    }

    /// Stores into a new part of the output, which later statements may read and write again.
    pub(super) fn store_to_output(&mut self) {
        let shape = self.shape();
        let size = self.granule(shape);
        let stride = shape.bytes() + size * self.choose([0, 0, 0, 1, 2]);
        let (owner, cells) = self.owner();
        let cell = Reference {
            start: self.reserve_output(cells * stride, size),
            ..whole(Program::OUTPUT, Some(owner), stride)
        };
        self.store(cell, shape);
        self.areas.push(Area {
            cell,
            alignment: size,
        });
    }

    /// A number that no other work-item has, and one that it stays below.
    fn owner(&mut self) -> (Register, u32) {
        let (id, items) = (self.flat_id(), self.program.grid.items());
        match self.rng.u32(..8) {
            0 => (self.word(Opcode::Sub, items - 1, id), items),
            1 => {
                let cells = items.next_power_of_two();
                let odd = self.rng.u32(..) | 1;
                let sources = [self.word(Opcode::Mul, id, odd).into(), (cells - 1).into()];
                (self.temporary(Opcode::And.on(Type::B32), sources), cells)
            }
            _ => (id, items),
        }
    }

    /// Stores to a uniform address, with one lane active.
    pub(super) fn store_by_one_item(&mut self) {
        self.scope(|this| {
            let shape = this.shape();
            let place = Reference {
                start: this.reserve_output(shape.bytes(), shape.element.bytes()),
                ..whole(Program::OUTPUT, None, 0)
            };
            let chosen = this.rng.u32(..this.program.grid.items());
            let id = this.flat_id();
            let is_other = this.compare(Relation::Ne, id, chosen);
            this.unless(is_other, |this| this.store(place, shape));
        });
    }

    /// Writes a register into the output.
    pub(super) fn observe(&mut self, register: Register) {
        self.scope(|this| {
            let register = match register.bank {
                Bank::Control => {
                    this.temporary(Opcode::Cvt.between(Type::U32, Type::B1), [register.into()])
                }
                _ => register,
            };
            let element = register.bank.unsigned_type();
            let size = element.bytes();
            let id = this.ask(Query::WorkItemFlatAbsId);
            let place = Reference {
                start: this.reserve_output(this.program.grid.items() * size, size),
                ..whole(Program::OUTPUT, Some(id), size)
            };
            let access = this.access(place, element);
            this.emit(Statement::Store(access, vec![register.into()]));
        });
    }

    /// Grows the output by a gap and `bytes` more, and says where those start.
    pub(super) fn reserve_output(&mut self, bytes: u32, alignment: u32) -> u32 {
        let alignment = self.choose([alignment, alignment, 64]);
        let end = self.program.objects[Program::OUTPUT].bytes;
        let start = (end + self.rng.u32(..8)).next_multiple_of(alignment);
        let filling = data::bytes(&mut self.rng, start + bytes - end);
        let output = &mut self.program.objects[Program::OUTPUT];
        output.bytes = start + bytes;
        if let Contents::Bytes(contents) = &mut output.contents {
            contents.extend(filling);
        }
        start
    }

    pub(super) fn group_variable(&mut self) {
        let area = self.group_area();
        self.areas.extend(area);
    }

    pub(super) fn group_area(&mut self) -> Option<Area> {
        let owner = self.ask(Query::CurrentWorkItemFlatId);
        self.filled_variable(Segment::Group, Some(owner), 2)
    }

    pub(super) fn private_variable(&mut self) {
        let area = self.filled_variable(Segment::Private, None, 6);
        self.areas.extend(area);
    }

    /// Declares a variable, if there is room, and fills its cells with up to `most` stores each.
    fn filled_variable(
        &mut self,
        segment: Segment,
        owner: Option<Register>,
        most: u32,
    ) -> Option<Area> {
        let (shape, stores) = (self.shape(), self.rng.u32(1..=most));
        let (cells, limit) = match segment {
            Segment::Group => (self.program.grid.group_items(), GROUP_BYTES),
            _ => (1, PRIVATE_BYTES),
        };
        let stride = shape.bytes() * stores;
        let alignment = self.choose([1, 1, 8, 16]).max(shape.element.bytes());
        let used: u32 = (self.program.objects.iter())
            .filter(|object| object.segment == segment)
            .filter(|object| segment == Segment::Group || object.owner == self.functions.current())
            .map(|object| object.bytes + object.alignment)
            .sum();
        let bytes = cells * stride;
        if used + bytes + alignment > limit {
            return None;
        }
        let object = self.declare(
            segment,
            shape.element,
            bytes,
            alignment,
            Contents::Undefined,
        );
        let cell = whole(object, owner, stride);
        for start in (0..stores).map(|store| store * shape.bytes()) {
            self.store(Reference { start, ..cell }, shape);
        }
        let alignment = 1 << (alignment | stride).trailing_zeros();
        Some(Area { cell, alignment })
    }

    /// Loads or stores some part of one of the work-item's cells.
    pub(super) fn access_own_cell(&mut self) {
        let Some(area) = self.try_choose(self.areas.clone()) else {
            return self.load_constant_data();
        };
        let (place, shape) = self.part_of(area);
        match self.chance(60) {
            true => self.load(place, shape, Spread::Varying),
            false => self.store(place, shape),
        }
    }

    /// Loads the first word of a cell.
    pub(super) fn load_cell(&mut self, area: Area) {
        let shape = Shape {
            element: Type::U32,
            count: 1,
        };
        self.load(area.cell, shape, Spread::Varying);
    }

    /// What the address of an access is to be a multiple of.
    fn granule(&mut self, shape: Shape) -> u32 {
        match self.has(Feature::Misalignment) && self.chance(50) {
            true => self.choose([1, 1, 2, 4]).min(shape.element.bytes()),
            false => shape.element.bytes(),
        }
    }

    /// Some part of a cell, often with another width than it was written with.
    pub(super) fn part_of(&mut self, Area { cell, alignment }: Area) -> (Reference, Shape) {
        let (shape, size) = loop {
            let shape = self.shape();
            let size = self.granule(shape);
            if size <= alignment && shape.bytes() <= cell.stride {
                break (shape, size);
            }
        };
        let positions = (cell.stride - shape.bytes()) / size + 1;
        if positions == 1 || self.chance(40) {
            let start = cell.start + self.rng.u32(..positions) * size;
            return (Reference { start, ..cell }, shape);
        }
        let mut index = self.index(positions).0;
        if let Some(owner) = cell.index {
            let sources = [owner.into(), (cell.stride / size).into(), index.into()];
            index = self.temporary(Opcode::Mad.on(Type::U32), sources);
        }
        let place = Reference {
            index: Some(index),
            stride: size,
            ..cell
        };
        (place, shape)
    }

    /// Each work-item fills a cell of group memory, and after a barrier reads those of others.
    pub(super) fn exchange(&mut self) {
        if !self.flow.is_together() {
            return;
        }
        let Some(area) = self.group_area() else {
            return self.emit(Statement::Barrier);
        };
        self.emit(Statement::Barrier);
        for _ in 0..self.rng.u32(1..=3) {
            let mut other = area;
            other.cell.index = Some(self.any_item_of_group());
            let (place, shape) = self.part_of(other);
            self.load(place, shape, Spread::Varying);
        }
        // The cells are written again only in a loop, or by later statements that know of them.
        if self.flow.may_repeat() || self.chance(50) {
            self.emit(Statement::Barrier);
            self.areas.push(area);
        }
    }

    pub(super) fn any_item_of_group(&mut self) -> Register {
        let [x, y, z] = [0, 1, 2].map(|axis| self.ask(Query::CurrentWorkGroupSize(axis)));
        let plane = self.word(Opcode::Mul, x, y);
        let sources = [plane.into(), z.into(), u32::MAX.into()];
        let last = self.temporary(Opcode::Mad.on(Type::U32), sources);
        let wanted = self.index(self.program.grid.group_items()).0;
        self.word(Opcode::Min, wanted, last)
    }

    pub(super) fn shape(&mut self) -> Shape {
        let element = match self.has(Feature::Floats) && self.chance(15) {
            true => Type::F32,
            false => self.element_type(),
        };
        let count = match self.has(Feature::Vectors) && self.chance(40) {
            true => self.rng.u32(2..=4),
            false => 1,
        };
        Shape { element, count }
    }

    pub(super) fn load(&mut self, place: Reference, shape: Shape, spread: Spread) {
        let access = self.access(place, shape.element);
        let results = self.destinations(shape, spread);
        self.emit(Statement::Load(access, results));
    }

    pub(super) fn destinations(&mut self, shape: Shape, spread: Spread) -> Vec<Register> {
        let bank = shape.element.bank();
        let mut results = vec![self.destination(bank, spread)];
        for _ in 1..shape.count {
            let result = self.register(bank);
            self.values.push(Value::fixed(result, spread));
            results.push(result);
        }
        results
    }

    pub(super) fn store(&mut self, place: Reference, shape: Shape) {
        self.scope(|this| {
            let most = this.spread();
            let sources = (0..shape.count)
                .map(|_| this.operand(shape.element, most).0)
                .collect();
            let access = this.access(place, shape.element);
            this.emit(Statement::Store(access, sources));
        });
    }
}

/// A place in an array that begins where its object does.
pub(super) fn whole(object: usize, index: Option<Register>, stride: u32) -> Reference {
    Reference {
        object,
        start: 0,
        index,
        stride,
    }
}
