//! The reachable blocks in reverse postorder, their predecessors, and dominance.
//!
//! Dominators follow Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Function};

#[derive(Clone)]
pub(crate) struct Graph {
    order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

#[derive(Clone, Default)]
struct Node {
    predecessors: SmallVec<[Block; 2]>,
    /// The index in `order`.
    rank: u32,
    /// The rank of the immediate dominator.
    dominator: u32,
    /// The blocks that this one dominates have the numbers `number..number + dominated`.
    number: u32,
    dominated: u32,
}

impl Graph {
    pub(crate) fn of(function: &Function) -> Self {
        let order = Self::order_of(function);
        let mut nodes: SecondaryMap<Block, Node> = SecondaryMap::new();
        nodes.resize(function.blocks.len());
        for (rank, &block) in (0..).zip(&order) {
            nodes[block].rank = rank;
            for target in function[block].terminator.targets() {
                nodes[target].predecessors.push(block);
            }
        }
        let mut graph = Self { order, nodes };
        graph.find_dominators();
        graph.number_dominator_tree();
        graph
    }

    /// The reverse postorder alone. A branch's first target comes before its second where it can.
    pub(crate) fn order_of(function: &Function) -> Vec<Block> {
        let mut order = Vec::with_capacity(function.blocks.len());
        let mut seen: SecondaryMap<Block, bool> = SecondaryMap::new();
        let mut path = vec![(
            Function::ENTRY,
            function[Function::ENTRY].terminator.targets(),
        )];
        while let Some((block, targets)) = path.last_mut() {
            match targets.next_back() {
                Some(target) if std::mem::replace(&mut seen[target], true) => {}
                Some(target) => path.push((target, function[target].terminator.targets())),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    fn find_dominators(&mut self) {
        const UNKNOWN: u32 = u32::MAX;
        let mut dominators = vec![UNKNOWN; self.order.len()];
        dominators[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (rank, &block) in self.order.iter().enumerate().skip(1) {
                let common = |mut a: u32, mut b: u32| {
                    while a != b {
                        (a, b) = (a.min(b), dominators[a.max(b) as usize]);
                    }
                    a
                };
                // From the last one backwards, a chain of branches to one block takes linear time.
                let ranks = self.predecessors(block).iter().rev().map(|&p| self.rank(p));
                let known = ranks.filter(|&rank| dominators[rank as usize] != UNKNOWN);
                let dominator = known.reduce(common).unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut dominators[rank], dominator) != dominator;
            }
        }
        for (&block, dominator) in self.order.iter().zip(dominators) {
            self.nodes[block].dominator = dominator;
        }
    }

    fn number_dominator_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.nodes[block].dominated += 1;
            if block != Function::ENTRY {
                let dominator = self.dominator(block);
                let size = self.nodes[block].dominated;
                self.nodes[dominator].dominated += size;
            }
        }
        let mut next_free = vec![1; self.order.len()];
        for (rank, &block) in self.order.iter().enumerate().skip(1) {
            let node = &mut self.nodes[block];
            node.number = next_free[node.dominator as usize];
            next_free[node.dominator as usize] += node.dominated;
            next_free[rank] = node.number + 1;
        }
    }

    /// The reachable blocks, each after those that dominate it.
    pub(crate) fn order(&self) -> &[Block] {
        &self.order
    }

    pub(crate) fn rank(&self, block: Block) -> u32 {
        self.nodes[block].rank
    }

    /// Lists a block once for each edge from it, in order.
    pub(crate) fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    /// The immediate dominator; for the entry, itself.
    pub(crate) fn dominator(&self, block: Block) -> Block {
        self.order[self.nodes[block].dominator as usize]
    }

    pub(crate) fn reaches(&self, block: Block) -> bool {
        self.nodes[block].dominated > 0
    }

    /// The block's place in a walk of the dominator tree.
    pub(crate) fn preorder(&self, block: Block) -> u32 {
        self.nodes[block].number
    }

    pub(crate) fn dominates(&self, dominator: Block, block: Block) -> bool {
        let dominator = &self.nodes[dominator];
        self.nodes[block].number.wrapping_sub(dominator.number) < dominator.dominated
    }
}

/// For each block, the blocks that lead to it and the indices of their edges.
pub(crate) type IncomingEdges = SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>;

pub(crate) fn incoming_edges(function: &Function, order: &[Block]) -> IncomingEdges {
    let mut incoming = IncomingEdges::with_capacity(function.blocks.len());
    for &block in order {
        for (index, target) in function[block].terminator.targets().enumerate() {
            incoming[target].push((block, index));
        }
    }
    incoming
}
