//! A model of the cycles that a bench image takes, from a trace of it on the emulator.

mod price;
mod thumb;
mod trace;

use anyhow::{Context, Result};

use self::price::Price;
use self::thumb::Instruction;
use self::trace::{Site, Trace};
use crate::boards::board::{Board, Pipeline};
use crate::boards::firmware::Firmware;

/// What each miss of a flash cache costs, as on an STM32L4 at full speed.
const WAIT_STATES: u64 = 5;

#[derive(Clone, Copy, serde::Serialize)]
pub struct Cycles {
    /// With no wait states.
    pub cycles: u64,
    /// With the code and the weights in flash behind small caches. Only the M4 has a model of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_from_flash: Option<u64>,
}

/// `None` if the board's emulator takes no plugin.
pub fn measure(firmware: &Firmware, board: Board) -> Result<Option<Cycles>> {
    let Some(Trace { cache_misses, sites }) = Trace::record(firmware, board)? else { return Ok(None) };
    let cycles = match board.pipeline {
        Pipeline::CortexM0Plus => of_thumb(firmware, &sites, price::cortex_m0plus)?,
        Pipeline::CortexM4 => of_thumb(firmware, &sites, price::cortex_m4)?,
        Pipeline::CortexM55 => of_thumb(firmware, &sites, price::cortex_m55)?,
        Pipeline::Rv32 => sites.into_iter().map(price::rv32).sum(),
    };
    let cycles_from_flash =
        (board.pipeline == Pipeline::CortexM4).then_some(cycles + WAIT_STATES * cache_misses);
    Ok(Some(Cycles { cycles, cycles_from_flash }))
}

fn of_thumb(firmware: &Firmware, sites: &[Site], price: Price) -> Result<u64> {
    let (code, nothing) = (thumb::disassemble(&firmware.elf())?, Instruction::default());
    let cycles = |&site @ Site { address, .. }: &Site| {
        let it =
            code.get(&address).with_context(|| format!("cannot decode the instruction at {address:#x}"))?;
        let before = code.range(address.saturating_sub(4)..address).next_back();
        Ok(price(it, before.map_or(&nothing, |(_, before)| before), Site { size: it.size, ..site }))
    };
    sites.iter().map(cycles).sum()
}
