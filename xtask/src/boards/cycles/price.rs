//! What each instruction costs on a core with no wait states. `docs/performance.md` has the same rules in words.

use super::thumb::Instruction;
use super::trace::Site;

/// The cycles of all runs of an instruction, given the one before it in memory.
pub type Price = fn(&Instruction, &Instruction, Site) -> u64;

const DIVIDE: u64 = 7;

pub fn cortex_m0plus(it: &Instruction, _before: &Instruction, site: Site) -> u64 {
    let each = match it.words_moved() {
        0 if it.is(&["ldr", "str"]) || it.mnemonic == "bl" => 2,
        words => 1 + words,
    };
    each * site.runs + if it.is(&["pop"]) { 2 } else { 1 } * site.jumps()
}

pub fn cortex_m4(it: &Instruction, before: &Instruction, site: Site) -> u64 {
    // Its address is worked out while the load before it finishes.
    let is_pipelined = before.is_single_load() && !it.waits_for(before);
    let each = match it.words_moved() {
        words @ 1.. => 1 + words,
        _ if it.is_single_load() || it.is(&["str", "vstr"]) && it.has_register_offset() => {
            2 - u64::from(is_pipelined)
        }
        _ if it.is(&["sdiv", "udiv"]) => DIVIDE,
        _ if it.is(&["vdiv", "vsqrt"]) => 14,
        _ if it.is(&["vmla", "vmls", "vnml", "vfm", "vfnm"]) => 3,
        _ if it.is(&["tb"]) || it.is(&["vmov"]) && it.operand_count() > 2 => 2,
        _ => 1,
    };
    each * site.runs + if it.is_indirect() { 2 } else { 1 } * site.jumps() + site.misaligned
}

pub fn cortex_m55(it: &Instruction, before: &Instruction, site: Site) -> u64 {
    if let Some(unit) = it.helium_unit() {
        // A vector takes two beats of its unit, and the second overlaps an instruction on another.
        let beats = if Some(unit) == before.helium_unit() { 2 } else { 1 };
        return it.gathered_lanes().unwrap_or(beats) * site.runs;
    }
    if matches!(it.mnemonic.as_str(), "le" | "letp") {
        return site.runs - site.jumps();
    }
    let each = if it.is(&["sdiv", "udiv"]) { DIVIDE } else { it.words_moved().div_ceil(2).max(1) };
    each * site.runs + 2 * site.jumps()
}

/// It needs no disassembly.
pub fn rv32(site: Site) -> u64 {
    site.runs + site.jumps()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cycles of one run of the second instruction, which may jump.
    fn cycles(price: Price, [before, it]: [&str; 2], jumps: u64) -> u64 {
        let [before, it] = [before, it].map(|text| Instruction::parse(text).unwrap());
        price(&it, &before, Site { size: 2, runs: 1, advances: [1 - jumps, 0], ..Site::default() })
    }

    #[test]
    fn the_m4_pipelines_a_load_after_another_unless_it_needs_the_result() {
        assert_eq!(cycles(cortex_m4, ["nop", "ldr.w\tr1, [r2, #4]"], 0), 2);
        assert_eq!(cycles(cortex_m4, ["ldr\tr0, [r3]", "ldr.w\tr1, [r2, #4]"], 0), 1);
        assert_eq!(cycles(cortex_m4, ["ldr\tr2, [r3]", "ldr.w\tr1, [r2, #4]"], 0), 2);
        assert_eq!(cycles(cortex_m4, ["nop", "str\tr1, [r2, r3]"], 0), 2);
        assert_eq!(cycles(cortex_m4, ["nop", "str\tr1, [r2], #4"], 0), 1);
    }

    #[test]
    fn a_list_of_registers_costs_its_words() {
        assert_eq!(cycles(cortex_m4, ["nop", "vpush\t{d8-d11}"], 0), 9);
        assert_eq!(cycles(cortex_m4, ["nop", "ldmia.w\tr13!, {r4, r5, r15}"], 1), 6);
        assert_eq!(cycles(cortex_m0plus, ["nop", "pop\t{r4, r15}"], 1), 5);
        assert_eq!(cycles(cortex_m55, ["nop", "push\t{r4, r5, r14}"], 0), 2);
    }

    #[test]
    fn helium_overlaps_only_instructions_on_different_units() {
        let (load, multiply) = ("vldrb.u8\tq0, [r0], #16", "vmlava.s8\tr2, q0, q1");
        assert_eq!([[load, multiply], [multiply, multiply]].map(|pair| cycles(cortex_m55, pair, 0)), [1, 2]);
        assert_eq!(cycles(cortex_m55, [multiply, "vldrb.s16\tq0, [r0, q1]"], 0), 8);
        assert_eq!([1, 0].map(|jumps| cycles(cortex_m55, [load, "letp\tr14, 1a2 <f+0x8>"], jumps)), [0, 1]);
    }
}
