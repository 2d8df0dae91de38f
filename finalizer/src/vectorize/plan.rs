//! Finds how values differ among lanes, and where lanes part and meet again.
//!
//! The wavefront goes through the blocks in [`Layout`] order. Lanes that go to a block other than the
//! next one *wait* there, and the wavefront always goes on to the first block that might have lanes
//! waiting. This is Moll and Hack's "Partial Control-Flow Linearization": a uniform branch stays a
//! branch, even inside divergent code.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::{Graph, Layout, Loop, Loops};
use crate::ir::{Block, Exit, Function, Op, Value};

/// How a value differs among the active lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Spread {
    /// Nothing is known yet, or the value is undefined.
    #[default]
    Unseen,
    /// Each lane has this much more than the one before.
    Strided(u32),
    Varying,
}

impl Spread {
    pub(super) const UNIFORM: Self = Self::Strided(0);

    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, spread) | (spread, Self::Unseen) => spread,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }

    pub(super) fn stride(self) -> Option<u32> {
        match self {
            Self::Unseen => Some(0),
            Self::Strided(stride) => Some(stride),
            Self::Varying => None,
        }
    }
}

/// Each place at which lanes may wait keeps a mask alive, and time and memory grow with the square
/// of their number.
const MAX_WAITING_PLACES: usize = 1000;

/// Places in the layout, in order.
type Places = SmallVec<[u32; 6]>;

pub(super) struct Plan<'f> {
    function: &'f Function,
    pub(super) layout: Layout,
    loops: Loops,
    homes: SecondaryMap<Value, Option<Block>>,
    spreads: SecondaryMap<Value, Spread>,
    /// The later blocks at which lanes may be waiting while a block runs.
    waiting: SecondaryMap<Block, Places>,
    /// Blocks at which lanes may wait.
    is_masked: SecondaryMap<Block, bool>,
    /// Loops that lanes may leave at different times.
    divergent_loops: FxHashSet<Loop>,
    changed: bool,
}

impl<'f> Plan<'f> {
    /// The function's loops must have been shaped.
    pub(super) fn of(function: &'f Function) -> Result<Self, String> {
        let graph = Graph::of(function);
        let loops = Loops::of(&graph);
        let homes = function.homes(graph.order());
        let mut plan = Self {
            function,
            layout: Layout::of(&graph, &loops),
            loops,
            homes,
            spreads: SecondaryMap::new(),
            waiting: SecondaryMap::new(),
            is_masked: SecondaryMap::new(),
            divergent_loops: FxHashSet::default(),
            changed: true,
        };
        let blocks = plan.layout.blocks().to_vec();
        while std::mem::take(&mut plan.changed) {
            for &block in &blocks {
                if plan.waiting[block].len() > MAX_WAITING_PLACES {
                    return Err(format!(
                        "divergent branches nest more than {MAX_WAITING_PLACES} deep"
                    ));
                }
                plan.visit_values(block);
                plan.visit_exit(block);
            }
        }
        Ok(plan)
    }

    /// The spread of `value` where it is defined.
    pub(super) fn spread(&self, value: Value) -> Spread {
        match self.function[value].op {
            Op::Const(_) => Spread::UNIFORM,
            _ => self.spreads[value],
        }
    }

    /// The spread of `value` as `user` sees it.
    pub(super) fn spread_in(&self, value: Value, user: Block) -> Spread {
        match self.escape(value, user) {
            Some(_) => Spread::Varying,
            None => self.spread(value),
        }
    }

    /// If lanes reach `user` with `value` from different rounds of a loop, the preheader of the
    /// outermost such loop.
    pub(super) fn escape(&self, value: Value, user: Block) -> Option<Block> {
        let home = self.homes[value].filter(|&home| home != user)?;
        let left = self.loops.left(home, user);
        let outermost = left
            .filter(|left| self.divergent_loops.contains(left))
            .last()?;
        Some(self.loops[outermost].preheader)
    }

    pub(super) fn is_masked(&self, block: Block) -> bool {
        self.is_masked[block]
    }

    pub(super) fn diverges(&self, block: Block) -> bool {
        let condition = self.function[block].exit.condition();
        condition.is_some_and(|condition| self.spread_in(condition, block) == Spread::Varying)
    }

