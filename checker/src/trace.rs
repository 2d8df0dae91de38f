//! The instruction trace.

use std::fmt::Write;
use std::str::FromStr;

use axi::Event;
use nyuzi_isa::convention::{Notation, Subject};

use crate::finding::id_text;
use crate::kind::ParseError;

/// Whose instructions are traced. It parses from `all`, `group=X[,Y,Z]` or `item=X[,Y,Z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Traced {
    /// Those of every work-item.
    All,
    /// Those of the work-group with this id.
    Group([u32; 3]),
    /// Those of the work-item with this absolute id.
    Item([u32; 3]),
}

impl FromStr for Traced {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let id = |numbers: &str| {
            let mut id = [0; 3];
            for (axis, number) in numbers.split(',').enumerate() {
                *id.get_mut(axis)? = number.trim().parse().ok()?;
            }
            Some(id)
        };
        let traced = match text.trim().split_once(['=', ':']) {
            Some(("group", numbers)) => id(numbers).map(Self::Group),
            Some(("item", numbers)) => id(numbers).map(Self::Item),
            _ => matches!(text.trim(), "all" | "1").then_some(Self::All),
        };
        let choices = "all, group=X[,Y,Z] and item=X[,Y,Z]";
        traced.ok_or_else(|| ParseError(format!("`{text}` is none of {choices}")))
    }
}

impl Traced {
    fn shows(self, event: &Event<'_>, lane: usize) -> bool {
        match self {
            Self::All => true,
            Self::Group(id) => event.wavefront.group_id == id,
            Self::Item(id) => event.wavefront.work_item(lane) == id,
        }
    }

    /// Appends the line for an event, if it has one.
    pub(crate) fn write(self, text: &mut String, line: u32, subject: &Subject, event: &Event<'_>) {
        let mut lanes = event
            .active_lanes()
            .filter(|&it| self.shows(event, it))
            .peekable();
        let Some(&first) = lanes.peek() else {
            return;
        };
        match subject {
            Subject::Instruction(instruction) => {
                let lane = if matches!(self, Self::Item(_)) {
                    first
                } else {
                    0
                };
                let id = id_text(event.wavefront.work_item(lane));
                let mask = event.lanes;
                _ = writeln!(text, "{id} {mask:04x} {line:>5}  {instruction}");
            }
            Subject::Value(name, notation) => {
                let mut values: Vec<_> = lanes
                    .map(|it| number(event.values[it], *notation))
                    .collect();
                if values.iter().all(|value| *value == values[0]) {
                    values.truncate(1);
                }
                _ = writeln!(text, "{:25}{name} = {}", "", values.join(" "));
            }
            _ => {}
        }
    }
}

fn number(bits: u64, notation: Notation) -> String {
    match notation {
        Notation::Unsigned => bits.to_string(),
        Notation::Signed => (bits as i64).to_string(),
        Notation::Single => format!("{:?}", f32::from_bits(bits as u32)),
        Notation::Double => format!("{:?}", f64::from_bits(bits)),
        Notation::Hexadecimal => format!("{bits:#x}"),
    }
}
