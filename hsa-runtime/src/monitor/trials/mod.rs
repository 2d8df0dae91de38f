//! Advice by experiment: a dispatch that has just ended runs again on each changed platform.
//!
//! That happens before its completion signal changes, so its memory is all still there. The
//! unchanged platform gets a trial too, so that each gain compares like with like.

mod changes;

use std::collections::HashMap;
use std::sync::Arc;

use axi::unstable::Snapshot;
use axi::{Allocation, ExecutionCommand, Permissions, Smmu, Time, Timing};
use finalizer::Options as FinalizeOptions;
use nyuzi_isa::code_object::CodeObject;
use nyuzi_isa::convention::VariableSlot;
use nyuzi_sim::TimedNyuzi;
use profiler::unstable::{Price, SLOWEST, Trial, Trials};

use super::{Listing, recover_as_finalized};
use crate::platform::{Fpga, Platform};
use changes::Change;

/// A kernel is tried again at this dispatch, as its first has found the caches cold.
const WARM_DISPATCH: u64 = 4;

/// What the trials keep with a code object.
#[derive(Default)]
pub(super) struct Tried {
    /// By kernel object: how many dispatches have ended, and the longest that was tried.
    kernels: HashMap<u64, (u64, Time)>,
    /// The code as finalized with other options, if it could be.
    builds: Vec<(FinalizeOptions, Option<Arc<CodeObject>>)>,
}

impl Tried {
    /// Counts a dispatch, and tells whether it stands for its kernel better than those before it.
    fn is_worth_trying(&mut self, kernel: u64, time: Time) -> bool {
        let (count, longest) = self.kernels.entry(kernel).or_default();
        *count += 1;
        let is_warm = *count == WARM_DISPATCH && time + time + time + time >= *longest;
        let is_worth = is_warm || time > *longest + *longest;
        if is_worth {
            *longest = time.max(*longest);
        }
        is_worth
    }
}

/// A dispatch that has completed.
pub(super) struct Finished<'a> {
    pub(super) smmu: &'a Arc<Smmu>,
    pub(super) listing: &'a Listing,
    pub(super) command: &'a ExecutionCommand,
    pub(super) timing: Timing,
    pub(super) snapshot: Snapshot,
}

impl Finished<'_> {
    /// None if it cannot be tried, or if an earlier dispatch will do.
    pub(super) fn try_changes(
        mut self,
        platform: &Platform,
        board: Option<Fpga>,
    ) -> Option<Trials> {
        let time = self.timing.total();
        if !self.snapshot.is_whole
            || !(self.listing.tried.lock()).is_worth_trying(self.command.kernel, time)
        {
            return None;
        }
        // Other code would not be in the cache, so this one must not be either.
        let start = self.listing.device_address;
        let code = start..start + self.listing.code.image.len() as u32;
        self.snapshot
            .cached
            .retain(|(line, _)| !code.contains(line));

        // Cold code can make a short dispatch much longer. One that waits for the host may never end.
        let patience = scaled(time, 4.0) + Time::from_nanoseconds(1e6);
        let unchanged = self.replay(platform, self.command, patience)?;
        let board = board.unwrap_or_else(|| Fpga::for_platform(&platform.name));
        let uses_software_float = !self.listing.code.metadata.software_float.is_empty();
        let try_change = |change: Change| {
            let mut command = *self.command;
            let _image = self.adapt(&mut command, platform, &change.platform)?;
            let time = self.replay(&change.platform, &command, scaled(unchanged, SLOWEST));
            Some(Trial {
                gain: time.map(|time| unchanged.seconds() / time.seconds()),
                price: price(platform, &change.platform, &board),
                caveat: caveat(platform, &change.platform),
                change: change.settings,
            })
        };
        let changes = changes::of(platform, uses_software_float);
        Some(Trials {
            trials: changes.into_iter().filter_map(try_change).collect(),
            board: board.name().into(),
        })
    }

    fn replay(&self, platform: &Platform, command: &ExecutionCommand, limit: Time) -> Option<Time> {
        let nyuzi = &platform.nyuzi[0];
        let config = platform.emulator_config(nyuzi);
        let smmu = Arc::clone(self.smmu);
        let accelerator = TimedNyuzi::new(&config, nyuzi.clock(), smmu, &platform.interconnect());
        let timing = accelerator.ok()?.replay(command, &self.snapshot, limit)?;
        Some(timing.total() + self.timing.packet_processing)
    }

    /// Points `command` to code for the platform `after`, if that needs other code, and gives the
    /// memory of that. Fails if the code cannot be made, or would be the same.
    fn adapt(
        &self,
        command: &mut ExecutionCommand,
        before: &Platform,
        after: &Platform,
    ) -> Option<Option<Allocation>> {
        let wanted = after.finalize_options();
        if wanted == before.finalize_options() {
            return Some(None);
        }
        let own = &self.listing.code.metadata;
        let index = own
            .kernels
            .element_offset(self.listing.kernel(command.kernel)?)?;
        let code = self.finalized_for(wanted)?;
        if code.image == self.listing.code.image {
            return None;
        }
        let image = self
            .smmu
            .allocate(code.image.len(), Permissions::READ_EXECUTE)
            .ok()?;
        image.write(0, &code.image);
        // Both have the same variables, so their slots lie alike.
        let slots = own.variables.iter().map(|it| it.slot_offset);
        for offset in slots.chain(own.image_table_slot) {
            let mut slot = [0; size_of::<VariableSlot>()];
            let address = self.listing.device_address + offset;
            self.smmu.view().read(address, &mut slot).ok()?;
            image.write(offset as usize, &slot);
        }
        let descriptor = code.metadata.kernels.get(index)?.descriptor_offset;
        command.kernel = image.host_address() + u64::from(descriptor);
        Some(Some(image))
    }

    /// The same program with another platform's options, and otherwise as it was finalized.
    fn finalized_for(&self, wanted: FinalizeOptions) -> Option<Arc<CodeObject>> {
        let builds = &mut self.listing.tried.lock().builds;
        if let Some((_, code)) = builds.iter().find(|(options, _)| *options == wanted) {
            return code.clone();
        }
        let own = &self.listing.code;
        let code = recover_as_finalized(own)
            .ok()
            .and_then(|(modules, mut options)| {
                options.fpu = wanted.fpu;
                options.custom_opcodes.clone_from(&wanted.custom_opcodes);
                options.relaxes_math |= wanted.relaxes_math;
                let code = finalizer::finalize(&modules, &options).ok()?;
                (code.metadata.variables.len() == own.metadata.variables.len())
                    .then(|| Arc::new(code))
            });
        builds.push((wanted, code.clone()));
        code
    }
}

fn scaled(time: Time, factor: f64) -> Time {
    Time::from_picoseconds((time.picoseconds() as f64 * factor) as u64)
}

fn price(before: &Platform, after: &Platform, board: &Fpga) -> Option<Price> {
    let [old, new] = [before, after].map(Platform::size);
    (before.unpriced_settings() == after.unpriced_settings()).then(|| Price {
        kilo_luts: (new.luts - old.luts) / 1e3,
        block_rams: new.block_rams - old.block_rams,
        board_share: board.share(new),
        fits: board.holds(new) || new == old,
    })
}

fn caveat(before: &Platform, after: &Platform) -> Option<&'static str> {
    if after.nyuzi[0].relaxed_math != before.nyuzi[0].relaxed_math {
        return Some("changes results");
    }
    let known = before.settings_without_rtl();
    let is_new = |setting: &String| !known.contains(setting);
    (after.settings_without_rtl().iter().any(is_new)).then_some("exists in no RTL")
}
