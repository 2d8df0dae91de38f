//! Every supported format, as numbers that one piece of code can follow.

use bytemuck::{Pod, Zeroable};
use hsail::{ChannelOrder, ChannelType};

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// As [`Self::Unorm`], but red, green and blue follow the sRGB curve.
    Srgb,
    /// An integer in two's complement.
    Signed,
    /// An integer without a sign.
    Unsigned,
    /// An `f16`.
    Half,
    /// An `f32`.
    Float,
}

/// Where red, green, blue or alpha lies in an element. It is all zeros if it has no channel.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Component {
    /// In bits. No channel crosses a word.
    pub offset: u32,
    /// As many ones as the channel has bits.
    pub mask: u32,
    /// As the mask, but 0 if the channel is an earlier component's too.
    pub stored_mask: u32,
    /// What a step of a normalized channel is worth.
    pub step: f32,
}

/// How an element is stored.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ElementFormat {
    /// The codes in BRIG of the channel order and, in the high half, of the channel type.
    pub codes: u32,
    /// An [`Encoding`].
    pub encoding: u32,
    /// An element has two to the power of this many bytes.
    pub size_shift: u32,
    /// The bits of alpha if it has no channel, and else 0.
    pub missing_alpha: u32,
    /// The bits of the border colour's alpha. The rest of that colour is 0.
    pub border_alpha: u32,
    reserved: u32,
    /// Red, green, blue and alpha. A depth counts as red.
    pub components: [Component; 4],
}

impl ElementFormat {
    /// Gives nothing if the pair is not supported.
    pub fn of(order: ChannelOrder, channel_type: ChannelType) -> Option<Self> {
        use ChannelOrder::{Luminance, R, Rg, Rgb, Srgb};
        let encoding = Encoding::of(order, channel_type)?;
        let (fields, bits) = fields(order, channel_type);
        let mut components = [Component::default(); 4];
        for (index, field) in fields.iter().enumerate() {
            let Some((offset, width)) = *field else {
                continue;
            };
            let mask = u32::MAX >> (32 - width);
            let largest = mask >> u32::from(encoding == Encoding::Snorm);
            let is_repeated = fields[..index].contains(field);
            components[index] = Component {
                offset,
                mask,
                stored_mask: if is_repeated { 0 } else { mask },
                step: 1.0 / largest as f32,
            };
        }
        let one = match encoding {
            Encoding::Signed | Encoding::Unsigned => 1,
            _ => 1_f32.to_bits(),
        };
        let has_opaque_border = matches!(order, R | Rg | Rgb | Srgb | Luminance);
        Some(Self {
            codes: u32::from(order.code()) | u32::from(channel_type.code()) << 16,
            encoding: encoding as u32,
            size_shift: (bits / 8).ilog2(),
            missing_alpha: if fields[3].is_none() { one } else { 0 },
            border_alpha: if has_opaque_border { one } else { 0 },
            reserved: 0,
            components,
        })
    }
}

impl Encoding {
    /// Gives nothing if the pair is not supported.
    pub fn of(order: ChannelOrder, channel_type: ChannelType) -> Option<Self> {
        use ChannelOrder::*;
        use ChannelType::*;
        let encoding = match channel_type {
            SnormInt8 | SnormInt16 => Self::Snorm,
            SignedInt8 | SignedInt16 | SignedInt32 => Self::Signed,
            UnsignedInt8 | UnsignedInt16 | UnsignedInt32 => Self::Unsigned,
            HalfFloat => Self::Half,
            Float => Self::Float,
            _ => Self::Unorm,
        };
        let is_packed = matches!(channel_type, UnormShort555 | UnormShort565 | UnormInt101010);
        let is_plain = !is_packed && channel_type != UnormInt24;
        let is_supported = match order {
            A | R | Rx | Rg | Rgx | Ra | Rgba => is_plain,
            Rgb | Rgbx => is_packed,
            Bgra | Argb | Abgr => channel_bits(channel_type) == 8,
            Srgb | Srgbx | Srgba | Sbgra => {
                return (channel_type == UnormInt8).then_some(Self::Srgb);
            }
            Intensity | Luminance => is_plain && !matches!(encoding, Self::Signed | Self::Unsigned),
            Depth => matches!(channel_type, UnormInt16 | UnormInt24 | Float),
            DepthStencil => false,
        };
        is_supported.then_some(encoding)
    }
}

/// The room that a channel takes, or all three of a packed type.
fn channel_bits(channel_type: ChannelType) -> u32 {
    use ChannelType::*;
    match channel_type {
        SnormInt8 | UnormInt8 | SignedInt8 | UnsignedInt8 => 8,
        SnormInt16 | UnormInt16 | SignedInt16 | UnsignedInt16 | HalfFloat => 16,
        UnormShort555 | UnormShort565 => 16,
        UnormInt24 | UnormInt101010 | SignedInt32 | UnsignedInt32 | Float => 32,
    }
}

/// The offset and the width of each component, and the size of the element, all in bits.
fn fields(order: ChannelOrder, channel_type: ChannelType) -> ([Option<(u32, u32)>; 4], u32) {
    let bits = channel_bits(channel_type);
    let packed = |red_and_blue, green| {
        let red = (red_and_blue + green, red_and_blue);
        let green = (red_and_blue, green);
        [Some(red), Some(green), Some((0, red_and_blue)), None]
    };
    let fields = match channel_type {
        ChannelType::UnormShort555 => packed(5, 5),
        ChannelType::UnormShort565 => packed(5, 6),
        ChannelType::UnormInt101010 => packed(10, 10),
        ChannelType::UnormInt24 => [Some((0, 24)), None, None, None],
        _ => {
            let channels = channels(order);
            let field = |component: char| {
                let place = channels.iter().position(|it| it.contains(component))?;
                Some((place as u32 * bits, bits))
            };
            let element_bits = channels.len() as u32 * bits;
            return (['r', 'g', 'b', 'a'].map(field), element_bits);
        }
    };
    (fields, bits)
}

/// For each channel in memory, the components that it gives.
fn channels(order: ChannelOrder) -> &'static [&'static str] {
    use ChannelOrder::*;
    match order {
        A => &["a"],
        R | Rx | Depth | DepthStencil => &["r"],
        Rg | Rgx => &["r", "g"],
        Ra => &["r", "a"],
        Rgb | Rgbx | Srgb | Srgbx => &["r", "g", "b", ""],
        Rgba | Srgba => &["r", "g", "b", "a"],
        Bgra | Sbgra => &["b", "g", "r", "a"],
        Argb => &["a", "r", "g", "b"],
        Abgr => &["a", "b", "g", "r"],
        Intensity => &["rgba"],
        Luminance => &["rgb"],
    }
}
