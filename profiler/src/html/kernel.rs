//! A kernel's section of the page.

use std::fmt::Write;

use axi::{Activity, CacheCounters, Cost, ThreadCycles};

use super::{advice, escaped};
use crate::figures::{count, duration, percent, share};
use crate::kernel::{KernelProfile, PHASES};
use crate::listing::{Line, lines, main_stall};
use crate::verdict::judge;

/// The classes that colour the [`PHASES`].
const PHASE_CLASSES: [&str; 4] = ["idle", "i-o", "issuing", "store-buffer"];

/// A link to `#kernel-NUMBER` leads into it, and so unfolds it.
pub(super) fn section(kernel: &KernelProfile, number: usize, is_alone: bool) -> String {
    let lines = lines(kernel);
    let time = kernel.time();
    let verdict = judge(kernel, &lines);
    let phases = PHASES.into_iter().zip(PHASE_CLASSES).zip(kernel.phases);
    let phases = phases.map(|((name, class), time)| Part {
        name,
        class: class.into(),
        amount: kernel.clock.cycles(time),
    });
    let phases = phases.collect::<Vec<_>>();
    let threads = activities(&kernel.threads());
    format!(
        "<details class=\"kernel\"{open}>\n<summary><h2>{name} <small>{time}, {cycles} cycles</small></h2></summary>\n\
         <p class=\"setting\" id=\"kernel-{number}\">{setting}</p>\n\
         <div class=\"verdict\"><h2>{headline}</h2><p>{reasons}</p></div>\n{advice}<div class=\"cards\">\n\
         <div><h3>Time</h3>{time_bar}{time_legend}</div>\n\
         <div><h3>Threads during execution</h3>{thread_bar}{thread_legend}</div>\n\
         <div><h3>Share of execution in use</h3>{uses}</div>\n\
         <div><h3>Caches and bus</h3>{memory}</div>\n</div>\n\
         <details class=\"code\"><summary><h3>Source <small>open a line for its Nyuzi code</small></h3></summary>\n\
         {source}</details></details>\n",
        open = if is_alone { " open" } else { "" },
        // The overview has the same.
        advice = if is_alone {
            String::new()
        } else {
            advice(&kernel.trials, time)
        },
        name = escaped(&kernel.name),
        time = duration(time.seconds()),
        cycles = count(kernel.clock.cycles(time)),
        setting = escaped(&kernel.setting()),
        headline = verdict.headline,
        reasons = escaped(&verdict.reasons.join(" ")),
        time_bar = bar(&phases, total(&phases)),
        time_legend = legend(&phases),
        thread_bar = bar(&threads, total(&threads)),
        thread_legend = legend(&threads),
        uses = uses(kernel),
        memory = memory(kernel),
        source = source(&lines),
    )
}

/// A piece of a bar.
struct Part {
    name: &'static str,
    class: String,
    amount: u64,
}

fn total(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.amount).sum()
}

fn activities(cycles: &ThreadCycles) -> Vec<Part> {
    let part = |&activity: &Activity| Part {
        name: activity.name(),
        class: activity.name().replace([' ', '/'], "-"),
        amount: cycles[activity],
    };
    Activity::ALL.iter().map(part).collect()
}

fn bar(parts: &[Part], whole: u64) -> String {
    let piece = |Part {
                     name,
                     class,
                     amount,
                 }: &Part| {
        let width = 100.0 * share(*amount, whole);
        let cycles = count(*amount);
        format!(
            "<i class=\"{class}\" style=\"width:{width:.2}%\" title=\"{name}: {cycles} cycles\"></i>"
        )
    };
    let pieces: String = parts
        .iter()
        .filter(|part| part.amount > 0)
        .map(piece)
        .collect();
    format!("<span class=\"bar\">{pieces}</span>")
}

fn legend(parts: &[Part]) -> String {
    let row = |Part {
                   name,
                   class,
                   amount,
               }: &Part| {
        let cycles = count(*amount);
        let part = percent(share(*amount, total(parts)));
        format!("<tr><td><i class=\"key {class}\"></i>{name}<td>{cycles}<td>{part}")
    };
    let rows: String = parts
        .iter()
        .filter(|part| part.amount > 0)
        .map(row)
        .collect();
    format!("<table>{rows}</table>")
}

