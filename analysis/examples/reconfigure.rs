//! Replays the request mix of Yamato's paper, takes advice, and changes the accelerator under load.

use std::io::stdin;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;

use analysis::Board;
use analysis::advice::{self, Simulation, cpu_stand_in};
use anyhow::{Context, Result, ensure};
use clap::Parser;
use hsa_runtime::platform::Nyuzi;
use hsa_runtime::{Agent, Mode, Platform, Request, RequestLog, Runtime, SwapOptions};
use workloads::Job;

/// Each application, its requests an hour, and its usual size. The sizes are far below the paper's,
/// but keep its proportion between the first two's times on the CPU.
const MIX: [(&str, u32, &[u32]); 5] = [
    ("tdfir", 300, &[128, 2, 8]),
    ("mri-q", 10, &[512, 80]),
    ("himeno", 3, &[16, 8, 8]),
    ("symm", 2, &[32, 24]),
    ("dft", 1, &[64]),
];

/// The first two applications get small, large and doubled data as 3 to 5 to 2; here in halves.
const HALVES: [u32; 10] = [2, 1, 2, 4, 2, 1, 2, 4, 2, 1];

const PRODUCERS: usize = 3;

/// Serve requests with tdfir in the FPGA, ask whether that is best, and act on the answer
#[derive(Parser)]
struct Options {
    /// Keep the log of requests in this new file
    #[arg(long)]
    log: Option<PathBuf>,
    /// For how long requests arrive before the advice
    #[arg(long, default_value_t = 2)]
    hours: u32,
    /// Consent to the proposal without being asked
    #[arg(long)]
    yes: bool,
}

/// A system whose first agent stands in for the CPU, and whose second is the FPGA.
struct Service {
    runtime: Runtime,
    offloaded: String,
}

impl Service {
    fn fpga(&self) -> &Agent {
        &self.runtime.agents()[1]
    }

    fn prepare(&self, application: &str, size: &[u32]) -> Result<Job> {
        let is_offloaded = application == self.offloaded;
        let workload = workloads::named(application).context("no such workload")?;
        let workload = workload.with_size(size).with_vectorization(is_offloaded);
        let agent = &self.runtime.agents()[usize::from(is_offloaded)];
        Ok(workload.prepare_on(&self.runtime, agent)?)
    }

    /// Serves one hour's requests in order of arrival, checks each, and gives their total time.
    fn serve(&self, hour: u32, mut record: impl FnMut(&Request) -> Result<()>) -> Result<f64> {
        let mut total = 0.0;
        for mut request in arrivals(hour) {
            let job = self.prepare(&request.application, &request.size)?;
            let timing = job.enqueue()?.wait()?.timing.context("not timed")?;
            job.check()?;
            request.seconds = timing.total().seconds();
            request.offloaded = request.application == self.offloaded;
            record(&request)?;
            total += request.seconds;
        }
        Ok(total)
    }

    /// Swaps while several threads keep the FPGA busy, and tells how many requests they made.
    fn swap_under_load(&self, nyuzi: Nyuzi) -> Result<u32> {
        let is_swapped = AtomicBool::new(false);
        let served = AtomicU32::new(0);
        let produce = || loop {
            let is_last = is_swapped.load(Relaxed);
            let job = self.prepare(MIX[0].0, MIX[0].2)?;
            job.enqueue()?.wait()?;
            job.check()?;
            served.fetch_add(1, Relaxed);
            if is_last {
                return anyhow::Ok(());
            }
        };
        thread::scope(|scope| {
            let producers = [(); PRODUCERS].map(|()| scope.spawn(produce));
            while served.load(Relaxed) < 10 && !producers.iter().any(|it| it.is_finished()) {
                thread::yield_now();
            }
            let swapped = self.fpga().replace(nyuzi, &SwapOptions::default());
            is_swapped.store(true, Relaxed);
            for producer in producers {
                producer.join().ok().context("a producer panicked")??;
            }
            swapped?;
            Ok(served.load(Relaxed))
        })
    }
}

fn arrivals(hour: u32) -> Vec<Request> {
    let mut requests = Vec::new();
    for (application, count, size) in MIX {
        for index in 0..count {
            let mut request = Request::new(application, size, 0.0, false);
            if count as usize >= HALVES.len() {
                request.size[0] = size[0] * HALVES[index as usize % HALVES.len()] / 2;
            }
            request.at = Some(3600.0 * (f64::from(hour) + f64::from(index) / f64::from(count)));
            requests.push(request);
        }
    }
    requests.sort_by_key(|request| request.at.map(|at| at as u64));
    requests
}

fn consents() -> bool {
    eprint!("Reconfigure the FPGA? [y/N] ");
    let answer = stdin().lines().next().and_then(Result::ok);
    answer.is_some_and(|it| ["y", "yes"].contains(&&*it.trim().to_lowercase()))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let platform = Platform::preset("sidewinder-4")?.with_overrides(["fpu=ieee"])?;
    let mut system = platform.clone();
    system.nyuzi.insert(0, cpu_stand_in(&platform.nyuzi[0]));
    let runtime = Runtime::builder()
        .platform(system)
        .mode(Mode::Timed)
        .start()?;
    let offloaded = MIX[0].0.into();
    let mut service = Service { runtime, offloaded };

    let folder = tempfile::tempdir()?;
    let path = options.log.unwrap_or(folder.path().join("requests.jsonl"));
    ensure!(!path.exists(), "{} exists already", path.display());
    let log = RequestLog::open(&path)?;
    for hour in 0..options.hours {
        let seconds = service.serve(hour, |request| Ok(log.record(request)?))?;
        println!("The requests of hour {} took {seconds:.3} s", hour + 1);
    }

    let mut simulation = Simulation::new(platform, Board::Sidewinder)?;
    let requests = RequestLog::read(&path)?;
    let advice = advice::advise(&requests, &mut simulation, &advice::Options::default())?;
    print!("{advice}");
    let Some(proposal) = advice.proposal().filter(|_| options.yes || consents()) else {
        return Ok(());
    };
    let served = service.swap_under_load(proposal.nyuzi)?;
    println!("Swapped amid {served} requests of {PRODUCERS} threads, all with the right result");
    service.offloaded = proposal.application.clone();
    let seconds = service.serve(options.hours, |_| Ok(()))?;
    println!("The requests of the next hour took {seconds:.3} s");
    Ok(())
}
