//! An order of blocks in which only back edges lead backwards, each loop is contiguous, and what a
//! block dominates within its loop follows it directly.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Graph, Loops};
use crate::ir::{Block, Function};

pub(crate) struct Layout {
    blocks: Vec<Block>,
    positions: SecondaryMap<Block, u32>,
    anchors: SecondaryMap<Block, Option<Block>>,
}

impl Layout {
    pub(crate) fn of(graph: &Graph, loops: &Loops) -> Self {
        // What a block dominates outside its loop hangs from the loop's header, after the rest.
        let mut children: SecondaryMap<Block, [SmallVec<[Block; 2]>; 2]> = SecondaryMap::new();
        let mut anchors = SecondaryMap::new();
        for &block in &graph.order()[1..] {
            let dominator = graph.dominator(block);
            let left = loops.left(dominator, block).last().map(|left| &loops[left]);
            anchors[block] = Some(left.map_or(dominator, |left| left.preheader));
            let parent = left.map_or(dominator, |left| left.header);
            children[parent][usize::from(left.is_some())].push(block);
        }
        let mut blocks = Vec::with_capacity(graph.order().len());
        let mut positions = SecondaryMap::new();
        let mut waiting = vec![Function::ENTRY];
        while let Some(block) = waiting.pop() {
            positions[block] = blocks.len() as u32;
            blocks.push(block);
            waiting.extend(children[block].iter().flatten().rev());
        }
        Self {
            blocks,
            positions,
            anchors,
        }
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(crate) fn position(&self, block: Block) -> u32 {
        self.positions[block]
    }

    /// The nearest dominator of `block` that is in no loop without it.
    pub(crate) fn anchor(&self, block: Block) -> Option<Block> {
        self.anchors[block]
    }
}
