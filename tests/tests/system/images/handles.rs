//! Where handles come from, what they tell, and what a bad one does.

use hsa_runtime::image::{
    Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Format, Geometry, ImageError,
    Layout,
};
use hsa_runtime::{Argument, CodeObject, Error, Program, Sampler, args};

use super::{Access, HEADER, compile_with};
use crate::common::{compile, dispatch, source, start};

fn one_channel() -> Format {
    Format::new(ChannelOrder::R, ChannelType::UnsignedInt32).unwrap()
}

fn nearest(addressing: Addressing) -> Sampler {
    Sampler::new(Coordinates::Unnormalized, Filter::Nearest, addressing).unwrap()
}

#[test]
fn queries_tell_the_size_and_the_format() {
    let runtime = start("default");
    for &geometry in Geometry::ALL {
        let format = Format::all()
            .filter(|it| it.suits(geometry))
            .last()
            .unwrap();
        let size = &[5, 6, 7][..geometry.coordinates()];
        let mut names = ["width", "height", "depth"][..geometry.dimensions()].to_vec();
        names.resize(size.len(), "array");
        names.extend(["channelorder", "channeltype"]);
        let query = |(name, offset)| {
            format!(
                "queryimage_{geometry}_{name}_u32_woimg $s0, $d0; st_global_u32 $s0, [$d1 + {offset}];"
            )
        };
        let text = format!(
            "{HEADER}kernel &k(kernarg_woimg %image, kernarg_u64 %answers) {{
                ld_kernarg_woimg $d0, [%image]; ld_kernarg_u64 $d1, [%answers]; {} ret;
            }};",
            String::from_iter(names.iter().zip((0..).step_by(4)).map(query))
        );
        let kernel = compile_with(&runtime, &text, |_| ()).kernel("k").unwrap();
        let image = runtime
            .image::<u8>(Layout::new(geometry, size, format).unwrap())
            .unwrap();
        let mut answers = runtime.buffer::<u32>(names.len()).unwrap();
        dispatch(&runtime, &kernel, 1, &args![&image, &mut answers]);
        let codes = [format.order().code(), format.channel_type().code()].map(u32::from);
        let expected = Vec::from_iter(size.iter().map(|&it| it as u32).chain(codes));
        assert_eq!(answers.to_vec(), expected, "{geometry}");
    }
}

#[test]
fn each_work_item_may_have_its_own_image_and_sampler() {
    const ITEMS: usize = 50;
    let runtime = start("default");
    let kernel = compile(&runtime, "images.hsail")
        .kernel("own_handles")
        .unwrap();
    let image = |number: usize| {
        let layout = Layout::new(Geometry::OneD, &[1 + number], one_channel()).unwrap();
        runtime
            .image_from(layout, &vec![100 + number as u32; 1 + number])
            .unwrap()
    };
    let images = Vec::from_iter((0..7).map(image));
    let samplers = [Addressing::ClampToEdge, Addressing::ClampToBorder].map(nearest);
    let handles = |item: usize| [images[item % 7].handle(), samplers[item % 3 % 2].handle()];
    let handles = runtime
        .buffer_from(&Vec::from_iter((0..ITEMS).map(handles)))
        .unwrap();
    let mut results = runtime.buffer::<[u32; 2]>(ITEMS).unwrap();
    dispatch(
        &runtime,
        &kernel,
        ITEMS as u32,
        &args![&handles, &mut results],
    );
    let expected = |item: u32| {
        let is_border = item % 3 == 1 && item % 7 < 3;
        [if is_border { 0 } else { 100 + item % 7 }, 1 + item % 7]
    };
    assert_eq!(
        results.to_vec(),
        Vec::from_iter((0..ITEMS as u32).map(expected))
    );
}

#[test]
fn variables_are_initialized_with_images_and_samplers() {
    let runtime = start("default");
    let mut program = Program::new();
    program
        .add_module("images.hsail", source("images.hsail"))
        .unwrap();
    let stored = program
        .finalize(&runtime.agent().finalize_options())
        .unwrap()
        .to_elf();
    let executable = runtime
        .agent()
        .load(&CodeObject::from_elf(&stored).unwrap())
        .unwrap();
    let kernel = executable.kernel("variables").unwrap();
    let mut results = runtime.buffer::<u32>(7).unwrap();
    for count in 1..3 {
        dispatch(&runtime, &kernel, 1, &args![&mut results]);
        assert_eq!(results.to_vec(), [count, 9, 4, 1, 1, 0, 2]);
    }
    // The host may change a variable that is not constant.
    let mut samplers = executable.variable::<u64>("samplers").unwrap();
    samplers.write(1, &[nearest(Addressing::ClampToEdge).handle()]);
    dispatch(&runtime, &kernel, 1, &args![&mut results]);
    assert_eq!(results.to_vec(), [3, 9, 1, 0, 0, 0, 2]);
}

