//! Images and samplers.
//!
//! ```no_run
//! use hsa_runtime::image::{Addressing, Coordinates, Filter, Format, Geometry, Layout, Sampler};
//! use hsa_runtime::{Runtime, args};
//!
//! let runtime = Runtime::new()?;
//! let executable = runtime.agent().compile("resize.hsail", std::fs::read("resize.hsail")?)?;
//! let layout = |size: [usize; 2]| Layout::new(Geometry::TwoD, &size, Format::RGBA8);
//! let small = runtime.image_from(layout([2, 1])?, &[[255_u8, 0, 0, 255], [0, 0, 255, 255]])?;
//! let mut large = runtime.image::<[u8; 4]>(layout([64, 32])?)?;
//! let smooth = Sampler::new(Coordinates::Normalized, Filter::Linear, Addressing::ClampToEdge)?;
//! let queue = runtime.agent().queue()?;
//! queue.dispatch(&executable.kernel("resize")?, [64, 32], &args![&mut large, &small, smooth])?;
//! println!("{:?}", large.to_vec());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod color;
mod format;
mod handle;
mod initial;
mod layout;
mod sampler;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

pub use crate::error::ImageError;
use crate::error::{Error, Result};
use crate::memory::{Buffer, Memory};
pub use color::Color;
pub use format::Format;
#[doc(hidden)]
pub use handle::{Access, Handle};
pub use hsail::{Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Geometry};
pub(crate) use initial::create_initial;
pub use layout::Layout;
#[doc(hidden)]
pub use layout::Rows;
pub use sampler::Sampler;

/// A [`Buffer`] that kernels use as an image. `T` is an element, such as `[u8; 4]`, or an equal part
/// of one, such as `u8`.
///
/// It suits a parameter of the type `roimg`, `woimg` or `rwimg`. Pass it as `&mut` if the kernel
/// writes to it.
pub struct Image<T> {
    handle: Arc<Handle>,
    buffer: Buffer<T>,
}

impl<T: Pod> Image<T> {
    pub(crate) fn new(memory: &Memory, buffer: Buffer<T>, layout: Layout) -> Result<Self> {
        if !memory.owns(buffer.allocation()) {
            return Err(Error::OtherRuntime("the image's buffer".into()));
        }
        Self::check_type(&layout)?;
        let (needed, given) = (layout.bytes(), buffer.allocation().bytes());
        if given < needed {
            return Err(ImageError::Data(format!(
                "the image takes {needed} bytes, but its buffer has {given}"
            ))
            .into());
        }
        let handle = Handle::new(memory, layout, buffer.host_address(), Access::ReadWrite)?;
        let handle = Arc::new(handle);
        Ok(Self { handle, buffer })
    }

    pub(crate) fn check_type(layout: &Layout) -> Result<(), ImageError> {
        let format = layout.format();
        if format.element_bytes().is_multiple_of(size_of::<T>()) {
            return Ok(());
        }
        Err(ImageError::Data(format!(
            "the {} bytes of an element of {format} are no whole number of {}",
            format.element_bytes(),
            std::any::type_name::<T>()
        )))
    }

    pub(crate) fn shared_handle(&self) -> &Arc<Handle> {
        &self.handle
    }

    /// Its size and format, and where its rows lie.
    pub fn layout(&self) -> &Layout {
        self.handle.layout()
    }

    /// The number by which kernels know it, for handles stored in memory.
    pub fn handle(&self) -> u64 {
        self.handle.value()
    }

    /// Its memory, with any gaps between the rows.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// Ends the image, and leaves its memory as it is.
    pub fn into_buffer(self) -> Buffer<T> {
        self.buffer
    }

    /// A copy of all elements, row after row without gaps.
    pub fn to_vec(&self) -> Vec<T> {
        let (firsts, length) = self.rows();
        let mut values = bytemuck::zeroed_vec(self.length());
        for (first, row) in firsts.zip(values.chunks_mut(length)) {
            self.buffer.read(first, row);
        }
        values
    }

    /// Copies all elements in, from rows without gaps.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        if values.len() != self.length() {
            let element = std::any::type_name::<T>();
            let (needed, given) = (self.length(), values.len());
            let problem = format!("the image holds {needed} of {element}, but was given {given}");
            return Err(ImageError::Data(problem).into());
        }
        let (firsts, length) = self.rows();
        for (first, row) in firsts.zip(values.chunks(length)) {
            self.buffer.write(first, row);
        }
        Ok(())
    }

    /// Sets every element, as `stimage` would. The colour must have the type that the format reads as.
    pub fn fill(&mut self, color: impl Into<Color>) -> Result<()> {
        let element = self.layout().format().encode(color.into())?;
        let row = bytemuck::pod_collect_to_vec(&element.repeat(self.layout().size()[0]));
        for first in self.rows().0 {
            self.buffer.write(first, &row);
        }
        Ok(())
    }

    /// The number of `T` in all rows.
    fn length(&self) -> usize {
        let elements: usize = self.layout().size().iter().product();
        elements * self.layout().format().element_bytes() / size_of::<T>()
    }

    /// The index in the buffer at which each row begins, and the length of a row.
    fn rows(&self) -> (impl Iterator<Item = usize> + use<T>, usize) {
        let rows = self.layout().all_rows();
        let firsts = rows.offsets().map(|offset| offset / size_of::<T>());
        (firsts, rows.row_bytes / size_of::<T>())
    }
}

impl<T: Pod> fmt::Debug for Image<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Image").field(self.layout()).finish()
    }
}
