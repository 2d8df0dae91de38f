//! The work-items of a dispatch.

use crate::code::Kernel;
use crate::error::{Error, Result};

/// The most work-items in a work-group whose size nobody has chosen.
const DEFAULT_GROUP_ITEMS: u32 = 256;

/// A grid of work-items in one to three dimensions, and how it divides into work-groups.
///
/// A number, an array or a slice converts into one. Work-groups at the grid's edges may be partial,
/// and a grid with an extent of 0 runs nothing.
///
/// ```
/// let grid = hsa_runtime::Grid::new([640, 480]).with_group([32, 8]);
/// assert_eq!(grid.work_items(), 307_200);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    size: Extent,
    group: Option<Extent>,
    pub(crate) dynamic_group_bytes: u32,
    pub(crate) stack_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Extent {
    /// As given, and so possibly out of range.
    dimensions: usize,
    sides: [u32; 3],
}

impl Extent {
    fn new(given: &[u32]) -> Self {
        Self {
            dimensions: given.len(),
            sides: std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)),
        }
    }
}

impl Grid {
    /// A grid with so many work-items in each dimension.
    pub fn new(size: impl AsRef<[u32]>) -> Self {
        Self {
            size: Extent::new(size.as_ref()),
            group: None,
            dynamic_group_bytes: 0,
            stack_bytes: 0,
        }
    }

    /// Sets the size of a work-group. Dimensions that are left out are 1.
    #[must_use]
    pub fn with_group(mut self, size: impl AsRef<[u32]>) -> Self {
        self.group = Some(Extent::new(size.as_ref()));
        self
    }

    /// Gives each work-group so many bytes of group memory right after the kernel's static ones.
    #[must_use]
    pub fn with_dynamic_group_bytes(mut self, bytes: u32) -> Self {
        self.dynamic_group_bytes = bytes;
        self
    }

    /// Gives each work-item so many bytes for recursion and `alloca`, beyond the 8 KiB that it has.
    #[must_use]
    pub fn with_stack_bytes(mut self, bytes: u32) -> Self {
        self.stack_bytes = bytes;
        self
    }

    /// Its size, with 1 in unused dimensions.
    pub fn size(&self) -> [u32; 3] {
        self.size.sides
    }

    /// The size of a whole work-group. Unless it was set, that is at most 256 work-items in rows of
    /// whole wavefronts: 256 in one dimension, and 16 by 16 in two. A kernel may
    /// [need another](Kernel::group_size_for).
    pub fn group_size(&self) -> [u32; 3] {
        self.group.map(|group| group.sides).unwrap_or_else(|| {
            const ROWS: u32 = DEFAULT_GROUP_ITEMS / nyuzi_isa::LANES as u32;
            let y = self.size.sides[1].clamp(1, ROWS);
            let z = self.size.sides[2].clamp(1, ROWS / y);
            [nyuzi_isa::LANES as u32 * (ROWS / (y * z)), y, z]
        })
    }

    /// How many work-items it has, or `u64::MAX` if there are more.
    pub fn work_items(&self) -> u64 {
        let sides = self.size.sides.into_iter();
        sides.fold(1, |items, side| items.saturating_mul(side.into()))
    }

    /// See [`Kernel::group_size_for`].
    fn group_size_for(&self, kernel: &Kernel) -> [u32; 3] {
        match (self.group, kernel.required_group()) {
            (Some(given), _) => given.sides,
            (None, Some(required)) => required,
            (None, None) if kernel.needs_uniform_groups() => self.dividing_group_size(kernel),
            (None, None) => self.group_size(),
        }
    }

    /// The usual default, cut down to the grid.
    fn fitted_group_size(&self) -> [u32; 3] {
        let usual = self.group_size();
        std::array::from_fn(|axis| usual[axis].min(self.size()[axis].max(1)))
    }

    /// The usual default, with each side shortened until it divides the grid. No side grows, since
    /// kernels size their tiles for the usual one.
    fn dividing_group_size(&self, kernel: &Kernel) -> [u32; 3] {
        let fitted = self.fitted_group_size();
        std::array::from_fn(|axis| {
            let (grid, longest) = (self.size()[axis], fitted[axis]);
            let divisors = || (1..=longest).filter(|&side| grid.is_multiple_of(side));
            let largest = divisors().max().unwrap_or(1);
            let power_of_two = divisors()
                .filter(|it| it.is_power_of_two())
                .max()
                .unwrap_or(1);
            // Reductions and scans in local memory halve the work-group, and so need a power of two.
            let prefers_power_of_two =
                kernel.has_group_memory() || axis > 0 || power_of_two >= nyuzi_isa::LANES as u32;
            if largest < longest && prefers_power_of_two {
                power_of_two
            } else {
                largest
            }
        })
    }

    fn is_divided_by(&self, group: [u32; 3]) -> bool {
        let mut sides = self.size().into_iter().zip(group);
        sides.all(|(grid, group)| grid.is_multiple_of(group))
    }

    /// The grid with the work-group in which a kernel will run it.
    pub(crate) fn suited_to(self, kernel: &Kernel) -> Result<Self> {
        let group = self.group_size_for(kernel);
        if let Some(required) = kernel.required_group()
            && group != required
        {
            return Err(Error::Dimensions(format!(
                "{} requires work-groups of {required:?}, not {group:?}",
                kernel.name()
            )));
        }
        if self.group.is_some() {
            return Ok(self);
        }
        let is_shortened = kernel.needs_uniform_groups()
            && kernel.required_group().is_none()
            && group != self.fitted_group_size();
        if is_shortened && kernel.has_group_memory() {
            kernel.warn_of_shortened_groups(self.size(), group);
        }
        Ok(self.with_group(group))
    }

    /// Whether some of its work-groups are smaller than the others are meant to be.
    pub(crate) fn has_partial_groups(&self) -> bool {
        self.work_items() > 0 && !self.is_divided_by(self.group_size())
    }

    pub(crate) fn dimensions(&self) -> Result<u16> {
        let dimensions = self.size.dimensions;
        let too_deep = |group: &Extent| {
            group.dimensions > 3 || group.sides[dimensions..].iter().any(|&side| side != 1)
        };
        let problem = if !(1..=3).contains(&dimensions) {
            format!("a grid has 1 to 3 dimensions, not {dimensions}")
        } else if let Some(group) = self.group.filter(too_deep) {
            let given = group.dimensions;
            format!("the work-group has {given} dimensions, but the grid has only {dimensions}")
        } else {
            return Ok(dimensions as u16);
        };
        Err(Error::Dimensions(problem))
    }
}

impl Kernel {
    /// The size of the work-groups in which it runs a grid: the grid's own, else the one that it
    /// [requires](Self::required_group), else a default. That divides the grid if it
    /// [must](Self::needs_uniform_groups).
    pub fn group_size_for(&self, grid: impl Into<Grid>) -> [u32; 3] {
        grid.into().group_size_for(self)
    }
}

impl From<u32> for Grid {
    fn from(size: u32) -> Self {
        Self::new([size])
    }
}

impl<const N: usize> From<[u32; N]> for Grid {
    fn from(size: [u32; N]) -> Self {
        Self::new(size)
    }
}

impl From<&[u32]> for Grid {
    fn from(size: &[u32]) -> Self {
        Self::new(size)
    }
}
