//! `rdimage` with every sampler and geometry.

use hsa_runtime::image::{
    Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Format, Geometry, Layout,
};
use hsa_runtime::{Kernel, Runtime, Sampler};

use super::reference::{Picture, component_type, number};
use super::{Access, no_sampler, random_picture, run, start_with_fpu, without_specializing};
use crate::common::{cases, start, start_timed};

const ITEMS: usize = 70;

fn samplers() -> Vec<Sampler> {
    let mut all = Vec::new();
    for &coordinates in Coordinates::ALL {
        for &filter in Filter::ALL {
            let with = |&addressing| Sampler::new(coordinates, filter, addressing);
            all.extend(Addressing::ALL.iter().flat_map(with));
        }
    }
    all
}

fn takes_integers(sampler: &Sampler) -> bool {
    (sampler.coordinates(), sampler.filter()) == (Coordinates::Unnormalized, Filter::Nearest)
}

fn geometries() -> Vec<Geometry> {
    let all = Geometry::ALL.iter().copied();
    all.filter(|&it| it != Geometry::OneDBuffer).collect()
}

fn read(geometry: Geometry, coordinate: &str, sampler: Option<Sampler>) -> Access<'_> {
    let properties = |it: Sampler| {
        let (coordinates, filter, addressing) = (it.coordinates(), it.filter(), it.addressing());
        format!("coord = {coordinates}, filter = {filter}, addressing = {addressing}")
    };
    Access {
        opcode: "rdimage",
        geometry,
        component: "f32",
        coordinate,
        sampler: sampler.map(properties),
    }
}

/// Half are the usual format, which has code of its own. Random floats would be too wild to blend.
fn random_format(random: &mut fastrand::Rng, geometry: Geometry) -> Format {
    let is_normalized =
        |it: &Format| it.suits(geometry) && it.channel_type().name().contains("norm");
    let formats = Vec::from_iter(Format::all().filter(is_normalized));
    match random.bool() && !geometry.is_depth() {
        true => Format::RGBA8,
        false => formats[random.usize(..formats.len())],
    }
}

/// A coordinate up to two sides outside. Where rounding would decide between two elements, it is exact.
fn random_coordinate(random: &mut fastrand::Rng, side: usize, is_normalized: bool) -> f32 {
    let element = random.i32(-2 * side as i32..3 * side as i32) as f32;
    match is_normalized {
        true => (element + 0.01 + 0.98 * random.f32()) / side as f32,
        false => element + f32::from(random.u8(..8)) / 8.0,
    }
}

/// Compares the kernels with the reference on a random image, and bit for bit with each other.
fn check(
    runtime: &Runtime,
    kernels: &[&Kernel],
    access: &Access<'_>,
    sampler: Sampler,
    random: &mut fastrand::Rng,
) {
    let geometry = access.geometry;
    let format = random_format(random, geometry);
    let picture = random_picture(random, geometry, format);
    let image = picture.upload(runtime);
    let mut place = || {
        let coordinate = |(axis, &side)| {
            let scales =
                axis < geometry.dimensions() && sampler.coordinates() == Coordinates::Normalized;
            let at = random_coordinate(random, side, scales);
            if access.coordinate == "s32" {
                at.floor()
            } else {
                at
            }
        };
        Vec::from_iter(picture.layout.size().iter().enumerate().map(coordinate))
    };
    let places = Vec::from_iter((0..ITEMS).map(|_| place()));
    let in_registers = |place: &Vec<f32>| {
        std::array::from_fn(|axis| match (place.get(axis), access.coordinate) {
            (Some(&at), "s32") => (at as i32).cast_unsigned(),
            (at, _) => at.map_or(0, |at| at.to_bits()),
        })
    };
    let registers = Vec::from_iter(places.iter().map(in_registers));
    let sample = |kernel| {
        run(
            runtime,
            kernel,
            [(&image).into(), sampler.into()],
            &registers,
            &[],
        )
    };
    let colors = sample(kernels[0]);
    for (place, color) in places.iter().zip(&colors) {
        let expected = picture.sample(sampler, &Vec::from_iter(place.iter().map(|&it| it.into())));
        let count = if geometry.is_depth() { 1 } else { 4 };
        for (&bits, expected) in color[..count].iter().zip(expected) {
            let actual = number(format, bits);
            assert!(
                (actual - expected).abs() < 1e-5,
                "{image:?} through {sampler:?} at {place:?}: {actual}, not {expected}"
            );
        }
    }
    for kernel in &kernels[1..] {
        assert_eq!(sample(kernel), colors, "{image:?} through {sampler:?}");
    }
}

