//! The pass `suit-emulator`: avoids the two things that upstream's C emulator does unlike the hardware.
//!
//! ```text
//! v3 = gather v1, v2               v4 = select v2, v1, 0
//! v6 = shuffle v5, <uniform>  ►    v3 = gather v4, v2
//!                                  v6 = read_lane v5, <uniform>
//! ```
//!
//! It stops at a wild address even in a disabled lane, and takes a shuffle's index for a vector.

use crate::analysis::varying_values;
use crate::ir::{Function, Graph, Op, Type};

pub(crate) fn suit_emulator(function: &mut Function) {
    let order = Graph::order_of(function);
    let varies = varying_values(function, &order);
    for block in order {
        for value in std::mem::take(&mut function[block].insts) {
            let inst = function[value].clone();
            match (inst.op, &inst.args[..]) {
                (Op::Shuffle, &[_, index]) if !varies[index] => {
                    function.insts[value].op = Op::ReadLane
                }
                (Op::Gather | Op::Scatter, &[addresses, .., mask])
                    if function.as_constant(mask) != Some(Type::Bool.ones()) =>
                {
                    let args = [mask, addresses, function.constant(Type::Word, 0)];
                    let tame = function.make(Op::Select, Type::Word, &args, inst.location);
                    function[block].insts.push(tame);
                    function.insts[value].args[0] = tame;
                }
                _ => {}
            }
            function[block].insts.push(value);
        }
    }
}
