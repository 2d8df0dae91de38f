//! A random kernel's parameters, and arguments for them.

use fastrand::Rng;

use crate::description::{Argument, Dimension};
use crate::types::{Scalar, Type, UINT};

/// The most work-items in a group.
pub(crate) const GROUP_ITEMS: usize = 256;
/// An input has two elements for each work-item, and this many more.
pub(crate) const SPARE_ELEMENTS: usize = 64;
/// How many counters each kind of atomic has. Half of them are for those whose returns are checked.
pub(crate) const COUNTERS: usize = 8;
/// The operations of atomics, each with its result from `old` and `x`.
pub(crate) const ATOMICS: [(&str, &str); 7] = [
    ("add", "old + x"),
    ("sub", "old - x"),
    ("min", "min(old, x)"),
    ("max", "max(old, x)"),
    ("and", "old & x"),
    ("or", "old | x"),
    ("xor", "old ^ x"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    LocalVariable,
    LocalArgument,
    Global,
    Restricted,
    /// Behind three pointers, one of them to `const`, which a launch may or may not make equal.
    MaybeAliased,
}

/// Memory that a work-group has to itself.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub(crate) place: Place,
    pub(crate) element: Type,
    /// Its elements for each work-item.
    pub(crate) slots: usize,
}

impl Region {
    pub(crate) fn is_local(self) -> bool {
        matches!(self.place, Place::LocalVariable | Place::LocalArgument)
    }
}

/// A buffer that nothing writes.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub(crate) element: Type,
    /// Its declaration before the type, and after the star.
    qualifiers: (&'static str, &'static str),
}

impl Input {
    /// Such a buffer has only the spare elements.
    pub(crate) fn is_constant(self) -> bool {
        self.qualifiers.0 == "constant"
    }
}

pub(crate) struct Signature {
    pub(crate) regions: Vec<Region>,
    pub(crate) inputs: Vec<Input>,
    /// How many `ulong` results each work-item has.
    pub(crate) results: usize,
}

impl Signature {
    pub(crate) fn random(types: &[Type], results: usize, rng: &mut Rng) -> Self {
        // The fourth element of a vector of three is undefined.
        let element = |rng: &mut Rng| match types[rng.usize(..types.len())] {
            Type { scalar, width } if width == 3 || rng.u8(..4) == 0 => scalar.of_width(1),
            whole => whole,
        };
        let mut regions = vec![Region {
            place: [Place::LocalVariable, Place::LocalArgument][rng.usize(..2)],
            element: UINT,
            slots: rng.usize(1..=2),
        }];
        for place in [
            Place::LocalVariable,
            Place::LocalArgument,
            Place::Global,
            Place::Restricted,
            Place::MaybeAliased,
        ] {
            if rng.bool() {
                let element = element(rng);
                let slots = rng.usize(1..=if element.width == 1 { 4 } else { 2 });
                regions.push(Region {
                    place,
                    element,
                    slots,
                });
            }
        }
        let qualifiers = [
            ("global", ""),
            ("global const", ""),
            ("global const", " restrict"),
            ("constant", ""),
        ];
        let inputs = (0..rng.usize(1..=3)).map(|_| Input {
            element: element(rng),
            qualifiers: qualifiers[rng.usize(..qualifiers.len())],
        });
        Self {
            regions,
            inputs: inputs.collect(),
            results,
        }
    }

    /// The declarations, in the order of [`Self::arguments`].
    pub(crate) fn parameters(&self) -> Vec<String> {
        let mut list = [
            "global ulong *results",
            "global uint *counters",
            "global ulong *wide_counters",
            "uint u0",
            "uint u1",
        ]
        .map(String::from)
        .to_vec();
        for (index, input) in self.inputs.iter().enumerate() {
            let (before, after) = input.qualifiers;
            list.push(format!("{before} {} *{after} in{index}", input.element));
        }
        for (index, &Region { place, element, .. }) in self.regions.iter().enumerate() {
            match place {
                Place::LocalVariable => {}
                Place::LocalArgument => list.push(format!("local {element} *m{index}")),
                Place::Global => list.push(format!("global {element} *m{index}")),
                Place::Restricted => list.push(format!("global {element} *restrict m{index}")),
                Place::MaybeAliased => list.extend([
                    format!("global {element} *m{index}"),
                    format!("global {element} *m{index}b"),
                    format!("global const {element} *m{index}c"),
                ]),
            }
        }
        list
    }

    pub(crate) fn arguments(&self, range: &[Dimension], rng: &mut Rng) -> Vec<Argument> {
        let items: usize = range.iter().map(|it| it.grid).product();
        let group_items: usize = range.iter().map(|it| it.group).product();
        let ulong = Scalar::Ulong.of_width(1);
        // The word after the counters sums up what atomics return.
        let counters = ATOMICS.len() * COUNTERS + 1;
        let mut list = vec![
            Argument::Output(ulong.random_bytes(items * self.results, rng)),
            Argument::Output(UINT.random_bytes(counters, rng)),
            Argument::Output(ulong.random_bytes(counters, rng)),
            Argument::Value(rng.u32(..8).to_le_bytes().into()),
            Argument::Value(rng.u32(..).to_le_bytes().into()),
        ];
        for input in &self.inputs {
            let count = if input.is_constant() { 0 } else { 2 * items } + SPARE_ELEMENTS;
            list.push(Argument::Input(input.element.random_bytes(count, rng)));
        }
        for &Region {
            place,
            element,
            slots,
        } in &self.regions
        {
            let buffer = |rng: &mut Rng| Argument::Output(element.random_bytes(items * slots, rng));
            match place {
                Place::LocalVariable => {}
                Place::LocalArgument => {
                    list.push(Argument::Local(group_items * slots * element.bytes()));
                }
                Place::Global | Place::Restricted => list.push(buffer(rng)),
                Place::MaybeAliased => {
                    let first = list.len();
                    list.push(buffer(rng));
                    for _ in 0..2 {
                        list.push(match rng.u8(..3) {
                            0 => buffer(rng),
                            _ => Argument::Alias(first),
                        });
                    }
                }
            }
        }
        list
    }
}
