//! Statements that load, store and use atomics. One that would race gets a barrier before it, or
//! is left out where there can be none.

use crate::expressions::bounded;
use crate::generator::Generator;
use crate::races::{Access, Ownership};
use crate::signature::{ATOMICS, COUNTERS, Place, Region, SPARE_ELEMENTS};
use crate::types::{Scalar, Type, UINT};

pub(crate) const PLAIN: Ownership = Ownership {
    owner: "item",
    is_blocked: false,
};

impl Generator {
    pub(crate) fn load_input(&mut self) {
        let index = self.rng.usize(..self.signature.inputs.len());
        let input = self.signature.inputs[index];
        let any = self.expression(UINT, 1);
        let near = SPARE_ELEMENTS / 2;
        let position = match self.rng.u8(..if input.is_constant() { 2 } else { 8 }) {
            0 => format!("{} % {near}", self.uniform()),
            1 => format!("{any} % {near}"),
            2 => format!("{any} % all_items"),
            3 => format!("id + {} % {near}", self.uniform()),
            4 => format!("2 * id + {}", self.rng.u32(..2)),
            5 => format!("get_global_id(0) + {}", self.rng.usize(..near)),
            _ => "id".to_owned(),
        };
        if input.element.width == 1 && self.rng.u8(..4) == 0 {
            let width = self.pick(&[2, 3, 4]);
            let load = format!("vload{width}(0, in{index} + ({position}))");
            return self.take_in(&load, input.element.scalar.of_width(width));
        }
        self.take_in(&format!("in{index}[{position}]"), input.element);
    }

    pub(crate) fn load(&mut self) {
        let (index, region) = self.any_region();
        // Clang takes it that a barrier changes nothing behind a `restrict` pointer.
        if region.place == Place::Restricted || self.rng.bool() {
            let ownership = self.ownership(region);
            if self.claim(index, Access::ReadOwn(ownership)) {
                self.load_own(index, region, ownership);
            }
        } else if self.claim(index, Access::ReadAny) {
            let position = match self.rng.u8(..4) {
                0 => self.uniform(),
                1 => self.expression(UINT, 1),
                2 => format!("(item ^ {}u)", self.pick(&[1, 8, 16, 32])),
                _ => format!("(item + {})", self.uniform()),
            };
            let pointer = self.pointer(index, false);
            let load = format!("{pointer}[{position} % (items * {})]", region.slots);
            self.take_in(&load, region.element);
        }
    }

    pub(crate) fn store(&mut self) {
        let (index, region) = self.any_region();
        let ownership = self.ownership(region);
        if !self.claim(index, Access::WriteOwn(ownership)) {
            return;
        }
        // The same element on both sides of a store tempts a compiler to load it only once.
        let reloaded = (self.rng.u8(..3) == 0).then(|| {
            let pointer = self.pointer(index, false);
            format!("{pointer}[{}]", self.own_position(region, ownership))
        });
        if let Some(element) = &reloaded {
            self.take_in(element, region.element);
        }
        let pointer = self.pointer(index, true);
        if let Some(vector) = self.whole_block(region, ownership) {
            let (value, owner) = (self.value(vector), ownership.owner);
            self.line(format!(
                "vstore{}({value}, {owner}, {pointer});",
                vector.width
            ));
        } else {
            let element = format!("{pointer}[{}]", self.own_position(region, ownership));
            let mut value = self.value(region.element);
            if self.rng.bool() {
                value = bounded(region.element, &format!("{element} + {value}"));
            }
            self.line(format!("{element} = {value};"));
        }
        if let Some(element) = &reloaded {
            self.take_in(element, region.element);
        }
    }

    pub(crate) fn use_private_array(&mut self) {
        let (ty, length) = self.private_array;
        let position = match self.rng.u8(..3) {
            0 => self.rng.usize(..length).to_string(),
            1 => format!("{} % {length}", self.uniform()),
            _ => format!("{} % {length}", self.expression(UINT, 1)),
        };
        if self.rng.bool() {
            let value = self.value(ty);
            self.line(format!("array[{position}] = {value};"));
        } else {
            self.take_in(&format!("array[{position}]"), ty);
        }
    }

