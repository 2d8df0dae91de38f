//! What each experiment varies.

use hsa_runtime::platform::{AddressMapping, MemoryModel};
use stream_cores::{Pattern, Traffic};

use super::{Error, Membench, Row, Table};

/// Reads in a measurement of latency, which then spans many refreshes.
const LATENCY_READS: u32 = 4096;

macro_rules! experiments {
    ($($variant:ident $name:literal $title:literal,)*) => {
        /// A series of measurements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Experiment {
            $(#[doc = $title] $variant,)*
        }

        impl Experiment {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// A lower-case word for it.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What it shows.
            pub fn title(self) -> &'static str {
                [$($title),*][self as usize]
            }
        }
    };
}

experiments! {
    Pages "pages" "Read latency by the state of the page",
    Latency "latency" "Read latency by stride",
    Throughput "throughput" "Throughput",
    Unit "unit" "Throughput by unit size",
    Burst "burst" "Throughput by burst length",
    Outstanding "outstanding" "Throughput without bursts, by outstanding transactions",
    Stride "stride" "Throughput by stride",
    Channels "channels" "Throughput by channels",
    Engines "engines" "Throughput by engines",
    Kernels "kernels" "Throughput by kernels that share the engines",
    Mapping "mapping" "Throughput by address mapping",
    Random "random" "Sequential and random throughput",
    Database "database" "Throughput of the database patterns",
    Lfsr "lfsr" "Random throughput by outstanding transactions",
}

fn powers_of_two(first: u32, last: u32) -> impl Iterator<Item = u32> {
    (first.ilog2()..=last.ilog2()).map(|exponent| 1 << exponent)
}

fn row(label: impl ToString, values: impl IntoIterator<Item = f64>) -> Row {
    Row {
        label: label.to_string(),
        values: values.into_iter().map(Some).collect(),
    }
}

fn mean(latencies: &[u32]) -> f64 {
    latencies.iter().copied().map(f64::from).sum::<f64>() / latencies.len() as f64
}

type Rows = Result<Vec<Row>, Error>;

impl Membench {
    /// Makes an experiment's measurements.
    pub fn run(&self, experiment: Experiment) -> Result<Table, Error> {
        self.check()?;
        let (heading, columns, rows) = self.measure(experiment);
        let unit = match experiment {
            Experiment::Pages | Experiment::Latency => "cycles",
            _ => "GB/s",
        };
        let mut table = Table {
            experiment,
            heading,
            unit,
            columns: columns.to_vec(),
            rows: rows?,
        };
        self.add_paper(&mut table);
        Ok(table)
    }

