//! The types of images and samplers, and SPIR-V's numbers for their properties.

use hsail::{ChannelOrder, ChannelType, Geometry, Type};
use spirv::{AccessQualifier, Dim};

use super::{Id, Instruction, Module};
use crate::error::Result;

/// In the order of SPIR-V's numbers. OpenCL's are those plus a constant.
pub const CHANNEL_ORDERS: [ChannelOrder; 20] = {
    use ChannelOrder::*;
    [
        R,
        A,
        Rg,
        Ra,
        Rgb,
        Rgba,
        Bgra,
        Argb,
        Intensity,
        Luminance,
        Rx,
        Rgx,
        Rgbx,
        Depth,
        DepthStencil,
        Srgb,
        Srgbx,
        Srgba,
        Sbgra,
        Abgr,
    ]
};

/// As [`CHANNEL_ORDERS`].
pub const CHANNEL_TYPES: [ChannelType; 16] = {
    use ChannelType::*;
    [
        SnormInt8,
        SnormInt16,
        UnormInt8,
        UnormInt16,
        UnormShort565,
        UnormShort555,
        UnormInt101010,
        SignedInt8,
        SignedInt16,
        SignedInt32,
        UnsignedInt8,
        UnsignedInt16,
        UnsignedInt32,
        HalfFloat,
        Float,
        UnormInt24,
    ]
};

/// What an `OpTypeImage` or an `OpTypeSampler` says.
#[derive(Clone, Copy)]
pub(crate) struct Handle {
    /// `roimg`, `woimg`, `rwimg` or `samp`.
    pub(crate) ty: Type,
    pub(crate) geometry: Option<Geometry>,
}

impl Handle {
    pub(super) const SAMPLER: Self = Self {
        ty: Type::Samp,
        geometry: None,
    };

    pub(super) fn of_image(declaration: Instruction) -> Result<Self> {
        let [_, _, dim, depth, arrayed, multisampled, _, _, access] = declaration.take()?;
        let geometry = match (Dim::from_u32(dim), depth == 1, arrayed == 1) {
            _ if multisampled != 0 => return Err(unsupported!("multisampled images")),
            (Some(Dim::Dim1D), false, false) => Geometry::OneD,
            (Some(Dim::Dim1D), false, true) => Geometry::OneDArray,
            (Some(Dim::DimBuffer), false, false) => Geometry::OneDBuffer,
            (Some(Dim::Dim2D), false, false) => Geometry::TwoD,
            (Some(Dim::Dim2D), false, true) => Geometry::TwoDArray,
            (Some(Dim::Dim2D), true, false) => Geometry::TwoDDepth,
            (Some(Dim::Dim2D), true, true) => Geometry::TwoDArrayDepth,
            (Some(Dim::Dim3D), false, false) => Geometry::ThreeD,
            _ => return Err(invalid!("an image has a shape that OpenCL has not")),
        };
        let ty = match AccessQualifier::from_u32(access) {
            Some(AccessQualifier::ReadOnly) => Type::RoImg,
            Some(AccessQualifier::WriteOnly) => Type::WoImg,
            Some(AccessQualifier::ReadWrite) => Type::RwImg,
            None => return Err(invalid!("an image has no access qualifier")),
        };
        let geometry = Some(geometry);
        Ok(Self { ty, geometry })
    }
}

impl Module<'_> {
    /// What a type is a handle of, if it is that of an image or a sampler.
    pub(crate) fn handle(&self, ty: Id) -> Option<Handle> {
        self.handles.get(&ty).copied()
    }
}
