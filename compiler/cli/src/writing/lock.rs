//! One command at a time writes to a folder, and keeps its temporary files where the next will find them.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind::{AlreadyExists, NotFound};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Result, ensure};
use same_file::Handle;

use super::DeferredInterrupts;
use crate::escape;

/// Within the locked folder, since a rename cannot leave its file system.
const SCRATCH: &str = ".tensorlet.part";
const LOCK_FILE: &str = "lock";
const RETRY_AFTER: Duration = Duration::from_millis(10);

pub struct Lock {
    scratch: PathBuf,
    temporary_files: usize,
    /// The system unlocks it when the process ends, however that happens.
    _locked: Handle,
}

impl Lock {
    /// Waits for any other command to finish with `folder`.
    pub fn take(folder: &Path, interrupts: &DeferredInterrupts) -> Result<Self> {
        let scratch = folder.join(SCRATCH);
        let is_foreign = scratch.is_symlink() || scratch.is_file() || scratch.join(LOCK_FILE).is_symlink();
        ensure!(!is_foreign, "{} is in the way", escape::path(&scratch));
        loop {
            match try_lock(&scratch) {
                Ok(Some(locked)) => {
                    let lock = Self { scratch, temporary_files: 0, _locked: locked };
                    // A command that was killed has left its own.
                    lock.remove_temporary_files()?;
                    return Ok(lock);
                }
                Err(error) if !matches!(error.kind(), NotFound | AlreadyExists) => {
                    return Err(error.into());
                }
                // Another command holds the lock, or is just removing it.
                _ => interrupts.check()?,
            }
            thread::sleep(RETRY_AFTER);
        }
    }

    /// A free name. The file goes when the lock does.
    pub fn temporary_file(&mut self) -> PathBuf {
        self.temporary_files += 1;
        self.scratch.join(self.temporary_files.to_string())
    }

    fn remove_temporary_files(&self) -> io::Result<()> {
        for entry in self.scratch.read_dir()? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().parse::<usize>().is_ok() {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.remove_temporary_files();
        _ = fs::remove_file(self.scratch.join(LOCK_FILE));
        _ = fs::remove_dir(&self.scratch);
    }
}

fn try_lock(scratch: &Path) -> io::Result<Option<Handle>> {
    let path = scratch.join(LOCK_FILE);
    fs::create_dir_all(scratch)?;
    let file = File::options().write(true).create(true).truncate(false).open(&path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        outcome => outcome?,
    }
    // The last holder may have removed the file since it was opened.
    let locked = Handle::from_file(file)?;
    Ok((locked == Handle::from_path(path)?).then_some(locked))
}
