//! A kernel's costs by source line, each with the Nyuzi instructions that ran for it.

use std::collections::BTreeMap;

use axi::{Activity, Cost};
use nyuzi_isa::code_object::Metadata;
use nyuzi_isa::{CustomOpcode, Instruction};

use crate::kernel::KernelProfile;

pub(crate) struct Line {
    /// 0 for code that has no line.
    pub(crate) number: u32,
    /// Its file, if that is not the kernel's own.
    pub(crate) other_file: Option<String>,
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

/// What instructions are booked on, in the order in which it is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin<'a> {
    /// The code around the kernel's body.
    Context,
    OwnLine(u32),
    /// A file's index in the source map, and a line of it.
    OtherLine(u32, u32),
    /// A routine that has no source, such as software floating point.
    Routine(&'a str),
}

struct Sources<'a> {
    metadata: &'a Metadata,
    own_file: Option<u32>,
    /// The lines of each file of the source map, or else those of the one source.
    texts: Vec<Vec<&'a str>>,
}

impl<'a> Sources<'a> {
    fn of(kernel: &'a KernelProfile) -> Self {
        let metadata = &kernel.code.metadata;
        let map = &metadata.source_map;
        let in_kernel = kernel
            .costs
            .keys()
            .filter(|&&it| metadata.routine_at(it).is_none());
        let mut outermost = in_kernel.filter_map(|&it| map.frames(map.position_at(it)?).last());
        let own_file = outermost.next().map(|frame| frame.file);
        let split =
            |text: &'a Option<String>| Vec::from_iter(text.iter().flat_map(|it| it.lines()));
        let mut texts: Vec<_> = map.texts.iter().map(split).collect();
        if texts.is_empty() {
            texts.resize(own_file.unwrap_or(0) as usize, Vec::new());
            texts.extend(metadata.sources.iter().find(|it| it.is_some()).map(split));
        }
        Self {
            metadata,
            own_file,
            texts,
        }
    }

    fn origin(&self, offset: u32) -> Origin<'a> {
        let map = &self.metadata.source_map;
        let frame = map.position_at(offset).and_then(|it| map.main_frame(it));
        let line = frame.map_or_else(|| self.metadata.line_at(offset), |frame| frame.line);
        match (frame, line) {
            (Some(frame), line) if Some(frame.file) != self.own_file => {
                Origin::OtherLine(frame.file, line)
            }
            (_, 0) => match self.metadata.routine_at(offset) {
                Some((_, name)) => Origin::Routine(name),
                None => Origin::Context,
            },
            (_, line) => Origin::OwnLine(line),
        }
    }

    fn text(&self, file: u32, number: u32) -> &'a str {
        let lines = self.texts.get(file as usize);
        let line = lines.and_then(|lines| lines.get(number.checked_sub(1)? as usize));
        line.map_or("", |line| line.trim_end())
    }

    /// With no cost yet.
    fn line(&self, origin: Origin<'_>) -> Line {
        let mut line = Line {
            number: 0,
            other_file: None,
            text: String::new(),
            cost: Cost::default(),
            instructions: Vec::new(),
        };
        match origin {
            Origin::Context => {
                line.text = "(loading arguments and asking for wavefronts)".to_owned()
            }
            Origin::Routine(name) => line.text = format!("(the routine {name})"),
            Origin::OwnLine(number) => {
                line.number = number;
                line.text = self.text(self.own_file.unwrap_or(0), number).to_owned();
            }
            Origin::OtherLine(file, number) => {
                let name = self
                    .metadata
                    .source_map
                    .path(file)
                    .unwrap_or("another module");
                line.number = number;
                line.text = format!("{name}: {}", self.text(file, number).trim_start());
                line.other_file = Some(name.replace(char::is_control, " "));
            }
        }
        line
    }
}

pub(crate) fn lines(kernel: &KernelProfile) -> Vec<Line> {
    let sources = Sources::of(kernel);
    let mut lines: BTreeMap<Origin<'_>, Line> = BTreeMap::new();
    for (&offset, &cost) in &kernel.costs {
        let text = kernel.word_at(offset).map(|word| {
            let custom = CustomOpcode::print(&kernel.code.metadata.custom_opcodes, word);
            custom.unwrap_or_else(|| Instruction::decode(word).to_string())
        });
        let line = lines
            .entry(sources.origin(offset))
            .or_insert_with_key(|&origin| sources.line(origin));
        line.cost += cost;
        line.instructions.push(Located {
            offset,
            text: text.unwrap_or_default(),
            cost,
        });
    }
    let origins: Vec<Origin<'_>> = lines.keys().copied().collect();
    for pair in origins.windows(2) {
        if let &[Origin::OwnLine(first), Origin::OwnLine(next)] = pair
            && next - first <= MOST_IDLE_LINES
        {
            let between = (first + 1..next).map(Origin::OwnLine);
            lines.extend(between.map(|origin| (origin, sources.line(origin))));
        }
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
