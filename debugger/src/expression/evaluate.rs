//! Gives an [`Expression`] its value in a scope.

use hsail::source_info::AddressSpace;
use nyuzi_isa::convention::Space;

use super::Expression;
use crate::scope::Scope;
use crate::value::{Number, Result, Scalar, Storage, Ty, Value};

/// A pointer into group or private memory has this bit, so that only null is 0.
const SEGMENT_POINTER: u64 = 1 << 32;

fn int(value: i128) -> Value {
    Value::from_scalar(Number::Signed, 4, Scalar::Integer(value))
}

impl Expression {
    pub(crate) fn evaluate(&self, scope: &Scope<'_>) -> Result<Value> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Name(name) => scope.lookup(name),
            Self::Call(name, axis) => work_item_function(scope, name, axis.integer(scope)?),
            Self::Member(whole, name) => member(scope, &whole.evaluate(scope)?, name),
            Self::Unary("*", pointer) => element(scope, &pointer.evaluate(scope)?, 0),
            // In HSAIL the `&` belongs to the name.
            Self::Unary("&", operand)
                if let Self::Name(name) = &**operand
                    && let Ok(variable) = scope.lookup(&format!("&{name}")) =>
            {
                Ok(variable)
            }
            Self::Unary("&", operand) => address_of(&operand.evaluate(scope)?),
            Self::Unary("!", operand) => Ok(int((!operand.is_true(scope)?).into())),
            Self::Unary("~", operand) => {
                arithmetic(scope, "^", &int(-1), &operand.evaluate(scope)?)
            }
            Self::Unary(sign, operand) => {
                let factor = int(if *sign == "-" { -1 } else { 1 });
                arithmetic(scope, "*", &factor, &operand.evaluate(scope)?)
            }
            Self::Cast(ty, operand) => match *ty {
                Ty::Number(kind, bytes) if (kind, bytes) != (Number::Float, 2) => {
                    let scalar = decayed(operand.evaluate(scope)?)?.scalar(scope)?;
                    Ok(Value::from_scalar(kind, bytes, scalar))
                }
                _ => Err("A cast cannot make a `half` or a vector, only a pointer to one.".into()),
            },
            Self::PointerCast(space, target, operand) => {
                let operand = decayed(operand.evaluate(scope)?)?;
                let space = match (*space, &operand.ty) {
                    (Some(space), _) | (None, &Ty::Pointer(space, _)) => space,
                    _ => AddressSpace::Global,
                };
                let mut bits = operand.scalar(scope)?.to_integer() as u64;
                if matches!(space, AddressSpace::Local | AddressSpace::Private) {
                    bits |= SEGMENT_POINTER;
                }
                Ok(Value::from_bits(
                    Ty::Pointer(space, target.clone().into()),
                    bits,
                ))
            }
            Self::Binary("[", whole, index) => {
                element(scope, &whole.evaluate(scope)?, index.integer(scope)?)
            }
            Self::Binary("@", first, length) => {
                let first = first.evaluate(scope)?;
                address_of(&first)?;
                let length = length.integer(scope)?.try_into();
                let length = length.map_err(|_| "The length after `@` is out of range.")?;
                Ok(first.part(Ty::Array(first.ty.clone().into(), length), 0))
            }
            Self::Binary("&&", a, b) => Ok(int((a.is_true(scope)? && b.is_true(scope)?).into())),
            Self::Binary("||", a, b) => Ok(int((a.is_true(scope)? || b.is_true(scope)?).into())),
            Self::Binary(operator, a, b) => {
                let [a, b] = [decayed(a.evaluate(scope)?)?, decayed(b.evaluate(scope)?)?];
                arithmetic(scope, operator, &a, &b)
            }
        }
    }

    fn integer(&self, scope: &Scope<'_>) -> Result<i128> {
        match self.evaluate(scope)?.scalar(scope)? {
            Scalar::Integer(integer) => Ok(integer),
            Scalar::Float(_) => Err("This needs an integer.".into()),
        }
    }

    fn is_true(&self, scope: &Scope<'_>) -> Result<bool> {
        Ok(self.evaluate(scope)?.scalar(scope)?.to_float() != 0.0)
    }
}

