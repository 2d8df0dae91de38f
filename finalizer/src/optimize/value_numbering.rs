//! The pass `number-values`: constant folding, global value numbering and loop-invariant code
//! motion. It makes every instruction again, through an [`Editor`] that does all three.
//!
//! ```text
//! loop:                               v1 = shl n, 3
//!     v1 = mul n, 8          ►    loop:
//!     v2 = shl n, 3                   store v1, v1
//!     store v1, v2
//! ```
//!
//! After `vectorize`, the whole kernel is a loop over wavefronts. So whatever depends on the arguments
//! alone is then computed once for each hardware thread, in scalar registers.

use crate::analysis::{Graph, Loops};
use crate::ir::{Aliases, Editor, Function, Values};

/// The function's loops must be canonical.
pub(crate) fn number_values(function: &mut Function) {
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    let order = graph.order().to_vec();
    let mut editor = Editor::numbering(std::mem::take(function), graph, loops);
    let mut aliases = Aliases::default();
    for block in order {
        editor.block = block;
        for old in std::mem::take(&mut editor.function[block].insts) {
            let inst = &editor.function[old];
            let args: Values = inst.args.iter().map(|&arg| aliases.resolve(arg)).collect();
            editor.location = inst.location;
            aliases.insert(old, editor.op(inst.op, inst.ty, &args));
        }
        editor.function[block]
            .terminator
            .map_values(|value| aliases.resolve(value));
    }
    *function = editor.function;
}
