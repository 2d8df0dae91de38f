//! Holds the SMMU to a simple model, under random allocating, freeing, mapping and dispatching.
//!
//! The model knows only what the host may do at each address. Whatever windows the SMMU chooses:
//!
//! - A device address that a running command was given leads to the same host byte, with the host's
//!   own permissions, until the command ends. So does any offset from it within a whole window, and
//!   the page after it.
//! - All device addresses of a host byte have the same canonical one.
//! - A lookup lacks room only if the running commands themselves hold a good part of the addresses.
//! - In the end, all addresses are free again.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;
use libc::{PROT_NONE, PROT_READ, PROT_WRITE};
use memmap2::{MmapMut, MmapOptions};

use super::*;

const PAGE: u64 = PAGE_BYTES as u64;
const MIB: u64 = 1 << 20;
const ARENA_BYTES: u64 = 6 << 30;

/// Host addresses of the test's own, larger than the device's, in segments that it maps at will.
struct Arena {
    _memory: MmapMut,
    /// Segment `i` lies between bounds `i` and `i + 1`.
    bounds: Vec<u64>,
    protections: Vec<i32>,
}

impl Arena {
    fn new(random: &mut Rng) -> Self {
        let memory = MmapOptions::new()
            .len(ARENA_BYTES as usize)
            .no_reserve_swap()
            .map_anon()
            .unwrap();
        let start = memory.as_ptr().expose_provenance() as u64;
        let mut bounds = BTreeSet::from([start, start + ARENA_BYTES]);
        for _ in 0..8 {
            // Around the edge of a piece.
            let edge = (start + random.u64(4 * MIB..ARENA_BYTES - 4 * MIB)) / MIB * MIB;
            bounds.extend([
                edge - PAGE,
                edge,
                edge + PAGE,
                edge + random.u64(2..512) * PAGE,
            ]);
        }
        let mut arena = Self {
            _memory: memory,
            protections: vec![PROT_NONE; bounds.len() - 1],
            bounds: Vec::from_iter(bounds),
        };
        arena.map(0..arena.protections.len(), PROT_NONE);
        arena
    }

    fn map(&mut self, segments: Range<usize>, protection: i32) {
        let start = self.bounds[segments.start];
        let bytes = (self.bounds[segments.end] - start) as usize;
        let start = std::ptr::with_exposed_provenance_mut(start as usize);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
        // SAFETY: the addresses are this arena's, and no reference to them is in use.
        let mapped = unsafe { libc::mmap(start, bytes, protection, flags, -1, 0) };
        assert_eq!(mapped, start);
        self.protections[segments].fill(protection);
    }

    /// The first and the last segment stay inaccessible, to keep runs within the arena.
    fn map_at_random(&mut self, random: &mut Rng) {
        let last = self.protections.len() - 1;
        let start = random.usize(1..last);
        let longest = random.choice([2, 6, last]).unwrap();
        let end = last.min(start + random.usize(1..=longest));
        let both = PROT_READ | PROT_WRITE;
        let protection = random.choice([PROT_NONE, PROT_READ, PROT_WRITE, both, both]);
        self.map(start..end, protection.unwrap());
    }

    /// The first or the last word of a segment.
    fn some_address(&self, random: &mut Rng) -> u64 {
        self.bounds[random.usize(1..self.bounds.len() - 1)] - 4 * random.u64(..2)
    }

    fn protection(&self, host: u64) -> i32 {
        self.protections[self.bounds.partition_point(|&bound| bound <= host) - 1]
    }

    fn are_in_one_run(&self, a: u64, b: u64) -> bool {
        let between = self
            .bounds
            .iter()
            .filter(|&bound| (a.min(b)..=a.max(b)).contains(bound));
        between
            .chain([&a, &b])
            .all(|&host| self.protection(host) != PROT_NONE)
    }
}

enum Owned {
    Allocation { _allocation: Allocation },
    Block { _block: Block },
}

/// A pair of addresses that a command knows.
#[derive(Clone, Copy, Debug)]
struct Known {
    host: u64,
    device: u32,
    /// The number of the allocation or block, unless it is in the arena.
    owned: Option<usize>,
}

struct Command {
    lease: Lease,
    pins: Pins,
    known: Vec<Known>,
    /// The sizes of the windows that it was given, by device address.
    windows: BTreeMap<u32, u32>,
}

