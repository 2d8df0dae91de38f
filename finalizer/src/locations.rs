//! Collects the source locations of a program into the code object's source map.

use std::cell::RefCell;

use hsail::source_info;
use nyuzi_isa::code_object::{SourceFile, SourceMap, SourcePosition};
use rustc_hash::FxHashMap;

use crate::ir::Location;

#[derive(Default)]
pub(crate) struct Locations(RefCell<Tables>);

#[derive(Default)]
struct Tables {
    map: SourceMap,
    files: FxHashMap<SourceFile, u32>,
    functions: FxHashMap<String, u32>,
    positions: FxHashMap<SourcePosition, u32>,
}

/// The index of `item` in `list`, to which it is added if it is new.
fn intern<T: Clone + Eq + std::hash::Hash>(
    indices: &mut FxHashMap<T, u32>,
    list: &mut Vec<T>,
    item: T,
) -> u32 {
    *indices.entry(item).or_insert_with_key(|item| {
        list.push(item.clone());
        list.len() as u32 - 1
    })
}

impl Locations {
    /// A line of a module's HSAIL. `call` is where the finalizer inlines the function, if it does.
    pub(crate) fn of_hsail(
        &self,
        module: usize,
        function: &str,
        line: u32,
        call: Location,
    ) -> Location {
        self.add(SourceFile::Module(module as u32), function, [line, 0], call)
    }

    /// What a `loc` names, with the calls that the front end has inlined it through.
    pub(crate) fn of_source(&self, source: &source_info::Location, call: Location) -> Location {
        let outermost_first = source.inlined_at.iter().rev().chain([&source.frame]);
        outermost_first.fold(call, |call, frame| {
            let file = SourceFile::Path(frame.file.to_string());
            self.add(file, &frame.function, [frame.line, frame.column], call)
        })
    }

    fn add(
        &self,
        file: SourceFile,
        function: &str,
        [line, column]: [u32; 2],
        call: Location,
    ) -> Location {
        let tables = &mut *self.0.borrow_mut();
        let map = &mut tables.map;
        let mut position = SourcePosition::default();
        position.file = intern(&mut tables.files, &mut map.files, file);
        position.function = intern(&mut tables.functions, &mut map.functions, function.into());
        position.line = line;
        position.column = column;
        position.inlined_at = call.index;
        let index = intern(&mut tables.positions, &mut map.positions, position);
        Location {
            index: Some(index),
            line,
            is_software_float: false,
        }
    }

    /// It has no spans and no probes yet.
    pub(crate) fn into_map(self) -> SourceMap {
        self.0.into_inner().map
    }
}
