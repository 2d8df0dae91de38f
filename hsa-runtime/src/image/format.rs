//! The formats of elements.

use std::fmt;

use finalizer::image_table::{ElementFormat, Encoding};
use hsail::{ChannelOrder, ChannelType, Geometry};

use super::ImageError;

/// A supported pair of a channel order and a channel type. It prints as `rgba unorm_int8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    order: ChannelOrder,
    channel_type: ChannelType,
}

impl Format {
    /// Red, green, blue and alpha in a byte each, which kernels see as floats from 0 to 1.
    pub const RGBA8: Self = Self {
        order: ChannelOrder::Rgba,
        channel_type: ChannelType::UnormInt8,
    };

    /// Fails unless the pair is supported.
    pub fn new(order: ChannelOrder, channel_type: ChannelType) -> Result<Self, ImageError> {
        let format = Self {
            order,
            channel_type,
        };
        let unsupported = || ImageError::Format(format!("the format {format} is not supported"));
        Encoding::of(order, channel_type).ok_or_else(unsupported)?;
        Ok(format)
    }

    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        let with_order = |&order| {
            ChannelType::ALL
                .iter()
                .flat_map(move |&it| Self::new(order, it))
        };
        ChannelOrder::ALL.iter().flat_map(with_order)
    }

    /// The channels.
    pub fn order(self) -> ChannelOrder {
        self.order
    }

    /// Their encoding.
    pub fn channel_type(self) -> ChannelType {
        self.channel_type
    }

    /// The size of an element.
    pub fn element_bytes(self) -> usize {
        1 << self.element().size_shift
    }

    /// What the address of an image must be a multiple of. Kernels access at most a word at once.
    pub fn alignment(self) -> usize {
        self.element_bytes().min(size_of::<u32>())
    }

    /// Whether an image of this geometry can have it. Depths go with the depth geometries only.
    pub fn suits(self, geometry: Geometry) -> bool {
        (self.order == ChannelOrder::Depth) == geometry.is_depth()
    }

    pub(super) fn element(self) -> ElementFormat {
        ElementFormat::of(self.order, self.channel_type).expect("the format is supported")
    }

    pub(super) fn encoding(self) -> Encoding {
        Encoding::of(self.order, self.channel_type).expect("the format is supported")
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.order, self.channel_type)
    }
}
