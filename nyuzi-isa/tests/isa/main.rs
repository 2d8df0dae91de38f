//! Tests of the instruction set, the assembler and the file formats.

mod assembler;
mod formats;
mod includes;
mod round_trip;

use std::path::{Path, PathBuf};

use nyuzi_isa::Image;

/// The sources of programs whose images have run on the RTL.
fn programs() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let paths = folder.read_dir().unwrap().map(|e| e.unwrap().path());
    let mut sources: Vec<_> = paths.filter(|p| p.extension().unwrap() == "s").collect();
    sources.sort();
    assert!(!sources.is_empty());
    sources
}

fn assembled(source: impl AsRef<[u8]>) -> Image {
    nyuzi_isa::assemble("test.s", source.as_ref()).unwrap_or_else(|error| panic!("{error}"))
}

/// The memory that an image fills, from address 0.
fn memory(image: &Image) -> Vec<u8> {
    let mut memory = Vec::new();
    for segment in &image.segments {
        memory.resize(memory.len().max(segment.end() as usize), 0);
        memory[segment.address as usize..][..segment.bytes.len()].copy_from_slice(&segment.bytes);
    }
    memory
}

/// `original` with a few bytes changed, moved or cut off.
fn mutated(original: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..4) {
        let place = rng.usize(..bytes.len());
        let other = rng.usize(..bytes.len());
        match rng.u8(..8) {
            0 => bytes.truncate(place + 1),
            1 | 2 => bytes.insert(place, bytes[other]),
            3 | 4 => bytes[place] = bytes[other],
            _ => bytes[place] = rng.u8(1..),
        }
    }
    bytes
}
