//! What timed mode measured, as text or JSON.

use hsa_runtime::{Activity, CacheCounters, Counters, Statistics, Time, Timing};
use serde_json::{Map, Value, json};

use crate::report::{count, percent};

fn phases(timing: &Timing) -> [(&'static str, Time); 4] {
    [
        ("packet processing", timing.packet_processing),
        ("acquire", timing.acquire),
        ("execution", timing.execution),
        ("release", timing.release),
    ]
}

fn caches(counters: &Counters) -> [(&'static str, CacheCounters); 3] {
    [
        ("L1I", counters.instruction_cache),
        ("L1D", counters.data_cache),
        ("L2", counters.l2_cache),
    ]
}

fn activities(counters: &Counters) -> impl Iterator<Item = (&'static str, u64)> {
    (Activity::ALL.iter()).map(|&activity| (activity.name(), counters.threads[activity]))
}

/// Seconds to four digits, in the unit that suits them.
pub(crate) fn seconds(seconds: f64) -> String {
    let (value, unit) = match seconds {
        1.0.. => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "us"),
    };
    let decimals = [1000.0, 100.0, 10.0].iter().filter(|&&limit| value < limit);
    format!("{value:.*} {unit}", decimals.count())
}

/// A heading and a text for each figure; none in fast mode.
pub(crate) fn figures(statistics: &Statistics) -> Vec<(String, String)> {
    let Some(timing) = &statistics.timing else {
        return Vec::new();
    };
    let counters = &timing.counters;
    let mut figures = vec![
        ("time".into(), seconds(timing.total().seconds())),
        ("cycles".into(), count(timing.cycles())),
    ];
    for (name, time) in phases(timing) {
        figures.push((format!("  {name}"), count(timing.clock.cycles(time))));
    }
    let ipc = statistics.instructions_per_cycle();
    let ipc = ipc.map_or("-".into(), |ipc| format!("{ipc:.2}"));
    figures.push(("instructions a cycle".into(), ipc));
    for (name, cache) in caches(counters) {
        figures.push((format!("{name} hits"), count(cache.hits)));
        figures.push((format!("{name} misses"), count(cache.misses)));
    }
    let total = counters.threads.total();
    figures.extend([
        ("bytes read".into(), count(counters.bytes_read)),
        ("bytes written".into(), count(counters.bytes_written)),
        ("thread cycles".into(), count(total)),
    ]);
    for (name, cycles) in activities(counters) {
        let share = (total > 0).then(|| cycles as f64 / total as f64);
        figures.push((format!("  {name}"), percent(share)));
    }
    figures
}

pub(crate) fn to_json(statistics: &Statistics) -> Option<Value> {
    let timing = statistics.timing.as_ref()?;
    let counters = &timing.counters;
    let span =
        |time: Time| json!({ "cycles": timing.clock.cycles(time), "seconds": time.seconds() });
    let cache = |cache: CacheCounters| json!({ "hits": cache.hits, "misses": cache.misses });
    Some(json!({
        "cycles": timing.cycles(),
        "seconds": timing.total().seconds(),
        "phases": object(phases(timing), span),
        "instructions_per_cycle": statistics.instructions_per_cycle(),
        "caches": object(caches(counters), cache),
        "bytes_read": counters.bytes_read,
        "bytes_written": counters.bytes_written,
        "thread_cycles": object(activities(counters), Value::from),
    }))
}

fn object<T>(
    fields: impl IntoIterator<Item = (&'static str, T)>,
    value: impl Fn(T) -> Value,
) -> Map<String, Value> {
    let key = |name: &str| {
        name.to_lowercase()
            .replace([' ', '-'], "_")
            .replace('/', "")
    };
    let fields = fields.into_iter();
    fields
        .map(|(name, each)| (key(name), value(each)))
        .collect()
}

#[test]
fn times_have_four_digits() {
    let texts = [129.2, 0.3125, 0.00187, 0.000_012_34, 0.0].map(seconds);
    assert_eq!(
        texts,
        ["129.2 s", "312.5 ms", "1.870 ms", "12.34 us", "0.000 us"]
    );
}
