//! Samplers.

use finalizer::image_table::sampler_handle;
use hsail::{Addressing, Coordinates, Filter};

use super::ImageError;

/// How `rdimage` reads an image. It is a plain value, and suits any runtime's `samp` parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    coordinates: Coordinates,
    filter: Filter,
    addressing: Addressing,
}

impl Sampler {
    /// Fails if the image is to repeat and the coordinates are not normalized.
    pub fn new(
        coordinates: Coordinates,
        filter: Filter,
        addressing: Addressing,
    ) -> Result<Self, ImageError> {
        let repeats = matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat);
        if repeats && coordinates != Coordinates::Normalized {
            let problem = format!("the addressing {addressing} needs normalized coordinates");
            return Err(ImageError::Sampler(problem));
        }
        Ok(Self {
            coordinates,
            filter,
            addressing,
        })
    }

    /// Whether it scales coordinates by the size of the image.
    pub fn coordinates(self) -> Coordinates {
        self.coordinates
    }

    /// How it blends neighbouring elements.
    pub fn filter(self) -> Filter {
        self.filter
    }

    /// What it does outside the image.
    pub fn addressing(self) -> Addressing {
        self.addressing
    }

    /// The number by which kernels know it, for handles stored in memory.
    pub fn handle(self) -> u64 {
        sampler_handle(&hsail::Sampler {
            coordinates: self.coordinates,
            filter: self.filter,
            addressing: self.addressing,
        })
    }
}
