//! Finds the text of the source that a profile shows.

use nyuzi_isa::code_object::{CodeObject, SourceFile, SourceMap};

/// The most that is read of a file that a `loc` names.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// Fills in the texts of the source map. Without a map, the lines are taken to be those of one file,
/// which becomes the first of the code object's sources.
pub(super) fn load(code: &mut CodeObject) {
    if code.metadata.source_map.is_empty() {
        code.metadata.sources = vec![first_kernels_file(code).and_then(|file| text(code, &file))];
    } else {
        let files = code.metadata.source_map.files.iter();
        code.metadata.source_map.texts = files.map(|file| text(code, file)).collect();
    }
}

/// Fills in those texts of `map` that the modules of `code` did not hold themselves.
pub(super) fn load_missing(map: &mut SourceMap, code: &CodeObject) {
    for (file, known) in map.files.iter().zip(&mut map.texts) {
        *known = known.take().or_else(|| text(code, file));
    }
}

/// A module that came as BRIG is printed.
fn text(code: &CodeObject, file: &SourceFile) -> Option<String> {
    match file {
        SourceFile::Path(path) => {
            let metadata = std::fs::metadata(path).ok()?;
            if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
                return None;
            }
            Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
        }
        &SourceFile::Module(index) => match code.metadata.sources.get(index as usize) {
            Some(Some(text)) => Some(text.clone()),
            _ => Some(
                hsail::read_brig(code.brig.get(index as usize)?)
                    .ok()?
                    .to_string(),
            ),
        },
        _ => None,
    }
}

/// The file that the first `loc` of a kernel names, or else the first module with a kernel.
fn first_kernels_file(code: &CodeObject) -> Option<SourceFile> {
    let modules = code
        .brig
        .iter()
        .filter_map(|brig| hsail::read_brig(brig).ok());
    let (index, module) = (0..)
        .zip(modules)
        .find(|(_, it)| it.kernels().next().is_some())?;
    for statement in module.kernels().flat_map(|(_, kernel)| &kernel.body) {
        if let hsail::Statement::Annotation(hsail::Annotation::Loc(loc)) = statement {
            return Some(SourceFile::Path(
                String::from_utf8_lossy(&loc.file).into_owned(),
            ));
        }
    }
    Some(SourceFile::Module(index))
}
