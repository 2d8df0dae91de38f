//! Compiles a program's kernels, and puts them into a code object.
//!
//! The image holds, in order: the lane numbers, the variable slots, the kernel descriptors, the fault
//! sites, the kernels' code and the routines'.

use std::collections::BTreeSet;

use hsail::source_info;
use hsail::{Allocation, Data, Linkage, MachineModel, Module, Profile, Segment};
use nyuzi_isa::code_object::{
    AddressSpace, Argument, CodeObject, Declaration, InitialImage, Kernel, Metadata, Variable,
};
use nyuzi_isa::convention::{FaultSite, KernelDescriptor, SEGMENT_ALIGNMENT, bare};
use nyuzi_isa::{CustomOpcode, LANES, LINE_BYTES};

use crate::call_graph::CallGraph;
use crate::codegen::Object;
use crate::image_table::sampler_handle;
use crate::kernel::{Code, GroupVersions, Versions, compile};
use crate::lift::{Probes, Source};
use crate::link::{LinkedKernel, Linker};
use crate::locations::Locations;
use crate::pipeline::Pipeline;
use crate::program::{ExecutableRef, InModule, Program, slot_offset};
use crate::routines::{CompiledRoutine, Routines};
use crate::segments::Segments;
use crate::target::Target;
use crate::{Error, Options};

struct CompiledKernel {
    id: ExecutableRef,
    segments: Segments,
    code: Code,
}

