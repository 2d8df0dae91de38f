//! Compares the finalizer's code with Nyuzi assembly written by hand, in timed mode.
//!
//! `cargo bench -p workloads --bench by_hand [-- PLATFORM]`
//!
//! Both get the same dispatch and compute the 16 outputs of each wavefront. The assembly may assume
//! what holds at the paper's sizes, as its first lines say; the finalizer's code is right for any.

use std::error::Error;

use hsa_runtime::{Mode, Platform, Program, Runtime};
use nyuzi_isa::code_object::CodeObject;
use nyuzi_isa::convention::KernelDescriptor;
use workloads::Workload;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CONTEXT: &str = include_str!("context.s");
const FILTER: &str = include_str!("filter.s");

/// Each workload, with the settings and the source of its assembly.
const KERNELS: [(&str, &str, &str); 5] = [
    ("vec-add", "", include_str!("vec_add.s")),
    ("mat-mul", "", include_str!("mat_mul.s")),
    ("gauss-3x3", "NARROW = 1; WIDE = 0", FILTER),
    ("gauss-5x5", "NARROW = 0; WIDE = 1", FILTER),
    ("diff-of-gauss", "NARROW = 1; WIDE = 1", FILTER),
];

fn main() -> Result<()> {
    let name = std::env::args().skip(1).find(|it| !it.starts_with('-'));
    let platform = Platform::preset(name.as_deref().unwrap_or("default"))?;
    println!("| Kernel | Cycles | By hand | Ratio | Instructions | By hand | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut products = [1.0; 2];
    for (name, settings, source) in KERNELS {
        let workload = workloads::named(name).ok_or("no such workload")?;
        let ours = measure(&platform, &workload, None)?;
        let assembly = [settings, CONTEXT, source].join("\n");
        let by_hand = measure(&platform, &workload, Some(&assembly))?;
        print!("| `{name}` |");
        for (product, (ours, by_hand)) in products.iter_mut().zip(ours.into_iter().zip(by_hand)) {
            let ratio = ours as f64 / by_hand as f64;
            print!(" {ours} | {by_hand} | {ratio:.2} |");
            *product *= ratio;
        }
        println!();
    }
    let [cycles, instructions] = products.map(|it| it.powf(1.0 / KERNELS.len() as f64));
    println!("| Geometric mean | | | {cycles:.2} | | | {instructions:.2} |");
    Ok(())
}

/// The cycles and instructions of one checked run on a fresh system.
fn measure(platform: &Platform, workload: &Workload, assembly: Option<&str>) -> Result<[u64; 2]> {
    let runtime = Runtime::builder()
        .platform(platform.clone())
        .mode(Mode::Timed)
        .start()?;
    let mut code = Program::new()
        .add_module(workload.name(), workload.source())?
        .finalize(&runtime.agent().finalize_options())?;
    if let Some(assembly) = assembly {
        replace_kernel(&mut code, assembly)?;
    }
    let job = workload.prepare_code(&runtime, &code)?;
    let statistics = job.enqueue()?.wait()?;
    job.check()?;
    let timing = statistics.timing.ok_or("the run was not timed")?;
    Ok([timing.cycles(), statistics.instructions])
}

fn replace_kernel(code: &mut CodeObject, assembly: &str) -> Result<()> {
    let image = nyuzi_isa::assemble("by hand", assembly.as_bytes())?;
    let (start, kernel) = (code.metadata.code_offset, &code.metadata.kernels[0]);
    let descriptor = KernelDescriptor {
        entries: [start; 3],
        site_count: 0,
        ..code
            .descriptor(kernel)
            .ok_or("the kernel has no descriptor")?
    };
    let bytes = bytemuck::bytes_of(&descriptor);
    code.image[descriptor.offset as usize..][..bytes.len()].copy_from_slice(bytes);
    code.image.truncate(start as usize);
    code.image.extend(&image.segments[0].bytes);
    code.metadata.kernels[0].code = start..code.image.len() as u32;
    code.metadata.labels.clear();
    code.metadata.lines.clear();
    Ok(())
}
