//! The names that can be used in one frame of one work-item.

use nyuzi_isa::code_object::SourcePosition;
use nyuzi_isa::convention::{Notation, Space};

use crate::dispatch::{Dispatch, Item, WavefrontState};
use crate::program::Program;
use crate::value::{Number, Result, Storage, Ty, Value};

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) dispatch: &'a Dispatch,
    pub(crate) wavefront: &'a WavefrontState,
    pub(crate) lane: usize,
    program: &'a Program,
    /// Where the frame is, unless the work-item has not reached a line yet.
    position: Option<&'a SourcePosition>,
    /// How many frames there are from the kernel's to this one.
    pub(crate) depth: usize,
}

impl<'a> Scope<'a> {
    /// Frames count from the innermost, which is 0.
    pub(crate) fn of(dispatch: &'a Dispatch, item: Item, frame: usize) -> Option<Self> {
        let (wavefront, lane) = dispatch.find(item)?;
        let frames = wavefront.lanes[lane].frames(&dispatch.program);
        Some(Self {
            dispatch,
            wavefront,
            lane,
            program: &dispatch.program,
            position: frames.get(frame).copied(),
            depth: frames.len().saturating_sub(frame),
        })
    }

    pub(crate) fn program(&self) -> &'a Program {
        self.program
    }

    /// For a value that has outlasted the dispatch of its own program.
    pub(crate) fn with_types_of(mut self, program: &'a Program) -> Self {
        self.program = program;
        self
    }

    /// The same names, with the values that another lane of the wavefront has.
    pub(crate) fn in_lane(mut self, lane: usize) -> Self {
        self.lane = lane;
        self
    }

    pub(crate) fn item(&self) -> Item {
        self.wavefront.item(self.lane)
    }

    pub(crate) fn byte(&self, space: Space, address: u64) -> Result<Option<u8>> {
        self.dispatch.byte(self.item(), space, address)
    }

    /// All that can be named, in the order of declaration. With `is_local`, only the function's own.
    pub(crate) fn variables(&self, is_local: bool) -> Vec<(String, Value)> {
        let program = self.program();
        let mut found = Vec::new();
        for (&key, &(space, addresses)) in &self.wavefront.variables {
            let storage = Storage::Memory(space, addresses[self.lane]);
            if let Some(declared) = program.declaration(key) {
                let [first, last] = declared.lines;
                let is_own = self.position.is_some_and(|it| {
                    program.function(it) == declared.function && (first..=last).contains(&it.line)
                });
                if is_own || (declared.function.is_empty() && !is_local) {
                    let ty = program.ty(key.0, declared.ty);
                    found.push((
                        (is_own, first),
                        declared.name.clone(),
                        Value { ty, storage },
                    ));
                }
            } else if let Some((name, ty)) = program.hsail_variable(key) {
                found.push(((true, 0), name.into(), Value { ty, storage }));
            }
        }
        found.sort_by_key(|it| it.0);
        let variables = found.into_iter().map(|(_, name, value)| (name, value));
        variables.chain(self.registers()).collect()
    }

    fn registers(&self) -> Vec<(String, Value)> {
        let registers = self.wavefront.lanes[self.lane].registers.iter();
        let mut found: Vec<(String, Value)> = Vec::new();
        for ((_, name), &(bits, notation)) in registers.filter(|it| it.0.0 == self.depth) {
            let bytes = if name[1..].starts_with(['c', 's']) {
                4
            } else {
                8
            };
            let ty = match notation {
                Notation::Single => Ty::Number(Number::Float, 4),
                Notation::Double => Ty::Number(Number::Float, 8),
                Notation::Signed => Ty::Number(Number::Signed, bytes),
                Notation::Unsigned | Notation::Hexadecimal => Ty::Number(Number::Unsigned, bytes),
            };
            let value = Value::from_bits(ty, bits);
            // A `$q` register comes as `$q0, high half` and then `$q0, low half`.
            match (
                name.strip_suffix(", low half"),
                found.pop_if(|it| it.0.ends_with(", high half")),
            ) {
                (Some(whole), Some((_, high))) => {
                    let halves = [value, high].map(|it| it.bytes(self).unwrap_or_default());
                    let word = Ty::Number(Number::Unsigned, 4);
                    let ty = Ty::Array(word.into(), 4);
                    let storage = Storage::Bytes(halves.concat());
                    found.push((whole.into(), Value { ty, storage }));
                }
                _ => found.push((name.clone(), value)),
            }
        }
        found.sort_by_key(|(name, _)| (name[..2].to_owned(), name.len()));
        found
    }

    /// Of several with one name, the last to be declared hides the others.
    pub(crate) fn lookup(&self, name: &str) -> Result<Value> {
        let variables = self.variables(false);
        let is_it = |own: &str| own == name || own.strip_prefix(['%', '&']) == Some(name);
        if let Some((_, value)) = variables.into_iter().rfind(|it| is_it(&it.0)) {
            return Ok(value);
        }
        let is_source = self
            .position
            .is_some_and(|it| self.program().map().path(it.file).is_some());
        Err(match (is_source, self.program().has_source_variables()) {
            (true, false) => {
                "This code knows no variables of its source; debug the `.cl` file itself.".into()
            }
            (false, _) if name.starts_with('$') => format!("Nothing has written `{name}` yet."),
            _ => format!("There is no variable `{name}` here; `info locals` lists them."),
        })
    }
}
