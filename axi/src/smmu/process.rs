//! Windows onto the host program's own memory.
//!
//! A lookup that misses opens a window. The program may unmap that memory between commands without
//! telling anybody, so each command begins by comparing the open windows with the process's map.
//! Windows that recent commands did not use are closed instead, which keeps that check short.
//!
//! A running command keeps device addresses in its registers. So a window that it may have seen
//! keeps its place, even when outdated, until that command has ended.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::host_map::{HostMap, Run};
use super::{GUARD_BYTES, LEAD_BYTES, Mapping, Permissions, Smmu, State, Window};

/// A window that this many commands in a row have not looked up is closed.
const IDLE_COMMANDS: u64 = 4;

/// Windows are not kept from one command to the next if together they are larger than this.
const KEPT_BYTES: u64 = 1 << 30;

/// Memory that does not fit into one window gets windows of this size where it is touched.
const PIECE_BYTES: u64 = 1 << 20;

/// Stands for a running command, from [`Smmu::begin_command`] to [`Smmu::end_command`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Lease(u64);

/// What the SMMU knows of the host program.
pub(super) struct Process {
    pub(super) map: HostMap,
    /// The number of the latest command.
    latest: u64,
    /// The numbers of the running commands, in order.
    running: Vec<u64>,
    loans: Vec<Loan>,
}

/// A window onto the program's memory.
struct Loan {
    window: Window,
    /// What it showed when it was opened.
    run: Run,
    /// No command later than this one knows its device addresses.
    last_use: u64,
    /// Whether lookups no longer lead to it.
    is_outdated: bool,
}

impl Process {
    fn is_held(&self, loan: &Loan) -> bool {
        self.running.first().is_some_and(|&it| it <= loan.last_use)
    }

    /// Notes that a lookup has led to `window`.
    pub(super) fn note_use(&mut self, window: &Window) {
        if let Ok(index) = self.position(window) {
            self.loans[index].last_use = self.latest;
        }
    }

    /// The program's own memory around `host`.
    pub(super) fn run_around(&mut self, state: &State, host: u64) -> Option<Run> {
        let bounds = state.gap_around(host, |mapping| mapping.owned.is_some());
        self.map
            .run_around(host, Some(bounds).filter(|it| it.contains(&host))?)
    }

    fn position(&self, window: &Window) -> Result<usize, usize> {
        (self.loans).binary_search_by_key(&window.device, |loan| loan.window.device)
    }
}

impl Smmu {
    /// Lets the device reach all memory of this process, as far as the process itself may.
    ///
    /// # Safety
    /// The device may then read and write any of it at any time. All commands must run between
    /// [`Self::begin_command`] and [`Self::end_command`], and memory that a command touches must
    /// not be unmapped or protected while it runs.
    #[allow(unsafe_code)]
    pub unsafe fn share_process(&self) -> std::io::Result<()> {
        let map = HostMap::open()?;
        self.state.lock().process.get_or_insert(Process {
            map,
            latest: 0,
            running: Vec::new(),
            loans: Vec::new(),
        });
        self.shares_process.store(true, Relaxed);
        Ok(())
    }

    /// Whether the [process is shared](Self::share_process).
    pub fn shares_process(&self) -> bool {
        self.shares_process.load(Relaxed)
    }

    /// Brings the windows onto the program's memory up to date for a command that is about to
    /// start. Gives nothing unless the [process is shared](Self::share_process).
    pub fn begin_command(&self) -> Option<Lease> {
        if !self.shares_process() {
            return None;
        }
        let mut state = self.state.lock();
        if !state.process.as_ref()?.loans.is_empty() {
            self.with_process(&mut state, |state, process| self.review(state, process));
        }
        let process = state.process.as_mut()?;
        process.latest += 1;
        process.running.push(process.latest);
        Some(Lease(process.latest))
    }

    /// Tells that a command has ended, so that its windows can be recycled.
    pub fn end_command(&self, lease: Lease) {
        if let Some(process) = &mut self.state.lock().process {
            process.running.retain(|&number| number != lease.0);
        }
    }

    pub(super) fn with_process<T>(
        &self,
        state: &mut State,
        work: impl FnOnce(&mut State, &mut Process) -> T,
    ) -> Option<T> {
        let mut process = state.process.take()?;
        process.map.refresh();
        let result = work(state, &mut process);
        state.process = Some(process);
        Some(result)
    }

    fn review(&self, state: &mut State, process: &mut Process) {
        let mut loans = std::mem::take(&mut process.loans);
        let total: u64 = loans.iter().map(|it| u64::from(it.window.bytes)).sum();
        loans.retain_mut(|loan| {
            let is_spent = loan.is_outdated
                || !loan.window.is_whole
                || total > KEPT_BYTES
                || loan.last_use + IDLE_COMMANDS <= process.latest;
            let is_held = process.is_held(loan);
            if (is_held || !is_spent) && is_current(state, &mut process.map, loan) {
                return true;
            }
            self.outdate(state, process, loan)
        });
        process.loans = loans;
    }

