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
const WARM_DISPATCH: u64 = 3;

/// What the trials keep with a code object.
#[derive(Default)]
pub(super) struct Tried {
    kinds: HashMap<Kind, History>,
    /// The code as finalized with other options, if it could be.
    builds: Vec<(FinalizeOptions, Option<Arc<CodeObject>>)>,
}

/// Dispatches of which one can stand for the others: their kernel object, and the power of four
/// that their work-items reach.
type Kind = (u64, u32);

fn kind_of(command: &ExecutionCommand) -> Kind {
    let work_items: u128 = command.grid_size.map(u128::from).iter().product();
    (command.kernel, work_items.max(1).ilog(4))
}

/// What the changes gain.
#[derive(Clone, Default)]
pub(super) struct Gains {
    pub(super) of_dispatch: Trials,
    /// For a release that follows the dispatch in a packet of its own.
    pub(super) of_fence: Trials,
}

/// The dispatches of one kind.
#[derive(Default)]
struct History {
    count: u64,
    /// Of those that were tried.
    longest: Time,
    latest: Gains,
}

impl History {
    /// Counts a dispatch, and tells whether it stands for its kind better than those before it.
    fn is_worth_trying(&mut self, time: Time) -> bool {
        self.count += 1;
        let is_warm = self.count == WARM_DISPATCH && scaled(time, 4.0) >= self.longest;
        let is_worth = is_warm || time > scaled(self.longest, 2.0);
        if is_worth {
            self.longest = time.max(self.longest);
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
    /// Its own, or else those of the last dispatch of its kind that was tried.
    pub(super) fn gains(self, platform: &Platform, board: Option<Fpga>) -> Gains {
        let (tried, kind) = (&self.listing.tried, kind_of(self.command));
        let is_worth_trying = self.snapshot.is_whole
            && (tried.lock().kinds.entry(kind).or_default()).is_worth_trying(self.timing.total());
        let own = is_worth_trying.then(|| self.try_changes(platform, board));
        let mut tried = tried.lock();
        let history = tried.kinds.entry(kind).or_default();
        if let Some(own) = own.flatten() {
            history.latest = own;
        }
        history.latest.clone()
    }

    fn try_changes(mut self, platform: &Platform, board: Option<Fpga>) -> Option<Gains> {
        // Other code would not be in the cache, so this one must not be either.
        let start = self.listing.device_address;
        let code = start..start + self.listing.code.image.len() as u32;
        self.snapshot
            .cached
            .retain(|(line, _)| !code.contains(line));

        // Cold code can make a short dispatch much longer. One that waits for the host may never end.
        let patience = scaled(self.timing.total(), 4.0) + Time::from_nanoseconds(1e6);
        let unchanged = self.replay(platform, self.command, patience)?;
        let board = board.unwrap_or_else(|| Fpga::for_platform(&platform.name));
        let uses_software_float = !self.listing.code.metadata.software_float.is_empty();
        let try_change = |change: Change| {
            let mut command = *self.command;
            let _image = self.adapt(&mut command, platform, &change.platform)?;
            let times = self.replay(&change.platform, &command, scaled(unchanged[0], SLOWEST));
            let trial = |part: usize| Trial {
                gain: times.map(|times| unchanged[part].seconds() / times[part].seconds()),
                price: price(platform, &change.platform, &board),
                caveat: caveat(platform, &change.platform),
                change: change.settings.clone(),
            };
            let mut of_fence = trial(1);
            if change.platform.nyuzi[0].l2_kib > platform.nyuzi[0].l2_kib {
                // It keeps the stores of several dispatches, which a trial of one cannot show.
                of_fence.caveat = Some("may make fences longer than is counted");
            }
            Some((trial(0), of_fence))
        };
        let changes = changes::of(platform, uses_software_float);
        let (of_dispatch, of_fence) = changes.into_iter().filter_map(try_change).unzip();
        let on_board = |trials| Trials {
            trials,
            board: board.name().into(),
        };
        Some(Gains {
            of_dispatch: on_board(of_dispatch),
            of_fence: on_board(of_fence),
        })
    }

    /// The times of the dispatch's packet, and of one that releases after it.
    fn replay(
        &self,
        platform: &Platform,
        command: &ExecutionCommand,
        limit: Time,
    ) -> Option<[Time; 2]> {
        let nyuzi = &platform.nyuzi[0];
        let config = platform.emulator_config(nyuzi);
        let smmu = Arc::clone(self.smmu);
        let accelerator = TimedNyuzi::new(&config, nyuzi.clock(), smmu, &platform.interconnect());
        let times = accelerator.ok()?.replay(command, &self.snapshot, limit)?;
        Some(times.map(|time| time + self.timing.packet_processing))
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
