//! The advice, on the measurements that Yamato's paper gives.

use analysis::advice::{Advice, Error, Laboratory, Options, advise};
use hsa_runtime::platform::Nyuzi;
use hsa_runtime::{Platform, Request};

const LARGE: u32 = 2;

/// The paper's times on its CPU and its FPGA, for the most frequent data.
struct Paper;

fn times(application: &str, size: &[u32]) -> [f64; 2] {
    match (application, size) {
        ("tdfir", [LARGE]) => [0.266, 0.129],
        ("mri-q", [LARGE]) => [27.4, 2.23],
        _ => panic!("{application} should not be measured at size {size:?}"),
    }
}

impl Laboratory for Paper {
    fn knows(&self, application: &str) -> bool {
        application != "stranger"
    }

    fn time_on_cpu(&mut self, application: &str, size: &[u32]) -> Result<f64, Error> {
        Ok(times(application, size)[0])
    }

    fn present(&self) -> Nyuzi {
        Platform::default().nyuzi[0]
    }

    fn candidates(&mut self, _: &str, _: &[u32]) -> Result<Vec<Nyuzi>, Error> {
        Ok(vec![self.present()])
    }

    fn time_on(&mut self, _: &Nyuzi, application: &str, size: &[u32]) -> Result<f64, Error> {
        Ok(times(application, size)[1])
    }
}

/// Two hours of the paper's mix, with the totals that it reports.
fn log(mri_q_per_hour: u32) -> Vec<Request> {
    let mut requests = Vec::new();
    for (application, per_hour, seconds) in [
        ("tdfir", 300, 159.0 / 2.07 / 600.0),
        ("mri-q", mri_q_per_hour, 549.0 / 20.0),
        ("himeno", 3, 1.0),
        ("symm", 2, 1.0),
        ("dft", 1, 1.0),
    ] {
        for index in 0..2 * per_hour {
            let size = [2, 2, 1, 2, 3, 2, 1, 2, 3, 1][index as usize % 10];
            let mut request = Request::new(application, &[size], seconds, application == "tdfir");
            request.at = Some(3600.0 * f64::from(index) / f64::from(per_hour));
            requests.push(request);
        }
    }
    requests
}

fn advice(requests: &[Request], threshold: f64) -> Advice {
    let mut options = Options::default();
    options.threshold = threshold;
    advise(requests, &mut Paper, &options).unwrap()
}

#[test]
fn the_papers_measurements_give_the_papers_decision() {
    let advice = advice(&log(10), 2.0);
    let text = advice.to_string();
    for part in [
        "632 requests in 2.00 h\n   mri-q: 549 s; 10.0 requests an hour",
        "tdfir: 158 s; 300.0 requests an hour",
        "129 ms instead of 266 ms, saves 41.1 s an hour",
        "2.23 s instead of 27.4 s, saves 252 s an hour",
        "6.12 times as much",
    ] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
    assert_eq!(advice.proposal().unwrap().application, "mri-q");
}

#[test]
fn nothing_is_proposed_below_the_threshold() {
    assert_eq!(advice(&log(10), 6.2).proposal(), None);
    let mut rarer = log(3);
    rarer
        .iter_mut()
        .for_each(|request| request.size = vec![LARGE]);
    let advice = advice(&rarer, 2.0);
    assert!((1.8..1.9).contains(&advice.ratio().unwrap()));
    assert!(advice.to_string().ends_with("Proposal: change nothing\n"));
}

#[test]
fn a_change_for_the_worse_is_never_proposed() {
    let mut options = Options::default();
    options.threshold = 0.01;
    options.applications = 1;
    let mut requests = log(1);
    for request in requests.iter_mut().filter(|it| it.application == "mri-q") {
        request.seconds = 1e4;
        request.size = vec![LARGE];
    }
    let advice = advise(&requests, &mut Paper, &options).unwrap();
    assert!(
        advice.ratio().unwrap() < 1.0 && advice.proposal().is_none(),
        "{advice}"
    );
}

#[test]
fn an_idle_fpga_goes_to_the_best_application_that_can_be_measured() {
    let mut requests = log(10);
    requests
        .iter_mut()
        .for_each(|request| request.offloaded = false);
    requests.push(Request::new("stranger", &[1], 1e6, false));
    requests.iter_mut().for_each(|request| request.at = None);
    let advice = advice(&requests, 2.0);
    assert_eq!((advice.hours, advice.ratio()), (1.0, None));
    assert_eq!(advice.usage[0].application, "stranger");
    assert_eq!(advice.proposal().unwrap().application, "mri-q");
}