    /// Takes a window out of use. Returns whether it has to keep its place for a running command.
    fn outdate(&self, state: &mut State, process: &mut Process, loan: &mut Loan) -> bool {
        let window = loan.window;
        if !std::mem::replace(&mut loan.is_outdated, true) {
            state.mappings.remove(&window.host);
        }
        let is_held = process.is_held(loan);
        if is_held {
            self.revoke_lost_pages(&mut process.map, loan);
        } else {
            let owned = None;
            self.retire(state, Mapping { window, owned });
        }
        is_held
    }

    fn revoke_lost_pages(&self, map: &mut HostMap, Loan { window, run, .. }: &Loan) {
        let (mut next, end) = (window.host, window.host_end());
        while let Some(area) = map.at_or_above(next).filter(|it| it.hosts.start < end) {
            let seen = area.hosts.start.max(next)..area.hosts.end.min(end);
            let was_read_only =
                || (run.read_only.iter()).any(|it| it.start <= seen.start && seen.end <= it.end);
            let is_kept = (area.permissions)
                .is_some_and(|it| it.allow(window.permissions) || was_read_only());
            let lost_until = match is_kept {
                true => seen.start,
                false => seen.end,
            };
            self.table.unmap(&window.part(next..lost_until));
            next = seen.end;
            if next == end {
                return;
            }
        }
        self.table.unmap(&window.part(next..end));
    }

    /// Makes way for an allocation at `hosts`, where the program's memory may once have been.
    pub(super) fn vacate(&self, state: &mut State, hosts: &Range<u64>) {
        self.outdate_where(state, |_, loan| overlaps(&loan.window, hosts));
    }

    /// Closes the windows that no running command can know.
    pub(super) fn close_idle_windows(&self, state: &mut State) {
        self.outdate_where(state, |process, loan| !process.is_held(loan));
    }

    fn outdate_where(&self, state: &mut State, chosen: impl Fn(&Process, &Loan) -> bool) {
        self.with_process(state, |state, process| {
            let mut loans = std::mem::take(&mut process.loans);
            loans.retain_mut(|loan| !chosen(process, loan) || self.outdate(state, process, loan));
            process.loans = loans;
        });
    }

    /// Opens a window onto the program's memory at `host`, which none holds yet.
    pub(super) fn borrow(&self, state: &mut State, host: u64) -> Option<Window> {
        let window = self.with_process(state, |state, process| {
            let whole = process.run_around(state, host)?;
            let (hosts, gap) = (whole.hosts.clone(), state.gap_around(host, |_| true));
            let free = hosts.start.max(gap.start)..hosts.end.min(gap.end);
            // A quarter is left for the command's other memory.
            let is_whole =
                free == hosts && hosts.end - hosts.start <= u64::from(state.free.longest() / 4 * 3);
            let piece = host / PIECE_BYTES * PIECE_BYTES;
            let run = match is_whole {
                true => whole,
                false => process.map.run_around(
                    host,
                    free.start.max(piece)..free.end.min(piece + PIECE_BYTES),
                )?,
            };
            let window = self
                .map(state, &run, Permissions::READ_WRITE, is_whole, None)
                .ok()?;
            let loan = Loan {
                window,
                run,
                last_use: process.latest,
                is_outdated: false,
            };
            let (Ok(index) | Err(index)) = process.position(&window);
            process.loans.insert(index, loan);
            Some(window)
        });
        window.flatten()
    }
}

/// Whether a window still shows what a lookup should find there.
fn is_current(state: &State, map: &mut HostMap, loan: &Loan) -> bool {
    let window = &loan.window;
    let bounds = match window.is_whole {
        true => state.gap_around(window.host, |mapping| mapping.owned.is_some()),
        false => loan.run.hosts.clone(),
    };
    !loan.is_outdated && map.run_around(window.host, bounds).as_ref() == Some(&loan.run)
}

fn overlaps(window: &Window, hosts: &Range<u64>) -> bool {
    window.host < hosts.end && hosts.start < window.host_end()
}

impl State {
    /// The host addresses between the chosen mappings below and above `host`. An allocation's guards
    /// count as part of it, so `host` itself may lie outside. Page 0 always does.
    fn gap_around(&self, host: u64, chosen: impl Fn(&Mapping) -> bool) -> Range<u64> {
        let below = self.mappings.range(..=host).rev().map(|(_, it)| it);
        let above = self.mappings.range(host..).map(|(_, it)| it);
        let end = |mapping: &Mapping| {
            let guard = mapping.owned.as_ref().map_or(0, |_| GUARD_BYTES);
            mapping.window.host_end() + u64::from(guard)
        };
        let begin = |mapping: &Mapping| {
            let lead = mapping.owned.as_ref().map_or(0, |_| LEAD_BYTES);
            mapping.window.host - u64::from(lead)
        };
        let start = { below }.find(|it| chosen(it)).map(end);
        let end = { above }.find(|it| chosen(it)).map(begin);
        start.unwrap_or(super::PAGE_BYTES.into())..end.unwrap_or(u64::MAX)
    }
}
