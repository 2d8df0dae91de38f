//! Adds two vectors on Nyuzi: `cargo run --release --example vector_add`.

use hsa_runtime::{Error, Runtime, args};

fn main() -> Result<(), Error> {
    let runtime = Runtime::new()?;
    let agent = runtime.agent();
    let executable = agent.compile("vector_add.hsail", include_str!("vector_add.hsail"))?;
    let kernel = executable.kernel("vector_add")?;

    let length = 100_000;
    let numbers: Vec<u32> = (0..length).collect();
    let a = runtime.buffer_from(&numbers)?;
    let b = runtime.buffer_from(&vec![7_u32; numbers.len()])?;
    let mut sum = runtime.buffer::<u32>(numbers.len())?;

    let queue = agent.queue()?;
    let statistics = queue.dispatch(&kernel, length, &args![&a, &b, &mut sum])?;

    assert!(sum.to_vec().into_iter().eq(7..length + 7));
    println!("{length} sums in {} instructions", statistics.instructions);
    Ok(())
}