fn work_item_function(scope: &Scope<'_>, name: &str, axis: i128) -> Result<Value> {
    let dispatch = scope.dispatch;
    let wavefront = scope.wavefront.wavefront;
    let axis = usize::try_from(axis).ok().filter(|&it| it < 3);
    let axis = axis.ok_or("A dimension is 0, 1 or 2.")?;
    let id = scope.item().0[axis];
    let value = match name {
        "get_global_id" => id,
        "get_global_offset" => dispatch.global_offset[axis],
        "get_local_id" => id - wavefront.group_origin[axis],
        "get_group_id" => wavefront.group_id[axis],
        "get_global_size" => dispatch.grid[axis],
        "get_local_size" => wavefront.group_size[axis],
        "get_num_groups" => dispatch.grid[axis].div_ceil(dispatch.group_size[axis]),
        _ => {
            return Err(format!(
                "`{name}` cannot be called; only work-item functions such as `get_global_id` can."
            ));
        }
    };
    Ok(Value::from_bits(
        Ty::Number(Number::Unsigned, 8),
        value.into(),
    ))
}

fn address_of(value: &Value) -> Result<Value> {
    let (space, bits) = match value.storage {
        Storage::Memory(Space::Global, address) => (AddressSpace::Global, address),
        Storage::Memory(Space::Group, offset) => (AddressSpace::Local, offset | SEGMENT_POINTER),
        Storage::Memory(Space::Private, offset) => {
            (AddressSpace::Private, offset | SEGMENT_POINTER)
        }
        Storage::Bytes(_) => return Err("This needs a value that lies in memory.".into()),
    };
    Ok(Value::from_bits(
        Ty::Pointer(space, value.ty.clone().into()),
        bits,
    ))
}

/// An array as a pointer to its first element.
fn decayed(value: Value) -> Result<Value> {
    match &value.ty {
        Ty::Array(element, _) => address_of(&value.part((**element).clone(), 0)),
        _ => Ok(value),
    }
}

fn element(scope: &Scope<'_>, whole: &Value, index: i128) -> Result<Value> {
    match &whole.ty {
        Ty::Array(element, length) | Ty::Vector(element, length) => {
            // HSAIL declares an array of unknown length with 0.
            if *length != 0 && !(0..i128::from(*length)).contains(&index) {
                return Err(format!("There is no element {index} among {length}."));
            }
            Ok(whole.part(
                (**element).clone(),
                (index as u64).wrapping_mul(element.bytes()),
            ))
        }
        Ty::Pointer(space, target) => {
            let pointer = whole.scalar(scope)?.to_integer() as u64;
            let address = pointer.wrapping_add((index as u64).wrapping_mul(target.bytes()));
            let storage = match space {
                _ if pointer == 0 => return Err("The pointer is null.".into()),
                AddressSpace::Private => Storage::Memory(Space::Private, address % SEGMENT_POINTER),
                AddressSpace::Local => Storage::Memory(Space::Group, address % SEGMENT_POINTER),
                AddressSpace::Global | AddressSpace::Constant => {
                    Storage::Memory(Space::Global, address)
                }
            };
            let ty = (**target).clone();
            Ok(Value { ty, storage })
        }
        _ => Err("This needs a pointer, an array or a vector.".into()),
    }
}

fn member(scope: &Scope<'_>, whole: &Value, name: &str) -> Result<Value> {
    let missing = || format!("There is no member `{name}`.");
    match &whole.ty {
        Ty::Record { .. } => find_member(scope, whole, name, 0).ok_or_else(missing),
        Ty::Vector(ty, length) => {
            let indices = swizzle(name, *length).ok_or_else(missing)?;
            let elements = indices.iter().map(|&it| element(scope, whole, it.into()));
            let elements = elements.collect::<Result<Vec<_>>>()?;
            if let [only] = &elements[..] {
                return Ok(only.clone());
            }
            let bytes = elements
                .iter()
                .map(|it| it.bytes(scope))
                .collect::<Result<Vec<_>>>()?;
            Ok(Value {
                ty: Ty::Vector(ty.clone(), indices.len() as u32),
                storage: Storage::Bytes(bytes.concat()),
            })
        }
        // As gdb does, it takes `.` for `->`.
        Ty::Pointer(_, target) if !matches!(**target, Ty::Pointer(..)) => {
            member(scope, &element(scope, whole, 0)?, name)
        }
        _ => Err("This needs a struct, a union or a vector.".into()),
    }
}

/// It looks into members without a name too.
fn find_member(scope: &Scope<'_>, whole: &Value, name: &str, depth: u32) -> Option<Value> {
    let (&Ty::Record { module, number, .. }, ..8) = (&whole.ty, depth) else {
        return None;
    };
    let mut members = scope.program().members(module, number).into_iter();
    members.find_map(|(own, ty, offset)| {
        let part = whole.part(ty, offset.into());
        match own {
            "" => find_member(scope, &part, name, depth + 1),
            _ => (own == name).then_some(part),
        }
    })
}

