//! The pass `vectorize`: turns the code of one work-item into that of a wavefront.
//!
//! ```text
//!     branch c, then, join(7)         taken = and mask, c
//! then:                               branch <any taken>, then, join(7)
//!     x = load p             ►    then:
//!     jump join(x)                    x = gather p, taken
//!                                     jump join(select taken, x, 7)
//! ```
//!
//! Nyuzi has no hardware for divergence: a thread has one program counter, and vector instructions
//! that take a mask. So in the result every branch is uniform, and a block runs only if it has an
//! active lane. Arithmetic runs in all lanes; masks guard memory accesses and the merging of values.
//! A strided value is computed for lane 0 alone, in a scalar register.
//!
//! [`DivergenceAnalysis`] decides all that, and this pass builds it. A kernel's body is put into the
//! target's loop over wavefronts, and a routine's runs once under its caller's mask.

mod load;
pub(crate) mod memory;
mod records;
mod routine;
pub(crate) mod span;
mod store;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::analysis::{Aliasing, Alignments, Divergence, DivergenceAnalysis, Restricted};
use crate::ir::{
    Access, Block, Builder, Edge, Function, Heat, Kind, Location, Op, Terminator, Type, Val, Value,
    Var,
};
use crate::target::{Context, Target};
use memory::Lanes;
use records::{Record, Records, find_records};
use routine::Outputs;

/// What the pass may assume and do.
#[derive(Clone, Copy)]
pub(crate) struct Choices {
    pub(crate) target: Target,
    /// Whether a context runs a whole work-group.
    pub(crate) has_group: bool,
    pub(crate) restricted: Restricted,
    /// If not, every access that is not uniform is a gather or a scatter.
    pub(crate) makes_block_accesses: bool,
}

/// The function's loops must be canonical.
pub(crate) fn vectorize(function: &Function, choices: Choices) -> Result<Function, String> {
    let analysis = DivergenceAnalysis::of(function)?;
    let is_routine = function.kind == Kind::Routine;
    let builder = Builder::of_kind(if is_routine {
        Kind::Routine
    } else {
        Kind::Kernel
    });
    let (context, outputs) = if is_routine {
        routine::begin(&builder, function, choices.target)
    } else {
        let context = Context::begin(&builder, function, choices.target, choices.has_group);
        (context, Outputs::new())
    };
    Vectorizer::new(&builder, function, &analysis, choices, context, outputs).run();
    Ok(builder.finish())
}

struct Vectorizer<'b> {
    builder: &'b Builder,
    source: &'b Function,
    analysis: &'b DivergenceAnalysis<'b>,
    context: Context<'b>,
    choices: Choices,
    aliasing: Aliasing<'b>,
    alignments: Alignments<'b>,
    outputs: Outputs,
    reconvergence_points: SecondaryMap<Block, bool>,
    /// Where the wavefront goes to run a source block.
    entries: SecondaryMap<Block, Option<Block>>,
    /// The lanes that have arrived at a source block.
    arrivals: SecondaryMap<Block, Option<Var>>,
    /// The lanes with which a source block ran.
    masks: SecondaryMap<Block, Option<Val<'b>>>,
    /// What a value has become; for a strided one, in lane 0.
    values: SecondaryMap<Value, Option<Val<'b>>>,
    params: SecondaryMap<Value, Option<Var>>,
    /// For a value that is used after a divergent loop, what each lane last computed.
    live_outs: SecondaryMap<Value, Option<Var>>,
    /// The variables that start afresh in a source block, and whether they are masks.
    resets: SecondaryMap<Block, Vec<(Var, bool)>>,
}

impl<'b> Vectorizer<'b> {
    fn new(
        builder: &'b Builder,
        source: &'b Function,
        analysis: &'b DivergenceAnalysis<'b>,
        choices: Choices,
        context: Context<'b>,
        outputs: Outputs,
    ) -> Self {
        Self {
            builder,
            source,
            analysis,
            context,
            choices,
            aliasing: Aliasing::of(source, analysis, choices.restricted),
            alignments: Alignments::of(source, analysis.layout.blocks()),
            outputs,
            reconvergence_points: analysis.reconvergence_points(),
            entries: SecondaryMap::new(),
            arrivals: SecondaryMap::new(),
            masks: SecondaryMap::new(),
            values: SecondaryMap::new(),
            params: SecondaryMap::new(),
            live_outs: SecondaryMap::new(),
            resets: SecondaryMap::new(),
        }
    }

