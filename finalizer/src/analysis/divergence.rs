//! Divergence analysis: how values differ among lanes, and where lanes part and reconverge.
//!
//! The wavefront goes through the blocks in [`Layout`] order. Lanes that go to a block other than the
//! next one *wait* there, and the wavefront always goes on to the first block that might have lanes
//! waiting. This is Moll and Hack's "Partial Control-Flow Linearization": a uniform branch stays a
//! branch, even inside divergent code.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Graph, Layout, Loop, Loops};
use crate::ir::{Behavior, Block, Effect, Function, Op, Terminator, Value};
use crate::target;

/// How a value differs among the active lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Divergence {
    /// Nothing is known yet, or the value is undefined.
    #[default]
    Unknown,
    /// Each lane has this much more than the one before.
    Strided(u32),
    Varying,
}

impl Divergence {
    pub(crate) const UNIFORM: Self = Self::Strided(0);

    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, divergence) | (divergence, Self::Unknown) => divergence,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }

    pub(crate) fn stride(self) -> Option<u32> {
        match self {
            Self::Unknown => Some(0),
            Self::Strided(stride) => Some(stride),
            Self::Varying => None,
        }
    }
}

/// Each position at which lanes may wait keeps a mask alive, and time and memory grow with the square
/// of their number.
const MAX_WAITING_BLOCKS: usize = 1000;

/// Positions in the layout, in order.
type Positions = SmallVec<[u32; 6]>;

pub(crate) struct DivergenceAnalysis<'f> {
    function: &'f Function,
    /// Whether uniform means the same in the whole work-group, rather than in a wavefront.
    spans_group: bool,
    pub(crate) layout: Layout,
    loops: Loops,
    defining_blocks: SecondaryMap<Value, Option<Block>>,
    divergences: SecondaryMap<Value, Divergence>,
    /// The later blocks at which lanes may be waiting while a block runs.
    waiting: SecondaryMap<Block, Positions>,
    /// Blocks at which lanes may wait.
    is_masked: SecondaryMap<Block, bool>,
    /// Loops that lanes may leave at different times.
    divergent_loops: FxHashSet<Loop>,
    changed: bool,
}

/// Whether two wavefronts may get different results from the same arguments. A plain load does not,
/// as it would race with whoever changes its word between two barriers.
fn differs_among_wavefronts(op: Op) -> bool {
    match op {
        Op::Load(access) => access.is_volatile,
        Op::ScalarLoad(_) | Op::Ballot => true,
        _ => op.effect() == Effect::Writes || target::is_of_wavefront(op),
    }
}

impl<'f> DivergenceAnalysis<'f> {
    /// The function's loops must be canonical.
    pub(crate) fn of(function: &'f Function) -> Result<Self, String> {
        Self::run(function, false)
    }

    /// As [`Self::of`], as if all work-items of a work-group were the lanes of one wavefront.
    pub(crate) fn in_group(function: &'f Function) -> Result<Self, String> {
        Self::run(function, true)
    }

    fn run(function: &'f Function, spans_group: bool) -> Result<Self, String> {
        let graph = Graph::of(function);
        let loops = Loops::of(&graph);
        let defining_blocks = function.defining_blocks(graph.order());
        let mut analysis = Self {
            function,
            spans_group,
            layout: Layout::of(&graph, &loops),
            loops,
            defining_blocks,
            divergences: SecondaryMap::new(),
            waiting: SecondaryMap::new(),
            is_masked: SecondaryMap::new(),
            divergent_loops: FxHashSet::default(),
            changed: true,
        };
        let blocks = analysis.layout.blocks().to_vec();
        while std::mem::take(&mut analysis.changed) {
            for &block in &blocks {
                if analysis.waiting[block].len() > MAX_WAITING_BLOCKS {
                    return Err(format!(
                        "divergent branches nest more than {MAX_WAITING_BLOCKS} deep"
                    ));
                }
                analysis.visit_values(block);
                analysis.visit_exit(block);
            }
        }
        Ok(analysis)
    }

    /// The divergence of `value` where it is defined.
    pub(crate) fn divergence(&self, value: Value) -> Divergence {
        match self.function[value].op {
            Op::Const(_) => Divergence::UNIFORM,
            _ => self.divergences[value],
        }
    }

    /// The divergence of `value` as `user` sees it.
    pub(crate) fn divergence_in(&self, value: Value, user: Block) -> Divergence {
        match self.escape(value, user) {
            Some(_) => Divergence::Varying,
            None => self.divergence(value),
        }
    }

    /// If lanes reach `user` with `value` from different iterations of a loop, the preheader of the
    /// outermost such loop.
    pub(crate) fn escape(&self, value: Value, user: Block) -> Option<Block> {
        let defining_block =
            self.defining_blocks[value].filter(|&defining_block| defining_block != user)?;
        let left = self.loops.left(defining_block, user);
        let outermost = left
            .filter(|left| self.divergent_loops.contains(left))
            .last()?;
        Some(self.loops[outermost].preheader)
    }

    /// Whether `value` is defined in a loop that lanes may leave at different times.
    pub(crate) fn is_of_divergent_loop(&self, value: Value) -> bool {
        let is_divergent = |it: Loop| self.divergent_loops.contains(&it);
        self.defining_blocks[value].is_some_and(|block| self.loops.around(block).any(is_divergent))
    }

    pub(crate) fn is_masked(&self, block: Block) -> bool {
        self.is_masked[block]
    }

    pub(crate) fn diverges(&self, block: Block) -> bool {
        let condition = self.function[block].terminator.condition();
        condition
            .is_some_and(|condition| self.divergence_in(condition, block) == Divergence::Varying)
    }

