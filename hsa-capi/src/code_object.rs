//! Code objects, their symbols, and readers of their serialized form, which is an ELF file.

use std::fs::File;
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::FileExt;

use hsa_runtime::CodeObject;
use hsail::Rounding;

use crate::ffi::{Attribute, Handle, In, MemberVisitor, Out, Text, UserData, required};
use crate::handles::{member, owner};
use crate::isa::{Isa, ROUND_NEAR, ROUND_ZERO};
use crate::status::{Result, Status};
use crate::symbol::{self, Symbol};
use crate::system::{System, call};

/// Provides the memory for a serialized code object.
type Allocator = extern "C" fn(usize, u64, &mut Attribute) -> Status;

pub(crate) struct Code {
    pub(crate) object: CodeObject,
    pub(crate) symbols: Vec<Symbol>,
}

impl Code {
    pub(crate) fn new(object: CodeObject) -> Self {
        let symbols = symbol::list(&object.metadata);
        Self { object, symbols }
    }

    pub(crate) fn from_elf(file: &[u8]) -> Result<Self> {
        let invalid =
            |error| Status::INVALID_CODE_OBJECT.because(format!("invalid code object: {error}"));
        CodeObject::from_elf(file).map(Self::new).map_err(invalid)
    }

    /// Its default rounding, which is to nearest unless its modules say otherwise.
    fn rounding(&self) -> u32 {
        let mut modules = self
            .object
            .brig
            .iter()
            .flat_map(|brig| hsail::read_brig(brig));
        match modules.any(|module| module.default_rounding == Rounding::Zero) {
            true => ROUND_ZERO,
            false => ROUND_NEAR,
        }
    }
}

fn find(system: &System, code: Handle, module: Option<&str>, name: &Text) -> Result<Handle> {
    let symbols = &system.code_objects.get(code)?.symbols;
    let index = symbol::find(symbols.iter().enumerate(), module, &name.get()?)?;
    Ok(member(code, index))
}

/// All of a file, without moving its position if it has one.
fn read_all(mut file: &File) -> io::Result<Vec<u8>> {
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

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_serialize(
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
        required(allocator)?(file.len(), data, &mut memory).into_result()?;
        memory.set_bytes(&file).or(Err(Status::OUT_OF_RESOURCES))?;
        address.put(memory).and(bytes.put(file.len()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_deserialize(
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

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_destroy(code: Handle) -> Status {
    call(|system| system.code_objects.remove(code))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_get_info(code: Handle, attribute: u32, value: Attribute) -> Status {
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
            VERSION => value.set_name(concat!("nyuzi-hsa ", env!("CARGO_PKG_VERSION"))),
            TYPE => value.set(0_u32),
            ISA => value.set(Isa(metadata.fpu).handle()),
            MACHINE_MODEL => value.set(u32::from(metadata.large_model)),
            PROFILE => value.set(u32::from(metadata.full_profile)),
            ROUNDING => value.set(code.rounding()),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_get_symbol(code: Handle, name: Text, result: Out<Handle>) -> Status {
    hsa_code_object_get_symbol_from_name(code, Text::null(), name, result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_get_symbol_from_name(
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

#[unsafe(no_mangle)]
extern "C" fn hsa_code_symbol_get_info(symbol: Handle, attribute: u32, value: Attribute) -> Status {
    call(|system| {
        let (code, index) = owner(symbol);
        let code = system.code_objects.get(code).ok();
        let symbol = code.as_ref().and_then(|code| code.symbols.get(index));
        (symbol.ok_or(Status::INVALID_CODE_SYMBOL)?).attribute(attribute, &value)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_iterate_symbols(
    code: Handle,
    visitor: MemberVisitor,
    data: UserData,
) -> Status {
    call(|system| {
        let count = system.code_objects.get(code)?.symbols.len();
        let visitor = required(visitor)?;
        (0..count).try_for_each(|index| visitor(code, member(code, index), data).into_result())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_file(file: RawFd, result: Out<Handle>) -> Status {
    call(|system| {
        result.check()?;
        Status::INVALID_FILE.unless(file >= 0)?;
        // SAFETY: the caller lends the descriptor for this call, and it is not closed here.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(file) });
        let contents = read_all(&file).map_err(|error| {
            Status::INVALID_FILE.because(format!("cannot read the code object: {error}"))
        })?;
        result.put(system.readers.add(contents))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_memory(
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

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(reader: Handle) -> Status {
    call(|system| system.readers.remove(reader))
}

versioned! {
    hsa_code_object_serialize hsa_code_object_deserialize hsa_code_object_destroy
    hsa_code_object_get_info hsa_code_object_get_symbol hsa_code_object_get_symbol_from_name
    hsa_code_symbol_get_info hsa_code_object_iterate_symbols hsa_code_object_reader_create_from_file
    hsa_code_object_reader_create_from_memory hsa_code_object_reader_destroy
}
