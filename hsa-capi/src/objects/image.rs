//! An image in the program's memory, and the host's access to it.

use hsa_runtime::image::{Geometry, Handle, ImageError, Layout, Rows};

use crate::ffi::Memory;
use crate::status::{Result, Status};

/// `hsa_dim3_t`.
pub(crate) type Dim3 = [u32; 3];

pub(crate) struct Image {
    pub(crate) handle: Handle,
    pub(crate) data: Memory,
}

impl Image {
    pub(crate) fn layout(&self) -> &Layout {
        self.handle.layout()
    }

    /// The size of a region along each of the image's coordinates, and its rows.
    pub(crate) fn region(&self, offset: Dim3, range: Dim3) -> Result<([usize; 3], Rows)> {
        let layout = self.layout();
        let mut origin = offset.map(|it| it as usize);
        let mut size = range.map(|it| it as usize);
        // The header has the layer of a 1D array in z, and AMD's library and the suites in y.
        if layout.geometry() == Geometry::OneDArray
            && (origin[2] > 0 || size[2] > 1 || size[1] == 0)
        {
            size.swap(1, 2);
            origin.swap(1, 2);
        }
        // Programs give 0 or 1 for a coordinate that is not there.
        for absent in &mut size[layout.size().len()..] {
            *absent = (*absent).max(1);
        }
        Ok((size, layout.rows(origin, size).map_err(explain)?))
    }

    pub(crate) fn fill(&self, rows: Rows, element: &[u8]) -> Result {
        let row = element.repeat(rows.row_bytes / element.len());
        (rows.offsets()).try_for_each(|offset| self.data.write(offset, &row))
    }
}

/// Both must have as many rows, of the same length.
pub(crate) fn copy_rows(to: (Memory, Rows), from: (Memory, Rows)) -> Result {
    Status::INVALID_ARGUMENT.unless(to.1.end().and(from.1.end()).is_some())?;
    let mut pairs = to.1.offsets().zip(from.1.offsets());
    pairs.try_for_each(|(target, source)| to.0.copy(target, from.0, source, to.1.row_bytes))
}

/// A program may well ask for what is not supported, so only its mistakes are explained.
pub(crate) fn explain(error: ImageError) -> Status {
    match error {
        ImageError::Format(_) => Status::IMAGE_FORMAT_UNSUPPORTED,
        ImageError::Size(_) => Status::IMAGE_SIZE_UNSUPPORTED,
        ImageError::Pitch(_) => Status::IMAGE_PITCH_UNSUPPORTED,
        ImageError::Sampler(_) => Status::SAMPLER_DESCRIPTOR_UNSUPPORTED,
        ImageError::TooMany(_) => Status::OUT_OF_RESOURCES,
        _ => Status::INVALID_ARGUMENT.because(error),
    }
}
