//! What the events of a dispatch have told: where each work-item is, and what its memory holds.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use axi::unstable::{Pins, Rows};
use axi::{Event, ExecutionCommand, Smmu, Wavefront};
use nyuzi_isa::LANES;
use nyuzi_isa::code_object::SourcePosition;
use nyuzi_isa::convention::site::{Action, row};
use nyuzi_isa::convention::{MAX_PRIVATE_BYTES, Notation, Space, Subject};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Program, VariableKey};

/// A work-item's global id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Item(pub(crate) [u32; 3]);

impl fmt::Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(formatter, "({x}, {y}, {z})")
    }
}

/// What one work-item has done.
#[derive(Default)]
pub(crate) struct Lane {
    /// That of its present line.
    position: Option<u32>,
    /// Those of its calls that are under way and were not inlined, outermost first.
    calls: Vec<u32>,
    /// Its private memory, where a byte that nothing has written is `None`.
    private: Vec<Option<u8>>,
    /// HSAIL's registers, by the depth of their frame and their name.
    pub(crate) registers: BTreeMap<(usize, String), (u64, Notation)>,
    pub(crate) has_finished: bool,
}

pub(crate) struct WavefrontState {
    pub(crate) wavefront: Wavefront,
    pub(crate) lanes: Vec<Lane>,
    /// The lanes that were at its last line.
    pub(crate) active: u16,
    pub(crate) is_at_barrier: bool,
    /// The variables that have come to life, with their address in each lane.
    pub(crate) variables: BTreeMap<VariableKey, (Space, [u64; LANES])>,
    group_base: u32,
}

/// What an event has changed that could be a reason to stop.
pub(crate) enum Change {
    None,
    /// Its lanes are at a line. The first mask has those that were not on it just before, and the
    /// second those that have entered its function with it.
    Line {
        entered: u16,
        called: u16,
    },
    /// Its lanes have written so many bytes at its values.
    Stored(Space, u32),
    /// Its lanes have written a register.
    Register,
    /// Its lanes have finished.
    End,
}

impl Change {
    pub(crate) fn is_line(&self) -> bool {
        matches!(self, Self::Line { .. })
    }
}

/// A line as one call of its function runs it.
pub(crate) type LineInCall = (u32, u32, Option<u32>, usize);

pub(crate) struct Dispatch {
    pub(crate) program: Arc<Program>,
    smmu: Arc<Smmu>,
    pub(crate) grid: [u32; 3],
    pub(crate) global_offset: [u32; 3],
    pub(crate) group_size: [u32; 3],
    group_bytes: u32,
    /// The work-groups that have started, by id. Each has its wavefronts by their first work-item.
    pub(crate) groups: FxHashMap<[u32; 3], BTreeMap<u32, WavefrontState>>,
    /// Those that have been dropped from `groups`.
    pub(crate) finished_groups: FxHashSet<[u32; 3]>,
    /// The work-item that commands are about.
    pub(crate) focus: Option<Item>,
    latest: Option<Item>,
    pub(crate) has_failed: bool,
}

impl Lane {
    /// Innermost first.
    pub(crate) fn frames<'p>(&self, program: &'p Program) -> Vec<&'p SourcePosition> {
        let positions = self.position.iter().chain(self.calls.iter().rev());
        positions.flat_map(|&it| program.map().frames(it)).collect()
    }

    pub(crate) fn depth(&self, program: &Program) -> usize {
        let positions = self.position.iter().chain(&self.calls);
        positions.map(|&it| program.map().frames(it).count()).sum()
    }

    pub(crate) fn line(&self, program: &Program) -> Option<LineInCall> {
        let position = program.map().positions.get(self.position? as usize)?;
        Some((
            position.file,
            position.line,
            position.inlined_at,
            self.calls.len(),
        ))
    }

    fn private_bytes(&mut self, offset: u64, bytes: u32) -> &mut [Option<u8>] {
        let end = offset.saturating_add(bytes.into());
        // A stack that grows may have twice the limit. What lies beyond is a stray store.
        if end > 2 * u64::from(MAX_PRIVATE_BYTES) {
            return &mut [];
        }
        self.private
            .resize(self.private.len().max(end as usize), None);
        &mut self.private[offset as usize..end as usize]
    }
}

