//! Damaged input is refused or else is a whole module, and never panics.
//!
//! `HSAIL_MUTATIONS` sets the number of mutants of each source.

use fastrand::Rng;

use crate::*;

/// Loads seeded mutants, and returns how many were accepted and refused.
fn try_mutants(original: &[u8], mutate: fn(&mut Rng, &mut Vec<u8>)) -> (u64, u64) {
    let count = std::env::var("HSAIL_MUTATIONS").map_or(1500, |it| it.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..count {
        let mut random = Rng::with_seed(seed);
        let mut mutant = original.to_vec();
        for _ in 0..random.usize(1..=2) {
            mutate(&mut random, &mut mutant);
        }
        let outcome = std::panic::catch_unwind(|| match hsail::load("mutant", &mutant) {
            Ok(module) => {
                assert_round_trips(&module);
                1
            }
            Err(error) => {
                assert!(error.to_string().contains("mutant"), "{error}");
                0
            }
        });
        accepted += outcome.unwrap_or_else(|_| panic!("seed {seed}"));
    }
    (accepted, count - accepted)
}

fn mutate_brig(random: &mut Rng, brig: &mut Vec<u8>) {
    let words = brig.len() / 4;
    let (byte, word) = (random.usize(..brig.len()), 4 * random.usize(..words));
    let old = u32::from_le_bytes(brig[word..word + 4].try_into().unwrap());
    match random.u8(..6) {
        0 => brig[byte] ^= 1 << random.u8(..8),
        1 => brig[byte] = random.u8(..40),
        2 => drop(brig.splice(word..word + 4, [[0; 4], [0xff; 4]][random.usize(..2)])),
        3 => drop(
            brig.splice(
                word..word + 4,
                old.wrapping_add_signed(4 * random.i32(-16..16))
                    .to_le_bytes(),
            ),
        ),
        _ => {
            let other = 4 * random.usize(..words);
            brig.copy_within(other..other + 4, word);
        }
    }
}

fn mutate_text(random: &mut Rng, text: &mut Vec<u8>) {
    const ALPHABET: &[u8] = b"019afpx_.,;:+-()[]{}$%&@\"\\/* \n\r\xc3\xff\0";
    let mut pieces: Vec<_> = match random.bool() {
        true => text
            .split_inclusive(|byte| b" _,;([".contains(byte))
            .collect(),
        false => text.split_inclusive(|&byte| byte == b'\n').collect(),
    };
    let (one, other) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
    match random.u8(..4) {
        0 => pieces[one] = &[],
        1 => pieces[one] = pieces[other],
        2 => pieces.insert(one, pieces[other]),
        _ => {
            let byte = random.usize(..text.len());
            text[byte] = ALPHABET[random.usize(..ALPHABET.len())];
            return;
        }
    }
    *text = pieces.concat();
}

#[test]
fn mutated_brig_is_refused_or_whole() {
    for source in SOURCES {
        let (accepted, refused) = try_mutants(&parse(source).to_brig(), mutate_brig);
        assert!(accepted > 0 && refused > accepted);
    }
}

#[test]
fn mutated_text_is_refused_or_whole() {
    for source in SOURCES {
        let (accepted, refused) = try_mutants(source.as_bytes(), mutate_text);
        assert!(accepted > 0 && refused > accepted);
    }
}

#[test]
fn every_truncation_of_brig_is_refused() {
    let brig = parse(SMALL_BASE).to_brig();
    for length in 0..brig.len() {
        assert!(hsail::read_brig(&brig[..length]).is_err(), "{length}");
    }
}

#[test]
fn truncated_text_is_refused_at_a_place_or_whole() {
    for length in 0..DECLARATIONS.len() {
        match hsail::parse("cut", &DECLARATIONS.as_bytes()[..length]) {
            Ok(module) => assert_round_trips(&module),
            Err(error) => assert!(error.to_string().contains("cut:"), "{length}: {error}"),
        }
    }
}