fn uses(kernel: &KernelProfile) -> String {
    let cycles = kernel.execution_cycles();
    let row = |label: String, name, class: &str, amount: u64| {
        let amount = amount.min(cycles);
        let bar = bar(
            &[Part {
                name,
                class: class.into(),
                amount,
            }],
            cycles,
        );
        format!(
            "<tr><td>{label}<td class=\"wide\">{bar}<td>{}",
            percent(share(amount, cycles))
        )
    };
    let cores = kernel.cores.iter().enumerate();
    let cores = cores.map(|(index, core)| {
        row(
            format!("core {index}"),
            "issuing",
            "issuing",
            core[Activity::Issuing],
        )
    });
    let bus = row("memory bus".into(), "busy", "data-miss", kernel.bus_cycles);
    format!("<table>{bus}{}</table>", cores.collect::<String>())
}

fn memory(kernel: &KernelProfile) -> String {
    let counters = &kernel.counters;
    let cache = |(name, CacheCounters { hits, misses })| {
        let rate = percent(share(misses, hits + misses));
        format!(
            "<tr><td>{name}<td>{}<td>{}<td>{rate}",
            count(hits),
            count(misses)
        )
    };
    let caches = [
        ("L1 code", counters.instruction_cache),
        ("L1 data", counters.data_cache),
        ("L2", counters.l2_cache),
    ];
    let lanes = kernel.statistics.lane_utilisation(nyuzi_isa::LANES as u32);
    let others = [
        ("bytes read", count(counters.bytes_read)),
        ("bytes written", count(counters.bytes_written)),
        (
            "MB a second",
            format!(
                "{:.0}",
                kernel.bus_bytes() as f64 / kernel.time().seconds() / 1e6
            ),
        ),
        ("instructions", count(kernel.statistics.instructions)),
        ("lanes in use", lanes.map_or("-".into(), percent)),
    ];
    format!(
        "<table><tr><th><th>hits<th>misses<th>miss rate{}{}</table>",
        caches.map(cache).concat(),
        others
            .map(|(name, value)| format!("<tr><td>{name}<td colspan=\"3\">{value}"))
            .concat(),
    )
}

fn source(lines: &[Line]) -> String {
    let cycles = || lines.iter().map(|line| line.cost.cycles.total());
    let whole = cycles().sum();
    let most = cycles().max().unwrap_or(0);
    let cells = |cells: [&str; 7]| cells.map(|cell| format!("<span>{cell}</span>")).concat();
    let row = |label: &str, cost: &Cost, code: &str| {
        let cycles = cost.cycles.total();
        let code = format!("<code>{}</code>", escaped(code));
        if cycles == 0 {
            return cells([label, "", "", "", "", "", &code]);
        }
        let part = percent(share(cycles, whole));
        let bar = bar(&activities(&cost.cycles), most);
        let misses = count(cost.data_misses + cost.instruction_misses);
        let stall = main_stall(cost).map_or("", |(activity, _)| activity.name());
        cells([label, &part, &bar, &count(cycles), &misses, stall, &code])
    };
    let heading = cells([
        "line",
        "share",
        "",
        "thread cycles",
        "misses",
        "main stall",
        "",
    ]);
    let mut html = format!("<div class=\"source\"><div class=\"row heading\">{heading}</div>\n");
    for line in lines {
        let number = if line.number == 0 {
            String::new()
        } else {
            line.number.to_string()
        };
        let summary = row(&number, &line.cost, &line.text);
        let instructions = line.instructions.iter().map(|it| {
            let cells = row("", &it.cost, &format!("{:8x}  {}", it.offset, it.text));
            format!("<div class=\"row nyuzi\">{cells}</div>")
        });
        let open = if line.cost.cycles.total() == most {
            " open"
        } else {
            ""
        };
        _ = match instructions.collect::<String>() {
            none if none.is_empty() => writeln!(html, "<div class=\"row\">{summary}</div>"),
            some => writeln!(
                html,
                "<details{open}><summary class=\"row\">{summary}</summary>{some}</details>"
            ),
        };
    }
    html + "</div>\n"
}
