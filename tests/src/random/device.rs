//! Runs a program through the whole system.

use std::collections::HashMap;
use std::time::Duration;

use hsa_runtime::{Argument, Buffer, CodeObject, Error, Grid, Mode, Platform, Result, Runtime};

use super::print::KERNEL;
use super::program::{Contents, Program, Segment};
use crate::bare;

/// The `default` platform with each floating-point unit, started on first use.
#[derive(Default)]
pub(super) struct Devices {
    runtimes: HashMap<&'static str, Runtime>,
    /// What turns the text into BRIG, if the runtime is not to read it itself.
    pub(super) assembler: Option<fn(&str) -> Vec<u8>>,
    pub(super) skipped_passes: Vec<String>,
    /// Overrides of the platform.
    pub(super) settings: &'static [&'static str],
    /// Whether kernels run on bare metal.
    pub(super) exports: bool,
}

impl Devices {
    /// The input and output buffers after the kernel has run. One that is still running after
    /// `timeout` is cancelled.
    pub(super) fn run(&mut self, program: &Program, timeout: Duration) -> Result<[Vec<u8>; 2]> {
        let text = program.to_string();
        let module = match self.assembler {
            Some(assemble) => assemble(&text),
            None => text.into_bytes(),
        };
        let skipped_passes = self.skipped_passes.clone();
        let exports = self.exports;
        let runtime = self.runtime(if exports && program.fpu == "ieee" {
            "rtl"
        } else {
            program.fpu
        })?;
        let code = compile(runtime, program, &module, skipped_passes)?;
        let kernel = runtime.agent().load(&code)?.kernel(KERNEL)?;
        let buffer = |index| runtime.buffer_from(program.initial_bytes(index));
        let buffers = [buffer(Program::INPUT)?, buffer(Program::OUTPUT)?];
        let dimensions = program.grid.dimensions;
        let grid = Grid::new(&program.grid.size[..dimensions])
            .with_group(&program.grid.group[..dimensions]);

        if exports {
            let arguments = arguments(program, &buffers);
            let outcome = bare::run(
                runtime,
                &code,
                &kernel.prepare(grid, &arguments)?,
                Mode::Fast,
            )?;
            let mut contents = buffers.each_ref().map(Buffer::to_vec);
            let pointers = program
                .objects
                .iter()
                .filter_map(|object| match object.contents {
                    Contents::Pointer(buffer) if object.segment == Segment::Kernarg => Some(buffer),
                    _ => None,
                });
            for (buffer, bytes) in pointers.zip(outcome.buffers) {
                contents[buffer] = bytes;
            }
            return Ok(contents);
        }

        let queue = runtime.agent().queue()?;
        let dispatch = queue.enqueue(&kernel, grid, &arguments(program, &buffers))?;
        dispatch.wait_timeout(timeout).unwrap_or_else(|| {
            dispatch.cancel();
            Err(Error::Cancelled)
        })?;
        Ok(buffers.each_ref().map(Buffer::to_vec))
    }

    fn runtime(&mut self, fpu: &'static str) -> Result<&Runtime> {
        if !self.runtimes.contains_key(fpu) {
            let platform = Platform::preset("default")?.with_overrides([format!("fpu={fpu}")])?;
            let platform = platform.with_overrides(self.settings)?;
            self.runtimes.insert(fpu, Runtime::with_platform(platform)?);
        }
        Ok(&self.runtimes[fpu])
    }
}

fn compile(
    runtime: &Runtime,
    program: &Program,
    module: &[u8],
    skipped_passes: Vec<String>,
) -> Result<CodeObject> {
    let mut options = runtime.agent().finalize_options();
    options.offsets_stay_in_objects = program.trusts_offsets;
    options.vectorizes = program.is_vectorized;
    options.skipped_passes = skipped_passes;
    hsa_runtime::Program::new()
        .add_module("random.hsail", module)?
        .finalize(&options)
}

fn arguments<'a>(program: &Program, buffers: &'a [Buffer<u8>; 2]) -> Vec<Argument<'a>> {
    let objects = program.objects.iter().enumerate();
    objects
        .filter(|(_, object)| object.segment == Segment::Kernarg)
        .map(|(index, object)| match object.contents {
            Contents::Pointer(buffer) => Argument::from(&buffers[buffer]),
            _ => Argument::bytes(program.initial_bytes(index)),
        })
        .collect()
}
