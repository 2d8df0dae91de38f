//! How the source declares a kernel's arguments.
//!
//! `llvm-spirv` keeps some of clang's `kernel_arg_*` metadata as strings of the form
//! `kernel_arg_type.KERNEL.TYPE,TYPE,`. Where those are missing, SPIR-V's types say most of it.

use hsail::Type;
use hsail::source_info::{AddressSpace, Argument};
use spirv::{Decoration, FunctionParameterAttribute, StorageClass};

use crate::error::Result;
use crate::reader::{Id, Kind, Module, Scalar};

/// The declaration of each of a kernel's parameters, which are given by their types and ids.
pub(super) fn describe(
    module: &Module,
    kernel: &str,
    parameters: &[[Id; 2]],
) -> Result<Vec<Argument>> {
    let metadata = |kind: &str| {
        let prefix = format!("kernel_arg_{kind}.{kernel}.");
        let mut strings = module.strings.values();
        let list = strings.find_map(|text| text.strip_prefix(&prefix));
        list.unwrap_or_default().split(',')
    };
    let mut type_names = metadata("type");
    let mut base_types = metadata("base_type");
    let mut qualifier_lists = metadata("type_qual");

    let mut arguments = Vec::new();
    for &[ty, id] in parameters {
        let type_name = type_names.next().unwrap_or("");
        let base_type = base_types.next().filter(|name| !name.is_empty());
        let qualifiers = qualifier_lists.next().unwrap_or("");
        let has = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
        let (address_space, object) = match module.ty(ty)?.kind {
            Kind::Pointer(StorageClass::CrossWorkgroup, target) => (AddressSpace::Global, target),
            Kind::Pointer(StorageClass::UniformConstant, target) => {
                (AddressSpace::Constant, target)
            }
            Kind::Pointer(StorageClass::Workgroup, target) => (AddressSpace::Local, target),
            Kind::Pointer(_, target) => (AddressSpace::Private, target),
            _ => (AddressSpace::Private, ty),
        };
        let element = match base_type {
            Some(base_type) => named_element(base_type),
            None if type_name == "void*" => None,
            None => {
                named_element(type_name).or_else(|| spirv_element(module, object, object != ty))
            }
        };
        let element = element.or_else(|| Some((common_element(module, object)?, 0)));
        let element = element.filter(|_| module.handle(ty).is_none());
        let alignments = [
            module.ty(object).ok().map(|it| it.alignment as u32),
            module.decoration(id, Decoration::Alignment),
            element.map(|(ty, length)| (ty.bytes() * length).next_power_of_two()),
        ];
        let alignments = alignments.into_iter().flatten();
        // An optimiser also gives `NoWrite` to pointers that are not `const`, so that says nothing.
        let mut attributes = module.decorations(id, Decoration::FuncParamAttr);
        let has_no_alias = attributes.any(|it| it == FunctionParameterAttribute::NoAlias as u32);
        arguments.push(Argument {
            address_space,
            type_name: type_name.to_owned(),
            is_const: has("const") || address_space == AddressSpace::Constant,
            is_restrict: has("restrict") || has_no_alias && address_space != AddressSpace::Private,
            is_volatile: has("volatile") || module.decoration(id, Decoration::Volatile).is_some(),
            element,
            alignment: alignments
                .filter(|it| it.is_power_of_two())
                .max()
                .unwrap_or(1),
        });
    }
    Ok(arguments)
}

/// The numbers in a type that clang spells as `uint4*` or as
/// `uint __attribute__((ext_vector_type(4)))*`.
fn named_element(type_name: &str) -> Option<(Type, u32)> {
    let name = type_name.strip_suffix('*').unwrap_or(type_name);
    let (scalar, length) = match name.split_once(" __attribute__((ext_vector_type(") {
        Some((scalar, rest)) => (scalar, rest.strip_suffix(")))")?),
        None => name.split_at(name.trim_end_matches(char::is_numeric).len()),
    };
    let ty = match scalar {
        "char" => Type::S8,
        "uchar" => Type::U8,
        "short" => Type::S16,
        "ushort" => Type::U16,
        "int" => Type::S32,
        "uint" => Type::U32,
        "long" => Type::S64,
        "ulong" => Type::U64,
        "half" => Type::F16,
        "float" => Type::F32,
        "double" => Type::F64,
        _ => return None,
    };
    match length {
        "" => Some((ty, 1)),
        "2" | "3" | "4" | "8" | "16" => Some((ty, length.parse().ok()?)),
        _ => None,
    }
}

/// The numbers in one of SPIR-V's types, whose integers have no signedness.
fn spirv_element(module: &Module, ty: Id, is_pointee: bool) -> Option<(Type, u32)> {
    let (scalar, length) = match module.ty(ty).ok()?.kind {
        Kind::Vector(element, length) => (element, length as u32),
        _ => (ty, 1),
    };
    let Kind::Scalar(scalar) = module.ty(scalar).ok()?.kind else {
        return None;
    };
    let ty = match scalar {
        // A pointer to bytes also stands for `void *`.
        Scalar::Integer(8) if is_pointee && length == 1 => return None,
        Scalar::Integer(8) => Type::B8,
        Scalar::Integer(16) => Type::B16,
        Scalar::Integer(32) => Type::B32,
        Scalar::Integer(64) => Type::B64,
        Scalar::Float(_) => scalar.holder(),
        _ => return None,
    };
    Some((ty, length))
}

/// The type of all the numbers in an array or a struct, if they have only one. Bytes do not count,
/// since they also stand for padding and unions.
fn common_element(module: &Module, ty: Id) -> Option<Type> {
    match &module.ty(ty).ok()?.kind {
        &Kind::Array(element, _) => common_element(module, element),
        Kind::Struct(members) => {
            let mut elements = members.iter().map(|&(it, _)| common_element(module, it));
            let first = elements.next()??;
            elements.all(|it| it == Some(first)).then_some(first)
        }
        _ => Some(spirv_element(module, ty, false)?.0).filter(|&it| it != Type::B8),
    }
}
