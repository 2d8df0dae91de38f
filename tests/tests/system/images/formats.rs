//! Loads and stores of every format.

use hsa_runtime::image::{ChannelOrder, ChannelType, Color, Format, Geometry, Layout};
use hsa_runtime::{FinalizeOptions, Kernel, Runtime};

use super::reference::{Picture, component_type, encode, narrow_to_half, number, widen_half};
use super::{Access, no_sampler, random_picture, run, start_with_fpu};
use crate::common::{cases, start};

const FPUS: [&str; 3] = ["ieee", "rtl", "none"];

/// Enough for every value of a byte.
const WIDTH: usize = 256;

fn compile(runtime: &Runtime, opcode: &str, geometry: Geometry, component: &str) -> Kernel {
    let access = Access {
        opcode,
        geometry,
        component,
        coordinate: "u32",
        sampler: None,
    };
    access.compile(runtime, |_: &mut FinalizeOptions| ())
}

/// Calls `check` with a kernel and an image of one row, for each format and floating-point unit.
fn for_each_format(opcode: &str, check: impl Fn(&Runtime, &Kernel, Picture, &mut fastrand::Rng)) {
    let mut random = fastrand::Rng::with_seed(1);
    let kinds = ["f32", "s32", "u32"].map(|component| (Geometry::TwoD, component));
    for fpu in FPUS {
        let runtime = start_with_fpu(fpu);
        for (geometry, component) in kinds.into_iter().chain([(Geometry::TwoDDepth, "f32")]) {
            let kernel = compile(&runtime, opcode, geometry, component);
            let suits = |it: &Format| it.suits(geometry) && component_type(*it) == component;
            for format in Format::all().filter(suits) {
                let layout = Layout::new(geometry, &[WIDTH, 1], format).unwrap();
                for _ in 0..cases(1) {
                    check(
                        &runtime,
                        &kernel,
                        Picture::random(&mut random, layout),
                        &mut random,
                    );
                }
            }
        }
    }
}

fn row() -> Vec<[u32; 4]> {
    (0..WIDTH as u32).map(|x| [x, 0, 0, 0]).collect()
}

fn components_of(geometry: Geometry) -> usize {
    if geometry.is_depth() { 1 } else { 4 }
}

#[test]
fn all_formats_but_those_with_a_stencil_are_supported() {
    assert_eq!(Format::all().count(), 121);
}

#[test]
fn every_format_loads_as_specified() {
    for_each_format("ldimage", |runtime, kernel, mut picture, _| {
        let format = picture.layout.format();
        let size = format.element_bytes();
        // The least and the greatest values, and every value of the first byte.
        for (x, element) in picture.bytes.chunks_mut(size).enumerate() {
            match x {
                0 | 0x7f | 0x80 | 0xff => element.fill(x as u8),
                _ => element[0] = x as u8,
            }
        }
        let image = picture.upload(runtime);
        let loaded = run(
            runtime,
            kernel,
            [(&image).into(), no_sampler()],
            &row(),
            &[],
        );
        let is_normalized = format.channel_type().name().contains("norm");
        for (x, color) in (0..).zip(loaded) {
            let expected = picture.load(&[x, 0]);
            for component in 0..components_of(picture.layout.geometry()) {
                let (actual, expected) = (number(format, color[component]), expected[component]);
                // Normalized values may be off by 1.5 units in the last place, but not 0, 1 and -1.
                let unit = 2_f64.powf(expected.abs().log2().floor() - 23.0);
                let slack = if is_normalized && expected.fract() != 0.0 {
                    1.5 * unit
                } else {
                    0.0
                };
                let is_same = actual == expected || actual.is_nan() && expected.is_nan();
                assert!(
                    is_same || (actual - expected).abs() <= slack,
                    "{format}, component {component} of element {x}: {actual}, not {expected}"
                );
            }
        }
    });
}

fn random_component(random: &mut fastrand::Rng, format: Format) -> u32 {
    const EDGES: [f32; 12] = [
        0.0,
        1.0,
        0.5,
        1.5,
        0.999_999_94,
        1e-7,
        1e-40,
        65_504.0,
        65_520.0,
        3e38,
        f32::INFINITY,
        f32::NAN,
    ];
    let sign = u32::from(random.u8(..4) == 0) << 31;
    match (component_type(format), random.u8(..4)) {
        ("f32", 0) => sign | EDGES[random.usize(..EDGES.len())].to_bits(),
        ("f32", 1) => sign | random.u32(0x3000_0000..0x4800_0000),
        ("f32", _) => sign | random.f32().to_bits(),
        _ => (random.i32(..) >> random.u32(..32)).cast_unsigned(),
    }
}

