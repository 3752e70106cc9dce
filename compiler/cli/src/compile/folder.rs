//! The output folder, in which only the files that an earlier run wrote are replaced.

use std::path::Path;

use anyhow::{Context, Result};

use super::Emit;
use super::name::Name;
use crate::escape;
use crate::writing::{Files, OwnFiles, Staged};

pub struct Folder<'a> {
    path: &'a Path,
    /// The file that lists what was written. Each form of each model has its own, so that they can share a folder.
    list: String,
    model: &'a Path,
}

impl<'a> Folder<'a> {
    pub fn new(path: &'a Path, name: &Name, emit: Emit, model: &'a Path) -> Self {
        Self { path, list: format!(".{name}{}.tensorlet", if emit == Emit::C { ".c" } else { "" }), model }
    }

    pub fn check_free(&self, names: [&String; 2]) -> Result<()> {
        self.while_locked(|own, _staged| own.check(names, &[self.model]))
    }

    pub fn write(&self, files: &Files) -> Result<()> {
        self.while_locked(|own, mut staged| {
            own.replace(files, &[self.model], &mut staged)?;
            staged.commit()
        })
    }

    fn while_locked(&self, work: impl FnOnce(OwnFiles, Staged) -> Result<()>) -> Result<()> {
        Staged::lock([self.path])
            .and_then(|staged| work(OwnFiles::read(self.path, &self.list)?, staged))
            .with_context(|| format!("cannot write to {}", escape::path(self.path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_and_a_crate_of_one_name_leave_each_other_alone() -> Result<()> {
        let (folder, name) = (tempfile::tempdir()?, Name::new("kws")?);
        for (emit, file) in [(Emit::Rust, "Cargo.toml"), (Emit::C, "kws.h"), (Emit::Rust, "Cargo.toml")] {
            let files = [(file.to_owned(), Vec::new())].into();
            Folder::new(folder.path(), &name, emit, Path::new("kws.tflite")).write(&files)?;
        }
        assert!(["Cargo.toml", "kws.h"].iter().all(|file| folder.path().join(file).exists()));
        Ok(())
    }
}
