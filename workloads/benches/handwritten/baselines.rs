//! The workloads' kernels in hand-written Nyuzi assembly.
//!
//! They rely on what finalized code cannot: the paper's sizes, and buffers that are aligned to 64
//! bytes and do not overlap.

use std::error::Error;
use std::fmt::Write;

use hsa_runtime::{CodeObject, Grid, Program, Runtime};
use nyuzi_isa::convention::{KernelDescriptor, register};
use workloads::{Job, Workload};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How a baseline divides the work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    /// As the HSAIL does: the same grid, and each wavefront computes its own 16 work-items.
    Wavefront,
    /// In whatever way is best, on a grid of its own.
    Free,
}

const REGISTERS: [(&str, u32); 8] = [
    ("BASE", register::BASE),
    ("KERNARG", register::KERNARG),
    ("IMAGE", register::IMAGE),
    ("ABSOLUTE_ID", register::ABSOLUTE_ID),
    ("NEXT_WAVEFRONT", register::NEXT_WAVEFRONT),
    ("EXIT", register::EXIT),
    ("HOST_ADDRESS", register::HOST_ADDRESS),
    ("TRANSLATE", register::TRANSLATE),
];

/// A job whose kernel is hand-written.
pub(crate) fn prepare(workload: &Workload, style: Style, runtime: &Runtime) -> Result<Job> {
    macro_rules! sources {
        ($file:literal) => {
            match style {
                Style::Wavefront => include_str!(concat!("wavefront/", $file)),
                Style::Free => include_str!(concat!("free/", $file)),
            }
        };
    }
    let filter = |small: u32, large: u32| {
        let source = format!(
            ".set small, {small}; .set large, {large}\n{}",
            sources!("filters.s")
        );
        (source, [128, 16])
    };
    let (source, free_grid) = match workload.name() {
        "vec-add" => (sources!("vec_add.s").into(), [4096, 1]),
        "mat-mul" => (sources!("mat_mul.s").into(), [64, 256]),
        "gauss-3x3" => filter(1, 0),
        "gauss-5x5" => filter(0, 1),
        "diff-of-gauss" => filter(1, 1),
        name => return Err(format!("{name} has no hand-written kernel").into()),
    };
    let job = workload.prepare_code(runtime, &assemble(workload, &source, runtime)?)?;
    Ok(match style {
        Style::Wavefront => job,
        Style::Free => job.with_grid(Grid::new(free_grid).with_group([64, 1])),
    })
}

/// The workload's code object, which describes the arguments, with another image.
fn assemble(workload: &Workload, source: &str, runtime: &Runtime) -> Result<CodeObject> {
    let mut text = String::new();
    for (name, value) in REGISTERS {
        write!(text, ".set {name}, {value}; ")?;
    }
    text += include_str!("common.s");
    let mut image = nyuzi_isa::assemble(workload.name(), (text + source).as_bytes())?;
    let entry = image.labels.iter().find(|label| label.1 == "entry");
    let entry = entry.ok_or("the kernel has no entry")?.0;

    let mut code = Program::new()
        .add_module(workload.name(), workload.source())?
        .finalize(&runtime.agent().finalize_options())?;
    let finalized = code.descriptor(&code.metadata.kernels[0]);
    let descriptor = KernelDescriptor {
        magic: KernelDescriptor::MAGIC,
        entries: [entry; 3],
        kernarg_bytes: finalized.unwrap_or_default().kernarg_bytes,
        ..KernelDescriptor::default()
    };
    code.image = image.segments.remove(0).bytes;
    code.image[..size_of_val(&descriptor)].copy_from_slice(bytemuck::bytes_of(&descriptor));
    let metadata = &mut code.metadata;
    metadata.code_offset = entry;
    metadata.labels = image.labels;
    metadata.lines = Vec::new();
    let kernel = &mut metadata.kernels[0];
    kernel.descriptor_offset = 0;
    kernel.code = entry..code.image.len() as u32;
    Ok(code)
}