struct World {
    random: Rng,
    smmu: Arc<Smmu>,
    arena: Arena,
    /// Each with its host addresses. None once freed.
    owned: Vec<(Option<Owned>, Range<u64>)>,
    commands: Vec<Command>,
    /// How often each kind of case has come up.
    cases: BTreeMap<&'static str, u32>,
}

impl World {
    fn step(&mut self) {
        match self.random.u32(..16) {
            0 => self.allocate(),
            1 if !self.owned.is_empty() => {
                let index = self.random.usize(..self.owned.len());
                self.owned[index].0 = None;
            }
            2..=3 if !self.smmu.is_claimed() => {
                self.arena.map_at_random(&mut self.random);
                // The SMMU learns of a change when the next command begins.
                self.smmu.end_command(self.smmu.begin_command().unwrap());
            }
            4..=5 if !self.smmu.is_claimed() && self.commands.len() < 3 => {
                self.commands.push(Command {
                    lease: self.smmu.begin_command().unwrap(),
                    pins: Pins::new(&self.smmu),
                    known: Vec::new(),
                    windows: BTreeMap::new(),
                })
            }
            6..=7 if !self.commands.is_empty() => {
                let index = self.random.usize(..self.commands.len());
                self.end(index);
            }
            8.. if !self.commands.is_empty() => self.look_up(),
            _ => {}
        }
        self.check();
    }

    fn note(&mut self, case: &'static str) {
        *self.cases.entry(case).or_default() += 1;
    }

    fn allocate(&mut self) {
        let bytes = self.random.choice([1, 5000, 200_000, 3 << 20]).unwrap();
        let (owned, host) = if self.random.bool() {
            let block = Block::new(&self.smmu, bytes).unwrap();
            let host = block.host_address();
            (Owned::Block { _block: block }, host)
        } else if let Ok(allocation) = self.smmu.allocate(bytes, DATA) {
            let host = allocation.host_address();
            (
                Owned::Allocation {
                    _allocation: allocation,
                },
                host,
            )
        } else {
            return self.check_crowded();
        };
        let hosts = host..host + bytes as u64;
        let mut living = self.owned.iter().filter(|(owned, _)| owned.is_some());
        assert!(!living.any(|(_, other)| ranges::overlap(other, &hosts)));
        self.owned.push((Some(owned), hosts));
    }

    fn end(&mut self, index: usize) {
        let Command { lease, pins, .. } = self.commands.swap_remove(index);
        drop(pins);
        self.smmu.end_command(lease);
    }

    fn look_up(&mut self) {
        let index = self.random.usize(..self.commands.len());
        let living = (0..self.owned.len()).filter(|&it| self.owned[it].0.is_some());
        let owned = self.random.choice(Vec::from_iter(living));
        match owned.filter(|_| self.random.u32(..4) == 0) {
            Some(owned) => self.look_up_owned(index, owned),
            None if self.random.bool() => self.look_up_access(index),
            None => self.look_up_object(index),
        }
    }

    fn look_up_owned(&mut self, index: usize, owned: usize) {
        let hosts = self.owned[owned].1.clone();
        let host = self.random.u64(hosts) & !3;
        let Some(found) = self.commands[index].pins.lookup(host) else {
            return self.check_crowded();
        };
        self.learn(index, found, host, Some(owned));
    }

    fn look_up_access(&mut self, index: usize) {
        let host = self.arena.some_address(&mut self.random);
        let is_accessible = self.arena.protection(host) != PROT_NONE;
        assert_eq!(self.smmu.could_borrow(host), is_accessible);
        match self.commands[index].pins.lookup(host) {
            Some(found) => {
                assert!(is_accessible);
                self.learn(index, found, host, None);
                self.learn(index, found, host + PAGE, None);
                if !found.window.hosts().contains(&(host + PAGE)) {
                    self.note("an access leaves its window");
                }
            }
            None if is_accessible => self.check_crowded(),
            None => {}
        }
    }

