//! The vocabulary of the image extension.

use super::Type;

keywords! {
    /// The shape of an image.
    #[derive(Default)]
    Geometry {
        #[default] OneD = 0 => "1d",
        TwoD = 1 => "2d",
        ThreeD = 2 => "3d",
        OneDArray = 3 => "1da",
        TwoDArray = 4 => "2da",
        OneDBuffer = 5 => "1db",
        TwoDDepth = 6 => "2ddepth",
        TwoDArrayDepth = 7 => "2dadepth",
    }
}

keywords! {
    /// The channels of an image element.
    ChannelOrder {
        A = 0 => "a",
        R = 1 => "r",
        Rx = 2 => "rx",
        Rg = 3 => "rg",
        Rgx = 4 => "rgx",
        Ra = 5 => "ra",
        Rgb = 6 => "rgb",
        Rgbx = 7 => "rgbx",
        Rgba = 8 => "rgba",
        Bgra = 9 => "bgra",
        Argb = 10 => "argb",
        Abgr = 11 => "abgr",
        Srgb = 12 => "srgb",
        Srgbx = 13 => "srgbx",
        Srgba = 14 => "srgba",
        Sbgra = 15 => "sbgra",
        Intensity = 16 => "intensity",
        Luminance = 17 => "luminance",
        Depth = 18 => "depth",
        DepthStencil = 19 => "depth_stencil",
    }
}

keywords! {
    /// The encoding of an image channel.
    ChannelType {
        SnormInt8 = 0 => "snorm_int8",
        SnormInt16 = 1 => "snorm_int16",
        UnormInt8 = 2 => "unorm_int8",
        UnormInt16 = 3 => "unorm_int16",
        UnormInt24 = 4 => "unorm_int24",
        UnormShort555 = 5 => "unorm_short_555",
        UnormShort565 = 6 => "unorm_short_565",
        UnormInt101010 = 7 => "unorm_int_101010",
        SignedInt8 = 8 => "signed_int8",
        SignedInt16 = 9 => "signed_int16",
        SignedInt32 = 10 => "signed_int32",
        UnsignedInt8 = 11 => "unsigned_int8",
        UnsignedInt16 = 12 => "unsigned_int16",
        UnsignedInt32 = 13 => "unsigned_int32",
        HalfFloat = 14 => "half_float",
        Float = 15 => "float",
    }
}

keywords! {
    /// What `queryimage` asks for.
    #[derive(Default)]
    ImageQuery {
        #[default] Width = 0 => "width",
        Height = 1 => "height",
        Depth = 2 => "depth",
        Array = 3 => "array",
        ChannelOrder = 4 => "channelorder",
        ChannelType = 5 => "channeltype",
        MipLevels = 6 => "nummiplevels",
    }
}

keywords! {
    /// What `querysampler` asks for.
    #[derive(Default)]
    SamplerQuery {
        #[default] Addressing = 0 => "addressing",
        Coord = 1 => "coord",
        Filter = 2 => "filter",
    }
}

keywords! {
    /// Whether a sampler scales coordinates by the size of the image.
    Coordinates {
        Unnormalized = 0 => "unnormalized",
        Normalized = 1 => "normalized",
    }
}

keywords! {
    /// How a sampler blends neighbouring elements.
    Filter {
        Nearest = 0 => "nearest",
        Linear = 1 => "linear",
    }
}

keywords! {
    /// What a sampler does outside the image.
    Addressing {
        Undefined = 0 => "undefined",
        ClampToEdge = 1 => "clamp_to_edge",
        ClampToBorder = 2 => "clamp_to_border",
        Repeat = 3 => "repeat",
        MirroredRepeat = 4 => "mirrored_repeat",
    }
}

impl Geometry {
    /// Which of width, height, depth and number of layers an image has.
    pub(crate) fn extents(self) -> [bool; 4] {
        match self {
            Self::OneD | Self::OneDBuffer => [true, false, false, false],
            Self::TwoD | Self::TwoDDepth => [true, true, false, false],
            Self::ThreeD => [true, true, true, false],
            Self::OneDArray => [true, false, false, true],
            Self::TwoDArray | Self::TwoDArrayDepth => [true, true, false, true],
        }
    }

    /// How many of width, height and depth an image has.
    pub fn dimensions(self) -> usize {
        self.extents()[..3].iter().filter(|&&has| has).count()
    }

    /// How many coordinates an element has: one for each dimension, and then an array's layer.
    pub fn coordinates(self) -> usize {
        self.extents().iter().filter(|&&has| has).count()
    }

    /// Whether an element is one depth value instead of four channels.
    pub fn is_depth(self) -> bool {
        matches!(self, Self::TwoDDepth | Self::TwoDArrayDepth)
    }
}

/// The names of [`Image::extents`].
pub(crate) const EXTENT_NAMES: [&str; 4] = ["width", "height", "depth", "array"];

/// The modifiers that only image and sampler instructions have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageModifiers {
    /// The shape of the image.
    pub geometry: Geometry,
    /// The type of the coordinates.
    pub coordinate_type: Type,
    /// The property that `queryimage` reads.
    pub image_query: ImageQuery,
    /// The property that `querysampler` reads.
    pub sampler_query: SamplerQuery,
}

/// The properties of an image that a module creates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// `roimg`, `woimg` or `rwimg`.
    pub ty: Type,
    /// The shape.
    pub geometry: Geometry,
    /// The channels.
    pub channel_order: ChannelOrder,
    /// Their encoding.
    pub channel_type: ChannelType,
    /// Width, height, depth and number of layers; zero where the geometry has none.
    pub extents: [u64; 4],
}

/// The properties of a sampler that a module creates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// The scale of coordinates.
    pub coordinates: Coordinates,
    /// The blending of neighbours.
    pub filter: Filter,
    /// The behaviour outside the image.
    pub addressing: Addressing,
}
