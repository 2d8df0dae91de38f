//! A filter whose coordinates follow the work-item's ids, so that its reads become block loads.

use hsa_runtime::image::{
    Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Format, Geometry, Layout,
};
use hsa_runtime::{Argument, Grid, Sampler, args};

use super::reference::Picture;
use super::{HEADER, compile_with};
use crate::common::{cases, dispatch, start, start_timed};

const TAPS: [[i32; 2]; 5] = [[-2, 0], [0, 0], [1, 0], [0, -1], [1, 1]];

/// Adds up the taps, which `stimage` clamps.
fn text(load_sampler: &str) -> String {
    let tap = |[x, y]: [i32; 2]| {
        format!(
            "add_s32 $s2, $s0, {x}; add_s32 $s3, $s1, {y};
             rdimage_v4_2d_u32_roimg_s32 ($s4, $s5, $s6, $s7), $d1, $d2, ($s2, $s3);
             add_u32 $s8, $s8, $s4; add_u32 $s9, $s9, $s5; add_u32 $s10, $s10, $s6; add_u32 $s11, $s11, $s7;\n"
        )
    };
    let fixed = |name| {
        format!(
            "const readonly_samp &{name} =
                 samp(coord = unnormalized, filter = nearest, addressing = {name});\n"
        )
    };
    format!(
        "{HEADER}{}
        kernel &k(kernarg_woimg %to, kernarg_roimg %from, kernarg_samp %sampler) {{
            ld_kernarg_woimg $d0, [%to]; ld_kernarg_roimg $d1, [%from]; {load_sampler};
            workitemabsid_u32 $s0, 0; workitemabsid_u32 $s1, 1;
            mov_b32 $s8, 0; mov_b32 $s9, 0; mov_b32 $s10, 0; mov_b32 $s11, 0;
            {}
            stimage_v4_2d_u32_woimg_u32 ($s8, $s9, $s10, $s11), $d0, ($s0, $s1);
            ret;
        }};",
        ["clamp_to_edge", "clamp_to_border"].map(fixed).concat(),
        TAPS.map(tap).concat(),
    )
}

#[test]
fn a_filter_is_right_at_every_border_and_alignment() {
    let runtime = start("default");
    let mut random = fastrand::Rng::with_seed(7);
    let format = |order| Format::new(order, ChannelType::UnsignedInt8).unwrap();
    let from_argument = text("ld_kernarg_samp $d2, [%sampler]");
    let general = compile_with(&runtime, &from_argument, |_| ());
    for addressing in [Addressing::ClampToEdge, Addressing::ClampToBorder] {
        let sampler = Sampler::new(Coordinates::Unnormalized, Filter::Nearest, addressing).unwrap();
        let from_constant = text(&format!("ld_readonly_samp $d2, [&{addressing}]"));
        let special = compile_with(&runtime, &from_constant, |_| ());
        for case in 0..cases(24) {
            let size = [random.usize(1..90), random.usize(1..7)];
            let order = if case % 8 == 7 {
                ChannelOrder::Abgr
            } else {
                ChannelOrder::Rgba
            };
            let layout = Layout::new(Geometry::TwoD, &size, format(order)).unwrap();
            let gap = [
                0,
                4 * random.usize(..16),
                layout.row_pitch().wrapping_neg() % 64,
            ][case as usize % 3];
            let padded = layout.with_pitches(layout.row_pitch() + gap, 0).unwrap();
            let mut picture = Picture::random(&mut random, padded);
            picture.bytes.iter_mut().for_each(|byte| *byte /= 3);
            let from = picture.upload(&runtime);
            let layout = Layout::new(Geometry::TwoD, &size, format(ChannelOrder::Rgba)).unwrap();
            let mut to = runtime.image::<[u8; 4]>(layout).unwrap();

            // The grid is larger than the image, as where it is rounded up to whole work-groups.
            let group = [[16, 2], [32, 1], [24, 2], [5, 3]][random.usize(..4)];
            let grid = Grid::new(size.map(|side| side as u32 + 3)).with_group(group);
            let kernel = [&general, &special][case as usize % 2].kernel("k").unwrap();
            dispatch(&runtime, &kernel, grid, &args![&mut to, &from, sampler]);

            for (index, actual) in to.to_vec().into_iter().enumerate() {
                let [x, y] = [index % size[0], index / size[0]].map(|it| it as i32);
                let tap =
                    |[dx, dy]: [i32; 2]| picture.sample(sampler, &[x + dx, y + dy].map(f64::from));
                let sum =
                    |component| TAPS.map(tap).iter().map(|it| it[component]).sum::<f64>() as u8;
                assert_eq!(
                    actual,
                    [0, 1, 2, 3].map(sum),
                    "{from:?} at ({x}, {y}), {addressing}"
                );
            }
        }
    }
}

