//! The pass `split-wide`: turns 64-bit values into pairs of words, and host addresses into device
//! addresses. Nyuzi's registers and addresses have 32 bits.
//!
//! ```text
//! p = argument.0 ..                   p = argument_target.0
//! q = add p, <a 32-bit offset>   ►    q = add p, offset
//! load <resolve q>                    load q
//! ```
//!
//! A value that [`pointers`](super::pointers) finds to be a pointer gets its device address as a third
//! word. If only accesses use it, the other two are dead code. Any other address becomes a `translate`,
//! which costs several trips over the I/O bus at each access.

use cranelift_entity::SecondaryMap;

use smallvec::SmallVec;

use super::pointers::{Kind, Pointers};
use crate::analysis::Graph;
use crate::ir::{
    Block, Builder, Function, Inst, Op, Order, Relation, Terminator, Type, Val, Value,
};

/// What a value has become: itself, or its low word, its high word and perhaps its device address.
type Words<'b> = SmallVec<[Val<'b>; 3]>;

/// Arguments that are taken for pointers must have at least `pointer_alignment`. If there is none,
/// each access looks its whole address up. `trusts_indices` tells whether a scaled index of 64 bits
/// stays inside its object too.
pub(crate) fn split_wide(
    function: &mut Function,
    pointer_alignment: Option<u8>,
    trusts_indices: bool,
) {
    let order = Graph::order_of(function);
    let kinds = match pointer_alignment {
        Some(_) => Pointers::classify(function, &order, trusts_indices),
        None => SecondaryMap::new(),
    };
    let alignments = needed_alignments(function, &order, &kinds, pointer_alignment.unwrap_or(1));
    let builder = Builder::editing(std::mem::take(function));
    let mut splitter = Splitter {
        builder: &builder,
        kinds,
        alignments,
        words: SecondaryMap::new(),
        old_params: SecondaryMap::new(),
    };
    for &block in &order {
        splitter.split_params(block);
    }
    for &block in &order {
        splitter.split_block(block);
    }
    drop(splitter);
    *function = builder.finish();
}

/// For each pointer, the alignment that the accesses through it would like to be sure of.
fn needed_alignments(
    function: &Function,
    order: &[Block],
    kinds: &SecondaryMap<Value, Kind>,
    least: u8,
) -> SecondaryMap<Value, u8> {
    let mut alignments = SecondaryMap::with_default(least);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let mut raise = |alignments: &mut SecondaryMap<Value, u8>, value: Value, align: u8| {
            if kinds[value] == Kind::Pointer && alignments[value] < align {
                alignments[value] = align;
                changed = true;
            }
        };
        for &block in order.iter().rev() {
            for edge in function[block].terminator.edges() {
                for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                    let align = alignments[param];
                    raise(&mut alignments, arg, align);
                }
            }
            for &value in function[block].insts.iter().rev() {
                let align = match function[value].op {
                    Op::Resolve(align) => align,
                    _ => alignments[value],
                };
                for &arg in &function[value].args {
                    raise(&mut alignments, arg, align);
                }
            }
        }
    }
    alignments
}

struct Splitter<'b> {
    builder: &'b Builder,
    kinds: SecondaryMap<Value, Kind>,
    alignments: SecondaryMap<Value, u8>,
    words: SecondaryMap<Value, Words<'b>>,
    old_params: SecondaryMap<Block, Vec<Value>>,
}

