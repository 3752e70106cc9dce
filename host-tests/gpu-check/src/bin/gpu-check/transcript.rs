//! The report: all that the command prints, also in a file.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// It has no buffer, so a run that hangs or is killed leaves what it had found.
pub(crate) struct Transcript {
    pub(crate) file: File,
}

impl Transcript {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let advice = || format!("{} cannot be written; name another file with --report", path.display());
        Ok(Self { file: File::create(path).with_context(advice)? })
    }
}

impl Write for Transcript {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The file is worth finishing even if the terminal has gone.
        io::stdout().write_all(bytes).ok();
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
