//! What is known of a dispatch before it starts.

use std::ops::Range;
use std::sync::Arc;

use host::Mutex;
use nyuzi_isa::code_object::{CodeObject, SourceTrace};
use nyuzi_isa::convention::site::{Placed, Site};

use crate::Launch;
use crate::commands::Footprint;
use crate::findings::line_key;

/// The most characters that a report shows of a line of source.
const MAX_SHOWN_CHARACTERS: usize = 160;

/// A [`Launch`], with all that the finalizer has said of its code.
pub struct Setup {
    /// Its own probes are not looked at.
    pub launch: Launch,
    /// What its events refer to.
    pub sites: Arc<[Site]>,
    /// The code with those sites, for its source map and the texts of that.
    pub code: Arc<CodeObject>,
    /// Where the source's variables lie.
    pub layout: Arc<[Placed]>,
}

/// What only the host knows of a dispatch's arguments.
#[derive(Clone, Default)]
pub struct Terms {
    /// The group memory that arguments are given, with their names.
    pub group_arguments: Vec<(String, Range<u32>)>,
    /// The buffers that arguments are given, if their flags or their bounds are not their memory's.
    pub grants: Vec<Grant>,
    /// Gets what the dispatch has accessed in global memory.
    pub footprint: Option<Arc<Mutex<Footprint>>>,
}

/// A buffer that a kernel is given.
#[derive(Clone)]
pub struct Grant {
    /// The name of the argument.
    pub argument: String,
    /// Its memory.
    pub addresses: Range<u64>,
    /// Whether that is a part of a larger buffer's.
    pub is_part: bool,
    /// Whether the kernel may read it.
    pub may_read: bool,
    /// Whether the kernel may write it.
    pub may_write: bool,
}

impl From<Launch> for Setup {
    fn from(launch: Launch) -> Self {
        Self {
            sites: launch.probes.iter().map(Site::from).collect(),
            code: Arc::default(),
            layout: Arc::default(),
            launch,
        }
    }
}

impl Setup {
    fn position(&self, probe: u32) -> Option<u32> {
        *self.code.metadata.source_map.probes.get(probe as usize)?
    }

    fn file(&self, probe: u32) -> Option<u32> {
        let positions = &self.code.metadata.source_map.positions;
        Some(positions.get(self.position(probe)? as usize)?.file)
    }

    pub(crate) fn trace(&self, probe: u32) -> SourceTrace {
        self.code.metadata.source_map.trace(self.position(probe))
    }

    pub(crate) fn line_key(&self, probe: u32) -> u64 {
        let map = &self.code.metadata.source_map;
        let file = self.file(probe).and_then(|it| map.path(it));
        line_key(file, self.sites[probe as usize].line)
    }

    /// The text of a probe's line, made safe for a terminal.
    pub(crate) fn source_line(&self, probe: u32) -> Option<String> {
        let texts = &self.code.metadata.source_map.texts;
        let text = texts.get(self.file(probe)? as usize)?.as_ref()?;
        let line = self.sites[probe as usize].line.checked_sub(1)?;
        let line = text.lines().nth(line as usize)?.trim();
        let shown = String::from_iter(line.chars().take(MAX_SHOWN_CHARACTERS));
        let rest = if shown.len() < line.len() { " ..." } else { "" };
        (!line.is_empty()).then(|| shown.replace(char::is_control, " ") + rest)
    }
}
