//! Packed arithmetic, against the host's integers of 128 bits.

use fastrand::Rng;
use rustc_apfloat::ieee::Half;
use rustc_apfloat::{Float, Round};

use super::{
    Sources, case_count, instruction, is_same, pattern, random_float, register_kind, run, with_fpu,
};

fn element(packed: u128, bits: usize, index: usize) -> u128 {
    packed >> (bits * index) & (u128::MAX >> (128 - bits))
}

fn cases(bits: usize, count: usize, mut random: impl FnMut() -> u128) -> Vec<Sources> {
    let mut packed = || (0..count).fold(0, |packed, _| packed << bits | random());
    (0..case_count() / 4)
        .map(|_| [(); 3].map(|()| packed()))
        .collect()
}

/// Before it is truncated or clamped. Only a product of `u64`s can be too large.
fn exact(name: &str, x: i128, y: i128, bits: usize) -> i128 {
    match name {
        "add" => x + y,
        "sub" => x - y,
        "mul" => x.saturating_mul(y),
        "mulhi" => x.wrapping_mul(y) >> bits,
        _ => x.max(y),
    }
}

#[test]
fn integers_wrap_or_saturate_under_every_packing() {
    let (runtime, mut rng) = (with_fpu("ieee"), Rng::with_seed(5));
    let forms = [
        "add_pp_sat",
        "sub_ps_sat",
        "mul_sp_sat",
        "sub_pp",
        "mulhi_pp",
        "max_ss",
    ];
    for (bits, count) in [(8, 4), (16, 4), (32, 2), (64, 2)] {
        let cases = cases(bits, count, || pattern(&mut rng, bits));
        for (form, sign) in forms
            .into_iter()
            .flat_map(|form| [(form, 'u'), (form, 's')])
        {
            let (name, packing) = form.split_once('_').unwrap();
            let lowest = if sign == 's' { -1 << (bits - 1) } else { 0 };
            let code = instruction(&format!("{form}_{sign}{bits}x{count}"), bits * count, 2);
            let results = run(&runtime, &code, register_kind(bits * count), &cases);
            for ((case, ours), index) in cases
                .iter()
                .zip(results)
                .flat_map(|it| (0..count).map(move |at| (it, at)))
            {
                let [x, y] = [0, 1].map(|source| {
                    let index = if packing.as_bytes()[source] == b's' {
                        0
                    } else {
                        index
                    };
                    (element(case[source], bits, index) as i128 ^ -lowest) + lowest
                });
                let expected = match exact(name, x, y, bits) {
                    _ if packing == "ss" && index > 0 => element(case[2], bits, index) as i128,
                    exact if packing.ends_with("sat") => {
                        exact.clamp(lowest, lowest + (1 << bits) - 1)
                    }
                    exact => exact,
                };
                let expected = element(expected as u128, bits, 0);
                assert_eq!(element(ours, bits, index), expected, "{code} of {case:x?}");
            }
        }
    }
}

#[test]
fn halves_round_each_on_its_own() {
    let mut rng = Rng::with_seed(6);
    let cases = cases(16, 8, || random_float::<Half>(&mut rng));
    let results = run(
        &with_fpu("ieee"),
        "div_up_ps_f16x8 $q0, $q1, $q2",
        'q',
        &cases,
    );
    for (&[x, y, _], ours) in cases.iter().zip(results) {
        for index in 0..8 {
            let [x, y] = [element(x, 16, index), element(y, 16, 0)].map(Half::from_bits);
            let expected = x.div_r(y, Round::TowardPositive).value;
            assert!(is_same(element(ours, 16, index), expected), "{x} / {y}");
        }
    }
}

#[test]
fn elements_move_and_mix_as_worked_out_by_hand() {
    let runtime = with_fpu("ieee");
    for (code, expected) in [
        ("shuffle_u8x4 $s0, $s1, $s2, 0x1b", 0x10_20_03_84),
        ("unpacklo_u8x4 $s0, $s1, $s2", 0x20_02_10_01),
        ("unpackhi_u8x4 $s0, $s1, $s2", 0x40_84_30_03),
        ("pack_u8x4_u32 $s0, $s1, 0x1ff, $s3", 0xff_03_02_01),
        ("unpack_s32_s8x4 $s0, $s1, $s3", 0xffff_ff84),
        ("cmov_u8x4 $s0, $s3, $s1, $s2", 0x40_30_20_01),
        ("cmp_lt_pp_u8x4_s8x4 $s0, $s2, $s1", 0),
        ("cmp_lt_pp_u8x4_u8x4 $s0, $s2, $s1", 0xff_00_00_00),
        ("shr_s8x4 $s0, $s1, 9", 0xc2_01_01_00),
        ("lerp_u8x4 $s0, $s1, $s2, $s3", 0x62_19_11_09),
        ("sad_u32_u8x4 $s0, $s1, $s2, $s3", 0xa1),
        ("sadhi_u16x2_u8x4 $s0, $s1, $s2, $s3", 0x009e_0003),
        ("bitalign_b32 $s0, $s1, $s2, 36", 0x0840_3020),
        ("bytealign_b32 $s0, $s1, $s2, $s3", 0x30_20_10_84),
        (
            "packcvt_u8x4_f32 $s0, 2.5f, -1.0f, 300.0f, 3.5f",
            0x04_ff_00_02,
        ),
        ("unpackcvt_f32_u8x4 $s0, $s1, 3", 132_f32.to_bits()),
    ] {
        let results = run(&runtime, code, 's', &[[0x84_03_02_01, 0x40_30_20_10, 3]]);
        assert_eq!(results, [expected.into()], "{code}");
    }
}
