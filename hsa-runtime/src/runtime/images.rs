//! The ways to make an image.

use bytemuck::Pod;

use super::Runtime;
use crate::error::Result;
use crate::image::{Access, Handle, Image, ImageError, Layout};
use crate::memory::Buffer;

impl Runtime {
    /// An image whose bytes are all zero, which all agents can reach.
    pub fn image<T: Pod>(&self, layout: Layout) -> Result<Image<T>> {
        Image::<T>::check_type(&layout)?;
        self.image_in(self.buffer(layout.bytes() / size_of::<T>())?, layout)
    }

    /// An image that holds a copy of `values`, which are its rows without gaps.
    pub fn image_from<T: Pod>(&self, layout: Layout, values: &[T]) -> Result<Image<T>> {
        let mut image = self.image(layout)?;
        image.write(values)?;
        Ok(image)
    }

    /// Makes an image of what a buffer holds, without a copy.
    pub fn image_in<T: Pod>(&self, buffer: Buffer<T>, layout: Layout) -> Result<Image<T>> {
        Image::new(&self.memory, buffer, layout)
    }

    /// Lets kernels use memory of the program as an image. This is plumbing for the C libraries, and may
    /// change in any release.
    #[doc(hidden)]
    pub fn image_at(&self, host_address: u64, layout: Layout, access: Access) -> Result<Handle> {
        let alignment = layout.format().alignment();
        if !host_address.is_multiple_of(alignment as u64) {
            let problem = format!("the image's address is no multiple of {alignment}");
            return Err(ImageError::Data(problem).into());
        }
        Handle::new(&self.memory, layout, host_address, access)
    }
}
