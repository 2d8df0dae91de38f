//! Accesses to images. Each is lifted as the call of a routine, which `specialize-images` may
//! replace.

use hsail::Geometry;

/// The call's arguments are the address of the image's descriptor, the coordinates, and what the
/// action adds. A read gives red, green, blue and alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ImageAccess {
    pub(crate) action: ImageAction,
    pub(crate) geometry: Geometry,
    /// The type of the colour's components. It only hints at the format: the image's own decides.
    pub(crate) component: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ImageAction {
    Load,
    /// Adds red, green, blue and alpha.
    Store,
    /// At coordinates of this type. Adds the sampler's modes.
    Sample(Number),
    /// The same for a sampler that is known to have these modes. Adds nothing.
    SampleWith(Number, u8),
}

/// What a word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Number {
    Signed,
    Unsigned,
    Float,
}