    fn run(mut self) {
        let blocks = self.analysis.layout.blocks();
        blocks.iter().for_each(|&block| self.declare_block(block));
        self.declare_live_outs();
        self.builder.set(
            self.arrivals(Function::ENTRY),
            self.context.lanes.lane_mask(),
        );
        self.go_to(Some(Function::ENTRY));
        for &block in blocks {
            let mask = self.enter(block);
            let mask = self.vectorize_body(block, mask);
            self.masks[block] = Some(mask);
            self.vectorize_terminator(block, mask);
        }
    }

    fn declare_block(&mut self, block: Block) {
        let b = self.builder;
        let anchor = self
            .analysis
            .layout
            .anchor(block)
            .filter(|_| self.analysis.is_masked(block));
        // The test for lanes lies on the path of whoever may send them.
        self.entries[block] = Some(b.block(self.source[anchor.unwrap_or(block)].heat));
        let arrivals = b.var(Type::Bool);
        self.arrivals[block] = Some(arrivals);
        let mut vars = vec![(arrivals, true)];
        for &param in &self.source[block].params {
            let var = b.var(self.source[param].ty);
            self.params[param] = Some(var);
            vars.push((var, false));
        }
        if let Some(anchor) = anchor {
            self.resets[anchor].extend(vars);
        }
    }

    fn declare_live_outs(&mut self) {
        let source = self.source;
        let analysis = self.analysis;
        let mut escapes = Vec::new();
        for &block in analysis.layout.blocks() {
            let args = source[block]
                .insts
                .iter()
                .flat_map(|&inst| source[inst].args.iter().copied());
            let used = args.chain(source[block].terminator.values());
            escapes.extend(used.filter_map(|value| Some((value, analysis.escape(value, block)?))));
        }
        escapes.sort_by_key(|&(value, preheader)| (value, analysis.layout.position(preheader)));
        escapes.dedup_by_key(|&mut (value, _)| value);
        for (value, preheader) in escapes {
            let var = self.builder.var(source[value].ty);
            self.live_outs[value] = Some(var);
            self.resets[preheader].push((var, false));
        }
    }

    fn arrivals(&self, block: Block) -> Var {
        self.arrivals[block].expect("every block is declared")
    }

    fn entry(&self, block: Option<Block>) -> Block {
        let entry = block.and_then(|block| self.entries[block]);
        entry.unwrap_or(self.context.end)
    }

    fn go_to(&self, block: Option<Block>) {
        self.builder.jump(self.entry(block));
    }

