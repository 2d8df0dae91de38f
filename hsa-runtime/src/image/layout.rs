//! The size of an image, and where its elements lie.

use hsail::Geometry;

use super::{Format, ImageError};

/// An image's geometry, size and format, and the distances between its rows and its slices.
///
/// Elements lie in rows, rows in slices, and slices one after the other. A layer of an array is a
/// slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    geometry: Geometry,
    /// 1 where the geometry has no such coordinate.
    size: [usize; 3],
    format: Format,
    row_pitch: usize,
    slice_pitch: usize,
}

/// Where the rows of a box of elements lie in memory. This is plumbing for the C libraries, and may
/// change in any release.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The offset of the first.
    pub start: usize,
    /// The length of each.
    pub row_bytes: usize,
    /// How many there are along the second and the third coordinate.
    pub counts: [usize; 2],
    /// The bytes from one to the next along those.
    pub pitches: [usize; 2],
}

impl Layout {
    /// The most bytes that an image may take: all that the device's addresses can reach at once.
    pub const MAX_BYTES: usize = 3 << 30;

    /// Rows and slices without gaps. `size` has the width, then the height and the depth if the geometry
    /// has them, and then an array's number of layers.
    pub fn new(geometry: Geometry, size: &[usize], format: Format) -> Result<Self, ImageError> {
        if !format.suits(geometry) {
            let problem = format!("a {geometry} image cannot have the format {format}");
            return Err(ImageError::Format(problem));
        }
        let limits = Self::max_size(geometry);
        let fits = |(side, &limit)| (1..=limit).contains(side);
        if size.len() != limits.len() || !size.iter().zip(limits).all(fits) {
            return Err(ImageError::Size(format!(
                "a {geometry} image cannot have the size {size:?}; it may be from {:?} to {limits:?}",
                vec![1; limits.len()]
            )));
        }
        let layout = Self {
            geometry,
            size: std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1)),
            format,
            row_pitch: 0,
            slice_pitch: 0,
        };
        layout.with_pitches(0, 0)
    }

    /// The largest size of a geometry, as for [`Self::new`].
    pub fn max_size(geometry: Geometry) -> &'static [usize] {
        const SIDE: usize = 16_384;
        const LAYERS: usize = 2048;
        match geometry {
            Geometry::OneD => &[SIDE],
            Geometry::OneDBuffer => &[1 << 27],
            Geometry::OneDArray => &[SIDE, LAYERS],
            Geometry::TwoD | Geometry::TwoDDepth => &[SIDE, SIDE],
            Geometry::TwoDArray | Geometry::TwoDArrayDepth => &[SIDE, SIDE, LAYERS],
            Geometry::ThreeD => &[2048; 3],
        }
    }

    /// Sets the bytes from one row to the next, and from one slice to the next. 0 leaves no gap. The
    /// first must be a whole number of elements, and the second of rows.
    pub fn with_pitches(self, row: usize, slice: usize) -> Result<Self, ImageError> {
        let pitch = |name: &str, given: usize, unit: usize, count: usize| {
            let least = unit.saturating_mul(count);
            match given {
                0 => Ok(least),
                _ if given >= least && given.is_multiple_of(unit) => Ok(given),
                _ => Err(ImageError::Pitch(format!(
                    "the {name} pitch is {given}, but must be at least {least} and a multiple of {unit}"
                ))),
            }
        };
        let row_pitch = pitch("row", row, self.format.element_bytes(), self.size[0])?;
        let slice_pitch = match self.geometry {
            Geometry::OneDArray => pitch("slice", slice, row_pitch, 1)?,
            _ if self.size().len() == 3 => pitch("slice", slice, row_pitch, self.size[1])?,
            _ if slice == 0 => 0,
            geometry => {
                let problem = format!("a {geometry} image has no slices, and so no slice pitch");
                return Err(ImageError::Pitch(problem));
            }
        };
        let layout = Self {
            row_pitch,
            slice_pitch,
            ..self
        };
        if layout.bytes() > Self::MAX_BYTES {
            return Err(ImageError::Size(format!(
                "the image would take {} bytes; the limit is {}",
                layout.bytes(),
                Self::MAX_BYTES
            )));
        }
        Ok(layout)
    }

    /// The shape.
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// As for [`Self::new`].
    pub fn size(&self) -> &[usize] {
        &self.size[..self.geometry.coordinates()]
    }

    /// The format of its elements.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The bytes from one row to the next.
    pub fn row_pitch(&self) -> usize {
        self.row_pitch
    }

    /// The bytes from one slice or layer to the next, or 0 if the geometry has none.
    pub fn slice_pitch(&self) -> usize {
        self.slice_pitch
    }

    /// The memory that it takes, with the gaps after the last row and the last slice.
    pub fn bytes(&self) -> usize {
        let [along_second, along_third] = self.all_rows().pitches;
        (along_second.saturating_mul(self.size[1])).max(along_third.saturating_mul(self.size[2]))
    }

    /// The rows of all its elements. This is plumbing for the C libraries, and may change in any release.
    #[doc(hidden)]
    pub fn all_rows(&self) -> Rows {
        self.rows_in_memory(self.size, self.row_pitch, self.slice_pitch)
    }

    /// The rows of a box, if that lies inside. This is plumbing for the C libraries, and may change in
    /// any release.
    #[doc(hidden)]
    pub fn rows(&self, origin: [usize; 3], size: [usize; 3]) -> Result<Rows, ImageError> {
        if (0..3).any(|axis| origin[axis].saturating_add(size[axis]) > self.size[axis]) {
            return Err(ImageError::Data(format!(
                "{size:?} elements at {origin:?} do not fit an image of {:?}",
                self.size
            )));
        }
        let rows = self.rows_in_memory(size, self.row_pitch, self.slice_pitch);
        let in_row = origin[0] * self.format.element_bytes();
        let start = in_row + origin[1] * rows.pitches[0] + origin[2] * rows.pitches[1];
        Ok(Rows { start, ..rows })
    }

    /// The rows of a box of its elements in other memory. A pitch that is too small leaves no gap. This is
    /// plumbing for the C libraries, and may change in any release.
    #[doc(hidden)]
    pub fn rows_in_memory(&self, size: [usize; 3], row_pitch: usize, slice_pitch: usize) -> Rows {
        let row_bytes = size[0].saturating_mul(self.format.element_bytes());
        let row_pitch = row_pitch.max(row_bytes);
        let pitches = match self.geometry {
            Geometry::OneDArray => [slice_pitch.max(row_pitch), 0],
            _ => [
                row_pitch,
                slice_pitch.max(row_pitch.saturating_mul(size[1])),
            ],
        };
        Rows {
            start: 0,
            row_bytes,
            counts: [size[1], size[2]],
            pitches,
        }
    }
}

impl Rows {
    /// The offset just past the last byte, unless no memory is that large.
    pub fn end(self) -> Option<usize> {
        let last =
            |axis: usize| (self.counts[axis].saturating_sub(1)).checked_mul(self.pitches[axis]);
        let parts = [last(0)?, last(1)?, self.row_bytes];
        let end = parts.into_iter().try_fold(self.start, usize::checked_add)?;
        isize::try_from(end).is_ok().then_some(end)
    }

    /// Where each begins. They must have an [end](Self::end).
    pub fn offsets(self) -> impl Iterator<Item = usize> {
        let of_slice = move |slice: usize| {
            let first = self.start + slice * self.pitches[1];
            (0..self.counts[0]).map(move |row| first + row * self.pitches[0])
        };
        (0..self.counts[1]).flat_map(of_slice)
    }
}
