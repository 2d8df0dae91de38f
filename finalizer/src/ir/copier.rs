//! Makes copies of loops and other regions, for the passes that unroll or specialize them.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Block, Builder, Function, Heat, Terminator, Val, Value, Var};

/// A value that is used outside its region passes through a variable, which every copy assigns.
pub(crate) struct Copier {
    pub(crate) builder: Builder,
    exports: FxHashMap<Value, Var>,
}

/// What each block of a region has become.
pub(crate) type Copy = FxHashMap<Block, Block>;

impl Copier {
    /// The regions must not overlap, and must stay reachable. `order` has all reachable blocks.
    pub(crate) fn new<'a>(
        function: Function,
        order: &[Block],
        regions: impl Iterator<Item = &'a [Block]>,
    ) -> Self {
        let mut region_of: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
        let mut defining_blocks: FxHashMap<Value, Block> = FxHashMap::default();
        for (index, region) in regions.enumerate() {
            for &block in region {
                region_of[block] = Some(index);
                let data = &function[block];
                defining_blocks.extend(
                    data.params
                        .iter()
                        .chain(&data.insts)
                        .map(|&value| (value, block)),
                );
            }
        }
        let b = Builder::editing(function);
        let mut exports = FxHashMap::default();
        for &block in order {
            let mut import = |value: Value| match defining_blocks.get(&value) {
                Some(&defining_block) if region_of[defining_block] != region_of[block] => {
                    b.switch_to(defining_block);
                    let var = *exports
                        .entry(value)
                        .or_insert_with(|| b.var_of(b.val(value)));
                    b.switch_to(block);
                    b.get(var).value()
                }
                _ => value,
            };
            let mut data = b.with_function(|function| std::mem::take(&mut function[block]));
            for &value in &data.insts {
                let args = b.with_function(|function| function[value].args.clone());
                let args = args.into_iter().map(&mut import).collect();
                b.with_function(|function| function.insts[value].args = args);
            }
            data.terminator.map_values(import);
            b.with_function(|function| function[block] = data);
        }
        Self {
            builder: b,
            exports,
        }
    }

    /// Copies a region whose blocks follow those that dominate them. Nothing leads to the copy yet.
    pub(crate) fn copy(&self, region: &[Block], heat: Heat) -> Copy {
        let b = &self.builder;
        let new_block = |block: Block| {
            b.with_function(|function| function.add_block(heat.max(function[block].heat)))
        };
        let copy: Copy = region
            .iter()
            .map(|&block| (block, new_block(block)))
            .collect();
        let mut values: FxHashMap<Value, Value> = FxHashMap::default();
        for block in region {
            let mut data = b.with_function(|function| function[*block].clone());
            b.switch_to(copy[block]);
            for (index, &old) in data.params.iter().chain(&data.insts).enumerate() {
                let inst = b.with_function(|function| function[old].clone());
                let new = if index < data.params.len() {
                    b.val(b.with_function(|function| function.add_param(copy[block], inst.ty)))
                } else {
                    let arg = |arg: &Value| b.val(*values.get(arg).unwrap_or(arg));
                    b.set_location(inst.location);
                    b.op(
                        inst.op,
                        inst.ty,
                        &inst
                            .args
                            .iter()
                            .map(arg)
                            .collect::<SmallVec<[Val<'_>; 3]>>(),
                    )
                };
                values.insert(old, new.value());
                if let Some(&var) = self.exports.get(&old) {
                    b.set(var, new);
                }
            }
            data.terminator
                .map_values(|value| *values.get(&value).unwrap_or(&value));
            for edge in data.terminator.edges_mut() {
                edge.target = *copy.get(&edge.target).unwrap_or(&edge.target);
            }
            b.terminate(data.terminator);
        }
        copy
    }

    pub(crate) fn change_terminator(&self, block: Block, change: impl FnOnce(&mut Terminator)) {
        self.builder
            .with_function(|function| change(&mut function[block].terminator));
    }
}
