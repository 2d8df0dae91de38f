//! What the floating-point unit can do for single precision, so that no result changes.

use nyuzi_isa::Fpu;

use crate::ir::{Direction, FloatOp, Format, Integer, Math, Op, Order, Relation, Type, Val};

const SINGLE: Format = Format::Single;

/// A result from the unit, and the lanes in which it cannot be trusted.
pub(crate) struct Attempt<'b> {
    pub(crate) value: Val<'b>,
    pub(crate) fails: Val<'b>,
}

impl<'b> Attempt<'b> {
    fn certain(value: Val<'b>) -> Self {
        let fails = value.builder().truth(false);
        Self { value, fails }
    }
}

/// Whether the unit gets `math` right for ordinary operands.
pub(crate) fn handles(fpu: Fpu, math: Math) -> bool {
    use Direction::NearestEven;
    let Math::Float(Format::Single, op) = math else {
        return false;
    };
    match op {
        // The RTL's adder errs on ordinary numbers.
        FloatOp::Add(NearestEven)
        | FloatOp::Subtract(NearestEven)
        | FloatOp::MultiplyAdd(NearestEven) => fpu == Fpu::Ieee,
        FloatOp::Multiply(NearestEven) | FloatOp::Compare(_) | FloatOp::Truncate => {
            fpu != Fpu::None
        }
        FloatOp::FromInteger(source, _) => fpu != Fpu::None && source.bits <= 32,
        _ => false,
    }
}

/// Builds the unit's way to compute `math`, if it [`handles`] that.
pub(crate) fn attempt<'b>(fpu: Fpu, math: Math, args: &[Val<'b>]) -> Option<Attempt<'b>> {
    let (true, Math::Float(_, op)) = (handles(fpu, math), math) else {
        return None;
    };
    let x = args[0];
    Some(match op {
        FloatOp::Add(_) => Attempt::certain(plus(x, args[1])),
        FloatOp::Subtract(_) => Attempt::certain(minus(x, args[1])),
        FloatOp::Multiply(_) => multiply(fpu, x, args[1]),
        FloatOp::MultiplyAdd(_) => multiply_add(x, args[1], args[2]),
        FloatOp::Compare(relation) => Attempt::certain(compare(fpu, relation, x, args[1])),
        FloatOp::FromInteger(source, direction) => convert_integer(fpu, x, source, direction),
        FloatOp::Truncate => Attempt::certain(x.unary(Op::FloatToInt, Type::Word)),
        _ => return None,
    })
}

/// The RTL's multiplier is right while all numbers are normal.
fn multiply<'b>(fpu: Fpu, x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let product = x.binary(Op::FloatMul, y);
    if fpu == Fpu::Ieee {
        return Attempt::certain(product);
    }
    let is_extreme = |factor: Val<'b>| {
        let magnitude = SINGLE.magnitude(factor);
        (magnitude - (64 << 23)).ge(127 << 23) & magnitude.ne(0)
    };
    Attempt {
        // It may lose the sign of a zero.
        value: product | ((x ^ y) & SINGLE.sign_bit()),
        fails: is_extreme(x) | is_extreme(y),
    }
}

fn plus<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    x.binary(Op::FloatAdd, y)
}

fn minus<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    x.binary(Op::FloatSub, y)
}

/// The rounded sum, and exactly what it lacks. This is Knuth's method.
fn two_sum<'b>(x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
    let sum = plus(x, y);
    let of_y = minus(sum, x);
    (sum, plus(minus(x, minus(sum, of_y)), minus(y, of_y)))
}

/// The same for a product, after Dekker: halves of 12 bits multiply exactly.
fn two_product<'b>(x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
    let halves = |it: Val<'b>| [it & !0xfff, minus(it, it & !0xfff)];
    let [x_high, x_low] = halves(x);
    let [y_high, y_low] = halves(y);
    let times = |x: Val<'b>, y: Val<'b>| x.binary(Op::FloatMul, y);
    let product = times(x, y);
    let error = [(x_high, y_low), (x_low, y_high), (x_low, y_low)]
        .into_iter()
        .fold(minus(times(x_high, y_high), product), |sum, (x, y)| {
            plus(sum, times(x, y))
        });
    (product, error)
}

/// To nearest, after Boldo and Melquiond, "Emulation of a FMA and Correctly Rounded Sums".
fn multiply_add<'b>(x: Val<'b>, y: Val<'b>, z: Val<'b>) -> Attempt<'b> {
    let (product, product_error) = two_product(x, y);
    let (sum, sum_error) = two_sum(product, z);
    let (rest, lost) = two_sum(product_error, sum_error);
    let is_nonzero = |it: Val<'b>| it.compare(Relation::Ne, Order::Float, 0);
    // Rounding the rest to odd keeps the last rounding from seeing a false tie.
    let odd_rest = rest.unless(is_nonzero(lost), (rest + (rest ^ lost).sign()) | 1);
    let value = sum.unless(is_nonzero(rest), plus(sum, odd_rest));
    let is_tiny = SINGLE.magnitude(product).lt(27 << 23) & is_nonzero(x) & is_nonzero(y);
    Attempt {
        value,
        // An overflow on the way leaves a NaN in what is lost.
        fails: is_tiny | SINGLE.is_infinite_or_nan(lost),
    }
}

fn convert_integer(fpu: Fpu, x: Val<'_>, source: Integer, direction: Direction) -> Attempt<'_> {
    const EXACT: u32 = 1 << 24;
    let rounds_right = fpu == Fpu::Ieee && direction == Direction::NearestEven;
    Attempt {
        value: x.unary(Op::IntToFloat, Type::Word),
        fails: match (source.is_signed, rounds_right) {
            _ if source.bits <= 16 => x.builder().truth(false),
            (true, true) => x.builder().truth(false),
            (false, true) => x.lt_signed(0),
            (true, false) => (x + EXACT).gt(2 * EXACT),
            (false, false) => x.gt(EXACT),
        },
    }
}

/// As in IEEE 754. The RTL puts -0 below +0.
fn compare<'b>(fpu: Fpu, relation: Relation, x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let holds = x.compare(relation, Order::Float, y);
    if fpu == Fpu::Ieee {
        return holds;
    }
    let if_equal = x.builder().truth(relation.holds(std::cmp::Ordering::Equal));
    holds.unless(SINGLE.is_zero(x) & SINGLE.is_zero(y), if_equal)
}
