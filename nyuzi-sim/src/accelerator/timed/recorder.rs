//! Records what each thread does in each cycle, from outside the processor, so that a command with
//! no profile pays nothing.

use axi::{Activity, Cost, Recording, Stint, Tag, ThreadCycles, Time, Traffic};

use super::link::Link;
use crate::controller::Roster;
use crate::timed::Processor;

/// Beyond this many, a thread's further wavefronts lengthen its last stint.
const MAX_STINTS: usize = 100_000;
/// Beyond this many samples of the bus, every second one goes and the interval doubles.
const MAX_SAMPLES: usize = 2000;
const FIRST_INTERVAL: u64 = 256;

/// What a thread has been doing since a cycle.
#[derive(Clone, Copy)]
struct Spell {
    activity: Activity,
    address: u32,
    since: u64,
    work_item: Option<[u32; 3]>,
    /// The index of its last stint.
    stint: Option<usize>,
}

pub(super) struct Recorder {
    tag: Tag,
    recording: Recording,
    spells: Vec<Spell>,
    /// Changes whenever a wavefront starts or ends.
    progress: Option<u64>,
    interval: u64,
    next_sample: u64,
    bus_cycles_before: u64,
}

impl Recorder {
    pub(super) fn new(tag: Tag, cores: u32, processor: &mut Processor, link: &Link) -> Self {
        let (now, threads_per_core) = (processor.now(), processor.threads_per_core());
        let mut recording = Recording::default();
        (recording.start, recording.threads_per_core) = (link.time_of(now), threads_per_core);
        recording.cores = vec![ThreadCycles::default(); cores as usize];
        let idle = Spell {
            activity: Activity::Idle,
            address: 0,
            since: now,
            work_item: None,
            stint: None,
        };
        let mut recorder = Self {
            tag,
            recording,
            spells: vec![idle; (cores * threads_per_core) as usize],
            progress: None,
            interval: FIRST_INTERVAL,
            next_sample: now,
            bus_cycles_before: link.busy_cycles(now),
        };
        recorder.sample_bus(processor, link);
        recorder
    }

    pub(super) fn tag(&self) -> Tag {
        self.tag
    }

    /// Notes the cycle that has just run.
    pub(super) fn note_cycle(&mut self, processor: &mut Processor, roster: &Roster, link: &Link) {
        let cycle = processor.now() - 1;
        let progress = roster
            .scheduler(self.tag)
            .map(|it| it.wavefronts() + it.finished_items());
        let mut has_news = std::mem::replace(&mut self.progress, progress) != progress;
        for thread in 0..self.spells.len() {
            let (activity, address) = match roster.command_of(thread) {
                Some(tag) if tag == self.tag => processor.activity(thread as u32),
                _ => (Activity::Idle, 0),
            };
            let spell = self.spells[thread];
            if (activity, address) == (spell.activity, spell.address) {
                continue;
            }
            self.close_spell(thread, cycle);
            if activity != Activity::Idle && activity != spell.activity {
                let cost = self.cost_at(address);
                cost.data_misses += u64::from(activity == Activity::DataMiss);
                cost.instruction_misses += u64::from(activity == Activity::InstructionMiss);
            }
            has_news |= [activity, spell.activity].contains(&Activity::Idle);
            let spell = &mut self.spells[thread];
            (spell.activity, spell.address) = (activity, address);
        }
        for thread in (0..self.spells.len()).filter(|_| has_news) {
            let is_working = self.spells[thread].activity != Activity::Idle;
            let work_item = roster.work_item_of(thread).filter(|_| is_working);
            self.change_wavefront(thread, work_item, link.time_of(cycle));
        }
        if processor.now() >= self.next_sample {
            self.sample_bus(processor, link);
        }
    }

    fn cost_at(&mut self, address: u32) -> &mut Cost {
        self.recording.costs.entry(address).or_default()
    }

    fn close_spell(&mut self, thread: usize, cycle: u64) {
        let Spell {
            activity,
            address,
            since,
            ..
        } = self.spells[thread];
        self.spells[thread].since = cycle;
        let core = thread / self.recording.threads_per_core as usize;
        self.recording.cores[core][activity] += cycle - since;
        if activity != Activity::Idle {
            self.cost_at(address).cycles[activity] += cycle - since;
        }
    }

    fn change_wavefront(&mut self, thread: usize, work_item: Option<[u32; 3]>, time: Time) {
        let (spell, stints) = (&mut self.spells[thread], &mut self.recording.stints);
        let before = std::mem::replace(&mut spell.work_item, work_item);
        if let Some(index) = spell.stint.filter(|_| before.is_some()) {
            stints[index].end = time;
        }
        let has_room = stints.len() < MAX_STINTS || spell.stint.is_none();
        if let Some(work_item) = work_item.filter(|_| work_item != before && has_room) {
            spell.stint = Some(stints.len());
            stints.push(Stint {
                thread: thread as u32,
                work_item,
                start: time,
                end: time,
            });
        }
    }

    fn sample_bus(&mut self, processor: &mut Processor, link: &Link) {
        let (traffic, counters) = (&mut self.recording.traffic, processor.counters());
        if traffic.len() == MAX_SAMPLES {
            *traffic = traffic.iter().copied().step_by(2).collect();
            self.interval *= 2;
        }
        let time = link.time_of(processor.now());
        traffic.pop_if(|last| last.time == time);
        traffic.push(Traffic {
            time,
            bytes: [counters.bytes_read, counters.bytes_written],
        });
        self.next_sample = processor.now() + self.interval;
    }

    /// Notes that execution has ended. The bus is still sampled during the release.
    pub(super) fn end_execution(&mut self, now: u64, link: &Link) {
        for thread in 0..self.spells.len() {
            self.close_spell(thread, now);
            self.change_wavefront(thread, None, link.time_of(now));
        }
        self.spells.clear();
        self.recording.bus_cycles = link.busy_cycles(now).saturating_sub(self.bus_cycles_before);
    }

    pub(super) fn finish(mut self, processor: &mut Processor, link: &Link) -> Recording {
        self.sample_bus(processor, link);
        self.recording
    }
}
