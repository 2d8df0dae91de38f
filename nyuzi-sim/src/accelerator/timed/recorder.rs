//! Records what each thread does in each cycle, from outside the processor, so that a command with
//! no profile pays nothing.

use axi::{Activity, Cost, Recording, Stint, Tag, ThreadCycles, Time, Traffic};

use super::link::Link;
use crate::controller::ThreadAllocator;
use crate::timed::Processor;

/// Beyond this many, a thread's further wavefronts lengthen its last slice of the timeline.
const MAX_SLICES: usize = 100_000;
/// Beyond this many samples of the bus, every second one goes and the period doubles.
const MAX_SAMPLES: usize = 2000;
const FIRST_SAMPLE_PERIOD: u64 = 256;

/// What a thread has been doing since a cycle.
#[derive(Clone, Copy)]
struct Interval {
    activity: Activity,
    address: u32,
    since: u64,
    work_item: Option<[u32; 3]>,
    /// The index of its last slice of the timeline.
    slice: Option<usize>,
}

pub(super) struct Recorder {
    tag: Tag,
    recording: Recording,
    intervals: Vec<Interval>,
    /// Changes whenever a wavefront starts or ends.
    progress: Option<u64>,
    sample_period: u64,
    next_sample: u64,
    bus_cycles_before: u64,
}

impl Recorder {
    pub(super) fn new(tag: Tag, cores: u32, processor: &mut Processor, link: &Link) -> Self {
        let now = processor.now();
        let threads_per_core = processor.threads_per_core();
        let mut recording = Recording::default();
        recording.start = link.time_of(now);
        recording.threads_per_core = threads_per_core;
        recording.cores = vec![ThreadCycles::default(); cores as usize];
        let idle = Interval {
            activity: Activity::Idle,
            address: 0,
            since: now,
            work_item: None,
            slice: None,
        };
        let mut recorder = Self {
            tag,
            recording,
            intervals: vec![idle; (cores * threads_per_core) as usize],
            progress: None,
            sample_period: FIRST_SAMPLE_PERIOD,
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
    pub(super) fn note_cycle(
        &mut self,
        processor: &mut Processor,
        allocator: &ThreadAllocator,
        link: &Link,
    ) {
        let cycle = processor.now() - 1;
        let progress = allocator
            .scheduler(self.tag)
            .map(|it| it.wavefronts() + it.finished_items());
        let mut has_news = std::mem::replace(&mut self.progress, progress) != progress;
        for thread in 0..self.intervals.len() {
            let (activity, address) = match allocator.command_of(thread) {
                Some(tag) if tag == self.tag => processor.activity(thread as u32),
                _ => (Activity::Idle, 0),
            };
            let current = self.intervals[thread];
            if (activity, address) == (current.activity, current.address) {
                continue;
            }
            self.close_interval(thread, cycle);
            if activity != Activity::Idle && activity != current.activity {
                let cost = self.cost_at(address);
                cost.data_misses += u64::from(activity == Activity::DataMiss);
                cost.instruction_misses += u64::from(activity == Activity::InstructionMiss);
            }
            has_news |= [activity, current.activity].contains(&Activity::Idle);
            let current = &mut self.intervals[thread];
            current.activity = activity;
            current.address = address;
        }
        for thread in (0..self.intervals.len()).filter(|_| has_news) {
            let is_working = self.intervals[thread].activity != Activity::Idle;
            let work_item = allocator.work_item_of(thread).filter(|_| is_working);
            self.change_wavefront(thread, work_item, link.time_of(cycle));
        }
        if processor.now() >= self.next_sample {
            self.sample_bus(processor, link);
        }
    }

    fn cost_at(&mut self, address: u32) -> &mut Cost {
        self.recording.costs.entry(address).or_default()
    }

    fn close_interval(&mut self, thread: usize, cycle: u64) {
        let Interval {
            activity,
            address,
            since,
            ..
        } = self.intervals[thread];
        self.intervals[thread].since = cycle;
        let core = thread / self.recording.threads_per_core as usize;
        self.recording.cores[core][activity] += cycle - since;
        if activity != Activity::Idle {
            self.cost_at(address).cycles[activity] += cycle - since;
        }
    }

    fn change_wavefront(&mut self, thread: usize, work_item: Option<[u32; 3]>, time: Time) {
        let current = &mut self.intervals[thread];
        let slices = &mut self.recording.stints;
        let before = std::mem::replace(&mut current.work_item, work_item);
        if let Some(index) = current.slice.filter(|_| before.is_some()) {
            slices[index].end = time;
        }
        let has_room = slices.len() < MAX_SLICES || current.slice.is_none();
        if let Some(work_item) = work_item.filter(|_| work_item != before && has_room) {
            current.slice = Some(slices.len());
            slices.push(Stint {
                thread: thread as u32,
                work_item,
                start: time,
                end: time,
            });
        }
    }

    fn sample_bus(&mut self, processor: &mut Processor, link: &Link) {
        let traffic = &mut self.recording.traffic;
        let counters = processor.counters();
        if traffic.len() == MAX_SAMPLES {
            *traffic = traffic.iter().copied().step_by(2).collect();
            self.sample_period *= 2;
        }
        let time = link.time_of(processor.now());
        traffic.pop_if(|last| last.time == time);
        traffic.push(Traffic {
            time,
            bytes: [counters.bytes_read, counters.bytes_written],
        });
        self.next_sample = processor.now() + self.sample_period;
    }

    /// Notes that execution has ended. The bus is still sampled during the release.
    pub(super) fn end_execution(&mut self, now: u64, link: &Link) {
        for thread in 0..self.intervals.len() {
            self.close_interval(thread, now);
            self.change_wavefront(thread, None, link.time_of(now));
        }
        self.intervals.clear();
        self.recording.bus_cycles = link.busy_cycles(now).saturating_sub(self.bus_cycles_before);
    }

    pub(super) fn finish(mut self, processor: &mut Processor, link: &Link) -> Recording {
        self.sample_bus(processor, link);
        self.recording
    }
}
