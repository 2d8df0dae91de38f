//! The simulated time of a whole program, by kernel.

use std::io::{self, BufRead};

use axi::{Clock, Statistics, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::figures::{count, counted, duration, percent, share, table};

/// Of the JSON that [`Times::to_json`] gives.
const VERSION: u32 = 1;

/// The row of the packets that run no kernel.
const NO_KERNEL: &str = "(fences and barriers)";

/// What one packet adds to a program's time. A line of JSON for each goes from the program's
/// processes to the command that has started them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// None for a packet that only fences or waits.
    kernel: Option<String>,
    is_estimate: bool,
    /// In picoseconds: how far the system's clock has moved since the last packet ended.
    elapsed: u64,
    period: u64,
    costs: Costs,
}

/// What packets have taken. Times are in picoseconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are those of `axi::Timing`")]
pub struct Costs {
    pub packet_processing: u64,
    /// Acquires and releases.
    pub fences: u64,
    pub execution: u64,
    pub instructions: u64,
    pub wavefronts: u64,
    pub l1d_misses: u64,
    pub l2_misses: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
}

impl Costs {
    pub(crate) fn time(&self) -> u64 {
        self.packet_processing + self.fences + self.execution
    }

    fn add(&mut self, other: &Self) {
        self.packet_processing += other.packet_processing;
        self.fences += other.fences;
        self.execution += other.execution;
        self.instructions += other.instructions;
        self.wavefronts += other.wavefronts;
        self.l1d_misses += other.l1d_misses;
        self.l2_misses += other.l2_misses;
        self.bytes_read += other.bytes_read;
        self.bytes_written += other.bytes_written;
    }

    fn to_json(self) -> Value {
        json!({
            "execution_seconds": seconds(self.execution),
            "fence_seconds": seconds(self.fences),
            "packet_processing_seconds": seconds(self.packet_processing),
            "instructions": self.instructions,
        })
    }
}

impl Entry {
    /// That of a packet, if it has a timing. `now` is when the system's last packet ended, and moves on.
    pub fn new(kernel: Option<&str>, statistics: &Statistics, now: &mut Time) -> Option<Self> {
        let timing = statistics.timing?;
        let elapsed = timing.end() - *now;
        *now += elapsed;
        Some(Self {
            kernel: kernel.map(|name| name.trim_start_matches('&').to_owned()),
            is_estimate: timing.is_estimate,
            elapsed: elapsed.picoseconds(),
            period: timing.clock.time(1).picoseconds(),
            costs: Costs {
                packet_processing: timing.packet_processing.picoseconds(),
                fences: (timing.acquire + timing.release).picoseconds(),
                execution: timing.execution.picoseconds(),
                instructions: statistics.instructions,
                wavefronts: statistics.wavefronts,
                l1d_misses: timing.counters.data_cache.misses,
                l2_misses: timing.counters.l2_cache.misses,
                bytes_read: timing.counters.bytes_read,
                bytes_written: timing.counters.bytes_written,
            },
        })
    }

    /// The line that [`Times::read`] takes.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("it has only strings and numbers") + "\n"
    }
}

/// All packets of one kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) packets: u64,
    estimated: u64,
    pub(crate) costs: Costs,
}

/// The sum of a program's packets.
#[derive(Clone, Debug, Default)]
pub struct Times {
    /// In the order of their first packets.
    pub(crate) rows: Vec<Row>,
    elapsed: u64,
    /// That of the first packet's accelerator.
    clock: Option<Clock>,
}

fn seconds(picoseconds: u64) -> f64 {
    Time::from_picoseconds(picoseconds).seconds()
}

impl Times {
    /// Adds up a log of [entries](Entry::to_line). A process that is killed may leave a broken
    /// line, which is passed over.
    pub fn read(log: impl BufRead) -> io::Result<Self> {
        let mut times = Self::default();
        for line in log.split(b'\n') {
            if let Ok(entry) = serde_json::from_slice(&line?) {
                times.add(&entry);
            }
        }
        Ok(times)
    }

    /// Gives the index of the entry's row.
    pub(crate) fn add(&mut self, entry: &Entry) -> usize {
        self.elapsed += entry.elapsed;
        (self.clock).get_or_insert_with(|| Clock::from_mhz(1e6 / entry.period as f64));
        self.add_row(&Row {
            name: entry.kernel.as_deref().unwrap_or(NO_KERNEL).to_owned(),
            packets: 1,
            estimated: entry.is_estimate.into(),
            costs: entry.costs,
        })
    }

    fn add_row(&mut self, row: &Row) -> usize {
        let Some(index) = self.rows.iter().position(|it| it.name == row.name) else {
            self.rows.push(row.clone());
            return self.rows.len() - 1;
        };
        let known = &mut self.rows[index];
        known.packets += row.packets;
        known.estimated += row.estimated;
        known.costs.add(&row.costs);
        index
    }

