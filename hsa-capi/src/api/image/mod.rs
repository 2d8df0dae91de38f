//! The image extension.

mod creation;
mod sampler;
mod transfer;

use hsa_runtime::image::{Geometry, Layout};

use crate::ffi::{Attribute, Handle};
use crate::status::{Result, Status};
use crate::system::System;

/// How many of the [functions](function_table) `hsa_ext_images_1_00_pfn_t` has.
pub(crate) const FUNCTIONS_OF_1_0: usize = 10;

/// `hsa_ext_images_1_pfn_t`.
pub(crate) fn function_table() -> [usize; 13] {
    let [capability, info, create, destroy, with_layout @ ..] = creation::functions();
    let functions: [&[_]; 4] = [
        &[capability, info, create, destroy],
        &transfer::functions(),
        &sampler::functions(),
        &with_layout,
    ];
    let functions = functions.concat();
    std::array::from_fn(|index| functions[index].expose_provenance())
}

/// Only a Nyuzi processor runs the code that images need.
pub(crate) fn is_supported(system: &System, agent: Handle) -> Result<bool> {
    let agent = system.kernel_agent(agent)?;
    Ok(agent.is_some_and(|it| it.nyuzi().is_some()))
}

fn require_support(system: &System, agent: Handle) -> Result {
    Status::INVALID_AGENT.unless(is_supported(system, agent)?)
}

/// Answers the extension's agent attributes. For an agent without images, no image has room for
/// anything.
///
/// The sizes have 32 bits, as in version 1.0 of the extension and in AMD's library. Later headers say
/// `size_t`, but writing one would overrun the variables of existing programs.
pub(crate) fn agent_attribute(has_images: bool, attribute: u32, value: &Attribute) -> Result {
    const FIRST_SIZE: u32 = 0x3000;
    const LAST_SIZE: u32 = 0x3007;
    const MAX_LAYERS: u32 = 0x3008;
    const READ_ONLY_HANDLES: u32 = 0x3009;
    const WRITABLE_HANDLES: u32 = 0x300a;
    const SAMPLER_HANDLES: u32 = 0x300b;
    const ROW_PITCH_ALIGNMENT: u32 = 0x300c;
    /// A runtime's images, shared evenly between the two kinds.
    const HANDLES: u32 = finalizer::image_table::DESCRIPTORS / 2;
    const SIZES: [Geometry; 8] = [
        Geometry::OneD,
        Geometry::OneDArray,
        Geometry::OneDBuffer,
        Geometry::TwoD,
        Geometry::TwoDArray,
        Geometry::TwoDDepth,
        Geometry::TwoDArrayDepth,
        Geometry::ThreeD,
    ];
    let set_sides = |sides: &[usize]| {
        let sides = sides
            .iter()
            .map(|&it| if has_images { it as u32 } else { 0 });
        value.set_bytes(bytemuck::cast_slice(&Vec::from_iter(sides)))
    };
    match attribute {
        FIRST_SIZE..=LAST_SIZE => {
            let geometry = SIZES[(attribute - FIRST_SIZE) as usize];
            set_sides(&Layout::max_size(geometry)[..geometry.dimensions()])
        }
        MAX_LAYERS => set_sides(&Layout::max_size(Geometry::OneDArray)[1..]),
        READ_ONLY_HANDLES | WRITABLE_HANDLES | SAMPLER_HANDLES => value.set(HANDLES),
        ROW_PITCH_ALIGNMENT => value.set(1_usize),
        _ => Err(Status::INVALID_ARGUMENT),
    }
}
