//! The image extension, which is not supported. Its functions exist because programs link to them
//! or look them up whether they use images or not.

use crate::ffi::Attribute;
use crate::status::{Result, Status};
use crate::system::call;

// None of them reads its parameters, and in C the caller cleans those up.
export_as! {
    hsa_ext_image_get_capability hsa_ext_image_get_capability_with_layout
    hsa_ext_image_data_get_info hsa_ext_image_data_get_info_with_layout
    hsa_ext_image_create hsa_ext_image_create_with_layout hsa_ext_image_destroy
    hsa_ext_image_copy hsa_ext_image_import hsa_ext_image_export hsa_ext_image_clear
    hsa_ext_sampler_create hsa_ext_sampler_destroy:
    () -> Status { call(|_| Err(Status::ERROR.because("the image extension is not supported"))) }
}

/// Answers the extension's agent attributes: no image has room for anything. The numbers of handles
/// are the least that the specification lets any agent report.
///
/// The sizes have 32 bits, as in version 1.0 of the extension and in AMD's library. Later headers say
/// `size_t`, but writing one would overrun the variables of existing programs.
pub(crate) fn agent_attribute(attribute: u32, value: &Attribute) -> Result {
    const MAX_1D: u32 = 0x3000;
    const MAX_1D_BUFFER: u32 = 0x3002;
    const MAX_2D: u32 = 0x3003;
    const MAX_2D_ARRAY_DEPTH: u32 = 0x3006;
    const MAX_3D: u32 = 0x3007;
    const MAX_LAYERS: u32 = 0x3008;
    const READ_ONLY_HANDLES: u32 = 0x3009;
    const WRITABLE_HANDLES: u32 = 0x300a;
    const SAMPLER_HANDLES: u32 = 0x300b;
    const ROW_PITCH_ALIGNMENT: u32 = 0x300c;
    match attribute {
        MAX_1D..=MAX_1D_BUFFER | MAX_LAYERS => value.set(0_u32),
        MAX_2D..=MAX_2D_ARRAY_DEPTH => value.set([0_u32; 2]),
        MAX_3D => value.set([0_u32; 3]),
        READ_ONLY_HANDLES => value.set(128_u32),
        WRITABLE_HANDLES => value.set(64_u32),
        SAMPLER_HANDLES => value.set(16_u32),
        ROW_PITCH_ALIGNMENT => value.set(1_usize),
        _ => Err(Status::INVALID_ARGUMENT),
    }
}