impl Dispatch {
    pub(crate) fn new(
        program: Arc<Program>,
        smmu: Arc<Smmu>,
        command: &ExecutionCommand,
        global_offset: [u32; 3],
    ) -> Self {
        Self {
            program,
            smmu,
            grid: command.grid_size,
            global_offset,
            group_size: command.group_size.map(|it| it.max(1)),
            group_bytes: command.group_bytes,
            groups: FxHashMap::default(),
            finished_groups: FxHashSet::default(),
            focus: None,
            latest: None,
            has_failed: false,
        }
    }

    pub(crate) fn follow(&mut self, event: &Event<'_>, rows: &Rows) -> Change {
        let program = &*self.program;
        let Some(site) = program
            .sites
            .get(event.probe as usize)
            .filter(|_| event.lanes != 0)
        else {
            return Change::None;
        };
        let wavefront = event.wavefront;
        let group = self.groups.entry(wavefront.group_id).or_default();
        let state =
            (group.entry(wavefront.first_item)).or_insert_with(|| WavefrontState::new(wavefront));
        let first = event.lanes.trailing_zeros() as usize;
        self.latest = Some(Item(wavefront.work_item(first)));
        let position = program.position_of(event.probe);
        let lanes = state.lanes.iter_mut().enumerate();
        let lanes = lanes.filter(|(index, _)| event.lanes >> index & 1 != 0);
        match &site.action {
            action @ (Action::Line | Action::LineAfterCall) => {
                let (mut entered, mut called) = (0, 0);
                for (index, lane) in lanes {
                    let before = lane.line(program);
                    lane.position = position;
                    let now = lane.line(program);
                    if *action == Action::Line {
                        let call_of = |line: Option<LineInCall>| line.map(|it| (it.2, it.3));
                        entered |= u16::from(now != before) << index;
                        called |= u16::from(call_of(now) != call_of(before)) << index;
                    }
                }
                state.active = event.lanes;
                return Change::Line { entered, called };
            }
            Action::Call => lanes.for_each(|(_, lane)| lane.calls.extend(position)),
            Action::Return => lanes.for_each(|(_, lane)| lane.position = lane.calls.pop()),
            &Action::Variable {
                module,
                index,
                space,
            } => {
                // A lane that has not come here would have the variable where the others have.
                let guess = (space, [event.values[first]; LANES]);
                let (_, addresses) = state.variables.entry((module, index)).or_insert(guess);
                event
                    .active_lanes()
                    .for_each(|lane| addresses[lane] = event.values[lane]);
            }
            Action::GroupBase => state.group_base = event.values[first] as u32,
            &Action::Declare(bytes) => {
                lanes.for_each(|(index, lane)| {
                    lane.private_bytes(event.values[index], bytes).fill(None)
                });
            }
            &Action::Stored(space, bytes) => {
                for (index, lane) in lanes.filter(|_| space == Space::Private) {
                    let words =
                        (row::DATA..row::COUNT).flat_map(|it| rows.get(it, index).to_le_bytes());
                    for (byte, value) in lane
                        .private_bytes(event.values[index], bytes)
                        .iter_mut()
                        .zip(words)
                    {
                        *byte = Some(value);
                    }
                }
                return Change::Stored(space, bytes);
            }
            Action::Basic(Subject::Value(name, notation)) if name.starts_with('$') => {
                for (index, lane) in lanes {
                    let key = (lane.depth(program), name.clone());
                    lane.registers.insert(key, (event.values[index], *notation));
                }
                return Change::Register;
            }
            Action::Basic(Subject::BarrierReached) => state.is_at_barrier = true,
            Action::Basic(Subject::BarrierPassed) => state.is_at_barrier = false,
            Action::Basic(Subject::End) => {
                lanes.for_each(|(_, lane)| lane.has_finished = true);
                self.drop_if_finished(wavefront);
                return Change::End;
            }
            _ => {}
        }
        Change::None
    }