    /// Passes the block by if no lane has come, and gives its mask.
    fn enter(&self, block: Block) -> Val<'b> {
        let b = self.builder;
        b.switch_to(self.entry(Some(block)));
        b.set_location(Location::default());
        let first = self.source[block].insts.first();
        if first.is_some_and(|&it| self.source[it].op == Op::AllActive)
            && !self.analysis.is_masked(block)
        {
            return b.truth(true);
        }
        let anchor = self
            .analysis
            .layout
            .anchor(block)
            .filter(|_| self.reconvergence_points[block]);
        if let Some(mask) = anchor.and_then(|anchor| self.masks[anchor]) {
            return mask;
        }
        let mask = b.get(self.arrivals(block));
        if self.analysis.is_masked(block) {
            let body = b.block(self.source[block].heat);
            b.branch(mask.any(), body, self.entry(self.analysis.next(block, [])));
            b.switch_to(body);
        }
        mask
    }

    /// Gives the lanes that are active at the end.
    fn vectorize_body(&mut self, block: Block, mut mask: Val<'b>) -> Val<'b> {
        let b = self.builder;
        for &(var, is_mask) in &self.resets[block] {
            if is_mask {
                b.set(var, b.truth(false))
            } else {
                b.forget(var)
            }
        }
        let data = &self.source[block];
        let records = match self.choices.makes_block_accesses {
            true => find_records(self.source, self.analysis, &self.aliasing, block),
            false => Default::default(),
        };
        for &value in data.params.iter().chain(&data.insts) {
            b.set_location(self.source[value].location);
            if self.source[value].op == Op::SetActive {
                mask = self.lanes(self.source[value].args[0], block).all();
                continue;
            }
            match records.get(&value) {
                Some(record) if record.place() != value => {}
                Some(record) if record.is_stored => self.store_records(record, block, mask),
                Some(record) => self.load_records(record, block, mask),
                None => self.define(value, self.vectorize_inst(value, block, mask), block, mask),
            }
        }
        mask
    }

    fn define(&mut self, value: Value, vectorized: Option<Val<'b>>, block: Block, mask: Val<'b>) {
        let b = self.builder;
        self.values[value] = vectorized;
        if let Some(var) = self.live_outs[value] {
            b.set(var, mask.select(self.lanes(value, block).all(), b.get(var)));
        }
    }

    fn vectorize_inst(&self, value: Value, block: Block, mask: Val<'b>) -> Option<Val<'b>> {
        let b = self.builder;
        let inst = &self.source[value];
        let arg = |index: usize| self.lanes(inst.args[index], block);
        let address = || match self.choices.makes_block_accesses {
            true => arg(0),
            false => arg(0).map(|each| each),
        };

        Some(match inst.op {
            Op::Param => b.get(self.params[value]?),
            Op::Active => mask,
            Op::AllActive => return None,
            Op::LaneId => b.word(0),
            Op::Wavefront(register) => self.context.of_wavefront(register),
            Op::ArgumentTarget(offset, _) => self.context.argument_targets[&offset],
            Op::Translate if !self.choices.target.translates_addresses() => arg(0).all(),
            Op::Translate => memory::translate(arg(0), arg(1), mask),
            Op::Load(declared) => load::load(
                address(),
                self.access(declared, value),
                mask,
                self.source[block].heat,
            ),
            // It may have been hoisted out of the mask of its users. Its word is there in every lane.
            Op::ConstantLoad if !matches!(arg(0), Lanes::Strided(_, 0)) => {
                b.op(Op::Gather, Type::Word, &[arg(0).all(), b.truth(true)])
            }
            Op::ReadLane => arg(0).in_lane(arg(1).all()),
            Op::Store(declared) => {
                store::store(address(), arg(1), self.access(declared, value), mask);
                return None;
            }
            Op::Output(index) => {
                let output = self.outputs[&index];
                b.set(output, mask.select(arg(0).all(), b.get(output)));
                return None;
            }
            Op::Call(callee) => {
                let is_uniform = self.analysis.divergence(value) != Divergence::Varying;
                let mut args = vec![routine::mask_of_call(callee, is_uniform, mask)];
                args.extend((0..inst.args.len()).map(|index| arg(index).all()));
                b.op(inst.op, inst.ty, &args)
            }
            Op::Result(_) => {
                let result = arg(0).all().unary(inst.op, inst.ty);
                match (
                    self.source[inst.args[0]].op,
                    self.analysis.divergence(value),
                ) {
                    (Op::Call(callee), Divergence::UNIFORM) => {
                        routine::uniform_result(callee, result, mask)
                    }
                    _ => result,
                }
            }
            op => {
                let in_lane_0 =
                    self.analysis.divergence(value) != Divergence::Varying && op != Op::Ballot;
                let args = (0..inst.args.len()).map(|index| arg(index).form(in_lane_0));
                b.op(op, inst.ty, &args.collect::<SmallVec<[_; 3]>>())
            }
        })
    }

    /// What is known of the access that `inst` makes.
    fn access(&self, declared: Access, inst: Value) -> Access {
        let proved = self.alignments.bytes(self.source[inst].args[0]);
        Access {
            align: declared.align.max(proved),
            ..declared
        }
    }

    /// Where the records lie, and whether they are not aligned to words.
    fn locate(&self, record: &Record, block: Block, mask: Val<'b>) -> (Records<'b>, Val<'b>) {
        let first = self.lanes(record.base, block).form(true) + record.start();
        let is_aligned = record.fields().any(|(inst, _)| match self.source[inst].op {
            Op::Load(declared) | Op::Store(declared) => self.access(declared, inst).align >= 4,
            _ => false,
        });
        let records = Records {
            first,
            words: record.words,
            mask,
        };
        (records, self.builder.truth(!is_aligned) & (first & 3).ne(0))
    }

    fn load_records(&mut self, record: &Record, block: Block, mask: Val<'b>) {
        let b = self.builder;
        let (records, is_misaligned) = self.locate(record, block, mask);
        let (loads, fields): (Vec<Value>, Vec<u32>) = record.fields().unzip();
        let results: Vec<Var> = loads.iter().map(|_| b.var(Type::Word)).collect();
        let set_all = |values: Vec<Val<'b>>| {
            results
                .iter()
                .zip(values)
                .for_each(|(&var, value)| b.set(var, value));
        };
        let gather = |(&load, &field): (&Value, &u32)| {
            let Op::Load(declared) = self.source[load].op else {
                unreachable!("the record is of loads");
            };
            let address = Lanes::Strided(records.first + 4 * field, 4 * record.words);
            load::load(address, self.access(declared, load), mask, Heat::Aside)
        };
        b.if_else(
            is_misaligned | (!mask).any(),
            Heat::Aside,
            || set_all(loads.iter().zip(&fields).map(gather).collect()),
            || set_all(records.load(&fields)),
        );
        for (&load, var) in loads.iter().zip(results) {
            self.define(load, Some(b.get(var)), block, mask);
        }
    }

    fn store_records(&self, record: &Record, block: Block, mask: Val<'b>) {
        let (records, is_misaligned) = self.locate(record, block, mask);
        let arg = |store: Value, index: usize| self.lanes(self.source[store].args[index], block);
        let in_bytes = || {
            for (store, _) in record.fields() {
                store::store_in_pieces(arg(store, 0), arg(store, 1), 4, 1, mask);
            }
        };
        let fields = record
            .fields()
            .map(|(store, field)| (field, arg(store, 1).all()));
        let in_lines = || records.store(&fields.collect::<Vec<_>>());
        self.builder
            .if_else(is_misaligned, Heat::Cold, in_bytes, in_lines);
    }

    /// `value` as `user` sees it.
    fn lanes(&self, value: Value, user: Block) -> Lanes<'b> {
        let b = self.builder;
        if let Some(var) =
            self.live_outs[value].filter(|_| self.analysis.escape(value, user).is_some())
        {
            return Lanes::Varying(b.get(var));
        }
        let inst = &self.source[value];
        let vectorized = match inst.op {
            Op::Const(bits) => b.constant(inst.ty, bits),
            _ => self.values[value].unwrap_or_else(|| b.undefined(inst.ty)),
        };
        match self.analysis.divergence(value).stride() {
            Some(stride) => Lanes::Strided(vectorized, stride),
            None => Lanes::Varying(vectorized),
        }
    }

    fn vectorize_terminator(&self, block: Block, mask: Val<'b>) {
        let b = self.builder;
        match &self.source[block].terminator {
            Terminator::Return | Terminator::Fallback => self.go_to(self.analysis.next(block, [])),
            Terminator::Jump(edge) => self.follow(block, edge, mask),
            Terminator::Branch(condition, edges) if self.analysis.diverges(block) => {
                let condition = self.lanes(*condition, block).all();
                // Nobody asks which lanes have come to a reconvergence point, so its mask is the
                // one to derive from the other.
                let (taken, other) = if self.reconvergence_points[edges[0].target] {
                    let other = mask & !condition;
                    (mask ^ other, other)
                } else {
                    let taken = mask & condition;
                    (taken, mask ^ taken)
                };
                // A lane that goes elsewhere gets its own arguments if it ever comes to the target.
                let writes = match edges[0].target == edges[1].target {
                    true => other,
                    false => mask,
                };
                self.send(block, &edges[0], taken, mask);
                self.send(block, &edges[1], other, writes);
                self.go_to(
                    self.analysis
                        .next(block, edges.iter().map(|edge| edge.target)),
                );
            }
            Terminator::Branch(condition, edges) => {
                let arms = [Heat::Hot; 2].map(|heat| b.block(heat));
                b.branch(self.lanes(*condition, block).all(), arms[0], arms[1]);
                for (arm, edge) in arms.into_iter().zip(edges) {
                    b.switch_to(arm);
                    self.follow(block, edge, mask);
                }
            }
        }
    }

    fn follow(&self, block: Block, edge: &Edge, mask: Val<'b>) {
        self.send(block, edge, mask, mask);
        self.go_to(self.analysis.next(block, [edge.target]));
    }

    /// Lets the lanes of `mask` arrive at the edge's target, and gives its arguments to those of
    /// `writes`, which may be more.
    fn send(&self, block: Block, edge: &Edge, mask: Val<'b>, writes: Val<'b>) {
        let b = self.builder;
        let joins_others = self.analysis.is_masked(edge.target);
        let arrivals = self.arrivals(edge.target);
        b.set(
            arrivals,
            if joins_others {
                b.get(arrivals) | mask
            } else {
                mask
            },
        );
        for (&param, &arg) in self.source[edge.target].params.iter().zip(&edge.args) {
            let var = self.params[param].expect("every parameter is declared");
            let value = self
                .lanes(arg, block)
                .form(self.analysis.divergence(param) != Divergence::Varying);
            b.set(
                var,
                if joins_others {
                    writes.select(value, b.get(var))
                } else {
                    value
                },
            );
        }
    }
}
