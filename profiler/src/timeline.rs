//! The timeline, in the Trace Event Format that Perfetto and Chromium read.

use axi::{Recording, Time, Timing};
use serde_json::{Value, json};

use crate::Packet;
use crate::kernel::PHASES;

/// A viewer is slow beyond this, and so later events are only counted.
const MAX_EVENTS: usize = 500_000;

#[derive(Clone, Debug)]
struct Event {
    track: usize,
    name: String,
    start: Time,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Slice {
        end: Time,
    },
    /// Bytes a second from now on.
    Rate(f64),
}

#[derive(Clone, Debug, PartialEq)]
struct Track {
    group: String,
    name: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    tracks: Vec<Track>,
    /// For each track, when its last packet ends. Packets that overlap need tracks of their own.
    free_from: Vec<Time>,
    events: Vec<Event>,
    left_out: usize,
    end: Time,
}

impl Timeline {
    pub(crate) fn add(&mut self, packet: Packet<'_>) {
        let Some(timing) = packet.report.statistics.timing else {
            return;
        };
        self.end = self.end.max(timing.end());
        let group = format!("{} of {}", packet.agent, packet.platform);
        let recording = packet.report.recording.as_deref();
        self.add_packet(&group, packet, &timing, recording.map(|it| it.start));
        if let Some(recording) = recording {
            self.add_recording(&group, packet.name, recording);
        }
    }

    fn add_packet(
        &mut self,
        group: &str,
        packet: Packet<'_>,
        timing: &Timing,
        execution: Option<Time>,
    ) {
        let mut overlaps = 0..;
        let track = loop {
            let suffix = " ".repeat(overlaps.next().unwrap_or(0));
            let track = self.track(group, &format!("queue {}{suffix}", packet.queue));
            if self.free_from[track] <= timing.start {
                break track;
            }
        };
        self.free_from[track] = timing.end();
        let name = format!("{} (packet {})", packet.name, packet.id);
        self.push(track, name, timing.start, Kind::Slice { end: timing.end() });

        // Some of the packet processor's work comes before the accelerator's, and the rest after.
        let sent = execution.filter(|&at| at >= timing.start + timing.acquire);
        let before = sent.map_or(timing.packet_processing, |at| {
            at - timing.acquire - timing.start
        });
        let before = before.min(timing.packet_processing);
        let lengths = [before, timing.acquire, timing.execution, timing.release];
        let after = (PHASES[0], timing.packet_processing - before);
        let mut start = timing.start;
        for (name, length) in PHASES.into_iter().zip(lengths).chain([after]) {
            if length > Time::ZERO {
                self.push(
                    track,
                    name.into(),
                    start,
                    Kind::Slice {
                        end: start + length,
                    },
                );
            }
            start += length;
        }
    }

    fn add_recording(&mut self, group: &str, kernel: &str, recording: &Recording) {
        let per_core = recording.threads_per_core;
        let name = |thread: u32| format!("core {} thread {}", thread / per_core, thread % per_core);
        let threads = 0..recording.cores.len() as u32 * per_core;
        let tracks: Vec<_> = threads
            .map(|thread| self.track(group, &name(thread)))
            .collect();
        for slice in &recording.stints {
            let [x, y, z] = slice.work_item;
            let name = format!("{kernel} ({x}, {y}, {z})");
            let kind = Kind::Slice { end: slice.end };
            self.push(tracks[slice.thread as usize], name, slice.start, kind);
        }
        let bus = self.track(group, "bus");
        for (name, direction) in [("bus reads, bytes/s", 0), ("bus writes, bytes/s", 1)] {
            for pair in recording.traffic.windows(2) {
                let bytes = pair[1].bytes[direction] - pair[0].bytes[direction];
                let rate = bytes as f64 / (pair[1].time - pair[0].time).seconds();
                self.push(bus, name.into(), pair[0].time, Kind::Rate(rate));
            }
            if let Some(last) = recording.traffic.last() {
                self.push(bus, name.into(), last.time, Kind::Rate(0.0));
            }
        }
    }

    fn track(&mut self, group: &str, name: &str) -> usize {
        let is_it = |track: &Track| track.group == group && track.name == name;
        self.tracks.iter().position(is_it).unwrap_or_else(|| {
            self.tracks.push(Track {
                group: group.into(),
                name: name.into(),
            });
            self.free_from.push(Time::ZERO);
            self.tracks.len() - 1
        })
    }

    fn push(&mut self, track: usize, name: String, start: Time, kind: Kind) {
        match self.events.len() {
            MAX_EVENTS => self.left_out += 1,
            _ => self.events.push(Event {
                track,
                name,
                start,
                kind,
            }),
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        let tracks = later.tracks.iter();
        let tracks: Vec<_> = tracks.map(|it| self.track(&it.group, &it.name)).collect();
        let delay = self.end;
        for Event {
            track,
            name,
            start,
            mut kind,
        } in later.events
        {
            if let Kind::Slice { end } = &mut kind {
                *end += delay;
            }
            self.push(tracks[track], name, start + delay, kind);
        }
        self.left_out += later.left_out;
        self.end += later.end;
    }

    pub(crate) fn to_json(&self) -> String {
        let first_of = |track: &Track| self.tracks.iter().position(|it| it.group == track.group);
        let processes: Vec<_> = self
            .tracks
            .iter()
            .map(|it| first_of(it).unwrap_or(0) + 1)
            .collect();
        let on = |track: usize, mut event: Value| {
            // Ids of threads follow those of processes, which share one range in Perfetto.
            event["pid"] = processes[track].into();
            event["tid"] = (self.tracks.len() + track + 1).into();
            event.to_string()
        };
        let names = self.tracks.iter().enumerate().flat_map(|(index, track)| {
            let names = [("process_name", &track.group), ("thread_name", &track.name)];
            names.map(|(kind, name)| {
                on(
                    index,
                    json!({ "ph": "M", "name": kind, "args": { "name": name } }),
                )
            })
        });
        let microseconds = |time: Time| time.picoseconds() as f64 / 1e6;
        let events = self.events.iter().map(|event| {
            let name = &event.name;
let start = microseconds(event.start);
            on(event.track, match event.kind {
                Kind::Slice { end } => {
                    json!({ "ph": "X", "name": name, "ts": start, "dur": microseconds(end - event.start) })
                }
                Kind::Rate(rate) => json!({ "ph": "C", "name": name, "ts": start, "args": { "rate": rate } }),
            })
        });
        format!(
            "{{\"displayTimeUnit\":\"ns\",\"otherData\":{},\"traceEvents\":[\n{}\n]}}\n",
            json!({ "version": 1, "events_left_out": self.left_out }),
            names.chain(events).collect::<Vec<_>>().join(",\n"),
        )
    }
}
