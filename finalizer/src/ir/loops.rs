//! The nesting of natural loops.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::Block;
use super::Graph;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Loop(u32);
entity_impl!(Loop, "loop");

pub(crate) struct LoopData {
    pub(crate) header: Block,
    /// The header's immediate dominator. After `canonical-loops` it is
    /// the only way in, and leads nowhere else.
    pub(crate) preheader: Block,
    pub(crate) parent: Option<Loop>,
}

pub(crate) struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

impl Loops {
    pub(crate) fn of(graph: &Graph) -> Self {
        let mut found = Self {
            loops: PrimaryMap::new(),
            innermost: SecondaryMap::new(),
        };
        // Inner loops come first in this order.
        for &header in graph.order().iter().rev() {
            let sources = graph.predecessors(header).iter().copied();
            let latches: Vec<_> = sources.filter(|&p| graph.dominates(header, p)).collect();
            if !latches.is_empty() {
                found.add_loop(graph, header, latches);
            }
        }
        found
    }

    fn add_loop(&mut self, graph: &Graph, header: Block, mut members: Vec<Block>) {
        let new = self.loops.push(LoopData {
            header,
            preheader: graph.dominator(header),
            parent: None,
        });
        self.innermost[header] = Some(new);
        while let Some(member) = members.pop() {
            match self.around(member).last() {
                Some(outermost) if outermost == new => {}
                Some(inner) => {
                    self.loops[inner].parent = Some(new);
                    members.extend(graph.predecessors(self.loops[inner].header));
                }
                None => {
                    self.innermost[member] = Some(new);
                    members.extend(graph.predecessors(member));
                }
            }
        }
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Loop> {
        self.loops.keys()
    }

    /// The loops that contain `block`, from the innermost outwards.
    pub(crate) fn around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    /// The blocks of a loop and of the loops inside it, the header first.
    pub(crate) fn blocks(&self, id: Loop, graph: &Graph) -> Vec<Block> {
        let from_header = &graph.order()[graph.rank(self[id].header) as usize..];
        let inside = from_header
            .iter()
            .filter(|&&block| self.contains(id, block));
        inside.copied().collect()
    }

    pub(crate) fn contains(&self, outer: Loop, block: Block) -> bool {
        self.around(block).any(|around| around == outer)
    }

    /// The loops that contain `from` but not `to`, from the innermost outwards.
    pub(crate) fn left(&self, from: Block, to: Block) -> impl Iterator<Item = Loop> + '_ {
        self.around(from)
            .take_while(move |&around| !self.contains(around, to))
    }
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;

    fn index(&self, index: Loop) -> &LoopData {
        &self.loops[index]
    }
}
