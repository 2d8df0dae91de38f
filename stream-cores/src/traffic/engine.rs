//! One engine: an address generator on a port.

use axi::{Fault, FaultKind};

use super::addresses::Addresses;
use super::{Pattern, Traffic, TrafficGenerator};
use crate::{Bus, Memory, Port};

pub(super) struct Engine {
    generator: TrafficGenerator,
    traffic: Traffic,
    index: u32,
    data: u64,
    port: Port,
    addresses: Addresses,
    /// Units still to move.
    left: u32,
    /// When its last transaction is complete.
    done: u64,
    sum: u32,
    bytes: Vec<u8>,
}

impl Engine {
    pub(super) fn new(
        generator: TrafficGenerator,
        traffic: Traffic,
        index: u32,
        data: u64,
        bus: &Bus<'_>,
    ) -> Self {
        Self {
            generator,
            traffic,
            index,
            data,
            port: bus.port(traffic.unit_bytes, Some(traffic.outstanding)),
            addresses: Addresses::new(&traffic, index),
            left: traffic.count,
            done: 0,
            sum: 0,
            bytes: Vec::new(),
        }
    }

    /// The wrapping sum of the words that it has moved.
    pub(super) fn sum(&self) -> u32 {
        self.sum
    }

    /// When it begins its next transaction, if it has one.
    pub(super) fn next_cycle(&self) -> Option<u64> {
        let Traffic { pattern, pause, .. } = self.traffic;
        let waits = pattern == Pattern::Chase || pause > 0;
        let earliest = if waits {
            self.done + u64::from(pause)
        } else {
            0
        };
        (self.left > 0).then(|| self.port.ready().max(earliest))
    }

    /// Begins a transaction, and tells when it is complete.
    pub(super) fn transact(&mut self, cycle: u64, memory: &mut Memory<'_>) -> Result<u64, Fault> {
        let (traffic, generator) = (&self.traffic, &self.generator);
        let offset = |unit| generator.offset(traffic, self.index, unit);
        // A burst ends where the next channel begins.
        let room = |unit| {
            let stripe = generator.interleave_bytes;
            let in_stripe = (stripe - offset(unit) as u32 % stripe) / traffic.unit_bytes;
            in_stripe.min(traffic.burst).min(self.left)
        };
        let (first, units) = self.addresses.next(traffic, room);
        let address = self.data.wrapping_add(offset(first));
        self.bytes.resize((units * traffic.unit_bytes) as usize, 0);
        self.done = if traffic.writes {
            let units = self.bytes.chunks_mut(traffic.unit_bytes as usize);
            for (bytes, unit) in units.zip(first..) {
                bytes.as_chunks_mut().0.fill(unit.to_le_bytes());
            }
            memory.write(&mut self.port, cycle, address, &self.bytes)?
        } else {
            memory.read(&mut self.port, cycle, address, &mut self.bytes)?
        };
        self.left -= units;
        self.digest()?;
        Ok(self.done)
    }

    fn digest(&mut self) -> Result<(), Fault> {
        let words = self.bytes.as_chunks().0;
        let add = |sum: u32, word: &[u8; 4]| sum.wrapping_add(u32::from_le_bytes(*word));
        self.sum = words.iter().fold(self.sum, add);
        if let Addresses::Chase(next) = &mut self.addresses {
            let (link, units) = (u32::from_le_bytes(words[0]), self.traffic.units());
            if link >= units && self.left > 0 {
                let cause = format!("unit {next} leads to unit {link}, but a region has {units}");
                return Err(Fault::new(FaultKind::Memory, cause));
            }
            *next = link;
        }
        Ok(())
    }
}
