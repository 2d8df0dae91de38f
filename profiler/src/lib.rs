//! Tells where the cycles of timed dispatches went.
//!
//! A [`Profile`] adds up what accelerators have [recorded](axi::Recording), and presents it as text,
//! as a timeline for Perfetto, or as a page.

mod advice;
mod figures;
mod html;
mod kernel;
mod listing;
mod text;
mod timeline;
mod times;
mod verdict;

use std::ops::Range;
use std::sync::Arc;

use axi::{Report, Time};
use nyuzi_isa::code_object::CodeObject;

use advice::Trials;
use kernel::KernelProfile;
use timeline::Timeline;
use times::{Entry, Times};

/// Plumbing between the crates of this workspace. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::advice::{Price, SLOWEST, TIME_ERROR, Trial, Trials};
    pub use crate::html::{document, escaped};
    pub use crate::times::{Costs, Entry, Times};
}

/// The cycles of any number of packets.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    kernels: Vec<KernelProfile>,
    timeline: Timeline,
    times: Times,
    /// What each change gains for all packets together.
    trials: Trials,
    /// For each packet, its row of the times and when it ran.
    spans: Vec<(usize, Range<Time>)>,
}

/// A packet that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// The name of its platform.
    pub platform: &'a str,
    /// The name of its agent.
    pub agent: &'a str,
    /// The id of its queue.
    pub queue: u64,
    /// Its index there.
    pub id: u64,
    /// The name of its kernel, or of its kind.
    pub name: &'a str,
    /// The code that it ran, and its device address. The texts of its source map are shown, or
    /// without those its first source.
    pub code: Option<(&'a Arc<CodeObject>, u32)>,
    /// What its accelerator tells of it.
    pub report: &'a Report,
}

impl Profile {
    /// Adds a packet, if it was timed.
    pub fn add(&mut self, packet: Packet<'_>) {
        self.add_tried(packet, Trials::default());
    }

    /// Adds a packet with what other hardware would have made of it. It is unstable.
    #[doc(hidden)]
    pub fn add_tried(&mut self, packet: Packet<'_>, trials: Trials) {
        self.timeline.add(packet);
        let statistics = &packet.report.statistics;
        let kernel = (packet.name != "barrier").then_some(packet.name);
        let entry = Entry::new(kernel, statistics, &mut self.times.elapsed());
        if let Some((entry, timing)) = entry.zip(statistics.timing) {
            self.trials
                .absorb(self.packet_time(), &trials, timing.total());
            let row = self.times.add(&entry);
            self.spans.push((row, timing.start..timing.end()));
        }
        let Some(mut profile) = KernelProfile::of(packet) else {
            return;
        };
        profile.trials = trials;
        match self.kernels.iter_mut().find(|it| it.is_like(&profile)) {
            Some(known) => known.absorb(profile),
            None => self.kernels.push(profile),
        }
    }

    /// Adds the profile of another system, as if it had run afterwards.
    pub fn append(&mut self, later: Self) {
        (self.trials).absorb(self.packet_time(), &later.trials, later.packet_time());
        self.kernels.extend(later.kernels);
        self.timeline.append(later.timeline);
        let delay = self.times.elapsed();
        let rows = self.times.append(&later.times);
        for (row, span) in later.spans {
            self.spans
                .push((rows[row], span.start + delay..span.end + delay));
        }
    }

    /// The sum over all packets, also where they overlap.
    fn packet_time(&self) -> Time {
        Time::from_picoseconds(self.times.costs().time())
    }

    /// Whether one change of hardware means the same to all its kernels.
    fn has_one_platform(&self) -> bool {
        (self.kernels.windows(2)).all(|pair| pair[0].platform == pair[1].platform)
    }

    /// For each kernel, what limits it, and its cycles by source line beside the Nyuzi code.
    pub fn to_text(&self) -> String {
        let _floats = host::DefaultFloats::enter();
        text::of(self)
    }

    /// Queues, packets, fences, threads and the bus over time, as JSON that Perfetto opens.
    pub fn to_timeline(&self) -> String {
        let _floats = host::DefaultFloats::enter();
        self.timeline.to_json()
    }

    /// One HTML page that needs no other file and runs no script.
    pub fn to_html(&self) -> String {
        let _floats = host::DefaultFloats::enter();
        html::page(self)
    }
}
