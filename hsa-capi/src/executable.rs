//! Executables and their symbols.

use parking_lot::Mutex;

use crate::code_object::Code;
use crate::ffi::{Attribute, Handle, MemberVisitor, Out, Text, UserData, required};
use crate::handles::{Fixed, member, owner};
use crate::isa::{FULL_PROFILE, ROUND_NEAR, ROUND_ZERO};
use crate::linker::Executable;
use crate::status::{Result, Status};
use crate::symbol;
use crate::system::{System, call};

type AgentSymbolVisitor = Option<extern "C" fn(Handle, Handle, Handle, UserData) -> Status>;

/// Runs the body of an API function on an executable.
fn call_on(handle: Handle, body: impl FnOnce(&System, &mut Executable) -> Result) -> Status {
    call(|system| body(system, &mut system.executables.get(handle)?.lock()))
}

fn create(profile: u32, rounding: u32, state: u32, result: &Out<Handle>) -> Status {
    call(|system| {
        result.check()?;
        let is_valid =
            profile <= FULL_PROFILE && matches!(rounding, ROUND_ZERO | ROUND_NEAR) && state <= 1;
        Status::INVALID_ARGUMENT.unless(is_valid)?;
        let executable = Executable::new(profile, rounding, state == 1);
        result.put(system.executables.add(Mutex::new(executable)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create(
    profile: u32,
    state: u32,
    _options: Text,
    result: Out<Handle>,
) -> Status {
    create(profile, ROUND_NEAR, state, &result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    profile: u32,
    rounding: u32,
    _options: Text,
    result: Out<Handle>,
) -> Status {
    create(profile, rounding, 0, &result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(executable: Handle) -> Status {
    call(|system| system.executables.remove(executable))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_code_object(
    executable: Handle,
    agent: Handle,
    code: Handle,
    _options: Text,
) -> Status {
    call_on(executable, |system, executable| {
        let (target, code) = (system.agent(agent)?, system.code_objects.get(code)?);
        executable.load(target, agent, &code).map(drop)
    })
}

/// Loads what a reader has. The result is optional, and no function takes it.
fn load_file(
    handle: Handle,
    agent: Option<Handle>,
    reader: Handle,
    result: &Out<Handle>,
) -> Status {
    call_on(handle, |system, executable| {
        let loader = agent.unwrap_or(Fixed::Agent.handle(0));
        let target = system.agent(loader)?;
        let code = Code::from_elf(&system.readers.get(reader)?)?;
        let is_shared = |it: &symbol::Symbol| it.variable().is_some_and(|it| !it.is_per_agent);
        if agent.is_none() && !code.symbols.iter().all(is_shared) {
            let reason = "a program code object can have only variables of program allocation";
            return Err(Status::INCOMPATIBLE_ARGUMENTS.because(reason));
        }
        let index = executable.load(target, loader, &code)?;
        result.put(member(handle, index)).or(Ok(()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_program_code_object(
    executable: Handle,
    reader: Handle,
    _options: Text,
    result: Out<Handle>,
) -> Status {
    load_file(executable, None, reader, &result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: Handle,
    agent: Handle,
    reader: Handle,
    _options: Text,
    result: Out<Handle>,
) -> Status {
    load_file(executable, Some(agent), reader, &result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_freeze(executable: Handle, _options: Text) -> Status {
    call_on(executable, |_, executable| executable.freeze())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_info(
    executable: Handle,
    attribute: u32,
    value: Attribute,
) -> Status {
    const PROFILE: u32 = 1;
    const STATE: u32 = 2;
    const ROUNDING: u32 = 3;
    call_on(executable, |_, executable| match attribute {
        PROFILE => value.set(executable.profile),
        STATE => value.set(u32::from(executable.is_frozen)),
        ROUNDING => value.set(executable.rounding),
        _ => Err(Status::INVALID_ARGUMENT),
    })
}

fn define(
    executable: Handle,
    agent: Option<Handle>,
    is_readonly: bool,
    name: &Text,
    address: u64,
) -> Status {
    call_on(executable, |system, executable| {
        agent.map(|agent| system.agent(agent)).transpose()?;
        executable.define(&name.get()?, agent, is_readonly, address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_global_variable_define(
    executable: Handle,
    name: Text,
    address: u64,
) -> Status {
    define(executable, None, false, &name, address)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_agent_global_variable_define(
    executable: Handle,
    agent: Handle,
    name: Text,
    address: u64,
) -> Status {
    define(executable, Some(agent), false, &name, address)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_readonly_variable_define(
    executable: Handle,
    agent: Handle,
    name: Text,
    address: u64,
) -> Status {
    define(executable, Some(agent), true, &name, address)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate(executable: Handle, result: Out<u32>) -> Status {
    call_on(executable, |_, it| {
        result.put(it.undefined().is_some().into())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate_alt(
    executable: Handle,
    _options: Text,
    result: Out<u32>,
) -> Status {
    hsa_executable_validate(executable, result)
}

/// Looks among the symbols that all agents share, and those of `agent`.
fn find(
    handle: Handle,
    module: &Text,
    name: &Text,
    agent: Option<Handle>,
    result: &Out<Handle>,
) -> Status {
    call_on(handle, |_, executable| {
        result.check()?;
        let symbols = (executable.entries.iter().enumerate())
            .filter(|(_, entry)| entry.agent.is_none() || entry.agent == agent)
            .map(|(index, entry)| (index, &entry.symbol));
        let index = symbol::find(symbols, module.optional().as_deref(), &name.get()?)?;
        result.put(member(handle, index))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_symbol(
    executable: Handle,
    module: Text,
    name: Text,
    agent: Handle,
    _call_convention: i32,
    result: Out<Handle>,
) -> Status {
    find(executable, &module, &name, Some(agent), &result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_symbol_by_name(
    executable: Handle,
    name: Text,
    agent: Option<&Handle>,
    result: Out<Handle>,
) -> Status {
    find(executable, &Text::null(), &name, agent.copied(), &result)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_symbol_get_info(
    symbol: Handle,
    attribute: u32,
    value: Attribute,
) -> Status {
    const AGENT: u32 = 20;
    const VARIABLE_ADDRESS: u32 = 21;
    const KERNEL_OBJECT: u32 = 22;
    const FUNCTION_OBJECT: u32 = 23;
    call(|system| {
        let (unknown, (executable, index)) = (Status::INVALID_EXECUTABLE_SYMBOL, owner(symbol));
        let executable = system.executables.get(executable).or(Err(unknown))?;
        let executable = executable.lock();
        let entry = executable.entries.get(index).ok_or(unknown)?;
        match attribute {
            AGENT => value.set(entry.agent.unwrap_or(0)),
            VARIABLE_ADDRESS | KERNEL_OBJECT | FUNCTION_OBJECT => {
                value.set(entry.value.filter(|_| executable.is_frozen).unwrap_or(0))
            }
            _ => entry.symbol.attribute(attribute, &value),
        }
    })
}

/// The handles of the symbols whose agent is chosen.
fn symbols(
    system: &System,
    handle: Handle,
    chosen: impl Fn(Option<Handle>) -> bool,
) -> Result<Vec<Handle>> {
    let executable = system.executables.get(handle)?;
    let entries = &executable.lock().entries;
    let indices = (0..entries.len()).filter(|&index| chosen(entries[index].agent));
    Ok(indices.map(|index| member(handle, index)).collect())
}

fn iterate(
    executable: Handle,
    chosen: fn(Option<Handle>) -> bool,
    visitor: MemberVisitor,
    data: UserData,
) -> Status {
    call(|system| {
        let mut symbols = symbols(system, executable, chosen)?.into_iter();
        let visitor = required(visitor)?;
        symbols.try_for_each(|symbol| visitor(executable, symbol, data).into_result())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_symbols(
    executable: Handle,
    visitor: MemberVisitor,
    data: UserData,
) -> Status {
    iterate(executable, |_| true, visitor, data)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_program_symbols(
    executable: Handle,
    visitor: MemberVisitor,
    data: UserData,
) -> Status {
    iterate(executable, |agent| agent.is_none(), visitor, data)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_agent_symbols(
    executable: Handle,
    agent: Handle,
    visitor: AgentSymbolVisitor,
    data: UserData,
) -> Status {
    call(|system| {
        let mut symbols = symbols(system, executable, |it| it == Some(agent))?.into_iter();
        system.agent(agent)?;
        let visitor = required(visitor)?;
        symbols.try_for_each(|symbol| visitor(executable, agent, symbol, data).into_result())
    })
}

versioned! {
    hsa_executable_create hsa_executable_create_alt hsa_executable_destroy
    hsa_executable_load_code_object hsa_executable_load_program_code_object
    hsa_executable_load_agent_code_object hsa_executable_freeze hsa_executable_get_info
    hsa_executable_global_variable_define hsa_executable_agent_global_variable_define
    hsa_executable_readonly_variable_define hsa_executable_validate hsa_executable_validate_alt
    hsa_executable_get_symbol hsa_executable_get_symbol_by_name hsa_executable_symbol_get_info
    hsa_executable_iterate_symbols hsa_executable_iterate_program_symbols
    hsa_executable_iterate_agent_symbols
}
