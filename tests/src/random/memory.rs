//! The reference evaluator's memory, which notices stray, uninitialised and racing accesses.

use super::evaluate::Undefined;
use super::program::{Access, Contents, Object, Program, Segment};

/// Objects lie this far apart, so an address tells which one it is in.
const OBJECT_SPACING: u64 = 1 << 22;

pub(super) fn address_of(object: usize) -> u64 {
    (object as u64 + 1) * OBJECT_SPACING
}

/// Who touched a byte, and when.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub(super) group: u32,
    /// The flattened absolute id.
    pub(super) item: u32,
    /// How many barriers the group has passed.
    pub(super) phase: u32,
    /// The index of the statement.
    pub(super) statement: u32,
    /// Whether it is an atomic that other work-items may do at the same time.
    pub(super) is_contended: bool,
}

impl Visit {
    fn races_with(self, earlier: Option<Self>) -> bool {
        earlier.is_some_and(|earlier| {
            earlier.item != self.item
                && !(self.is_contended && earlier.statement == self.statement)
                && (earlier.group != self.group || earlier.phase == self.phase)
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Byte {
    pub(super) value: Option<u8>,
    pub(super) writer: Option<Visit>,
    reader: Option<Visit>,
}

/// A set of objects as one grid, group or work-item has them.
pub(super) struct Memory<'a> {
    program: &'a Program,
    objects: Vec<Vec<Byte>>,
}

impl<'a> Memory<'a> {
    /// The initial state of the objects in `segments`.
    pub(super) fn new(program: &'a Program, segments: &[Segment]) -> Self {
        Self::of(program, |object| segments.contains(&object.segment))
    }

    /// The private variables and arguments of a function, or of the kernel.
    pub(super) fn frame(program: &'a Program, owner: Option<usize>) -> Self {
        Self::of(program, |object| {
            object.owner == owner && matches!(object.segment, Segment::Private | Segment::Arg)
        })
    }

    fn of(program: &'a Program, is_member: impl Fn(&Object) -> bool) -> Self {
        let initial = |object: &Object| match is_member(object) {
            true => initial_bytes(object),
            false => Vec::new(),
        };
        let objects = program.objects.iter().map(initial).collect();
        Self { program, objects }
    }

    pub(super) fn into_object(mut self, index: usize) -> Vec<Byte> {
        self.objects.swap_remove(index)
    }

    pub(super) fn load(
        &mut self,
        access: &Access,
        address: u64,
        visit: Visit,
    ) -> Result<u64, Undefined> {
        let mut bits = 0;
        for byte in self.bytes(access, address)?.iter_mut().rev() {
            if visit.races_with(byte.writer) {
                return Err(Undefined::Race);
            }
            // Work-items take turns, so a concurrent reader is the one that a store would race with.
            if !visit.races_with(byte.reader) {
                byte.reader = Some(visit);
            }
            bits = bits << 8 | u64::from(byte.value.ok_or(Undefined::Uninitialised)?);
        }
        Ok(bits)
    }

    pub(super) fn store(
        &mut self,
        access: &Access,
        address: u64,
        bits: u64,
        visit: Visit,
    ) -> Result<(), Undefined> {
        if address / OBJECT_SPACING == address_of(Program::INPUT) / OBJECT_SPACING {
            return Err(Undefined::Address);
        }
        for (byte, value) in self
            .bytes(access, address)?
            .iter_mut()
            .zip(bits.to_le_bytes())
        {
            if visit.races_with(byte.writer) || visit.races_with(byte.reader) {
                return Err(Undefined::Race);
            }
            (byte.value, byte.writer) = (Some(value), Some(visit));
        }
        Ok(())
    }

    /// Checks the alignment that `access` promises for its first element.
    pub(super) fn check_alignment(&self, access: &Access, address: u64) -> Result<(), Undefined> {
        let object = &self.program.objects[self.object_at(access, address)?];
        let needed = access.alignment;
        let is_aligned = needed <= object.alignment && address.is_multiple_of(needed.into());
        is_aligned.then_some(()).ok_or(Undefined::Address)
    }

    fn object_at(&self, access: &Access, address: u64) -> Result<usize, Undefined> {
        let index = ((address / OBJECT_SPACING) as usize).wrapping_sub(1);
        match self.program.objects.get(index) {
            Some(object) if object.segment == access.segment => Ok(index),
            _ => Err(Undefined::Address),
        }
    }

    fn bytes(&mut self, access: &Access, address: u64) -> Result<&mut [Byte], Undefined> {
        let object = self.object_at(access, address)?;
        let start = (address % OBJECT_SPACING) as usize;
        let range = start..start + access.element.bytes() as usize;
        self.objects[object]
            .get_mut(range)
            .ok_or(Undefined::Address)
    }
}

fn initial_bytes(object: &Object) -> Vec<Byte> {
    let length = object.bytes as usize;
    let defined = |&value: &u8| Byte {
        value: Some(value),
        ..Byte::default()
    };
    match &object.contents {
        Contents::Undefined => vec![Byte::default(); length],
        Contents::Bytes(bytes) => bytes.iter().map(defined).collect(),
        Contents::Pointer(to) => address_of(*to).to_le_bytes()[..length]
            .iter()
            .map(defined)
            .collect(),
    }
}
