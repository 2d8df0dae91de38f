//! Puts the compiled kernels into a code object.
//!
//! The image holds, in order: the lane numbers, the variable slots, the kernel descriptors, the fault
//! sites and the code.

use hsail::source_info;
use hsail::{Allocation, Linkage, MachineModel, Module, Profile, Segment};
use nyuzi_isa::code_object::{
    AddressSpace, Argument, CodeObject, Declaration, Kernel, Metadata, Variable,
};
use nyuzi_isa::convention::{KernelDescriptor, SEGMENT_ALIGNMENT, VariableSlot};
use nyuzi_isa::{LANES, LINE_BYTES};

use crate::call_graph::CallGraph;
use crate::codegen::Code;
use crate::kernel::{Compiled, compile};
use crate::lift::{Probes, Source};
use crate::program::{ExecutableRef, InModule, Program};
use crate::segments::Segments;
use crate::{Error, Options};

pub(crate) fn slot_offset(index: u32) -> u32 {
    LINE_BYTES + index * size_of::<VariableSlot>() as u32
}

/// A kernel whose code has been generated, but has no place yet.
struct Unplaced {
    place: ExecutableRef,
    segments: Segments,
    compiled: Compiled,
    code: std::ops::Range<u32>,
}

pub(crate) fn build(
    program: &Program<'_>,
    options: &Options,
    probes: Option<&Probes>,
) -> Result<CodeObject, Error> {
    let mut code = Code::default();
    let kernels = program
        .kernels()
        .map(|kernel| compile_kernel(program, kernel, options, probes, &mut code));
    let kernels = kernels.collect::<Result<Vec<_>, _>>()?;

    let descriptors_offset = slot_offset(program.slots.len() as u32);
    let sites_offset = descriptors_offset + (kernels.len() * size_of::<KernelDescriptor>()) as u32;
    let code_offset =
        (sites_offset + size_of_val(code.sites.as_slice()) as u32).next_multiple_of(LINE_BYTES);
    let name_of = |place: ExecutableRef| {
        let function = program.executable(place);
        program.symbol(place.module, &function.name, function.linkage)
    };
    let mut metadata = Metadata::default();
    metadata.fpu = options.fpu;
    metadata.large_model = program.machine_model == MachineModel::Large;
    metadata.full_profile = program.profile == Profile::Full;
    metadata.code_offset = code_offset;
    metadata.variables = describe_variables(program);
    metadata.indirect_functions = program.indirect_functions().map(name_of).collect();
    metadata.lines = code
        .lines
        .iter()
        .map(|&(offset, line)| (code_offset + offset, line))
        .collect();

    let mut image: Vec<u8> = (0..LANES as u32).flat_map(u32::to_le_bytes).collect();
    image.resize(descriptors_offset as usize, 0);
    for kernel in &kernels {
        let descriptor = KernelDescriptor {
            offset: image.len() as u32,
            sites_offset,
            site_count: code.sites.len() as u32,
            ..kernel.descriptor(code_offset, options)
        };
        image.extend_from_slice(bytemuck::bytes_of(&descriptor));
        let name = &program.executable(kernel.place).name;
        let label = |&(offset, version): &(u32, &str)| {
            (code_offset + offset, format!("{}.{version}", &name[1..]))
        };
        metadata
            .labels
            .extend(kernel.compiled.versions.iter().map(label));
        metadata
            .kernels
            .push(kernel.describe(program, descriptor.offset, code_offset));
    }
    code.sites
        .iter_mut()
        .for_each(|site| site.offset += code_offset);
    image.extend_from_slice(bytemuck::cast_slice(&code.sites));
    image.resize(code_offset as usize, 0);
    image.extend(code.words.into_iter().flat_map(u32::to_le_bytes));

    let mut object = CodeObject::default();
    (object.image, object.metadata) = (image, metadata);
    object.brig = program.modules.iter().map(Module::to_brig).collect();
    Ok(object)
}

fn compile_kernel(
    program: &Program<'_>,
    kernel: ExecutableRef,
    options: &Options,
    probes: Option<&Probes>,
    code: &mut Code,
) -> Result<Unplaced, Error> {
    let calls = CallGraph::of(program, kernel);
    let mut segments = Segments::of(program, &calls, kernel).map_err(|reason| Error::Kernel {
        kernel: program.executable(kernel).name.clone(),
        reason,
    })?;
    segments.is_interleaved &= options.vectorizes;
    let start = code.offset();
    let source = Source {
        program,
        kernel,
        calls: &calls,
        segments: &segments,
        options,
        probes,
    };
    let compiled = compile(source, code)?;
    Ok(Unplaced {
        place: kernel,
        segments,
        compiled,
        code: start..code.offset(),
    })
}

