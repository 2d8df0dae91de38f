//! A kernel's costs by source line, each with the Nyuzi instructions that ran for it.

use std::collections::BTreeMap;

use axi::{Activity, Cost};
use nyuzi_isa::Instruction;

use crate::kernel::KernelProfile;

pub(crate) struct Line {
    /// 0 stands for the code around the kernel's body.
    pub(crate) number: u32,
    pub(crate) text: String,
    pub(crate) cost: Cost,
    pub(crate) instructions: Vec<Located>,
}

pub(crate) struct Located {
    pub(crate) offset: u32,
    pub(crate) text: String,
    pub(crate) cost: Cost,
}

/// Lines that cost nothing are shown for the sake of those around them, but no more in a row.
const MOST_IDLE_LINES: u32 = 12;

pub(crate) fn lines(kernel: &KernelProfile) -> Vec<Line> {
    let code = &kernel.code;
    let metadata = &kernel.code.metadata;
    let source: Vec<&str> = metadata
        .sources
        .iter()
        .flatten()
        .take(1)
        .flat_map(|it| it.lines())
        .collect();
    let blank = |number: u32| Line {
        number,
        text: match number.checked_sub(1) {
            Some(index) => source
                .get(index as usize)
                .map_or("", |it| it.trim_end())
                .to_owned(),
            None => "(loading arguments and asking for wavefronts)".to_owned(),
        },
        cost: Cost::default(),
        instructions: Vec::new(),
    };
    let mut lines: BTreeMap<u32, Line> = BTreeMap::new();
    for (&offset, &cost) in &kernel.costs {
        let word = code
            .image
            .get(offset as usize..)
            .and_then(|it| it.first_chunk());
        let instruction = word.map(|&bytes| Instruction::decode(u32::from_le_bytes(bytes)));
        let number = metadata.line_at(offset);
        let line = lines.entry(number).or_insert_with(|| blank(number));
        line.cost += cost;
        line.instructions.push(Located {
            offset,
            text: instruction.map_or_else(String::new, |it| it.to_string()),
            cost,
        });
    }
    let numbers: Vec<u32> = lines
        .keys()
        .copied()
        .filter(|&number| number != 0)
        .collect();
    for pair in numbers
        .windows(2)
        .filter(|pair| pair[1] - pair[0] <= MOST_IDLE_LINES)
    {
        lines.extend((pair[0] + 1..pair[1]).map(|number| (number, blank(number))));
    }
    lines.into_values().collect()
}

/// What its threads waited for most, and for how many cycles.
pub(crate) fn main_stall(cost: &Cost) -> Option<(Activity, u64)> {
    let stalls = Activity::ALL.iter().filter(|&&it| it != Activity::Issuing);
    let main = stalls
        .map(|&it| (it, cost.cycles[it]))
        .max_by_key(|&(_, cycles)| cycles);
    main.filter(|&(_, cycles)| cycles > 0)
}
