//! Branches, loops, switches and goto graphs, all of which end.

use super::values::{Spread, Value};
use super::{Feature, Generator, STRAIGHT_LINE};
use crate::random::operation::{Opcode, Relation};
use crate::random::program::{Label, Statement};
use crate::random::types::{Bank, Operand, Register, Type};

const MOST_DEPTH: u32 = 5;
const MOST_REPEATS: u32 = 40;
/// How often a call may run. A function is written as if it ran that often.
const MOST_REPEATS_OF_CALL: u32 = 8;

/// The control flow around the present statement.
#[derive(Clone, Debug)]
pub(super) struct Flow {
    /// The widest spread of the conditions that lead here.
    spread: Spread,
    /// Whether the whole group is kept together here, for the sake of barriers.
    together: bool,
    depth: u32,
    /// How often the statement may run.
    repeats: u32,
    exits: Vec<Exit>,
}

/// Where a `break`, `continue` or early `ret` may go.
#[derive(Clone, Copy, Debug)]
struct Exit {
    /// `None` returns.
    target: Option<Label>,
    /// Whether only the whole group may take it, as it passes over barriers.
    together: bool,
}

impl Flow {
    pub(super) fn new(has_barriers: bool) -> Self {
        Self {
            spread: Spread::Invariant,
            together: has_barriers,
            depth: 0,
            repeats: 1,
            exits: vec![Exit {
                target: None,
                together: has_barriers,
            }],
        }
    }

    pub(super) fn of_function(has_barriers: bool) -> Self {
        Self {
            repeats: MOST_REPEATS_OF_CALL,
            ..Self::new(has_barriers)
        }
    }

    pub(super) fn may_call(&self) -> bool {
        self.repeats <= MOST_REPEATS_OF_CALL
    }

    pub(super) fn is_divergent(&self) -> bool {
        self.spread > Spread::Uniform
    }

    pub(super) fn is_together(&self) -> bool {
        self.together
    }

    pub(super) fn may_repeat(&self) -> bool {
        self.repeats > 1
    }

    pub(super) fn may_nest(&self) -> bool {
        self.depth < MOST_DEPTH && self.repeats <= MOST_REPEATS
    }
}

impl Generator {
    /// Lets work-items return one by one from here on.
    pub(super) fn end_of_barriers(&mut self) {
        self.flow = Flow {
            repeats: self.flow.repeats,
            ..Flow::new(false)
        };
    }

    pub(super) fn if_else(&mut self) {
        let (otherwise, end) = (self.label(), self.label());
        self.nested(1, |this, spread| {
            this.branch(spread, otherwise);
            this.block();
            let has_else = this.chance(50);
            if has_else {
                this.emit(Statement::Jump(end));
            }
            this.emit(Statement::Label(otherwise));
            if has_else {
                this.block();
                this.emit(Statement::Label(end));
            }
        });
    }

    /// Skips what `write` writes, which must keep its values to itself, if `condition` holds.
    pub(super) fn unless(&mut self, condition: Register, write: impl FnOnce(&mut Self)) {
        let end = self.label();
        self.emit(Statement::Branch(condition, end));
        write(self);
        self.emit(Statement::Label(end));
    }

    /// An `sbr` whose cases may be shared, fall through or be empty.
    pub(super) fn switch(&mut self) {
        let cases: Vec<Label> = (0..self.rng.u32(1..=5)).map(|_| self.label()).collect();
        let end = self.label();
        self.nested(1, |this, spread| {
            this.switch_among(&[&cases[..], &[end]].concat(), spread);
            for &case in &cases {
                this.emit(Statement::Label(case));
                this.block();
                if this.chance(75) {
                    this.emit(Statement::Jump(end));
                }
            }
        });
        self.emit(Statement::Label(end));
    }

    /// A loop tested at its top or its bottom. The counter and the values from its first
    /// statements are used after it, where each lane has those of its own last turn.
    pub(super) fn counted_loop(&mut self) {
        let [top, next, end] = [0; 3].map(|_| self.label());
        let turns = self.rng.u32(2..=6);
        let first_value = self.values.len();
        let mut stayed_together = false;
        self.nested(turns + 1, |this, spread| {
            stayed_together = this.flow.together;
            let limit: Operand = match this.chance(25) {
                true => turns.into(),
                false => this.number_below(turns + 1, spread).into(),
            };
            let counter = this.temporary(Opcode::Mov.on(Type::B32), [0.into()]);
            this.values.push(Value::fixed(counter, Spread::Invariant));
            this.emit(Statement::Label(top));
            for _ in 0..this.rng.u32(..3) {
                this.produce(&STRAIGHT_LINE);
            }
            let tests_at_top = this.chance(50);
            if tests_at_top {
                this.branch_on(Relation::Ge, counter, limit, end);
            }
            this.allow_exits(&[next, end]);
            this.block();
            if this.chance(40) {
                this.early_exit();
                this.block();
            }
            this.emit(Statement::Label(next));
            this.step(Opcode::Add, counter);
            match tests_at_top {
                true => this.emit(Statement::Jump(top)),
                false => this.branch_on(Relation::Lt, counter, limit, top),
            }
        });
        self.emit(Statement::Label(end));
        if !stayed_together {
            for value in &mut self.values[first_value..] {
                value.spread = value.spread.max(Spread::Uniform);
            }
        }
    }