impl Unplaced {
    fn descriptor(&self, code_offset: u32, options: &Options) -> KernelDescriptor {
        let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
        let stack_bytes = self.segments.private_area() + self.compiled.spill_bytes;
        KernelDescriptor {
            magic: KernelDescriptor::MAGIC,
            entries: self.compiled.entries.map(|entry| code_offset + entry),
            stack_bytes: stack_bytes.next_multiple_of(SEGMENT_ALIGNMENT),
            private_bytes: self.segments.private.bytes,
            group_bytes: self.segments.group.bytes,
            kernarg_bytes: self.segments.kernarg.bytes,
            flags: flag(self.compiled.parks, KernelDescriptor::PARKS)
                | flag(!options.vectorizes, KernelDescriptor::ONE_LANE),
            ..KernelDescriptor::default()
        }
    }

    fn describe(&self, program: &Program<'_>, descriptor_offset: u32, code_offset: u32) -> Kernel {
        let (module, kernel) = (self.place.module, program.executable(self.place));
        let argument = |(&id, declared): (_, Option<source_info::Argument>)| {
            let variable = program.variable(InModule { module, id });
            let mut argument = Argument::default();
            argument.name = variable.name.clone();
            argument.type_name = variable.ty.name().to_owned();
            argument.offset = self.segments.offset(InModule { module, id }).unwrap_or(0);
            argument.bytes = variable.byte_size() as u32;
            argument.declaration = declared.map(declaration);
            argument
        };
        let mut described = Kernel::default();
        described.symbol = program.symbol(module, &kernel.name, kernel.linkage);
        described.descriptor_offset = descriptor_offset;
        described.code = code_offset + self.code.start..code_offset + self.code.end;
        let inputs = kernel.inputs.iter().zip(source_info::arguments(kernel));
        described.arguments = inputs.map(argument).collect();
        described.kernarg_bytes = self.segments.kernarg.bytes;
        described.kernarg_alignment = self.segments.kernarg.alignment;
        described.group_bytes = self.segments.group.bytes;
        described.private_bytes = self.segments.private.bytes;
        described.has_dynamic_stack = self.segments.is_dynamic;
        described.required_group = kernel.body.iter().find_map(required_group);
        described.needs_uniform_groups = source_info::needs_uniform_groups(kernel);
        described
    }
}

fn declaration(argument: source_info::Argument) -> Declaration {
    let mut declaration = Declaration::default();
    declaration.address_space = match argument.address_space {
        source_info::AddressSpace::Private => AddressSpace::Private,
        source_info::AddressSpace::Global => AddressSpace::Global,
        source_info::AddressSpace::Constant => AddressSpace::Constant,
        source_info::AddressSpace::Local => AddressSpace::Local,
    };
    declaration.type_name = argument.type_name;
    declaration.is_const = argument.is_const;
    declaration.is_restrict = argument.is_restrict;
    declaration.is_volatile = argument.is_volatile;
    declaration.element = argument.element.map(|(ty, _)| ty.name().to_owned());
    declaration.vector_length = argument.element.map_or(0, |(_, length)| length);
    declaration.alignment = argument.alignment;
    declaration
}

fn required_group(statement: &hsail::Statement) -> Option<[u32; 3]> {
    let hsail::Statement::Control(control) = statement else {
        return None;
    };
    let side = |axis: usize| match control.operands[axis] {
        hsail::Operand::Constant(side) => side.bits as u32,
        _ => nyuzi_isa::LANES as u32,
    };
    (control.kind == hsail::ControlKind::RequiredWorkGroupSize).then(|| std::array::from_fn(side))
}

fn describe_variables(program: &Program<'_>) -> Vec<Variable> {
    let printf_buffers = Vec::from_iter(program.modules.iter().map(source_info::printf_buffer));
    let describe = |(index, &place): (u32, &InModule<_>)| {
        let variable = program.variable(place);
        let mut described = Variable::default();
        described.symbol = program.symbol(place.module, &variable.name, variable.linkage);
        described.slot_offset = slot_offset(index);
        described.bytes = variable.byte_size();
        described.alignment = variable.alignment;
        described.initializer = variable.initial_bytes().unwrap_or_default();
        described.is_definition = variable.is_definition;
        described.is_readonly = variable.segment == Segment::Readonly;
        described.is_const = variable.is_const;
        described.is_per_agent = variable.allocation == Allocation::Agent;
        described.is_local = variable.linkage == Linkage::Function;
        described.is_printf_buffer = printf_buffers[place.module] == Some(place.id);
        described
    };
    (0..).zip(&program.slots).map(describe).collect()
}
