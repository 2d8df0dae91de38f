//! The pass `fuse`: where math is relaxed and the platform has `fma`, a product joins its sum.
//!
//! ```text
//! v3 = math.relaxed.mul.near v0, v1
//! v4 = math.relaxed.add.near v3, v2    ►    v4 = math.float.f32.fma.near v0, v1, v2
//! ```

use crate::ir::{Direction, FloatOp, Format, Function, Graph, Math, Op, Type, Value};

const NEAREST: Direction = Direction::NearestEven;

pub(crate) fn fuse_products(function: &mut Function) -> bool {
    let order = Graph::order_of(function);
    let uses = function.uses(&order);
    let defining_blocks = function.defining_blocks(&order);
    let mut has_changed = false;
    for block in order {
        for value in std::mem::take(&mut function[block].insts) {
            // A product from outside a loop is cheaper where it is.
            let is_product = |&index: &usize| {
                let arg = function[value].args[index];
                function[arg].op == Op::Math(Math::Relaxed(FloatOp::Multiply(NEAREST)))
                    && uses[arg] == 1
                    && defining_blocks[arg] == defining_blocks[value]
            };
            if let Op::Math(Math::Relaxed(op @ (FloatOp::Add(_) | FloatOp::Subtract(_)))) =
                function[value].op
                && let Some(index) = (0..2).find(is_product)
            {
                let negation = fuse(function, value, index, op == FloatOp::Subtract(NEAREST));
                function[block].insts.extend(negation);
                has_changed = true;
            }
            function[block].insts.push(value);
        }
    }
    has_changed
}

/// The argument of `sum` at `index` is the product. Gives an instruction that must come before.
fn fuse(function: &mut Function, sum: Value, index: usize, subtracts: bool) -> Option<Value> {
    let [product, addend] = [index, 1 - index].map(|it| function[sum].args[it]);
    let mut args = [function[product].args[0], function[product].args[1], addend];
    let negation = subtracts.then(|| {
        let negated = &mut args[if index == 0 { 2 } else { 1 }];
        let sign = function.constant(Type::Word, Format::Single.sign_bit());
        *negated = function.make(
            Op::Xor,
            Type::Word,
            &[*negated, sign],
            function[sum].location,
        );
        *negated
    });
    function.insts[sum].op = Op::Math(Math::Float(Format::Single, FloatOp::MultiplyAdd(NEAREST)));
    function.insts[sum].args = args[..].into();
    negation
}
