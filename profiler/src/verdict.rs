//! Says in words what limits a kernel. What to change in the hardware is left to its trials.

use axi::Activity;

use crate::figures::{count, counted, percent, share};
use crate::kernel::KernelProfile;
use crate::listing::Line;

/// Cores that issue in this share of their cycles are the limit themselves.
const BUSY_CORES: f64 = 0.75;
/// A bus is full at a lower share, as it pauses between a miss and the next request.
const BUSY_BUS: f64 = 2.0 / 3.0;

/// More cores are said to help from this gain on.
const HELPFUL_GAIN: f64 = 1.05;

pub(crate) struct Verdict {
    pub(crate) headline: String,
    pub(crate) reasons: Vec<String>,
}

pub(crate) fn judge(kernel: &KernelProfile, lines: &[Line]) -> Verdict {
    let threads = kernel.threads();
    let cores = kernel.cores.len() as u64;
    let part = |activities: &[Activity]| {
        share(
            activities.iter().map(|&it| threads[it]).sum(),
            threads.total(),
        )
    };
    let busy_cores = kernel.utilisation(&threads);
    let overhead = 1.0 - share(kernel.phases[2].picoseconds(), kernel.time().picoseconds());
    let waiting = part(&[
        Activity::DataMiss,
        Activity::StoreBuffer,
        Activity::InstructionMiss,
    ]);
    let pipeline = part(&[
        Activity::Dependence,
        Activity::Refilling,
        Activity::WritebackPort,
    ]);
    let idle = part(&[Activity::Idle]);
    let io = part(&[Activity::Io]);
    let is_largest = |part: f64| {
        [waiting, pipeline, idle, io]
            .iter()
            .all(|&other| part >= other)
    };

    // With each limit, whether it is one that no number of cores lifts.
    let (limit, is_shared, cause) = if overhead > 0.5 {
        let cause = format!(
            "Packet processing and fences take {} of the time, and no core shortens those. \
             Give each dispatch more work, or use agent-scope fences between dispatches.",
            percent(overhead)
        );
        ("The launch is the limit", true, cause)
    } else if busy_cores >= BUSY_CORES * cores as f64 {
        let cause =
            "They issue in most of their cycles, so it gets faster with fewer instructions.";
        ("The cores are the limit", false, cause.into())
    } else if is_largest(idle) {
        let cause = format!(
            "Threads have nothing to run in {} of their cycles. A dispatch has {} for {}; barriers and \
             uneven wavefronts also leave threads idle.",
            percent(idle),
            counted(
                kernel.statistics.wavefronts / kernel.dispatches,
                "wavefront",
                "s"
            ),
            counted(cores * u64::from(kernel.threads_per_core), "thread", "s"),
        );
        ("There is too little parallel work", true, cause)
    } else if kernel.bus_share() >= BUSY_BUS {
        let cause = format!(
            "All cores share one way to memory, which is busy {} of the time with {} bytes, and \
             threads wait for memory in {} of their cycles. Move less data, or reuse it in the \
             caches.",
            percent(kernel.bus_share()),
            count(kernel.bus_bytes()),
            percent(waiting),
        );
        ("Memory is the limit", true, cause)
    } else if is_largest(waiting) {
        let cause = format!(
            "Threads wait for the L2 or for memory in {} of their cycles, though the bus is busy only {} \
             of the time. A store takes ten cycles at least, and a scatter is 16 stores. \
             Look for scattered or atomic accesses.",
            percent(waiting),
            percent(kernel.bus_share()),
        );
        ("Cache misses and stores are the limit", false, cause)
    } else if is_largest(io) {
        let cause = format!(
            "Threads wait for the controller in {} of their cycles: for ids, address look-ups, barriers \
             and system-scope atomics. Give each work-item more to do.",
            percent(io)
        );
        ("The controller's bus is the limit", false, cause)
    } else {
        let cause = format!(
            "Threads wait for results and after taken branches in {} of their cycles, as Nyuzi forwards \
             nothing. Independent instructions and fewer branches fill the gaps.",
            percent(pipeline)
        );
        ("Dependent instructions are the limit", false, cause)
    };
    let headline = match kernel.trials.gain_of_cores() {
        Some(HELPFUL_GAIN..) => format!("{limit}: more cores will help"),
        None if !is_shared => limit.to_owned(),
        _ => format!("{limit}: more cores will not help"),
    };

    let mut reasons = vec![
        format!(
            "{busy_cores:.2} of {} issue in an average cycle.",
            counted(cores, "core", "s")
        ),
        cause,
    ];
    reasons.push(format!(
        "Software floating point takes {} of the working threads' cycles, and spills take {}.",
        percent(kernel.software_float_share()),
        percent(kernel.spill_share()),
    ));
    let lanes = kernel.statistics.lane_utilisation(nyuzi_isa::LANES as u32);
    reasons.extend(lanes.filter(|&it| it < 0.5).map(|lanes| {
        format!(
            "Vector instructions use only {} of their lanes.",
            percent(lanes)
        )
    }));
    let total: u64 = lines.iter().map(|line| line.cost.cycles.total()).sum();
    let hottest = lines.iter().filter(|line| line.number != 0);
    reasons.extend(
        hottest
            .max_by_key(|line| line.cost.cycles.total())
            .map(|line| {
                let part = percent(share(line.cost.cycles.total(), total));
                let number = line.number;
                let file = line.other_file.as_ref().map(|file| format!(" of {file}"));
                let file = file.unwrap_or_default();
                format!("Line {number}{file} takes {part} of the working threads' cycles.")
            }),
    );
    Verdict { headline, reasons }
}
