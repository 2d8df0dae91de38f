//! `--out`: the files that buffers are written to.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::binding::position;
use super::call::{Call, CallOptions};
use crate::array::{Array, DataFile, Format};
use crate::files;

/// One `--out`.
#[derive(Clone)]
pub(super) struct Saved {
    /// The parameter's name or position.
    name: String,
    pub(super) file: DataFile,
}

impl FromStr for Saved {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
        let (name, file) = parts.context("name the buffer and its file, as in `sum=sum.npy`")?;
        Ok(Self {
            name: name.into(),
            file: DataFile::output(file)?,
        })
    }
}

impl Saved {
    /// The buffer, and the name that it has in an archive.
    fn named_array<'a>(&'a self, call: &'a Call) -> Result<(&'a str, &'a Array)> {
        let parameter = &call.kernel.parameters()[position(&call.kernel, &self.name)?];
        let name = match &self.file.format {
            Format::Npz(Some(name)) => name,
            _ => parameter.name().trim_start_matches('%'),
        };
        Ok((name, call.array(&self.name)?))
    }

    fn shares_archive_with(&self, other: &Self) -> bool {
        let is_archive = |it: &Self| matches!(it.file.format, Format::Npz(_));
        is_archive(self) && is_archive(other) && self.file.path == other.file.path
    }
}

/// The outputs for each file. Only an archive has several.
fn by_file(outputs: &[Saved]) -> Vec<Vec<&Saved>> {
    let mut groups: Vec<Vec<&Saved>> = Vec::new();
    for saved in outputs {
        match groups
            .iter_mut()
            .find(|it| it[0].shares_archive_with(saved))
        {
            Some(group) => group.push(saved),
            None => groups.push(vec![saved]),
        }
    }
    groups
}

/// Fails now, rather than after the run, if a file could not be written.
pub(super) fn check(outputs: &[Saved], options: &CallOptions, call: &Call) -> Result<()> {
    for group in by_file(outputs) {
        let Saved { name, file } = group[0];
        let mut names = Vec::new();
        for saved in group {
            let (name, array) = saved.named_array(call)?;
            let fits = saved.file.check_holds(array);
            fits.with_context(|| files::refusal(&file.path))?;
            ensure!(
                !names.contains(&name),
                "{}: two of its arrays are named {name}",
                files::refusal(&file.path)
            );
            names.push(name);
        }
        match options.file_of(&call.kernel, name)? {
            Some(input) if input.is_updated_by(file) => files::check_update(&file.path)?,
            _ => files::check_outputs([&file.path], &[])?,
        }
    }
    Ok(())
}

pub(super) fn write(outputs: &[Saved], call: &Call) -> Result<()> {
    let mut encoded = Vec::new();
    for group in by_file(outputs) {
        let file = &group[0].file;
        let arrays = group.iter().map(|saved| saved.named_array(call));
        let contents = file.encode(&arrays.collect::<Result<Vec<_>>>()?);
        let contents = contents.with_context(|| files::refusal(&file.path))?;
        encoded.push((file.path.as_path(), contents));
    }
    files::write_all(&encoded)
}
