//! The profile as plain text.

use std::fmt::Write;

use axi::{Activity, Cost, Time};

use crate::Profile;
use crate::advice::Trials;
use crate::figures::{count, duration, percent, share, table};
use crate::kernel::KernelProfile;
use crate::listing::{lines, main_stall};
use crate::verdict::judge;

/// Instructions with less than this share of the cycles are left out.
const LEAST_SHARE: f64 = 0.002;

pub(crate) fn of(profile: &Profile) -> String {
    let mut parts = Vec::from_iter(profile.kernels.iter().map(of_kernel));
    // It comes last, as that is what a terminal shows.
    if profile.kernels.len() > 1 && profile.has_one_platform() {
        let times = &profile.times;
        let advice = advice(&profile.trials, times.elapsed());
        parts.push(times.to_text() + &advice);
    }
    parts.join("\n")
}

fn advice(trials: &Trials, time: Time) -> String {
    trials.verdict(time).map_or_else(String::new, |verdict| {
        let table = table(&trials.cells(time), &Trials::TEXT_COLUMNS);
        format!("\n{}\n{table}", verdict.replace(char::is_control, " "))
    })
}

fn of_kernel(kernel: &KernelProfile) -> String {
    let lines = lines(kernel);
    let time = kernel.time();
    let verdict = judge(kernel, &lines);
    let mut text = format!(
        "Profile of {}, {}\n{}, {} cycles\n\n{}.\n",
        kernel.name,
        kernel.setting(),
        duration(time.seconds()),
        count(kernel.clock.cycles(time)),
        verdict.headline,
    );
    for reason in verdict.reasons {
        _ = writeln!(text, "  {reason}");
    }
    text += &advice(&kernel.trials, time);
    let row = |[line, share, cycles, issued, misses, stall, code]: [&str; 7]| {
        let row = format!(
            "{line:>5} {share:>6} {cycles:>14} {issued:>12} {misses:>10}  {stall:<21} {code}"
        );
        format!("{}\n", row.trim_end())
    };
    text += "\n";
    text += &row([
        "line",
        "share",
        "thread cycles",
        "issued",
        "misses",
        "main stall",
        "code",
    ]);
    let total: u64 = lines.iter().map(|line| line.cost.cycles.total()).sum();
    let costed = |label: &str, cost: &Cost, code: &str| {
        let cycles = cost.cycles.total();
        let stall = main_stall(cost).map_or_else(String::new, |(activity, stalled)| {
            format!("{} {}", activity.name(), percent(share(stalled, cycles)))
        });
        let misses = count(cost.data_misses + cost.instruction_misses);
        let part = percent(share(cycles, total));
        let issued = count(cost.cycles[Activity::Issuing]);
        match cycles {
            0 => row([label, "", "", "", "", "", code]),
            _ => row([label, &part, &count(cycles), &issued, &misses, &stall, code]),
        }
    };
    for line in &lines {
        let number = if line.number == 0 {
            String::new()
        } else {
            line.number.to_string()
        };
        // A terminal would obey control characters in the source.
        text += &costed(
            &number,
            &line.cost,
            &line.text.trim_start().replace(char::is_control, " "),
        );
        for it in &line.instructions {
            if share(it.cost.cycles.total(), total) >= LEAST_SHARE {
                text += &costed("", &it.cost, &format!("    {:5x}  {}", it.offset, it.text));
            }
        }
    }
    text
}
