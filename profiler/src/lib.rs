//! Tells where the cycles of timed dispatches went.
//!
//! A [`Profile`] adds up what accelerators have [recorded](axi::Recording), and presents it as text,
//! as a timeline for Perfetto, or as a page.

mod figures;
mod html;
mod kernel;
mod listing;
mod text;
mod timeline;
mod verdict;

use std::sync::Arc;

use axi::Report;
use nyuzi_isa::code_object::CodeObject;

use kernel::KernelProfile;
use timeline::Timeline;

/// The cycles of any number of packets.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    kernels: Vec<KernelProfile>,
    timeline: Timeline,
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
        self.timeline.add(packet);
        let Some(profile) = KernelProfile::of(packet) else {
            return;
        };
        match self.kernels.iter_mut().find(|it| it.is_like(&profile)) {
            Some(known) => known.absorb(profile),
            None => self.kernels.push(profile),
        }
    }

    /// Adds the profile of another system, as if it had run afterwards.
    pub fn append(&mut self, later: Self) {
        self.kernels.extend(later.kernels);
        self.timeline.append(later.timeline);
    }

    /// For each kernel, what limits it, and its cycles by source line beside the Nyuzi code.
    pub fn to_text(&self) -> String {
        let _floats = host::DefaultFloats::enter();
        text::of(&self.kernels)
    }

    /// Queues, packets, fences, threads and the bus over time, as JSON that Perfetto opens.
    pub fn to_timeline(&self) -> String {
        let _floats = host::DefaultFloats::enter();
        self.timeline.to_json()
    }

    /// One HTML page that needs no other file and runs no script.
    pub fn to_html(&self) -> String {
        let _floats = host::DefaultFloats::enter();
        html::page(&self.kernels)
    }
}
