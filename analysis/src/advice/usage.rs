//! The first step: what the log says of each application.

use std::collections::BTreeMap;

use hsa_runtime::Request;
use serde::Serialize;

use super::{Error, Laboratory};

const HOUR: f64 = 3600.0;

/// How much one application is used.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Its name.
    pub application: String,
    /// Whether it can be measured.
    pub is_known: bool,
    /// Its requests in the log.
    pub requests: usize,
    /// Their rate.
    pub requests_per_hour: f64,
    /// The time that they took.
    pub logged_seconds: f64,
    /// How many times as long an offloaded request would take on the CPU, if it has any.
    pub improvement_coefficient: Option<f64>,
    /// The time that they would have taken without the FPGA.
    pub load_seconds: f64,
    /// The most frequent size in the log's last hour, or else in all of it. The larger wins a tie.
    pub size: Vec<u32>,
}

/// From the first arrival to the last, and one mean gap more. Without such times it is one hour.
pub(super) fn hours(requests: &[Request]) -> f64 {
    let arrivals = || requests.iter().filter_map(|request| request.at);
    let span = arrivals().fold(f64::MIN, f64::max) - arrivals().fold(f64::MAX, f64::min);
    let count = arrivals().count() as f64;
    if span > 0.0 {
        span * count / (count - 1.0) / HOUR
    } else {
        1.0
    }
}

/// The application of the latest offloaded request.
pub(super) fn offloaded_now(requests: &[Request]) -> Option<&str> {
    let arrival = |request: &Request| request.at.unwrap_or(f64::MIN);
    let offloaded = requests.iter().filter(|request| request.offloaded);
    Some(
        &offloaded
            .max_by(|a, b| arrival(a).total_cmp(&arrival(b)))?
            .application,
    )
}

pub(super) fn rank(
    requests: &[Request],
    hours: f64,
    laboratory: &mut impl Laboratory,
) -> Result<Vec<Usage>, Error> {
    let mut by_application = BTreeMap::<&str, Vec<&Request>>::new();
    for request in requests {
        (by_application.entry(&request.application).or_default()).push(request);
    }
    let end = requests
        .iter()
        .filter_map(|it| it.at)
        .fold(f64::MIN, f64::max);
    let mut ranking = Vec::new();
    for (application, requests) in by_application {
        let size = usual_size(&requests, end - HOUR);
        let mut coefficient = None;
        if laboratory.knows(application) && requests.iter().any(|request| request.offloaded) {
            let offloaded = laboratory.time_on(&laboratory.present(), application, &size)?;
            coefficient = Some(laboratory.time_on_cpu(application, &size)? / offloaded);
        }
        let on_cpu =
            |it: &&Request| it.seconds * coefficient.filter(|_| it.offloaded).unwrap_or(1.0);
        ranking.push(Usage {
            application: application.into(),
            is_known: laboratory.knows(application),
            requests: requests.len(),
            requests_per_hour: requests.len() as f64 / hours,
            logged_seconds: requests.iter().map(|request| request.seconds).sum(),
            improvement_coefficient: coefficient,
            load_seconds: requests.iter().map(on_cpu).sum(),
            size,
        });
    }
    ranking.sort_by(|a, b| b.load_seconds.total_cmp(&a.load_seconds));
    Ok(ranking)
}

fn usual_size(requests: &[&Request], since: f64) -> Vec<u32> {
    let is_recent = |request: &Request| request.at.is_some_and(|at| at > since);
    let has_recent = requests.iter().any(|request| is_recent(request));
    let mut counts = BTreeMap::<&[u32], usize>::new();
    for request in requests.iter().filter(|it| !has_recent || is_recent(it)) {
        *counts.entry(&request.size).or_default() += 1;
    }
    let usual = counts.into_iter().max_by_key(|&(_, count)| count);
    usual.map_or(Vec::new(), |(size, _)| size.to_vec())
}
