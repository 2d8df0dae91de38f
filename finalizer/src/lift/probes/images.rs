//! Lets a kernel tell the checks of its accesses to images.

use nyuzi_isa::convention::{Access, AccessKind, Space, Subject};

use crate::ir::{Heat, Number, Val};
use crate::library::images::{Image, Sampler};
use crate::lift::Lifter;

/// The sizes that an element can have, as powers of two.
const SIZE_SHIFTS: std::ops::RangeInclusive<u32> = 0..=4;

fn access(kind: AccessKind, bytes: u32, variable: Option<&str>) -> Access {
    Access {
        space: Space::Global,
        kind,
        bytes,
        atomic_scope: None,
        variable: variable.map(str::to_owned),
        is_copy: false,
    }
}

impl<'b> Lifter<'b> {
    /// Tells of a load or a store: as of any access to global memory, if it lies inside the image.
    pub(in crate::lift) fn probe_element(
        &self,
        image: &Image<'b>,
        indices: &[Val<'b>],
        kind: AccessKind,
    ) {
        if !self.plan().checks {
            return;
        }
        let b = self.builder;
        let mut is_inside = b.truth(true);
        for (axis, &index) in indices.iter().enumerate() {
            is_inside = is_inside & !self.probe_index(image, axis, index, is_inside, kind);
        }
        b.if_then(is_inside, Heat::Hot, || {
            let address = image.kernel_address(indices, self.is_large());
            for shift in SIZE_SHIFTS {
                b.if_then(image.size_shift().eq(shift), Heat::Hot, || {
                    let subject = Subject::Access(access(kind, 1 << shift, None));
                    self.probe(subject, Some(address));
                });
            }
        });
    }

    /// Tells of a read outside the image through a sampler that leaves that undefined.
    pub(in crate::lift) fn probe_sample(
        &self,
        image: &Image<'b>,
        sampler: Sampler<'b>,
        coordinates: &[Val<'b>],
        number: Number,
    ) {
        if !self.plan().checks {
            return;
        }
        let b = self.builder;
        b.if_then(sampler.has(hsail::Addressing::Undefined), Heat::Hot, || {
            let mut is_inside = b.truth(true);
            // A layer is always clamped.
            for (axis, &at) in coordinates[..image.geometry.dimensions()]
                .iter()
                .enumerate()
            {
                for index in sampler.reach(at, number, image.size(axis)) {
                    let is_outside =
                        self.probe_index(image, axis, index, is_inside, AccessKind::Read);
                    is_inside = is_inside & !is_outside;
                }
            }
        });
    }

    /// Gives whether an index is outside the image, and tells of that in the lanes that are `asked`.
    fn probe_index(
        &self,
        image: &Image<'b>,
        axis: usize,
        index: Val<'b>,
        asked: Val<'b>,
        kind: AccessKind,
    ) -> Val<'b> {
        let name = ["x", "y", "z"][..image.geometry.dimensions()].get(axis);
        let size = image.size(axis);
        let is_outside = index.ge(size);
        self.builder.if_then(asked & is_outside, Heat::Cold, || {
            let access = access(kind, 0, Some(name.unwrap_or(&"layer")));
            self.probe(Subject::OutsideVariable(access, 0), Some(index.pair(size)));
        });
        is_outside
    }
}