/// The indices that a vector's `.xy`, `.s3f` or `.odd` stands for.
fn swizzle(name: &str, length: u32) -> Option<Vec<u32>> {
    let half = length.next_power_of_two() / 2;
    let letter = |it| {
        "xyzw"
            .find(it)
            .or("rgba".find(it))
            .map(|index| index as u32)
    };
    match name {
        "lo" => Some((0..half).collect()),
        "hi" => Some((half..length).collect()),
        "even" => Some((0..length).step_by(2).collect()),
        "odd" => Some((1..length).step_by(2).collect()),
        _ if name.len() > 17 => None,
        _ => match name.strip_prefix(['s', 'S']).filter(|it| !it.is_empty()) {
            Some(digits) => digits.chars().map(|it| it.to_digit(16)).collect(),
            None => name.chars().map(letter).collect(),
        },
    }
}

/// The type in which C combines two numbers.
fn common_type(a: &Ty, b: &Ty) -> (Number, u32) {
    let promoted = |ty: &Ty| match *ty {
        Ty::Number(Number::Float, bytes) => (2, bytes.max(4), Number::Float),
        Ty::Number(_, ..4) => (0, 4, Number::Signed),
        Ty::Number(kind, bytes) => (0, bytes, kind),
        _ => (0, 8, Number::Unsigned),
    };
    let rank = |it: &(u32, u32, Number)| (it.0, it.1, it.2 == Number::Unsigned);
    let (_, bytes, kind) = std::cmp::max_by_key(promoted(a), promoted(b), rank);
    (kind, bytes)
}

fn arithmetic(scope: &Scope<'_>, operator: &str, a: &Value, b: &Value) -> Result<Value> {
    let [x, y] = [a.scalar(scope)?, b.scalar(scope)?];
    match (&a.ty, operator, &b.ty) {
        (Ty::Pointer(_, target), "-", Ty::Pointer(..)) => {
            let distance = (x.to_integer() - y.to_integer()) / i128::from(target.bytes().max(1));
            return Ok(Value::from_scalar(
                Number::Signed,
                8,
                Scalar::Integer(distance),
            ));
        }
        (Ty::Pointer(..), "+", _) => return address_of(&element(scope, a, y.to_integer())?),
        (Ty::Pointer(..), "-", _) => {
            return address_of(&element(scope, a, y.to_integer().wrapping_neg())?);
        }
        (_, "+", Ty::Pointer(..)) => return address_of(&element(scope, b, x.to_integer())?),
        _ => {}
    }
    let is_shift = matches!(operator, "<<" | ">>");
    let (kind, bytes) = common_type(&a.ty, if is_shift { &a.ty } else { &b.ty });
    let convert = |scalar| Value::from_scalar(kind, bytes, scalar).scalar(scope);
    let [x, y] = [convert(x)?, convert(y)?];
    let order = match (x, y) {
        (Scalar::Integer(x), Scalar::Integer(y)) => Some(x.cmp(&y)),
        _ => x.to_float().partial_cmp(&y.to_float()),
    };
    let truth = |holds: bool| Ok(int(holds.into()));
    let result = match (operator, x, y) {
        ("==", ..) => return truth(order.is_some_and(|it| it.is_eq())),
        ("!=", ..) => return truth(!order.is_some_and(|it| it.is_eq())),
        ("<", ..) => return truth(order.is_some_and(|it| it.is_lt())),
        ("<=", ..) => return truth(order.is_some_and(|it| it.is_le())),
        (">", ..) => return truth(order.is_some_and(|it| it.is_gt())),
        (">=", ..) => return truth(order.is_some_and(|it| it.is_ge())),
        ("/" | "%", _, Scalar::Integer(0)) => return Err("That divides by zero.".into()),
        (_, Scalar::Integer(x), Scalar::Integer(y)) => Scalar::Integer(match operator {
            "+" => x + y,
            "-" => x - y,
            "*" => x.wrapping_mul(y),
            "/" => x / y,
            "%" => x % y,
            "&" => x & y,
            "|" => x | y,
            "^" => x ^ y,
            // OpenCL C takes a shift's count modulo the width.
            "<<" => x << (y as u32 % (8 * bytes)),
            _ => x >> (y as u32 % (8 * bytes)),
        }),
        ("+", ..) => Scalar::Float(x.to_float() + y.to_float()),
        ("-", ..) => Scalar::Float(x.to_float() - y.to_float()),
        ("*", ..) => Scalar::Float(x.to_float() * y.to_float()),
        ("/", ..) => Scalar::Float(x.to_float() / y.to_float()),
        _ => return Err("This needs an integer.".into()),
    };
    Ok(Value::from_scalar(kind, bytes, result))
}
