//! A field and its values, as in `cores=1..8`.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::MAX_RUNS;

/// A platform's field with the values that it is to take.
///
/// Its text is `KEY=ITEM,ITEM,...`. An item is a value, or a range of whole numbers that includes
/// its end: `1..8`, `100..300+50` in steps, or `16..256x2` by a factor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    pub(super) key: String,
    pub(super) values: Vec<String>,
}

/// What a key stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Field,
    /// The preset or file that the fields are set in.
    Platform,
    /// A choice in the kernel or its launch, which takes no area.
    Software,
    /// The circumstances of a measurement, which nobody chooses for their speed.
    Condition,
}

impl Role {
    pub(super) fn of(key: &str) -> Self {
        match key {
            "platform" => Self::Platform,
            "fences" | "caches" => Self::Condition,
            _ if key == "group" || key.starts_with("define.") => Self::Software,
            _ => Self::Field,
        }
    }
}

impl Axis {
    pub(super) fn role(&self) -> Role {
        Role::of(&self.key)
    }

    /// The key without its table.
    pub(super) fn field(&self) -> &str {
        self.key.rsplit('.').next().unwrap_or_default()
    }

    /// Whether both set the same field somewhere, as `cores` and `nyuzi.1.cores` do.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|axis| axis.key.strip_suffix(axis.field()));
        let own = own.unwrap_or_default();
        let others = others.unwrap_or_default();
        if self.role() != Role::Field || other.role() != Role::Field {
            return self.key == other.key;
        }
        self.field() == other.field() && (own.starts_with(others) || others.starts_with(own))
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=');
        let parts = parts.filter(|(key, _)| !key.trim().is_empty());
        let (key, items) = parts.ok_or("write it as in `cores=1..8` or `fpu=none,ieee`")?;
        let mut values = Vec::new();
        for item in items.split(',').map(str::trim) {
            match item.split_once("..") {
                Some((first, rest)) => values.extend(range(first, rest)?),
                None if item.is_empty() => return Err("a value is missing".into()),
                None => values.push(item.into()),
            }
            if values.len() > MAX_RUNS {
                return Err(format!("it has more than {MAX_RUNS} values"));
            }
        }
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        Ok(Self {
            key: key.trim().into(),
            values,
        })
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.key, self.values.join(","))
    }
}

/// At most one value more than a sweep can have.
fn range(first: &str, rest: &str) -> Result<impl Iterator<Item = String>, String> {
    let number = |text: &str| {
        let wrong = |_| format!("a range takes whole numbers, not `{text}`; list other values");
        text.trim().parse::<u64>().map_err(wrong)
    };
    let (last, factor, step) = match (rest.split_once(['x', '*']), rest.split_once('+')) {
        (Some((last, factor)), _) => (last, number(factor)?, 0),
        (None, Some((last, step))) => (last, 1, number(step)?),
        (None, None) => (rest, 1, 1),
    };
    let start = number(first)?;
    let end = number(last)?;
    let next = move |value: &u64| value.checked_mul(factor)?.checked_add(step);
    if start > end {
        return Err(format!("the range `{first}..{rest}` ends before it starts"));
    } else if next(&start).is_some_and(|second| second <= start) {
        return Err(format!("the range `{first}..{rest}` does not rise"));
    }
    let values = std::iter::successors(Some(start), next).take_while(move |&value| value <= end);
    Ok(values.take(MAX_RUNS + 1).map(|value| value.to_string()))
}

/// The number of combinations, unless that is beyond all bounds.
pub(super) fn count_points(axes: &[Axis]) -> Option<usize> {
    (axes.iter()).try_fold(1_usize, |count, axis| count.checked_mul(axis.values.len()))
}

/// Each key with its value at a point. The last axis changes fastest.
pub(super) fn values_at(axes: &[Axis], mut point: usize) -> Vec<(&str, &str)> {
    let mut pairs = Vec::new();
    for Axis { key, values } in axes.iter().rev() {
        pairs.push((key.as_str(), values[point % values.len()].as_str()));
        point /= values.len();
    }
    pairs.reverse();
    pairs
}

/// The same as `KEY=VALUE`.
pub(super) fn settings_at(axes: &[Axis], point: usize) -> Vec<String> {
    let pairs = values_at(axes, point).into_iter();
    pairs.map(|(key, value)| format!("{key}={value}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(text: &str) -> Axis {
        text.parse().unwrap()
    }

    #[test]
    fn lists_and_ranges_are_spelt_out() {
        for (text, spelt_out) in [
            ("cores=1..4", "cores=1,2,3,4"),
            (" cores = 1..2, 8 ,2", "cores=1,2,8"),
            ("l2_kib=16..200x2", "l2_kib=16,32,64,128"),
            ("l2_kib=16..256*4", "l2_kib=16,64,256"),
            ("latency_ns=0..100+50,12.5", "latency_ns=0,50,100,12.5"),
            ("fpu=none,ieee", "fpu=none,ieee"),
            ("a=5..5", "a=5"),
            ("a=9..10x18446744073709551615", "a=9"),
        ] {
            assert_eq!(axis(text).to_string(), spelt_out);
        }
    }

    #[test]
    fn bad_ranges_are_refused_with_the_cause() {
        for (text, cause) in [
            ("cores", "write it as"),
            ("=1", "write it as"),
            ("cores=", "missing"),
            ("cores=1,,2", "missing"),
            ("cores=8..1", "ends before"),
            ("cores=0..8x2", "does not rise"),
            ("cores=1..8x1", "does not rise"),
            ("cores=1..8+0", "does not rise"),
            ("cores=1..", "whole numbers"),
            ("gb_per_s=1.5..3", "`1.5`"),
            ("cores=0..18446744073709551615", "more than"),
        ] {
            let error = text.parse::<Axis>().unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn keys_overlap_if_they_reach_the_same_field() {
        let overlap = |a: &str, b: &str| axis(&format!("{a}=1")).overlaps(&axis(&format!("{b}=1")));
        assert!(overlap("cores", "cores") && overlap("nyuzi.1.cores", "cores"));
        assert!(overlap("nyuzi.cores", "nyuzi.1.cores"));
        assert!(!overlap("nyuzi.1.cores", "nyuzi.10.cores") && !overlap("cores", "threads"));
    }
}
