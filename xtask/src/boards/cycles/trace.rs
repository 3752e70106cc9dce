//! Counts each instruction of a bench image, with the QEMU plugin in `plugins/trace.c`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::boards::board::Board;
use crate::boards::firmware::Firmware;
use crate::boards::image::Image;
use crate::boards::plugins;

/// What ran between `bench_begin` and `bench_end`.
pub struct Trace {
    /// Of the flash's code and data caches together.
    pub cache_misses: u64,
    pub sites: Vec<Site>,
}

/// One instruction's counts.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub address: u64,
    /// QEMU 7 gets this wrong for a Thumb instruction near the end of a page.
    pub size: u64,
    pub runs: u64,
    /// The runs after which the next instruction was 2 bytes on, and 4.
    pub advances: [u64; 2],
    /// The bus transfers that misalignment added.
    pub misaligned: u64,
}

impl Site {
    /// The runs after which the next instruction was not the one that follows it.
    pub fn jumps(&self) -> u64 {
        self.runs - self.advances[usize::from(self.size == 4)]
    }
}

impl Trace {
    /// `None` if the board's emulator takes no plugin.
    pub fn record(firmware: &Firmware, board: Board) -> Result<Option<Self>> {
        let Some(plugin) = plugins::build("trace", firmware, board)? else { return Ok(None) };
        let [begin, end] =
            ["bench_begin", "bench_end"].map(|name| Image::function_address(&firmware.elf(), name));
        let plugin = format!("{plugin},begin={:x},end={:x},out=trace", begin?, end?);
        board.run_with(&firmware.elf(), firmware.folder(), &["-plugin", &plugin])?;
        Self::read(&firmware.folder().join("trace")).map(Some)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let mut rows =
            text.lines().map(|line| line.split(' ').map(str::parse).collect::<Result<Vec<u64>, _>>());
        let misses = rows.next().context("the firmware never reached bench_end")??;
        let site = |row: Result<Vec<u64>, _>| match row?[..] {
            [address, size, runs, by_two, by_four, misaligned] => {
                Ok(Site { address, size, runs, advances: [by_two, by_four], misaligned })
            }
            _ => bail!("the trace is cut short"),
        };
        Ok(Self { cache_misses: misses.iter().sum(), sites: rows.map(site).collect::<Result<_>>()? })
    }
}
