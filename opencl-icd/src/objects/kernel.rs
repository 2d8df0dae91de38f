//! Kernels, their arguments, and their launches.

use std::io::Write;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use host::Mutex;
use hsa_runtime::checking::Footprint;
use hsa_runtime::{AddressSpace, Argument, Checker, Grid, Mode, Parameter, Timing};

use super::image::Image;
use super::{Buffer, Context, Program};
use crate::aql_queue::{AqlQueue, Sharing};
use crate::build::{self, Executable};
use crate::checks::Standing;
use crate::cl::*;
use crate::device::Device;
use crate::handles::Identity;
use crate::status::{Failure, Result, ensure};

pub(crate) struct Kernel {
    pub(super) identity: Identity,
    pub(crate) program: Arc<Program>,
    /// Its code for each of the program's devices that has an executable.
    code: Vec<(&'static Device, Arc<Executable>, hsa_runtime::Kernel)>,
    /// Those that have been set.
    pub(crate) arguments: Mutex<Vec<Option<Value<Weak<Buffer>>>>>,
    _counted: Arc<()>,
}

/// An argument. A kernel object keeps no buffer alive, whereas a launch does.
#[derive(Clone)]
pub(crate) enum Value<B> {
    Bytes(Vec<u8>),
    Buffer(B),
    LocalMemory(usize),
}

/// A kernel with its arguments as they were when it was enqueued.
pub(crate) struct Launch {
    executable: Arc<Executable>,
    code: hsa_runtime::Kernel,
    arguments: Vec<Value<Arc<Buffer>>>,
    grid: Grid,
    global_offset: [u64; 3],
}

pub(crate) fn address_space(parameter: &Parameter) -> AddressSpace {
    let declaration = parameter.declaration();
    declaration.map_or(AddressSpace::Private, |it| it.address_space)
}

impl Kernel {
    pub(crate) fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let _counted = Arc::clone(&program.kernel_count);
        let mut code = Vec::new();
        let mut is_missing_somewhere = false;
        for (&device, build) in program.devices.iter().zip(program.builds()) {
            let Some(executable) = build.executable else {
                continue;
            };
            match executable.kernel(name) {
                Some(kernel) => code.push((device, executable, kernel)),
                None => is_missing_somewhere = true,
            }
        }
        let Some((_, _, first)) = code.first() else {
            let known = program.any_executable()?.kernel_names().join("`, `");
            let others = if known.is_empty() {
                "nor any other".into()
            } else {
                format!("only `{known}`")
            };
            return Err(CL_INVALID_KERNEL_NAME
                .because(format_args!("the program has no kernel `{name}`, {others}")));
        };
        let parameters = first.parameters();
        let is_alike = code.iter().all(|it| it.2.parameters() == parameters);
        ensure!(
            is_alike,
            CL_INVALID_KERNEL_DEFINITION,
            "the parameters of kernel `{name}` differ between devices"
        );
        ensure!(
            !is_missing_somewhere,
            CL_INVALID_KERNEL_DEFINITION,
            "kernel `{name}` is missing from the build for one device"
        );
        Ok(Arc::new(Self {
            identity: Identity::new(),
            program: Arc::clone(program),
            arguments: Mutex::new(vec![None; parameters.len()]),
            code,
            _counted,
        }))
    }

    /// Another kernel object with the same arguments.
    pub(crate) fn duplicate(&self) -> Arc<Self> {
        Arc::new(Self {
            identity: Identity::new(),
            program: Arc::clone(&self.program),
            code: self.code.clone(),
            arguments: Mutex::new(self.arguments.lock().clone()),
            _counted: Arc::clone(&self._counted),
        })
    }

    /// Its code on some device, for what is the same on all.
    pub(crate) fn signature(&self) -> &hsa_runtime::Kernel {
        &self.code[0].2
    }

    pub(crate) fn name(&self) -> &str {
        self.signature().name().trim_start_matches('&')
    }

    pub(crate) fn attributes(&self) -> String {
        let (_, executable, _) = &self.code[0];
        executable.binary.attributes_of(self.name())
    }

    pub(crate) fn parameter(&self, index: u32) -> Result<&Parameter> {
        let parameters = self.signature().parameters();
        parameters.get(index as usize).ok_or_else(|| {
            let (name, count) = (self.name(), parameters.len());
            CL_INVALID_ARG_INDEX.because(format_args!(
                "kernel `{name}` has no argument {index}, as it takes {count}"
            ))
        })
    }

    /// What a reason calls one of its arguments.
    pub(crate) fn describe_argument(&self, index: usize) -> String {
        let name = self.signature().parameters()[index]
            .name()
            .trim_start_matches('%');
        format!("argument {index} (`{name}`) of kernel `{}`", self.name())
    }

    fn unset_argument(&self, index: usize) -> Failure {
        let argument = self.describe_argument(index);
        CL_INVALID_KERNEL_ARGS.because(format_args!("{argument} has not been set"))
    }

    pub(crate) fn check_arguments_are_set(&self) -> Result {
        match self.arguments.lock().iter().position(Option::is_none) {
            Some(index) => Err(self.unset_argument(index)),
            None => Ok(()),
        }
    }

    pub(crate) fn code_on(
        &self,
        device: &Device,
    ) -> Result<(&Arc<Executable>, &hsa_runtime::Kernel)> {
        let found = self.code.iter().find(|it| it.0 == device);
        let (_, executable, code) = found.ok_or_else(|| {
            let (name, index) = (self.name(), device.index);
            CL_INVALID_PROGRAM_EXECUTABLE.because(format_args!(
                "kernel `{name}` has not been built for device nyuzi{index}"
            ))
        })?;
        Ok((executable, code))
    }

