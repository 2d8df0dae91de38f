//! What reports need to know of loaded code, found by a packet's kernel object.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use axi::Allocation;
use checker::Checks;
use finalizer::Options as FinalizeOptions;
use finalizer::instrument::{Plan, instrument};
use host::Mutex;
use nyuzi_isa::code_object::{CodeObject, Kernel, Metadata, SourceTrace};
use nyuzi_isa::convention::KernelDescriptor;
use nyuzi_isa::convention::site::{Placed, Site};

use super::trials::Tried;
use super::{Monitor, sources};
use crate::error::{Error, Result};

pub(crate) struct Listing {
    /// Without a profile, this has only the kernels, and where their code comes from.
    pub(super) code: Arc<CodeObject>,
    pub(super) sites: Arc<[Site]>,
    /// For each kernel with probes.
    pub(super) layouts: Vec<Arc<[Placed]>>,
    pub(super) debugged: Option<Arc<debugger::Program>>,
    pub(super) host_address: u64,
    pub(super) device_address: u32,
    /// No other code has had it, even at these addresses.
    serial: u64,
    pub(super) tried: Mutex<Tried>,
}

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

/// What the finalizer has said of code with probes, and the modules that it is made of.
#[derive(Default)]
pub(crate) struct Probes {
    sites: Vec<Site>,
    layouts: Vec<Vec<Placed>>,
    modules: Vec<hsail::Module>,
}

impl Listing {
    pub(super) fn kernel(&self, object: u64) -> Option<&Kernel> {
        let is_it = |it: &&Kernel| self.host_address + u64::from(it.descriptor_offset) == object;
        self.code.metadata.kernels.iter().find(is_it)
    }

    /// A number that no other kernel has.
    pub(super) fn identify(&self, kernel: &Kernel) -> u64 {
        self.serial << u32::BITS | u64::from(kernel.descriptor_offset)
    }

    pub(crate) fn trace_at(&self, offset: u32) -> SourceTrace {
        let map = &self.code.metadata.source_map;
        map.trace(map.position_at(offset))
    }

    /// The source line of the instruction at a device address, or else of the last one in its
    /// kernel or routine that has any. Outside the kernel, the routine's name comes with it.
    pub(super) fn line_near(&self, kernel: &Kernel, address: u32) -> (Option<u32>, Option<&str>) {
        let metadata = &self.code.metadata;
        let offset = address.wrapping_sub(self.device_address);
        let routine = metadata.routine_at(offset);
        let start = routine.map_or(kernel.code.start, |(start, _)| start);
        let mut lines = metadata.lines.iter().rev();
        let line = lines.find(|&&(at, line)| (start..=offset).contains(&at) && line != 0);
        (line.map(|&(_, line)| line), routine.map(|(_, name)| name))
    }
}

/// By the host address of their image.
#[derive(Default)]
pub(crate) struct Listings(Mutex<BTreeMap<u64, Weak<Listing>>>);

impl Listings {
    pub(super) fn around(&self, object: u64) -> Option<Arc<Listing>> {
        self.0
            .lock()
            .range(..=object)
            .rev()
            .find_map(|(_, it)| it.upgrade())
    }

    fn add(&self, listing: &Arc<Listing>) {
        let mut all = self.0.lock();
        if all.len().is_power_of_two() {
            all.retain(|_, it| it.strong_count() > 0);
        }
        all.insert(listing.host_address, Arc::downgrade(listing));
    }
}

/// The modules that a code object was finalized from, and options to finalize them again.
pub(crate) fn recover_program(code: &CodeObject) -> Result<(Vec<hsail::Module>, FinalizeOptions)> {
    let modules = code.brig.iter().enumerate().map(|(index, brig)| {
        // Only the text still has its line numbers.
        match code.metadata.sources.get(index) {
            Some(Some(text)) => hsail::parse("the code object's source", text.as_bytes()),
            _ => hsail::read_brig(brig),
        }
    });
    let modules = modules.collect::<Result<Vec<_>, _>>()?;
    let mut descriptors = code
        .metadata
        .kernels
        .iter()
        .filter_map(|it| code.descriptor(it));
    let mut options = FinalizeOptions::default();
    options.fpu = code.metadata.fpu;
    options
        .custom_opcodes
        .clone_from(&code.metadata.custom_opcodes);
    options.relaxes_math = code.metadata.relaxes_math;
    options.vectorizes = descriptors.all(|it| it.flags & KernelDescriptor::ONE_LANE == 0);
    // A code object does not say whether it assumed this, and it is false of faulty kernels.
    options.offsets_stay_in_objects = false;
    Ok((modules, options))
}

/// As [`recover_program`], with options that give the same code again.
pub(crate) fn recover_as_finalized(
    code: &CodeObject,
) -> Result<(Vec<hsail::Module>, FinalizeOptions)> {
    let (modules, mut options) = recover_program(code)?;
    options.offsets_stay_in_objects = !code.metadata.has_exact_addresses;
    options
        .skipped_passes
        .clone_from(&code.metadata.skipped_passes);
    Ok((modules, options))
}

impl Monitor {
    /// The code to load in place of `code`: itself, or its BRIG finalized again with probes.
    pub(crate) fn instrument<'a>(
        &self,
        code: &'a CodeObject,
    ) -> Result<(Cow<'a, CodeObject>, Probes)> {
        if !self.listens() {
            return Ok((Cow::Borrowed(code), Probes::default()));
        }
        let (modules, options) = recover_program(code)?;
        let instruments = &self.instruments;
        let plan = Plan {
            checks: instruments.checks != Checks::NONE,
            compares_writes: instruments.allows_equal_writes,
            traces: instruments.traced.is_some(),
            steps: instruments.debugs,
            is_basic: false,
        };
        let mut probed = instrument(&modules, &options, plan)?;
        let sizes = |it: &Metadata| (it.kernels.len(), it.variables.len());
        if sizes(&probed.code.metadata) != sizes(&code.metadata) {
            let problem = "it cannot be checked or traced, as its BRIG is not that of its kernels";
            return Err(Error::InvalidCodeObject(problem.into()));
        }
        sources::load_missing(&mut probed.code.metadata.source_map, code);
        let probes = Probes {
            sites: probed.sites,
            layouts: probed.layouts,
            modules,
        };
        Ok((Cow::Owned(probed.code), probes))
    }

    pub(crate) fn list(
        &self,
        code: &CodeObject,
        probes: Probes,
        image: &Allocation,
    ) -> Arc<Listing> {
        let mut kept = CodeObject::default();
        if self.profile.is_some() {
            kept = code.clone();
            sources::load(&mut kept);
        } else {
            kept.metadata.large_model = code.metadata.large_model;
            kept.metadata.kernels.clone_from(&code.metadata.kernels);
            kept.metadata.lines.clone_from(&code.metadata.lines);
            kept.metadata.labels.clone_from(&code.metadata.labels);
            kept.metadata
                .source_map
                .clone_from(&code.metadata.source_map);
        }
        let code = Arc::new(kept);
        let sites: Arc<[Site]> = probes.sites.into();
        let debugged =
            || debugger::Program::new(&probes.modules, Arc::clone(&sites), Arc::clone(&code));
        let listing = Arc::new(Listing {
            debugged: self.debugger.is_some().then(|| Arc::new(debugged())),
            code,
            sites,
            layouts: probes.layouts.into_iter().map(Arc::from).collect(),
            host_address: image.host_address(),
            device_address: image.device_address(),
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            tried: Mutex::default(),
        });
        self.listings.add(&listing);
        listing
    }
}