impl<'b> Splitter<'b> {
    fn words(&self, value: Value) -> Words<'b> {
        if !self.words[value].is_empty() {
            return self.words[value].clone();
        }
        let b = self.builder;
        match b.with_function(|function| (function[value].op, function[value].ty)) {
            (Op::Const(bits), Type::Wide) => {
                [bits as u32, (bits >> 32) as u32].map(|word| b.word(word))[..].into()
            }
            (_, Type::Wide) => [b.undefined(Type::Word); 3].into(),
            _ => [b.val(value)][..].into(),
        }
    }

    fn split_params(&mut self, block: Block) {
        let b = self.builder;
        self.old_params[block] =
            b.with_function(|function| std::mem::take(&mut function[block].params));
        for &param in &self.old_params[block] {
            let (ty, count) = match b.val(param).ty() {
                Type::Wide if self.kinds[param] == Kind::Pointer => (Type::Word, 3),
                Type::Wide => (Type::Word, 2),
                ty => (ty, 1),
            };
            let word = |_| b.val(b.with_function(|function| function.add_param(block, ty)));
            self.words[param] = (0..count).map(word).collect();
        }
    }

    fn split_block(&mut self, block: Block) {
        let b = self.builder;
        b.switch_to(block);
        for value in b.with_function(|function| std::mem::take(&mut function[block].insts)) {
            let inst = b.with_function(|function| function[value].clone());
            b.set_location(inst.location);
            let args: SmallVec<[Words<'b>; 3]> =
                inst.args.iter().map(|&arg| self.words(arg)).collect();
            let mut words = split_inst(b, &inst, &args);
            if self.kinds[value] == Kind::Pointer {
                words.push(self.device_address(value, &inst, &args));
            }
            self.words[value] = words;
        }
        let mut terminator =
            b.with_function(|function| std::mem::take(&mut function[block].terminator));
        if let Terminator::Branch(condition, _) = &mut terminator {
            *condition = self.words(*condition)[0].value();
        }
        for edge in terminator.edges_mut() {
            let params = &self.old_params[edge.target];
            let words = |(&arg, &param)| self.words(arg).into_iter().take(self.words[param].len());
            edge.args = edge
                .args
                .iter()
                .zip(params)
                .flat_map(words)
                .map(Val::value)
                .collect();
        }
        b.terminate(terminator);
    }

    fn device_address(&self, pointer: Value, inst: &Inst, args: &[Words<'b>]) -> Val<'b> {
        // That of a pointer, or the low word of an offset.
        let part = |index: usize| *args[index].get(2).unwrap_or(&args[index][0]);
        match inst.op {
            Op::Argument(offset) => {
                let target = Op::ArgumentTarget(offset, self.alignments[pointer]);
                self.builder.op(target, Type::Word, &[])
            }
            Op::Pointer => args[1][0],
            Op::Select => args[0][0].select(part(1), part(2)),
            op => part(0).binary(op, part(1)),
        }
    }
}

fn split_inst<'b>(b: &'b Builder, inst: &Inst, args: &[Words<'b>]) -> Words<'b> {
    if inst.ty == Type::Wide {
        return split_wide_result(inst.op, args)[..].into();
    }
    let result = match (inst.op, args) {
        (Op::Low, [x]) => x[0],
        (Op::High, [x]) => x[1],
        // An undefined address has a third word too, and may lead anywhere.
        (Op::Resolve(_), [x]) => match x.get(2) {
            Some(&device_address) => device_address,
            None => b.op(Op::Translate, Type::Word, x),
        },
        (Op::LeadingZeros, [x]) if x.len() > 1 => x[1]
            .leading_zeros()
            .unless(x[1].eq(0), x[0].leading_zeros() + 32),
        (Op::TrailingZeros, [x]) if x.len() > 1 => x[0]
            .trailing_zeros()
            .unless(x[0].eq(0), x[1].trailing_zeros() + 32),
        (Op::Compare(relation, order), [x, y]) if x.len() > 1 => compare(relation, order, x, y),
        _ => b.op(
            inst.op,
            inst.ty,
            &args.iter().map(|arg| arg[0]).collect::<Words<'b>>(),
        ),
    };
    [result][..].into()
}

fn split_wide_result<'b>(op: Op, args: &[Words<'b>]) -> [Val<'b>; 2] {
    match (op, args) {
        (Op::Pair, [low, high]) => [low[0], high[0]],
        (Op::Argument(_) | Op::Pointer, [x, ..]) => [x[0], x[1]],
        (Op::Select, [condition, x, y]) => [0, 1].map(|half| condition[0].select(x[half], y[half])),
        (Op::And | Op::Or | Op::Xor, [x, y]) => [0, 1].map(|half| x[half].binary(op, y[half])),
        (Op::Add, [x, y]) => {
            let low = x[0] + y[0];
            let high = x[1] + y[1];
            let addend = if y[0].as_constant().is_some() {
                y[0]
            } else {
                x[0]
            };
            [low, high.unless(low.lt(addend), high + 1)]
        }
        (Op::Sub, [x, y]) => {
            let high = x[1] - y[1];
            [x[0] - y[0], high.unless(x[0].lt(y[0]), high - 1)]
        }
        (Op::Mul, [x, y]) => {
            let high = x[0].binary(Op::MulHighUnsigned, y[0]) + x[0] * y[1] + x[1] * y[0];
            [x[0] * y[0], high]
        }
        (Op::Shl, [x, count]) => shift_left(x[0], x[1], count[0]),
        (Op::Shr | Op::Sar, [x, count]) => shift_right(x[0], x[1], count[0], op == Op::Sar),
        _ => unreachable!("{op:?} gives no wide value"),
    }
}

// In both shifts, a word that moves by 32 minus the count moves in two steps, so that a count of 0
// leaves nothing of it.

fn shift_left<'b>(low: Val<'b>, high: Val<'b>, count: Val<'b>) -> [Val<'b>; 2] {
    let is_far = (count & 32).ne(0);
    let high = (high << count) | ((low >> 1) >> !count);
    let low = low << count;
    [low.unless(is_far, 0), high.unless(is_far, low)]
}

fn shift_right<'b>(low: Val<'b>, high: Val<'b>, count: Val<'b>, is_signed: bool) -> [Val<'b>; 2] {
    let is_far = (count & 32).ne(0);
    let fill = if is_signed { high.sign() } else { high.like(0) };
    let low = (low >> count) | ((high << 1) << !count);
    let high = high.shift_right(count, is_signed);
    [low.unless(is_far, high), high.unless(is_far, fill)]
}

fn compare<'b>(relation: Relation, order: Order, x: &[Val<'b>], y: &[Val<'b>]) -> Val<'b> {
    let low = x[0].compare(relation, Order::Unsigned, y[0]);
    let decided_by_high = match relation {
        Relation::Eq => return low & x[1].eq(y[1]),
        Relation::Ne => return low | x[1].ne(y[1]),
        Relation::Lt | Relation::Le => Relation::Lt,
        Relation::Gt | Relation::Ge => Relation::Gt,
    };
    x[1].compare(decided_by_high, order, y[1]) | (x[1].eq(y[1]) & low)
}