    /// Gives the index that each of the later one's rows has got.
    pub(crate) fn append(&mut self, later: &Self) -> Vec<usize> {
        self.elapsed += later.elapsed;
        self.clock = self.clock.or(later.clock);
        later.rows.iter().map(|row| self.add_row(row)).collect()
    }

    /// Whether no packet has ended.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether a kernel of this name has run.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.rows.iter().any(|row| row.name == name)
    }

    /// Whether any packet was not timed.
    pub fn is_estimate(&self) -> bool {
        self.rows.iter().any(|row| row.estimated > 0)
    }

    /// The time in which any packet ran. Packets that overlap count once.
    pub fn elapsed(&self) -> Time {
        Time::from_picoseconds(self.elapsed)
    }

    /// That, in cycles of the accelerator that ran the first packet.
    pub fn cycles(&self) -> u64 {
        self.clock.map_or(0, |clock| clock.cycles(self.elapsed()))
    }

    /// The sum over all packets.
    pub fn costs(&self) -> Costs {
        let mut sum = Costs::default();
        self.rows.iter().for_each(|row| sum.add(&row.costs));
        sum
    }

    /// The rows' indices, with the longest first.
    pub(crate) fn ranking(&self) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..self.rows.len());
        indices.sort_by_key(|&index| std::cmp::Reverse(self.rows[index].costs.time()));
        indices
    }

    pub(crate) fn headline(&self) -> String {
        let kind = match self.is_estimate() {
            true => "Estimated",
            false => "Simulated",
        };
        let time = duration(self.elapsed().seconds());
        format!("{kind} time: {time}, {} cycles", count(self.cycles()))
    }

    /// What a reader must know to take the table rightly.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let estimated: u64 = self.rows.iter().map(|row| row.estimated).sum();
        if estimated > 0 {
            let all = counted(self.rows.iter().map(|row| row.packets).sum(), "packet", "s");
            let estimated = count(estimated);
            remarks.push(format!(
                "This is an estimate: {estimated} of {all} ran in fast mode."
            ));
        }
        if self.rows.iter().any(|row| row.estimated == row.packets) {
            let rough =
                "The time of a kernel that was never timed is a rough guess from its instructions.";
            remarks.push(rough.into());
        }
        if self.costs().time() > self.elapsed + self.elapsed / 100 {
            remarks.push("Packets overlap, so the rows add up to more than the whole.".into());
        }
        remarks
    }

    /// The headings, a line for each row of the [ranking](Self::ranking), and the sums.
    pub(crate) fn cells(&self) -> Vec<Vec<String>> {
        let sum = Row {
            name: "all".into(),
            packets: self.rows.iter().map(|row| row.packets).sum(),
            estimated: self.rows.iter().map(|row| row.estimated).sum(),
            costs: self.costs(),
        };
        let line = |row: &Row| {
            let time = |picoseconds| duration(seconds(picoseconds));
            let mut cells = vec![row.name.clone(), count(row.packets)];
            cells.extend(
                self.is_estimate()
                    .then(|| count(row.packets - row.estimated)),
            );
            cells.extend([
                time(row.costs.time()),
                percent(share(row.costs.time(), sum.costs.time())),
                time(row.costs.execution),
                time(row.costs.fences),
                time(row.costs.packet_processing),
            ]);
            cells
        };
        let mut headings = vec!["kernel", "packets"];
        headings.extend(self.is_estimate().then_some("timed"));
        headings.extend(["time", "share", "execution", "fences", "packet processing"]);
        let mut lines = vec![headings.into_iter().map(String::from).collect()];
        lines.extend(self.ranking().into_iter().map(|it| line(&self.rows[it])));
        lines.push(line(&sum));
        lines
    }

    /// A headline, and a table of the kernels.
    pub fn to_text(&self) -> String {
        let remarks: String = self.remarks().iter().map(|it| format!("{it}\n")).collect();
        format!(
            "{}\n{}{remarks}",
            self.headline(),
            table(&self.cells(), &[0])
        )
    }

    /// The same for programs.
    pub fn to_json(&self) -> Value {
        let describe = |row: &Row| {
            let mut fields = row.costs.to_json();
            fields["name"] = row.name.as_str().into();
            fields["packets"] = row.packets.into();
            fields["estimated_packets"] = row.estimated.into();
            fields["seconds"] = seconds(row.costs.time()).into();
            fields
        };
        let ranked = self.ranking().into_iter().map(|index| &self.rows[index]);
        let (others, kernels): (Vec<_>, Vec<_>) = ranked.partition(|row| row.name == NO_KERNEL);
        let mut fields = self.costs().to_json();
        fields["version"] = VERSION.into();
        fields["seconds"] = self.elapsed().seconds().into();
        fields["cycles"] = self.cycles().into();
        fields["is_estimate"] = self.is_estimate().into();
        fields["kernels"] = kernels.into_iter().map(describe).collect();
        fields["other_packets"] = others.into_iter().map(describe).next().into();
        fields
    }
}
