//! The pass `specialize-images`: fits accesses to images to their samplers and formats.
//!
//! ```text
//!                                     branch <the image is RGBA8>, usual, other
//! call.image.sample d, x, 4     ►     usual: <clamp x, load a word, and unpack it>
//!                                     other: call.image.sample_with.4 d, x
//! ```
//!
//! A routine that serves every format takes about a hundred instructions and a gather. But a kernel's
//! images are mostly its arguments, so their formats are settled for the whole dispatch, and mostly
//! those are the usual ones. The kernel gets a copy that assumes so. There an access is a plain load
//! or store, which `interior`, `stencil` and `vectorize` treat like that of a buffer.

use cranelift_entity::SecondaryMap;
use hsail::{ChannelOrder, ChannelType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::interior::repeat;
use crate::image_table::{ElementFormat, LINEAR_SHIFT};
use crate::ir::{
    Abort, Block, Builder, Copier, Effect, Function, Graph, Heat, ImageAccess, ImageAction, Inst,
    Number, Op, Query, Rewriter, Routine, Terminator, Val, Value, expand,
};
use crate::library::images::{Color, Image, perform};

/// A kernel gets no copy that would have more instructions.
const MAX_SIZE: usize = 6000;
/// About what it takes to load and unpack one element.
const TAP_SIZE: usize = 40;
/// The longest chain of instructions that the test repeats.
const MAX_DEPTH: u8 = 24;

pub(crate) fn specialize_images(function: &mut Function) -> bool {
    if !function.has_op(|op| access_of(op).is_some()) {
        return false;
    }
    name_known_samplers(function);
    add_usual_copy(function);
    true
}

fn access_of(op: Op) -> Option<ImageAccess> {
    match op {
        Op::Call(Routine::Image(access)) => Some(access),
        _ => None,
    }
}

/// The format that an access most likely meets.
fn usual_format(access: ImageAccess) -> Option<ElementFormat> {
    let channel_type = match access.component {
        _ if access.geometry.is_depth() => return None,
        Number::Float => ChannelType::UnormInt8,
        Number::Signed => ChannelType::SignedInt8,
        Number::Unsigned => ChannelType::UnsignedInt8,
    };
    ElementFormat::of(ChannelOrder::Rgba, channel_type)
}

/// Lets each read through a constant sampler call a routine for just that sampler.
fn name_known_samplers(function: &mut Function) {
    expand(function, |offered| {
        let access = access_of(offered.inst.op)?;
        let ImageAction::Sample(number) = access.action else {
            return None;
        };
        let (modes, args) = offered.args.split_last()?;
        let action = ImageAction::SampleWith(number, modes.as_constant()? as u8);
        let op = Op::Call(Routine::Image(ImageAccess { action, ..access }));
        Some(offered.builder.op(op, offered.inst.ty, args))
    });
}

/// What the copy may take for granted. All of it can be tested at the kernel's start.
struct Assumptions {
    /// Accesses, each with its call and the format that it meets.
    accesses: Vec<(Value, ImageAccess, ElementFormat)>,
    /// The tests of handles, each with the outcome that lets the kernel go on.
    tests: Vec<(Value, bool)>,
}

impl Assumptions {
    fn of(function: &Function, order: &[Block]) -> Self {
        let mut depths: SecondaryMap<Value, Option<u8>> = SecondaryMap::new();
        let mut accesses = Vec::new();
        let mut tests = Vec::new();
        for &block in order {
            for &value in &function[block].insts {
                let inst = &function[value];
                depths[value] = depth_at_start(function, inst, &depths);
                if let Some(access) = access_of(inst.op)
                    && let Some(format) = usual_format(access)
                    && depths[inst.args[0]].is_some()
                {
                    accesses.push((value, access, format));
                }
            }
            let test = test_of_handle(function, block);
            tests.extend(test.filter(|&(condition, _)| depths[condition].is_some()));
        }
        Self { accesses, tests }
    }

    /// About how many instructions the accesses take in place.
    fn size(&self) -> usize {
        let taps = |access: ImageAccess| {
            let blended = 1 << access.geometry.dimensions();
            match access.action {
                ImageAction::Sample(Number::Float) => 1 + blended,
                ImageAction::SampleWith(Number::Float, modes) if is_linear(modes) => blended,
                _ => 1,
            }
        };
        self.accesses.iter().map(|it| TAP_SIZE * taps(it.1)).sum()
    }

    /// Computes whether they hold, in the current block.
    fn hold<'b>(&self, b: &'b Builder) -> Val<'b> {
        let mut repeated = FxHashMap::default();
        let mut all = b.truth(true);
        let mut seen = FxHashSet::default();
        for &(call, access, format) in &self.accesses {
            let descriptor = b.with_function(|function| function[call].args[0]);
            if seen.insert((descriptor, Some(format.codes))) {
                let image = Image {
                    descriptor: repeat(b, descriptor, &mut repeated),
                    geometry: access.geometry,
                    known: None,
                };
                all = all & image.suits(&format);
            }
        }
        for &(condition, outcome) in &self.tests {
            if seen.insert((condition, None)) {
                let holds = repeat(b, condition, &mut repeated);
                all = all & if outcome { holds } else { !holds };
            }
        }
        all
    }
}

