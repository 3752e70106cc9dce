//! Writes a command's files whole or not at all, and at no cost to any file of the user's.

mod interrupts;
mod lock;
mod own_files;
mod results;
mod staged;

use std::collections::BTreeMap;

pub(crate) use self::interrupts::DeferredInterrupts;
pub(crate) use self::own_files::OwnFiles;
pub use self::results::Results;
pub use self::staged::Staged;

/// The bytes of files, by their paths within a folder.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;
