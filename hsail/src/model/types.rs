//! Data types.

keywords! {
    /// The type of a value. A packed type holds several elements, the first in the lowest bits.
    #[derive(Default)]
    Type {
        #[default] None = 0 => "",
        U8 = 1 => "u8",
        U16 = 2 => "u16",
        U32 = 3 => "u32",
        U64 = 4 => "u64",
        S8 = 5 => "s8",
        S16 = 6 => "s16",
        S32 = 7 => "s32",
        S64 = 8 => "s64",
        F16 = 9 => "f16",
        F32 = 10 => "f32",
        F64 = 11 => "f64",
        B1 = 12 => "b1",
        B8 = 13 => "b8",
        B16 = 14 => "b16",
        B32 = 15 => "b32",
        B64 = 16 => "b64",
        B128 = 17 => "b128",
        Samp = 18 => "samp",
        RoImg = 19 => "roimg",
        WoImg = 20 => "woimg",
        RwImg = 21 => "rwimg",
        Sig32 = 22 => "sig32",
        Sig64 = 23 => "sig64",
        U8x4 = 0x21 => "u8x4",
        U8x8 = 0x41 => "u8x8",
        U8x16 = 0x61 => "u8x16",
        U16x2 = 0x22 => "u16x2",
        U16x4 = 0x42 => "u16x4",
        U16x8 = 0x62 => "u16x8",
        U32x2 = 0x43 => "u32x2",
        U32x4 = 0x63 => "u32x4",
        U64x2 = 0x64 => "u64x2",
        S8x4 = 0x25 => "s8x4",
        S8x8 = 0x45 => "s8x8",
        S8x16 = 0x65 => "s8x16",
        S16x2 = 0x26 => "s16x2",
        S16x4 = 0x46 => "s16x4",
        S16x8 = 0x66 => "s16x8",
        S32x2 = 0x47 => "s32x2",
        S32x4 = 0x67 => "s32x4",
        S64x2 = 0x68 => "s64x2",
        F16x2 = 0x29 => "f16x2",
        F16x4 = 0x49 => "f16x4",
        F16x8 = 0x69 => "f16x8",
        F32x2 = 0x4a => "f32x2",
        F32x4 = 0x6a => "f32x4",
        F64x2 = 0x6b => "f64x2",
    }
}

/// BRIG keeps the element type in the low bits of a code, and the packed size above them.
const ELEMENT_BITS: u16 = 5;

impl Type {
    /// The size in bits. Image, sampler and signal handles have 64; `None` has 0.
    pub fn bits(self) -> u32 {
        match self {
            Self::None => 0,
            Self::B1 => 1,
            Self::U8 | Self::S8 | Self::B8 => 8,
            Self::U16 | Self::S16 | Self::F16 | Self::B16 => 16,
            Self::U32 | Self::S32 | Self::F32 | Self::B32 => 32,
            Self::B128 => 128,
            _ if self.is_packed() => 16 << (self.code() >> ELEMENT_BITS),
            _ => 64,
        }
    }

    /// The size in bytes, rounded up.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether the type holds several elements.
    pub fn is_packed(self) -> bool {
        self.code() >> ELEMENT_BITS != 0
    }

    /// The element of a packed type; any other type is its own element.
    pub fn element(self) -> Self {
        Self::from_code(self.code() % (1 << ELEMENT_BITS)).unwrap_or(self)
    }

    /// The number of elements: 1 unless packed.
    pub fn element_count(self) -> u32 {
        if self.is_packed() {
            self.bits() / self.element().bits()
        } else {
            1
        }
    }

    /// Whether the elements are signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self.element(), Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// Whether the elements are unsigned integers.
    pub fn is_unsigned(self) -> bool {
        matches!(self.element(), Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether the elements are signed or unsigned integers.
    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// Whether the elements are floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self.element(), Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is one of the untyped `b1` to `b128`.
    pub fn is_bits(self) -> bool {
        matches!(
            self,
            Self::B1 | Self::B8 | Self::B16 | Self::B32 | Self::B64 | Self::B128
        )
    }

    /// The type that stands for this one in a constant, as BRIG has no untyped constants.
    pub(crate) fn for_constant(self) -> Self {
        match self {
            Self::B1 | Self::B8 => Self::U8,
            Self::B16 => Self::U16,
            Self::B32 => Self::U32,
            Self::B64 => Self::U64,
            Self::B128 => Self::U8x16,
            _ => self,
        }
    }

    /// Whether an integer literal or `WAVESIZE` can stand for a value of this type.
    pub(crate) fn takes_integer(self) -> bool {
        (self.is_integer() || self.is_bits()) && !self.is_packed() && self != Self::B128
    }

    /// Whether this is an image or sampler handle.
    pub(crate) fn needs_images(self) -> bool {
        self.is_image() || self == Self::Samp
    }

    /// Whether this is an image handle.
    pub fn is_image(self) -> bool {
        matches!(self, Self::RoImg | Self::WoImg | Self::RwImg)
    }

    /// Whether this is a signal handle.
    pub fn is_signal(self) -> bool {
        matches!(self, Self::Sig32 | Self::Sig64)
    }

    /// Whether this is an image, sampler or signal handle.
    pub fn is_opaque(self) -> bool {
        self.is_image() || self.is_signal() || self == Self::Samp
    }
}
