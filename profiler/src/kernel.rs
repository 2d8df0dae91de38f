//! The sum of a kernel's dispatches on one agent.

use std::collections::BTreeMap;
use std::sync::Arc;

use axi::{Activity, Clock, Cost, Counters, Statistics, ThreadCycles, Time};
use nyuzi_isa::code_object::CodeObject;
use nyuzi_isa::{Instruction, Register, Scalar};

use crate::Packet;
use crate::advice::Trials;
use crate::figures::{counted, share};

#[derive(Clone, Debug)]
pub(crate) struct KernelProfile {
    pub(crate) name: String,
    pub(crate) agent: String,
    pub(crate) platform: String,
    pub(crate) code: Arc<CodeObject>,
    pub(crate) dispatches: u64,
    pub(crate) statistics: Statistics,
    pub(crate) clock: Clock,
    pub(crate) phases: [Time; 4],
    pub(crate) counters: Counters,
    /// By offset in the code object.
    pub(crate) costs: BTreeMap<u32, Cost>,
    pub(crate) cores: Vec<ThreadCycles>,
    pub(crate) threads_per_core: u32,
    /// Cycles of execution in which the accelerator had a transfer on the bus.
    pub(crate) bus_cycles: u64,
    pub(crate) trials: Trials,
}

pub(crate) const PHASES: [&str; 4] = ["packet processing", "acquire", "execution", "release"];

impl KernelProfile {
    pub(crate) fn of(packet: Packet<'_>) -> Option<Self> {
        let recording = packet.report.recording.as_ref()?;
        let timing = packet.report.statistics.timing?;
        let (code, address) = packet.code?;
        let costs = recording.costs.iter();
        let costs = costs.map(|(at, &cost)| (at.wrapping_sub(address), cost));
        Some(Self {
            name: packet.name.into(),
            agent: packet.agent.into(),
            platform: packet.platform.into(),
            code: Arc::clone(code),
            dispatches: 1,
            statistics: packet.report.statistics,
            clock: timing.clock,
            phases: [
                timing.packet_processing,
                timing.acquire,
                timing.execution,
                timing.release,
            ],
            counters: timing.counters,
            costs: costs
                .filter(|&(at, _)| (at as usize) < code.image.len())
                .collect(),
            cores: recording.cores.clone(),
            threads_per_core: recording.threads_per_core,
            bus_cycles: recording.bus_cycles,
            trials: Trials::default(),
        })
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.clock, it.cores.len(), it.threads_per_core);
        (&self.name, &self.agent, key(self)) == (&other.name, &other.agent, key(other))
            && self.code.image == other.code.image
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        self.statistics += other.statistics;
        self.counters += other.counters;
        self.bus_cycles += other.bus_cycles;
        self.trials.absorb(self.time(), &other.trials, other.time());
        for (own, other) in self.phases.iter_mut().zip(other.phases) {
            *own += other;
        }
        for (own, other) in self.cores.iter_mut().zip(other.cores) {
            *own += other;
        }
        for (offset, cost) in other.costs {
            *self.costs.entry(offset).or_default() += cost;
        }
    }

    /// Its name without the sigil, as in the table of times.
    pub(crate) fn bare_name(&self) -> &str {
        self.name.trim_start_matches('&')
    }

    pub(crate) fn time(&self) -> Time {
        self.phases
            .iter()
            .fold(Time::ZERO, |sum, &phase| sum + phase)
    }

    pub(crate) fn execution_cycles(&self) -> u64 {
        self.clock.cycles(self.phases[2])
    }

    pub(crate) fn threads(&self) -> ThreadCycles {
        self.cores
            .iter()
            .fold(ThreadCycles::default(), |mut sum, &core| {
                sum += core;
                sum
            })
    }

    /// The share of execution in which a core issued an instruction.
    pub(crate) fn utilisation(&self, core: &ThreadCycles) -> f64 {
        share(core[Activity::Issuing], self.execution_cycles())
    }

    pub(crate) fn bus_share(&self) -> f64 {
        share(self.bus_cycles, self.execution_cycles()).min(1.0)
    }

    pub(crate) fn bus_bytes(&self) -> u64 {
        self.counters.bytes_read + self.counters.bytes_written
    }

    /// The word at an offset of its code.
    pub(crate) fn word_at(&self, offset: u32) -> Option<u32> {
        let bytes = self.code.image.get(offset as usize..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes))
    }

    /// The share of the working threads' cycles that is booked on some of the instructions.
    fn share_where(&self, counts: impl Fn(u32) -> bool) -> f64 {
        let cycles = |(_, cost): (&u32, &Cost)| cost.cycles.total();
        let counted = self.costs.iter().filter(|(offset, _)| counts(**offset));
        share(
            counted.map(cycles).sum(),
            self.costs.iter().map(cycles).sum(),
        )
    }

    pub(crate) fn software_float_share(&self) -> f64 {
        let ranges = &self.code.metadata.software_float;
        self.share_where(|offset| {
            let index = ranges.partition_point(|range| range.end <= offset);
            ranges.get(index).is_some_and(|it| it.contains(&offset))
        })
    }

    /// Finalized code reaches spill slots, and nothing else, through these two registers.
    pub(crate) fn spill_share(&self) -> f64 {
        self.share_where(
            |offset| match self.word_at(offset).map(Instruction::decode) {
                Some(Instruction::Load { base, .. } | Instruction::Store { base, .. }) => {
                    [Scalar::SP, Scalar::RA].map(Register::from).contains(&base)
                }
                _ => false,
            },
        )
    }

    /// Where and how often it ran.
    pub(crate) fn setting(&self) -> String {
        format!(
            "{} on {} of {}: {} of {}",
            counted(self.dispatches, "dispatch", "es"),
            self.agent,
            self.platform,
            counted(self.cores.len() as u64, "core", "s"),
            counted(self.threads_per_core.into(), "thread", "s"),
        )
    }
}
