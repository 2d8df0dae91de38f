//! Upstream's testbench, and the programs that were run on it.

use axi::TestbenchMemory;
use nyuzi_isa::{Fpu, Image};
use nyuzi_sim::{CacheConfig, Config, IoBus, Machine};
use sha2::{Digest, Sha256};

/// The platform `testbench-1`, `-2` or `-4`.
pub(crate) fn config(cores: u32) -> Config {
    let mut config = Config::default();
    let (l1, l2) = if cores == 2 { (4, 16) } else { (16, 128) };
    config.cores = cores;
    config.fpu = Fpu::Rtl;
    config.io_bus = IoBus::Blocking;
    config.l1 = CacheConfig { kib: l1, ways: 4 };
    config.l2 = CacheConfig { kib: l2, ways: 8 };
    config
}

pub(crate) fn boot(image: &Image, config: &Config) -> Machine {
    let mut machine = Machine::timed(config, || Box::<TestbenchMemory>::default()).unwrap();
    machine.load(image).unwrap();
    machine
}

/// A program of `results.tsv`, set to use so many threads.
pub(crate) fn program(name: &str, threads: u32) -> Image {
    let folder = env!("CARGO_MANIFEST_DIR");
    let path = format!("{folder}/../nyuzi-isa/tests/programs/{name}.hex");
    let mut image = Image::parse(&std::fs::read(path).unwrap()).unwrap();
    image.segments[0].bytes[8..12].copy_from_slice(&threads.to_le_bytes());
    image
}

/// The start of the SHA-256 of some pieces.
pub(crate) fn digest(pieces: &[&[u8]]) -> String {
    format!("{:x}", Sha256::digest(pieces.concat()))[..12].into()
}
