//! Built-in functions that a module imports by their mangled names, such as `_Z13get_global_idj`.
//!
//! `llvm-spirv` turns these into instructions, but other producers leave some or all as calls.

use hsail::{MemoryOrder, Rounding};
use spirv::{BuiltIn, FPRoundingMode, Op, OpenclStd100Op as Builtin};

use super::Importer;
use super::convert::{Conversion, rounding};
use super::work_group::atomic_operation;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Id, Instruction};

/// What a function's first parameter is or points to. SPIR-V's integers have no sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Number {
    Signed,
    Unsigned,
    Float,
}

/// A function's own name, and the numbers of its first parameter.
fn demangle(symbol: &str) -> Option<(&str, Number)> {
    let (name, mut rest) = counted(symbol.strip_prefix("_Z")?)?;
    loop {
        rest = if let Some(pointee) = rest.strip_prefix(['P', 'K', 'V', 'r']) {
            pointee
        } else if let Some(address_space) = rest.strip_prefix('U') {
            counted(address_space)?.1
        } else if let Some(vector) = rest.strip_prefix("Dv") {
            vector.split_once('_')?.1
        } else {
            break;
        };
    }
    let number = match rest.chars().next() {
        Some('a' | 'c' | 's' | 'i' | 'l') => Number::Signed,
        Some('f' | 'd' | 'D') => Number::Float,
        _ => Number::Unsigned,
    };
    Some((name, number))
}