    /// What its arguments ask for of local memory.
    pub(crate) fn local_argument_bytes(&self) -> u64 {
        let bytes = |argument: &Option<Value<_>>| match argument {
            Some(Value::LocalMemory(bytes)) => *bytes as u64,
            _ => 0,
        };
        let arguments = self.arguments.lock();
        arguments.iter().map(bytes).fold(0, u64::saturating_add)
    }

    pub(crate) fn launch(
        &self,
        device: &Device,
        grid: Grid,
        global_offset: [u64; 3],
    ) -> Result<Launch> {
        let (executable, code) = self.code_on(device)?;
        let released = |index: usize| {
            let argument = self.describe_argument(index);
            CL_INVALID_MEM_OBJECT.because(format_args!(
                "{argument} is a memory object that has been released"
            ))
        };
        let hold = |(index, argument): (usize, Option<Value<Weak<Buffer>>>)| {
            Ok(match argument.ok_or_else(|| self.unset_argument(index))? {
                Value::Bytes(bytes) => Value::Bytes(bytes),
                Value::Buffer(it) => Value::Buffer(it.upgrade().ok_or_else(|| released(index))?),
                Value::LocalMemory(bytes) => Value::LocalMemory(bytes),
            })
        };
        let arguments = self.arguments.lock().clone();
        let launch = Launch {
            executable: Arc::clone(executable),
            code: code.clone(),
            arguments: arguments
                .into_iter()
                .enumerate()
                .map(hold)
                .collect::<Result<_>>()?,
            grid,
            global_offset,
        };
        // What the device has no room for is refused now, when the program looks at the status.
        if let Err(error) = code.prepare(grid, &launch.arguments()) {
            self.program.context.report(&error.to_string());
            return Err(CL_OUT_OF_RESOURCES.because(error));
        }
        Ok(launch)
    }
}

impl Launch {
    fn arguments(&self) -> Vec<Argument<'_>> {
        let arguments = self.arguments.iter().map(|value| match value {
            Value::Bytes(bytes) => Argument::bytes(bytes.as_slice()),
            Value::Buffer(buffer) => buffer.argument(),
            &Value::LocalMemory(bytes) => {
                Argument::group_memory(bytes.try_into().unwrap_or(u32::MAX))
            }
        });
        arguments.collect()
    }

    fn sharing(&self, context: &Context) -> Sharing {
        let is_open = |value: &Value<Arc<Buffer>>| matches!(value, Value::Buffer(buffer) if buffer.is_open_to_host());
        let is_shared = self.arguments.iter().any(is_open)
            || context.devices.len() > 1
            || context.system.shares_memory.load(Ordering::Relaxed)
            // The host writes the offset, and reads what is printed.
            || self.global_offset != [0; 3]
            || self.executable.prints;
        // Fences cost nothing in fast mode, and the checks cannot see the host's commands.
        let saves_fences = context.system.runtime.mode() == Mode::Timed && !build::is_for_checks();
        if is_shared || !saves_fences {
            Sharing::Others
        } else {
            Sharing::Nobody
        }
    }

    /// Its global offset, if it has one and all its global ids have 32 bits, as those of reports do.
    fn narrow_global_offset(&self, grid: [u32; 3]) -> Option<[u32; 3]> {
        let fits = |axis: usize| self.global_offset[axis] <= u64::from(u32::MAX - grid[axis]);
        (self.global_offset != [0; 3] && (0..3).all(fits))
            .then(|| self.global_offset.map(|it| it as u32))
    }

    /// Tells the checker of its buffers. The result gets what the kernel has accessed.
    fn state_terms(&self, checker: &Checker, kernarg: u64) -> Arc<Mutex<Footprint>> {
        let arguments = self.code.parameters().iter().zip(&self.arguments);
        let grants = arguments.filter_map(|(parameter, value)| match value {
            Value::Buffer(buffer) => Some(buffer.grant(parameter.name())),
            _ => None,
        });
        let footprint = Arc::default();
        checker.change_terms(kernarg, |terms| {
            terms.grants = grants.collect();
            terms.footprint = Some(Arc::clone(&footprint));
        });
        footprint
    }

    /// Dispatches its packet, waits for the end, and prints what it has printed. A device runs one
    /// job at a time, so no other kernel of the executable is running.
    pub(crate) fn run(
        &self,
        context: &Context,
        aql: &mut AqlQueue,
        standing: Standing,
    ) -> hsa_runtime::Result<Option<Timing>> {
        let loaded = self.executable.starting_at(self.global_offset)?;
        let code = if self.global_offset == [0; 3] {
            &self.code
        } else {
            &loaded.kernel(self.code.name())?
        };
        let launch = code.prepare(self.grid, &self.arguments())?;
        for argument in &self.arguments {
            if let Value::Buffer(buffer) = argument
                && buffer.image.as_ref().is_some_and(Image::note_use)
            {
                aql.note_host_write();
            }
        }
        let runtime = &context.system.runtime;
        let packet = launch.packet();
        if let Some(offset) = self.narrow_global_offset(packet.grid_size) {
            runtime.note_global_offset(packet.kernarg_address, offset);
        }
        let checker = runtime.checker();
        let footprint = checker.map(|it| self.state_terms(it, packet.kernarg_address));
        let outcome = aql.dispatch(launch, self.sharing(context));
        if let (Some(checker), Some(footprint)) = (checker, footprint) {
            let footprint = std::mem::take(&mut *footprint.lock());
            standing.report(checker, format!("kernel {}", code.name()), footprint);
        }
        context.system.announce_findings();
        let printed = loaded.take_printed_bytes();
        if !printed.is_empty() {
            let mut output = std::io::stdout().lock();
            _ = output.write_all(&printed).and_then(|()| output.flush());
        }
        outcome
    }
}
