//! What 64-bit pointers into the program's own memory cost.

use hsa_runtime::{Argument, Grid, Runtime};

use crate::common::start_timed;

const ARRAY_BYTES: usize = 1 << 16;
const PAGE_BYTES: usize = 4096;

/// A workload's source with 32-bit addresses, and `$s100` and up for `$d0` and up.
fn in_small_model(source: &str) -> String {
    let source = source.replace("$large", "$small");
    let source = source.replace("cvt_u64_u32", "mov_b32");
    (source.replace("_u64", "_u32").replace("$default", "$near")).replace("$d", "$s10")
}

/// Runs `source` on arrays from `malloc` or else on buffers, all beginning at `offset` in a page.
fn cycles(source: &str, grid: Grid, scalars: &[u32], offset: usize, on_heap: bool) -> u64 {
    let runtime = start_timed("sidewinder-4", &[]);
    share_memory(&runtime);
    let executable = runtime.agent().compile("kernel", source).unwrap();
    let kernel = &executable.kernels()[0];
    let arrays = kernel.parameters().len() - scalars.len();
    let bytes = ARRAY_BYTES + PAGE_BYTES;
    let mut blocks = vec![vec![1_u8; bytes]; arrays];
    let buffers = blocks.iter().map(|it| runtime.buffer_from(it).unwrap());
    let buffers: Vec<_> = buffers.collect();
    let pointer = |block: &mut Vec<u8>| {
        let start = block.as_mut_ptr().expose_provenance();
        Argument::from((start + offset.wrapping_sub(start) % PAGE_BYTES) as u64)
    };
    let mut arguments: Vec<_> = match on_heap {
        true => blocks.iter_mut().map(pointer).collect(),
        false => buffers.iter().map(|buffer| buffer.at(offset)).collect(),
    };
    arguments.extend(scalars.iter().copied().map(Argument::from));
    let queue = runtime.agent().queue().unwrap();
    let statistics = queue.dispatch(kernel, grid, &arguments).unwrap();
    statistics.timing.unwrap().cycles()
}

#[allow(unsafe_code)]
fn share_memory(runtime: &Runtime) {
    // SAFETY: the kernels stay inside arrays that outlive them and that nothing else uses.
    unsafe { runtime.share_process_memory() }.unwrap();
}

#[test]
fn pointers_to_the_heap_cost_at_most_5_percent_more_than_small_ones() {
    let picture = Grid::new([256, 64]).with_group([64, 4]);
    let cases: [(&str, Grid, &[u32]); 3] = [
        ("vec-add", Grid::new([1 << 14]), &[]),
        ("mat-mul", Grid::new([64, 64]).with_group([64]), &[32, 64]),
        ("gauss-3x3", picture, &[256, 64]),
    ];
    for (name, grid, scalars) in cases {
        let source = workloads::named(name).unwrap().source();
        for offset in [0, 16] {
            let large = cycles(source, grid, scalars, offset, true);
            let small = cycles(&in_small_model(source), grid, scalars, offset, false);
            let figures = format!("{name} at offset {offset}: {large} and {small} cycles");
            println!("{figures}");
            assert!(large * 100 <= small * 105, "{figures}");
        }
    }
}
