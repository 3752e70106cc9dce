//! Reads the inner loops of the `sdot` kernels in the command for Jetson, since an emulator cannot time them.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::{setup, workspace};

const MACS_IN_SDOT: usize = 16;
const MIN_MACS_FOR_AN_INSTRUCTION: usize = 10;

/// A loop with fewer is for a lone pixel, where each weight is loaded for one use.
const SDOTS_IN_A_TILE: usize = 32;

/// With and without a fused ReLU.
const TILE_LOOPS: usize = 2;

struct Instruction<'a> {
    address: u64,
    mnemonic: &'a str,
    operands: &'a str,
}

/// Every loop over a tile takes at most 0.1 instructions a MAC, and no `sdot` loop stores or reloads.
pub fn check(program: &Path) -> Result<()> {
    setup::AARCH64_OBJDUMP.ensure()?;
    let shell = workspace::shell("")?;
    let objdump = shell.cmd(setup::AARCH64_OBJDUMP.name).args(["--disassemble", "--no-show-raw-insn"]);
    check_listing(&objdump.arg(program).quiet().read()?, TILE_LOOPS)
}

fn check_listing(listing: &str, wanted_tile_loops: usize) -> Result<()> {
    let code: Vec<_> = listing.lines().filter_map(Instruction::parse).collect();
    let mut tile_loops = 0;
    for body in inner_loops(&code) {
        let (start, sdots) = (body[0].address, body.iter().filter(|it| it.mnemonic == "sdot").count());
        if sdots == 0 {
            continue;
        }
        let (len, macs) = (body.len(), sdots * MACS_IN_SDOT);
        println!("{start:#x}: {len} instructions for {macs} MACs, {:.3} each", len as f64 / macs as f64);
        ensure!(!body.iter().any(Instruction::is_spill), "the loop at {start:#x} spills");
        if sdots >= SDOTS_IN_A_TILE {
            ensure!(len * MIN_MACS_FOR_AN_INSTRUCTION <= macs, "the loop at {start:#x} is too long");
            tile_loops += 1;
        }
    }
    ensure!(
        tile_loops >= wanted_tile_loops,
        "{tile_loops} inner loops have {SDOTS_IN_A_TILE} sdot instructions"
    );
    Ok(())
}

/// The stretches with no branch but the last, which goes back to their start.
fn inner_loops<'a>(code: &'a [Instruction<'a>]) -> impl Iterator<Item = &'a [Instruction<'a>]> {
    code.split_inclusive(Instruction::is_branch).filter_map(|stretch| {
        let target = stretch.last()?.target()?;
        Some(&stretch[stretch.iter().position(|it| it.address == target)?..])
    })
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.trim().splitn(3, '\t');
        let address = u64::from_str_radix(fields.next()?.strip_suffix(':')?, 16).ok()?;
        Some(Self { address, mnemonic: fields.next()?, operands: fields.next().unwrap_or("") })
    }

    fn is_branch(&self) -> bool {
        self.mnemonic.starts_with("b.")
            || ["b", "bl", "br", "blr", "ret", "cbz", "cbnz", "tbz", "tbnz"].contains(&self.mnemonic)
    }

    /// The last operand, which a symbol or a comment may follow.
    fn target(&self) -> Option<u64> {
        let last = self.operands.split(['<', '/']).next()?.rsplit(',').next()?.trim();
        u64::from_str_radix(last.trim_start_matches("0x"), 16).ok()
    }

    /// The loops have nothing of their own to store, and nothing on the stack to load.
    fn is_spill(&self) -> bool {
        self.mnemonic.starts_with("st") || self.operands.contains("[sp") || self.operands.contains("[x29")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A loop of `sdots` products, `others` and a branch.
    fn outcome(sdots: usize, others: &[&str]) -> Result<(), String> {
        let products = vec!["sdot\tv0.4s, v1.16b, v2.4b[0]"; sdots];
        let lines = [&["mov\tx0, #0"], &products[..], others, &["b.ne\t4 <kernel+0x4>  // b.any"]].concat();
        let lines: Vec<_> =
            lines.iter().enumerate().map(|(at, text)| format!("  {:x}:\t{text}", 4 * at)).collect();
        check_listing(&lines.join("\n"), 1).map_err(|error| error.to_string())
    }

    #[test]
    fn a_loop_must_be_there_be_short_and_not_spill() {
        let load = "ldr\tq1, [x1], #16";
        assert_eq!(outcome(32, &[load; 18]), Ok(()));
        assert_eq!(outcome(32, &[load; 19]).unwrap_err(), "the loop at 0x4 is too long");
        for spill in ["ldr\tq1, [sp, #16]", "stp\tq0, q1, [x8]"] {
            assert_eq!(outcome(32, &[spill]).unwrap_err(), "the loop at 0x4 spills");
        }
        assert_eq!(outcome(8, &[]).unwrap_err(), "0 inner loops have 32 sdot instructions");
    }
}