    /// Where the wavefront goes from `block` when its lanes have gone to `targets`; nowhere if no
    /// lane is left.
    pub(crate) fn next(
        &self,
        block: Block,
        targets: impl IntoIterator<Item = Block>,
    ) -> Option<Block> {
        let positions = targets
            .into_iter()
            .map(|target| self.layout.position(target));
        let position = positions
            .chain(self.waiting[block].first().copied())
            .min()?;
        Some(self.layout.blocks()[position as usize])
    }

    /// The blocks that are reached by all the lanes that ran their anchor, and so need no mask of
    /// their own. That holds if no edge in between leads past them.
    pub(crate) fn reconvergence_points(&self) -> SecondaryMap<Block, bool> {
        let mut reconvergence_points = SecondaryMap::new();
        let mut leaps: Vec<(u32, u32)> = Vec::new();
        for (position, &block) in (0..).zip(self.layout.blocks()) {
            while leaps.pop_if(|&mut (_, to)| to <= position).is_some() {}
            if let Some(anchor) = self.layout.anchor(block) {
                let is_passed = leaps
                    .last()
                    .is_some_and(|&(from, _)| from >= self.layout.position(anchor));
                reconvergence_points[block] = self.is_masked[block] && !is_passed;
            }
            let targets = self.function[block].terminator.targets();
            let farthest = targets.map(|target| self.layout.position(target)).max();
            leaps.push((position, farthest.unwrap_or(u32::MAX)));
        }
        reconvergence_points
    }

    fn meet(&mut self, value: Value, divergence: Divergence) -> bool {
        let divergence = self.divergences[value].meet(divergence);
        std::mem::replace(&mut self.divergences[value], divergence) != divergence
    }

    fn visit_values(&mut self, block: Block) {
        let data = &self.function[block];
        for &param in &data.params {
            if self.is_masked[block] {
                self.meet(param, Divergence::Varying);
            }
        }
        for &value in &data.insts {
            self.meet(value, self.transfer(value, block));
        }
    }

    fn transfer(&self, value: Value, block: Block) -> Divergence {
        let inst = &self.function[value];
        let divergence = |index: usize| self.divergence_in(inst.args[index], block);
        let stride = |index: usize| divergence(index).stride();
        let constant = || {
            self.function
                .as_constant(inst.args[1])
                .map(|bits| bits as u32)
        };
        let strided = match inst.op {
            Op::LaneId => Some(1),
            op if self.spans_group && differs_among_wavefronts(op) => None,
            op if op.is_always_uniform() && !self.spans_group => Some(0),
            Op::Active | Op::LaneMask | Op::Shuffle | Op::Input(_) | Op::BlockLoad(_) => None,
            Op::Call(routine) if routine.behavior() == Behavior::Varying => None,
            _ if (0..inst.args.len()).all(|index| stride(index) == Some(0)) => Some(0),
            Op::Add => stride(0).zip(stride(1)).map(|(a, b)| a.wrapping_add(b)),
            Op::Sub => stride(0).zip(stride(1)).map(|(a, b)| a.wrapping_sub(b)),
            Op::Mul => stride(0).zip(constant()).map(|(a, b)| a.wrapping_mul(b)),
            Op::Shl => stride(0).zip(constant()).map(|(a, b)| a.wrapping_shl(b)),
            Op::Select if stride(0) == Some(0) => divergence(1).meet(divergence(2)).stride(),
            _ => None,
        };
        strided.map_or(Divergence::Varying, Divergence::Strided)
    }

    fn visit_exit(&mut self, block: Block) {
        let terminator = &self.function[block].terminator;
        let diverges = self.diverges(block);
        let first_waiting = self.next(block, []);
        for edge in terminator.edges() {
            let is_back_edge = self.layout.position(edge.target) <= self.layout.position(block);
            for (&param, &arg) in self.function[edge.target].params.iter().zip(&edge.args) {
                self.changed |= self.meet(param, self.divergence_in(arg, block)) && is_back_edge;
            }
            for left in self.loops.left(block, edge.target) {
                let others_stay =
                    first_waiting.is_some_and(|other| self.loops.contains(left, other));
                if diverges || others_stay {
                    self.changed |= self.divergent_loops.insert(left);
                }
            }
        }

        // With no lane here, or none left, the wavefront passes on.
        if self.is_masked[block] || matches!(terminator, Terminator::Return) {
            self.route(block, &[]);
        }
        let targets: SmallVec<[Block; 2]> = terminator.targets().collect();
        if diverges {
            targets
                .iter()
                .for_each(|&target| self.is_masked[target] = true);
            self.route(block, &targets);
        } else {
            targets
                .iter()
                .for_each(|&target| self.route(block, &[target]));
        }
    }

    /// Notes that the lanes waiting during `block`, and those at `targets`, wait during the next one.
    fn route(&mut self, block: Block, targets: &[Block]) {
        let Some(next) = self.next(block, targets.iter().copied()) else {
            return;
        };
        let next_position = self.layout.position(next);
        let mut positions = self.waiting[next].clone();
        let before = positions.len();
        positions.extend_from_slice(&self.waiting[block]);
        for &target in targets.iter().filter(|&&target| target != next) {
            self.is_masked[target] = true;
            positions.push(self.layout.position(target));
        }
        positions.retain(|position| *position != next_position);
        positions.sort();
        positions.dedup();
        self.changed |= positions.len() > before && next_position <= self.layout.position(block);
        self.waiting[next] = positions;
    }
}
