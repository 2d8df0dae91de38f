//! Ciphers, checksums and hash tables.

use fastrand::Rng;

use super::Launch;
use super::inputs::many;

pub(super) fn chacha(blocks: usize, rng: &mut Rng) -> Launch {
    let state: [u32; 16] = std::array::from_fn(|_| rng.u32(..));
    let plain = many(16 * blocks, || rng.u32(..));
    let stream = (0..blocks as u32).flat_map(|counter| {
        let mut start = state;
        start[12] = counter;
        chacha_block(start)
    });
    let cipher: Vec<_> = plain.iter().zip(stream).map(|(a, b)| a ^ b).collect();
    Launch::line(blocks, 64)
        .input(&state)
        .updated(&plain, &cipher)
}

fn chacha_block(start: [u32; 16]) -> [u32; 16] {
    let mut x = start;
    for round in 0..20 {
        // Even rounds mix columns, and odd ones diagonals.
        for column in 0..4 {
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| 4 * row + (column + row * (round % 2)) % 4);
            for (sum, term, mixed, bits) in
                [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)]
            {
                x[sum] = x[sum].wrapping_add(x[term]);
                x[mixed] = (x[mixed] ^ x[sum]).rotate_left(bits);
            }
        }
    }
    std::array::from_fn(|i| x[i].wrapping_add(start[i]))
}

pub(super) fn crc32(records: usize, rng: &mut Rng) -> Launch {
    const LENGTH: usize = 40;
    let bytes = many(records * LENGTH, || rng.u8(..));
    let sums: Vec<_> = bytes.chunks(LENGTH).map(bitwise_crc32).collect();
    Launch::line(records, 64)
        .input(&bytes)
        .output(&sums)
        .count(LENGTH)
}

fn bitwise_crc32(bytes: &[u8]) -> u32 {
    let mut crc = u32::MAX;
    for &byte in bytes {
        crc ^= u32::from(byte);
        for _ in 0..8 {
            crc = (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
        }
    }
    !crc
}

pub(super) fn hash_lookup(work_items: usize, rng: &mut Rng) -> Launch {
    let mut table = vec![0; work_items.next_power_of_two()];
    let keys = many(work_items, || rng.u64(1..));
    let slot_of = |key: u64| {
        let mut slot = scramble(key) as usize % table.len();
        while table[slot] != 0 {
            slot = (slot + 1) % table.len();
        }
        table[slot] = key;
        slot as i32
    };
    // Every other key is in the table.
    let slots: Vec<_> = (keys.iter().copied().step_by(2).map(slot_of))
        .flat_map(|slot| [slot, -1])
        .collect();
    Launch::line(work_items, 256)
        .input(&table)
        .input(&keys)
        .output(&slots)
        .count(table.len() - 1)
}

/// The finalizer of SplitMix64.
fn scramble(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[test]
fn the_reference_gives_the_check_value_of_crc_32() {
    assert_eq!(bitwise_crc32(b"123456789"), 0xcbf4_3926);
}