/// Takes a name that is preceded by its length.
fn counted(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// The built-in variable with a name such as `__spirv_BuiltInGlobalSize`.
pub(super) fn builtin_variable(name: &str) -> Option<BuiltIn> {
    let name = name.strip_prefix("__spirv_BuiltIn")?;
    let codes = BuiltIn::NumWorkgroups as u32..=BuiltIn::SubgroupLocalInvocationId as u32;
    codes
        .filter_map(BuiltIn::from_u32)
        .find(|it| format!("{it:?}") == name)
}

fn work_item_function(name: &str) -> Option<BuiltIn> {
    Some(match name {
        "get_work_dim" => BuiltIn::WorkDim,
        "get_global_size" => BuiltIn::GlobalSize,
        "get_global_id" => BuiltIn::GlobalInvocationId,
        "get_global_offset" => BuiltIn::GlobalOffset,
        "get_global_linear_id" => BuiltIn::GlobalLinearId,
        "get_local_size" => BuiltIn::WorkgroupSize,
        "get_enqueued_local_size" => BuiltIn::EnqueuedWorkgroupSize,
        "get_local_id" => BuiltIn::LocalInvocationId,
        "get_local_linear_id" => BuiltIn::LocalInvocationIndex,
        "get_num_groups" => BuiltIn::NumWorkgroups,
        "get_group_id" => BuiltIn::WorkgroupId,
        _ => return builtin_variable(name),
    })
}

fn atomic_function(name: &str, number: Number) -> Option<Op> {
    let operation = name
        .strip_prefix("atomic_")
        .or(name.strip_prefix("atom_"))?;
    Some(match (operation, number) {
        ("add", _) => Op::AtomicIAdd,
        ("sub", _) => Op::AtomicISub,
        ("inc", _) => Op::AtomicIIncrement,
        ("dec", _) => Op::AtomicIDecrement,
        ("xchg", _) => Op::AtomicExchange,
        ("cmpxchg", _) => Op::AtomicCompareExchange,
        ("min", Number::Signed) => Op::AtomicSMin,
        ("min", _) => Op::AtomicUMin,
        ("max", Number::Signed) => Op::AtomicSMax,
        ("max", _) => Op::AtomicUMax,
        ("and", _) => Op::AtomicAnd,
        ("or", _) => Op::AtomicOr,
        ("xor", _) => Op::AtomicXor,
        _ => return None,
    })
}

fn relational_function(name: &str) -> Option<Op> {
    Some(match name {
        "isequal" => Op::FOrdEqual,
        "isnotequal" => Op::FUnordNotEqual,
        "isgreater" => Op::FOrdGreaterThan,
        "isgreaterequal" => Op::FOrdGreaterThanEqual,
        "isless" => Op::FOrdLessThan,
        "islessequal" => Op::FOrdLessThanEqual,
        "islessgreater" => Op::FOrdNotEqual,
        "isordered" => Op::Ordered,
        "isunordered" => Op::Unordered,
        "isfinite" => Op::IsFinite,
        "isinf" => Op::IsInf,
        "isnan" => Op::IsNan,
        "isnormal" => Op::IsNormal,
        "signbit" => Op::SignBitSet,
        _ => return None,
    })
}

/// Takes a suffix such as `_rte` off a name.
fn split_rounding(name: &str) -> (&str, Option<FPRoundingMode>) {
    match name.rsplit_once('_') {
        Some((stem, "rte")) => (stem, Some(FPRoundingMode::RTE)),
        Some((stem, "rtz")) => (stem, Some(FPRoundingMode::RTZ)),
        Some((stem, "rtp")) => (stem, Some(FPRoundingMode::RTP)),
        Some((stem, "rtn")) => (stem, Some(FPRoundingMode::RTN)),
        _ => (name, None),
    }
}

/// The instruction of `OpenCL.std` for a function, with the rounding mode that its name gives.
fn extended_instruction(name: &str, number: Number) -> Option<(Builtin, Option<FPRoundingMode>)> {
    let named = |name: &str| {
        let mut all = (0..=Builtin::u_mad_hi as u32).filter_map(Builtin::from_u32);
        all.find(|it| format!("{it:?}") == name)
    };
    if name.starts_with("vload") || name.starts_with("vstore") {
        let (name, mode) = split_rounding(name);
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let length = if stem == name { "" } else { "n" };
        let rounds = if mode.is_some() { "_r" } else { "" };
        return Some((named(&format!("{stem}{length}{rounds}"))?, mode));
    }
    let builtin = match (name, number) {
        ("min", Number::Float) => Some(Builtin::fmin_common),
        ("max", Number::Float) => Some(Builtin::fmax_common),
        ("clamp", Number::Float) => Some(Builtin::fclamp),
        (_, Number::Signed) => named(&format!("s_{name}")),
        (_, Number::Unsigned) => named(&format!("u_{name}")),
        _ => None,
    };
    let plain = || named(name.strip_prefix("__spirv_ocl_").unwrap_or(name));
    Some((builtin.or_else(plain)?, None))
}

impl<'c> Importer<'c> {
    /// The results of a call, of type `ty`, if `symbol` is a built-in function.
    pub(super) fn imported_builtin(
        &self,
        symbol: &str,
        ty: Id,
        operands: &[Id],
    ) -> Result<Option<Vec<Val<'c>>>> {
        let Some((name, number)) = demangle(symbol) else {
            return Ok(None);
        };
        let results = match (name, operands) {
            _ if let Some(builtin) = work_item_function(name) => {
                let axis = operands
                    .first()
                    .map(|&axis| self.scalar(axis))
                    .transpose()?;
                self.read_builtin(builtin, ty, axis.map(|it| it.unsigned()))?
                    .vals()
            }
            (
                "barrier" | "work_group_barrier" | "wait_group_events" | "__spirv_ControlBarrier",
                _,
            ) => {
                self.barrier();
                Vec::new()
            }
            ("mem_fence" | "read_mem_fence" | "write_mem_fence" | "__spirv_MemoryBarrier", _) => {
                self.fence();
                Vec::new()
            }
            ("async_work_group_copy", &[target, source, count, event]) => {
                self.copy_together([target, source, count, event], None)?
            }
            ("async_work_group_strided_copy", &[target, source, count, stride, event]) => {
                self.copy_together([target, source, count, event], Some(stride))?
            }
            (_, [pointer, sources @ ..])
                if let Some(atomic) = atomic_function(name, number).and_then(atomic_operation) =>
            {
                vec![self.atomic(atomic, ty, *pointer, MemoryOrder::Relaxed, sources)?]
            }
            ("dot", _) => self.core_instruction(Op::Dot, ty, operands)?,
            ("any" | "all", _) => {
                let signs = self.map(operands, |[x]| x.is_negative())?.into_iter();
                let join = |x, y| if name == "any" { x | y } else { x & y };
                self.truth_values(Vec::from_iter(signs.reduce(join)), ty)?
            }
            _ if let Some(op) = relational_function(name) => {
                self.truth_values(self.core_instruction(op, ty, operands)?, ty)?
            }
            _ if let Some(target) = name.strip_prefix("convert_") => {
                let (target, mode) = split_rounding(target);
                let conversion = Conversion {
                    to: self.element(ty)?,
                    from_signed: number == Number::Signed,
                    to_signed: !target.starts_with('u'),
                    saturates: target.ends_with("_sat"),
                    rounding: mode.map_or(Ok(Rounding::None), |mode| rounding(mode as u32))?,
                };
                self.convert(operands, conversion)?
            }
            _ if let Some((builtin, mode)) = extended_instruction(name, number) => {
                let mut operands = operands.to_vec();
                operands.extend(mode.map(|mode| mode as u32));
                self.builtin(builtin, ty, &operands)?
            }
            _ => return Ok(None),
        };
        Ok(Some(results))
    }

    fn core_instruction(&self, op: Op, ty: Id, operands: &[Id]) -> Result<Vec<Val<'c>>> {
        self.compute(Instruction {
            op,
            words: &[&[ty, 0], operands].concat(),
            location: None,
        })
    }

    /// Conditions as OpenCL C's integers: true is 1 in a scalar, and -1 in a vector.
    fn truth_values(&self, conditions: Vec<Val<'c>>, ty: Id) -> Result<Vec<Val<'c>>> {
        let bits = if conditions.len() == 1 { 1 } else { u64::MAX };
        let yes = self.code.constant(self.element(ty)?.holder(), bits);
        Ok(conditions.iter().map(|it| it.select(yes, 0)).collect())
    }
}
