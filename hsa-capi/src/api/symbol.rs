//! What the symbols of code objects and of executables have in common.

use hsa_runtime::linker::{Kind, Symbol};
use nyuzi_isa::code_object::{Kernel, Variable};

use crate::ffi::Attribute;
use crate::status::{Result, Status};

const TYPE: u32 = 0;
const NAME_LENGTH: u32 = 1;
const NAME: u32 = 2;
const MODULE_NAME_LENGTH: u32 = 3;
const MODULE_NAME: u32 = 4;
const LINKAGE: u32 = 5;
const ALLOCATION: u32 = 6;
const SEGMENT: u32 = 7;
const ALIGNMENT: u32 = 8;
const SIZE: u32 = 9;
const IS_CONST: u32 = 10;
const KERNARG_SIZE: u32 = 11;
const KERNARG_ALIGNMENT: u32 = 12;
const GROUP_SIZE: u32 = 13;
const PRIVATE_SIZE: u32 = 14;
const DYNAMIC_CALLSTACK: u32 = 15;
const FUNCTION_CALL_CONVENTION: u32 = 16;
const IS_DEFINITION: u32 = 17;
const KERNEL_CALL_CONVENTION: u32 = 18;

/// How well a name fits a symbol. A lookup takes the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// The symbol has module linkage, and no module was named.
    WithoutModule,
    /// The symbol has program linkage, and a module was named.
    DespiteModule,
}

/// The position of the symbol with a name, which may be written `&module::&name`. Programs are lax
/// about modules, so a missing or needless one is forgiven unless that leaves a choice.
pub(crate) fn find<'a>(
    symbols: impl Iterator<Item = (usize, &'a Symbol)>,
    module: Option<&str>,
    name: &str,
) -> Result<usize> {
    let (module, name) = name
        .split_once("::")
        .map_or((module, name), |(m, n)| (Some(m), n));
    let fit = |symbol: &Symbol| match (symbol.name.module.as_deref(), module) {
        _ if symbol.name.name != name => None,
        (Some(_), None) => Some(Fit::WithoutModule),
        (None, Some(_)) => Some(Fit::DespiteModule),
        (own, wanted) => (own == wanted).then_some(Fit::Exact),
    };
    let mut fits: Vec<_> = symbols
        .filter_map(|(index, it)| Some((fit(it)?, index)))
        .collect();
    fits.sort_unstable();
    match fits[..] {
        [] | [(Fit::WithoutModule, _), (Fit::WithoutModule, _), ..] => {
            Err(Status::INVALID_SYMBOL_NAME)
        }
        [(_, index), ..] => Ok(index),
    }
}

/// An attribute of another kind of symbol is undefined, and reads as 0.
pub(crate) fn attribute(symbol: &Symbol, attribute: u32, value: &Attribute) -> Result {
    let name = &symbol.name.name;
    let module = symbol.name.module.as_deref();
    let no_variable = Variable::default();
    let no_kernel = Kernel::default();
    let (kind, variable, kernel) = match &symbol.kind {
        Kind::Variable(variable) => (0_u32, variable, &no_kernel),
        Kind::Kernel(kernel) => (1, &no_variable, kernel),
        Kind::IndirectFunction => (2, &no_variable, &no_kernel),
    };
    match attribute {
        TYPE => value.set(kind),
        NAME_LENGTH => value.set(name.len() as u32),
        NAME => value.set_bytes(name.as_bytes()),
        MODULE_NAME_LENGTH => value.set(module.map_or(0, str::len) as u32),
        MODULE_NAME => value.set_bytes(module.unwrap_or_default().as_bytes()),
        LINKAGE => value.set(u32::from(module.is_none())),
        IS_DEFINITION => value.set(symbol.is_definition()),
        ALLOCATION => value.set(u32::from(!variable.is_per_agent)),
        SEGMENT => value.set(u32::from(variable.is_readonly)),
        ALIGNMENT => value.set(variable.alignment),
        SIZE => value.set(u32::try_from(variable.bytes).unwrap_or(u32::MAX)),
        IS_CONST => value.set(variable.is_const),
        KERNARG_SIZE => value.set(kernel.kernarg_bytes),
        KERNARG_ALIGNMENT => value.set(kernel.kernarg_alignment),
        GROUP_SIZE => value.set(kernel.group_bytes),
        PRIVATE_SIZE => value.set(kernel.private_bytes),
        DYNAMIC_CALLSTACK => value.set(kernel.has_dynamic_stack),
        FUNCTION_CALL_CONVENTION | KERNEL_CALL_CONVENTION => value.set(0_u32),
        _ => Err(Status::INVALID_ARGUMENT),
    }
}
