//! What is wrong with an image or a sampler.

/// Why an image or a sampler cannot be made or used. Each variant has the whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// The channel order, the channel type and the geometry do not go together.
    #[error("{0}")]
    Format(String),
    /// The image is empty or too large.
    #[error("{0}")]
    Size(String),
    /// Rows or slices overlap, or lie an uneven distance apart.
    #[error("{0}")]
    Pitch(String),
    /// The sampler's modes do not go together.
    #[error("{0}")]
    Sampler(String),
    /// Memory, values or a region do not fit the image.
    #[error("{0}")]
    Data(String),
    /// The runtime has as many images as it can.
    #[error("a runtime can have {0} images at once")]
    TooMany(u32),
}
