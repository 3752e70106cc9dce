//! Reads the inner loops of the NEON kernels from a program's disassembly, since an emulator cannot time them.

use std::path::Path;

use anyhow::{Result, ensure};

use super::disassembly::{self, Instruction};
use crate::{setup, workspace};

/// The loops that multiply with one kind of instruction.
struct Kind {
    name: &'static str,
    /// The starts of their mnemonics, and the arrangement of their results.
    products: (&'static [&'static str], &'static str),
    /// The multiply-adds of one.
    macs: usize,
    /// Those in one turn of the loop over a full tile. A loop with fewer loads each weight for fewer uses.
    tile_macs: usize,
    /// The most instructions in that turn.
    tile_instructions: usize,
}

/// A loop is of the first kind whose products it has.
const KINDS: [Kind; 5] = [
    Kind {
        name: "int8, smmla",
        products: (&["smmla"], ".4s"),
        macs: 32,
        tile_macs: 512,
        tile_instructions: 36,
    },
    Kind {
        name: "int8, sdot",
        products: (&["sdot"], ".4s"),
        macs: 16,
        tile_macs: 512,
        tile_instructions: 51,
    },
    Kind {
        name: "int8, smull",
        products: (&["smull", "smlal"], ".8h"),
        macs: 8,
        tile_macs: 256,
        tile_instructions: 72,
    },
    Kind {
        name: "int16, smlal",
        products: (&["smlal"], ".4s"),
        macs: 4,
        tile_macs: 128,
        tile_instructions: 64,
    },
    Kind {
        name: "float32, fmla",
        products: (&["fmla"], ".4s"),
        macs: 4,
        tile_macs: 96,
        tile_instructions: 45,
    },
];

impl Kind {
    fn is_product(&self, instruction: &Instruction<'_>) -> bool {
        let (mnemonics, arrangement) = self.products;
        mnemonics.iter().any(|start| instruction.mnemonic.starts_with(start))
            && instruction.operands.split(',').next().is_some_and(|result| result.ends_with(arrangement))
    }
}

/// No innermost loop that multiplies vectors spills, and each kind has a short loop over a full tile.
pub fn check(program: &Path) -> Result<()> {
    setup::AARCH64_OBJDUMP.ensure()?;
    let shell = workspace::shell("")?;
    let objdump =
        shell.cmd(setup::AARCH64_OBJDUMP.name).args(["--disassemble", "--demangle", "--no-show-raw-insn"]);
    check_listing(&objdump.arg(program).quiet().read()?, &KINDS)
}