    /// Where the wavefront goes from `block` when its lanes have gone to `targets`; nowhere if no
    /// lane is left.
    pub(super) fn next(
        &self,
        block: Block,
        targets: impl IntoIterator<Item = Block>,
    ) -> Option<Block> {
        let places = targets.into_iter().map(|target| self.layout.place(target));
        let place = places.chain(self.waiting[block].first().copied()).min()?;
        Some(self.layout.blocks()[place as usize])
    }

    /// The blocks that are reached by all the lanes that ran their anchor, and so need no mask of
    /// their own. That holds if no edge in between leads past them.
    pub(super) fn reunions(&self) -> SecondaryMap<Block, bool> {
        let mut reunions = SecondaryMap::new();
        let mut leaps: Vec<(u32, u32)> = Vec::new();
        for (place, &block) in (0..).zip(self.layout.blocks()) {
            while leaps.pop_if(|&mut (_, to)| to <= place).is_some() {}
            if let Some(anchor) = self.layout.anchor(block) {
                let is_passed = leaps
                    .last()
                    .is_some_and(|&(from, _)| from >= self.layout.place(anchor));
                reunions[block] = self.is_masked[block] && !is_passed;
            }
            let targets = self.function[block].exit.targets();
            let farthest = targets.map(|target| self.layout.place(target)).max();
            leaps.push((place, farthest.unwrap_or(u32::MAX)));
        }
        reunions
    }

    fn lower(&mut self, value: Value, spread: Spread) -> bool {
        let spread = self.spreads[value].meet(spread);
        std::mem::replace(&mut self.spreads[value], spread) != spread
    }

    fn visit_values(&mut self, block: Block) {
        let data = &self.function[block];
        for &param in &data.params {
            if self.is_masked[block] {
                self.lower(param, Spread::Varying);
            }
        }
        for &value in &data.insts {
            self.lower(value, self.transfer(value, block));
        }
    }

    fn transfer(&self, value: Value, block: Block) -> Spread {
        let inst = &self.function[value];
        let spread = |index: usize| self.spread_in(inst.args[index], block);
        let stride = |index: usize| spread(index).stride();
        let constant = || {
            self.function
                .as_constant(inst.args[1])
                .map(|bits| bits as u32)
        };
        let strided = match inst.op {
            Op::LaneId => Some(1),
            op if op.is_always_uniform() => Some(0),
            Op::Active | Op::LaneMask | Op::Shuffle => None,
            _ if (0..inst.args.len()).all(|index| stride(index) == Some(0)) => Some(0),
            Op::Add => stride(0).zip(stride(1)).map(|(a, b)| a.wrapping_add(b)),
            Op::Sub => stride(0).zip(stride(1)).map(|(a, b)| a.wrapping_sub(b)),
            Op::Mul => stride(0).zip(constant()).map(|(a, b)| a.wrapping_mul(b)),
            Op::Shl => stride(0).zip(constant()).map(|(a, b)| a.wrapping_shl(b)),
            Op::Select if stride(0) == Some(0) => spread(1).meet(spread(2)).stride(),
            _ => None,
        };
        strided.map_or(Spread::Varying, Spread::Strided)
    }

    fn visit_exit(&mut self, block: Block) {
        let exit = &self.function[block].exit;
        let diverges = self.diverges(block);
        let first_waiting = self.next(block, []);
        for edge in exit.edges() {
            let is_back_edge = self.layout.place(edge.target) <= self.layout.place(block);
            for (&param, &arg) in self.function[edge.target].params.iter().zip(&edge.args) {
                self.changed |= self.lower(param, self.spread_in(arg, block)) && is_back_edge;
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
        if self.is_masked[block] || matches!(exit, Exit::Return) {
            self.route(block, &[]);
        }
        let targets: SmallVec<[Block; 2]> = exit.targets().collect();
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
        let next_place = self.layout.place(next);
        let mut places = self.waiting[next].clone();
        let before = places.len();
        places.extend_from_slice(&self.waiting[block]);
        for &target in targets.iter().filter(|&&target| target != next) {
            self.is_masked[target] = true;
            places.push(self.layout.place(target));
        }
        places.retain(|place| *place != next_place);
        places.sort();
        places.dedup();
        self.changed |= places.len() > before && next_place <= self.layout.place(block);
        self.waiting[next] = places;
    }
}