#[test]
fn every_sampler_reads_every_geometry() {
    assert_eq!(samplers().len(), 16);
    let runtime = start("default");
    let mut random = fastrand::Rng::with_seed(3);
    for geometry in geometries() {
        for coordinate in ["f32", "s32"] {
            let access = read(geometry, coordinate, None);
            let usual = access.compile(&runtime, |_| ());
            let general = access.compile(&runtime, without_specializing);
            for sampler in samplers() {
                for _ in (0..cases(4)).filter(|_| coordinate == "f32" || takes_integers(&sampler)) {
                    check(&runtime, &[&usual, &general], &access, sampler, &mut random);
                }
            }
        }
    }
}

#[test]
fn a_constant_sampler_reads_the_same() {
    let runtime = start("default");
    let mut random = fastrand::Rng::with_seed(4);
    let of_integers = samplers()
        .into_iter()
        .filter(takes_integers)
        .map(|it| (it, "s32"));
    let all = samplers()
        .into_iter()
        .map(|it| (it, "f32"))
        .chain(of_integers);
    for ((sampler, coordinate), geometry) in all.zip(geometries().into_iter().cycle()) {
        let access = read(geometry, coordinate, Some(sampler));
        let kernel = access.compile(&runtime, |_| ());
        for _ in 0..cases(6) {
            check(&runtime, &[&kernel], &access, sampler, &mut random);
        }
    }
}

#[test]
fn results_are_the_same_on_every_unit_in_timed_mode_and_without_vectors() {
    let access = read(Geometry::TwoDArray, "f32", None);
    let runtimes = [
        start_with_fpu("rtl"),
        start_with_fpu("none"),
        start_timed("default", &[]),
    ];
    for runtime in runtimes {
        let mut random = fastrand::Rng::with_seed(5);
        let vector = access.compile(&runtime, |_| ());
        let scalar = access.compile(&runtime, |options| options.vectorizes = false);
        for sampler in samplers() {
            check(&runtime, &[&vector, &scalar], &access, sampler, &mut random);
        }
    }
}

#[test]
fn integer_formats_have_an_integer_border() {
    let runtime = start("default");
    let sampler = Sampler::new(
        Coordinates::Unnormalized,
        Filter::Nearest,
        Addressing::ClampToBorder,
    );
    let mut random = fastrand::Rng::with_seed(6);
    for component in ["s32", "u32"] {
        let access = Access {
            component,
            ..read(Geometry::OneD, "s32", sampler.clone().ok())
        };
        let kernel = access.compile(&runtime, |_| ());
        for format in Format::all().filter(|&it| component_type(it) == component) {
            let picture = Picture::random(
                &mut random,
                Layout::new(Geometry::OneD, &[2], format).unwrap(),
            );
            let image = picture.upload(&runtime);
            let indices = [i32::MIN, -1, 0, 1, 2, i32::MAX];
            let places = indices.map(|x| [x.cast_unsigned(), 0, 0, 0]);
            let colors = run(
                &runtime,
                &kernel,
                [(&image).into(), no_sampler()],
                &places,
                &[],
            );
            for (x, color) in indices.into_iter().zip(colors) {
                let color = color.map(|bits| number(format, bits));
                assert_eq!(color, picture.load(&[x.into()]), "{format} at {x}");
            }
        }
    }
}

#[test]
fn no_coordinate_leads_out_of_the_image() {
    let runtime = start("default");
    let kernel = read(Geometry::TwoDArray, "f32", None).compile(&runtime, |_| ());
    let wild = [f32::NAN, f32::INFINITY, 3e38, 4e9, 2e7, 1e-40, 0.0];
    let signed = wild.into_iter().flat_map(|it| [it, -it]);
    let places = Vec::from_iter(signed.map(|it| [it.to_bits(); 4]));
    for order in [ChannelOrder::Rgba, ChannelOrder::Bgra] {
        let format = Format::new(order, ChannelType::UnormInt8).unwrap();
        let layout = Layout::new(Geometry::TwoDArray, &[3, 5, 2], format).unwrap();
        let mut image = runtime.image::<u8>(layout).unwrap();
        image.fill([1.0_f32; 4]).unwrap();
        let has_no_border = |it: &Sampler| it.addressing() != Addressing::ClampToBorder;
        for sampler in samplers().into_iter().filter(has_no_border) {
            let colors = run(
                &runtime,
                &kernel,
                [(&image).into(), sampler.into()],
                &places,
                &[],
            );
            assert_eq!(
                colors,
                vec![[1_f32.to_bits(); 4]; places.len()],
                "{sampler:?}"
            );
        }
    }
}
