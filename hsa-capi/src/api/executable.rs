//! Executables and their symbols.

use capi_support::handles::{member, owner};
use host::Mutex;
use hsa_runtime::Agent;
use hsa_runtime::linker::{Entry, Symbol};
use hsail::Rounding;

use super::symbol;
use crate::ffi::{Attribute, Handle, MemberVisitor, Out, Text, UserData, call_back, required};
use crate::objects::code::Code;
use crate::objects::executable::Executable;
use crate::objects::fixed::Fixed;
use crate::objects::isa::{FULL_PROFILE, ROUND_NEAR, ROUND_ZERO};
use crate::status::{Result, Status};
use crate::system::{System, call};

type AgentSymbolVisitor = Option<extern "C" fn(Handle, Handle, Handle, UserData) -> Status>;

/// Runs the body of an API function on an executable.
fn call_on(handle: Handle, body: impl FnOnce(&System, &mut Executable) -> Result) -> Status {
    call(|system| body(system, &mut system.executables.get(handle)?.lock()))
}

/// The agent to load code for.
fn target(system: &System, agent: Handle) -> Result<&Agent> {
    let refusal = || Status::INCOMPATIBLE_ARGUMENTS.because("the CPU agent runs no kernels");
    system.kernel_agent(agent)?.ok_or_else(refusal)
}

/// The agent of a symbol, unless all share it.
fn agent_of(entry: &Entry) -> Option<Handle> {
    entry.agent.map(|index| Fixed::Agent.handle(index))
}

fn create(profile: u32, rounding: Option<u32>, state: u32, result: &Out<Handle>) -> Status {
    call(|system| {
        result.check()?;
        Status::INVALID_ARGUMENT.unless(profile <= FULL_PROFILE && state <= 1)?;
        let rounding = match rounding {
            None => None,
            Some(ROUND_ZERO) => Some(Rounding::Zero),
            Some(ROUND_NEAR) => Some(Rounding::NearEven),
            Some(_) => return Err(Status::INVALID_ARGUMENT),
        };
        let executable = Executable::new(profile, rounding, state == 1);
        result.put(system.executables.add(Mutex::new(executable)))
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
        let target = target(system, agent.unwrap_or(Fixed::Agent.handle(0)))?;
        let code = Code::from_elf(&system.readers.get(reader)?)?;
        let is_shared = |it: &Symbol| it.variable().is_some_and(|it| !it.is_per_agent);
        if agent.is_none() && !code.symbols.iter().all(is_shared) {
            let reason = "a program code object can have only variables of program allocation";
            return Err(Status::INCOMPATIBLE_ARGUMENTS.because(reason));
        }
        let index = executable.load(target, &code)?;
        result.put(member(handle, index)).or(Ok(()))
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
        let agent = agent.map(|it| system.agent_index(it)).transpose()?;
        executable.define(&name.get()?, agent, is_readonly, address)
    })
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
        let symbols = (executable.entries().iter().enumerate())
            .filter(|(_, entry)| entry.agent.is_none() || agent_of(entry) == agent)
            .map(|(index, entry)| (index, &entry.symbol));
        let index = symbol::find(symbols, module.optional().as_deref(), &name.get()?)?;
        result.put(member(handle, index))
    })
}

/// The handles of the symbols whose agent is chosen.
fn symbols(
    system: &System,
    handle: Handle,
    chosen: impl Fn(Option<Handle>) -> bool,
) -> Result<Vec<Handle>> {
    let executable = system.executables.get(handle)?;
    let executable = executable.lock();
    let entries = executable.entries();
    let indices = (0..entries.len()).filter(|&index| chosen(agent_of(&entries[index])));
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
        symbols.try_for_each(|symbol| call_back(|| visitor(executable, symbol, data)))
    })
}

