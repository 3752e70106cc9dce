//! An input file, which is read whole only once its start and its length have passed.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Error, Result, ensure};
use tensorlet_compiler::NpyHeader;

use super::raw;
use crate::samples::MAX_BYTES;

pub struct InputFile {
    /// A raw file has none.
    pub header: Option<NpyHeader>,
    /// Enough to tell what it is.
    start: Vec<u8>,
    /// A pipe has none.
    pub length: Option<usize>,
    rest: File,
}

impl InputFile {
    pub fn open(path: &Path, is_surely_raw: bool) -> Result<Self> {
        let (rest, mut start) = (File::open(path)?, Vec::new());
        (&rest).take(NpyHeader::MAX_BYTES as u64).read_to_end(&mut start)?;
        let metadata = rest.metadata()?;
        let length = metadata.is_file().then(|| metadata.len().try_into().unwrap_or(usize::MAX));
        let header = start.starts_with(NpyHeader::MAGIC).then(|| NpyHeader::parse(&start));
        if header.is_none() {
            check_is_raw(path, &start, is_surely_raw)?;
        }
        Ok(Self { header: header.transpose().map_err(Error::msg)?, start, length, rest })
    }

    pub fn read_whole(self) -> Result<Vec<u8>> {
        let Self { start: mut bytes, length, rest, .. } = self;
        check_limit(length.unwrap_or(0))?;
        bytes.try_reserve_exact(length.unwrap_or(0).saturating_sub(bytes.len()))?;
        rest.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
        check_limit(bytes.len())?;
        Ok(bytes)
    }
}

fn check_is_raw(path: &Path, start: &[u8], is_surely_raw: bool) -> Result<()> {
    ensure!(
        !start.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer; fetch the data itself with `git lfs pull`"
    );
    if !is_surely_raw {
        ensure!(
            !start.starts_with(b"PK\x03\x04"),
            "it is a .npz or zip archive; write one array with numpy.save"
        );
        ensure!(
            raw::is_named_so(path),
            "not a .npy file; write one with numpy.save, or for raw elements name it *.bin or give --raw"
        );
    }
    Ok(())
}

fn check_limit(bytes: usize) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "it is larger than the limit of 2 GiB; split its samples among several runs");
    Ok(())
}
