//! Images and samplers in OpenCL C. The tests of HSAIL's judge the sampling itself.

use hsa_runtime::image::{
    Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Format, Geometry, Layout,
};
use hsa_runtime::{Sampler, args};

use super::{compile, start_with_checks};
use crate::common::{dispatch, start};

/// The checks compile without optimisation, which leaves handles in variables and passes them to calls.
#[test]
#[ignore = "needs clang and llvm-spirv"]
fn samplers_come_from_arguments_constants_and_literals() {
    let source = "
        constant sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
        __attribute__((noinline)) float red(read_only image2d_t image, sampler_t sampler, float x) {
            return read_imagef(image, sampler, (float2)(x, 0.5f)).x;
        }
        kernel void k(global float *out, read_only image2d_t image, sampler_t given) {
            const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
            out[0] = red(image, given, 1.25f);
            out[1] = red(image, mirror, 1.25f);
            out[2] = red(image, border, 0.25f);
            out[3] = read_imagef(image, (int2)(1, 0)).x;
            out[4] = read_imageh(image, border, (float2)(1, 0.5f)).x;
        }";
    let format = Format::new(ChannelOrder::R, ChannelType::Float).unwrap();
    let layout = Layout::new(Geometry::TwoD, &[2, 1], format).unwrap();
    let repeat = Sampler::new(Coordinates::Normalized, Filter::Nearest, Addressing::Repeat);
    let repeat = repeat.unwrap();
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    for runtime in [start("default"), start_with_checks()] {
        let kernel = compile(&runtime, &source).kernel("k").unwrap();
        let image = runtime.image_from(layout, &[4_f32, 8.0]).unwrap();
        let mut out = runtime.buffer::<f32>(5).unwrap();
        dispatch(&runtime, &kernel, 1, &args![&mut out, &image, repeat]);
        assert_eq!(out.to_vec(), [4.0, 8.0, 3.0, 8.0, 6.0]);
        assert!(runtime.findings().is_empty());
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn every_type_of_image_is_read_written_and_queried() {
    let runtime = start("default");
    let format = Format::new(ChannelOrder::Rg, ChannelType::SignedInt16).unwrap();
    let (height, layers) = ("get_image_height(from)", "get_image_array_size(from)");
    for (name, geometry, place, [second, third]) in [
        ("1d", Geometry::OneD, "x", ["3", "2"]),
        ("1d_buffer", Geometry::OneDBuffer, "x", ["3", "2"]),
        ("1d_array", Geometry::OneDArray, "xy", [layers, "2"]),
        ("2d", Geometry::TwoD, "xy", ["get_image_dim(from).y", "2"]),
        ("2d_array", Geometry::TwoDArray, "xyzw", [height, layers]),
        (
            "3d",
            Geometry::ThreeD,
            "xyzw",
            [height, "get_image_depth(from)"],
        ),
    ] {
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
            kernel void k(write_only image{name}_t to, read_only image{name}_t from, global int *facts) {{
                int4 id = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                write_imagei(to, id.{place}, read_imagei(from, id.{place}).yxzw * 2);
                if (any(id != 0)) return;
                vstore4((int4)(get_image_width(from), {second}, {third}, 0), 0, facts);
                facts[3] = get_image_channel_order(from) == CLK_RG
                    && get_image_channel_data_type(to) == CLK_SIGNED_INT16;
            }}"
        );
        let grid = &[5_u32, 3, 2][..geometry.coordinates()];
        let size = Vec::from_iter(grid.iter().map(|&side| side as usize));
        let layout = Layout::new(geometry, &size, format).unwrap();
        let numbers = || 0..size.iter().product::<usize>() as i16;
        let values = Vec::from_iter(numbers().map(|it| [it, -1000 * it]));
        let from = runtime.image_from(layout, &values).unwrap();
        let mut to = runtime.image::<[i16; 2]>(layout).unwrap();
        let mut facts = runtime.buffer::<i32>(4).unwrap();
        let kernel = compile(&runtime, &source).kernel("k").unwrap();
        dispatch(&runtime, &kernel, grid, &args![&mut to, &from, &mut facts]);
        let expected = numbers().map(|it| [it.saturating_mul(-2000), 2 * it]);
        assert_eq!(to.to_vec(), Vec::from_iter(expected), "{name}");
        assert_eq!(facts.to_vec(), [5, 3, 2, 1], "{name}");
    }
}
