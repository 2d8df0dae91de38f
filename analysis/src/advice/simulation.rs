//! Measures applications in timed mode.

use hsa_runtime::platform::{Fpga, Nyuzi};
use hsa_runtime::{Mode, Platform, Runtime, Statistics};
use workloads::Workload;

use super::{Error, Laboratory};
use crate::{Board, Resources};

/// How many accelerators are measured for an application.
const CANDIDATES: usize = 4;

const CORES: [u32; 5] = [1, 2, 4, 6, 8];
/// The paper's L1 and L2 sizes in KiB, each with the L1's ways.
const CACHES: [(u32, u32, u32); 3] = [(4, 16, 4), (16, 128, 4), (32, 256, 8)];

/// Measures the applications of the `workloads` crate on a platform's bus and memory.
#[derive(Debug)]
pub struct Simulation {
    platform: Platform,
    board: Fpga,
    known_times: Vec<(Run, f64)>,
}

#[derive(Debug, PartialEq)]
struct Run {
    nyuzi: Nyuzi,
    application: String,
    size: Vec<u32>,
    vectorizes: bool,
}

/// The core on which unvectorized code stands in for a CPU: the paper's one-core build, with the
/// floating-point unit of `present`.
pub fn cpu_stand_in(present: &Nyuzi) -> Nyuzi {
    build(present, 1, CACHES[2], 150.0)
}

/// The clock of the paper's smallest build on a board that has at least so many cores. Of other
/// boards nothing is known, so there the `present` clock stays.
fn clock_mhz(board: &Fpga, cores: u32, present: f64) -> f64 {
    let most_cores_at_150 = match board {
        _ if *board == Fpga::ultrazed() => 1,
        _ if *board == Fpga::sidewinder() => 4,
        _ => return present,
    };
    if cores <= most_cores_at_150 {
        150.0
    } else {
        100.0
    }
}

fn build(present: &Nyuzi, cores: u32, caches: (u32, u32, u32), clock_mhz: f64) -> Nyuzi {
    let mut nyuzi = *present;
    nyuzi.count = 1;
    nyuzi.cores = cores;
    nyuzi.threads = 4;
    nyuzi.l2_ways = 8;
    (nyuzi.l1_kib, nyuzi.l2_kib, nyuzi.l1_ways) = caches;
    nyuzi.clock_mhz = clock_mhz;
    nyuzi
}

impl Run {
    fn new(nyuzi: Nyuzi, application: &str, size: &[u32], vectorizes: bool) -> Self {
        let application = application.into();
        let size = size.into();
        Self {
            nyuzi,
            application,
            size,
            vectorizes,
        }
    }

    fn workload(&self) -> Result<Workload, Error> {
        let unknown = || {
            self.failure(
                "it is none of the workloads that `bench` runs, and no program is given for it",
            )
        };
        let workload = workloads::named(&self.application).ok_or_else(unknown)?;
        if self.size.len() > workload.sides().len() {
            return Err(self.failure(format!("its size is {}", workload.sides().join(", "))));
        }
        Ok((workload.with_size(&self.size)).with_vectorization(self.vectorizes))
    }

    fn failure(&self, reason: impl ToString) -> Error {
        Error::Measurement {
            application: self.application.clone(),
            size: self.size.clone(),
            reason: reason.to_string(),
        }
    }
}

impl Simulation {
    /// The platform's first accelerator is the one in the FPGA.
    pub fn new(platform: Platform, board: Board) -> Result<Self, hsa_runtime::Error> {
        Self::for_board(platform, board.into())
    }

    /// The same for any board.
    pub fn for_board(platform: Platform, board: Fpga) -> Result<Self, hsa_runtime::Error> {
        platform.validate()?;
        Ok(Self {
            platform,
            board,
            known_times: Vec::new(),
        })
    }

    /// Its platform with only this Nyuzi accelerator. It is unstable.
    #[doc(hidden)]
    pub fn platform_with(&self, nyuzi: &Nyuzi) -> Platform {
        let mut platform = self.platform.clone();
        platform.nyuzi = vec![*nyuzi];
        platform
    }