fn check_listing(listing: &str, kinds: &[Kind]) -> Result<()> {
    // The instructions and the multiply-adds of each loop of each kind.
    let (mut loops, mut faults) = (vec![Vec::new(); kinds.len()], Vec::new());
    let is_product = |it: &Instruction<'_>| kinds.iter().any(|kind| kind.is_product(it));
    for function in
        disassembly::functions(listing).filter(|it| it.name.contains("tensorlet::") && it.has(is_product))
    {
        for body in function.inner_loops() {
            let macs =
                kinds.iter().map(|kind| kind.macs * body.iter().filter(|it| kind.is_product(it)).count());
            let Some((kind, macs)) = macs.enumerate().find(|&(_, macs)| macs > 0) else { continue };
            loops[kind].push((body.len(), macs));
            if let spills @ 1.. = spills(&body) {
                let (start, len, name) = (body[0].address, body.len(), function.name);
                faults.push(format!(
                    "{spills} of the {len} instructions of the loop at {start:#x} spill, in {name}"
                ));
            }
        }
    }
    for (kind, loops) in kinds.iter().zip(&loops) {
        let (name, macs, count) = (kind.name, kind.tile_macs, loops.len());
        match loops.iter().filter(|it| it.1 == macs).map(|it| it.0).min() {
            Some(len) if len <= kind.tile_instructions => {
                println!(
                    "{name}: {count} loops; a tile takes {len} instructions for {macs} MACs, {:.3} each",
                    len as f64 / macs as f64
                );
            }
            Some(len) => faults.push(format!(
                "{name}: a tile takes {len} instructions, and may take {}",
                kind.tile_instructions
            )),
            None => faults.push(format!("{name}: no loop has {macs} MACs")),
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// The accesses to fixed places in the frame, which are the compiler's own. In an elementwise loop, which is one that
/// writes its results, two kinds do not count:
///
/// - those around a call on a path with no products, as a sine makes for a vast angle;
/// - loads. Its polynomials may have more constants
///   than there are registers, and `fmla` needs a copy of each anyway.
fn spills(body: &[Instruction<'_>]) -> usize {
    let is_in_frame = |it: &Instruction<'_>| ["[sp", "[x29"].iter().any(|base| it.operands.contains(base));
    let is_store = |it: &Instruction<'_>| it.mnemonic.starts_with("st");
    let is_slow_path = |block: &[Instruction<'_>]| {
        block.iter().any(|it| matches!(it.mnemonic, "bl" | "blr"))
            && !block.iter().any(|it| KINDS.iter().any(|kind| kind.is_product(it)))
    };
    let is_elementwise = body.iter().any(|it| is_store(it) && !is_in_frame(it));
    let usual = body
        .split_inclusive(|it| it.target().is_some())
        .filter(|block| !(is_elementwise && is_slow_path(block)))
        .flatten();
    usual.filter(|it| is_in_frame(it) && (is_store(it) || !is_elementwise)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SDOT: &str = "sdot\tv0.4s, v1.16b, v2.4b[0]";
    const RELOAD: &str = "ldr\tq1, [sp, #16]";

    /// A function of a loop of `sdots` products and `others`, and then `after`.
    fn outcome(sdots: usize, others: &[&str], after: &[&str]) -> Result<(), String> {
        let back = "b.ne\t8 <kernel+0x8>  // b.any";
        let lines = [&["mov\tx0, #0", RELOAD], &vec![SDOT; sdots][..], others, &[back], after].concat();
        let lines = lines.iter().enumerate().map(|(at, text)| format!("  {:x}:\t{text}\n", 4 * at));
        let listing = format!("\n\n0000 <tensorlet::kernel>:\n{}", String::from_iter(lines));
        check_listing(&listing, &KINDS[1..2]).map_err(|error| error.to_string())
    }

    #[test]
    fn a_loop_must_be_there_and_be_short() {
        let load = "ldr\tq1, [x1], #16";
        assert_eq!(outcome(32, &[load; 18], &[]), Ok(()));
        assert_eq!(
            outcome(32, &[load; 19], &[]).unwrap_err(),
            "int8, sdot: a tile takes 52 instructions, and may take 51"
        );
        assert_eq!(outcome(8, &[], &[]).unwrap_err(), "int8, sdot: no loop has 512 MACs");
    }

    #[test]
    fn only_the_innermost_loop_must_not_spill() {
        assert_eq!(outcome(32, &[], &[RELOAD, "cbnz\tx0, 4 <kernel+0x4>"]), Ok(()));
        for spill in [RELOAD, "stp\tq0, q1, [x29, #-32]"] {
            let fault = "1 of the 34 instructions of the loop at 0x8 spill, in tensorlet::kernel";
            assert_eq!(outcome(32, &[spill], &[]).unwrap_err(), fault);
        }
    }

    #[test]
    fn an_elementwise_loop_may_load_its_constants_but_not_store() {
        let result = "str\tq0, [x2], #16";
        assert_eq!(outcome(32, &[result, RELOAD], &[]), Ok(()));
        assert!(outcome(32, &[result, "str\tq0, [sp]"], &[]).unwrap_err().starts_with("1 of the 35"));
    }

    #[test]
    fn only_an_elementwise_loop_may_spill_around_a_call() {
        let (result, skip) = ("str\tq0, [x2], #16", "cbz\tx0, 94 <kernel+0x94>");
        let (call, save) = ("bl\t400 <sinf>", "str\tq0, [sp]");
        assert_eq!(outcome(32, &[skip, call, save, result], &[]), Ok(()));
        assert!(outcome(32, &[skip, call, save], &[]).unwrap_err().starts_with("1 of the 36"));
        assert!(outcome(32, &[call, save, result], &[]).unwrap_err().starts_with("1 of the 36"));
    }

    #[test]
    fn a_block_that_lies_apart_is_in_its_loop() {
        let outcome = outcome(32, &["cbz\tx0, 94 <kernel+0x94>"], &["ret", RELOAD, "b\t8c <kernel+0x8c>"]);
        assert!(outcome.unwrap_err().starts_with("1 of the 36 instructions"));
    }
}
