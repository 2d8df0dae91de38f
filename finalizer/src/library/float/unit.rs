//! What the floating-point unit can do for single precision, so that no result changes.

use nyuzi_isa::Fpu;

use super::Attempt;
use crate::ir::{Direction, FloatOp, Format, Integer, Math, Op, Order, Relation, Type, Val};

const SINGLE: Format = Format::Single;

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
        | FloatOp::MultiplyAdd(NearestEven)
        | FloatOp::Integral(NearestEven)
        | FloatOp::Min
        | FloatOp::Max => fpu == Fpu::Ieee,
        FloatOp::Multiply(NearestEven)
        | FloatOp::Compare(_)
        | FloatOp::Integral(_)
        | FloatOp::Truncate => fpu != Fpu::None,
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
        FloatOp::Min => Attempt::certain(extreme(Relation::Lt, x, args[1])),
        FloatOp::Max => Attempt::certain(extreme(Relation::Gt, x, args[1])),
        FloatOp::Integral(direction) => Attempt::certain(integral(x, direction)),
        FloatOp::FromInteger(source, direction) => convert_integer(fpu, x, source, direction),
        FloatOp::Truncate => Attempt::certain(x.unary(Op::FloatToInt, Type::Word)),
        _ => return None,
    })
}

/// The RTL's multiplier is right while all numbers are normal.
fn multiply<'b>(fpu: Fpu, x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let product = times(x, y);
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

pub(super) fn float(whole: Val<'_>) -> Val<'_> {
    whole.unary(Op::IntToFloat, Type::Word)
}

pub(super) fn plus<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    x.binary(Op::FloatAdd, y)
}

pub(super) fn times<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    x.binary(Op::FloatMul, y)
}

pub(super) fn minus<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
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
        value: float(x),
        fails: match (source.is_signed, rounds_right) {
            _ if source.bits <= 16 => x.builder().truth(false),
            (true, true) => x.builder().truth(false),
            (false, true) => x.lt_signed(0),
            (true, false) => (x + EXACT).gt(2 * EXACT),
            (false, false) => x.gt(EXACT),
        },
    }
}

/// As in IEEE 754. The RTL puts -0 below +0, but adding 0 takes the sign from a zero.
fn compare<'b>(fpu: Fpu, relation: Relation, x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let is_exact = fpu == Fpu::Ieee || is_nonzero_constant(x) || is_nonzero_constant(y);
    let [x, y] = [x, y].map(|it| match it.as_constant() {
        _ if is_exact => it,
        Some(_) => it.like(0),
        None => plus(it, it.like(0)),
    });
    x.compare(relation, Order::Float, y)
}

fn is_nonzero_constant(x: Val<'_>) -> bool {
    x.as_constant().is_some_and(|bits| (bits as u32) << 1 != 0)
}

/// As [`Format::extreme`].
fn extreme<'b>(relation: Relation, x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let is_number = |it: Val<'b>| {
        it.as_constant()
            .is_some_and(|bits| !f32::from_bits(bits as u32).is_nan())
    };
    let (x, y) = if is_number(x) { (y, x) } else { (x, y) };
    let chosen = if is_number(y) {
        x.compare(relation, Order::Float, y).select(x, y)
    } else {
        let yields =
            y.compare(relation, Order::Float, x) | x.compare(Relation::Ne, Order::Float, x);
        // Adding -0 makes a NaN quiet, and changes nothing else.
        x.unless(yields, plus(y, y.like(SINGLE.sign_bit())))
    };
    if is_nonzero_constant(y) {
        return chosen;
    }
    // Of equal numbers, only zeros can differ.
    let of_equals = if relation == Relation::Lt {
        x | y
    } else {
        x & y
    };
    chosen.unless(x.compare(Relation::Eq, Order::Float, y), of_equals)
}

/// The nearest whole number in that direction.
fn integral(x: Val<'_>, direction: Direction) -> Val<'_> {
    let first_without_fraction = x.like(8_388_608_f32.to_bits());
    let magnitude = SINGLE.magnitude(x);
    let whole = magnitude.unary(Op::FloatToInt, Type::Word);
    let away_if = |grows| float(whole.unless(float(whole).ne(magnitude) & grows, whole + 1));
    let rounded = match direction {
        Direction::NearestEven => minus(
            plus(magnitude, first_without_fraction),
            first_without_fraction,
        ),
        Direction::Zero => float(whole),
        Direction::Up => away_if(x.gt_signed(0)),
        Direction::Down => away_if(x.lt_signed(0)),
    };
    let unchanged = x.unless(SINGLE.is_nan(x), x | SINGLE.nan());
    (magnitude.lt(first_without_fraction)).select(rounded | (x ^ magnitude), unchanged)
}