    /// The heading of the rows, those of the columns, and the rows.
    fn measure(&self, experiment: Experiment) -> (&'static str, &'static [&'static str], Rows) {
        let sweep = |heading, first, last, set: fn(&mut Traffic, u32)| {
            let point = |value| self.point(value, |traffic| set(traffic, value));
            let rows: Rows = powers_of_two(first, last).map(point).collect();
            (heading, &["measured"][..], rows)
        };
        let Traffic {
            pattern,
            channels,
            engines,
            ..
        } = self.traffic;
        match experiment {
            Experiment::Pages => ("page", &["measured"], self.pages()),
            Experiment::Latency => ("stride", &["minimum", "mean", "maximum"], self.strides()),
            Experiment::Throughput => {
                let rows = self.point(pattern.name(), |_| {}).map(|row| vec![row]);
                ("pattern", &["measured"], rows)
            }
            Experiment::Unit => sweep("unit bytes", 4, 64, |it, value| it.unit_bytes = value),
            Experiment::Burst => (
                "burst",
                &["measured", "a request each cycle"],
                self.bursts(),
            ),
            Experiment::Outstanding => ("outstanding", &["measured", "equation 4"], self.overlap()),
            Experiment::Stride => sweep("stride", 1, 1024, |it, value| it.stride = value),
            Experiment::Channels => sweep("channels", 1, channels, |it, value| it.channels = value),
            Experiment::Engines => sweep("engines", 1, engines, |it, value| it.engines = value),
            Experiment::Kernels => ("kernels", &["measured"], self.kernels()),
            Experiment::Mapping => (
                "mapping",
                &["sequential", "stride of a row"],
                self.mappings(),
            ),
            Experiment::Random => ("pattern", &["measured"], self.random()),
            Experiment::Database => ("pattern", &["measured"], self.database()),
            Experiment::Lfsr => ("outstanding", &["measured", "one at a time"], self.lfsr()),
        }
    }

    fn throughput_with(&self, change: impl FnOnce(&mut Traffic)) -> Result<f64, Error> {
        let mut traffic = self.traffic;
        change(&mut traffic);
        self.throughput(&traffic, 1)
    }

    fn point(&self, label: impl ToString, change: impl FnOnce(&mut Traffic)) -> Result<Row, Error> {
        Ok(row(label, [self.throughput_with(change)?]))
    }

    /// The latencies of sequential reads, from the shortest to the longest.
    fn sorted_latencies(&self, change: impl FnOnce(&mut Traffic)) -> Result<Vec<u32>, Error> {
        let mut traffic = Traffic::default();
        traffic.unit_bytes = self.traffic.unit_bytes;
        traffic.region_bytes = self.traffic.region_bytes;
        traffic.count = LATENCY_READS;
        change(&mut traffic);
        let mut latencies = self.latencies(&traffic)?;
        latencies.sort_unstable();
        Ok(latencies)
    }

    fn pages(&self) -> Rows {
        let memory = &self.platform.memory;
        let hits = self.sorted_latencies(|_| {})?;
        // A refresh lies between any two of these reads. The first may find any row open.
        let interval = memory.refresh_interval_ns * self.clock_mhz() / 1e3;
        let closed =
            self.sorted_latencies(|it| (it.count, it.pause) = (15, (1.1 * interval) as u32))?;
        // Under every mapping, this stride leads to another row of the same bank.
        let rows = memory.banks * memory.row_bytes;
        let misses = self.sorted_latencies(|it| it.stride = rows / it.unit_bytes)?;
        let median = |latencies: &[u32]| f64::from(latencies[latencies.len() / 2]);
        Ok(vec![
            row("hit", [f64::from(hits[0])]),
            row("closed", [median(&closed)]),
            row("miss", [median(&misses)]),
        ])
    }

    fn strides(&self) -> Rows {
        let point = |stride| {
            let all = self.sorted_latencies(|it| it.stride = stride)?;
            let values = [all[0].into(), mean(&all), all[all.len() - 1].into()];
            Ok(row(stride, values))
        };
        powers_of_two(1, 1024).map(point).collect()
    }

    /// The paper says that bursts matter little because its engines can send a request in every cycle.
    /// Ours can if they may have more requests outstanding than the latency has cycles.
    fn bursts(&self) -> Rows {
        let point = |burst| {
            let measured = self.throughput_with(|it| it.burst = burst)?;
            let unhindered =
                self.throughput_with(|it| (it.burst, it.outstanding) = (burst, 256))?;
            Ok(row(burst, [measured, unhindered]))
        };
        powers_of_two(1, 256).map(point).collect()
    }

    /// The paper's engines hide no latency at random addresses, whatever their limit. So they compare
    /// with ours that wait for each read.
    fn lfsr(&self) -> Rows {
        let with = |count| {
            self.throughput_with(|it| (it.pattern, it.outstanding) = (Pattern::Lfsr, count))
        };
        let waiting = with(1)?;
        powers_of_two(2, 64)
            .map(|count| Ok(row(count, [with(count)?, waiting])))
            .collect()
    }

    /// The paper's equation 4 has a transaction begin every max(1, latency / outstanding) cycles.
    fn overlap(&self) -> Rows {
        let latency = mean(&self.sorted_latencies(|_| {})?);
        let bytes = f64::from(self.traffic.unit_bytes * self.traffic.engines);
        let point = |count| {
            let measured = self.throughput_with(|it| (it.burst, it.outstanding) = (1, count))?;
            let interval = (latency / f64::from(count)).max(1.0);
            let expected = bytes * self.clock_mhz() / 1e3 / interval;
            Ok(row(count, [measured, expected]))
        };
        powers_of_two(1, 256).map(point).collect()
    }

    /// Each kernel has a core, with its share of the engines and channels.
    fn kernels(&self) -> Rows {
        let most = 1 << (self.traffic.engines | self.traffic.channels).trailing_zeros();
        let point = |count| Ok(row(count, [self.throughput(&self.traffic, count)?]));
        powers_of_two(1, u32::min(most, 32)).map(point).collect()
    }

    fn mappings(&self) -> Rows {
        let own = self.platform.memory;
        let point = |mapping: AddressMapping| {
            let mut bench = self.clone();
            bench.platform.memory.mapping = mapping;
            let sequential = bench.throughput_with(|it| it.stride = 1)?;
            let strided = bench.throughput_with(|it| it.stride = own.row_bytes / it.unit_bytes)?;
            Ok(row(mapping.name(), [sequential, strided]))
        };
        let exists = |&mapping: &_| own.model != MemoryModel::Testbench || mapping == own.mapping;
        let mappings = AddressMapping::ALL.iter().copied();
        mappings.filter(exists).map(point).collect()
    }

    fn random(&self) -> Rows {
        Ok(vec![
            self.point("sequential", |it| it.pattern = Pattern::Sequential)?,
            self.point("lfsr", |it| it.pattern = Pattern::Lfsr)?,
            self.point("lfsr, one at a time", |it| {
                it.pattern = Pattern::Lfsr;
                it.outstanding = 1;
            })?,
            self.point("pointer chase", |it| {
                it.pattern = Pattern::Chase;
                it.unit_bytes = 4;
                it.writes = false;
            })?,
        ])
    }

    /// Only `nest` has several cursors to spread over the channels. A traversal knows its addresses
    /// ahead, and a look-up does not.
    fn database(&self) -> Rows {
        let alone = |label, pattern, outstanding| {
            self.point(label, |it| {
                it.engines = 1;
                it.channels = 1;
                it.pattern = pattern;
                it.outstanding = outstanding;
            })
        };
        Ok(vec![
            self.point("nest", |it| {
                it.pattern = Pattern::Sequential;
                it.cursors = 4;
            })?,
            alone("rs_tra", Pattern::Sequential, self.traffic.outstanding)?,
            alone("rr_tra", Pattern::Lfsr, self.traffic.outstanding)?,
            alone("r_acc", Pattern::Random, 1)?,
        ])
    }
}
