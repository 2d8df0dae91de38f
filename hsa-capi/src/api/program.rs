//! The finalizer extension.

use host::Mutex;
use hsail::Module;

use crate::ffi::{Attribute, Handle, In, MemberVisitor, Out, Text, UserData, call_back, required};
use crate::objects::code::Code;
use crate::objects::directives::Directives;
use crate::objects::isa::{FULL_PROFILE, Isa, LARGE_MODEL, ROUND_DEFAULT, ROUND_NEAR, ROUND_ZERO};
use crate::objects::program::Program;
use crate::status::{Result, Status};
use crate::system::call;

/// Where a BRIG module's header has the module's size.
const BRIG_SIZE_FIELD: std::ops::Range<usize> = 16..24;

fn read_module(brig: &In<u8>) -> Result<Module> {
    let invalid = |reason: &str| Status::INVALID_MODULE.because(reason);
    let header = brig.slice(BRIG_SIZE_FIELD.end);
    let header = header.map_err(|_| invalid("the module is null"))?;
    if !hsail::is_brig(header) {
        return Err(invalid("the module is not BRIG"));
    }
    let bytes: u64 = bytemuck::pod_read_unaligned(&header[BRIG_SIZE_FIELD]);
    let contents = brig
        .slice(bytes as usize)
        .map_err(|_| invalid("the module's size is damaged"))?;
    hsail::read_brig(contents).map_err(|error| invalid(&error.to_string()))
}

/// `hsa_ext_finalizer_1_00_pfn_t`.
pub(crate) fn function_table() -> [usize; 6] {
    [
        hsa_ext_program_create::hsa_ext_program_create as *const (),
        hsa_ext_program_destroy::hsa_ext_program_destroy as *const (),
        hsa_ext_program_add_module::hsa_ext_program_add_module as *const (),
        hsa_ext_program_iterate_modules::hsa_ext_program_iterate_modules as *const (),
        hsa_ext_program_get_info::hsa_ext_program_get_info as *const (),
        hsa_ext_program_finalize::hsa_ext_program_finalize as *const (),
    ]
    .map(|function| function.expose_provenance())
}

export!(
    fn hsa_ext_program_create(
        machine_model: u32,
        profile: u32,
        rounding: u32,
        _options: Text,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            result.check()?;
            let is_valid = machine_model <= LARGE_MODEL
                && profile <= FULL_PROFILE
                && matches!(rounding, ROUND_DEFAULT | ROUND_ZERO | ROUND_NEAR);
            Status::INVALID_ARGUMENT.unless(is_valid)?;
            let program = Program {
                machine_model,
                profile,
                rounding,
                modules: Vec::new(),
                handles: Vec::new(),
            };
            result.put(system.programs.add(Mutex::new(program)))
        })
    }

    fn hsa_ext_program_destroy(program: Handle) -> Status {
        call(|system| system.programs.remove(program))
    }

    fn hsa_ext_program_add_module(program: Handle, brig: In<u8>) -> Status {
        call(|system| {
            let program = system.programs.get(program)?;
            let module = read_module(&brig)?;
            program.lock().add(brig.address(), module)
        })
    }

    fn hsa_ext_program_iterate_modules(
        program: Handle,
        visitor: MemberVisitor,
        data: UserData,
    ) -> Status {
        call(|system| {
            let modules = system.programs.get(program)?.lock().handles.clone();
            let visitor = required(visitor)?;
            (modules.into_iter())
                .try_for_each(|module| call_back(|| visitor(program, module, data)))
        })
    }

    fn hsa_ext_program_get_info(program: Handle, attribute: u32, value: Attribute) -> Status {
        call(|system| {
            let program = system.programs.get(program)?;
            let program = program.lock();
            let attributes = [program.machine_model, program.profile, program.rounding];
            value.set(*required(attributes.get(attribute as usize))?)
        })
    }

    fn hsa_ext_program_finalize(
        program: Handle,
        isa: Handle,
        call_convention: i32,
        directives: Directives,
        flags: Text,
        code_object_type: u32,
        result: Out<Handle>,
    ) -> Status {
        call(|system| {
            let program = system.programs.get(program)?;
            let program = program.lock();
            let mut options = system.runtime.agent().finalize_options();
            options.fpu = Isa::from_handle(isa)?.0;
            let flags = flags.optional().unwrap_or_default();
            let has = |flag| flags.split_whitespace().any(|it| it == flag);
            options.offsets_stay_in_objects = !has("--exact-addresses");
            options.relaxes_math |= has("--relaxed-math");
            result.check()?;
            Status::INVALID_ARGUMENT
                .unless(matches!(call_convention, -1 | 0) && code_object_type == 0)?;
            (directives.check(&program.modules))
                .map_err(|reason| Status::DIRECTIVE_MISMATCH.because(reason))?;
            let object = finalizer::finalize(&directives.apply(&program.modules), &options)
                .map_err(|error| Status::FINALIZATION_FAILED.because(error))?;
            result.put(system.code_objects.add(Code::new(object)))
        })
    }
);