/// A 3x3 box filter of RGBA8 with clamping, through an image or by hand on a buffer. Both have floats
/// from 0 to 1 in between.
fn box_filter(has_images: bool) -> String {
    let components = |each: &dyn Fn(usize) -> String| String::from_iter((0..4).map(each));
    let read = if has_images {
        "rdimage_v4_2d_f32_roimg_s32 ($s4, $s5, $s6, $s7), $d1, $d2, ($s2, $s3);".into()
    } else {
        "max_s32 $s2, $s2, 0; min_s32 $s2, $s2, $s14; max_s32 $s3, $s3, 0; min_s32 $s3, $s3, $s15;
         mad_u32 $s2, $s3, $s12, $s2; cvt_u64_u32 $d3, $s2; shl_u64 $d3, $d3, 2; add_u64 $d3, $d1, $d3;
         ld_global_align(4)_u32 $s2, [$d3];"
            .to_owned()
            + &components(&|index| {
                let (value, shift) = (4 + index, 8 * index);
                format!(
                    "shr_u32 $s3, $s2, {shift}; and_b32 $s3, $s3, 255; cvt_f32_s32 $s{value}, $s3;
                     mul_f32 $s{value}, $s{value}, 0F3b808081;"
                )
            })
    };
    let write = if has_images {
        "stimage_v4_2d_f32_woimg_u32 ($s8, $s9, $s10, $s11), $d0, ($s0, $s1);".into()
    } else {
        let pack = components(&|index| {
            let (sum, shift) = (8 + index, 8 * index);
            format!(
                "mul_f32 $s3, $s{sum}, 255.0f; add_f32 $s3, $s3, 8388608.0f;
                 and_b32 $s3, $s3, 255; shl_u32 $s3, $s3, {shift}; or_b32 $s4, $s4, $s3;"
            )
        });
        format!(
            "mov_b32 $s4, 0; {pack} mad_u32 $s2, $s1, $s12, $s0; cvt_u64_u32 $d3, $s2; shl_u64 $d3, $d3, 2;
             add_u64 $d3, $d0, $d3; st_global_align(4)_u32 $s4, [$d3];"
        )
    };
    let add = components(&|index| format!("add_f32 $s{0}, $s{0}, $s{1};", 8 + index, 4 + index));
    let tap = |tap: i32| {
        let (x, y) = (tap % 3 - 1, tap / 3 - 1);
        format!("add_s32 $s2, $s0, {x}; add_s32 $s3, $s1, {y}; {read} {add}\n")
    };
    let [to, from] = if has_images {
        ["woimg", "roimg"]
    } else {
        ["u64"; 2]
    };
    format!(
        "{HEADER}const readonly_samp &edge = samp(coord = unnormalized, filter = nearest, addressing = clamp_to_edge);
        kernel &k(kernarg_{to} %to, kernarg_{from} %from) {{
            ld_kernarg_{to} $d0, [%to]; ld_kernarg_{from} $d1, [%from]; ld_readonly_samp $d2, [&edge];
            workitemabsid_u32 $s0, 0; workitemabsid_u32 $s1, 1; gridsize_u32 $s12, 0; gridsize_u32 $s13, 1;
            sub_u32 $s14, $s12, 1; sub_u32 $s15, $s13, 1;
            {}{}{}{write}
            ret;
        }};",
        components(&|index| format!("mov_b32 $s{}, 0;", 8 + index)),
        String::from_iter((0..9).map(tap)),
        components(&|index| format!("mul_f32 $s{0}, $s{0}, 0.11111111f;", 8 + index)),
    )
}

#[test]
fn a_filter_on_images_takes_about_the_cycles_of_one_on_buffers() {
    const SIZE: [u32; 2] = [256, 64];
    let runtime = start_timed("default", &[]);
    let queue = runtime.agent().queue().unwrap();
    let cycles = |has_images, arguments: &[Argument]| {
        let kernel = compile_with(&runtime, &box_filter(has_images), |_| ()).kernel("k");
        let statistics = queue.dispatch(&kernel.unwrap(), SIZE, arguments).unwrap();
        statistics.timing.unwrap().cycles()
    };
    let layout = Layout::new(Geometry::TwoD, &SIZE.map(|it| it as usize), Format::RGBA8).unwrap();
    let from = Picture::random(&mut fastrand::Rng::with_seed(8), layout).upload(&runtime);
    let mut to = runtime.image::<u8>(layout).unwrap();
    let mut plain = runtime.buffer::<u8>(layout.bytes()).unwrap();
    let on_images = cycles(true, &args![&mut to, &from]);
    let on_buffers = cycles(false, &args![&mut plain, from.buffer()]);
    println!("{on_images} cycles on images, and {on_buffers} on buffers");
    assert_eq!(to.to_vec(), plain.to_vec());
    assert!(
        2 * on_images <= 3 * on_buffers,
        "{on_images} against {on_buffers}"
    );
}