/// The length of an instruction's chain, if its value is the same for the whole dispatch.
fn depth_at_start(
    function: &Function,
    inst: &Inst,
    depths: &SecondaryMap<Value, Option<u8>>,
) -> Option<u8> {
    let is_settled = match inst.op {
        Op::Query(query) => matches!(query, Query::KernargBase | Query::ImageBase),
        Op::Call(_) | Op::Result(_) => false,
        op => op.effect() == Effect::Pure && !inst.args.is_empty(),
    };
    let depth_of = |&arg: &Value| function.as_constant(arg).map(|_| 0).or(depths[arg]);
    let deepest =
        (inst.args.iter()).try_fold(0, |depth: u8, arg| Some(depth.max(depth_of(arg)?)))?;
    (is_settled && deepest < MAX_DEPTH).then_some(deepest + 1)
}

/// If the block ends in the test of a handle, its condition and the outcome for a good handle.
fn test_of_handle(function: &Function, block: Block) -> Option<(Value, bool)> {
    let Terminator::Branch(condition, edges) = &function[block].terminator else {
        return None;
    };
    let aborts = |value: &Value| {
        let op = function[*value].op;
        matches!(op, Op::Abort(Abort::BadImage | Abort::BadSampler))
    };
    let mut targets = edges.iter().map(|edge| &function[edge.target]);
    let failing = targets.position(|target| target.insts.iter().any(aborts))?;
    Some((*condition, failing == 1))
}

fn add_usual_copy(function: &mut Function) {
    let mut order = Graph::order_of(function).to_vec();
    let assumptions = Assumptions::of(function, &order);
    if assumptions.accesses.is_empty() || function.size() + assumptions.size() > MAX_SIZE {
        return;
    }
    // The blocks as they are become the usual copy, so that the assumptions name its values.
    let usual = function.add_block(Heat::Hot);
    function[usual] = std::mem::take(&mut function[Function::ENTRY]);
    order[0] = usual;
    let regions = [order.as_slice()].into_iter();
    let copier = Copier::new(std::mem::take(function), &order, regions);
    let other = copier.copy(&order, Heat::Aside)[&usual];
    let b = &copier.builder;
    b.switch_to(Function::ENTRY);
    b.branch(assumptions.hold(b), usual, other);
    *function = assume(&copier.builder.finish(), &assumptions);
}

fn assume(function: &Function, assumptions: &Assumptions) -> Function {
    let outcomes: FxHashMap<Value, bool> = assumptions.tests.iter().copied().collect();
    let accesses = assumptions.accesses.iter();
    let accesses: FxHashMap<Value, _> = accesses.map(|it| (it.0, (it.1, it.2))).collect();
    let order = Graph::order_of(function);
    let builder = Builder::new();
    let mut rewriter = Rewriter::new(&builder, function, &order);
    let mut colors: FxHashMap<Value, Color<'_>> = FxHashMap::default();
    for &block in &order {
        rewriter.begin_block(block);
        for &value in &function[block].insts {
            let inst = &function[value];
            if let Some(&(access, format)) = accesses.get(&value) {
                builder.set_location(inst.location);
                let args = Vec::from_iter(inst.args.iter().map(|&arg| rewriter.get(arg)));
                colors.extend(perform(access, &args, Some(format)).map(|color| (value, color)));
            } else if let Op::Result(index) = inst.op
                && let Some(color) = colors.get(&inst.args[0])
            {
                rewriter.replace(value, color[usize::from(index)]);
            } else if let Some(&outcome) = outcomes.get(&value) {
                rewriter.replace(value, builder.truth(outcome));
            } else {
                rewriter.keep(value);
            }
        }
        rewriter.end_block(block);
    }
    drop(rewriter);
    builder.finish()
}

fn is_linear(modes: u8) -> bool {
    (modes >> LINEAR_SHIFT) & 1 != 0
}
