//! Writes a random kernel: its frame and its control flow.

use fastrand::Rng;

use crate::expressions::bounded;
use crate::memory::PLAIN;
use crate::races::{Access, Epoch};
use crate::signature::{GROUP_ITEMS, Place, Signature};
use crate::types::{Scalar, Type, UINT};

const PRELUDE: &str = include_str!("prelude.cl");
const DEEPEST_NESTING: usize = 3;

pub(crate) struct Generator {
    pub(crate) rng: Rng,
    pub(crate) signature: Signature,
    /// The few types that this kernel uses.
    types: Vec<Type>,
    /// Those of `v0`, `v1` and so on.
    pub(crate) variables: Vec<Type>,
    /// The names of the `uint`s in scope that are the same in a whole work-group.
    pub(crate) uniforms: Vec<String>,
    /// Its elements' type and their number.
    pub(crate) private_array: (Type, usize),
    pub(crate) has_barriers: bool,
    has_atomics: bool,
    pub(crate) prefers_blocks: bool,

    /// Whether a whole work-group gets to the next statement, or none of it.
    pub(crate) is_uniform: bool,
    pub(crate) epoch: Epoch,
    /// Whether the innermost loop or branch has a barrier so far.
    pub(crate) has_met_barrier: bool,
    statements_left: usize,
    nesting: usize,
    text: String,
}

/// The source of a kernel named `random`, with its parameters. It may be tied to a work-group size.
pub(crate) fn kernel(mut rng: Rng, required_group: Option<[usize; 3]>) -> (String, Signature) {
    use Scalar::{Double, Float, Uchar, Uint, Ulong};
    let mut types = vec![UINT];
    for _ in 0..rng.usize(1..=3) {
        let scalar = [Uchar, Uint, Ulong, Ulong, Float, Float, Double, Double][rng.usize(..8)];
        types.push(scalar.of_width([1, 1, 1, 2, 3, 4, 4, 8][rng.usize(..8)]));
    }
    let mut generator = Generator {
        signature: Signature::random(&types, types.len() + rng.usize(..4), &mut rng),
        variables: Vec::new(),
        uniforms: ["u0", "u1", "group", "w"].map(String::from).to_vec(),
        private_array: (types[rng.usize(..types.len())], rng.usize(2..=9)),
        types,
        has_barriers: rng.u8(..4) != 0,
        has_atomics: rng.bool(),
        prefers_blocks: rng.bool(),
        is_uniform: true,
        epoch: Epoch::default(),
        has_met_barrier: false,
        statements_left: rng.usize(10..40),
        nesting: 0,
        text: PRELUDE.to_owned(),
        rng,
    };
    if let Some([x, y, z]) = required_group {
        generator.line(format!(
            "__attribute__((reqd_work_group_size({x}, {y}, {z})))"
        ));
    }
    generator.begin();
    while generator.statements_left > 0 {
        generator.statement();
    }
    generator.end();
    (generator.text, generator.signature)
}

