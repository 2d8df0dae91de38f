//! Whole programs, against the results of the RTL.

use nyuzi_isa::{Fpu, Image};
use nyuzi_sim::Translation;
use sha2::{Digest, Sha256};

use crate::{boot, config, finish, rows};

fn program(name: &str) -> Image {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../nyuzi-isa/tests/programs");
    Image::parse(&std::fs::read(format!("{folder}/{name}.hex")).unwrap()).unwrap()
}

#[test]
fn programs_give_the_results_of_the_rtl() {
    for row in rows(include_str!("../fixtures/results.tsv")) {
        let [name, platform, threads, _, _, length, expected] = row[..] else {
            panic!("bad row {row:?}");
        };
        let image = program(name);
        for fpu in [Fpu::Rtl, Fpu::Ieee] {
            let mut config = config(fpu);
            config.cores = platform
                .strip_prefix("testbench-")
                .unwrap()
                .parse()
                .unwrap();
            let mut machine = boot(&image, &config);
            machine
                .write_memory(8, &threads.parse::<u32>().unwrap().to_le_bytes())
                .unwrap();
            finish(&mut machine).unwrap();
            let result = machine
                .read_memory(0x10000, length.parse().unwrap())
                .unwrap();
            let agrees = format!("{:x}", Sha256::digest(result)) == expected;
            let rounds_differently = name == "vector_float_round" && fpu == Fpu::Ieee;
            assert_eq!(
                agrees, !rounds_differently,
                "{name} on {platform} with {fpu:?}"
            );
        }
    }
}

#[test]
fn threads_interleave_alike_with_and_without_the_jit() {
    for name in ["atomic_counter", "branchy", "gather_scatter", "matmul"] {
        let [interpreted, compiled] = [Translation::Off, Translation::Eager].map(|translation| {
            let mut config = config(Fpu::Ieee);
            config.translation = Some(translation);
            let mut machine = boot(&program(name), &config);
            machine.write_memory(8, &16_u32.to_le_bytes()).unwrap();
            let summary = machine.run(&mut Vec::new(), 50_000_000).unwrap();
            // This takes in the cycle counts that the program has read.
            (summary, machine.read_memory(0, 0x2_0000).unwrap())
        });
        assert!(interpreted.0.halted && compiled == interpreted, "{name}");
    }
}
