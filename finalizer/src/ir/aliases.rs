//! Values that stand for others, until a pass rewrites their uses.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::{Block, Function, Value};

#[derive(Default)]
pub(crate) struct Aliases(SecondaryMap<Value, PackedOption<Value>>);

impl Aliases {
    pub(crate) fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = new.into();
    }

    pub(crate) fn contains(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    pub(crate) fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.0[value].expand() {
            // Halving the path keeps long chains from being walked again and again.
            if self.contains(next) {
                self.0[value] = self.0[next];
            }
            value = next;
        }
        value
    }

    pub(crate) fn apply(mut self, function: &mut Function, blocks: &[Block]) {
        if self.0.is_empty() {
            return;
        }
        for &block in blocks {
            let data = &mut function.blocks[block];
            for &value in &data.insts {
                for arg in &mut function.insts[value].args {
                    *arg = self.resolve(*arg);
                }
            }
            data.terminator.map_values(|value| self.resolve(value));
        }
    }
}
