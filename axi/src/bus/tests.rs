//! Cycle counts worked out by hand, on a clock of one cycle a nanosecond.

use super::*;

const ROW: u32 = 1024;
const BANKS: u32 = 4;

fn interconnect(data_bytes: u32, outstanding: u32) -> Interconnect {
    let time = Time::from_nanoseconds;
    let bus = BusConfig {
        data_bytes,
        outstanding,
        latency: time(100.0),
    };
    let memory = DramConfig {
        banks: BANKS,
        row_bytes: ROW,
        gb_per_s: 16.0,
        cas: time(10.0),
        activate: time(20.0),
        precharge: time(30.0),
        refresh_interval: time(100_000.0),
        refresh: time(500.0),
        ..DramConfig::default()
    };
    Interconnect::new(bus, memory)
}

fn port(interconnect: &Interconnect) -> MasterPort {
    interconnect.port(Clock::from_mhz(1000.0))
}

fn read_line(port: &mut MasterPort, cycle: u64, address: u32) -> u64 {
    port.transfer(cycle, Burst::read(address, 64)) - cycle
}

/// The address, the latency, the column access and four beats.
const ROW_HIT: u64 = 1 + 100 + 10 + 4;

#[test]
fn a_read_takes_longer_if_its_row_is_closed_or_another_is_open() {
    let port = &mut port(&interconnect(16, 1));
    assert_eq!(read_line(port, 0, 0), ROW_HIT + 20);
    assert_eq!(read_line(port, 1000, 64), ROW_HIT);
    assert_eq!(read_line(port, 2000, ROW), ROW_HIT + 20);
    assert_eq!(read_line(port, 3000, 128), ROW_HIT);
    assert_eq!(read_line(port, 4000, ROW * BANKS), ROW_HIT + 30 + 20);
}

#[test]
fn a_refresh_delays_accesses_and_closes_rows() {
    let port = &mut port(&interconnect(16, 1));
    read_line(port, 0, 0);
    assert_eq!(read_line(port, 99_000, 0), ROW_HIT);
    assert_eq!(read_line(port, 99_599, 0), ROW_HIT + 300 + 20);
    assert_eq!(read_line(port, 101_000, 0), ROW_HIT);
    assert_eq!(read_line(port, 201_000, 0), ROW_HIT + 20);
}

#[test]
fn a_narrow_bus_needs_more_beats() {
    let port = &mut port(&interconnect(4, 1));
    assert_eq!(read_line(port, 0, 0), ROW_HIT + 20 + 12);
    // The beats go out first, and the response follows the last byte.
    let write = port.transfer(1000, Burst::write(0, 64)) - 1000;
    assert_eq!(write, 1 + 16 + 100 + 10 + 4 + 1);
}

#[test]
fn a_burst_is_split_at_4_kib_and_at_256_beats() {
    let cycles =
        |address, bytes| port(&interconnect(4, 1)).transfer(0, Burst::read(address, bytes));
    let overhead = 1 + 100 + 20 + 10;
    assert_eq!(cycles(0, 1024), overhead + 256);
    assert_eq!(cycles(0, 2048), 2 * (overhead + 256));
    assert_eq!(cycles(4096 - 32, 64), 2 * (overhead + 8));
}

#[test]
fn outstanding_transactions_hide_the_latency() {
    let sixteen_lines = |outstanding| {
        let mut port = port(&interconnect(16, outstanding));
        let ends = (0..16).map(|line| port.transfer(0, Burst::read(64 * line, 64)));
        ends.max().unwrap()
    };
    assert_eq!(sixteen_lines(1), 20 + 16 * ROW_HIT);
    assert_eq!(sixteen_lines(4), 20 + 4 * ROW_HIT + 3 * 4);
    assert_eq!(sixteen_lines(16), 20 + ROW_HIT + 15 * 4);
}

#[test]
fn masters_wait_for_each_other_only_when_they_meet() {
    let shared = interconnect(16, 1);
    let [mut first, mut second, mut third] = [(); 3].map(|()| port(&shared));
    assert_eq!(read_line(&mut first, 1000, 0), ROW_HIT + 20);
    assert_eq!(read_line(&mut second, 1000, ROW), ROW_HIT + 20 + 4);
    assert_eq!(read_line(&mut third, 900, 2 * ROW), ROW_HIT + 20);
}

#[test]
fn nothing_from_before_a_pause_matters() {
    let shared = interconnect(16, 1);
    let mut port = port(&shared);
    let first = read_line(&mut port, 0, 0);
    let time = Time::from_picoseconds(99_599_123);
    shared.wake(time);
    port.resume(first, time);
    assert_eq!(read_line(&mut port, first, 0), first);
}

#[test]
fn a_refresh_also_delays_what_was_asked_for_before_it() {
    let port = &mut port(&interconnect(16, 256));
    let ends = (0..256).map(|line| port.transfer(99_000, Burst::read(64 * line, 64)));
    assert!(ends.max().unwrap() >= 99_000 + ROW_HIT + 255 * 4 + 500);
}

#[test]
fn channels_work_side_by_side() {
    let lines = |channels| {
        let memory = DramConfig {
            channels,
            interleave_bytes: 64,
            gb_per_s: 1.0,
            ..DramConfig::default()
        };
        let shared = Interconnect::new(BusConfig::default(), memory);
        [0, 64].map(|address| read_line(&mut port(&shared), 0, address))
    };
    assert_eq!(lines(1), [1 + 28 + 64, 1 + 28 + 128]);
    assert_eq!(lines(2), [1 + 28 + 64; 2]);
}

#[test]
fn a_read_does_not_wait_for_an_outstanding_write() {
    let port = &mut port(&interconnect(16, 1));
    let written = port.transfer(0, Burst::write(0, 64));
    assert!(read_line(port, 0, ROW) < written + 50);
    assert!(port.transfer(0, Burst::write(64, 64)) > written + 100);
}
