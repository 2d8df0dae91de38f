//! Images and samplers, against a plain reference.

mod filters;
mod formats;
mod handles;
mod reference;
mod sampling;

use hsa_runtime::image::{Format, Geometry, Layout};
use hsa_runtime::{
    Argument, Executable, FinalizeOptions, Kernel, Platform, Program, Runtime, args,
};

use crate::common::dispatch;
use reference::Picture;

const HEADER: &str = "module &m:1:0:$full:$large:$default; extension \"IMAGE\";\n";

fn start_with_fpu(fpu: &str) -> Runtime {
    let platform = Platform::default().with_overrides([format!("fpu={fpu}")]);
    Runtime::with_platform(platform.unwrap()).unwrap()
}

fn compile_with(runtime: &Runtime, text: &str, change: fn(&mut FinalizeOptions)) -> Executable {
    let mut options = runtime.agent().finalize_options();
    change(&mut options);
    let mut program = Program::new();
    program.add_module("images.hsail", text).unwrap();
    let code = program.finalize(&options).unwrap();
    runtime.agent().load(&code).unwrap()
}

fn without_specializing(options: &mut FinalizeOptions) {
    options.skipped_passes.push("specialize-images".into());
}

/// `count` registers from `$s{first}` on, as one operand.
fn registers(first: usize, count: usize) -> String {
    let names = Vec::from_iter((first..first + count).map(|number| format!("$s{number}")));
    match count {
        1 => names.concat(),
        _ => format!("({})", names.join(", ")),
    }
}

/// The instruction of a kernel that makes one access for each work-item.
struct Access<'a> {
    opcode: &'a str,
    geometry: Geometry,
    component: &'a str,
    coordinate: &'a str,
    /// The properties of a constant sampler, which is used in place of the argument.
    sampler: Option<String>,
}

impl Access<'_> {
    /// Its kernel takes an image, a sampler, and four coordinates and four components for each work-item.
    fn text(&self) -> String {
        let Self {
            opcode,
            geometry,
            component,
            coordinate,
            ..
        } = self;
        let (vector, count) = if geometry.is_depth() {
            ("", 1)
        } else {
            ("_v4", 4)
        };
        let color = registers(4, count);
        let place = registers(0, geometry.coordinates());
        let (image, sampler) = match *opcode {
            "rdimage" => ("roimg", "$d3, "),
            _ => ("rwimg", ""),
        };
        let (variable, load_sampler) = match &self.sampler {
            Some(properties) => (
                format!("const readonly_samp &fixed = samp({properties});"),
                "ld_readonly_samp $d3, [&fixed]",
            ),
            None => (String::new(), "ld_kernarg_samp $d3, [%sampler]"),
        };
        format!(
            "{HEADER}{variable}
            kernel &k(kernarg_{image} %image, kernarg_samp %sampler, kernarg_u64 %places, kernarg_u64 %colors) {{
                workitemabsid_u32 $s0, 0;
                cvt_u64_u32 $d4, $s0;
                ld_kernarg_u64 $d0, [%places];
                ld_kernarg_u64 $d1, [%colors];
                mad_u64 $d0, $d4, 16, $d0;
                mad_u64 $d1, $d4, 16, $d1;
                ld_v4_global_align(4)_u32 ($s0, $s1, $s2, $s3), [$d0];
                ld_v4_global_align(4)_u32 ($s4, $s5, $s6, $s7), [$d1];
                ld_kernarg_{image} $d2, [%image];
                {load_sampler};
                {opcode}{vector}_{geometry}_{component}_{image}_{coordinate} {color}, $d2, {sampler}{place};
                st_v4_global_align(4)_u32 ($s4, $s5, $s6, $s7), [$d1];
                ret;
            }};"
        )
    }

    fn compile(&self, runtime: &Runtime, change: fn(&mut FinalizeOptions)) -> Kernel {
        compile_with(runtime, &self.text(), change)
            .kernel("k")
            .unwrap()
    }
}

/// Runs the kernel of an [`Access`], and gives the colours as it leaves them.
fn run(
    runtime: &Runtime,
    kernel: &Kernel,
    [image, sampler]: [Argument<'_>; 2],
    places: &[[u32; 4]],
    colors: &[[u32; 4]],
) -> Vec<[u32; 4]> {
    let mut results = runtime.buffer(places.len()).unwrap();
    results.write(0, colors);
    let grid = places.len() as u32;
    let places = runtime.buffer_from(places).unwrap();
    dispatch(
        runtime,
        kernel,
        grid,
        &args![image, sampler, &places, &mut results],
    );
    results.to_vec()
}

/// For a kernel that uses none.
fn no_sampler() -> Argument<'static> {
    Argument::bytes([0; 8])
}

/// A small image of random bytes. Half of them have gaps between their rows and their slices.
fn random_picture(random: &mut fastrand::Rng, geometry: Geometry, format: Format) -> Picture {
    let size = Vec::from_iter((0..geometry.coordinates()).map(|_| random.usize(1..8)));
    let mut layout = Layout::new(geometry, &size, format).unwrap();
    if random.bool() {
        let row = layout.row_pitch() + random.usize(0..4) * format.element_bytes();
        let rows = layout.slice_pitch() / layout.row_pitch();
        let slice = if rows == 0 { 0 } else { row * (rows + 1) };
        layout = layout.with_pitches(row, slice).unwrap();
    }
    Picture::random(random, layout)
}