    /// A `break` or `continue` of any enclosing loop, or a `ret`, under a condition.
    pub(super) fn early_exit(&mut self) {
        let together = self.flow.together;
        let mut exits = self.flow.exits.clone();
        // Work-items that return early show little, so few kernels should lose many.
        let may_return = self.chance(25);
        exits.retain(|exit| (together || !exit.together) && (may_return || exit.target.is_some()));
        let Some(exit) = self.try_choose(exits) else {
            return self.produce(&STRAIGHT_LINE);
        };
        let spread = match exit.together {
            true => Spread::Invariant,
            false => self.spread(),
        };
        match exit.target {
            Some(target) if self.chance(50) => self.branch(spread, target),
            target => {
                let stay = self.label();
                self.branch(spread, stay);
                self.scope(|this| this.produce(&STRAIGHT_LINE));
                self.emit(target.map_or(Statement::Return, Statement::Jump));
                self.emit(Statement::Label(stay));
            }
        }
    }

    /// Blocks that jump to one another at random, often irreducibly. A block with a backward edge
    /// burns fuel, and leaves the graph when there is none.
    pub(super) fn goto_graph(&mut self) {
        let count = self.rng.u32(2..=6) as usize;
        let labels: Vec<Label> = (0..=count).map(|_| self.label()).collect();
        let (blocks, end) = (&labels[..count], labels[count]);
        let most_fuel = self.rng.u32(3..=10);
        self.nested(most_fuel + 1, |this, spread| {
            let fuel = match this.chance(50) {
                true => this.temporary(Opcode::Mov.on(Type::B32), [most_fuel.into()]),
                false => this.number_below(most_fuel + 1, spread),
            };
            let outer_values = this.values.len();
            this.values.push(Value::fixed(fuel, spread));
            this.allow_exits(&[end]);
            this.jump_among(blocks, spread);
            for (position, &label) in blocks.iter().enumerate() {
                this.emit(Statement::Label(label));
                this.block();
                if this.chance(25) {
                    this.jump_among(&labels[position + 1..], spread);
                } else {
                    this.step(Opcode::Sub, fuel);
                    this.branch_on(Relation::Lt, fuel, 0.into(), end);
                    this.jump_among(blocks, spread);
                }
            }
            if !this.flow.together {
                this.values[outer_values].spread = spread.max(Spread::Uniform);
            }
        });
        self.emit(Statement::Label(end));
    }

    /// Ends a block with a jump, a branch or a switch to some of `targets`.
    fn jump_among(&mut self, targets: &[Label], most: Spread) {
        let spread = match self.chance(30) {
            true => most.min(Spread::Uniform),
            false => most,
        };
        let [taken, other] = [0, 1].map(|_| *self.choose(targets));
        match self.rng.u32(..8) {
            0 if self.has(Feature::Switches) => return self.switch_among(targets, spread),
            1 => {}
            _ => self.branch(spread, taken),
        }
        self.emit(Statement::Jump(other));
    }

    fn switch_among(&mut self, targets: &[Label], spread: Spread) {
        let mut table = targets.to_vec();
        table.extend((0..self.rng.u32(..3)).map(|_| *self.choose(targets)));
        self.rng.shuffle(&mut table);
        self.scope(|this| {
            let mut index = this.number_below(table.len() as u32, spread);
            if this.integer_type().bank() == Bank::Double {
                index = this.temporary(Opcode::Cvt.between(Type::U64, Type::U32), [index.into()]);
            }
            this.emit(Statement::Switch(index, table));
        });
    }

    /// Writes a construct that runs its blocks up to `repeats` times, telling `write` how much its
    /// conditions may vary.
    fn nested(&mut self, repeats: u32, write: impl FnOnce(&mut Self, Spread)) {
        let outer = self.flow.clone();
        let spread = match outer.together && self.chance(40) {
            true => Spread::Invariant,
            false => self.spread(),
        };
        self.flow.spread = outer.spread.max(spread);
        self.flow.together &= spread == Spread::Invariant;
        self.flow.depth += 1;
        self.flow.repeats *= repeats;
        write(self, spread);
        self.flow = outer;
    }

    fn allow_exits(&mut self, targets: &[Label]) {
        let together = self.flow.together;
        self.flow.exits.extend(targets.iter().map(|&target| Exit {
            target: Some(target),
            together,
        }));
    }

    fn block(&mut self) {
        self.scope(|this| this.statements(4));
    }

    fn branch(&mut self, spread: Spread, target: Label) {
        self.scope(|this| {
            let condition = match this.chance(25) {
                true => this.value(Bank::Control, spread).register,
                false => this.condition(spread),
            };
            this.emit(Statement::Branch(condition, target));
        });
    }

    fn branch_on(&mut self, relation: Relation, a: Register, b: Operand, target: Label) {
        self.scope(|this| {
            let condition = this.compare(relation, a, b);
            this.emit(Statement::Branch(condition, target));
        });
    }

    /// Counts up or down by one.
    fn step(&mut self, opcode: Opcode, counter: Register) {
        let sources = vec![counter.into(), 1.into()];
        self.emit(Statement::Compute(opcode.on(Type::U32), counter, sources));
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }
}
