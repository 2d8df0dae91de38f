//! A dispatch as a bare-metal image, which a stock Nyuzi runs from reset.
//!
//! From address 0 up lie the firmware, its locks, the code, the contexts' blocks, the arguments and the data.
//! Stacks and group memory need no contents, so they lie at the top of memory and not in the file.

mod blocks;
mod data;
mod firmware;
mod memory;
mod placed;
mod race;
mod schedule;

use finalizer::Options as FinalizeOptions;
use nyuzi_isa::Fpu;
use nyuzi_isa::code_object::CodeObject;
use nyuzi_isa::convention::bare::{Geometry, LOCK_BYTES, LOCKS, MAX_WAVEFRONTS};

use crate::code::{Program, is_printf_buffer};
use crate::dispatch::Launch;
use crate::error::{Error, Result};
use crate::monitor::recover_as_finalized;
use crate::platform::{Nyuzi, Platform};
use crate::runtime::Runtime;
use blocks::Contexts;
use memory::Memory;
use placed::Placed;
use schedule::Schedule;

const PRINTER: &str = include_str!("print.cl");

/// The control registers that start and stop threads have a bit for each.
const MAX_THREADS: u32 = 32;

/// A dispatch that needs no host, from [`Runtime::export`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The program, with the kernel's arguments and data.
    pub image: nyuzi_isa::Image,
    /// The buffers and images, in the order of the arguments.
    pub buffers: Vec<ExportedBuffer>,
    /// Where the program leaves the kernel's cycles as a 32-bit word. It stays 0 if the kernel fails.
    pub cycles_address: u32,
}

/// Where an [`Export`] has the memory of an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportedBuffer {
    /// The parameter's name, with the `%`.
    pub name: String,
    /// The address of its first byte.
    pub address: u32,
    /// Its size.
    pub bytes: u32,
}

impl Runtime {
    /// Makes an image that does `launch` on a stock Nyuzi with the cores and threads of the platform's
    /// first accelerator. `code` is what the launch's kernel was loaded from.
    ///
    /// Buffers have their present contents, and variables their initial ones. A program with `printf`
    /// needs `clang`.
    pub fn export(&self, code: &CodeObject, launch: &Launch<'_>) -> Result<Export> {
        let nyuzi = &self.platform().nyuzi[0];
        check_hardware(self.platform(), code)?;
        let (modules, options) = recover_as_finalized(code)?;
        let geometry = geometry_of(launch, &options)?;
        let symbol = launch.resources.kernel.symbol();
        let code = finalizer::finalize(&modules, &options.for_bare_metal(symbol, geometry))?;
        if code.metadata.kernels.is_empty() {
            return Err(Error::Export(format!("the code has no {}", symbol.name)));
        }

        let mut memory = Memory::new(LOCKS + LOCK_BYTES);
        let kernel = Placed::new(&mut memory, &code, geometry, &launch.packet)?;
        let prints = code.metadata.variables.iter().any(is_printf_buffer);
        let printer = prints.then(compile_printer).transpose()?;
        let build = |schedule| {
            let mut memory = memory.clone();
            let contexts = Contexts::new(&mut memory, &kernel, schedule, nyuzi)?;
            let data = data::place(&mut memory, &kernel, launch)?;
            let printer = (printer.as_ref().zip(data.printf_buffer))
                .map(|(code, records)| place_printer(&mut memory, code, records, nyuzi));
            let printer = printer.transpose()?;
            firmware::install(&mut memory, &contexts, printer.as_ref(), &data)?;
            Ok(Export {
                image: memory.into_image(),
                buffers: data.buffers,
                cycles_address: data.cycles,
            })
        };
        let mut exports = Schedule::candidates(&kernel, nyuzi)?.into_iter().map(build);
        let likeliest: Result<_> = exports.next().expect("there is always one");
        Ok(race::fastest(
            likeliest?,
            exports.flatten(),
            self.platform(),
        ))
    }
}

fn check_hardware(platform: &Platform, code: &CodeObject) -> Result<()> {
    let nyuzi = &platform.nyuzi[0];
    let mut units = platform.custom_opcodes();
    units.extend_from_slice(&code.metadata.custom_opcodes);
    let threads = nyuzi.cores * nyuzi.threads;
    let problem = if nyuzi.fpu == Fpu::Ieee || code.metadata.fpu == Fpu::Ieee {
        "the RTL lacks the floating-point unit `fpu=ieee`; choose `fpu=rtl`, as the platform testbench-1 does"
            .into()
    } else if let Some(unit) = units.first() {
        format!(
            "the RTL lacks the unit `{}`; choose `units=none`",
            unit.name
        )
    } else if threads > MAX_THREADS {
        format!("a stock Nyuzi has at most {MAX_THREADS} threads, and the platform has {threads}")
    } else {
        return Ok(());
    };
    Err(Error::Export(problem))
}

fn geometry_of(launch: &Launch<'_>, options: &FinalizeOptions) -> Result<Geometry> {
    let geometry = Geometry {
        grid: launch.packet.grid_size,
        group: launch.packet.workgroup_size.map(u32::from),
        lanes: match options.vectorizes {
            true => nyuzi_isa::LANES as u32,
            false => 1,
        },
    };
    if geometry.grid.contains(&0) {
        Err(Error::Export("the grid is empty".into()))
    } else if geometry.wavefronts() >= MAX_WAVEFRONTS {
        Err(Error::Export("the grid has 2^31 wavefronts or more".into()))
    } else {
        Ok(geometry)
    }
}

const ONE_WORK_ITEM: Geometry = Geometry {
    grid: [1; 3],
    group: [1; 3],
    lanes: 1,
};

/// The kernel that formats the records of `printf`, which the last thread runs as one work-item.
fn compile_printer() -> Result<CodeObject> {
    let mut options = FinalizeOptions::default();
    options.fpu = Fpu::None;
    options.vectorizes = false;
    let symbol = nyuzi_isa::code_object::Symbol::new("&print", None);
    let mut program = Program::new();
    let failed = |error| {
        Error::Export(format!(
            "its program uses `printf`, which is OpenCL C: {error}"
        ))
    };
    program.add_module("print.cl", PRINTER).map_err(failed)?;
    program.finalize(&options.for_bare_metal(&symbol, ONE_WORK_ITEM))
}

fn place_printer(
    memory: &mut Memory,
    code: &CodeObject,
    records: u32,
    nyuzi: &Nyuzi,
) -> Result<Contexts> {
    let printer = Placed::new(memory, code, ONE_WORK_ITEM, &Default::default())?;
    data::place_variables(memory, &printer)?;
    memory.write_words(printer.kernarg, &[records]);
    Contexts::new(memory, &printer, Schedule::alone(&printer)?, nyuzi)
}
