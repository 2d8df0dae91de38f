//! Code objects, their symbols, and readers of their serialized form, which is an ELF file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use capi_support::ffi::Descriptor;
use capi_support::handles::{member, owner};

use super::symbol;
use crate::ffi::{
    Attribute, Handle, In, MemberVisitor, Out, Text, UserData, call_back, name_field, required,
};
use crate::objects::code::Code;
use crate::objects::isa::Isa;
use crate::status::{Result, Status};
use crate::system::{System, call};

/// Provides the memory for a serialized code object.
type Allocator = extern "C" fn(usize, u64, &mut Attribute) -> Status;

fn find(system: &System, code: Handle, module: Option<&str>, name: &Text) -> Result<Handle> {
    let symbols = &system.code_objects.get(code)?.symbols;
    let index = symbol::find(symbols.iter().enumerate(), module, &name.get()?)?;
    Ok(member(code, index))
}

/// All of a file, without moving its position if it has one.
fn read_all(mut file: File) -> io::Result<Vec<u8>> {
    let metadata = file.metadata()?;
    let mut contents = Vec::new();
    if metadata.is_file() {
        contents.try_reserve_exact(metadata.len() as usize)?;
        contents.resize(metadata.len() as usize, 0);
        file.read_exact_at(&mut contents, 0)?;
    } else {
        file.read_to_end(&mut contents)?;
    }
    Ok(contents)
}

export!(
    fn hsa_code_object_serialize(
        code: Handle,
        allocator: Option<Allocator>,
        data: u64,
        _options: Text,
        address: Out<Attribute>,
        bytes: Out<usize>,
    ) -> Status {
        call(|system| {
            let file = system.code_objects.get(code)?.object.to_elf();
            address.check().and(bytes.check())?;
            let mut memory = Attribute::null();
            let allocator = required(allocator)?;
            call_back(|| allocator(file.len(), data, &mut memory))?;
            memory.set_bytes(&file).or(Err(Status::OUT_OF_RESOURCES))?;
            address.put(memory).and(bytes.put(file.len()))
        })
    }

    fn hsa_code_object_deserialize(
        file: In<u8>,
        bytes: usize,
        _options: Text,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            result
                .check()
                .and(Status::INVALID_ARGUMENT.unless(bytes != 0))?;
            result.put(system.code_objects.add(Code::from_elf(file.slice(bytes)?)?))
        })
    }

    fn hsa_code_object_destroy(code: Handle) -> Status {
        call(|system| system.code_objects.remove(code))
    }

    fn hsa_code_object_get_info(code: Handle, attribute: u32, value: Attribute) -> Status {
        const VERSION: u32 = 0;
        const TYPE: u32 = 1;
        const ISA: u32 = 2;
        const MACHINE_MODEL: u32 = 3;
        const PROFILE: u32 = 4;
        const ROUNDING: u32 = 5;
        call(|system| {
            let code = system.code_objects.get(code)?;
            let metadata = &code.object.metadata;
            match attribute {
                VERSION => value.set_bytes(&name_field(concat!(
                    "nyuzi-hsa ",
                    env!("CARGO_PKG_VERSION")
                ))),
                TYPE => value.set(0_u32),
                ISA => value.set(Isa(metadata.fpu).handle()),
                MACHINE_MODEL => value.set(u32::from(metadata.large_model)),
                PROFILE => value.set(u32::from(metadata.full_profile)),
                ROUNDING => value.set(code.rounding()),
                _ => Err(Status::INVALID_ARGUMENT),
            }
        })
    }

    fn hsa_code_object_get_symbol(code: Handle, name: Text, result: Out<Handle>) -> Status {
        hsa_code_object_get_symbol_from_name(code, Text::null(), name, result)
    }

    fn hsa_code_object_get_symbol_from_name(
        code: Handle,
        module: Text,
        name: Text,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            result.check()?;
            result.put(find(system, code, module.optional().as_deref(), &name)?)
        })
    }

    fn hsa_code_symbol_get_info(symbol: Handle, attribute: u32, value: Attribute) -> Status {
        call(|system| {
            let (code, index) = owner(symbol);
            let code = system.code_objects.get(code).ok();
            let symbol = code.as_ref().and_then(|code| code.symbols.get(index));
            symbol::attribute(
                symbol.ok_or(Status::INVALID_CODE_SYMBOL)?,
                attribute,
                &value,
            )
        })
    }

    fn hsa_code_object_iterate_symbols(
        code: Handle,
        visitor: MemberVisitor,
        data: UserData,
    ) -> Status {
        call(|system| {
            let count = system.code_objects.get(code)?.symbols.len();
            let visitor = required(visitor)?;
            (0..count).try_for_each(|index| call_back(|| visitor(code, member(code, index), data)))
        })
    }

    fn hsa_code_object_reader_create_from_file(file: Descriptor, result: Out<Handle>) -> Status {
        call(|system| {
            result.check()?;
            let contents = file.duplicate().and_then(read_all).map_err(|error| {
                Status::INVALID_FILE.because(format!("cannot read the code object: {error}"))
            })?;
            result.put(system.readers.add(contents))
        })
    }

    fn hsa_code_object_reader_create_from_memory(
        file: In<u8>,
        bytes: usize,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            result
                .check()
                .and(Status::INVALID_ARGUMENT.unless(bytes != 0))?;
            result.put(system.readers.add(file.slice(bytes)?.to_vec()))
        })
    }

    fn hsa_code_object_reader_destroy(reader: Handle) -> Status {
        call(|system| system.readers.remove(reader))
    }
);
