//! Advice in words.

use std::fmt::{self, Display, Formatter};

use hsa_runtime::platform::Nyuzi;

use super::{Advice, Trial, Usage};
use crate::Resources;

/// Seconds to three digits, with a unit that suits them.
fn time(seconds: f64) -> String {
    let (value, unit) = match seconds.abs() {
        1.0.. | 0.0 => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    let decimals = usize::from(value.abs() < 100.0) + usize::from(value.abs() < 10.0);
    format!("{value:.decimals$} {unit}")
}

fn describe(nyuzi: &Nyuzi) -> String {
    let Nyuzi {
        cores,
        clock_mhz,
        l1_kib,
        l2_kib,
        ..
    } = *nyuzi;
    let plural = if cores == 1 { "" } else { "s" };
    let luts = Resources::estimate(nyuzi).kilo_luts;
    format!("{cores} core{plural} at {clock_mhz} MHz, {l1_kib}/{l2_kib} KiB, about {luts:.0}k LUTs")
}

impl Display for Usage {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let size: Vec<_> = self.size.iter().map(u32::to_string).collect();
        let name = self.application.escape_debug();
        let load = time(self.load_seconds);
        let rate = self.requests_per_hour;
        let size = size.join("x");
        write!(
            f,
            "{name}: {load}; {rate:.1} requests an hour, mostly of size {size}"
        )?;
        if let Some(coefficient) = self.improvement_coefficient {
            let logged = time(self.logged_seconds);
            write!(
                f,
                "; logged {logged}, with offloaded times counted {coefficient:.2}-fold"
            )?;
        }
        f.write_str(if self.is_known {
            ""
        } else {
            "; no workload or program, so it cannot be measured"
        })
    }
}

impl Display for Trial {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = self.application.escape_debug();
        let nyuzi = describe(&self.nyuzi);
        let [cpu, own, saved] =
            [self.cpu_seconds, self.seconds, self.saved_seconds_per_hour].map(time);
        write!(
            f,
            "{name} on {nyuzi}: {own} instead of {cpu}, saves {saved} an hour"
        )
    }
}

impl Display for Advice {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let requests: usize = self.usage.iter().map(|usage| usage.requests).sum();
        writeln!(
            f,
            "1. Load without the FPGA, of {requests} requests in {:.2} h",
            self.hours
        )?;
        self.usage
            .iter()
            .try_for_each(|usage| writeln!(f, "   {usage}"))?;
        writeln!(f, "2. Now")?;
        match &self.present {
            Some(present) => writeln!(f, "   {present}")?,
            None => writeln!(f, "   nothing is offloaded")?,
        }
        writeln!(f, "3. Candidates for the highest loads")?;
        self.trials
            .iter()
            .try_for_each(|trial| writeln!(f, "   {trial}"))?;
        let threshold = self.threshold;
        match self.ratio() {
            Some(ratio) => writeln!(
                f,
                "4. The best saves {ratio:.2} times as much as now; the threshold is {threshold}"
            )?,
            None if self.trials.is_empty() => writeln!(
                f,
                "4. Nothing could be measured: no candidate fits the board, or no application can be run"
            )?,
            None => writeln!(f, "4. The FPGA saves nothing now, so any saving will do")?,
        }
        let whole: f64 = self.usage.iter().map(|usage| usage.load_seconds).sum();
        for usage in self.left_out() {
            let reason = match usage.is_known {
                true => "no accelerator was tried for it",
                false => "there is no way to run it",
            };
            writeln!(
                f,
                "Left out: {}, with {:.0}% of the load, as {reason}. It might save more.",
                usage.application.escape_debug(),
                100.0 * usage.load_seconds / whole.max(f64::MIN_POSITIVE)
            )?;
        }
        match self.proposal() {
            Some(Trial {
                application, nyuzi, ..
            }) => {
                writeln!(
                    f,
                    "Proposal: offload {} to {}",
                    application.escape_debug(),
                    describe(nyuzi)
                )
            }
            None => writeln!(f, "Proposal: change nothing"),
        }
    }
}