    /// The few accelerators that fit the board and promise most for `work` on so many bytes. The
    /// smaller wins a tie. It is unstable.
    #[doc(hidden)]
    pub fn shortlist(&self, work: &Statistics, bytes: usize) -> Vec<Nyuzi> {
        let present = self.present();
        let with = |cores| {
            let clock_mhz = clock_mhz(&self.board, cores, present.clock_mhz);
            CACHES.map(|caches| build(&present, cores, caches, clock_mhz))
        };
        let mut builds: Vec<_> = CORES.into_iter().flat_map(with).collect();
        builds.retain(|nyuzi| self.board.holds(self.platform_with(nyuzi).size()));
        let time = |it: &Nyuzi| self.rough_seconds(it, work, bytes);
        let size = |it: &Nyuzi| Resources::estimate(it).kilo_luts;
        builds.sort_by(|a, b| {
            time(a)
                .total_cmp(&time(b))
                .then(size(a).total_cmp(&size(b)))
        });
        builds.truncate(CANDIDATES);
        builds
    }

    /// Runs it and checks its result. Also gives the bytes of its data.
    fn simulate(&self, run: &Run, mode: Mode) -> Result<(Statistics, usize), Error> {
        let workload = run.workload()?;
        let platform = self.platform_with(&run.nyuzi);
        let attempt = || {
            let runtime = Runtime::builder().platform(platform).mode(mode).start()?;
            let job = workload.prepare(&runtime)?;
            let statistics = job.enqueue()?.wait()?;
            job.check().map(|()| (statistics, job.bytes()))
        };
        attempt().map_err(|error: workloads::Error| run.failure(error))
    }

    fn time(&mut self, run: Run) -> Result<f64, Error> {
        if let Some(&(_, seconds)) = self.known_times.iter().find(|(known, _)| *known == run) {
            return Ok(seconds);
        }
        log::info!("measuring {run:?}");
        let timing = self.simulate(&run, Mode::Timed)?.0.timing;
        let seconds = timing
            .ok_or_else(|| run.failure("it was not timed"))?
            .total()
            .seconds();
        self.known_times.push((run, seconds));
        Ok(seconds)
    }

    /// Only good for ranking: each core that has wavefronts issues in every cycle, and the data
    /// cross the bus line by line, once if they fit the L2 and otherwise twice.
    fn rough_seconds(&self, nyuzi: &Nyuzi, work: &Statistics, bytes: usize) -> f64 {
        let busy_cores =
            (work.wavefronts as f64 / f64::from(nyuzi.threads)).clamp(1.0, nyuzi.cores.into());
        let passes = if bytes <= (nyuzi.l2_kib as usize) << 10 {
            1.0
        } else {
            2.0
        };
        let computing = work.instructions as f64 / busy_cores / (nyuzi.clock_mhz * 1e6);
        computing + passes * bytes as f64 / 64.0 * self.platform.memory.latency_ns * 1e-9
    }
}

impl Laboratory for Simulation {
    fn knows(&self, application: &str) -> bool {
        workloads::named(application).is_some()
    }

    fn time_on_cpu(&mut self, application: &str, size: &[u32]) -> Result<f64, Error> {
        self.time(Run::new(
            cpu_stand_in(&self.present()),
            application,
            size,
            false,
        ))
    }

    fn present(&self) -> Nyuzi {
        let mut nyuzi = self.platform.nyuzi[0];
        nyuzi.count = 1;
        nyuzi
    }

    /// Ranks all that fit the board by the counts of one fast run.
    fn candidates(&mut self, application: &str, size: &[u32]) -> Result<Vec<Nyuzi>, Error> {
        let run = Run::new(self.present(), application, size, true);
        let (work, bytes) = self.simulate(&run, Mode::Fast)?;
        Ok(self.shortlist(&work, bytes))
    }

    fn time_on(&mut self, nyuzi: &Nyuzi, application: &str, size: &[u32]) -> Result<f64, Error> {
        self.time(Run::new(*nyuzi, application, size, true))
    }
}
