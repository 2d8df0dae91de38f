//! Lays the versions of all kernels and then the routines out in one run of code, and fills in the
//! branches and calls between them.

use std::ops::Range;

use nyuzi_isa::convention::FaultSite;
use rustc_hash::FxHashMap;

use crate::codegen::{Object, Reference};
use crate::ir::{Location, Routine};
use crate::kernel::{Code, Version, Versions};
use crate::routines::CompiledRoutine;

/// Offsets are in bytes from the start of the image.
pub(crate) struct Linker {
    start: u32,
    routine_offsets: FxHashMap<Routine, u32>,
    pub(crate) words: Vec<u32>,
    pub(crate) sites: Vec<FaultSite>,
    /// Where the source location changes.
    pub(crate) locations: Vec<(u32, Location)>,
    pub(crate) labels: Vec<(u32, String)>,
}

pub(crate) struct LinkedKernel {
    pub(crate) code: Range<u32>,
    /// Indexed by the wavefront's shape.
    pub(crate) entries: [u32; 3],
    /// Those of the versions for whole work-groups.
    pub(crate) group_entries: Option<[u32; 3]>,
}

impl Linker {
    /// The code begins at `start`, and the kernels take `kernel_bytes` of it.
    pub(crate) fn new(start: u32, kernel_bytes: u32, routines: &[CompiledRoutine]) -> Self {
        let mut routine_offsets = FxHashMap::default();
        let mut offset = start + kernel_bytes;
        for compiled in routines {
            routine_offsets.insert(compiled.routine, offset);
            offset += compiled.object.bytes();
        }
        Self {
            start,
            routine_offsets,
            words: Vec::new(),
            sites: Vec::new(),
            locations: Vec::new(),
            labels: Vec::new(),
        }
    }

    fn offset(&self) -> u32 {
        self.start + 4 * self.words.len() as u32
    }

    pub(crate) fn add_kernel(&mut self, name: &str, code: &Code) -> Result<LinkedKernel, String> {
        let start = self.offset();
        let entries = self.add_versions(name, &code.versions, false)?;
        let for_groups = code.for_groups.as_ref();
        let group_entries = for_groups.map(|it| self.add_versions(name, &it.versions, true));
        Ok(LinkedKernel {
            entries,
            group_entries: group_entries.transpose()?,
            code: start..self.offset(),
        })
    }

    fn add_versions(
        &mut self,
        name: &str,
        versions: &Versions,
        runs_groups: bool,
    ) -> Result<[u32; 3], String> {
        let mut offsets: Vec<(Version, u32)> = Vec::new();
        let find = |offsets: &[(Version, u32)], wanted: Version| {
            let found = offsets.iter().find(|(version, _)| *version == wanted);
            found.map(|&(_, offset)| offset)
        };
        for (version, object) in versions {
            let fallback = find(&offsets, version.fallback());
            offsets.push((*version, self.offset()));
            self.add(version.label(name, runs_groups), object, fallback)?;
        }
        let entry = |choices: &[Version]| {
            let best = choices.iter().find_map(|&version| find(&offsets, version));
            best.expect("each kernel has a version for any wavefront")
        };
        Ok(Version::BY_SHAPE.map(entry))
    }

    /// After all kernels, and with what [`Self::new`] was given.
    pub(crate) fn add_routines(&mut self, routines: &[CompiledRoutine]) -> Result<(), String> {
        for compiled in routines {
            self.add(compiled.name.clone(), &compiled.object, None)?;
        }
        Ok(())
    }

    fn add(&mut self, label: String, object: &Object, fallback: Option<u32>) -> Result<(), String> {
        let base = self.offset();
        let resolve = |reference| match reference {
            Reference::Fallback => fallback.expect("what tests its arguments has a fallback"),
            Reference::Routine(routine) => self.routine_offsets[&routine],
        };
        let words = object.relocated(base, resolve)?;
        self.words.extend(words);
        self.labels.push((base, label));
        self.sites
            .extend(object.sites.iter().map(|&site| FaultSite {
                offset: base + site.offset,
                ..site
            }));
        for &(offset, location) in &object.locations {
            if self.locations.last().is_none_or(|last| last.1 != location) {
                self.locations.push((base + offset, location));
            }
        }
        Ok(())
    }
}
