//! Gives Nyuzi an instruction for the Hamming distance, and shows what a search gains by it.
//! In this folder: `cargo run --release`.

use hsa_runtime::platform::Unit;
use hsa_runtime::{Error, Mode, Platform, Program, Runtime, args};

const QUERIES: u32 = 2048;
const CODES: u32 = 256;

fn hamming(a: u32, b: u32) -> u32 {
    (a ^ b).count_ones()
}

fn main() -> Result<(), Error> {
    let stock = Platform::load("sidewinder-4")?;
    let mut unit = Unit::new("hamming", 0x32, 2, |a, b, _| hamming(a, b));
    unit.latency = 6;
    unit.luts = 16 * 70;
    let mut extended = stock.clone();
    extended.units.push(unit);

    let before = cycles_of_search(stock)?;
    let after = cycles_of_search(extended)?;
    println!("stock core       {before:7} cycles");
    println!("with `hamming`   {after:7} cycles");
    println!("That is {:.2} times as fast.", before as f64 / after as f64);
    assert!(after < before);
    Ok(())
}

fn cycles_of_search(platform: Platform) -> Result<u64, Error> {
    let mut program = Program::new();
    program.add_module("nearest.hsail", include_str!("nearest.hsail"))?;
    if platform.units.is_empty() {
        program.add_module("software.hsail", include_str!("software.hsail"))?;
    }
    let code = program.finalize(&platform.finalize_options())?;
    let runtime = Runtime::builder()
        .platform(platform)
        .mode(Mode::Timed)
        .start()?;
    let kernel = runtime.agent().load(&code)?.kernel("nearest")?;

    let scattered =
        |count: u32, factor: u32| Vec::from_iter((0..count).map(|it| it.wrapping_mul(factor)));
    let [queries, codes] = [
        scattered(QUERIES, 0x9e37_79b1),
        scattered(CODES, 0x85eb_ca6b),
    ];
    let mut least = runtime.buffer::<u32>(queries.len())?;
    let [on_device, codes_on_device] =
        [runtime.buffer_from(&queries)?, runtime.buffer_from(&codes)?];
    let arguments = args![&on_device, &codes_on_device, CODES, &mut least];
    let statistics = runtime
        .agent()
        .queue()?
        .dispatch(&kernel, QUERIES, &arguments)?;

    let nearest = |&query: &u32| codes.iter().map(|&code| hamming(query, code)).min();
    assert!(
        least
            .to_vec()
            .into_iter()
            .eq(queries.iter().filter_map(nearest))
    );
    Ok(statistics.timing.map_or(0, |timing| timing.cycles()))
}