impl Generator {
    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub(crate) fn any_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    pub(crate) fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.nesting), line.as_ref());
    }

    pub(crate) fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.nesting += 1;
    }

    pub(crate) fn close(&mut self) {
        self.nesting -= 1;
        self.line("}");
    }

    pub(crate) fn barrier(&mut self) {
        let regions = &self.signature.regions;
        if regions
            .iter()
            .all(|it| it.is_local() || it.place == Place::Restricted)
        {
            self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        } else {
            self.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
        }
        self.epoch = Epoch::default();
        self.has_met_barrier = true;
    }

    /// Lets a value count towards a variable, which keeps what it has learnt before.
    pub(crate) fn take_in(&mut self, value: &str, from: Type) {
        let count = self.variables.len();
        let alike = (0..count).filter(|&index| self.variables[index] == from);
        let index = match &alike.collect::<Vec<_>>()[..] {
            alike if !alike.is_empty() && self.rng.u8(..4) != 0 => self.pick(alike),
            _ => self.rng.usize(..count),
        };
        let ty = self.variables[index];
        let converted = self.convert("t", from, ty);
        let factor = if ty.scalar.is_float() { "0.5f" } else { "3" };
        let sum = bounded(ty, &format!("v{index} * ({ty}){factor} + {converted}"));
        self.line(format!("{{ {from} t = {value}; v{index} = {sum}; }}"));
    }

    fn begin(&mut self) {
        let parameters = self.signature.parameters().join(", ");
        self.open(format!("kernel void random({parameters}) {{"));
        self.line("IDS");
        self.line("uint w = u1 + group;");
        for index in 0..self.signature.results {
            let ty = match self.types.get(index) {
                Some(&ty) => ty,
                None => self.any_type(),
            };
            let value = self.value(ty);
            self.line(format!("{ty} v{index} = {value};"));
            self.variables.push(ty);
        }
        let (ty, length) = self.private_array;
        let elements: Vec<_> = (0..length).map(|_| self.expression(ty, 0)).collect();
        self.line(format!("{ty} array[] = {{{}}};", elements.join(", ")));
        for (index, region) in self.signature.regions.clone().into_iter().enumerate() {
            let (element, slots) = (region.element, region.slots);
            if region.place == Place::LocalVariable {
                self.line(format!(
                    "local {element} m{index}[{}];",
                    GROUP_ITEMS * slots
                ));
            }
            if region.is_local() {
                for slot in 0..slots {
                    let value = self.value(element);
                    self.line(format!("m{index}[{slot} * items + item] = {value};"));
                }
                self.epoch.add(index, Access::WriteOwn(PLAIN));
                continue;
            }
            let names: &[_] = match region.place {
                Place::MaybeAliased => &["", "b", "c"],
                _ => &[""],
            };
            for name in names {
                self.line(format!("m{index}{name} += group * items * {slots};"));
            }
        }
    }

    fn end(&mut self) {
        for _ in 0..2 {
            self.load();
        }
        if self.rng.u8(..4) == 0 {
            let condition = self.condition();
            self.line(format!("if ({condition} && id % 2) return;"));
        }
        for (index, ty) in self.variables.clone().into_iter().enumerate() {
            let lanes = (0..ty.width).map(|lane| match ty.width {
                1 => format!("as_{}(v{index})", ty.bits()),
                _ => format!("as_{}(v{index}).s{lane} * {}ul", ty.bits(), 2 * lane + 1),
            });
            let sum = lanes.collect::<Vec<_>>().join(" + ");
            self.line(format!("results[{index} * all_items + id] = {sum};"));
        }
        self.close();
    }

    fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_nest = self.nesting <= DEEPEST_NESTING && self.statements_left > 0;
        let may_wait = self.has_barriers && self.is_uniform;
        match self.rng.u8(..26) {
            0 | 1 if may_nest => self.branch(true),
            2 | 3 if may_nest => self.branch(false),
            4 | 5 if may_nest => self.uniform_loop(),
            6 if may_nest => self.divergent_loop(),
            7 if may_wait => self.barrier(),
            8 if may_wait => self.collective(),
            9 if self.is_uniform => {
                let value = self.uniform();
                self.line(format!("w = w * 5 + {value};"));
            }
            10..=12 if self.has_atomics => self.atomic(),
            13 | 14 => self.use_private_array(),
            15 | 16 => self.load_input(),
            17..=19 => self.load(),
            20..=23 => self.store(),
            _ => {
                let ty = self.any_type();
                let value = self.value(ty);
                self.take_in(&value, ty);
            }
        }
    }

    fn some_statements(&mut self) {
        for _ in 0..self.rng.usize(1..=4) {
            self.statement();
        }
    }

    fn branch(&mut self, is_uniform: bool) {
        let condition = if is_uniform {
            format!("({} % 3 != 0)", self.uniform())
        } else {
            self.condition()
        };
        let was_uniform = self.is_uniform;
        self.is_uniform &= is_uniform;
        let before = self.epoch.clone();
        let had_met_barrier = std::mem::take(&mut self.has_met_barrier);
        self.open(format!("if {condition} {{"));
        self.some_statements();
        self.close();
        // Without a barrier both sides are in one epoch: for other work-items, or in other rounds.
        let after_then = self.epoch.clone();
        if self.has_met_barrier {
            self.epoch = before;
        }
        self.has_met_barrier |= had_met_barrier;
        if self.rng.bool() {
            self.open("else {");
            self.some_statements();
            self.close();
        }
        self.epoch.join(after_then);
        self.is_uniform = was_uniform;
    }

    fn uniform_loop(&mut self) {
        let counter = format!("i{}", self.nesting);
        let rounds = match self.rng.u8(..3) {
            0 => self.rng.u32(2..6).to_string(),
            _ => format!("{} % 5", self.uniform()),
        };
        let had_met_barrier = std::mem::take(&mut self.has_met_barrier);
        let mut exits = self.epoch.clone();
        let limit = format!("{counter}_end");
        self.open(format!(
            "for (uint {counter} = 0, {limit} = {rounds}; {counter} < {limit}; {counter}++) {{"
        ));
        self.uniforms.push(counter);
        // The end of one round must not race with the start of the next.
        let begins_with_barrier = self.has_barriers && self.is_uniform && self.rng.u8(..3) == 0;
        if begins_with_barrier {
            self.barrier();
        }
        self.some_statements();
        if self.rng.u8(..4) == 0 {
            let condition = self.uniform();
            self.line(format!("if ({condition} % 4 == 0) break;"));
            exits.join(self.epoch.clone());
            self.some_statements();
        }
        if self.has_met_barrier && !begins_with_barrier {
            self.barrier();
        }
        self.uniforms.pop();
        self.close();
        self.epoch.join(exits);
        self.has_met_barrier |= had_met_barrier;
    }

    fn divergent_loop(&mut self) {
        let counter = format!("i{}", self.nesting);
        let rounds = self.expression(UINT, 1);
        let was_uniform = std::mem::take(&mut self.is_uniform);
        self.open(format!(
            "for (uint {counter} = {rounds} % 5; {counter} > 0; {counter}--) {{"
        ));
        self.take_in(&counter, UINT);
        self.some_statements();
        if self.rng.bool() {
            let (condition, jump) = (self.condition(), self.pick(&["break", "continue"]));
            self.line(format!("if {condition} {jump};"));
            self.some_statements();
        }
        self.close();
        self.is_uniform = was_uniform;
    }
}