#[test]
fn every_format_stores_as_specified_and_so_does_the_host() {
    for_each_format("stimage", |runtime, kernel, picture, random| {
        let format = picture.layout.format();
        let mut color = || std::array::from_fn(|_| random_component(random, format));
        let colors: Vec<[u32; 4]> = (0..WIDTH).map(|_| color()).collect();
        let mut image = picture.upload(runtime);
        run(
            runtime,
            kernel,
            [(&mut image).into(), no_sampler()],
            &row(),
            &colors,
        );
        let stored = image.to_vec();
        let layout = Layout::new(picture.layout.geometry(), &[1, 1], format).unwrap();
        let mut filled = runtime.image::<u8>(layout).unwrap();
        for (element, color) in stored.chunks(format.element_bytes()).zip(colors) {
            let numbers = color.map(|bits| number(format, bits));
            assert_eq!(element, encode(format, numbers), "{format} of {numbers:?}");
            let typed: Color = match component_type(format) {
                "f32" => color.map(f32::from_bits).into(),
                "s32" => color.map(u32::cast_signed).into(),
                _ => color.into(),
            };
            filled.fill(typed).unwrap();
            assert_eq!(filled.to_vec(), element, "{format} filled with {numbers:?}");
        }
    });
}

#[test]
fn every_geometry_stores_inside_the_image_and_nowhere_else() {
    let runtime = start("default");
    let mut random = fastrand::Rng::with_seed(2);
    for &geometry in Geometry::ALL {
        let [store, load] = ["stimage", "ldimage"].map(|it| compile(&runtime, it, geometry, "f32"));
        let is_float = |it: &Format| it.suits(geometry) && component_type(*it) == "f32";
        let mut formats = Vec::from_iter(Format::all().filter(is_float));
        random.shuffle(&mut formats);
        formats.truncate(cases(8) as usize);
        formats.extend(Some(Format::RGBA8).filter(is_float));
        for format in formats {
            let mut picture = random_picture(&mut random, geometry, format);
            let mut image = picture.upload(&runtime);
            let mut places = Vec::from_iter((0..100).map(|_| {
                let mut place = [0; 4];
                for (index, &side) in place.iter_mut().zip(picture.layout.size()) {
                    *index = random.i32(-1..=side as i32).cast_unsigned();
                }
                place
            }));
            places.sort_unstable();
            places.dedup();
            let colors = Vec::from_iter(
                places
                    .iter()
                    .map(|_| [(); 4].map(|()| random.f32().to_bits())),
            );
            run(
                &runtime,
                &store,
                [(&mut image).into(), no_sampler()],
                &places,
                &colors,
            );
            let loaded = run(
                &runtime,
                &load,
                [(&image).into(), no_sampler()],
                &places,
                &[],
            );

            let indices =
                |place: &[u32; 4]| place.map(i64::from)[..geometry.coordinates()].to_vec();
            for ((place, color), loaded) in places.iter().map(indices).zip(colors).zip(loaded) {
                if picture.contains(&place) {
                    let element = picture.element(&place);
                    let color = color.map(|bits| number(format, bits));
                    picture.bytes[element].copy_from_slice(&encode(format, color));
                    let error = number(format, loaded[0]) - picture.load(&place)[0];
                    assert!(error.abs() < 1e-6, "{image:?} at {place:?}");
                }
            }
            assert_eq!(image.buffer().to_vec(), picture.bytes, "{image:?}");
        }
    }
}

#[test]
fn components_may_be_halves() {
    let runtime = start("default");
    let format = Format::new(ChannelOrder::Rgba, ChannelType::Float).unwrap();
    let layout = Layout::new(Geometry::OneD, &[WIDTH], format).unwrap();
    let mut image = runtime.image::<f32>(layout).unwrap();
    let halves = Vec::from_iter((0..WIDTH as u32).map(|x| [x, 0x3c00 + x, 0xbb00 + x, 0x7b00 + x]));
    let [store, load] =
        ["stimage", "ldimage"].map(|it| compile(&runtime, it, Geometry::OneD, "f16"));
    run(
        &runtime,
        &store,
        [(&mut image).into(), no_sampler()],
        &row(),
        &halves,
    );
    let singles = Vec::from_iter(halves.concat().into_iter().map(widen_half));
    assert_eq!(image.to_vec(), singles);

    let thirds = Vec::from_iter(singles.iter().map(|it| it / 3.0));
    image.write(&thirds).unwrap();
    let loaded = run(
        &runtime,
        &load,
        [(&image).into(), no_sampler()],
        &row(),
        &[],
    );
    assert_eq!(
        loaded.concat(),
        Vec::from_iter(thirds.into_iter().map(narrow_to_half))
    );
}