    /// The group of the work-item in focus stays, so that its last values can be looked at.
    fn drop_if_finished(&mut self, wavefront: Wavefront) {
        let id = wavefront.group_id;
        let lanes = self.groups[&id].values().flat_map(|it| &it.lanes);
        let finished = lanes.filter(|it| it.has_finished).count();
        let is_in_focus = self.focus.is_some_and(|it| self.group_of(it) == id);
        if finished as u32 == wavefront.group_size.iter().product::<u32>() && !is_in_focus {
            self.groups.remove(&id);
            self.finished_groups.insert(id);
        }
    }

    pub(crate) fn has(&self, Item(id): Item) -> bool {
        (0..3).all(|axis| id[axis].wrapping_sub(self.global_offset[axis]) < self.grid[axis])
    }

    pub(crate) fn group_of(&self, Item(id): Item) -> [u32; 3] {
        [0, 1, 2]
            .map(|axis| id[axis].wrapping_sub(self.global_offset[axis]) / self.group_size[axis])
    }

    /// A work-item's wavefront and its lane there, if it has started and is still known.
    pub(crate) fn find(&self, item: Item) -> Option<(&WavefrontState, usize)> {
        let mut wavefronts = self.groups.get(&self.group_of(item))?.values();
        wavefronts.find_map(|state| {
            let lane =
                (0..state.lanes.len()).find(|&it| state.wavefront.work_item(it) == item.0)?;
            Some((state, lane))
        })
    }

    pub(crate) fn lane(&self, item: Item) -> Option<&Lane> {
        self.find(item).map(|(state, lane)| &state.lanes[lane])
    }

    pub(crate) fn latest_item(&self) -> Option<Item> {
        self.latest.filter(|&it| self.lane(it).is_some())
    }

    /// Of some lanes of an event, the work-item in focus, or else the first.
    pub(crate) fn preferred_item(&self, event: &Event<'_>, lanes: u16) -> Item {
        let chosen = (0..LANES).filter(|lane| lanes >> lane & 1 != 0);
        let items = Vec::from_iter(chosen.map(|lane| Item(event.wavefront.work_item(lane))));
        self.focus
            .filter(|it| items.contains(it))
            .unwrap_or(items[0])
    }

    /// A byte as a work-item sees it: `None` if it is uninitialized, and an error if there is none.
    pub(crate) fn byte(
        &self,
        item: Item,
        space: Space,
        address: u64,
    ) -> Result<Option<u8>, String> {
        let missing = || format!("There is no memory at {address:#x}.");
        let state = || self.find(item).ok_or_else(missing);
        let pins = Pins::new(&self.smmu);
        let device = match space {
            Space::Private => {
                let (state, lane) = state()?;
                return Ok(state.lanes[lane]
                    .private
                    .get(address as usize)
                    .copied()
                    .flatten());
            }
            Space::Group if address < self.group_bytes.into() => {
                state()?.0.group_base + address as u32
            }
            Space::Group => return Err(missing()),
            Space::Global if self.program.code.metadata.large_model => {
                pins.lookup(address).ok_or_else(missing)?.device
            }
            Space::Global => address as u32,
        };
        let mut byte = [0];
        (self.smmu.view().read(device, &mut byte)).map_err(|_| missing())?;
        Ok(Some(byte[0]))
    }
}

impl WavefrontState {
    fn new(wavefront: Wavefront) -> Self {
        let items = wavefront.group_size.iter().product::<u32>() - wavefront.first_item;
        Self {
            wavefront,
            lanes: (0..items.min(LANES as u32))
                .map(|_| Lane::default())
                .collect(),
            active: 0,
            is_at_barrier: false,
            variables: BTreeMap::new(),
            group_base: 0,
        }
    }

    pub(crate) fn item(&self, lane: usize) -> Item {
        Item(self.wavefront.work_item(lane))
    }
}
