//! A translation lookaside buffer, which software refills.

const SETS: usize = 16;
const WAYS: usize = 4;
/// The bits of an address that name its page.
pub(crate) const PAGE_MASK: u32 = !0xfff;

/// A physical page and its flags, as software writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mapping(pub(crate) u32);

impl Mapping {
    pub(crate) const PRESENT: u32 = 1;
    pub(crate) const WRITABLE: u32 = 2;
    pub(crate) const EXECUTABLE: u32 = 4;
    pub(crate) const SUPERVISOR: u32 = 8;
    const GLOBAL: u32 = 16;

    pub(crate) fn is(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    pub(crate) fn apply(self, address: u32) -> u32 {
        self.0 & PAGE_MASK | address & !PAGE_MASK
    }
}

#[derive(Clone, Copy)]
struct Entry {
    page: u32,
    space: u8,
    mapping: Mapping,
}

impl Entry {
    fn maps(&self, address: u32, space: u8) -> bool {
        self.page == address & PAGE_MASK
            && (self.space == space || self.mapping.is(Mapping::GLOBAL))
    }
}

/// Set-associative, with one round-robin pointer for all sets.
#[derive(Default)]
pub(crate) struct Tlb {
    /// Absent while empty, which keeps a core cheap to reset.
    sets: Option<Box<[[Option<Entry>; WAYS]; SETS]>>,
    next_way: usize,
}

fn set_of(address: u32) -> usize {
    (address >> 12) as usize % SETS
}

impl Tlb {
    pub(crate) fn look_up(&self, address: u32, space: u8) -> Option<Mapping> {
        let mut entries = self.sets.as_ref()?[set_of(address)].iter().flatten();
        Some(entries.find(|entry| entry.maps(address, space))?.mapping)
    }

    pub(crate) fn insert(&mut self, address: u32, space: u8, mapping: Mapping) {
        let page = address & PAGE_MASK;
        let set = &mut self.sets.get_or_insert_default()[set_of(address)];
        let superseded = |old: &mut Entry| {
            old.maps(address, space) || old.page == page && mapping.is(Mapping::GLOBAL)
        };
        let mut way = self.next_way;
        for (index, slot) in set.iter_mut().enumerate() {
            if slot.take_if(superseded).is_some() {
                way = index;
            }
        }
        set[way] = Some(Entry {
            page,
            space,
            mapping,
        });
        self.next_way = (self.next_way + 1) % WAYS;
    }

    pub(crate) fn invalidate(&mut self, address: u32, space: u8) {
        for slot in self
            .sets
            .iter_mut()
            .flat_map(|sets| &mut sets[set_of(address)])
        {
            slot.take_if(|entry| entry.maps(address, space));
        }
    }

    pub(crate) fn clear(&mut self) {
        self.sets = None;
    }
}
