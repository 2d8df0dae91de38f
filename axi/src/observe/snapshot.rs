//! What is needed to run a command again, once it has ended.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

/// Memory and the shared cache as they were when a command began.
#[derive(Default)]
pub struct Snapshot {
    /// The old words of each line that has changed since, by its device address.
    pub lines: HashMap<u32, [u32; 16]>,
    /// The lines that the shared cache held, and whether each was dirty.
    pub cached: Vec<(u32, bool)>,
    /// Whether the command had the accelerator to itself and touched only memory. If not, running
    /// it again would tell nothing.
    pub is_whole: bool,
    /// Keeps those device addresses from being given to other memory.
    pub pins: Option<Arc<dyn Any + Send + Sync>>,
}
