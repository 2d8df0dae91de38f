//! What Linux tells of this process's memory.
//!
//! The files are those of `/proc/thread-self`, as `/proc/self` shows no memory once the main thread
//! has exited.

mod map;
mod pages;

pub(super) use map::{Area, HostMap, Run};
pub(super) use pages::PageProber;