#[test]
fn an_impossible_image_in_a_variable_is_refused() {
    let runtime = start("default");
    for (properties, cause) in [
        ("width = 99999, channel_order = r", "[99999]"),
        ("width = 1, channel_order = rgb", "rgb float"),
    ] {
        let text = format!(
            "{HEADER}alloc(agent) global_roimg &i = roimg(geometry = 1d, channel_type = float, {properties});"
        );
        let error = runtime.agent().compile("m.hsail", text).unwrap_err();
        assert!(matches!(error, Error::Image(_)), "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_bad_handle_fails_its_dispatch_and_nothing_else() {
    let runtime = start("default");
    let access = Access {
        opcode: "rdimage",
        geometry: Geometry::OneD,
        component: "f32",
        coordinate: "s32",
        sampler: None,
    };
    let kernel = access.compile(&runtime, |_| ());
    let line = access.text().lines().position(|it| it.contains("rdimage"));
    let image = |geometry, size: &[usize]| {
        let layout = Layout::new(geometry, size, Format::RGBA8).unwrap();
        runtime.image_from(layout, &[[255_u8; 4]]).unwrap()
    };
    // The next image gets the same descriptor.
    let stale = image(Geometry::OneD, &[1]).handle();
    let living = image(Geometry::OneD, &[1]);
    let flat = image(Geometry::TwoD, &[1, 1]);
    let (good, sampler) = (living.handle(), nearest(Addressing::ClampToEdge).handle());
    let places = runtime.buffer::<[u32; 4]>(1).unwrap();
    let colors = runtime.buffer::<[f32; 4]>(1).unwrap();
    let attempt = |image: u64, sampler: u64| {
        let [image, sampler] = [image, sampler].map(|it| Argument::bytes(it.to_le_bytes()));
        let queue = runtime.agent().queue().unwrap();
        queue.dispatch(&kernel, 1, &args![image, sampler, &places, &colors])
    };
    let images = [
        0,
        u64::MAX,
        stale,
        flat.handle(),
        sampler,
        places.host_address(),
    ];
    let samplers = [0, u64::MAX, good, sampler | 0x1c];
    let bad_images = images.map(|it| (it, sampler, "an image"));
    let bad_samplers = samplers.map(|it| (good, it, "a sampler"));
    for (image, sampler, what) in bad_images.into_iter().chain(bad_samplers) {
        let Err(Error::Fault(fault)) = attempt(image, sampler) else {
            panic!("{image:#x} and {sampler:#x} were taken");
        };
        assert!(fault.cause.contains(what), "{fault}");
        assert_eq!(fault.line, line.map(|index| index as u32 + 1));
    }
    attempt(good, sampler).unwrap();
    assert_eq!(colors.to_vec(), [[1.0; 4]]);
}

#[test]
fn a_bad_handle_that_is_never_used_does_no_harm() {
    let runtime = start("default");
    let kernel = compile(&runtime, "images.hsail")
        .kernel("optional")
        .unwrap();
    let mut result = runtime.buffer::<u32>(1).unwrap();
    dispatch(
        &runtime,
        &kernel,
        40,
        &args![Argument::bytes([0xff; 8]), 0_u32, &mut result],
    );
    assert_eq!(result.to_vec(), [7]);
}

#[test]
fn impossible_images_and_samplers_get_their_errors() {
    let plane = |size: &[usize]| Layout::new(Geometry::TwoD, size, Format::RGBA8);
    let volume = Layout::new(Geometry::ThreeD, &[4, 4, 4], Format::RGBA8).unwrap();
    for result in [
        plane(&[0, 1]),
        plane(&[1, 16_385]),
        plane(&[1]),
        Layout::new(Geometry::ThreeD, &[2048; 3], Format::RGBA8),
        volume.with_pitches(1 << 62, 0),
    ] {
        assert!(matches!(result, Err(ImageError::Size(_))), "{result:?}");
    }
    for result in [
        volume.with_pitches(12, 0),
        volume.with_pitches(18, 0),
        volume.with_pitches(16, 48),
        volume.with_pitches(16, 72),
        plane(&[4, 4]).unwrap().with_pitches(16, 64),
    ] {
        assert!(matches!(result, Err(ImageError::Pitch(_))), "{result:?}");
    }
    let format = Format::new(ChannelOrder::Bgra, ChannelType::Float);
    assert!(matches!(format, Err(ImageError::Format(_))));
    let depth = Layout::new(Geometry::TwoDDepth, &[1, 1], Format::RGBA8);
    assert!(matches!(depth, Err(ImageError::Format(_))));
    let sampler = Sampler::new(
        Coordinates::Unnormalized,
        Filter::Linear,
        Addressing::Repeat,
    );
    assert!(matches!(sampler, Err(ImageError::Sampler(_))));
}

#[test]
fn what_does_not_fit_an_image_is_named() {
    let runtime = start("default");
    let layout = Layout::new(Geometry::OneD, &[4], Format::RGBA8).unwrap();
    let mut image = runtime.image::<u8>(layout).unwrap();
    let kernel = compile(&runtime, "images.hsail")
        .kernel("optional")
        .unwrap();
    let buffer = runtime.buffer::<u32>(1).unwrap();
    let foreign = start("default").image::<u8>(layout).unwrap();
    let launch = |arguments: &[Argument]| kernel.prepare(1, arguments).err();
    for (error, cause) in [
        (runtime.image::<u64>(layout).err(), "no whole number of u64"),
        (
            runtime
                .image_in(runtime.buffer::<u8>(15).unwrap(), layout)
                .err(),
            "its buffer has 15",
        ),
        (image.write(&[0; 17]).err(), "holds 16 of u8"),
        (image.fill([1_u32; 4]).err(), "made of f32"),
        (
            launch(&args![&buffer, 0_u32, &buffer]),
            "takes roimg %image",
        ),
        (launch(&args![&image, 0_u32, &image]), "was given an image"),
        (launch(&args![&foreign, 0_u32, &buffer]), "another runtime"),
    ] {
        let message = error.expect(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}