    /// What one atomic returns depends on the order. But if each adds `mix(new) - mix(old)` to a
    /// sum, all terms cancel except the first and the last, provided that the returns are right.
    pub(crate) fn atomic(&mut self) {
        let kind = self.rng.usize(..ATOMICS.len());
        let (operation, new) = ATOMICS[kind];
        let position = match self.rng.u8(..3) {
            0 => "0u".to_owned(),
            1 => self.uniform(),
            _ => self.expression(UINT, 1),
        };
        let is_checked = self.rng.bool();
        let first = kind * COUNTERS + usize::from(is_checked) * COUNTERS / 2;
        let counter = format!("{first} + {position} % {}", COUNTERS / 2);
        let (ty, prefix, pointer) = match self.rng.u8(..5) {
            0 => (
                Scalar::Ulong.of_width(1),
                "atom",
                format!("wide_counters + {counter}"),
            ),
            1 | 2 if self.claim(0, Access::Atomic(operation, is_checked)) => {
                (UINT, "atomic", format!("m0 + {position} % items"))
            }
            _ => (UINT, "atomic", format!("counters + {counter}")),
        };
        let (operand, call) = match (operation, self.rng.u8(..4)) {
            ("add", 0) => ("1".to_owned(), format!("{prefix}_inc({pointer})")),
            ("sub", 0) => ("1".to_owned(), format!("{prefix}_dec({pointer})")),
            ("add", 1) if pointer.starts_with("counters") => (
                self.value(ty),
                format!("add_by_exchange({pointer}, operand)"),
            ),
            (_, 2) => (
                self.uniform(),
                format!("{prefix}_{operation}({pointer}, operand)"),
            ),
            _ => (
                self.value(ty),
                format!("{prefix}_{operation}({pointer}, operand)"),
            ),
        };
        self.open("{");
        self.line(format!("{ty} operand = {operand};"));
        if is_checked {
            let sum = ATOMICS.len() * COUNTERS;
            self.line(format!("{ty} old = {call}, x = operand;"));
            self.line(format!(
                "atomic_add(counters + {sum}, scramble({new}) - scramble(old));"
            ));
        } else {
            self.line(format!("{call};"));
        }
        self.close();
    }

    /// A reduction, a scan or an exchange in the first region, each with barriers of its own.
    pub(crate) fn collective(&mut self) {
        if !self.claim(0, Access::Exclusive) {
            return;
        }
        let function = self.pick(&["reduce", "scan", "reverse"]);
        let value = self.value(UINT);
        self.take_in(&format!("{function}(m0, item, items, {value})"), UINT);
        // The epoch goes on, since their barriers do not order global memory.
        self.has_met_barrier = true;
    }

    fn load_own(&mut self, index: usize, region: Region, ownership: Ownership) {
        let pointer = self.pointer(index, false);
        if let Some(vector) = self.whole_block(region, ownership) {
            let load = format!("vload{}({}, {pointer})", vector.width, ownership.owner);
            return self.take_in(&load, vector);
        }
        let position = self.own_position(region, ownership);
        self.take_in(&format!("{pointer}[{position}]"), region.element);
    }

    /// At times, the vector that is all of a work-item's elements.
    fn whole_block(&mut self, region: Region, ownership: Ownership) -> Option<Type> {
        let is_vector = ownership.is_blocked && region.element.width == 1 && region.slots > 1;
        (is_vector && self.rng.bool()).then(|| region.element.scalar.of_width(region.slots))
    }

    fn any_region(&mut self) -> (usize, Region) {
        let index = self.rng.usize(..self.signature.regions.len());
        (index, self.signature.regions[index])
    }

    fn ownership(&mut self, region: Region) -> Ownership {
        let usual = Ownership {
            is_blocked: self.prefers_blocks && !region.is_local(),
            ..PLAIN
        };
        if region.place == Place::Restricted || !self.has_barriers || self.rng.bool() {
            return usual;
        }
        Ownership {
            owner: self.pick(&["item", "(items - 1 - item)", "((item + u0) % items)"]),
            is_blocked: self.rng.bool(),
        }
    }

    fn own_position(&mut self, region: Region, ownership: Ownership) -> String {
        let (owner, slots) = (ownership.owner, region.slots);
        let slot = match self.rng.u8(..6) {
            0 => format!("{} % {slots}", self.uniform()),
            1 => format!("{} % {slots}", self.expression(UINT, 0)),
            _ => self.rng.usize(..slots).to_string(),
        };
        if ownership.is_blocked {
            format!("{owner} * {slots} + {slot}")
        } else {
            format!("{slot} * items + {owner}")
        }
    }

    fn pointer(&mut self, index: usize, is_written: bool) -> String {
        if self.signature.regions[index].place != Place::MaybeAliased {
            return format!("m{index}");
        }
        match self.rng.u8(..if is_written { 5 } else { 8 }) {
            0 => format!("({} ? m{index} : m{index}b)", self.condition()),
            1 | 2 => format!("m{index}"),
            3 | 4 => format!("m{index}b"),
            _ => format!("m{index}c"),
        }
    }

    /// Tells whether the access may be made, after a barrier if need be.
    fn claim(&mut self, region: usize, access: Access) -> bool {
        let may_wait = self.has_barriers && self.is_uniform;
        if access == Access::Exclusive && !may_wait {
            return false;
        }
        if !self.epoch.allows(region, access) {
            if !may_wait {
                return false;
            }
            self.barrier();
        }
        self.epoch.add(region, access);
        true
    }
}