export!(
    fn hsa_executable_create(
        profile: u32,
        state: u32,
        _options: Text,
        result: Out<Handle>,
    ) -> Status {
        create(profile, None, state, &result)
    }

    fn hsa_executable_create_alt(
        profile: u32,
        rounding: u32,
        _options: Text,
        result: Out<Handle>,
    ) -> Status {
        create(profile, Some(rounding), 0, &result)
    }

    fn hsa_executable_destroy(executable: Handle) -> Status {
        call(|system| system.executables.remove(executable))
    }

    fn hsa_executable_load_code_object(
        executable: Handle,
        agent: Handle,
        code: Handle,
        _options: Text,
    ) -> Status {
        call_on(executable, |system, executable| {
            let target = target(system, agent)?;
            let code = system.code_objects.get(code)?;
            executable.load(target, &code).map(drop)
        })
    }

    fn hsa_executable_load_program_code_object(
        executable: Handle,
        reader: Handle,
        _options: Text,
        result: Out<Handle>,
    ) -> Status {
        load_file(executable, None, reader, &result)
    }

    fn hsa_executable_load_agent_code_object(
        executable: Handle,
        agent: Handle,
        reader: Handle,
        _options: Text,
        result: Out<Handle>,
    ) -> Status {
        load_file(executable, Some(agent), reader, &result)
    }

    fn hsa_executable_freeze(executable: Handle, _options: Text) -> Status {
        call_on(executable, |_, executable| executable.freeze())
    }

    fn hsa_executable_get_info(executable: Handle, attribute: u32, value: Attribute) -> Status {
        const PROFILE: u32 = 1;
        const STATE: u32 = 2;
        const ROUNDING: u32 = 3;
        call_on(executable, |_, executable| match attribute {
            PROFILE => value.set(executable.profile),
            STATE => value.set(u32::from(executable.is_frozen())),
            ROUNDING if executable.rounding == Some(Rounding::Zero) => value.set(ROUND_ZERO),
            ROUNDING => value.set(ROUND_NEAR),
            _ => Err(Status::INVALID_ARGUMENT),
        })
    }

    fn hsa_executable_global_variable_define(
        executable: Handle,
        name: Text,
        address: u64,
    ) -> Status {
        define(executable, None, false, &name, address)
    }

    fn hsa_executable_agent_global_variable_define(
        executable: Handle,
        agent: Handle,
        name: Text,
        address: u64,
    ) -> Status {
        define(executable, Some(agent), false, &name, address)
    }

    fn hsa_executable_readonly_variable_define(
        executable: Handle,
        agent: Handle,
        name: Text,
        address: u64,
    ) -> Status {
        define(executable, Some(agent), true, &name, address)
    }

    fn hsa_executable_validate(executable: Handle, result: Out<u32>) -> Status {
        call_on(executable, |_, it| {
            result.check()?;
            result.put(it.report_problems().into())
        })
    }

    fn hsa_executable_validate_alt(executable: Handle, _options: Text, result: Out<u32>) -> Status {
        hsa_executable_validate(executable, result)
    }

    fn hsa_executable_get_symbol(
        executable: Handle,
        module: Text,
        name: Text,
        agent: Handle,
        _call_convention: i32,
        result: Out<Handle>,
    ) -> Status {
        find(executable, &module, &name, Some(agent), &result)
    }

    fn hsa_executable_get_symbol_by_name(
        executable: Handle,
        name: Text,
        agent: Option<&Handle>,
        result: Out<Handle>,
    ) -> Status {
        find(executable, &Text::null(), &name, agent.copied(), &result)
    }

    fn hsa_executable_symbol_get_info(symbol: Handle, attribute: u32, value: Attribute) -> Status {
        const AGENT: u32 = 20;
        const VARIABLE_ADDRESS: u32 = 21;
        const KERNEL_OBJECT: u32 = 22;
        const FUNCTION_OBJECT: u32 = 23;
        call(|system| {
            let unknown = Status::INVALID_EXECUTABLE_SYMBOL;
            let (executable, index) = owner(symbol);
            let executable = system.executables.get(executable).or(Err(unknown))?;
            let executable = executable.lock();
            let entry = executable.entries().get(index).ok_or(unknown)?;
            match attribute {
                AGENT => value.set(agent_of(entry).unwrap_or(0)),
                VARIABLE_ADDRESS | KERNEL_OBJECT | FUNCTION_OBJECT => value.set(entry.value),
                _ => symbol::attribute(&entry.symbol, attribute, &value),
            }
        })
    }

    fn hsa_executable_iterate_symbols(
        executable: Handle,
        visitor: MemberVisitor,
        data: UserData,
    ) -> Status {
        iterate(executable, |_| true, visitor, data)
    }

    fn hsa_executable_iterate_program_symbols(
        executable: Handle,
        visitor: MemberVisitor,
        data: UserData,
    ) -> Status {
        iterate(executable, |agent| agent.is_none(), visitor, data)
    }

    fn hsa_executable_iterate_agent_symbols(
        executable: Handle,
        agent: Handle,
        visitor: AgentSymbolVisitor,
        data: UserData,
    ) -> Status {
        call(|system| {
            let mut symbols = symbols(system, executable, |it| it == Some(agent))?.into_iter();
            system.agent_index(agent)?;
            let visitor = required(visitor)?;
            symbols.try_for_each(|symbol| call_back(|| visitor(executable, agent, symbol, data)))
        })
    }
);