/// `note` is shown each kernel before it is compiled.
pub(crate) fn build(
    program: &Program<'_>,
    options: &Options,
    probes: Option<&Probes>,
    mut note: impl FnMut(Source<'_>),
) -> Result<CodeObject, Error> {
    let pipeline = Pipeline::new(&options.skipped_passes)
        .map_err(|name| Error::UnknownPass(name.to_owned()))?;
    for opcode in &options.custom_opcodes {
        opcode.validate().map_err(Error::Link)?;
    }
    let mut routines = Routines::new(&pipeline, options);
    let locations = Locations::default();
    let mut kernels = Vec::new();
    for id in program.kernels() {
        let kernel = program.executable(id);
        if !options.wants_kernel(&program.symbol(id.module, &kernel.name, kernel.linkage)) {
            continue;
        }
        // A routine's arguments come in registers, without their shadows.
        let allows_routine =
            |it| options.vectorizes && (probes.is_none() || program.is_library(it));
        let calls = CallGraph::of(program, id, allows_routine);
        let mut segments =
            Segments::of(program, &calls, id).map_err(|why| refuse(program, id, why))?;
        segments.is_interleaved &= options.vectorizes;
        let source = Source {
            program,
            kernel: id,
            calls: &calls,
            segments: &segments,
            options,
            probes,
            locations: &locations,
        };
        note(source);
        let code = compile(source, &pipeline, &mut routines)?;
        kernels.push(CompiledKernel { id, segments, code });
    }
    pipeline.log_times();

    let mut object = CodeObject::default();
    object.metadata = describe_program(program, options);
    object.metadata.source_map = locations.into_map();
    object.brig = program.modules.iter().map(Module::to_brig).collect();
    lay_out(
        &mut object,
        program,
        options,
        &kernels,
        &routines.into_compiled(),
    )?;
    Ok(object)
}

fn refuse(program: &Program<'_>, kernel: ExecutableRef, reason: String) -> Error {
    let kernel = program.executable(kernel).name.clone();
    Error::Kernel { kernel, reason }
}

/// What does not depend on the code.
fn describe_program(program: &Program<'_>, options: &Options) -> Metadata {
    let name_of = |id: ExecutableRef| {
        let function = program.executable(id);
        program.symbol(id.module, &function.name, function.linkage)
    };
    let mut metadata = Metadata::default();
    metadata.fpu = options.fpu;
    metadata.relaxes_math = options.relaxes_math;
    metadata.has_exact_addresses = !options.offsets_stay_in_objects;
    metadata.skipped_passes.clone_from(&options.skipped_passes);
    metadata.large_model = program.machine_model == MachineModel::Large;
    metadata.full_profile = program.profile == Profile::Full;
    metadata.variables = describe_variables(program);
    metadata.image_table_slot = program.uses_images().then(|| program.image_table_slot());
    metadata.indirect_functions = program.indirect_functions().map(name_of).collect();
    metadata
}

/// Makes the image, and adds all that has an offset in it to the metadata.
fn lay_out(
    object: &mut CodeObject,
    program: &Program<'_>,
    options: &Options,
    kernels: &[CompiledKernel],
    routines: &[CompiledRoutine],
) -> Result<(), Error> {
    let of_kernels = || kernels.iter().flat_map(CompiledKernel::objects);
    let all = of_kernels().chain(routines.iter().map(|routine| &routine.object));
    let site_count: usize = all.map(|object| object.sites.len()).sum();
    let slots = program.slots.len() + usize::from(object.metadata.image_table_slot.is_some());
    let descriptors_offset = slot_offset(slots as u32);
    let for_groups = kernels.iter().filter(|it| it.code.for_groups.is_some());
    let descriptor_count = kernels.len() + for_groups.count();
    let sites_offset =
        descriptors_offset + (descriptor_count * size_of::<KernelDescriptor>()) as u32;
    let sites_end = sites_offset + (site_count * size_of::<FaultSite>()) as u32;
    let code_offset = sites_end.next_multiple_of(LINE_BYTES);

    let CodeObject {
        image, metadata, ..
    } = object;
    image.extend((0..LANES as u32).flat_map(u32::to_le_bytes));
    image.resize(descriptors_offset as usize, 0);
    let mut linker = Linker::new(code_offset, of_kernels().map(Object::bytes).sum(), routines);
    for kernel in kernels {
        let name = &program.executable(kernel.id).name[1..];
        let linked = linker.add_kernel(name, &kernel.code);
        let linked = linked.map_err(|why| refuse(program, kernel.id, why))?;
        let descriptor = KernelDescriptor {
            offset: image.len() as u32,
            entries: linked.entries,
            sites_offset,
            site_count: site_count as u32,
            ..kernel.descriptor(options)
        };
        image.extend_from_slice(bytemuck::bytes_of(&descriptor));
        if let Some((groups, entries)) = kernel.code.for_groups.as_ref().zip(linked.group_entries) {
            let second = KernelDescriptor {
                offset: image.len() as u32,
                entries,
                ..describe_for_groups(groups, descriptor)
            };
            image.extend_from_slice(bytemuck::bytes_of(&second));
        }
        metadata
            .kernels
            .push(kernel.describe(program, descriptor.offset, linked));
    }
    linker.add_routines(routines).map_err(Error::Link)?;
    image.extend_from_slice(bytemuck::cast_slice(&linker.sites));
    image.resize(code_offset as usize, 0);
    let codes = linker
        .words
        .iter()
        .filter_map(|&word| CustomOpcode::code_in(word));
    let codes = BTreeSet::from_iter(codes);
    metadata.custom_opcodes.clone_from(&options.custom_opcodes);
    metadata
        .custom_opcodes
        .retain(|it| codes.contains(&it.code));
    image.extend(linker.words.into_iter().flat_map(u32::to_le_bytes));

    metadata.code_offset = code_offset;
    metadata.labels = linker.labels;
    let ends = linker.locations.iter().skip(1).map(|&(offset, _)| offset);
    for (&(offset, location), end) in linker
        .locations
        .iter()
        .zip(ends.chain([image.len() as u32]))
    {
        match metadata.software_float.last_mut() {
            _ if !location.is_software_float => {}
            Some(last) if last.end == offset => last.end = end,
            _ => metadata.software_float.push(offset..end),
        }
        metadata.source_map.spans.push((offset, location.index));
        metadata.lines.push((offset, location.line));
    }
    metadata
        .source_map
        .spans
        .dedup_by_key(|&mut (_, index)| index);
    metadata.lines.dedup_by_key(|&mut (_, line)| line);
    Ok(())
}

fn objects_of(versions: &Versions) -> impl Iterator<Item = &Object> {
    versions.iter().map(|(_, object)| object)
}

fn largest_frame(versions: &Versions) -> u32 {
    let frames = objects_of(versions).map(|object| object.convention.stack_bytes);
    frames.max().unwrap_or(0)
}

fn flag(holds: bool, flag: u32) -> u32 {
    if holds { flag } else { 0 }
}

/// What [`KernelDescriptor::WHOLE_GROUPS`] makes of the kernel's first descriptor.
fn describe_for_groups(groups: &GroupVersions, first: KernelDescriptor) -> KernelDescriptor {
    KernelDescriptor {
        stack_bytes: largest_frame(&groups.versions),
        private_bytes: groups.wavefront_bytes / LANES as u32,
        flags: KernelDescriptor::WHOLE_GROUPS | flag(groups.is_one_row, KernelDescriptor::ONE_ROW),
        ..first
    }
}

impl CompiledKernel {
    fn objects(&self) -> impl Iterator<Item = &Object> {
        let for_groups = self.code.for_groups.iter().map(|it| &it.versions);
        let sets = [&self.code.versions].into_iter().chain(for_groups);
        sets.flat_map(objects_of)
    }

    fn descriptor(&self, options: &Options) -> KernelDescriptor {
        let stack_bytes = self.segments.private_area() + largest_frame(&self.code.versions);
        let parks = self.objects().any(|object| object.parks);
        let yields = self.objects().any(|object| object.yields);
        let has_barriers = self.objects().any(|object| object.has_barriers);
        let is_bare = options.target() != Target::Controller;
        let has_second = self.code.for_groups.is_some();
        KernelDescriptor {
            magic: KernelDescriptor::MAGIC,
            stack_bytes: stack_bytes.next_multiple_of(SEGMENT_ALIGNMENT),
            private_bytes: self.segments.private.bytes,
            group_bytes: self.segments.group.bytes,
            kernarg_bytes: self.segments.kernarg.bytes,
            flags: flag(parks, KernelDescriptor::PARKS)
                | flag(parks && !yields, KernelDescriptor::PARKS_ONLY_AT_BARRIERS)
                | flag(has_barriers && is_bare, bare::HAS_BARRIERS)
                | flag(has_second, KernelDescriptor::HAS_SECOND)
                | flag(!options.vectorizes, KernelDescriptor::ONE_LANE),
            ..KernelDescriptor::default()
        }
    }

    fn describe(
        &self,
        program: &Program<'_>,
        descriptor_offset: u32,
        linked: LinkedKernel,
    ) -> Kernel {
        let module = self.id.module;
        let kernel = program.executable(self.id);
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
        described.code = linked.code;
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
        initialize_handles(variable, &mut described);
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

/// A sampler's handle is a constant. An image is left to the loader.
fn initialize_handles(variable: &hsail::Variable, described: &mut Variable) {
    for (offset, handle) in variable.handles() {
        match handle {
            Data::Sampler(sampler) => {
                let bytes = sampler_handle(sampler).to_le_bytes();
                described.initializer[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
            }
            Data::Image(image) => {
                let mut initial = InitialImage::default();
                initial.offset = offset;
                initial.type_name = image.ty.name().to_owned();
                initial.geometry = image.geometry.name().to_owned();
                initial.channel_order = image.channel_order.name().to_owned();
                initial.channel_type = image.channel_type.name().to_owned();
                initial.size = image.extents.into_iter().filter(|&it| it > 0).collect();
                described.images.push(initial);
            }
            _ => {}
        }
    }
}