    /// As for an argument, which a command looks up first.
    fn look_up_object(&mut self, index: usize) {
        let host = self.arena.some_address(&mut self.random);
        let Command { pins, windows, .. } = &self.commands[index];
        if !windows.is_empty() {
            return;
        }
        let mut found = pins.lookup_whole(host);
        if found == Err(Miss::NoRoom) && pins.claim(&[host], 16 * MIB) {
            found = pins.lookup_whole(host);
            assert!(found.is_ok());
            self.note("a command claims the address space");
        }
        let is_accessible = self.arena.protection(host) != PROT_NONE;
        let Ok(found) = found else {
            assert!(found == Err(Miss::NoRoom) || !is_accessible);
            // A lookup that fails may have pinned a window all the same.
            self.commands[index].windows.insert(0, 0);
            return;
        };
        assert!(is_accessible && found.window.is_whole);
        self.learn(index, found, host, None);
        for _ in 0..8 {
            let other = self.arena.some_address(&mut self.random);
            if self.arena.are_in_one_run(host, other) {
                self.learn(index, found, other, None);
            }
        }
    }

    /// Has a command compute the device address of `host` from that of another.
    fn learn(&mut self, index: usize, from: Translation, host: u64, owned: Option<usize>) {
        let Window { device, bytes, .. } = from.window;
        let command = &mut self.commands[index];
        command.windows.insert(device, bytes);
        let device = device.wrapping_add(host.wrapping_sub(from.window.host) as u32);
        command.known.push(Known {
            host,
            device,
            owned,
        });
    }

    fn check_crowded(&mut self) {
        let windows = self.commands.iter().flat_map(|it| it.windows.values());
        let held: u64 = windows.map(|&bytes| u64::from(bytes)).sum();
        assert!(held > 2 << 30, "no room, though only {held} bytes are held");
    }

    fn check(&mut self) {
        let smmu = Arc::clone(&self.smmu);
        let view = smmu.view();
        let mut canonical = BTreeMap::new();
        for known in Vec::from_iter(self.commands.iter().flat_map(|it| it.known.clone())) {
            let Known {
                host,
                device,
                owned,
            } = known;
            let reached =
                |device, access| Some(view.translate(device, access)?.addr().get() as u64);
            let protection = match owned.map(|it| &self.owned[it].0) {
                None => self.arena.protection(host),
                Some(Some(_)) => PROT_READ | PROT_WRITE,
                Some(None) => {
                    // Only a newer block at the same host address may be found there.
                    let is_reused = self.owned.iter().any(|(owned, hosts)| {
                        matches!(owned, Some(Owned::Block { .. }))
                            && (hosts.start..hosts.end.next_multiple_of(PAGE)).contains(&host)
                    });
                    let found = reached(device, Permissions::READ);
                    assert!(
                        found.is_none() || is_reused && found == Some(host),
                        "{known:x?}"
                    );
                    self.note("memory is freed under a command");
                    continue;
                }
            };
            let expected = |wanted| (protection & wanted != 0).then_some(host);
            assert_eq!(
                reached(device, Permissions::READ),
                expected(PROT_READ | PROT_WRITE),
                "{known:x?}"
            );
            assert_eq!(
                reached(device, Permissions::WRITE),
                expected(PROT_WRITE),
                "{known:x?}"
            );
            if protection == PROT_NONE {
                continue;
            }
            let name = view.canonical(device);
            assert_eq!(reached(name, Permissions::READ), Some(host), "{known:x?}");
            assert_eq!(*canonical.entry(host).or_insert(name), name, "{known:x?}");
            if name != device {
                self.note("two windows show one byte");
            }
            if protection & PROT_WRITE != 0 {
                let value = self.random.u32(..);
                view.write(device, &value.to_le_bytes()).unwrap();
                assert_eq!(view.load_word(name), Some(value));
            }
        }
    }
}

#[test]
fn random_programs_see_what_the_host_sees() {
    let mut cases = BTreeMap::new();
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let smmu = Arc::clone(&sharing()[usize::from(seed % 8 == 0)]);
        let _caches = smmu.watch_unmapping();
        let mut world = World {
            arena: Arena::new(&mut random),
            random,
            smmu: Arc::clone(&smmu),
            owned: Vec::new(),
            commands: Vec::new(),
            cases,
        };
        println!("seed {seed}");
        (0..600).for_each(|_| world.step());
        while !world.commands.is_empty() {
            world.end(0);
        }
        world.owned.clear();
        let everything = IO_BASE - FIRST_WINDOW - GUARD_BYTES;
        smmu.allocate(everything as usize, DATA).unwrap();
        cases = world.cases;
    }
    assert!(
        cases.len() == 4 && cases.values().all(|&count| count >= 10),
        "{cases:?}"
    );
}
