//! Whole programs, against the results of the RTL.

use nyuzi_isa::{Fpu, Image};
use sha2::{Digest, Sha256};

use crate::{boot, config, finish, rows};

#[test]
fn programs_give_the_results_of_the_rtl() {
    for row in rows(include_str!("../fixtures/results.tsv")) {
        let [name, platform, threads, _, _, length, expected] = row[..] else {
            panic!("bad row {row:?}");
        };
        let path = format!(
            "{}/../nyuzi-isa/tests/programs/{name}.hex",
            env!("CARGO_MANIFEST_DIR")
        );
        let image = Image::parse(&std::fs::read(path).unwrap()).unwrap();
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
