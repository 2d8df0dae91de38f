//! Says where an access lies, in the kernel's own terms.

use std::ops::Range;

use nyuzi_isa::convention::{Access, AccessKind, Space};

use super::EventCheck;
use super::access::LaneAccess;
use crate::Shared;
use crate::finding::id_text;
use crate::regions::distance;
use crate::setup::Setup;
use crate::visibility::PAGE_BYTES;

/// An address further than this from every argument has nothing to do with them.
pub(super) const MAX_DISTANCE: u64 = 1 << 32;

pub(super) struct Location {
    pub(super) buffer: Option<String>,
    words: String,
}

impl Location {
    pub(super) fn within(name: String, offset: i64, size: u64) -> Self {
        Self {
            words: format!("at offset {offset} of {name} ({size} bytes)"),
            buffer: Some(name),
        }
    }

    /// One in nothing that has a name.
    pub(super) fn nowhere(words: String) -> Self {
        let buffer = None;
        Self { buffer, words }
    }

    /// The name of its buffer, and a sentence about a work-item's access there.
    pub(super) fn tell(self, access: &Access, work_item: [u32; 3]) -> (Option<String>, String) {
        let who = format!("work-item {}", id_text(work_item));
        self.tell_of(&who, access)
    }

    fn tell_of(self, who: &str, access: &Access) -> (Option<String>, String) {
        let bytes = access.bytes;
        let unit = if bytes == 1 { "byte" } else { "bytes" };
        let sentence = format!("{who} {} {bytes} {unit} {}", verb(access), self.words);
        (self.buffer, sentence)
    }
}

pub(super) fn verb(access: &Access) -> &'static str {
    match (access.kind, access.atomic_scope) {
        (AccessKind::Read, None) => "reads",
        (AccessKind::Write, None) => "writes",
        (AccessKind::Read, _) => "atomically reads",
        (AccessKind::Write, _) => "atomically writes",
        _ => "atomically updates",
    }
}

impl EventCheck<'_> {
    pub(super) fn namer(&self) -> Namer<'_> {
        Namer {
            setup: self.setup,
            shared: self.shared,
        }
    }

    pub(super) fn segment_bytes(&self, space: Space) -> u64 {
        match space {
            Space::Group => self.setup.launch.group_bytes.into(),
            _ => self.setup.launch.private_bytes.into(),
        }
    }

    /// The name of its buffer, and a sentence about it.
    pub(super) fn describe(&self, lane_access: &LaneAccess<'_>) -> (Option<String>, String) {
        let access = lane_access.access;
        let location = self.locate(access, &lane_access.bytes);
        if lane_access.manner.is_async {
            return location.tell_of("an async copy", access);
        }
        location.tell(access, self.place(lane_access.lane).work_item)
    }

    pub(super) fn locate(&self, access: &Access, bytes: &Range<u64>) -> Location {
        let segment = match access.space {
            Space::Global => return self.locate_global(bytes),
            Space::Group => "group memory",
            Space::Private => "private memory",
        };
        let offset = bytes.start as u32;
        let variables = self
            .setup
            .layout
            .iter()
            .filter(|it| it.space == access.space);
        let variables = variables.map(|it| (&it.name, it.offset..it.offset + it.bytes));
        let arguments = self.watch.terms.group_arguments.iter();
        let arguments =
            arguments.filter(|_| access.space == Space::Group && access.variable.is_none());
        let mut named = variables.chain(arguments.map(|it| (&it.0, it.1.clone())));
        if let Some((name, extent)) = named.find(|it| it.1.contains(&offset)) {
            return Location::within(
                name.clone(),
                (offset - extent.start).into(),
                extent.len() as u64,
            );
        }
        let size = self.segment_bytes(access.space);
        let mut location = Location::within(segment.into(), (offset as i32).into(), size);
        if let Some(variable) = &access.variable {
            location.words += &format!(", through {variable}");
            location.buffer = Some(variable.clone());
        }
        location
    }

    /// An argument that is given a part of a buffer has the offsets of that part.
    fn locate_global(&self, bytes: &Range<u64>) -> Location {
        let namer = self.namer();
        let object = self.shared.regions.object_at(bytes).unwrap_or_default();
        let grants = self.watch.terms.grants.iter().map(|it| &it.addresses);
        let nearest = grants
            .filter(|it| object.contains(&it.start))
            .min_by_key(|it| distance(it, bytes.start));
        let part = nearest.and_then(|part| {
            let (name, _) = namer.pointers().find(|it| it.1 == part.start)?;
            let offset = bytes.start.wrapping_sub(part.start) as i64;
            Some(Location::within(name.into(), offset, part.end - part.start))
        });
        part.unwrap_or_else(|| namer.locate(bytes))
    }
}

/// Knows what the addresses of global memory belong to.
#[derive(Clone, Copy)]
pub(super) struct Namer<'a> {
    pub(super) setup: &'a Setup,
    pub(super) shared: &'a Shared,
}

impl<'a> Namer<'a> {
    #[inline]
    pub(super) fn host_address(self, address: u64) -> u64 {
        if self.setup.launch.is_large {
            return address;
        }
        let regions = &self.shared.regions;
        regions.host_address(address as u32).unwrap_or(address)
    }

    /// The name and the host address of each argument that may point to a buffer.
    pub(super) fn pointers(self) -> impl Iterator<Item = (&'a str, u64)> {
        let pointers = self.setup.launch.pointers.iter();
        let pointers = pointers.filter(|&&(_, value)| value >= PAGE_BYTES);
        pointers.map(move |(name, value)| (name.as_str(), self.host_address(*value)))
    }

    /// Names the object that an access is in, or else the argument that it is nearest to.
    pub(super) fn locate(self, bytes: &Range<u64>) -> Location {
        let regions = &self.shared.regions;
        let address = bytes.start;
        let within = |name: String, object: Range<u64>| {
            Location::within(
                name,
                address.wrapping_sub(object.start) as i64,
                object.end - object.start,
            )
        };
        let arguments = self.pointers().map(|(name, pointer)| {
            let object = regions.object_at(&(pointer..pointer.saturating_add(1)));
            let extent = object.clone().unwrap_or(pointer..pointer);
            // Several arguments may point into one buffer.
            let nearness = (distance(&extent, address), address.wrapping_sub(pointer));
            (nearness, name, pointer, object)
        });
        let nearest = arguments.min_by_key(|&(nearness, ..)| nearness);
        let own = regions.object_at(bytes);
        let nearest = nearest.filter(|((distance, _), _, _, object)| match own {
            Some(_) => *object == own,
            None => *distance < MAX_DISTANCE,
        });
        let variable = regions.around(address).and_then(|it| it.variable.clone());
        match (nearest, own) {
            (Some((_, name, _, Some(object))), _) => within(name.into(), object),
            (Some((_, name, pointer, None)), _) => Location {
                buffer: Some(name.into()),
                words: format!(
                    "at offset {} from {name}",
                    address.wrapping_sub(pointer) as i64
                ),
            },
            (None, Some(object)) => {
                let unnamed = || format!("the buffer at {:#x}", object.start);
                within(variable.unwrap_or_else(unnamed), object)
            }
            (None, None) => Location::nowhere(match address {
                ..PAGE_BYTES => format!("at address {address:#x}, through a null pointer"),
                _ => format!("at address {address:#x}"),
            }),
        }
    }
}
